"""The backends that run a service: in a worker process, or in the caller's process."""

import contextvars
import ctypes
import faulthandler
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from speedcheck.testing.execution.context import (
    STATUS_BYTES,
    Cancelled,
    ExecutionContext,
    Message,
    MessageType,
    ServiceFactory,
    ServiceHost,
    SharedSetting,
)

# The worker is a new interpreter, never a fork, and does not import the caller's main module.
_WORKER_SCRIPT = (
    "import sys; sys.path[:] = sys.argv[2:]; status_path = sys.argv[1]; del sys.argv[1:];"
    "from speedcheck.testing.execution.worker import serve_requests; serve_requests(status_path)"
)
_SHUTDOWN_SECONDS = 2
_LOCKED_INTERPRETER_GRACE_SECONDS = 10

_is_in_service = contextvars.ContextVar("is_in_service", default=False)


class ProcessBackend:
    """Runs the service factory that `payload` holds in a worker process, which can be killed."""

    def __init__(self, payload: bytes) -> None:
        """Create the status file, start the worker and its reader thread, and send it `payload`."""
        self.messages: SimpleQueue[Message] = SimpleQueue()
        descriptor, status_path = tempfile.mkstemp(prefix="speedcheck-")
        with os.fdopen(descriptor, "wb") as status_file:
            status_file.write(bytes(STATUS_BYTES))
        self._status_path = Path(status_path)
        self._process = subprocess.Popen(
            [sys.executable, "-u", "-P", "-c", _WORKER_SCRIPT, status_path, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.close = weakref.finalize(self, _close_worker, self._process, self._status_path)
        threading.Thread(
            target=_forward_messages, args=(self._process, self.messages), daemon=True
        ).start()
        self._send_request(payload)

    def start_call(self, arguments: tuple[Any, ...], max_seconds: float | None) -> None:
        """Send the worker a request to call the service with `arguments`.

        `max_seconds` bounds the call if this process dies, and None sets no bound.
        """
        self._send_request((arguments, max_seconds))

    def read_status(self) -> bytes:
        """Return the contents of the status buffer."""
        return self._status_path.read_bytes()

    def renew_watchdog(self, timeout_seconds: float | None) -> None:
        """Do nothing, since a worker cannot hold this process's interpreter lock."""

    def abort_call(self) -> None:
        """Kill the worker."""
        self._process.kill()

    def _send_request(self, request: object) -> None:
        """Write `request` to the worker. A broken pipe is reported by an `EXITED` message."""
        assert self._process.stdin is not None
        with suppress(OSError):
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()


class ThreadBackend:
    """Runs the service from `create_service` in this process, on a thread that can be abandoned."""

    def __init__(self, create_service: ServiceFactory) -> None:
        self.messages: SimpleQueue[Message] = SimpleQueue()
        context = ExecutionContext(bytearray(STATUS_BYTES), self.messages.put, False)
        self._host = ServiceHost(create_service, context)
        self._thread: threading.Thread | None = None

    def start_call(self, arguments: tuple[Any, ...], max_seconds: float | None) -> None:
        """Call the service with `arguments`, on a new thread unless `max_seconds` is None."""
        context_variables = contextvars.copy_context()
        if max_seconds is None:
            context_variables.run(self._serve_call, arguments)
            return
        self._thread = threading.Thread(
            target=self._serve_call, args=(arguments,), daemon=True, context=context_variables
        )
        self._thread.start()

    def read_status(self) -> bytes:
        """Return the contents of the status buffer."""
        return bytes(self._host.context.status_buffer)

    def renew_watchdog(self, timeout_seconds: float | None) -> None:
        """Restart the timer that ends the process if C code holds the interpreter lock too long.

        It expires a grace period after `timeout_seconds`, with exit status 1. None cancels it.
        """
        if timeout_seconds is None:
            faulthandler.cancel_dump_traceback_later()
        else:
            watchdog_seconds = timeout_seconds + _LOCKED_INTERPRETER_GRACE_SECONDS
            faulthandler.dump_traceback_later(watchdog_seconds, exit=True, file=2)

    def abort_call(self) -> None:
        """Mark the context as cancelled, and raise `Cancelled` on the service's thread, if any.

        A blocked thread is abandoned.
        """
        self._host.context.is_cancelled = True
        if self._thread is not None and self._thread.is_alive():
            thread_id = ctypes.c_ulong(self._thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread_id, ctypes.py_object(Cancelled))

    def close(self) -> None:
        """Do nothing: each call's thread ends with the call."""

    def _serve_call(self, arguments: tuple[Any, ...]) -> None:
        """Serve one call with `arguments`, during which `os._exit` raises SystemExit."""
        _is_in_service.set(True)
        with suppress(Cancelled), _INTERCEPTED_EXIT.acquire_setting():
            self._host.serve_call(arguments)


def _forward_messages(process: subprocess.Popen[bytes], messages: SimpleQueue[Message]) -> None:
    """Put each message of `process` in `messages`, and then its exit status."""
    assert process.stdout is not None
    with process.stdout, suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(process.stdout))
    messages.put(Message(MessageType.EXITED, process.wait()))


def _close_worker(process: subprocess.Popen[bytes], status_path: Path) -> None:
    """Close the stdin of `process`, kill it unless it exits in time, and delete `status_path`."""
    assert process.stdin is not None
    try:
        with suppress(OSError):
            process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SHUTDOWN_SECONDS)
    finally:
        process.kill()
        process.wait()
        status_path.unlink(missing_ok=True)


@contextmanager
def _intercept_exit() -> Iterator[None]:
    """Make `os._exit` raise SystemExit in a service, which would otherwise end its caller."""
    exit_process = os._exit
    process_id = os.getpid()

    def exit_outside_service(status: int) -> Any:
        """Raise SystemExit if a service in this process calls, and otherwise exit with `status`."""
        if _is_in_service.get() and os.getpid() == process_id:
            raise SystemExit(f"os._exit({status})")
        exit_process(status)

    os._exit = exit_outside_service
    try:
        yield
    finally:
        os._exit = exit_process


_INTERCEPTED_EXIT = SharedSetting(_intercept_exit)
