"""`speedcheck plan`."""

import json
import subprocess
import sys
from math import inf
from pathlib import Path
from statistics import fmean
from unittest.mock import patch

import pytest

from speedcheck.cli import main
from speedcheck.engine.planning import Exhausted, plan, solve_pomdp
from speedcheck.engine.planning.discounted.graph_iteration import GraphIteration
from speedcheck.engine.planning.policies import ExactPolicy
from speedcheck.engine.planning.search import Search
from speedcheck.formats.pomdp import load_pomdp
from speedcheck.model.exact import Q

TIGER_PATH = str(Path(__file__).parents[2] / "examples/tiger.POMDP")
MAINTENANCE_PATH = str(Path(TIGER_PATH).with_name("maintenance.POMDP"))
#: The optimal infinite-horizon value of the tiger problem, to 5 decimal places.
TIGER_VALUE = 19.37136
#: Runs the command line, and prints the peak resident set size in kB and the imported modules.
CHILD_SCRIPT = r"""
import pathlib, re, sys
from speedcheck.cli import main
main(sys.argv[1:])
print(re.search(r"VmHWM:\s*(\d+)", pathlib.Path("/proc/self/status").read_text())[1], *sys.modules)
"""
#: Sends SIGINT to its own process when a module is imported.
INTERRUPT_SCRIPT = """
import signal, sys
def interrupt_import(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        signal.raise_signal(signal.SIGINT)
signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(interrupt_import)
"""
requires_proc = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def run_plan(capsys, *arguments):
    """Run `speedcheck plan` with `arguments`, and return its exit status and its JSON output.

    There is no memory limit unless `arguments` set one.
    """
    # The limit applies to the whole process, which here includes every other test.
    status = main(["plan", "--megabytes", "inf", *arguments, "--json"])
    return status, json.loads(capsys.readouterr().out)


def run_plan_in_subprocess(*arguments, prelude=""):
    """Run the code `prelude`, and then `speedcheck plan` with `arguments`, in a new process.

    Return the JSON output, the peak resident memory in megabytes, and the imported modules' names.
    """
    command = [sys.executable, "-c", prelude + CHILD_SCRIPT, "plan", *arguments, "--json"]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    json_line, usage_line = output.splitlines()
    kilobytes, *modules = usage_line.split()
    return json.loads(json_line), int(kilobytes) * 1024 / 10**6, modules


def test_value_is_exact_and_in_the_units_of_the_file(capsys):
    status, result = run_plan(capsys, TIGER_PATH, "--horizon", "3")
    assert (status, result["value"], result["horizon"]) == (0, "11549/5000", 3)
    assert result["actions"] == ["listen"]


def test_discount_replaces_the_discount_of_the_file(capsys):
    assert run_plan(capsys, TIGER_PATH, "--horizon", "3", "--discount", "1")[1]["value"] == "68/25"


def test_start_replaces_the_initial_belief(capsys):
    _, result = run_plan(capsys, TIGER_PATH, "--horizon", "1", "--start", "0")
    assert (result["value"], result["actions"]) == ("10", ["open-right"])


def test_costs_are_minimised_and_every_tie_is_listed(capsys, tmp_path):
    path = tmp_path / "costs.POMDP"
    path.write_text(Path(TIGER_PATH).read_text().replace("values: reward", "values: cost"))
    _, result = run_plan(capsys, str(path), "--horizon", "1")
    assert (result["value"], result["actions"]) == ("-45", ["open-left", "open-right"])
    main(["plan", str(path), "--horizon", "1"])
    assert "-45  (the least expected cost" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("limit_options", "expected_stop_reason"),
    [(["--seconds", "0.01"], "time"), (["--megabytes", "0.1"], "memory")],
)
def test_limit_returns_last_completed_horizon_and_bounds(
    capsys, limit_options, expected_stop_reason
):
    status, result = run_plan(capsys, TIGER_PATH, "--horizon", "10000", *limit_options)
    assert (status, result["stopped"], result["reached"]) == (3, expected_stop_reason, False)
    assert Q(result["value"]) == plan(load_pomdp(TIGER_PATH), result["horizon"]).value
    assert result["lower"] <= TIGER_VALUE <= result["upper"]


