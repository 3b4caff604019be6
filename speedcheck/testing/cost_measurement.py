"""Measure the cost of one call of a user's function. This code runs in the worker process."""

import operator
import tracemalloc
from collections.abc import Callable
from functools import partial
from time import monotonic, process_time
from timeit import Timer
from typing import Any, Literal

from speedcheck._shared.tracebacks import format_error
from speedcheck._shared.user_modules import load_object
from speedcheck.engine.growth.classification import validate_cost
from speedcheck.model.errors import InputError
from speedcheck.model.validation import accepts_arguments, describe_value
from speedcheck.testing.execution.context import ExecutionContext

type Measure = Literal["count", "time", "memory"]

MIN_SAMPLE_SECONDS = 0.005
_CALL_COUNT_GROWTH_FACTOR = 4


def create_cost_service(
    source: Callable[[int], Any] | str, measure: Measure, context: ExecutionContext
) -> Callable[[int], tuple[Any, float]]:
    """Return a function from a size to the cost of `source` at that size, and the elapsed seconds.

    `source` is a function or `FILE.py:NAME`, and `measure` selects the cost. `context` is unused.
    Raise `InputError` if `source` does not accept one argument.
    """
    function = load_object(source) if isinstance(source, str) else source
    if not accepts_arguments(function, 1):
        raise InputError(f"expected a function of one size, got {describe_value(function)}")
    is_first_call = True

    def measure_cost(size: int) -> tuple[Any, float]:
        """Return the cost at `size` and the elapsed seconds, or raise `InputError`.

        The first measurement of time or memory is preceded by a warm-up call.
        """
        nonlocal is_first_call
        start_time = monotonic()
        try:
            if is_first_call and measure != "count":
                function(size)  # Imports and compilation are not part of the cost.
            is_first_call = False
            cost = _MEASUREMENTS[measure](partial(function, size))
        except (Exception, SystemExit) as error:
            raise InputError(f"at size {size}: {format_error(error)}") from None
        if cost is None:
            raise InputError(
                'the function returned None: return a count, or measure "time" or "memory"'
            )
        validate_cost(size, cost)
        return cost, monotonic() - start_time

    return measure_cost


def _measure_time(call: Callable[[], Any]) -> float:
    """Return the mean processor seconds of `call`, over at least `MIN_SAMPLE_SECONDS` in total."""
    timer = Timer(call, timer=process_time)
    call_count = 1
    while (seconds := timer.timeit(call_count)) < MIN_SAMPLE_SECONDS:
        call_count *= _CALL_COUNT_GROWTH_FACTOR
    return seconds / call_count


def _measure_memory(call: Callable[[], Any]) -> int:
    """Return the peak number of bytes that `call` allocates, measured with `tracemalloc`."""
    tracemalloc.start()
    try:
        initial_bytes, _ = tracemalloc.get_traced_memory()
        tracemalloc.reset_peak()
        call()
        return tracemalloc.get_traced_memory()[1] - initial_bytes
    finally:
        tracemalloc.stop()


_MEASUREMENTS: dict[str, Callable[[Callable[[], Any]], Any]] = {
    "count": operator.call,
    "time": _measure_time,
    "memory": _measure_memory,
}
