"""Properties of intervals, strings and semimeasures."""

import math
import operator
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speedcheck.checking.strategies import (
    fractions,
    prefix_free_sets,
    semimeasures,
    shares,
    strings,
)
from speedcheck.model import (
    Interval,
    Mixture,
    Normalised,
    Q,
    Unsettled,
    conditional,
    exp,
    is_measure,
    is_prefix_free,
    is_semimeasure,
    ln,
    log2,
    sqrt,
)

NUMBERS = fractions(4, least=-8, most=8)
INTERVALS = st.tuples(NUMBERS, NUMBERS).map(lambda endpoints: Interval(*sorted(endpoints)))


@given(INTERVALS, INTERVALS)
def test_interval_arithmetic_is_the_hull_of_its_corners(left, right):
    operations = [operator.add, operator.sub, operator.mul]
    if 0 not in right:
        operations.append(operator.truediv)
    for operation in operations:
        corners = [
            operation(x, y)
            for x, y in product((left.lower, left.upper), (right.lower, right.upper))
        ]
        assert (operation(left, right).lower, operation(left, right).upper) == (
            min(corners),
            max(corners),
        )
        assert operation(left.lower, right) in operation(left, right)


@given(INTERVALS, INTERVALS)
def test_overlap_and_containment_compare_the_endpoints(left, right):
    assert left.meets(right) == (max(left.lower, right.lower) <= min(left.upper, right.upper))
    assert (left in right) == (right.lower <= left.lower <= left.upper <= right.upper)


@given(INTERVALS, INTERVALS, st.sampled_from([operator.le, operator.lt, operator.ge, operator.gt]))
def test_intervals_compare_only_when_all_members_agree(left, right, operation):
    results = {
        operation(x, y) for x, y in product((left.lower, left.upper), (right.lower, right.upper))
    }
    if len(results) == 1:
        assert {operation(left, right)} == results
    else:
        with pytest.raises(Unsettled):
            operation(left, right)


@given(fractions(7, least=1, most=50))
def test_function_bounds_are_certified_and_narrow(x):
    for function, float_function in (
        (ln, math.log),
        (log2, math.log2),
        (exp, math.exp),
        (sqrt, math.sqrt),
    ):
        assert float(function(x).lower) == pytest.approx(float_function(x))
        assert function(x).width < Q(1, 10**50)
        assert function(x + 1) in function(Interval(x, x + 1))
        assert function(x) in function(Interval(x, x + 1))
    assert x in exp(ln(x))
    assert x in sqrt(x) * sqrt(x)


@given(prefix_free_sets(4), strings(2))
def test_extension_makes_a_set_not_prefix_free(prefix_free_set, suffix):
    assert is_prefix_free(prefix_free_set)
    assert not is_prefix_free([prefix_free_set[0] + suffix, *prefix_free_set])


@given(
    semimeasures(3),
    semimeasures(3, measure=True, positive=True),
    shares(2, positive=True),
    strings(2),
)
def test_mixture_conditional_and_normalisation_obey_their_definitions(nu, mu, weights, x):
    xi = Mixture([nu, mu], weights)
    assert is_semimeasure(nu, 4)
    assert is_measure(mu, 3)
    assert not is_measure(mu, 4)
    assert is_semimeasure(xi, 4)
    assert xi.posterior(x) == (weights[0] * nu(x) / xi(x), weights[1] * mu(x) / xi(x))
    assert conditional(xi, "1", given=x) * xi(x) == xi(x + "1")
    assert is_measure(Normalised(nu), 4)
    assert Normalised(nu)(x) >= nu(x)
    assert Normalised(mu)(x) == mu(x)
