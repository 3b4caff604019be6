"""The gate's verdicts, its remeasurements, its exit statuses, and its reading of asv's results."""

import json
import subprocess
from math import inf, nan

import pytest
from asv.results import Results
from asv.runner import BenchmarkResult

from speedcheck.report.gate import BenchmarkError, Change
from speedcheck.report.gate.asv_project import AsvProject, read_changes
from speedcheck.report.gate.comparison import REMEASUREMENT_OPTIONS, measure_until_confirmed
from speedcheck.report.gate.growth_changes import find_growth_changes


def make_change(benchmark_type, base, head, benchmark="suite.f", arguments=("1",)):
    """Return the change from the value `base` to `head`, of a benchmark of `benchmark_type`."""
    return Change(benchmark, arguments, benchmark_type, "units", base, head)


def make_series(base_cost, head_cost, sizes=(4, 8, 12), benchmark_type="track"):
    """Return a change for each of `sizes`, with the values that the two cost functions give."""
    return [
        make_change(benchmark_type, base_cost(n), head_cost(n), arguments=(str(n),)) for n in sizes
    ]


@pytest.mark.parametrize(
    ("benchmark_type", "base", "head", "expected_verdict"),
    [
        ("track", 1000, 1010, "same"),
        ("track", 1000, 1011, "worse"),
        ("track", 1000, 980, "better"),
        ("track", 0, 0, "same"),
        ("track", 0, 1, "worse"),
        ("track", -5, -5, "same"),
        ("track", -5, -4, "worse"),
        ("track", 5, -5, "better"),
        ("a custom type", 100, 102, "worse"),
        ("time", 1, 1.49, "same"),
        ("time", 1, 1.51, "worse"),
        ("time", 1, 0.7, "same"),
        ("peakmemory", 100, 120, "same"),
        ("peakmemory", 100, 130, "worse"),
        ("memory", 100, 104, "same"),
        ("memory", 100, 110, "worse"),
        ("time", None, 1, "new"),
        ("time", 1, None, "broken"),
        ("time", None, None, "broken"),
    ],
)
def test_verdict_uses_factor_of_benchmark_type(benchmark_type, base, head, expected_verdict):
    assert make_change(benchmark_type, base, head).verdict == expected_verdict


@pytest.mark.parametrize(
    ("benchmark_type", "measurements", "expected_verdict"),
    [
        ("time", [(1, 1.1)], "same"),
        ("track", [(1, 2), (1, 2)], "worse"),
        ("track", [(1, 2), (1.1, 1)], "same"),
        ("time", [(1, 2), (1.2, 1.1)], "same"),
        ("time", [(1, 2), (1, 2.1), (1, 1)], "same"),
        ("time", [(1, 2), (1, 2.1), (1, 2.2), (1, 2.3)], "worse"),
        ("time", [(1, 2), (3, 2), (None, 2), (3, 2)], "worse"),
        ("time", [(2, 1), (1.1, 1)], "same"),
        ("time", [(2, 1), (2.1, 1), (2.2, 1), (2.3, 1)], "better"),
        ("peakmemory", [(1, 2), (1, None)], "broken"),
    ],
)
def test_only_changed_benchmark_is_remeasured_until_its_verdict_is_confirmed(
    benchmark_type, measurements, expected_verdict
):
    pending_runs = [[make_change(benchmark_type, *values)] for values in measurements]
    pending_runs[0].append(make_change("time", 1, 1, arguments=("10",)))
    calls = []

    def measure_changes(*arguments):
        calls.append(arguments)
        return pending_runs.pop(0)

    changes = measure_until_confirmed(measure_changes, ".")
    assert [change.verdict for change in changes] == [expected_verdict, "same"]
    remeasurement = (r"^suite\.f\(1\)$", *REMEASUREMENT_OPTIONS)
    assert calls == [(".",)] + [remeasurement] * (len(measurements) - 1)


