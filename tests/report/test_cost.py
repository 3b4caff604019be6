"""The cost experiments, their figure, and `speedcheck cost`."""

import csv
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from speedcheck.engine.priors import bound
from speedcheck.model import Fast, InputError, Q, SFast, SKt, run
from speedcheck.model.approximation import Approximated, approximate
from speedcheck.model.prediction import Lambda, total_loss
from speedcheck.report import defaults
from speedcheck.report.cost import EXPERIMENTS, Basis, Curve, Point, measure_cost
from speedcheck.report.cost.cost_models import (
    BitTapeModel,
    DepartureMachine,
    DepartureModel,
    UniformDecoderModel,
)
from speedcheck.report.cost.tables import build_cost_record, render_cost
from speedcheck.report.plots.cost import cost_figure, plot_cost

PHASES = 15
PRIORS = {"S_Fast": SFast, "S_Kt": SKt}
MACHINES = {
    model.name: model.machine for model in (UniformDecoderModel, BitTapeModel, DepartureModel)
}
FAST_EXPERIMENTS = [name for name in EXPERIMENTS if name != "engine"]


@pytest.fixture(scope="module")
def cost():
    """The results of every experiment, at `PHASES` phases."""
    return measure_cost(phases=PHASES)


@pytest.fixture(scope="module")
def experiments_by_name(cost):
    """The experiments of `cost`, by name."""
    return {experiment.name: experiment for experiment in cost.experiments}


def render_cost_text(cost, width):
    """Return the tables of every experiment in `cost`, on a terminal of `width` columns."""
    console = Console(width=width)
    with console.capture() as capture:
        console.print(render_cost(cost, detailed_count=len(cost.experiments)))
    return capture.get()


@pytest.mark.parametrize("name", FAST_EXPERIMENTS)
def test_measured_points_match_the_model_up_to_the_budget(experiments_by_name, name):
    machine = MACHINES[experiments_by_name[name].machine]
    assert experiments_by_name[name].curves[0].measured
    for curve in experiments_by_name[name].curves:
        prior = PRIORS[curve.prior]
        for point in curve.measured:
            result = approximate(machine, prior, point.x, point.eps, prune=False)
            assert result.reached
            assert result.phases == point.phases
            assert result.steps == point.steps
        for point in curve.derived[len(curve.measured) :][:1]:
            if point.x:
                result = approximate(machine, prior, point.x, point.eps, max_phases=PHASES)
                assert not result.reached


@pytest.mark.parametrize("name", EXPERIMENTS)
def test_derived_points_equal_or_closely_bound_measured_points(experiments_by_name, name):
    for curve in experiments_by_name[name].curves:
        for measured_point, derived_point in zip(curve.measured, curve.derived, strict=False):
            assert (measured_point.x, measured_point.eps) == (derived_point.x, derived_point.eps)
            if derived_point.basis is Basis.DERIVED:
                assert measured_point.phases == derived_point.phases
                assert measured_point.steps == round(2**derived_point.log2_steps)
            else:  # an upper bound, within one phase
                assert measured_point.phases <= derived_point.phases <= measured_point.phases + 1
                assert (
                    measured_point.steps <= 2**derived_point.log2_steps <= 8 * measured_point.steps
                )


def test_decoder_step_formula_is_exact_for_2_to_14_phases():
    for phases in range(2, 15):
        derived_steps = round(2 ** UniformDecoderModel(phases).compute_log2_steps(phases))
        assert derived_steps == Fast(UniformDecoderModel.machine, phases).steps


def test_only_measured_points_have_steps_and_seconds(cost):
    for curve in (curve for experiment in cost.experiments for curve in experiment.curves):
        assert all(point.basis is Basis.MEASURED and point.steps for point in curve.measured)
        for point in curve.derived:
            assert point.basis is not Basis.MEASURED
            assert point.steps is point.seconds is None


@pytest.mark.parametrize("name", FAST_EXPERIMENTS)
def test_derived_slopes_are_within_15_percent_of_the_theorems(experiments_by_name, name):
    for curve in experiments_by_name[name].curves:
        slope = experiments_by_name[name].slope(curve, curve.derived)
        assert slope == pytest.approx(curve.law.slope, rel=0.15)


def test_slope_uses_the_second_half_and_needs_three_points(experiments_by_name):
    def make_points(*exponents):
        shared_fields = {"basis": Basis.DERIVED, "eps": Q(1, 2), "phases": None, "x": None}
        return [
            Point(length=n, log2_steps=exponent, **shared_fields)
            for n, exponent in enumerate(exponents, 1)
        ]

    curve = Curve("S_Fast", "FAST", 1, ())
    fit_slope = experiments_by_name["length"].slope
    assert fit_slope(curve, make_points(50, 50, 50, 3, 6, 9)) == pytest.approx(3)
    assert fit_slope(replace(curve, logs=2), make_points(4, 16, 64)) == pytest.approx(2)
    assert fit_slope(curve, make_points(1, 2)) is None


