"""Handling SIGTERM and SIGHUP like Ctrl-C."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Windows has no SIGHUP.
_TERMINATION_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
_handled_signals: list[signal.Signals] = []


@contextmanager
def interrupt_on_termination() -> Iterator[None]:
    """Within the block, make SIGTERM and SIGHUP raise `KeyboardInterrupt`.

    A signal that is ignored, as under `nohup`, or that has a handler already, is not changed.
    Outside the main thread, no signal is changed.
    """
    # Only the main thread may install handlers.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    try:
        for signal_number in _TERMINATION_SIGNALS:
            if signal.getsignal(signal_number) is signal.SIG_DFL:
                _handled_signals.append(signal_number)
                signal.signal(signal_number, signal.default_int_handler)
        yield
    finally:
        _restore_default_actions()


def _restore_default_actions() -> None:
    """Reset each signal in `_handled_signals` to its default action, and empty that list."""
    while _handled_signals:
        signal.signal(_handled_signals.pop(), signal.SIG_DFL)


# A forked worker must still end at once when its parent terminates it.
if os.name == "posix":
    os.register_at_fork(after_in_child=_restore_default_actions)
