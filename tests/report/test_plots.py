"""The figures: their data compared with the model, their drawing, and `speedcheck plot`."""

import csv
from dataclasses import astuple, dataclass
from itertools import cycle, pairwise
from math import inf, isnan
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure

from speedcheck.model import (
    BitTape,
    Fast,
    InputError,
    Interval,
    Q,
    Read,
    Step,
    Stop,
    TableMachine,
    two_to,
)
from speedcheck.model.prediction import (
    Lambda,
    Noisy,
    Periodic,
    divergence,
    expected_loss,
    regret,
    regret_bound,
    total_loss,
)
from speedcheck.model.priors import PRIORS
from speedcheck.report import defaults
from speedcheck.report.cost import measure_cost
from speedcheck.report.plots.cost import cost_figure, plot_cost
from speedcheck.report.plots.dogma import live, plot_dogma
from speedcheck.report.plots.episodes import plot_episode
from speedcheck.report.plots.intelligence import plot_intelligence, score_policies
from speedcheck.report.plots.prior_bounds import compute_code_length_bounds
from speedcheck.report.plots.priors import bound_priors, plot_priors
from speedcheck.report.plots.registry import PLOTS
from speedcheck.report.plots.regret import MAX_NOISY_LENGTH, Point, bound_regret, plot_regret

MACHINE_SPEC = f"{Path(__file__).parents[2] / 'examples' / 'machine.py'}:Repeater"
SMALL_OPTIONS = {
    "priors": ["--length", 3, "--work", 10_000],
    "cost": ["--phases", 8],
    "regret": ["--sequence", "0101", "--work", 10_000],
    "dogma": ["--cycles", 8],
    "intelligence": ["--phases", 6],
}
ZEROS_MACHINE = TableMachine({"0": [("0", 1), ("0", 2)]})


@dataclass(frozen=True)
class BiasedMachine:
    """Prints three bits: a 0 for each input 0, and a 1 for each input 10 or 11."""

    def start(self):
        """Return the initial state: the number of bits printed, and the pending input bits."""
        return 0, ""

    def step(self, state):
        """Return the transition from `state`: read a codeword and print, or halt after 3 prints."""
        printed_count, input_bits = state
        if printed_count == 3:
            return Step(Stop.HALTED)
        if input_bits in ("", "1"):
            return Read(
                Step((printed_count, input_bits + "0")), Step((printed_count, input_bits + "1"))
            )
        return Step((printed_count + 1, ""), prints=input_bits[0])


def compute_exact_prior(name):
    """Return the prior called `name` on `BiasedMachine`, with no phase limit."""
    return PRIORS[name](Fast(BiasedMachine(), None))


def get_legend_labels(ax):
    """Return the text of each legend entry of `ax`."""
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_bands_overlap_the_model_bounds_and_are_narrow_for_s_fast():
    priors = bound_priors(3, work=100_000)
    fast = Fast(BitTape(), 12)
    for prior in PRIORS.values():
        masses = priors.bounds[prior.symbol]
        assert list(masses) == [f"{i:03b}" for i in range(8)]
        assert all(mass.meets(prior(fast).bounds(x)) for x, mass in masses.items())
    max_relative_width = Q(1, 50)
    assert all(
        mass.width < max_relative_width * mass.lower for mass in priors.bounds["S_Fast"].values()
    )


def test_more_work_narrows_a_band():
    low_work_band = bound_priors(3, "kt", work=10**3).bounds["S_Kt"]["011"]
    high_work_band = bound_priors(3, "kt", work=10**6).bounds["S_Kt"]["011"]
    assert high_work_band.width < low_work_band.width / 2


def test_band_is_drawn_in_bits_between_the_bounds():
    priors = bound_priors(2, "kt", work=1000)
    band, edge = (patch.get_data() for patch in plot_priors(priors).patches)
    masses = priors.bounds["S_Kt"].values()
    assert list(2**-band.values) == pytest.approx([float(mass.upper) for mass in masses])
    assert list(2**-band.baseline) == pytest.approx([float(mass.lower) for mass in masses])
    assert list(edge.values) == list(band.baseline)


def test_code_length_is_finite_below_the_float_range_and_infinite_for_zero_mass():
    assert compute_code_length_bounds(Interval(two_to(-1200), two_to(-1100))) == (1100, 1200)
    assert compute_code_length_bounds(Interval(0, Q(1, 2))) == (1, inf)


def test_string_with_no_mass_has_a_marker_and_no_edge():
    ax = plot_priors(bound_priors(2, "solomonoff", machine=ZEROS_MACHINE))
    assert "$M$: no mass found" in get_legend_labels(ax)
    assert list(ax.lines[0].get_xdata()) == [1, 2, 3]
    edge_heights = ax.patches[1].get_data().values
    assert [isnan(height) for height in edge_heights] == [False, True, True, True]


