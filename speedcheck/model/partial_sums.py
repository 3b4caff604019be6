"""Notification of partial sums: values of a prior that later phases of FAST could increase.

A partial sum is a plain rational, and only a lower bound on the prior. Code that must not mistake
one for the prior registers an observer. Observers are local to a thread or asynchronous task,
except for one process-wide default, which applies wherever no other is registered.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from speedcheck.model.errors import InputError

__all__ = [
    "PartialSumObserver",
    "call_recording_phases",
    "has_partial_sum_observers",
    "has_unobserved_partial_sums",
    "make_unfinished_error",
    "notify_partial_sum",
    "observe_partial_sums",
    "set_default_observer",
    "suppress_partial_sum_notifications",
]

type PartialSumObserver = Callable[[int], object]
"""A callback that receives the number of phases of the unfinished FAST."""

# None selects the default observer.
_observers: ContextVar[tuple[PartialSumObserver, ...] | None] = ContextVar(
    "observers", default=None
)
_default_observers: tuple[PartialSumObserver, ...] = ()
_has_unobserved_partial_sums = False


def set_default_observer(callback: PartialSumObserver) -> None:
    """Make `callback` the observer wherever a context has not set its own observers."""
    global _default_observers
    _default_observers = (callback,)


def has_unobserved_partial_sums() -> bool:
    """Return whether a partial sum may have been returned before a default observer was set."""
    return _has_unobserved_partial_sums


def _resolve_observers() -> tuple[PartialSumObserver, ...]:
    """Return the active observers. Set `_has_unobserved_partial_sums` if none is registered."""
    global _has_unobserved_partial_sums
    observers = _observers.get()
    if observers is not None:
        return observers
    if not _default_observers:
        _has_unobserved_partial_sums = True
    return _default_observers


@contextmanager
def _use_observers(observers: tuple[PartialSumObserver, ...]) -> Iterator[None]:
    """Make `observers` the active observers inside the `with` block."""
    token = _observers.set(observers)
    try:
        yield
    finally:
        _observers.reset(token)


@contextmanager
def observe_partial_sums(callback: PartialSumObserver) -> Iterator[None]:
    """Call `callback(phases)` whenever the model returns a partial sum inside the `with` block.

    Blocks nest, and every enclosing observer is called, outermost first. The default observer is
    not called. An exception raised by `callback` propagates to the code that evaluated the prior.

    >>> from speedcheck.model import BitTape, Fast, SKt
    >>> prior, observed = SKt(Fast(BitTape(), 6)), []
    >>> with observe_partial_sums(observed.append):
    ...     bounds = prior.bounds("0")
    ...     partial_sum = prior("0")
    >>> observed
    [6]
    """
    with _use_observers((*(_observers.get() or ()), callback)):
        yield


@contextmanager
def suppress_partial_sum_notifications() -> Iterator[None]:
    """Disable the active observers inside the `with` block.

    It is for code that derives certified bounds from partial sums.
    """
    with _use_observers(()):
        yield


def has_partial_sum_observers() -> bool:
    """Return whether `notify_partial_sum` would call an observer.

    If none is registered, `has_unobserved_partial_sums` becomes True.
    """
    return bool(_resolve_observers())


def notify_partial_sum(phases: int) -> None:
    """Call each active observer with `phases`, the phase count of a partial sum being returned.

    If none is registered, `has_unobserved_partial_sums` becomes True.
    """
    for callback in _resolve_observers():
        callback(phases)


def call_recording_phases[**P, T](
    function: Callable[P, T], *args: P.args, **kwargs: P.kwargs
) -> tuple[T, int | None]:
    """Call `function`, and then pass its notifications on to the active observers.

    Returns:
        The return value of `function`, and the fewest phases of any partial sum that it
        evaluated, or `None` if it evaluated none.
    """
    phase_counts: set[int] = set()
    token = _observers.set((phase_counts.add,))
    try:
        result = function(*args, **kwargs)
    finally:
        _observers.reset(token)
        for phases in phase_counts:
            notify_partial_sum(phases)
    return result, min(phase_counts, default=None)


def make_unfinished_error(subject: str, phases: int) -> InputError:
    """Return the error for a mass, named by `subject`, that is 0 after only `phases` phases."""
    return InputError(
        f"{subject} is 0 only because FAST is unfinished: it found no computation in {phases} "
        "phases. Run more phases, or use .bounds(x) for certified bounds on the prior"
    )
