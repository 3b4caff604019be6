"""`prior`, `predict` and `table`, and the compiled code's cache."""

import csv
import json
import subprocess
import sys

import pytest

from speedcheck.model import Q, rational

ECHO_MACHINE_SOURCE = """
from speedcheck.model import Read, Step

class Echo:
    def start(self):
        return None

    def step(self, state):
        return Read(Step(state, "0"), Step(state, "1"))
"""


@pytest.fixture
def json_runner(speedcheck):
    """A function that runs a command with --json, and returns its exit status and JSON output."""

    def run_command(*arguments):
        result = speedcheck(*arguments, "--json")
        return result.status, result.json

    return run_command


@pytest.fixture
def echo_spec(tmp_path):
    """The `FILE.py:NAME` of a machine that prints each bit that it reads."""
    (tmp_path / "echo.py").write_text(ECHO_MACHINE_SOURCE)
    return f"{tmp_path / 'echo.py'}:Echo"


def test_prior_gives_certified_bounds_within_the_default_eps(json_runner):
    status, record = json_runner("prior", "0110")
    assert (status, record["reached"], record["kind"]) == (0, True, "certain")
    expected_mass = 5.0268e-7
    assert record["lower"] <= expected_mass <= record["upper"]
    assert record["upper"] <= 1.01 * record["lower"]  # The default --eps is 0.01.


def test_sampled_bounds_report_their_confidence_and_contain_the_mass(json_runner):
    status, record = json_runner(
        "prior", "0", "--prior", "kt", "--confidence", "0.999", "--seed", 1
    )
    assert (status, record["kind"]) == (0, "confidence")
    assert record["confidence"] == pytest.approx(0.999)
    expected_mass = 0.09292
    assert record["lower"] <= expected_mass <= record["upper"]


def test_timeout_prints_the_bounds_and_suggests_sampling(json_runner):
    status, record = json_runner(
        "prior", "0110" * 3 + "1", "--prior", "solomonoff", "--seconds", 0.1
    )
    assert (status, record["reached"]) == (3, False)
    assert 0 < record["lower"] < record["upper"] < 1
    assert "cannot converge" in record["notes"][0]
    assert "--confidence" in record["notes"][1]


def test_search_stops_when_only_rounding_error_remains(json_runner):
    status, record = json_runner("prior", "0", "--eps", "1e-30")
    assert status == 3
    assert "would not help" in record["notes"][0]
    max_rounding_error = 2e-8
    assert 0 < record["upper"] / record["lower"] - 1 < max_rounding_error


@pytest.mark.parametrize(
    "arguments, expected_message",
    [
        (["table", 2, "-o", "t.xlsx"], ".csv or .json"),
        (["table", 15], "at most 14"),
        (["predict", "01", "--scheduler", "nonsense://"], "tcp://HOST:PORT"),
    ],
)
def test_invalid_search_option_exits_2_with_its_cause(speedcheck, arguments, expected_message):
    result = speedcheck(*arguments)
    assert result.status == 2
    assert expected_message in result.err


def test_mass_below_the_float_range_is_a_decimal_string(json_runner, echo_spec):
    _, record = json_runner("prior", "01" * 600, "--prior", "kt", "--machine", echo_spec)
    expected_mass = Q(1, 1200 * 2**1200)  # One program of 1,200 bits runs for 1,200 steps.
    assert rational(record["lower"]) <= expected_mass <= rational(record["upper"])
    assert record["reached"]


def test_phases_cannot_be_combined_with_confidence(json_runner):
    status, record = json_runner("prior", "0", "--phases", 6, "--confidence", 0.9)
    assert status == 2
    assert "--confidence" in record["error"]


def test_predict_decides_only_if_the_bounds_are_disjoint(json_runner, echo_spec):
    status, record = json_runner("predict", "0101")
    assert (status, record["prediction"]) == (0, "0")
    assert record["next"]["1"]["upper"] < record["next"]["0"]["lower"]
    status, record = json_runner("predict", "0101", "--machine", echo_spec)
    assert (status, record["prediction"]) == (3, None)


def test_csv_and_json_tables_agree(json_runner, tmp_path):
    for name in "t.csv", "t.json":
        status, record = json_runner("table", 2, "--workers", 1, "-o", tmp_path / name)
        assert status == 0
    assert json.loads((tmp_path / "t.json").read_text()) == record
    text = (tmp_path / "t.csv").read_text()
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["bits"] for row in rows] == ["", "0", "1", "00", "01", "10", "11"]
    assert [float(row["upper"]) for row in rows] == [row["upper"] for row in record["rows"]]
    assert '\n"01",2,' in text
    assert (rows[0]["machine"], rows[0]["normalised"]) == ("BitTape", "False")


def test_user_machine_runs_on_a_cluster_that_lacks_its_file(
    json_runner, echo_spec, scheduler_address
):
    options = "--prior", "solomonoff", "--machine", echo_spec, "--scheduler", scheduler_address
    status, record = json_runner("prior", "011", *options)
    assert (status, record["lower"], record["upper"]) == (0, 0.125, 0.125)


def test_a_new_process_loads_the_cached_kernel(json_runner):
    expected_work = json_runner("prior", "0110", "--workers", 1)[1]["work"]
    script = (
        "from speedcheck.engine.priors import bound;"
        "from speedcheck.engine.priors.branch_and_bound import bittape_kernel;"
        "print(bound('0110', workers=1).work, len(bittape_kernel.explore_range.stats.cache_misses))"
    )
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    work, cache_miss_count = map(int, output.split())
    assert (work, cache_miss_count) == (expected_work, 0)


@pytest.mark.parametrize(
    ("arguments", "expected_lower", "expected_upper"),
    [
        (["0", "--prior", "fast", "--phases", 6], "7/256", "11/256"),
        (["0, 1", "--prior", "KT", "--phases", 12], "21/14080", "14269/126720"),
        (["", "--prior", "solomonoff", "--phases", 3], "1", "1"),
        (["1", "--prior", "solomonoff", "--phases", 12, "--actions", "1"], "3/64", None),
    ],
)
def test_phases_give_exact_bounds(speedcheck, arguments, expected_lower, expected_upper):
    result = speedcheck("prior", *arguments, "--json")
    assert (result.status, result.json["lower"]) == (0, expected_lower)
    if expected_upper is not None:
        assert result.json["upper"] == expected_upper
