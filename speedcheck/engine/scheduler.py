"""Scheduling of short tasks on any executor, until a timeout, an interrupt or a lost worker."""

import os
import pickle
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from numbers import Real
from time import perf_counter
from typing import Any, Protocol, Self, runtime_checkable

from speedcheck.model.errors import InputError
from speedcheck.model.validation import validate_integer

MAX_WORKERS = 4096
MAX_ATTEMPTS = 4  # per task; the executor has failed if it loses one task this many times
POLL_INTERVAL_SECONDS = 0.05  # between checks of the timeout, and between progress reports


def validate_timeout(seconds: Any) -> float:
    """Return `seconds` as a float. Raise `InputError` unless it is a positive number."""
    if isinstance(seconds, bool) or not (isinstance(seconds, Real) and float(seconds) > 0):
        raise InputError(f"seconds must be a positive number, got {seconds!r}")
    return float(seconds)


@runtime_checkable
class MonitoredExecutor(Protocol):
    """An executor whose futures stay pending when it loses its workers."""

    def check_connection(self) -> None:
        """Raise `ConnectionError` if pending futures cannot complete."""


@dataclass(frozen=True)
class _TaskError:
    """An exception from a task's own code, returned to distinguish it from an executor's."""

    exception: Exception


def _call_task[Task, Result](function: Callable[[Task], Result], task: Task) -> Result | _TaskError:
    """Return `function(task)`, or a `_TaskError` with the exception that it raises."""
    try:
        return function(task)
    except Exception as exception:
        return _TaskError(exception)


