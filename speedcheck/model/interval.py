"""Certified intervals with rational endpoints, for real numbers that are not known exactly."""

import numbers
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, ROUND_CEILING, ROUND_FLOOR, Context, Decimal, localcontext
from typing import Any, ClassVar, override

import gmpy2

from speedcheck.model.errors import InputError, Unsettled
from speedcheck.model.exact import ONE, ZERO, Exact, Q, Term, rational
from speedcheck.model.logarithms import (
    Expression,
    Operation,
    compute_nearest_value,
    compute_sign,
    evaluate_rounded,
    flatten_expression,
    restore_expression,
)

__all__ = ["Interval", "Real", "exp", "format_decimal", "ln", "log2", "sqrt"]

PRECISION_BITS = 192  # of the bounds on logarithms, exponentials and square roots
MAX_EXP_ARGUMENT = 10**7  # e^x has an endpoint of about 1.44·|x| bits
_MAX_EXACT_INTEGER_DIGITS = 60  # `format` rounds a longer endpoint outward before its last place

type Real = Interval | Q | int
"""A real number, known either exactly or by its bounds."""

# The fill, alignment and width apply to the whole interval, and the rest to each endpoint.
_FORMAT_SPEC = re.compile(
    r"(?P<alignment>.?[<>^])?(?P<sign>[-+ ]?)(?P<width>\d*)"
    r"(?P<number>[,_]?(?:\.(?P<precision>\d+))?[eEfFgG%]?)"
)