@pytest.mark.parametrize(
    ("base_cost", "head_cost", "expected_verdicts"),
    [
        (lambda n: 10 * n**3, lambda n: 2**n, ["worse"]),
        (lambda n: 10 * n**3, lambda n: 2**n + 5, ["worse"]),
        (lambda n: 10 * n**3 + 7, lambda n: 2**n + 3 * n, ["worse"]),
        (lambda n: 100 * n * n + 300 * n + 7, lambda n: 2**n + 3, ["undecided"]),
        (lambda n: 1000 * n, lambda n: n * n, ["worse"]),
        (lambda n: 1000, lambda n: n, ["worse"]),
        (lambda n: 10**6 * 2**n, lambda n: 3**n, ["worse"]),
        (lambda n: 5000, lambda n: n + 20, ["undecided"]),
        (lambda n: 1000 * n + 77, lambda n: n * n + 3 * n + 5, ["undecided"]),
        (lambda n: 2000 * n * n + n, lambda n: n**3 + n, ["undecided"]),
        (lambda n: 500 * n * n + 30 * n + 9, lambda n: 1.5**n + n, ["undecided"]),
        (lambda n: 900 * n**3 + 40 * n + 9, lambda n: n**5 + 3 * n + 1, ["undecided"]),
        (lambda n: 2 * 2**n + 100 * n * n + n + 9, lambda n: 2**n + n * n + n + 1, []),
        (lambda n: n**3 + 1000 * n + 50, lambda n: n**3 + 2, []),
        (lambda n: 5 * n**4 + 3 * n**3 + 1000 * n * n, lambda n: n**4 + n**3, []),
        (lambda n: 100 * n**3 + 9 * n + 1, lambda n: (n - 3) ** 3 + 1, []),
        (lambda n: 2**n, lambda n: 10 * n**3, []),
        (lambda n: 10 * n**3, lambda n: n**3, []),
        (lambda n: 1000 + n * n, lambda n: n * n, []),
        (lambda n: 1000 * n + n * n, lambda n: n * n, []),
        (lambda n: 10_000 + 2**n, lambda n: 2**n, []),
        (lambda n: n * n, lambda n: n * (n - 1) // 2, []),
    ],
)
def test_series_of_three_sizes_is_flagged_only_if_head_grows_faster(
    base_cost, head_cost, expected_verdicts
):
    changes = make_series(base_cost, head_cost)
    assert [change.verdict for change in find_growth_changes(changes)] == expected_verdicts


def test_growth_is_compared_along_each_integer_parameter():
    changes = [
        make_change("track", 10 * n**3, 2**n if name == "'b'" else n**3, arguments=(str(n), name))
        for n in (4, 8, 12)
        for name in ("'a'", "'b'")
    ]
    assert [change.name for change in find_growth_changes(changes)] == ["suite.f(n, 'b')"]


def test_quadratic_time_against_noisy_linear_base_is_undecided():
    noise_by_size = {10: 1.02, 100: 1, 1000: 1.05}
    changes = make_series(
        lambda n: 1000 * n * noise_by_size[n], lambda n: n * n, noise_by_size, "time"
    )
    assert [change.verdict for change in find_growth_changes(changes)] == ["undecided"]


def test_removing_noisy_overhead_is_not_worse_growth():
    sizes = range(1, 13)
    changes = make_series(lambda n: 1 + 0.03 * (n * 5 % 3), lambda n: n / 1000, sizes, "time")
    assert find_growth_changes(changes) == []


@pytest.fixture
def asv_repository(tmp_path):
    """Create a repository with two commits and an asv configuration that has a comment."""
    git_command = ["git", "-C", tmp_path, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    subprocess.run([*git_command, "init", "-q"], check=True)
    for message in "base", "head":
        subprocess.run([*git_command, "commit", "-q", "--allow-empty", "-m", message], check=True)
    (tmp_path / "asv.conf.json").write_text('{\n// a comment\n"version": 1, "repo": "."}')


@pytest.mark.parametrize(
    ("value_pairs", "expected_status", "expected_text"),
    [
        ([(1, 1), (None, 1)], 0, "new     b1"),
        ([(1, 1), (4, 8)], 1, "worse   b1: 4 to 8 units (2.00x)"),
        ([(1, None), (1, 1)], 3, "broken  b0"),
        ([(1, None), (1, 2)], 1, "broken  b0"),
        ([], 2, "no benchmark matches"),
        ([(None, 1)], 2, "runs on the base"),
    ],
)
def test_exit_status_follows_verdicts(
    asv_repository, speedcheck, monkeypatch, value_pairs, expected_status, expected_text
):
    changes = [make_change("track", *pair, f"b{i}", ()) for i, pair in enumerate(value_pairs)]
    monkeypatch.setattr(AsvProject, "measure_changes", lambda *arguments: changes)
    result = speedcheck("gate")
    assert result.status == expected_status
    assert expected_text in result.out + result.err
    assert speedcheck("gate", "--json").json["status"] == expected_status


def test_worse_growth_fails_though_every_point_is_better(asv_repository, speedcheck, monkeypatch):
    changes = make_series(lambda n: 10 * n**3, lambda n: 2**n)
    monkeypatch.setattr(AsvProject, "measure_changes", lambda *arguments: changes)
    result = speedcheck("gate", "--json")
    assert result.status == 1
    assert {benchmark["verdict"] for benchmark in result.json["benchmarks"]} == {"better"}
    (growth,) = result.json["growth"]
    assert (growth["base"]["growth"], growth["head"]["growth"]) == ("polynomial", "exponential")


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [(["HEAD~2"], "--unshallow"), (["HEAD"], "same commit"), (["--bench=("], "regular expression")],
)
def test_usage_error_exits_2_and_names_cause(
    asv_repository, speedcheck, arguments, expected_message
):
    result = speedcheck("gate", *arguments)
    assert result.status == 2
    assert expected_message in result.err


@pytest.mark.parametrize(
    ("config_text", "expected_message"),
    [
        (None, "has no asv.conf.json"),
        ("{", "asv.conf.json"),
        ("{}", "must name the repository"),
        ('{"repo": "."}', "not in a git repository"),
    ],
)
def test_invalid_project_exits_2_and_names_cause(
    speedcheck, tmp_path, config_text, expected_message
):
    if config_text:
        (tmp_path / "asv.conf.json").write_text(config_text)
    result = speedcheck("gate")
    assert result.status == 2
    assert expected_message in result.err


def test_asv_results_are_read_for_each_environment(tmp_path):
    sizes = list("123456")
    benchmark = {"name": "f", "params": [sizes], "version": "1", "type": "time", "unit": "seconds"}
    (tmp_path / "benchmarks.json").write_text(json.dumps({"version": 2, "f": benchmark}))
    values = [5, nan, None, inf, "text", 3]
    samples = [None] * 5 + [[3.0, 2.0, 9.0]]
    for environment, commit in ("one", "head"), ("two", "head"), ("two", "base"):
        run = Results({"machine": "m"}, {}, commit, 0, "3", environment, {})
        result = BenchmarkResult(values, samples, [None] * 5 + [1], 0, "", None)
        run.add_result(benchmark, result, record_samples=True)
        run.save(str(tmp_path))
    (tmp_path / "m" / "machine.json").write_text('{"version": 1, "machine": "m"}')
    changes = list(read_changes(tmp_path, "base", "head"))
    assert [change.name for change in changes[:6]] == [f"f({size}) [one]" for size in sizes]
    assert [change.head for change in changes[:6]] == [5, None, None, None, None, 2]
    assert {change.base for change in changes[:6]} == {None}
    expected_verdicts = ["same", "skipped", "broken", "broken", "broken", "same"]
    assert [change.verdict for change in changes[6:]] == expected_verdicts


def test_missing_benchmark_index_raises_benchmark_error(tmp_path):
    with pytest.raises(BenchmarkError):
        list(read_changes(tmp_path, "base", "head"))
