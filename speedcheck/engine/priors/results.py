"""The results of the searches."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, override

from speedcheck.model.errors import InputError
from speedcheck.model.exact import Q
from speedcheck.model.interval import Interval, format_decimal
from speedcheck.model.priors import PRIORS
from speedcheck.model.strings import Bits, bits

MAX_DISPLAYED_BITS = 64
DISPLAYED_PREFIX_BITS = 24  # of a longer string
DISPLAYED_SUFFIX_BITS = 8


def is_within_tolerance(interval: Interval, eps: Q) -> bool:
    """Return True if the width of `interval` is at most `eps` times its lower end."""
    return bool(interval.width <= eps * interval.lower)


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Effort:
    """The cost of a search, and whether it stopped early. Every result has these fields."""

    #: The search's wall time, without imports and compilation.
    seconds: float
    #: The number of steps explored. It is the same in every run with the same number of workers,
    #: unless the search stops early.
    work: int
    #: Whether Ctrl-C stopped the search.
    interrupted: bool = False
    #: The cause, if the loss of the executor's workers stopped the search. The bounds still hold.
    failure: str | None = None

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Effort) or type(other) is not type(self):
            return NotImplemented
        return self._get_comparison_key() == other._get_comparison_key()

    def __hash__(self) -> int:
        return hash(self._get_comparison_key())

    def _get_comparison_key(self) -> tuple[Any, ...]:
        """Return the fields' values, with each interval as its endpoints."""
        return tuple(_extract_endpoints(getattr(self, field.name)) for field in fields(self))

    def _format_early_stop(self) -> str:
        """Return a suffix for a `repr` that names a failure or an interrupt, or else ""."""
        if self.failure is not None:
            return f", workers lost: {self.failure}"
        return ", interrupted" if self.interrupted else ""


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Bound(Effort):
    """An interval that contains a prior's value at `x`. It is certified if `confidence` is None.

    `float(bound)` is the interval's midpoint, and a format specification applies to the interval.
    """

    #: The string.
    x: str
    #: The prior's name: "fast", "kt" or "solomonoff".
    prior: str
    #: The bounds, as exact rationals.
    interval: Interval
    #: The relative precision that was requested.
    eps: Q
    #: The probability that `interval` contains the value, or None if it certainly does.
    confidence: Q | None = None

    @property
    def lower(self) -> Q:
        """The lower end of `interval`."""
        return self.interval.lower

    @property
    def upper(self) -> Q:
        """The upper end of `interval`."""
        return self.interval.upper

    @property
    def reached(self) -> bool:
        """Whether upper − lower ≤ eps · lower."""
        return is_within_tolerance(self.interval, self.eps)

    @property
    def kind(self) -> str:
        """The kind of interval: "certain" or "confidence"."""
        return "certain" if self.confidence is None else "confidence"

    @property
    def assurance(self) -> str:
        """`kind` with the confidence level, such as "confidence 0.999"."""
        if self.confidence is None:
            return "certain"
        return f"confidence {format_decimal(self.confidence, up=False, digits=30)}"

    @property
    def precision(self) -> str:
        """`reached` as text, such as "within 1%"."""
        return _format_precision(self.reached, self.eps)

    def __float__(self) -> float:
        return float(self.interval)

    def __format__(self, format_spec: str) -> str:
        return format(self.interval, format_spec) if format_spec else repr(self)

    def __repr__(self) -> str:
        name = f"{PRIORS[self.prior].symbol}({abbreviate_bits(self.x)})"
        status = f"{self.assurance}, {self.precision}{self._format_early_stop()}"
        return f"{name} in {self.interval} ({status})"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Prediction(Effort):
    """Certified bounds on S(xb)/S(x) for each bit b. They are not normalised to sum to 1."""

    #: The bits so far.
    x: str
    #: The prior's name: "fast", "kt" or "solomonoff".
    prior: str
    #: The bounds for "0" and for "1".
    next: Mapping[str, Interval]

    @property
    def prediction(self) -> str | None:
        """The more probable bit, or None if the bounds overlap."""
        zero_bounds = self.next["0"]
        one_bounds = self.next["1"]
        if zero_bounds.meets(one_bounds):
            return None
        return "1" if zero_bounds < one_bounds else "0"

    def __repr__(self) -> str:
        verdict = "is undecided" if self.prediction is None else f"predicts {self.prediction}"
        bounds = ", ".join(f"{bit} in {interval}" for bit, interval in self.next.items())
        subject = f"after {abbreviate_bits(self.x)}, {PRIORS[self.prior].symbol}"
        return f"{subject} {verdict}: {bounds}{self._format_early_stop()}"


@dataclass(frozen=True, kw_only=True, repr=False, eq=False)
class Table(Effort, Mapping[str, Interval]):
    """Certified bounds on a prior, as a mapping from each string to its interval.

    A key may be given in any form that `bits` accepts.
    """

    #: The prior's name: "fast", "kt" or "solomonoff".
    prior: str
    #: The interval of each string, shortest first.
    intervals: Mapping[str, Interval]
    #: The relative precision that was requested.
    eps: Q

    @property
    def reached(self) -> bool:
        """Whether every string has upper − lower ≤ eps · lower."""
        return all(is_within_tolerance(interval, self.eps) for interval in self.intervals.values())

    @override
    def __getitem__(self, x: Bits) -> Interval:
        return self.intervals[bits(x)]

    @override
    def __contains__(self, x: object) -> bool:
        try:
            return super().__contains__(x)
        except InputError:
            return False

    @override
    def __iter__(self) -> Iterator[str]:
        return iter(self.intervals)

    @override
    def __len__(self) -> int:
        return len(self.intervals)

    def __repr__(self) -> str:
        status = f"certain, {_format_precision(self.reached, self.eps)}{self._format_early_stop()}"
        return f"{PRIORS[self.prior].symbol} at {len(self):,} strings ({status})"


def _extract_endpoints(value: Any) -> Any:
    """Return `value` with intervals replaced by endpoints, because `==` on intervals is numeric.

    A mapping becomes a tuple of its items.
    """
    if isinstance(value, Mapping):
        return tuple((key, _extract_endpoints(item)) for key, item in value.items())
    return (value.lower, value.upper) if isinstance(value, Interval) else value


def _format_precision(is_reached: bool, eps: Q) -> str:
    """Return "within E%" if `is_reached`, or else "not within E%", for `eps` as a percentage E."""
    text = f"within {format_decimal(100 * eps, up=True)}%"
    return text if is_reached else f"not {text}"


def abbreviate_bits(x: str) -> str:
    """Return `x` for display: "ε" if it is empty, and its ends and length if it is long."""
    if len(x) > MAX_DISPLAYED_BITS:
        return f"{x[:DISPLAYED_PREFIX_BITS]}…{x[-DISPLAYED_SUFFIX_BITS:]}, {len(x):,} bits"
    return x or "ε"