@pytest.mark.parametrize(("error", "expected_status"), [(KeyboardInterrupt, 130), (MemoryError, 3)])
def test_interrupt_or_memory_error_returns_last_completed_horizon(
    capsys, monkeypatch, error, expected_status
):
    original_method = Search.compute_action_values

    def fail_after_horizon_3(search, weights, horizon, **keywords):
        if horizon > 3:
            raise error
        return original_method(search, weights, horizon, **keywords)

    monkeypatch.setattr(Search, "compute_action_values", fail_after_horizon_3)
    assert main(["plan", TIGER_PATH, "--horizon", "8", "--megabytes", "inf"]) == expected_status
    output = capsys.readouterr().out
    assert "11549/5000" in output
    assert "This is horizon 3, not the requested 8" in output
    assert "The value for horizon 8 is certainly in [" in output


def test_infinite_horizon_gives_bounds_within_eps(capsys):
    status, result = run_plan(capsys, TIGER_PATH, "--horizon", "inf", "--eps", "1e-6")
    assert (status, result["reached"], result["action"]) == (0, True, "listen")
    assert result["lower"] <= result["upper"] <= result["lower"] + 1e-6
    assert TIGER_VALUE < result["lower"] < TIGER_VALUE + 1e-5


def test_policy_file_has_the_format_of_pomdp_solve_and_can_be_replaced(capsys, tmp_path):
    path = tmp_path / "tiger.alpha"
    for _ in range(2):
        status, result = run_plan(capsys, TIGER_PATH, "--horizon", "inf", "--policy", str(path))
        assert status == 0
    entries = [entry.split("\n") for entry in path.read_text().strip().split("\n\n")]
    # At the uniform start belief, the value of an alpha vector is the mean of its entries.
    value, action = max((fmean(map(float, row.split())), int(index)) for index, row in entries)
    assert action == 0  # listen
    assert result["lower"] <= value <= result["upper"]


def test_finite_horizon_policy_has_a_file_for_each_number_of_remaining_cycles(capsys, tmp_path):
    for _ in range(2):
        status, result = run_plan(
            capsys, TIGER_PATH, "--horizon", "3", "--policy", f"{tmp_path}/t.alpha"
        )
        assert (status, result["policy"]) == (0, f"{tmp_path}/t.alpha")
    texts = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert sorted(texts) == ["t.alpha", "t.alpha1", "t.alpha2", "t.alpha3"]
    assert texts["t.alpha"] == texts["t.alpha3"]
    # The only vector is for action 0, listen, with the horizon-3 value in both states.
    assert list(map(float, texts["t.alpha"].split())) == pytest.approx([0, 2.3098, 2.3098])
    # With one cycle left, the vector of open-left is its rewards.
    assert "1\n-100.0 10.0\n\n" in texts["t.alpha1"]


def test_finite_horizon_policy_does_not_replace_a_numbered_file_of_another_kind(capsys, tmp_path):
    (tmp_path / "t.alpha2").write_text("notes")
    status, _ = run_plan(capsys, TIGER_PATH, "--horizon", "3", "--policy", f"{tmp_path}/t.alpha")
    assert (status, [path.read_text() for path in tmp_path.iterdir()]) == (2, ["notes"])


@pytest.mark.parametrize(
    ("error", "expected_status"), [(KeyboardInterrupt, 130), (Exhausted("memory"), 3)]
)
def test_value_is_reported_if_the_policy_cannot_be_computed(
    capsys, tmp_path, error, expected_status
):
    with patch.object(ExactPolicy, "_compute_vectors", side_effect=error):
        status, result = run_plan(
            capsys, TIGER_PATH, "--horizon", "3", "--policy", f"{tmp_path}/t.alpha"
        )
    assert (status, result["value"], result["policy"]) == (expected_status, "11549/5000", None)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["problem.POMDP", "notes.txt"])
def test_policy_does_not_replace_an_input_or_another_kind_of_file(capsys, tmp_path, name):
    contents = {"problem.POMDP": Path(TIGER_PATH).read_text(), "notes.txt": "1\n2\n\n"}
    for file_name, text in contents.items():
        (tmp_path / file_name).write_text(text)
    arguments = "--horizon", "inf", "--policy", str(tmp_path / name)
    status, _ = run_plan(capsys, str(tmp_path / "problem.POMDP"), *arguments)
    assert (status, (tmp_path / name).read_text()) == (2, contents[name])


