"""The normal form of expressions in logarithms, and the comparisons that it decides."""

import math
from itertools import combinations

import gmpy2
import pytest

from speedcheck.model import Interval, Q, Unsettled, ln, log2, logarithms, sqrt
from speedcheck.model.logarithms import (
    Operation,
    compute_nearest_value,
    compute_sign,
    evaluate_rounded,
    flatten_expression,
    restore_expression,
)
from tests.model.spies import record_calls

LN_2 = (Operation.LN, Q(2), None)
LN_3 = (Operation.LN, Q(3), None)
TINY = Q(1, 10**70)  # below the resolution of an interval's bounds


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (lambda: ln(12) + ln(18), lambda: 3 * ln(6)),
        (lambda: ln(6) * ln(6), lambda: ln(2) * ln(2) + ln(4) * ln(3) + ln(3) * ln(3)),
        (lambda: ln(2) * ln(2) * ln(2) / ln(4), lambda: ln(2) * ln(2) / 2),
        (lambda: ln(3) / (3 * ln(2)), lambda: log2(3) / 3),
        (lambda: ln(5) / (ln(2) * ln(2)) * ln(2), lambda: log2(5)),
        (lambda: ln(Q(4, 27)), lambda: 2 * ln(2) - 3 * ln(3)),
        (lambda: ln(Q(10**20 + 39, 35)) + ln(5), lambda: ln(Q(10**20 + 39, 7))),
    ],
)
def test_identity_of_logarithms_is_decided_as_are_its_perturbations(left, right):
    assert left() == right()
    assert right() - TINY < left() < right() + TINY


@pytest.mark.parametrize(
    "integers", [(6, 10, 15), (12, 18), (4, 6, 9), (1, 8, 32), (30, 42, 70, 105), (9, 15, 25, 49)]
)
def test_coprime_basis_generates_each_integer(integers):
    basis = logarithms._compute_coprime_basis(integers)
    assert min(basis) > 1
    assert all(math.gcd(*pair) == 1 for pair in combinations(basis, 2))
    for integer in integers:
        factors = logarithms._factor_integer(integer, dict.fromkeys(basis))
        assert math.prod(base**multiplicity for base, multiplicity in factors) == integer
        assert all(base in basis and multiplicity > 0 for base, multiplicity in factors)


def test_shared_operand_is_not_modified_by_its_first_use():
    shared = ln(2) + ln(3)
    assert (shared + ln(5)) + (shared - ln(7)) + shared == ln(Q(6**3 * 5, 7))


def test_shared_node_is_flattened_once():
    expression = LN_2
    for _ in range(50):
        expression = (Operation.ADD, expression, expression)
    expected = [LN_2, *((Operation.ADD, index, index) for index in range(50))]
    assert flatten_expression(expression) == expected


def test_restored_expression_equals_the_original():
    expression = (Operation.SUBTRACT, LN_2, (Operation.DIVIDE, LN_3, LN_2))
    assert restore_expression(flatten_expression(expression)) == expression


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ((Operation.SUBTRACT, LN_2, LN_3), -1),
        ((Operation.SUBTRACT, LN_2, LN_2), 0),
        ((Operation.SUBTRACT, LN_3, LN_2), 1),
        ((Operation.CONSTANT, Q(-1), None), -1),
        ((Operation.CONSTANT, Q(1), None), 1),
        ((Operation.DIVIDE, LN_2, (Operation.ADD, LN_2, LN_3)), None),
        ((Operation.DIVIDE, LN_2, (Operation.SUBTRACT, LN_2, LN_2)), None),
    ],
)
def test_sign_is_determined_unless_the_divisor_is_not_a_monomial(expression, expected):
    assert compute_sign(expression) == expected


@pytest.mark.parametrize("sign", [-1, 1])
@pytest.mark.parametrize("digit_count", [70, 100, 400])
def test_precision_increases_until_a_small_difference_is_decided(digit_count, sign):
    difference = log2(3) - log2(3 + Q(sign, 10**digit_count))
    assert (difference < 0, difference > 0) == (sign == 1, sign == -1)


