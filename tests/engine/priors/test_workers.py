"""Workers, timeouts and Ctrl-C affect the width of the bounds, but never their correctness."""

import itertools
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from speedcheck.engine.priors import bound
from speedcheck.engine.priors.branch_and_bound import iterative_deepening
from speedcheck.engine.scheduler import TaskScheduler
from speedcheck.model import InputError

TARGET = "01101001110"
CLUSTER_OPTIONS = {
    "host": "127.0.0.1",
    "threads_per_worker": 1,
    "dashboard_address": None,
    # Without a dashboard, dask still serves HTTP, by default on a fixed port that may be in use.
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


def get_bounds_and_work(result):
    """Return the lower bound, the upper bound and the work of `result`."""
    return result.lower, result.upper, result.work


class LossyExecutor(ThreadPoolExecutor):
    """An executor that raises `ConnectionError` for every third task, after running it."""

    call_indices = itertools.count()

    def submit(self, function, *arguments):
        """Submit `function`, and make every third call raise `ConnectionError` after it runs."""

        def run_attempt(should_fail):
            """Call `function`, and return its result unless `should_fail`."""
            result = function(*arguments)
            if should_fail:
                raise ConnectionError("the worker disconnected")
            return result

        return super().submit(run_attempt, next(self.call_indices) % 3 == 0)


def test_lost_slices_are_retried_with_the_same_result():
    with LossyExecutor(2) as executor:
        result = bound(TARGET, workers=2, executor=executor)
    assert get_bounds_and_work(result) == get_bounds_and_work(bound(TARGET, workers=2))


def test_task_that_always_fails_raises_its_error():
    with pytest.raises(ZeroDivisionError), TaskScheduler(10) as scheduler:
        list(scheduler.run_tasks(lambda n: 1 / n, lambda: 0))


def test_killed_dask_worker_does_not_change_the_result(tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    from speedcheck.engine.cluster import connect

    monkeypatch.setattr("speedcheck.engine.scheduler.POLL_INTERVAL_SECONDS", 0.001)
    certified_search = partial(bound, TARGET, workers=2)
    sampled_search = partial(bound, "01101001", "kt", eps=0.05, confidence=0.999, workers=2)
    options = CLUSTER_OPTIONS | {"local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=2, **options) as local_cluster,
        connect(local_cluster.scheduler_address) as cluster,
    ):
        searches = certified_search, sampled_search
        for search, nanny in zip(searches, local_cluster.workers.values(), strict=True):
            expected = search()
            worker_pids = [nanny.pid]

            def kill_worker(progress, worker_pids=worker_pids, work=expected.work):
                if worker_pids and progress.work > work / 4:
                    os.kill(worker_pids.pop(), signal.SIGKILL)

            result = search(executor=cluster, on_progress=kill_worker)
            assert get_bounds_and_work(result) == get_bounds_and_work(expected)
            assert not worker_pids


def test_low_range_limit_converges_to_nearly_the_same_lower_bound(monkeypatch):
    unlimited_result = bound(TARGET, eps=1e-3)
    monkeypatch.setattr(iterative_deepening, "MAX_RANGES", 3)
    limited_result = bound(TARGET, eps=1e-3)
    assert limited_result.reached
    assert limited_result.interval.meets(unlimited_result.interval)
    assert float(limited_result.lower) == pytest.approx(
        float(unlimited_result.lower), rel=1e-5, abs=0
    )


def test_ctrl_c_returns_the_bounds_so_far():
    intervals = []

    def send_interrupt(progress):
        intervals.append(progress.interval)
        if len(intervals) == 4:
            signal.raise_signal(signal.SIGINT)

    result = bound("0110", "kt", eps=1e-9, on_progress=send_interrupt)
    assert result.interrupted
    assert not result.reached
    assert all(interval.meets(result.interval) for interval in intervals)
    assert result.interval.width < 1e-3
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_search_converges_in_a_non_main_thread():
    results = []
    thread = threading.Thread(target=lambda: results.append(bound("01")))
    thread.start()
    thread.join()
    assert results[0].reached


@pytest.mark.parametrize(
    "arguments, message_pattern",
    [
        ({"x": "012"}, "not a bit"),
        ({"x": "0" * 100_001}, "at most 100,000"),
        ({"prior": "fats"}, "did you mean 'fast'"),
        ({"eps": 0}, "eps must be above 0"),
        ({"eps": float("nan")}, "eps: 'nan' is not a number"),
        ({"seconds": -1}, "seconds must be"),
        ({"workers": 0}, "workers must be"),
        ({"confidence": 95}, "below 1"),
        ({"machine": "BitTape"}, r"start\(\)"),
    ],
)
def test_invalid_bound_argument_is_reported(arguments, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        bound(**{"x": "01"} | arguments)


def test_lost_dask_scheduler_gives_the_bounds_so_far_and_the_cause(tmp_path):
    distributed = pytest.importorskip("distributed")
    from speedcheck.engine.cluster import connect

    options = CLUSTER_OPTIONS | {"local_directory": tmp_path}
    with (
        distributed.LocalCluster(n_workers=1, **options) as local_cluster,
        connect(local_cluster.scheduler_address) as cluster,
    ):
        result = bound(
            TARGET, "kt", eps=1e-9, executor=cluster, on_progress=lambda _: local_cluster.close()
        )
    assert result.failure is not None
    assert result.lower < result.upper
