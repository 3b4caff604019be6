"""A dask cluster as a `concurrent.futures` executor. It needs the `dask` extra."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from time import monotonic
from types import ModuleType
from typing import Any, override

lazy import cloudpickle
lazy from distributed import Client
lazy from distributed.comm import get_address_host_port

from speedcheck._shared.extras import require_extra
from speedcheck.model.errors import InputError

__all__ = ["Cluster", "connect"]

CONNECT_TIMEOUT_SECONDS = 5
WORKER_POLL_INTERVAL_SECONDS = 1
WORKER_TIMEOUT_SECONDS = 20  # for a worker to restart, once none is left


class Cluster(Executor):
    """An executor that sends tasks by value, so a machine may come from a file that workers lack.

    Attributes:
        threads: The total number of threads that the workers had on connection.
    """

    def __init__(self, client: Any) -> None:
        self.threads: int = sum(client.nthreads().values())
        self._client = client
        # With pure=True, dask would answer a resubmitted task with its first failure.
        self._executor: Executor = client.get_executor(pure=False)
        self._last_poll_time = monotonic()
        self._workerless_since: float | None = None

    @override
    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Schedule `fn(*args, **kwargs)` on a worker, and return its future.

        Raises `ConnectionError` if the connection to the scheduler is lost.
        """
        self._require_scheduler()
        return self._executor.submit(_call_pickled_task, cloudpickle.dumps((fn, args, kwargs)))

    def check_connection(self) -> None:
        """Raise `ConnectionError` if the scheduler is lost, or its workers have timed out.

        The workers are polled at most once in `WORKER_POLL_INTERVAL_SECONDS`.
        """
        self._require_scheduler()
        now = monotonic()
        if now - self._last_poll_time < WORKER_POLL_INTERVAL_SECONDS:
            return
        self._last_poll_time = now
        try:
            has_workers = bool(self._client.nthreads())
        except OSError as error:
            raise ConnectionError(f"the dask scheduler does not respond: {error}") from error
        if has_workers:
            self._workerless_since = None
        elif self._workerless_since is None:
            self._workerless_since = now
        elif now - self._workerless_since > WORKER_TIMEOUT_SECONDS:
            raise ConnectionError("the dask scheduler has no workers left")

    def _require_scheduler(self) -> None:
        """Raise `ConnectionError` unless the client is connected."""
        if self._client.status != "running":
            raise ConnectionError("the connection to the dask scheduler was lost")


def _call_pickled_task(task: bytes) -> Any:
    """Unpickle the function and arguments in `task`, and return the result of the call."""
    function, args, kwargs = pickle.loads(task)
    return function(*args, **kwargs)


@contextmanager
def connect(address: str, ship: Iterable[ModuleType] = ()) -> Iterator[Cluster]:
    """Connect to a dask scheduler, and yield an executor for `bound`, `predict` or `table`.

    Args:
        address: The scheduler's address, such as `tcp://HOST:PORT`.
        ship: Modules that the workers cannot import. Their code is sent with each task.

    Raises:
        InputError: If `address` is malformed, or no scheduler with workers responds there.
    """
    require_extra("dask", "distributed", "a scheduler")
    for module in ship:
        cloudpickle.register_pickle_by_value(module)
    try:
        get_address_host_port(address)  # A client with a malformed address cannot be closed.
    except ValueError as error:
        raise InputError(f"{address!r} is not an address like tcp://HOST:PORT") from error
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no dask scheduler responds at {address!r}: {error}") from error
    with client:
        cluster = Cluster(client)
        if not cluster.threads:
            raise InputError(f"the dask scheduler at {address!r} has no workers")
        yield cluster
