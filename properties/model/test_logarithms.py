"""Exact comparison of logarithms, against comparison of the corresponding products."""

import math

from hypothesis import given
from hypothesis import strategies as st

from speedcheck.model import Interval, Q, ln, log2

ARGUMENTS = st.builds(Q, st.integers(1, 400), st.integers(1, 400))
TERMS = st.lists(st.tuples(st.integers(-3, 3), ARGUMENTS), max_size=6)


@given(TERMS, st.sampled_from([ln, log2]), st.sampled_from([-1, 0, 1]))
def test_sum_of_logarithms_compares_as_the_product_does(terms, log, sign):
    total = sum((log(argument) * exponent for exponent, argument in terms), Interval.of(0))
    product = math.prod((argument**exponent for exponent, argument in terms), start=Q(1))
    perturbed_log = log(product * (1 + Q(sign, 10**90)))  # closer than the bounds can resolve
    assert (total < perturbed_log, total == perturbed_log, total > perturbed_log) == (
        sign == 1,
        sign == 0,
        sign == -1,
    )
    assert sign != 0 or hash(total) == hash(perturbed_log)