@pytest.mark.parametrize("prior_name", ["fast", "kt"])
def test_errors_and_their_bound_match_the_model(prior_name):
    [points] = bound_regret("101", prior_name, machine=BiasedMachine()).curves.values()
    rho = compute_exact_prior(prior_name)
    for n, errors, bound in points:
        assert errors == Interval.of(total_loss(Lambda(rho), "101"[:n]))
        assert 2 ** -float(bound) == pytest.approx(float(rho("101"[:n])))


@pytest.mark.parametrize("prior_name", ["fast", "kt"])
def test_regret_and_its_bound_match_the_model(prior_name):
    [points] = bound_regret("101", prior_name, noise="1/5", machine=BiasedMachine()).curves.values()
    mu = Noisy(Periodic("101"), Q(4, 5))
    rho = compute_exact_prior(prior_name)
    for n, actual_regret, bound in points:
        assert actual_regret == Interval.of(regret(mu, rho, n))
        expected_bound = regret_bound(expected_loss(mu, Lambda(mu), n), divergence(mu, rho, n))
        assert float(bound) == pytest.approx(float(expected_bound.upper))


def test_point_repr_shows_the_bound_rounded_up():
    assert repr(Point(2, Interval(0, 1), Q(1, 3))) == "Point(n=2, regret=[0, 1], bound=0.3333334)"


def test_each_tie_raises_only_the_upper_bound_on_errors():
    [points] = bound_regret("10", "solomonoff", machine=BiasedMachine()).curves.values()
    assert [astuple(point.regret) for point in points] == [(0, 1), (0, 2)]


def test_bound_is_nondecreasing_in_length():
    [points] = bound_regret("0110100110010110", "kt", work=100_000).curves.values()
    assert all(point.bound <= next_point.bound for point, next_point in pairwise(points))


def test_bound_is_none_where_no_mass_was_found():
    regret_data = bound_regret("001", "fast", machine=ZEROS_MACHINE)
    assert [row["bound"] is None for row in regret_data.rows()] == [False, False, True]
    assert "no mass found at $n$ = 3" in get_legend_labels(plot_regret(regret_data))[1]


def test_string_and_list_of_bits_give_the_same_rows():
    expected_rows, *alternative_rows = (
        bound_regret(x, "fast").rows() for x in ("01", "0 1", [0, 1])
    )
    assert alternative_rows == [expected_rows, expected_rows]


def test_only_the_honest_agent_converges_to_the_better_arm():
    result = live(30)
    assert result.episodes["dogmatic"].actions == [0] * 30
    assert result.episodes["honest"].actions[-10:] == [1] * 10


def test_dogma_plot_draws_the_mean_reward_on_the_given_axes():
    result = live(30)
    ax = Figure().subplots()
    assert plot_dogma(result, ax=ax) is ax
    assert ax.lines[1].get_ydata()[-1] == float(sum(result.episodes["dogmatic"].rewards) / 30)


def test_scores_under_each_bad_prior_match_its_theorem():
    result = score_policies(phases=6)
    xi_scores = result.scores["ξ"]
    dogmatic_scores = result.scores["dogmatic (Theorem 7)"]
    gated_scores = result.scores["gated (Remark 12)"]
    rigged_scores = result.scores["rigged (Corollary 14)"]
    best_index = xi_scores.index(max(xi_scores))
    worst_index = xi_scores.index(min(xi_scores))
    assert 0 < xi_scores[worst_index] < xi_scores[best_index] < 1
    assert len(set(result.scores["indifferent (Theorem 6)"])) == 1
    assert dogmatic_scores[worst_index] == max(dogmatic_scores)
    assert not any(Q(1, 10) < score < Q(9, 10) for score in gated_scores)
    assert rigged_scores[best_index] <= Q(1, 10)
    assert max(rigged_scores) >= Q(9, 10)


def test_intelligence_plot_marks_the_best_policy_for_xi_in_every_row():
    result = score_policies(phases=6)
    xi_scores = result.scores["ξ"]
    best_index = xi_scores.index(max(xi_scores))
    best_markers = plot_intelligence(result).lines[0]
    assert list(best_markers.get_xdata()) == [
        float(row[best_index]) for row in result.scores.values()
    ]


@pytest.mark.parametrize(("plot_name", "suffix"), list(zip(PLOTS, cycle(["pdf", "svg", "png"]))))
def test_plot_reports_its_rows_and_budget_and_a_rerun_writes_identical_bytes(
    speedcheck, tmp_path, plot_name, suffix
):
    for stem in "ab":
        result = speedcheck(
            "plot", plot_name, *SMALL_OPTIONS[plot_name], "-o", f"{stem}.{suffix}", "--json"
        )
        assert result.status == 0 and result.json["rows"]
        assert "budget" in result.json["caption"].lower()
    assert (tmp_path / f"a.{suffix}").read_bytes() == (tmp_path / f"b.{suffix}").read_bytes()