class TaskScheduler:
    """A context manager that runs tasks on workers. Its timer starts on entry.

    Inside the `with` block, the first Ctrl-C sets `interrupted` and raises nothing, so it cannot
    leave the caller's state partly updated. A second one raises `KeyboardInterrupt`. This applies
    only in the main thread, and if SIGINT has the default handler.

    Args:
        seconds: The timeout. It may be infinite.
        workers: The number of tasks that run concurrently. The default is the CPU count.
        executor: Where the tasks run. The default is a new thread pool.

    Attributes:
        interrupted: Whether Ctrl-C was pressed.
        failure: Why the executor stopped running tasks, or None if it did not.

    >>> tasks = iter(range(1, 4))
    >>> with TaskScheduler(seconds=10) as scheduler:
    ...     list(scheduler.run_tasks(str, lambda: next(tasks, None)))
    [(1, '1'), (2, '2'), (3, '3')]
    """

    def __init__(
        self, seconds: float, workers: int | None = None, executor: Executor | None = None
    ) -> None:
        if executor is not None and (isinstance(executor, type) or not hasattr(executor, "submit")):
            raise InputError(f"executor must be a concurrent.futures.Executor, got {executor!r}")
        if workers is None:
            workers = os.process_cpu_count() or 1
        self.worker_count = validate_integer("workers", workers, 1, MAX_WORKERS)
        self.timeout_seconds = validate_timeout(seconds)
        self.interrupted = False
        self.failure: str | None = None
        self._external_executor = executor

    def __enter__(self) -> Self:
        self._cleanup = ExitStack()
        self._thread_pool = ThreadPoolExecutor(self.worker_count)  # It starts threads on demand.
        self._cleanup.callback(self._thread_pool.shutdown, wait=False, cancel_futures=True)
        self._executor = self._external_executor or self._thread_pool
        is_main_thread = threading.current_thread() is threading.main_thread()
        if is_main_thread and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, self._handle_interrupt)
            self._cleanup.callback(signal.signal, signal.SIGINT, signal.default_int_handler)
        self._start_time = self._last_report_time = perf_counter()
        return self

    def __exit__(self, *exception_info: object) -> None:
        self._cleanup.close()

    def _handle_interrupt(self, *signal_info: object) -> None:
        """Record the first interrupt, and raise `KeyboardInterrupt` on the second."""
        if self.interrupted:
            raise KeyboardInterrupt
        self.interrupted = True

    @property
    def elapsed_seconds(self) -> float:
        """The wall time since the `with` block was entered."""
        return perf_counter() - self._start_time

    @property
    def has_executor(self) -> bool:
        """Whether the caller supplied the executor."""
        return self._external_executor is not None

    def is_stopped(self) -> bool:
        """Return True after the timeout, an interrupt or a failure of the executor."""
        if self.interrupted or self.failure is not None:
            return True
        return self.elapsed_seconds >= self.timeout_seconds

    def is_report_due(self) -> bool:
        """Return True, and restart the report timer, if it has reached `POLL_INTERVAL_SECONDS`."""
        now = perf_counter()
        if now - self._last_report_time < POLL_INTERVAL_SECONDS:
            return False
        self._last_report_time = now
        return True

    def run_local_task[Result](self, function: Callable[[], Result]) -> Result | None:
        """Call `function` in a local thread, and return its result, or None if `is_stopped()`."""
        if self.is_stopped():
            return None
        future = self._thread_pool.submit(function)
        while not wait([future], POLL_INTERVAL_SECONDS).done:
            if self.is_stopped():
                return None
        return future.result()

    def run_tasks[Task, Result](
        self, function: Callable[[Task], Result], get_next_task: Callable[[], Task | None]
    ) -> Iterator[tuple[Task, Result]]:
        """Yield each task with its result, exactly once, in the order of submission.

        Iteration ends when no task is left or `is_stopped()`. Pending tasks are then cancelled. A
        task that the executor loses is resubmitted, and `failure` is set after `MAX_ATTEMPTS`
        attempts.

        Args:
            function: Computes a task's result. It must be pure, because a task whose worker is
                lost runs again. It should take well under a second, because a running thread
                cannot be cancelled. An exception that it raises is re-raised here.
            get_next_task: Returns the next task, or None if none is ready. It is called again
                after each result.
        """
        pending_tasks: deque[tuple[Task, Future[Any]]] = deque()
        failed_attempts = 0
        try:
            while not self.is_stopped():
                while len(pending_tasks) < 2 * self.worker_count:
                    task = get_next_task()
                    if task is None:
                        break
                    pending_tasks.append((task, self._submit_task(function, task)))
                if not pending_tasks:
                    return
                task, future = pending_tasks[0]
                if not self._poll_future(future):
                    continue
                error = CancelledError("task cancelled") if future.cancelled() else None
                executor_error = error or future.exception()
                if executor_error is not None:
                    failed_attempts += 1
                    if failed_attempts == MAX_ATTEMPTS:
                        self._record_failure(executor_error)
                    else:
                        pending_tasks[0] = task, self._submit_task(function, task)
                    continue
                result = future.result()
                if isinstance(result, _TaskError):
                    raise result.exception
                failed_attempts = 0
                pending_tasks.popleft()
                yield task, result
        finally:
            for _, future in pending_tasks:
                future.cancel()

    def _submit_task[Task](self, function: Callable[[Task], Any], task: Task) -> Future[Any]:
        """Return the future of `function(task)`. It holds the error if submission fails."""
        try:
            return self._executor.submit(_call_task, function, task)
        except Exception as error:
            future: Future[Any] = Future()
            future.set_exception(error)
            return future

    def _poll_future(self, future: Future[Any]) -> bool:
        """Return True if `future` is done within `POLL_INTERVAL_SECONDS`.

        Otherwise check the executor's connection, and set `failure` if it is lost.
        """
        if future.cancelled() or wait([future], POLL_INTERVAL_SECONDS).done:
            return True
        if isinstance(self._executor, MonitoredExecutor):
            try:
                self._executor.check_connection()
            except ConnectionError as error:
                self._record_failure(error)
        return False

    def _record_failure(self, error: BaseException) -> None:
        """Set `failure` from the executor's `error`.

        Raises:
            InputError: If `error` is a `PickleError` or `TypeError`, as from an unpicklable task.
            BaseException: `error` itself, if it is not an `Exception`.
        """
        if isinstance(error, pickle.PickleError | TypeError):
            raise InputError(f"the executor cannot send a task to its workers: {error}") from error
        if not isinstance(error, Exception):
            raise error
        self.failure = f"{type(error).__name__}: {error}"
