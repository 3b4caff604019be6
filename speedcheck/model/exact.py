"""Exact arithmetic that also runs on the checker's symbols.

Python cannot branch on a symbol. Model code that the solver reasons about therefore uses `select`,
`maximum` and `two_to` in place of `if`, `max` and `**`.
"""

import operator
import reprlib
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from functools import reduce
from numbers import Rational, Real
from typing import Any

from speedcheck.model.errors import InputError
from speedcheck.model.rational_type import Q

__all__ = [
    "HALF",
    "ONE",
    "ZERO",
    "Exact",
    "Q",
    "Term",
    "ceil_log2",
    "maximum",
    "minimum",
    "rational",
    "select",
    "two_to",
]

type Exact = Q | Fraction | int | float | str
"""A number in any form that `rational` accepts."""

ZERO = Q(0)  #: 0 as a rational.
HALF = Q(1, 2)  #: 1/2 as a rational.
ONE = Q(1)  #: 1 as a rational.

# The most significant digits of a float that is read as a decimal, by the float's size in bytes.
# A rounded result, such as 1/3, has more: it uses nearly all the precision of its type.
_MAX_DECIMAL_DIGITS = frozendict({2: 2, 4: 5, 8: 12})
_DOUBLE_BYTES = 8
_MAX_BINARY_DIGITS = 16
_MAX_EXAMPLE_DENOMINATOR = 1000  # of the fraction that an error message suggests
_MAX_EXPONENT_DIGITS = 4  # a longer exponent would exhaust memory


class Term:
    """The base class of the checker's symbols. The model passes them on, and never creates one."""

    def select(self, then: Any, otherwise: Any) -> Any:
        """Return a symbol that is `then` where this condition holds, and `otherwise` elsewhere."""
        raise NotImplementedError

    def two_to(self) -> Q:
        """Return a symbol for 2 to the power of this integer."""
        raise NotImplementedError

    def ceil_log2(self) -> int:
        """Return a symbol for the ceiling of the base-2 logarithm of this integer."""
        raise NotImplementedError


def rational(value: Exact) -> Q:
    """Convert a number to an exact rational. A symbol is returned unchanged.

    Args:
        value: An integer, a fraction, a `Decimal`, text such as "1/3" or "0.95", or a float with
            a short form. A float of at most 12 significant decimal digits is that decimal, and
            one of at most 16 significant binary digits, such as `2**-40`, is its own value.
            A 32-bit float may have 5 decimal digits and a 16-bit one 2, and neither has the
            binary form.

    Raises:
        InputError: If `value` is not a finite number, or is a rounded float such as `1 / 3`.

    >>> print(rational("0.95"), rational(0.9))
    19/20 9/10
    """
    number: Any = value
    if isinstance(number, (Q, Term)):
        return number  # type: ignore[return-value]
    if isinstance(number, Rational):
        return Q(int(number.numerator), int(number.denominator))
    if isinstance(number, Real):
        return _convert_float(number)
    if isinstance(number, (str, Decimal)):
        return _parse_rational(str(number))
    raise InputError(
        f"{reprlib.repr(value)} is not a number: write one as 1, 0.25, Q(1, 3) or '1/3'"
    )


def _parse_rational(text: str) -> Q:
    """Return `text`, a decimal or a fraction, as a rational, or raise `InputError`."""
    normalized_text = text.replace("\N{MINUS SIGN}", "-").lower()
    exponent = normalized_text.partition("e")[2].strip().lstrip("+-0").replace("_", "")
    if exponent.isdigit() and len(exponent) > _MAX_EXPONENT_DIGITS:
        raise InputError(f"the exponent of {text!r} must have at most four digits")
    try:
        return Q(Fraction(normalized_text))
    except ValueError, ZeroDivisionError:
        raise InputError(f"{text!r} is not a number such as 0.25 or 1/4") from None


def _convert_float(value: Any) -> Q:
    """Return the float `value` as a short decimal or binary fraction, or raise `InputError`."""
    decimal = Decimal(str(value))
    if not decimal.is_finite():
        raise InputError(f"expected a finite number, got {value}")
    byte_count = min(getattr(value, "itemsize", _DOUBLE_BYTES), _DOUBLE_BYTES)
    decimal_digits = "".join(map(str, decimal.as_tuple().digits)).rstrip("0")
    if len(decimal_digits) <= _MAX_DECIMAL_DIGITS[byte_count]:
        return Q(Fraction(decimal))
    numerator, denominator = value.as_integer_ratio()
    binary_digits = f"{abs(numerator):b}".rstrip("0")
    if byte_count == _DOUBLE_BYTES and len(binary_digits) <= _MAX_BINARY_DIGITS:
        return Q(numerator, denominator)
    example = Fraction(decimal).limit_denominator(_MAX_EXAMPLE_DENOMINATOR)
    if example.is_integer():
        example = Fraction(1, 3)
    raise InputError(
        f"the float {value} is not exact: write a fraction, as "
        f"Q({example.numerator}, {example.denominator}) or '{example}'"
    )


def select[T](condition: Any, then: T, otherwise: T) -> T:
    """Return `then if condition else otherwise`, where `condition` may be symbolic."""
    if isinstance(condition, Term):
        return condition.select(then, otherwise)  # type: ignore[no-any-return]
    return then if condition else otherwise


def maximum(values: Iterable[Any]) -> Any:
    """Return the largest of `values`, which may be symbolic."""
    return _find_extremum("maximum", values, operator.ge)


def minimum(values: Iterable[Any]) -> Any:
    """Return the smallest of `values`, which may be symbolic."""
    return _find_extremum("minimum", values, operator.le)


def _find_extremum(
    function_name: str, values: Iterable[Any], compare: Callable[[Any, Any], Any]
) -> Any:
    """Return the first of `values` that `compare` ranks highest.

    Raises:
        InputError: If `values` is empty or not iterable. The message names `function_name`.
    """
    items = tuple(values) if hasattr(values, "__iter__") else ()
    if not items:
        raise InputError(
            f"{function_name} takes a nonempty iterable, as in {function_name}([a, b]), "
            f"got {values!r}"
        )
    return reduce(lambda best, item: select(compare(best, item), best, item), items)


def two_to(n: int) -> Q:
    """Return 2^n exactly, for any integer `n`."""
    if type(n) is not int:
        if isinstance(n, Term):
            return n.two_to()
        n = _convert_integer("n", n)
    return Q(1 << n) if n >= 0 else Q(1, 1 << -n)


def ceil_log2(t: int) -> int:
    """Return ⌈log₂ t⌉, for an integer `t` ≥ 1."""
    if type(t) is not int:
        if isinstance(t, Term):
            return t.ceil_log2()
        t = _convert_integer("t", t)
    if t < 1:
        raise InputError(f"t must be at least 1, got {t}")
    return (t - 1).bit_length()


def _convert_integer(name: str, value: Any) -> int:
    """Return `value` as an `int`, or raise `InputError` naming the parameter `name`."""
    # Shifts overflow on numpy's fixed-width integers.
    try:
        return operator.index(value)
    except TypeError:
        raise InputError(f"{name} must be an integer, got {value!r}") from None