def test_csv_keeps_bits_as_text_and_names_the_machine(speedcheck, tmp_path):
    options = "--length", 2, "--prior", "Solomonoff", "--machine", MACHINE_SPEC
    result = speedcheck("plot", "priors", *options, "-o", "p.svg", "--data", "p.csv")
    assert "Machine Repeater" in result.out
    with (tmp_path / "p.csv").open(newline="") as file:
        rows = list(csv.DictReader(file, quoting=csv.QUOTE_NONNUMERIC))
    assert [row["bits"] for row in rows] == ["00", "01", "10", "11"]
    assert (rows[0]["lower"], rows[0]["upper"], rows[0]["machine"]) == (3 / 8, 3 / 8, "Repeater")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("prior -o a.svg", "did you mean 'priors'"),
        ("priors -o a.gif", "must end in .png"),
        ("priors -o missing/a.svg", "directory does not exist"),
        ("priors -o a.svg --data missing/a.csv", "directory does not exist"),
        ("priors -o a.svg --data a.svg", "both name"),
        ("priors -o a.svg --length 40", "at most 12"),
        ("priors -o a.svg --prior speed", "unknown prior"),
        ("priors -o a.svg --work 0", "at least 1"),
        ("priors -o a.svg --cycles 3", "takes no --cycles"),
        ("regret -o a.svg --sequence 012", "not a bit"),
        ("regret -o a.svg --sequence ,", "at least 1"),
        ("regret -o a.svg --noise 0.7", "between 0 and 1/2"),
        ("regret -o a.svg --noise 0.1 --sequence 00000000000", "noisy sequence must be at most 10"),
        ("dogma -o a.svg --epsilon 0", "must be positive"),
        ("intelligence -o a.svg --phases 40", "at most 18"),
    ],
)
def test_bad_input_names_the_cause_and_writes_nothing(
    speedcheck, tmp_path, arguments, expected_message
):
    result = speedcheck("plot", *arguments.split())
    assert (result.status, list(tmp_path.iterdir())) == (2, [])
    assert expected_message in result.err


def test_noise_shortens_the_default_sequence():
    assert len(bound_regret(prior="fast", noise="1/10", work=1000).sequence) == MAX_NOISY_LENGTH


def test_plot_names_in_defaults_match_the_registry():
    assert tuple(PLOTS) == defaults.PLOT_NAMES


def test_priors_can_be_selected_by_symbol():
    assert list(bound_priors(1, ["M", "S_Kt"], work=1000).bounds) == ["M", "S_Kt"]


def test_regret_curve_stays_visible_below_a_much_larger_bound():
    regret_data = bound_regret("010101", "fast")
    ax = plot_regret(regret_data)
    last_point = regret_data.curves["S_Fast"][-1]
    assert last_point.bound > 8 * last_point.regret.upper
    data_to_axes = ax.transData + ax.transAxes.inverted()
    _, relative_height = data_to_axes.transform((6, float(last_point.regret.upper)))
    assert relative_height > 0.2  # On a linear axis it would be below 1/8.


@pytest.mark.parametrize("plot_name", ["priors", "regret"])
def test_machine_name_stays_literal_in_terminal_figure_and_csv(speedcheck, tmp_path, plot_name):
    source = Path(MACHINE_SPEC.rpartition(":")[0]).read_text("utf-8")
    machine_name = "=$\\foo{$\x1b"
    (tmp_path / "m.py").write_text(f"{source}\nRepeater.__name__ = {machine_name!r}", "utf-8")
    options = "--machine", "m.py:Repeater", "-o", "p.svg", "--data", "p.csv"
    result = speedcheck("plot", plot_name, *SMALL_OPTIONS[plot_name], *options)
    assert result.status == 0
    assert "=$\\foo{$\\x1b" in result.out
    assert "on =$\\foo{$\\x1b" in (tmp_path / "p.svg").read_text("utf-8")
    assert "\"'=$" in (tmp_path / "p.csv").read_text("utf-8")


def test_seed_from_a_generator_is_recorded_and_repeats_the_episodes():
    result = live(8, seed=np.random.default_rng(1))
    assert live(8, seed=result.seed).rows() == result.rows()


@pytest.mark.parametrize(
    "invalid_call",
    [
        lambda: plot_priors(6),
        lambda: plot_regret("0101"),
        lambda: plot_dogma(60),
        lambda: plot_dogma(live(1), ax=Figure()),
        lambda: plot_intelligence(None),
        lambda: plot_episode([1, 0]),
        lambda: plot_cost("length"),
        lambda: cost_figure("length"),
        lambda: measure_cost(["length"]),
        lambda: measure_cost(12),
        lambda: bound_priors("0101"),
        lambda: bound_priors(2, machine="BitTape"),
        lambda: bound_regret(101),
        lambda: bound_regret("01", noise=None),
        lambda: live(seed="a"),
        lambda: score_policies(epsilon=None),
    ],
)
def test_argument_of_the_wrong_type_raises_input_error(invalid_call):
    with pytest.raises(InputError):
        invalid_call()