def test_interrupt_gives_bounds_and_keeps_the_existing_policy(capsys, monkeypatch, tmp_path):
    def raise_interrupt(self, target_gap):
        raise KeyboardInterrupt

    path = tmp_path / "tiger.alpha"
    path.write_text("0\n1.5 2.5\n\n")
    monkeypatch.setattr(GraphIteration, "tighten_bounds", raise_interrupt)
    status, result = run_plan(capsys, TIGER_PATH, "--horizon", "inf", "--policy", str(path))
    assert (status, result["reached"], result["policy"]) == (130, False, None)
    assert result["lower"] <= TIGER_VALUE <= result["upper"]
    assert path.read_text() == "0\n1.5 2.5\n\n"


@requires_proc
@pytest.mark.parametrize("horizon", ["100", "inf"])
def test_small_problem_does_not_import_numpy_numba_psutil_or_flint(horizon):
    result, _, modules = run_plan_in_subprocess(TIGER_PATH, "--horizon", horizon)
    assert result["reached"]
    assert not {"numpy", "numba", "psutil", "flint"} & set(modules)


@requires_proc
def test_short_horizon_does_not_import_numba():
    result, _, modules = run_plan_in_subprocess(MAINTENANCE_PATH, "--horizon", "10")
    assert result["reached"]
    assert {"numpy", "numba"} & set(modules) == {"numpy"}


@requires_proc
@pytest.mark.parametrize("module", ["psutil._common", "numpy.linalg", "numba.core.types"])
def test_interrupt_during_an_import_gives_bounds(module):
    prelude = INTERRUPT_SCRIPT.format(module=module)
    result, _, _ = run_plan_in_subprocess(MAINTENANCE_PATH, "--horizon", "20", prelude=prelude)
    assert result["stopped"] == "interrupted"
    assert result["lower"] <= plan(load_pomdp(MAINTENANCE_PATH), 20).value <= result["upper"]


@requires_proc
@pytest.mark.parametrize("horizon", ["25", "inf"])
def test_plan_completes_without_numba_under_a_low_memory_limit(horizon):
    arguments = "--horizon", horizon, "--megabytes", "100"
    result, megabytes, modules = run_plan_in_subprocess(MAINTENANCE_PATH, *arguments)
    expected = solve_pomdp(load_pomdp(MAINTENANCE_PATH), 25 if horizon == "25" else inf)
    assert (result["reached"], "numba" in modules) == (True, False)
    assert max(result["lower"], expected.lower) <= min(result["upper"], expected.upper)
    assert megabytes <= 100


@requires_proc
def test_peak_memory_stays_within_the_megabytes_limit():
    arguments = "--horizon", "10000", "--discount", "1", "--megabytes", "45"
    result, megabytes, _ = run_plan_in_subprocess(TIGER_PATH, *arguments)
    assert result["stopped"] == "memory"
    assert 30 < megabytes <= 45  # The search uses at least two thirds of the limit.


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ([TIGER_PATH, "--horizon", "-1"], "at least 0"),
        ([TIGER_PATH, "--horizon", "1000000000"], "at most 10,000"),
        ([TIGER_PATH, "--horizon", "2.5"], "an integer or inf"),
        ([TIGER_PATH, "--horizon", "2", "--discount", "95"], "between 0 and 1"),
        ([TIGER_PATH, "--horizon", "2", "--seconds", "0"], "seconds must be positive"),
        ([TIGER_PATH, "--horizon", "1000000000", "--policy", "tiger.alpha"], "at most 10,000"),
        ([TIGER_PATH, "--horizon", "inf", "--discount", "1"], "discount below 1"),
        ([TIGER_PATH, "--horizon", "inf", "--eps", "0"], "eps must be positive"),
        ([__file__, "--horizon", "2"], "test_plan_command.py: line 1"),
    ],
)
def test_bad_input_exits_2(capsys, arguments, expected_message):
    status, result = run_plan(capsys, *arguments)
    assert status == 2
    assert expected_message in result["error"]
