"""What a service and the executor that runs it share."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from mmap import mmap
from typing import Any, NamedTuple

STATUS_BYTES = 1024
# A definition that recurses on each symbol of a long string needs more than Python's default.
_RECURSION_LIMIT = 20_000


class Cancelled(KeyboardInterrupt):
    """Raised through the user's code, to end a call that has timed out."""


class MessageType(Enum):
    """The type of a message from a service's host to the caller."""

    LOADED = auto()
    UNLOADABLE = auto()
    STARTED = auto()
    PROVISIONAL = auto()
    RETURNED = auto()
    RAISED = auto()
    EXITED = auto()


class Message(NamedTuple):
    """A message to the caller, with its value if it has one."""

    type: MessageType
    value: Any = None


@dataclass
class ExecutionContext:
    """The link from a service to its caller.

    Attributes:
        status_buffer: `STATUS_BYTES` bytes that the caller can read after a timeout or an exit.
        send_message: Sends a message to the caller.
        is_isolated: Whether the service has its own process, and so its own copy of every object.
        is_cancelled: Whether the caller has stopped waiting.
    """

    status_buffer: bytearray | mmap
    send_message: Callable[[Message], None]
    is_isolated: bool
    is_cancelled: bool = False

    def publish_provisional_result(self, value: Any) -> None:
        """Send `value`, for the caller to use if the call does not finish."""
        self.send_message(Message(MessageType.PROVISIONAL, value))


type ServiceFactory = Callable[[ExecutionContext], Callable[..., Any]]
"""Loads the user's code, and returns the function that serves each call."""


class ServiceHost:
    """Serves calls with the function that `create_service` returns for `context`."""

    def __init__(self, create_service: ServiceFactory, context: ExecutionContext) -> None:
        self.context = context
        self._create_service = create_service
        self._service: Callable[..., Any] | None = None

    def serve_call(self, arguments: tuple[Any, ...]) -> None:
        """Call the service with `arguments`, and send its result or its exception.

        The first call creates the service.
        """
        try:
            with _RAISED_RECURSION_LIMIT.acquire_setting():
                if self._service is None:
                    self._service = self._create_service(self.context)
                self.context.send_message(Message(MessageType.STARTED))
                message = Message(MessageType.RETURNED, self._service(*arguments))
        except BaseException as error:
            message = Message(MessageType.RAISED, error)
        self.context.send_message(message)


class SharedSetting:
    """A process-wide setting, which `apply_setting()` keeps in force while any thread needs it."""

    def __init__(self, apply_setting: Callable[[], AbstractContextManager[None]]) -> None:
        self._apply_setting = apply_setting
        self._lock = threading.Lock()
        self._reference_count = 0
        self._stack = ExitStack()

    @contextmanager
    def acquire_setting(self) -> Iterator[None]:
        """Keep the setting in force for the block."""
        with self._lock:
            self._reference_count += 1
            if self._reference_count == 1:
                self._stack.enter_context(self._apply_setting())
        try:
            yield
        finally:
            with self._lock:
                self._reference_count -= 1
                if self._reference_count == 0:
                    self._stack.close()


@contextmanager
def _raise_recursion_limit() -> Iterator[None]:
    """Raise the recursion limit to at least `_RECURSION_LIMIT` for the block."""
    previous_limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(previous_limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(previous_limit)


_RAISED_RECURSION_LIMIT = SharedSetting(_raise_recursion_limit)
