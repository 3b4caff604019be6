"""The standard streams of the process."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
lazy import ctypes

_STDOUT_DESCRIPTOR = 1
_STDERR_DESCRIPTOR = 2


def open_missing_streams() -> None:
    """Connect each standard stream that the process was started without to the null device.

    Otherwise the next file to be opened would get the stream's descriptor, and its output.
    """
    for stream_name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, stream_name) is None:
            # os.open returns the lowest free descriptor, which is the missing one.
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, stream_name, os.fdopen(descriptor, mode, encoding="utf-8", closefd=False))


@contextmanager
def redirect_stdout_descriptor() -> Iterator[None]:
    """Send to stderr what compiled code and child processes write to stdout within the block."""
    saved_descriptor = os.dup(_STDOUT_DESCRIPTOR)
    os.dup2(_STDERR_DESCRIPTOR, _STDOUT_DESCRIPTOR)
    try:
        yield
    finally:
        if sys.__stdout__ is not None:
            sys.__stdout__.flush()
        if os.name == "posix":  # Elsewhere, a process has no single C library to flush.
            ctypes.CDLL(None).fflush(None)
        os.dup2(saved_descriptor, _STDOUT_DESCRIPTOR)
        os.close(saved_descriptor)