@dataclass(frozen=True)
class Interval:
    """A real number that is known to lie in [lower, upper].

    Arithmetic preserves that guarantee. The comparisons, `==`, `!=` and `bool` included, are about
    the number itself, and raise `Unsettled` if the bounds allow either result. An interval that
    was computed from rationals, `ln` and `log2` also has an exact form, which decides comparisons
    such as `ln(6) == ln(2) + ln(3)`.

    `x in interval` and `meets` compare the bounds. `float(interval)` is the midpoint. A format
    specification applies to each endpoint, and rounds outward.

    >>> ln(2) < Q(7, 10), log2(12) == 2 + log2(3), Q(1, 3) in Interval(0, 1)
    (True, True, True)
    >>> f"{ln(2):.3f}"
    '[0.693, 0.694]'
    """

    lower: Q  #: The lower bound.
    upper: Q  #: The upper bound.
    # Set on each instance that has an exact form. It is not a field, so it is never saved.
    _expression: ClassVar[Expression | None] = None

    def __init__(self, lower: Exact, upper: Exact) -> None:
        lower, upper = _convert_endpoint(lower), _convert_endpoint(upper)
        if lower > upper:
            raise InputError(f"lower must be at most upper, got Interval({lower}, {upper})")
        vars(self).update(vars(_create_interval(lower, upper, None)))

    @staticmethod
    def of(x: Real | Exact) -> Interval:
        """Return `x` if it is an interval, and otherwise the interval that contains only `x`."""
        if isinstance(x, Interval):
            return x
        value = _convert_endpoint(x)
        return _create_interval(value, value, None)

    @property
    def width(self) -> Q:
        """The distance between the bounds."""
        return self.upper - self.lower

    @property
    def _is_point(self) -> bool:
        """Whether the bounds are equal, so that the number is a known rational."""
        return self.lower == self.upper

    def meets(self, other: Real | Exact) -> bool:
        """Return whether the bounds of this interval and of `other` overlap."""
        other = Interval.of(other)
        return self.lower <= other.upper and other.lower <= self.upper

    def __contains__(self, other: Real | Exact) -> bool:
        other = Interval.of(other)
        return self.lower <= other.lower and other.upper <= self.upper

    def __neg__(self) -> Interval:
        return 0 - self

    def __abs__(self) -> Interval:
        if self.lower >= 0:
            return self
        if self.upper <= 0:
            return -self
        return Interval(0, max(-self.lower, self.upper))

    def __add__(self, other: Real | Exact) -> Interval:
        other = Interval.of(other)
        expression = self._build_expression(Operation.ADD, other)
        return _create_interval(self.lower + other.lower, self.upper + other.upper, expression)

    def __sub__(self, other: Real | Exact) -> Interval:
        other = Interval.of(other)
        expression = self._build_expression(Operation.SUBTRACT, other)
        return _create_interval(self.lower - other.upper, self.upper - other.lower, expression)

    def __rsub__(self, other: Real | Exact) -> Interval:
        return Interval.of(other) - self

    def __mul__(self, other: Real | Exact) -> Interval:
        other = Interval.of(other)
        factors = (other.lower,) if other._is_point else (other.lower, other.upper)
        endpoint_products = [
            endpoint * factor for endpoint in (self.lower, self.upper) for factor in factors
        ]
        expression = self._build_expression(Operation.MULTIPLY, other)
        return _create_interval(min(endpoint_products), max(endpoint_products), expression)

    __radd__ = __add__
    __rmul__ = __mul__

    def __truediv__(self, other: Real | Exact) -> Interval:
        other = Interval.of(other)
        if other.lower <= 0 <= other.upper:
            if other._compare_exactly(Interval.of(0)) == 0:
                raise ZeroDivisionError("division by zero")
            raise Unsettled(f"the bounds of the divisor {other} contain 0")
        endpoint_quotients = [
            dividend / divisor
            for dividend in (self.lower, self.upper)
            for divisor in (other.lower, other.upper)
        ]
        expression = self._build_expression(Operation.DIVIDE, other)
        return _create_interval(min(endpoint_quotients), max(endpoint_quotients), expression)

    def __rtruediv__(self, other: Real | Exact) -> Interval:
        return Interval.of(other) / self

    def __le__(self, other: Real | Exact) -> bool:
        other = Interval.of(other)
        if self.upper <= other.lower:
            return True
        return self.lower <= other.upper and self._decide_overlap(other, operator.le)

    def __ge__(self, other: Real | Exact) -> bool:
        return Interval.of(other) <= self

    def __lt__(self, other: Real | Exact) -> bool:
        return not self >= other

    def __gt__(self, other: Real | Exact) -> bool:
        return not self <= other

    @override
    def __eq__(self, other: Any) -> bool:
        if not isinstance(other, (Interval, Q, numbers.Real, Decimal, Term)):
            return NotImplemented
        interval = Interval.of(other)  # type: ignore[arg-type]
        return self.meets(interval) and self._decide_overlap(interval, operator.eq)

    @override
    def __hash__(self) -> int:
        value = None if self._expression is None else compute_nearest_value(self._expression)
        return hash((self.lower, self.upper) if value is None else value)

    def __bool__(self) -> bool:
        return self != 0

    def __float__(self) -> float:
        return float((self.lower + self.upper) / 2)

    @override
    def __repr__(self) -> str:
        return f"[{format_decimal(self.lower, up=False)}, {format_decimal(self.upper, up=True)}]"

    @override
    def __format__(self, format_spec: str) -> str:
        fields = _FORMAT_SPEC.fullmatch(format_spec)
        if fields is None:
            raise InputError(f"invalid format {format_spec!r} for an Interval: write one as '.3f'")
        text = repr(self)
        if fields["number"] or fields["sign"]:
            endpoint_spec = fields["sign"] + (fields["number"] or ".7g")
            digit_count = int(fields["precision"] or 0) + _MAX_EXACT_INTEGER_DIGITS
            lower = _format_endpoint(self.lower, endpoint_spec, digit_count, up=False)
            upper = _format_endpoint(self.upper, endpoint_spec, digit_count, up=True)
            text = f"[{lower}, {upper}]"
        return format(text, (fields["alignment"] or ">") + fields["width"].lstrip("0"))

    @override
    def __reduce__(self) -> tuple[Any, ...]:
        # `pickle` and `deepcopy` would exceed the recursion limit on the expression of a long sum.
        instructions = None if self._expression is None else flatten_expression(self._expression)
        return _restore_interval, (self.lower, self.upper, instructions)

    def _build_expression(self, operation: Operation, other: Interval) -> Expression | None:
        """Return the exact form of `operation` on this interval and `other`, if both have one."""
        if self._expression is None or other._expression is None:
            return None
        return operation, self._expression, other._expression

    def _compare_exactly(self, other: Interval) -> int | None:
        """Return the sign of `self - other` from the exact forms, or `None` if they give none."""
        if self._is_point and other._is_point and self.lower == other.lower:
            return 0
        difference = self._build_expression(Operation.SUBTRACT, other)
        return None if difference is None else compute_sign(difference)

    def _decide_overlap(self, other: Interval, compare: Callable[[int, int], bool]) -> bool:
        """Return `compare(self, other)` for overlapping bounds, or raise `Unsettled`."""
        sign = self._compare_exactly(other)
        if sign is None:
            raise Unsettled(f"cannot compare {self} with {other}: the intervals overlap")
        return compare(sign, 0)


def _create_interval(lower: Q, upper: Q, expression: Expression | None) -> Interval:
    """Return [`lower`, `upper`] with the exact form `expression`, without validation.

    If the bounds are equal, the exact form is that constant instead.
    """
    if lower == upper:
        expression = (Operation.CONSTANT, lower, None)
    interval = object.__new__(Interval)
    attributes = interval.__dict__
    attributes["lower"] = lower
    attributes["upper"] = upper
    attributes["_expression"] = expression
    return interval


