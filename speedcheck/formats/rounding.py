"""Outward rounding of exact bounds, for JSON and CSV."""

import math
import operator

from speedcheck.model.exact import Q
from speedcheck.model.interval import Interval, format_decimal

#: A nonzero magnitude outside this range is written as a decimal string instead of a float.
MIN_FLOAT_MAGNITUDE = Q(1, 10**300)
MAX_FLOAT_MAGNITUDE = Q(10**300)
#: The number of significant digits that identifies a float.
FLOAT_DIGITS = 17


def round_to_float(value: Q, *, up: bool) -> float | str:
    """Return `value` rounded `up` or down to a float, or to a decimal string if it is extreme.

    A nonzero magnitude below `MIN_FLOAT_MAGNITUDE` or above `MAX_FLOAT_MAGNITUDE` gives a string.
    Both the float's binary value and its printed decimal form are on the requested side of `value`.
    """
    if value and not MIN_FLOAT_MAGNITUDE <= abs(value) <= MAX_FLOAT_MAGNITUDE:
        return format_decimal(value, up=up, digits=FLOAT_DIGITS)
    is_on_wrong_side = operator.lt if up else operator.gt
    direction = math.inf if up else -math.inf
    rounded_value = float(value)
    while is_on_wrong_side(Q(rounded_value), value) or is_on_wrong_side(
        Q(repr(rounded_value)), value
    ):
        rounded_value = math.nextafter(rounded_value, direction)
    return rounded_value


def round_outward(interval: Interval) -> dict[str, float | str]:
    """Return the `lower` and `upper` bounds of `interval`, rounded outward."""
    return {
        "lower": round_to_float(interval.lower, up=False),
        "upper": round_to_float(interval.upper, up=True),
    }
