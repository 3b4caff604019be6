"""Calling a user's code with a timeout, on any platform and from any thread.

A service runs in a worker process if its objects can be sent to one. A timeout then stops any
code, and an exit or a crash cannot end the caller. Otherwise it runs in the caller's process.
"""

import math
import time
from contextlib import suppress
from dataclasses import dataclass
from queue import Empty
from typing import Any

from speedcheck.model.errors import InputError
from speedcheck.testing.execution.backends import ProcessBackend, ThreadBackend
from speedcheck.testing.execution.context import Message, MessageType, ServiceFactory
from speedcheck.testing.execution.serialization import NotTransferable, serialize_object

# Starting an interpreter and importing the user's libraries does not count against a timeout.
_WORKER_START_SECONDS = 300
# Running the user's file and factory has a timeout of its own, which is longer by this much.
_SETUP_GRACE_SECONDS = 10
_POLL_INTERVAL_SECONDS = 0.25


@dataclass(eq=False)
class CallAborted(Exception):
    """A call timed out, or its process exited.

    Attributes:
        exit_status: The worker's exit status, or None after a timeout.
        has_started: Whether the service had been created.
        status: The contents of the status buffer.
        provisional_result: The last value that the service published, if any.
    """

    exit_status: int | None
    has_started: bool
    status: bytes
    provisional_result: Any


class Executor:
    """Serves calls with the function that `create_service` returns.

    The service is created by the first call, and again after an aborted one.

    Args:
        create_service: Is passed an `ExecutionContext`, where the service runs.
        isolate: True requires a worker process, False forbids one, and None uses one if possible.
    """

    def __init__(self, create_service: ServiceFactory, isolate: bool | None = None) -> None:
        self._create_service = create_service
        self._isolate = isolate
        self._backend: ProcessBackend | ThreadBackend | None = None

    @property
    def is_isolated(self) -> bool:
        """Whether a worker process is serving the calls."""
        return isinstance(self._backend, ProcessBackend)

    def call_service(self, *arguments: Any, timeout_seconds: float | None) -> Any:
        """Return the service's result for `arguments`, or raise its exception.

        The backend is started if necessary, and closed after any exception. None for
        `timeout_seconds` means no timeout.

        Raises:
            CallAborted: If the call takes more than `timeout_seconds`, or its process exits.
        """
        if self._backend is None:
            self._backend = self._start_backend()
        backend = self._backend
        try:
            message = _call_with_timeout(backend, arguments, timeout_seconds)
        except BaseException:
            backend.abort_call()
            self.close()
            raise
        finally:
            if timeout_seconds is not None:
                backend.renew_watchdog(None)
        if message.type is MessageType.RAISED:
            self.close()
            raise message.value
        return message.value

    def close(self) -> None:
        """Release the service and its worker process."""
        if self._backend is not None:
            self._backend.close()
            self._backend = None

    def _start_backend(self) -> ProcessBackend | ThreadBackend:
        """Return a worker that has loaded the service factory, or else an in-process backend.

        Raise `InputError` if `isolate` is True and the factory cannot be sent to a worker.
        """
        if self._isolate is not False:
            try:
                return _start_worker(serialize_object(self._create_service))
            except NotTransferable as error:
                if self._isolate:
                    raise InputError(f"isolate=True is not possible, because {error}") from None
        return ThreadBackend(self._create_service)


def _start_worker(payload: bytes) -> ProcessBackend:
    """Start and return a worker that has unpickled `payload`, or raise `NotTransferable`."""
    backend = ProcessBackend(payload)
    try:
        message = _receive_message(backend, time.monotonic() + _WORKER_START_SECONDS, None)
        if message is None or message.type is not MessageType.LOADED:
            cause = "it timed out" if message is None else message.value
            raise NotTransferable(f"a worker process could not load it: {cause}")
    except BaseException:
        backend.abort_call()
        backend.close()
        raise
    return backend


def _call_with_timeout(
    backend: ProcessBackend | ThreadBackend,
    arguments: tuple[Any, ...],
    timeout_seconds: float | None,
) -> Message:
    """Call the service of `backend` with `arguments`; return its `RETURNED` or `RAISED` message.

    Raise `CallAborted` if the call exceeds `timeout_seconds`, unless that is None, or the worker
    exits. Creating the service has a separate timeout, which is `_SETUP_GRACE_SECONDS` longer.
    """
    call_timeout = math.inf if timeout_seconds is None else timeout_seconds
    setup_timeout = call_timeout + _SETUP_GRACE_SECONDS
    deadline = time.monotonic() + setup_timeout
    has_started = False
    provisional_result = None
    if timeout_seconds is not None:
        backend.renew_watchdog(timeout_seconds)
    backend.start_call(arguments, None if timeout_seconds is None else setup_timeout + call_timeout)
    while True:
        message = _receive_message(backend, deadline, timeout_seconds)
        if message is None or message.type is MessageType.EXITED:
            exit_status = None if message is None else message.value
            raise CallAborted(exit_status, has_started, backend.read_status(), provisional_result)
        if message.type is MessageType.STARTED:
            has_started = True
            deadline = time.monotonic() + call_timeout
        elif message.type is MessageType.PROVISIONAL:
            provisional_result = message.value
        else:
            return message


def _receive_message(
    backend: ProcessBackend | ThreadBackend, deadline: float, watchdog_seconds: float | None
) -> Message | None:
    """Return the next message of `backend`, or None at the monotonic time `deadline`.

    Each poll renews the watchdog with `watchdog_seconds`, unless that is None.
    """
    while True:
        with suppress(Empty):
            return backend.messages.get(timeout=_POLL_INTERVAL_SECONDS)
        if time.monotonic() >= deadline:
            return None
        if watchdog_seconds is not None:
            backend.renew_watchdog(watchdog_seconds)
