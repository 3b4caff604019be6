"""Keeping a user's `os._exit(0)` from ending a command with the status of success."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

_exit_process = os._exit
_intercepting_process_id: int | None = None


@contextmanager
def intercept_process_exit() -> Iterator[None]:
    """Within the block, make `os._exit` raise `SystemExit`, except in a forked process."""
    global _intercepting_process_id
    previous_exit = os._exit
    previous_process_id = _intercepting_process_id
    os._exit = _raise_or_exit_process
    _intercepting_process_id = os.getpid()
    try:
        yield
    finally:
        os._exit = previous_exit
        _intercepting_process_id = previous_process_id


def _raise_or_exit_process(status: int) -> NoReturn:
    """Raise `SystemExit(status)` in the intercepting process, and exit in a fork of it."""
    if os.getpid() == _intercepting_process_id:
        raise SystemExit(status)
    _exit_process(status)