def _restore_interval(lower: Q, upper: Q, instructions: Any) -> Interval:
    """Return the unpickled interval [`lower`, `upper`], with the exact form in `instructions`."""
    return _create_interval(lower, upper, instructions and restore_expression(instructions))


def _convert_endpoint(value: Exact) -> Q:
    """Return `value` as a rational, which must not be a symbol."""
    if isinstance(value, Term):
        raise InputError("z3 has no logarithms, roots or intervals: use Generate or Enumerate")
    return rational(value)


def _round_to_decimal(x: Q, digit_count: int, *, up: bool) -> Decimal:
    """Return `x` rounded to `digit_count` significant digits, upward if `up`, else downward."""
    context = Context(digit_count, ROUND_CEILING if up else ROUND_FLOOR, MIN_EMIN, MAX_EMAX)
    return context.divide(int(x.numerator), int(x.denominator))


def _format_endpoint(x: Q, format_spec: str, digit_count: int, *, up: bool) -> str:
    """Return `x` to `digit_count` digits in `format_spec`, rounded up if `up`, else down."""
    with localcontext(rounding=ROUND_CEILING if up else ROUND_FLOOR):
        return format(_round_to_decimal(x, digit_count, up=up), format_spec)


def format_decimal(x: Q, *, up: bool, digits: int = 7) -> str:
    """Return `x` to `digits` significant digits, rounded upward if `up`, else downward."""
    return format(_round_to_decimal(x, digits, up=up), "g")


def _apply_increasing_function(
    function_name: str, x: Interval, expression: Expression | None = None
) -> Interval:
    """Return the image of `x` under `function_name`, with the exact form `expression`."""
    lower = evaluate_rounded(function_name, x.lower, PRECISION_BITS, up=False)
    upper = evaluate_rounded(function_name, x.upper, PRECISION_BITS, up=True)
    return _create_interval(lower, upper, expression)


def _compute_logarithm(function_name: str, x: Interval) -> Interval:
    """Return the natural logarithm of `x`, with `function_name` in the error messages."""
    if x.upper <= 0:
        raise InputError(f"the argument of {function_name} must be positive, got {x}")
    if x.lower <= 0:
        raise Unsettled(f"the argument of {function_name} may not be positive: it is in {x}")
    expression = (Operation.LN, x.lower, None) if x._is_point else None
    return _apply_increasing_function("log", x, expression)


_LN_2 = _compute_logarithm("ln", Interval.of(2))


def ln(x: Real | Exact) -> Interval:
    """Return the natural logarithm of `x`.

    Raises:
        InputError: If `x` is not positive.
        Unsettled: If the bounds of `x` contain both 0 and positive numbers.
    """
    return _compute_logarithm("ln", Interval.of(x))


def log2(x: Real | Exact) -> Interval:
    """Return the base-2 logarithm of `x`, with width 0 at a power of 2. It raises as `ln` does."""
    x = Interval.of(x)
    numerator, denominator = x.lower.as_integer_ratio()
    if x._is_point and numerator > 0 and numerator.bit_count() == denominator.bit_count() == 1:
        return Interval.of(numerator.bit_length() - denominator.bit_length())
    return _compute_logarithm("log2", x) / _LN_2


def exp(x: Real | Exact) -> Interval:
    """Return e^x.

    Raises:
        InputError: If `x` may exceed 10,000,000.
    """
    x = Interval.of(x)
    if x.upper > MAX_EXP_ARGUMENT:
        raise InputError(f"the argument of exp must be at most {MAX_EXP_ARGUMENT:,}, got {x}")
    if x.lower < -MAX_EXP_ARGUMENT:
        return Interval(0, exp(max(x.upper, -ONE * MAX_EXP_ARGUMENT)).upper)
    return _apply_increasing_function("exp", x)


def sqrt(x: Real | Exact) -> Interval:
    """Return the square root of `x`, with width 0 at the square of a rational.

    `x` must be nonnegative. Its lower bound may be negative, as after rounding outward from 0.

    Raises:
        InputError: If `x` is known to be negative.
    """
    x = Interval.of(x)
    sign = x._compare_exactly(Interval.of(0)) if 0 in x else None
    if x.upper < 0 or sign == -1:
        raise InputError(f"the argument of sqrt must be nonnegative, got {x}")
    if sign == 0:
        return Interval.of(0)
    integer_ratio = x.lower.as_integer_ratio()
    if x._is_point and all(map(gmpy2.is_square, integer_ratio)):
        return Interval.of(Q(*map(gmpy2.isqrt, integer_ratio)))
    return _apply_increasing_function("sqrt", Interval(max(x.lower, ZERO), x.upper))
