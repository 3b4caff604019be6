"""The timeout, the worker process, and running in the caller's process where none is possible."""

import math
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from functools import cache, partial

import pytest

from speedcheck import testing
from speedcheck.model import InputError
from speedcheck.testing.execution.serialization import NotTransferable, serialize_object
from speedcheck.testing.options import Options
from speedcheck.testing.session import render_rerun

check_measure = partial(testing.check_measure, max_length=6)
SETTINGS = {"base": 0.5}


def compute_uniform_mass(x):
    """Return `SETTINGS["base"]` to the power of the length of `x`: by default, its uniform mass."""
    return SETTINGS["base"] ** len(x)


def make_measure_with_hook(hook):
    """Return the uniform measure, except that it returns `hook()` for the string 101."""
    return lambda x: hook() if x == "101" else 0.5 ** len(x)


def run_infinite_loop():
    """Run Python bytecode without ever returning."""
    while True:
        pass


@pytest.mark.parametrize(
    ("hook", "isolate"),
    [
        (lambda: sum(range(10**13)), None),
        (run_infinite_loop, False),
        (lambda: time.sleep(3), False),
    ],
)
def test_timeout_is_undecided_and_names_the_input(hook, isolate):
    result = check_measure(make_measure_with_hook(hook), seconds=1, isolate=isolate)["range"]
    assert result.verdict == "undecided"
    assert "timed out" in result.scope
    assert "'101'" in result.scope


@pytest.mark.parametrize("isolate", [None, False])
def test_process_exit_is_refuted(isolate):
    report = check_measure(make_measure_with_hook(lambda: os._exit(0)), isolate=isolate)
    assert report["range"].counterexample.history == "101"


def test_law_stays_refuted_if_shrinking_hangs():
    def compute_mass(x):
        """Return the uniform mass, but 2 at length 130. After that, hang at length 11."""
        if len(x) == 11 and SETTINGS.get("has_failed"):
            run_infinite_loop()
        SETTINGS["has_failed"] = SETTINGS.get("has_failed") or len(x) == 130
        return 2 if len(x) == 130 else 0.5 ** len(x)

    report = testing.check_measure(compute_mass, seconds=2, exhaustive=2, isolate=True)
    assert report["range"].verdict == "refuted"


def test_worker_sees_run_time_changes_of_globals(monkeypatch):
    monkeypatch.setitem(SETTINGS, "base", 0.4)
    assert check_measure(cache(compute_uniform_mass), isolate=True).failed == ["additive"]


def test_check_sees_patched_library_function(monkeypatch):
    monkeypatch.setattr(math, "pow", lambda base, exponent: 0.4**exponent)
    assert check_measure(lambda x: math.pow(0.5, len(x))).failed == ["additive"]


def test_exception_caused_by_the_transfer_is_not_reported(monkeypatch):
    monkeypatch.setattr(sys, "base_mass", 0.5, raising=False)
    assert check_measure(lambda x: sys.base_mass ** len(x))


def test_caller_of_a_worker_does_not_import_numpy():
    script = (
        "import sys; from speedcheck.testing import check_predictor;"
        "assert check_predictor(lambda x: 0.5, max_length=3); assert 'numpy' not in sys.modules"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_lock_is_transferable():
    assert serialize_object(threading.Lock())


def test_generator_is_not_transferable():
    with pytest.raises(NotTransferable, match="cannot be pickled"):
        serialize_object(value for value in ())


def test_unpicklable_subject_passes_unless_isolation_is_required():
    generator = (value for value in ())

    def compute_mass(x):
        return next(generator, 0.5 ** len(x))

    assert check_measure(compute_mass)
    with pytest.raises(InputError, match="isolate=True is not possible"):
        check_measure(compute_mass, isolate=True)


def test_no_timeout_uses_the_calling_thread():
    thread_id = threading.get_ident()

    def compute_mass(x):
        assert threading.get_ident() == thread_id
        return 0.5 ** len(x)

    assert check_measure(compute_mass, seconds=None, isolate=False)


@pytest.mark.parametrize(
    ("seconds", "expected_keyword"), [(None, "seconds=None, "), (5, "seconds=5.0, "), (60, "")]
)
def test_rerun_line_repeats_only_a_non_default_timeout(seconds, expected_keyword):
    line = render_rerun("measure", compute_uniform_mass, Options(seconds=seconds, max_length=6))
    assert f"check(compute_uniform_mass, 'measure', {expected_keyword}max_length=6)" in line


def test_rerun_line_repeats_a_rational_tolerance():
    line = render_rerun("measure", compute_uniform_mass, Options(tolerance=Fraction(1, 1000)))
    assert "from fractions import Fraction" in line
    assert "tolerance=Fraction(1, 1000)" in line


def test_results_are_equal_on_threads_and_in_a_worker():
    def run_check(isolate):
        """Return the results for a faulty measure, with the option `isolate`."""
        report = testing.check_measure(
            lambda x: 0.5 ** min(len(x), 20), budget=900, isolate=isolate
        )
        return report.results

    expected = run_check(False)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run_check, [False, True, False, True])) == [expected] * 4


def test_result_under_a_budget_does_not_depend_on_the_requested_laws():
    options = {"budget": 900, "isolate": False}
    laws = {law.name: law for law in testing.laws(compute_uniform_mass, "measure", **options)}
    assert laws["order"].result() == testing.check_measure(compute_uniform_mass, **options)["order"]
