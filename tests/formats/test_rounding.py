"""Outward rounding of bounds."""

import pytest

from speedcheck.formats.rounding import round_to_float
from speedcheck.model import Q, rational, two_to


@pytest.mark.parametrize(
    "value", [Q(1, 3), Q(1, 10), Q(0), Q(1, 4), two_to(-70), Q(1, 3) * two_to(-4000)]
)
def test_rounded_bounds_enclose_value_and_lower_is_string_only_below_min_magnitude(value):
    lower_bound = round_to_float(value, up=False)
    upper_bound = round_to_float(value, up=True)
    assert (
        rational(str(lower_bound))
        <= value
        <= rational(str(upper_bound))
        <= value * (1 + two_to(-50))
    )
    assert isinstance(lower_bound, str) == (0 < value < Q(1, 10**300))
