"""Measure how a user's cost grows with a size, and test it against a limit."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import isfinite, log
from numbers import Integral
from typing import Any

from speedcheck._shared.user_modules import split_spec
from speedcheck.engine.growth import GrowthClass, GrowthFit, GrowthLimit, fit_growth
from speedcheck.engine.growth.classification import compute_log_cost, validate_sizes
from speedcheck.engine.scheduler import validate_timeout
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.testing.cost_measurement import Measure, create_cost_service
from speedcheck.testing.execution.executor import CallAborted, Executor
from speedcheck.testing.results import Inconclusive, LawFailure

DEFAULT_SECONDS = 60.0
UNITS = {"count": "count", "time": "seconds", "memory": "bytes"}
TIMING_PASS_COUNT = 6
# An integer cost below this is printed with all its digits.
_MAX_EXACT_COST = 10**12
#: A call that takes this long is timed only once, because its relative noise is small.
SINGLE_SAMPLE_SECONDS = 0.5


@dataclass(frozen=True)
class GrowthReport:
    """The result of `measure_growth`.

    Attributes:
        name: The function's name.
        measure: "count", "time" or "memory".
        fit: The sizes, the costs and their classification.
        limit: The growth that was allowed, if any.
        unmeasured_sizes: The sizes that were not reached, before the timeout or Ctrl-C.
        interrupted: Whether Ctrl-C stopped the measurement.
    """

    name: str
    measure: Measure
    fit: GrowthFit
    limit: GrowthLimit | None = None
    unmeasured_sizes: tuple[int, ...] = ()
    interrupted: bool = False

    @property
    def growth(self) -> GrowthClass | None:
        """The growth class, or None unless the costs support exactly one."""
        return self.fit.growth

    @property
    def parameter(self) -> float | None:
        """The polynomial's degree or the exponential's base, or None if the class has neither."""
        return self.fit.parameter

    @property
    def is_within_limit(self) -> bool | None:
        """Whether the growth is within `limit`, or None if there is no limit or it is undecided.

        The cost may exceed the limit at an unmeasured size, so True requires every size.
        """
        if self.limit is None:
            return None
        is_fit_allowed = self.limit.is_fit_within_limit(self.fit)
        return None if is_fit_allowed and self.unmeasured_sizes else is_fit_allowed

    @property
    def is_decided(self) -> bool:
        """Whether the costs decide the limit or, if there is no limit, the growth class."""
        return (self.is_within_limit if self.limit else self.growth) is not None

    @property
    def caption(self) -> str:
        """The classification as a sentence, followed by the first unmeasured size, if any."""
        text = f"The growth is {self.fit}."
        if self.unmeasured_sizes:
            cause = "Interrupted" if self.interrupted else "The time limit was reached"
            text += f" {cause} at size {self.unmeasured_sizes[0]:,}."
        return text

    def rows(self) -> list[dict[str, object]]:
        """Return one record for each size. A cost that a float cannot hold has only its log₂."""
        return [
            {
                "size": size,
                "cost": _convert_to_json_number(cost),
                "log2_cost": compute_log_cost(cost) / log(2) if cost else None,
                "unit": UNITS[self.measure],
            }
            for size, cost in zip(self.fit.sizes, self.fit.costs, strict=True)
        ]

    def __str__(self) -> str:
        """Return the table of costs, the classification, and the verdict on any limit."""
        lines = [f"{'size':>12}  {UNITS[self.measure]:>16}"]
        lines += [f"{row['size']:12,}  {_format_cost(row):>16}" for row in self.rows()]
        lines.append(f"{self.name}: {self.caption}")
        if self.limit is not None:
            outcomes = {True: "is within", False: "exceeds", None: "is not shown to be within"}
            lines.append(f"It {outcomes[self.is_within_limit]} the limit, {self.limit}.")
        return "\n".join(lines)


def measure_growth(
    function: Callable[[int], Any] | str,
    sizes: Iterable[int],
    *,
    measure: Measure = "count",
    at_most: str | None = None,
    seconds: float = DEFAULT_SECONDS,
    on_progress: Callable[[int], object] = lambda size: None,
) -> GrowthReport:
    """Call `function` at each size, smallest first, and return a report of its cost's growth.

    For "time", fast calls are repeated and the minimum is kept. After the timeout or Ctrl-C, the
    report has only the sizes that were measured.

    Args:
        function: A function of the size, or the text `FILE.py:NAME`.
        sizes: Distinct integers.
        measure: The cost: the "count" that the function returns, which may be an integer of any
            magnitude, the processor "time" of a call, or the peak "memory" that Python and numpy
            allocate in a call.
        at_most: A class, optionally with its greatest degree or base, such as "polynomial:2".
        seconds: The time limit for all sizes. The call that exceeds it is stopped.
        on_progress: Called with each size, before it is measured.

    Raises:
        InputError: If an argument or a returned cost is invalid, or the function raises or exits.

    >>> measure_growth(lambda n: 3**n + n * n, range(1, 11)).growth.value
    'exponential'
    """
    if measure not in UNITS:
        raise make_unknown_name_error("measure", measure, UNITS)
    limit = None if at_most is None else GrowthLimit.parse_limit(at_most)
    sorted_sizes = sorted(validate_sizes(sizes))
    if not sorted_sizes:
        raise InputError("`sizes` must contain at least one size")
    remaining_seconds = validate_timeout(seconds)
    name = (
        split_spec(function)[1]
        if isinstance(function, str)
        else getattr(function, "__name__", "the function")
    )
    executor = Executor(partial(create_cost_service, function, measure))
    costs: dict[int, Any] = {}
    is_interrupted = False
    try:
        for size in _schedule_sizes(sorted_sizes, measure, costs):
            if size not in costs:
                on_progress(size)
            timeout = remaining_seconds if isfinite(remaining_seconds) else None
            cost, elapsed_seconds = executor.call_service(size, timeout_seconds=timeout)
            costs[size] = min(cost, costs.get(size, cost))
            remaining_seconds -= elapsed_seconds
            if remaining_seconds <= 0:
                break
    except CallAborted as error:
        if error.exit_status is not None:
            raise InputError(
                f"{name}({size}) ended its process with status {error.exit_status}"
            ) from None
    except KeyboardInterrupt:
        is_interrupted = True
    finally:
        executor.close()
    fit = fit_growth(costs.keys(), costs.values())
    return GrowthReport(
        name, measure, fit, limit, tuple(sorted_sizes[len(costs) :]), is_interrupted
    )


def check_growth(
    function: Callable[[int], Any] | str,
    sizes: Iterable[int],
    *,
    at_most: str | None = None,
    measure: Measure = "count",
    seconds: float = DEFAULT_SECONDS,
) -> GrowthReport:
    """Return the report of `measure_growth`, asserting that the growth is `at_most` a class.

    The arguments are those of `measure_growth`.

    Raises:
        LawFailure: If every class that fits exceeds `at_most`.
        Inconclusive: If the points do not decide it. Without `at_most`, if they decide no class.
        KeyboardInterrupt: If Ctrl-C stopped the measurement.
    """
    __tracebackhide__ = True
    report = measure_growth(function, sizes, measure=measure, at_most=at_most, seconds=seconds)
    if report.interrupted:
        raise KeyboardInterrupt
    if report.is_within_limit is False:
        raise LawFailure(str(report))
    if not report.is_decided:
        raise Inconclusive(str(report))
    return report


def _schedule_sizes(
    sizes: Sequence[int], measure: Measure, costs: Mapping[int, Any]
) -> Iterator[int]:
    """Yield each of `sizes` once, and the fast ones repeatedly if `measure` is "time".

    The caller stores each size's cost in `costs` before it requests the next size. Repeats are in
    separate passes, because processor speed drifts and consecutive samples would share one error.
    """
    yield from sizes
    if measure == "time":
        fast_sizes = [size for size in sizes if costs[size] < SINGLE_SAMPLE_SECONDS]
        yield from fast_sizes * (TIMING_PASS_COUNT - 1)


def _convert_to_json_number(cost: Any) -> int | float | None:
    """Return `cost` as a JSON number, or None if it is too large for a float."""
    if cost > sys.float_info.max:
        return None
    return int(cost) if isinstance(cost, Integral) else float(cost)


def _format_cost(row: dict[str, Any]) -> str:
    """Return the cost in `row` as text of bounded length."""
    cost = row["cost"]
    if cost is None:
        return f"≈ 2^{row['log2_cost']:,.1f}"
    return f"{cost:,}" if isinstance(cost, int) and cost < _MAX_EXACT_COST else f"{cost:.4g}"
