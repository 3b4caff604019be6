"""Deferral of Ctrl-C while a library is loaded.

An interrupted import of numpy or numba cannot be repeated, and the bounds that follow an interrupt
need those libraries. LLVM's callbacks also discard a `KeyboardInterrupt` that is raised in them.
"""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

# The command line gives SIGTERM and SIGHUP the handler of SIGINT. Windows has no SIGHUP.
_SIGNALS = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


@contextmanager
def defer_interrupts() -> Iterator[Callable[[], None]]:
    """Delay a `KeyboardInterrupt` until the block ends.

    It yields a function that raises a pending interrupt earlier. It has no effect outside the main
    thread, or on a signal with a custom handler.
    """
    received_signals: list[int] = []

    def raise_pending_interrupt() -> None:
        """Raise `KeyboardInterrupt` if a signal has been received."""
        if received_signals:
            raise KeyboardInterrupt

    with ExitStack() as stack:
        stack.callback(raise_pending_interrupt)
        if threading.current_thread() is threading.main_thread():
            for signal_number in _SIGNALS:
                if signal.getsignal(signal_number) is signal.default_int_handler:
                    stack.callback(signal.signal, signal_number, signal.default_int_handler)
                    signal.signal(
                        signal_number,
                        lambda received_signal, _: received_signals.append(received_signal),
                    )
        yield raise_pending_interrupt
