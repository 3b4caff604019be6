"""`speedcheck growth` and `check_growth`."""

import csv
from itertools import groupby

import pytest

from speedcheck.testing import Inconclusive, LawFailure, check_growth, measure_growth

COSTS_SOURCE = """
import os
def count_cubic(n): return 10 * n**3 + n
def count_doubly_exponential(n): return 2**2**n
def allocate_square(n): return len(bytearray(1000 * n * n))
def block_from_six(n): return n * n if n < 6 else sum(range(10**13))
def return_none(n): pass
def divide_by_zero(n): return 1 // (3 - n)
def exit_process(n): os._exit(0)
def record_size(n):
    with open(os.path.join(os.path.dirname(__file__), "sizes.txt"), "a") as file: file.write(str(n))
def take_two_arguments(n, m): return n
"""


@pytest.fixture
def growth_runner(speedcheck, tmp_path):
    """A function that runs `speedcheck growth` on the named function of `COSTS_SOURCE`."""
    (tmp_path / "costs.py").write_text(COSTS_SOURCE)
    return lambda name, *options: speedcheck("growth", f"costs.py:{name}", *options)


def test_doubly_exponential_counts_are_classified_plotted_and_written(growth_runner, tmp_path):
    options = "--sizes", "1-18", "--plot", "a.png", "--csv", "a.csv", "--json"
    result = growth_runner("count_doubly_exponential", *options)
    assert (result.status, result.json["growth"]) == (0, "doubly-exponential")
    assert result.json["parameter"] == pytest.approx(2)
    rows = list(csv.DictReader((tmp_path / "a.csv").read_text().splitlines()))
    # The last cost is too large for a CSV number, so only its logarithm is written.
    assert (rows[1]["cost"], rows[-1]["cost"]) == ("16", "")
    assert float(rows[-1]["log2_cost"]) == pytest.approx(2**18)
    assert (tmp_path / "a.png").exists()


@pytest.mark.parametrize(
    ("growth_limit", "expected_status"),
    [("polynomial", 0), ("polynomial:3", 0), ("polynomial:2", 1), ("logarithmic", 1)],
)
def test_at_most_sets_exit_status(growth_runner, growth_limit, expected_status):
    assert (
        growth_runner("count_cubic", "--sizes", "1,2,4,8,16,32", "--at-most", growth_limit).status
        == expected_status
    )


def test_too_few_sizes_are_undecided_with_suggestion(growth_runner):
    result = growth_runner("count_cubic", "--sizes", "3,4", "--json")
    assert (result.status, result.json["growth"]) == (3, None)
    assert min(result.json["suggested_sizes"]) > 4


def test_memory_of_quadratic_allocation_is_classified_as_degree_2(growth_runner):
    record = growth_runner(
        "allocate_square", "--sizes", "10-20", "--measure", "memory", "--json"
    ).json
    assert (record["growth"], record["parameter"]) == ("polynomial", pytest.approx(2, abs=0.1))


def test_time_is_measured_at_each_size(growth_runner):
    result = growth_runner("return_none", "--sizes", "1,2", "--measure", "time", "--json")
    points = result.json["points"]
    assert [(point["unit"], point["cost"] > 0) for point in points] == [("seconds", True)] * 2


def test_time_is_sampled_in_passes_over_all_sizes(growth_runner, tmp_path):
    assert growth_runner("record_size", "--sizes", "1,2", "--measure", "time").status == 3
    size_order = [size for size, _ in groupby((tmp_path / "sizes.txt").read_text())]
    expected_pass_count = 6
    assert size_order == ["1", "2"] * expected_pass_count


def test_timeout_stops_blocked_call_and_exits_3_with_unmeasured_sizes(growth_runner):
    options = "--sizes", "1-8", "--seconds", 1, "--at-most", "polynomial", "--json"
    result = growth_runner("block_from_six", *options)
    assert (result.status, result.json["unmeasured_sizes"]) == (3, [6, 7, 8])


@pytest.mark.parametrize(
    ("function_name", "options", "expected_message"),
    [
        ("return_none", [], "returned None"),
        ("divide_by_zero", [], "at size 3: costs.py, line 8"),
        ("exit_process", [], "ended its process"),
        ("take_two_arguments", [], "a function of one size"),
        ("count_cubik", [], "did you mean 'count_cubic'"),
        ("count_cubic", ["--at-most", "linear"], "the classes are constant"),
        ("count_cubic", ["--measure", "steps"], "unknown measure"),
        ("count_cubic", ["--sizes", "1,000,2,000"], "'000'"),
        ("count_cubic", ["--sizes", "1-999999999999"], "at most 10,000"),
        ("count_cubic", ["--csv", "costs.py"], "an input"),
    ],
)
def test_invalid_input_names_cause(growth_runner, function_name, options, expected_message):
    result = growth_runner(function_name, "--sizes", "1-4", *options)
    assert result.status == 2
    assert expected_message in result.err


def test_check_growth_raises_unless_growth_is_within_limit():
    assert check_growth(lambda n: n * n, range(1, 9), at_most="polynomial").parameter == 2
    with pytest.raises(LawFailure, match="exceeds the limit, polynomial"):
        check_growth(lambda n: 2**n, range(1, 9), at_most="polynomial")
    with pytest.raises(Inconclusive):
        check_growth(lambda n: 2**n, [1, 2], at_most="polynomial")


def test_measure_growth_gives_no_class_for_two_sizes():
    assert measure_growth(lambda n: 2**n, [1, 2]).growth is None
