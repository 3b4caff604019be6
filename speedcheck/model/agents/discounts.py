"""Discounts: the weight γ_t of the reward in cycle t ≥ 1, and the tail Γ_t = γ_t + γ_t+1 + …"""

from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from typing import override

from speedcheck.model.agents.arguments import reject_argument
from speedcheck.model.agents.histories import is_concretely_true
from speedcheck.model.agents.representation import format_constructor_call
from speedcheck.model.errors import InputError
from speedcheck.model.exact import HALF, ONE, ZERO, Exact, Q, rational
from speedcheck.model.interval import Interval, exp, ln
from speedcheck.model.validation import validate_integer, validate_positive, validate_sequence

MAX_LIFETIME = 1_000_000
MAX_HORIZON = 1 << 62  # `bisect` needs indices that fit in a machine word
_FIRST_ASYMPTOTIC_CYCLE = 64  # the weights of earlier cycles are added to a tail individually


class Discount(ABC):
    """The base class of summable sequences of weights. An irrational number is an `Interval`."""

    @abstractmethod
    def weight(self, t: int) -> Q | Interval:
        """Return γ_t, the weight of the reward in cycle `t` ≥ 1."""

    @abstractmethod
    def tail(self, t: int) -> Q | Interval:
        """Return Γ_t, the total weight from cycle `t` on."""

    @property
    def lifetime(self) -> int | None:
        """A cycle after which every weight is 0, or None if there is none."""
        return None

    def exact_weight(self, t: int) -> Q:
        """Return γ_t, the weight of cycle `t`, as a rational.

        Raises:
            InputError: If `weight` gives γ_t as an `Interval`.
        """
        weight = self.weight(t)
        if isinstance(weight, Interval):
            raise InputError(f"{self} has irrational weights: use value_bounds")
        return weight

    def cut(self, last: int) -> Finite:
        """Return the discount with the same weights up to cycle `last`, and 0 after it."""
        last = validate_integer("`last`", last, 0, MAX_LIFETIME)
        return Finite(self.exact_weight(t) for t in range(1, last + 1))

    def effective_horizon(self, k: int = 1) -> int:
        """Return the minimum h with Γ_k+h ≤ Γ_k / 2, for the cycle `k`.

        >>> Geometric("0.95").effective_horizon(), Power(1).effective_horizon(10)
        (14, 10)
        """
        half_tail = self.tail(_validate_cycle(k)) / 2
        return _find_min_horizon(lambda h: Interval.of(self.tail(k + h)) <= half_tail)

    def cycles_within(self, tolerance: Exact) -> int:
        """Return the minimum k with Γ_k+1 / Γ_1 < `tolerance`.

        The cycles after k change a value by less than `tolerance`.
        """
        max_tail = self.tail(1) * validate_positive("`tolerance`", tolerance)
        return _find_min_horizon(lambda k: Interval.of(self.tail(k + 1)) < max_tail)


def validate_discount(discount: Discount) -> None:
    """Raise `InputError` unless `discount` is a `Discount`."""
    if not isinstance(discount, Discount):
        reject_argument("discount", discount, 'a discount, such as lifetime(3) or Geometric("0.9")')


def _validate_cycle(t: int) -> int:
    """Return `t` if it is an integer of at least 1, or raise `InputError`."""
    return validate_integer("the cycle", t, 1)


def _find_min_horizon(is_sufficient: Callable[[int], bool]) -> int:
    """Return the minimum non-negative integer that satisfies the monotone `is_sufficient`.

    Raises:
        InputError: If it exceeds `MAX_HORIZON`.
    """
    upper_bound = 1
    while not is_sufficient(upper_bound):
        upper_bound *= 2
        if upper_bound > MAX_HORIZON:
            raise InputError(f"the horizon exceeds the limit of {MAX_HORIZON:,} cycles")
    return bisect_left(range(upper_bound), True, key=is_sufficient)


@dataclass(frozen=True)
class Finite(Discount):
    """A discount with a finite lifetime m.

    Args:
        weights: The non-negative weights of cycles 1 to m. Later weights are 0.
    """

    weights: tuple[Q, ...]

    def __init__(self, weights: Iterable[Exact]) -> None:
        weights = validate_sequence("`weights`", weights, '[1, "1/2"]')
        object.__setattr__(self, "weights", tuple(map(rational, weights)))
        for weight in self.weights:
            if is_concretely_true(weight < 0):
                raise InputError(f"`weights` must be non-negative, got {weight}")

    __repr__ = format_constructor_call

    @property
    @override
    def lifetime(self) -> int:
        return len(self.weights)

    @override
    def weight(self, t: int) -> Q:
        return self.weights[t - 1] if _validate_cycle(t) <= len(self.weights) else ZERO

    @override
    def tail(self, t: int) -> Q:
        return sum(self.weights[_validate_cycle(t) - 1 :], ZERO)