def test_approximation_mispredicts_every_adversarial_bit(experiments_by_name):
    z = experiments_by_name["adversarial"].curves[0].measured[-1].x
    assert total_loss(Lambda(Approximated(BitTapeModel.machine, SFast, "9/10")), z) == len(z)


@pytest.mark.parametrize("n", [1, 2, 3, 4, 7, 8, 33])
def test_known_departure_computation_matches_a_run(n):
    x = ("01" * n)[: n - 1] + str(n % 2)
    [computation] = DepartureModel(8).list_known_computations(x)
    result = run(DepartureMachine(), computation.program)
    assert (result.output, result.prints[-1]) == (x, (len(computation.program), computation.time))


def test_engine_points_equal_the_work_of_bound(experiments_by_name):
    curves = [curve for curve in experiments_by_name["engine"].curves if curve.method != "FAST"]
    assert [curve.confidence for curve in curves] == [None, None, Q(999, 1000)]
    for curve in curves:
        point = curve.measured[-1]
        prior = PRIORS[curve.prior].name
        result = bound(point.x, prior, eps="1/10", confidence=curve.confidence, workers=1)
        assert result.reached
        assert result.work == point.steps


def test_only_curves_of_fast_get_a_growth_class(cost, experiments_by_name):
    engine_cost = replace(cost, experiments=(experiments_by_name["engine"],))
    [experiment_record] = build_cost_record(engine_cost)["experiments"]
    classified_methods = {
        curve["method"]
        for curve in experiment_record["curves"]
        if curve["measured_growth"] or curve["derived_growth"]
    }
    assert classified_methods == {"FAST"}
    lines = render_cost_text(engine_cost, width=200).splitlines()
    sampling_row = [line for line in lines if line.startswith("  S_Kt by sampling")][-1]
    assert re.search(r"\d$", sampling_row.rstrip())  # The row ends before the growth columns.


def test_seed_determines_the_strings():
    def list_strings(seed):
        return [row["x"] for row in measure_cost("length", phases=8, seed=seed).rows()]

    assert list_strings(1) == list_strings(1) != list_strings(2)


@pytest.mark.parametrize("logs", [1, 2])
def test_plot_draws_measured_points_as_markers_and_derived_points_as_lines(
    cost, experiments_by_name, logs
):
    expected_series = [
        (curve, points)
        for curve in experiments_by_name["length"].curves
        for points in (curve.measured, curve.derived)
    ]
    lines = plot_cost(cost, logs=logs).lines
    for line, (curve, points) in zip(lines, expected_series, strict=True):
        assert list(line.get_ydata()) == [point.height(logs) for point in points]
        assert (line.get_linestyle() == "None") == (points is curve.measured)
        assert ("measured" in line.get_label()) == (points is curve.measured)
    assert lines[3].get_ydata()[-1] > lines[1].get_ydata()[-1]  # S_Kt costs more


def test_derived_bound_is_dashed_and_labelled_as_a_bound(cost):
    ax = plot_cost(cost, experiment="random")
    assert {line.get_linestyle() for line in ax.lines} == {"None", "--"}
    assert sum("≤" in text.get_text() for text in ax.texts) == 2


def test_plot_of_unknown_experiment_suggests_nearest_name(cost):
    with pytest.raises(InputError, match="random"):
        plot_cost(cost, experiment="randon")


@pytest.fixture(scope="module")
def min_budget_cost():
    """The results of every experiment, at the minimum budget of 8 phases."""
    return measure_cost(phases=8)


def test_tables_at_80_columns_truncate_no_number(min_budget_cost):
    # A heading has an ellipsis before a comma, as in "Following 0101…, at".
    assert not re.search(r"[\d,.]…(?!,)", render_cost_text(min_budget_cost, width=80))


def test_notes_state_confidence_of_sampling(min_budget_cost):
    assert "at least 0.999" in " ".join(render_cost_text(min_budget_cost, width=80).split())


def test_figure_has_two_panels_for_each_experiment(min_budget_cost):
    assert len(cost_figure(min_budget_cost).axes) == 2 * len(EXPERIMENTS)


