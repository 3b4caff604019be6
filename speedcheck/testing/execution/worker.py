"""The worker process. It reads pickled requests from stdin, and writes messages to stdout."""

import faulthandler
import mmap
import os
import pickle
import signal
import sys
import traceback
from pathlib import Path

from speedcheck.model.errors import InputError
from speedcheck.testing.execution.context import (
    STATUS_BYTES,
    ExecutionContext,
    Message,
    MessageType,
    ServiceHost,
)

# A worker whose parent was killed ends itself this long after the parent would have ended it.
_ORPHAN_GRACE_SECONDS = 30


def serve_requests(status_path: str) -> None:
    """Serve calls until stdin closes. The file at `status_path` is the shared status buffer.

    The first request is the pickled service factory. If it cannot be loaded, report that and
    return. The user's code gets an empty stdin and prints to stderr, and SIGINT is ignored.
    """
    requests = os.fdopen(os.dup(0), "rb")
    replies = os.fdopen(os.dup(1), "wb")
    # The user's code must not read the requests, or print into the replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    with Path(status_path).open("r+b") as status_file:
        status_buffer = mmap.mmap(status_file.fileno(), STATUS_BYTES)

    def send_message(message: Message) -> None:
        """Write `message` to the parent, replacing any exception in it with a picklable one."""
        if message.type is MessageType.RAISED:
            message = Message(MessageType.RAISED, _make_picklable_error(message.value))
        replies.write(pickle.dumps(message))
        replies.flush()

    payload = pickle.load(requests)
    try:
        create_service = pickle.loads(payload)
    except Exception as error:
        send_message(Message(MessageType.UNLOADABLE, f"{type(error).__name__}: {error}"))
        return
    send_message(Message(MessageType.LOADED))
    host = ServiceHost(create_service, ExecutionContext(status_buffer, send_message, True))
    while requests.peek(1):
        arguments, max_seconds = pickle.load(requests)
        if max_seconds is not None:
            faulthandler.dump_traceback_later(max_seconds + _ORPHAN_GRACE_SECONDS, exit=True)
        host.serve_call(arguments)
        faulthandler.cancel_dump_traceback_later()


def _make_picklable_error(error: BaseException) -> BaseException:
    """Return a picklable exception that has the type or the traceback text of `error`."""
    if isinstance(error, InputError):
        return InputError(str(error))
    if isinstance(error, KeyboardInterrupt):
        return KeyboardInterrupt()
    return RuntimeError(f"in the worker process:\n{''.join(traceback.format_exception(error))}")