def test_precisions_quadruple_from_256_bits_to_a_million(monkeypatch):
    precisions = set()

    def return_wide_bound(function_name, argument, precision, *, up):
        precisions.add(precision)
        return Q(2 if up else 1)

    monkeypatch.setattr(logarithms, "evaluate_rounded", return_wide_bound)
    assert compute_sign((Operation.SUBTRACT, LN_2, LN_3)) is None
    assert sorted(precisions) == [256, 1024, 4096, 16384, 65536, 262144, 1048576]


@pytest.mark.parametrize("exponent", [-2, -1, 1, 2])
def test_monomial_bounds_enclose_a_more_precise_bound(exponent):
    monomial = frozenset({(3, exponent)})
    lower, upper = (logarithms._bound_monomial(monomial, 10, up=up) for up in (False, True))
    assert lower < math.log(3) ** exponent < upper


@pytest.mark.parametrize("argument", range(2, 12))
def test_nearest_value_is_the_correctly_rounded_float(argument):
    assert compute_nearest_value((Operation.LN, Q(argument), None)) == math.log(argument)


def test_nearest_value_survives_cancellation():
    ln_2_bound = evaluate_rounded("log", Q(2), 250, up=False)
    difference = (Operation.SUBTRACT, LN_2, (Operation.CONSTANT, ln_2_bound, None))
    expected = float(evaluate_rounded("log", Q(2), 1000, up=False) - ln_2_bound)
    assert compute_nearest_value(difference) == expected


def test_repeated_argument_is_evaluated_once():
    assert evaluate_rounded("log", Q(7), 64, up=True) is evaluate_rounded("log", Q(7), 64, up=True)


@pytest.mark.parametrize("operand", [sqrt(2), ln(Interval(2, 3)), ln(2) / ln(6) * ln(3)])
def test_interval_without_a_normal_form_is_not_compared_exactly(operand):
    for left, right in (operand + ln(2), ln(2) + operand), (ln(2) + operand, operand + ln(2)):
        with pytest.raises(Unsettled):
            assert left == right


def test_operand_is_copied_for_every_use_but_the_last():
    total = (Operation.ADD, LN_2, LN_3)
    expression = (Operation.SUBTRACT, (Operation.SUBTRACT, total, LN_3), total)
    assert compute_nearest_value(expression) == -math.log(3)


def test_coprime_basis_splits_integers_by_their_common_divisor():
    assert logarithms._compute_coprime_basis([6 * 35, 6 * 143]) == [6, 35, 143]


def test_long_sum_accumulates_into_one_polynomial(monkeypatch):
    calls = record_calls(monkeypatch, logarithms, "_add_terms")
    assert ln(2) + ln(3) + ln(5) + ln(7) == ln(210)
    assert len({id(polynomial) for polynomial, _ in calls}) == 1


@pytest.mark.parametrize("integers", [(12, 18), (6, 10), (10, 21, 35)])
def test_coprime_basis_never_works_on_a_larger_integer_than_its_input(monkeypatch, integers):
    calls = record_calls(monkeypatch, logarithms, "gcd")
    logarithms._compute_coprime_basis(integers)
    assert all(0 < operand <= max(integers) for call in calls for operand in call)


def test_coprime_basis_divides_each_integer_only_by_the_bases_that_it_needs(monkeypatch):
    gcd_calls = record_calls(monkeypatch, logarithms, "gcd")
    remove_calls = record_calls(monkeypatch, gmpy2, "remove")
    assert logarithms._compute_coprime_basis([8, 5, 3, 2]) == [2, 3, 5]
    assert remove_calls == [(8, 2)]
    assert gcd_calls == [(3, 2), (5, 2), (5, 3), (8, 2), (1, 2)]


@pytest.mark.parametrize(("integer", "division_count"), [(4, 1), (2, 0), (7, 0), (14, 1)])
def test_factoring_stops_at_one_or_at_a_base(integer, division_count):
    visited_bases = []

    class RecordingBases(dict):
        def __iter__(self):
            for base in super().__iter__():
                visited_bases.append(base)
                yield base

    logarithms._factor_integer(integer, RecordingBases.fromkeys([2, 3, 5, 7]))
    assert len(visited_bases) == division_count + 1