def test_json_has_requested_experiments_and_csv_has_the_same_points(speedcheck):
    result = speedcheck("cost", "LENGTH", "zeros", "length", "--phases=10", "--json", "--csv=c.csv")
    assert (result.status, result.err) == (0, "")
    experiments = result.json["experiments"]
    assert [experiment["name"] for experiment in experiments] == ["length", "zeros"]
    kt_curve = experiments[0]["curves"][1]
    assert [point["phases"] for point in kt_curve["measured"]] == [2, 4, 8]
    assert kt_curve["law"] == {"theorem": "5.2", "slope": 1}
    assert kt_curve["measured_slope"] < kt_curve["derived_slope"]
    curves = [curve for experiment in experiments for curve in experiment["curves"]]
    points = [point for curve in curves for point in curve["measured"] + curve["derived"]]
    rows = list(csv.DictReader(Path("c.csv").read_text("utf-8").splitlines()))
    for row, point in zip(rows, points, strict=True):
        expected_row = {key: str(value or "") for key, value in point.items()}
        expected_row["seconds"] = row["seconds"]
        assert {key: row[key] for key in point} == expected_row


def test_help_names_every_experiment(speedcheck):
    assert tuple(EXPERIMENTS) == defaults.EXPERIMENT_NAMES  # from which the help is built
    help_text = "".join(speedcheck("cost", "--help").out.split())
    assert [name for name in EXPERIMENTS if name not in help_text] == []


@pytest.mark.parametrize(
    ("suffix", "magic_bytes"), [("svg", b"<?xml"), ("PNG", b"\x89PNG"), ("pdf", b"%PDF")]
)
def test_rerun_writes_identical_bytes(speedcheck, suffix, magic_bytes):
    paths = [Path(f"{name}.{suffix}") for name in "ab"]
    for path in paths:
        assert f"Wrote {path}." in speedcheck("cost", "length", "--phases=8", "--plot", path).out
    assert paths[0].read_bytes() == paths[1].read_bytes()
    assert paths[0].read_bytes().startswith(magic_bytes)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["lenght"], "length"),
        ([""], "experiment"),
        (["--phases=7"], "phases"),
        (["--phases=40"], "24"),
        (["--phases=many"], "integer"),
        (["--seed=-1"], "seed"),
        (["--plot=cost.gif"], ".svg"),
        (["--csv=missing/cost.csv"], "directory does not exist"),
        (["--csv=cost.csv", "--plot=missing/cost.svg"], "directory does not exist"),
        (["--csv=."], "not a regular file"),
        (["--csv=cost.svg", "--plot=./cost.svg"], "both name"),
    ],
)
def test_invalid_argument_is_rejected_before_any_measurement(
    speedcheck, monkeypatch, arguments, expected_message
):
    monkeypatch.setitem(EXPERIMENTS, "length", lambda context: pytest.fail("measurement started"))
    result = speedcheck("cost", *arguments)
    assert (result.status, result.out) == (2, "")
    assert expected_message in result.err
    assert list(Path().iterdir()) == []


def test_ctrl_c_keeps_the_finished_experiments_and_writes_nothing(speedcheck, monkeypatch):
    def raise_interrupt(context):
        raise KeyboardInterrupt

    monkeypatch.setitem(EXPERIMENTS, "accuracy", raise_interrupt)
    result = speedcheck("cost", "--phases=8", "--csv=cost.csv", "--json")
    assert (result.status, result.json["interrupted"]) == (130, True)
    assert [experiment["name"] for experiment in result.json["experiments"]] == ["length"]
    assert list(Path().iterdir()) == []
    assert speedcheck("cost", "accuracy").status == 130


def test_seed_from_a_generator_is_recorded_and_repeats_the_run():
    cost = measure_cost("length", phases=8, seed=np.random.default_rng(1))
    repeated_cost = measure_cost("length", phases=8, seed=cost.seed)
    assert [row["x"] for row in cost.rows()] == [row["x"] for row in repeated_cost.rows()]


@pytest.mark.parametrize(("option", "name"), [("--csv", "data.csv"), ("--plot", "mine.svg")])
def test_existing_user_file_is_not_overwritten(speedcheck, monkeypatch, option, name):
    monkeypatch.setitem(EXPERIMENTS, "length", lambda context: pytest.fail("measurement started"))
    Path(name).write_text("my data")
    result = speedcheck("cost", option, name)
    assert (result.status, Path(name).read_text()) == (2, "my data")
    assert "would replace" in result.err


def test_rerun_replaces_its_own_files(speedcheck):
    for phases in 8, 9:
        result = speedcheck("cost", "length", "--phases", phases, "--csv=c.csv", "--plot=c.svg")
        assert result.status == 0
    assert "9 phases" in Path("c.svg").read_text("utf-8")