def lifetime(m: int) -> Finite:
    """Return the discount with weight 1 for each of the first `m` cycles, and 0 afterwards."""
    return Finite([ONE] * validate_integer("the lifetime", m, 0, MAX_LIFETIME))


@dataclass(frozen=True)
class Geometric(Discount):
    """The discount γ_t = rate^t, for 0 < `rate` < 1."""

    rate: Q

    def __init__(self, rate: Exact) -> None:
        object.__setattr__(self, "rate", rational(rate))
        if not 0 < self.rate < 1:
            raise InputError(f"`rate` must be strictly between 0 and 1, got {self.rate}")

    __repr__ = format_constructor_call

    @override
    def weight(self, t: int) -> Q:
        return Q(self.rate ** _validate_cycle(t))

    @override
    def tail(self, t: int) -> Q:
        return self.weight(t) / (1 - self.rate)


@dataclass(frozen=True)
class _CompletelyMonotoneDiscount(Discount):
    """A discount γ_t = f(t), for a function f whose derivatives alternate in sign.

    The error of the Euler-Maclaurin formula for Γ_t is then between 0 and the first omitted term.
    """

    beta: Q

    def __init__(self, beta: Exact) -> None:
        object.__setattr__(self, "beta", validate_positive("`beta`", beta))

    __repr__ = format_constructor_call

    @abstractmethod
    def _compute_expansion_terms(self, t: int) -> tuple[Q | Interval, Q | Interval, Q | Interval]:
        """Return the integral of f from `t` on, −f′(t) and −f‴(t), each divided by f(t)."""

    @override
    def tail(self, t: int) -> Interval:
        if _validate_cycle(t) < _FIRST_ASYMPTOTIC_CYCLE:
            return self._early_tails[_FIRST_ASYMPTOTIC_CYCLE - t]
        integral, first_derivative, third_derivative = self._compute_expansion_terms(t)
        # The Euler-Maclaurin coefficients are B_2 / 2! = 1/12 and B_4 / 4! = −1/720.
        error_bounds = Interval(-ONE, ZERO) * third_derivative / 720
        return (error_bounds + first_derivative / 12 + HALF + integral) * self.weight(t)

    @cached_property
    def _early_tails(self) -> list[Interval]:
        """The tails from cycle `_FIRST_ASYMPTOTIC_CYCLE` down to cycle 1."""
        weights = (Interval.of(self.weight(t)) for t in range(_FIRST_ASYMPTOTIC_CYCLE - 1, 0, -1))
        return list(accumulate(weights, initial=self.tail(_FIRST_ASYMPTOTIC_CYCLE)))


class Power(_CompletelyMonotoneDiscount):
    """The discount γ_t = 1 / t^(1+β), for `beta` > 0."""

    @override
    def weight(self, t: int) -> Q | Interval:
        t = _validate_cycle(t)
        if self.beta.denominator == 1:
            return Q(1, t ** int(1 + self.beta))
        return exp(-ln(t) * (1 + self.beta))

    @override
    def _compute_expansion_terms(self, t: int) -> tuple[Q, Q, Q]:
        exponent = 1 + self.beta
        return t / self.beta, exponent / t, exponent * (exponent + 1) * (exponent + 2) / t**3


class NearHarmonic(_CompletelyMonotoneDiscount):
    """The discount γ_t = 1 / (t (ln t)^(1+β)), for `beta` > 0 and t > 1, with γ_1 = 0."""

    @override
    def weight(self, t: int) -> Q | Interval:
        if _validate_cycle(t) == 1:
            return ZERO
        return exp(-ln(t) - ln(ln(t)) * (1 + self.beta))

    @override
    def _compute_expansion_terms(self, t: int) -> tuple[Interval, Interval, Interval]:
        exponent = 1 + self.beta
        log_t = ln(t)
        # For s = exponent and L = ln t, −t³·f‴ / f = 6 + 11s/L + 6s(s+1)/L² + s(s+1)(s+2)/L³.
        linear_factor = (exponent + 2) / log_t + 6
        quadratic_factor = linear_factor * (exponent + 1) / log_t + 11
        third_derivative_factor = quadratic_factor * exponent / log_t + 6
        return log_t * t / self.beta, (exponent / log_t + 1) / t, third_derivative_factor / t**3
