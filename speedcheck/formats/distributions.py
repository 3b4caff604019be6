"""Conversion of users' rounded numbers to exact rationals and distributions."""

from fractions import Fraction
from functools import lru_cache
from math import isfinite

from speedcheck.model.errors import InputError
from speedcheck.model.exact import ZERO, Q, rational
from speedcheck.model.pomdp import Row

SUM_TOLERANCE = Q(1, 10**5)
"""The maximum distance from 1 of the sum of a row. It is that of pomdp-solve."""

_FLOAT64_BYTES = 8
# By the size of a float in bytes: the number of decimal places that count as exact, the maximum
# denominator of a simple fraction, and the rounding error allowed.
_ROUNDING_LIMITS = {2: (2, 20, 5e-4), 4: (5, 1000, 1.2e-7), 8: (12, 10**6, 1e-15)}


def normalise_row(row: Row, description: str) -> Row:
    """Return `row` rescaled to sum to exactly 1.

    Raises:
        InputError: If the sum is not within `SUM_TOLERANCE` of 1. The message begins with
            `description`.
    """
    row_sum = sum([probability for _, probability in row], ZERO)
    if row_sum == 1:
        return row
    if abs(row_sum - 1) > SUM_TOLERANCE:
        raise InputError(
            f"{description} sums to {float(row_sum):.12g}, which is not within 1e-5 of 1"
        )
    return tuple((index, probability / row_sum) for index, probability in row)


@lru_cache(maxsize=1024, typed=True)
def round_to_rational(value: float) -> Q:
    """Return the simple fraction that `value` is a rounding of, or else its shortest decimal.

    `value` may be a numpy scalar, whose precision then determines which fractions are simple. An
    infinity or a NaN raises `InputError`.

    >>> print(round_to_rational(1 - 2 / 3), round_to_rational(0.1234567891))
    1/3 1234567891/10000000000
    """
    if not isfinite(value):
        raise InputError(f"expected a finite number, got {value}")
    byte_count = min(getattr(value, "itemsize", _FLOAT64_BYTES), _FLOAT64_BYTES)
    decimal_places, max_denominator, tolerance = _ROUNDING_LIMITS[byte_count]
    decimal = rational(str(value))
    # A short decimal is exact, even if it is coincidentally close to a simpler fraction.
    if 10**decimal_places % decimal.denominator == 0:
        return decimal
    fraction = Fraction(float(value)).limit_denominator(max_denominator)
    if fraction and abs(fraction - float(value)) <= tolerance * max(1, abs(float(value))):
        return rational(fraction)
    return decimal
