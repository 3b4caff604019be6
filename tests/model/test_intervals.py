"""Numeric equality, exact forms, formatting and thread safety of intervals."""

import copy
import operator
import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import astuple

import flint
import gmpy2
import pytest

from speedcheck.model import (
    InputError,
    Interval,
    Mixture,
    Q,
    Unsettled,
    exp,
    interval,
    ln,
    log2,
    sqrt,
)
from speedcheck.model.interval import format_decimal
from speedcheck.model.prediction import Bernoulli, Deterministic, Periodic, divergence
from tests.model.spies import record_calls
from tests.model.symbols import Symbol


def test_equality_is_numeric():
    assert log2(8) == 3
    assert log2(8) != 4
    assert ln(2) != ln(3)
    assert ln(6) == ln(2) + ln(3)
    assert ln(8) / ln(2) == 3
    assert log2(5) * ln(2) == ln(5)
    assert sqrt(Q(4, 9)) == Q(2, 3)
    assert not ln(6) - ln(2) - ln(3)
    assert ln(2) not in (None, "ln 2")


@pytest.mark.parametrize("compare", [operator.eq, operator.ne, operator.lt, operator.le])
def test_undecidable_comparison_raises(compare):
    for left, right in ((Interval(0, 1), Interval(0, 1)), (sqrt(2) * sqrt(2), 2)):
        with pytest.raises(Unsettled):
            compare(left, right)


def test_equal_numbers_have_equal_hashes():
    assert len({3, log2(8), ln(27) / ln(3), ln(6), ln(2) + ln(3)}) == 2
    assert hash(ln(2) / ln(8)) == hash(Q(1, 3))


def test_attained_divergence_bound_is_decided():
    mu = Deterministic(Periodic("1"))
    xi = Mixture([mu, Bernoulli(0)], [Q(1, 3), Q(2, 3)])
    assert divergence(mu, xi, 5) <= ln(3)
    assert not divergence(mu, xi, 5) < ln(3)


def test_exactly_zero_operands_are_recognized():
    zero = ln(4) - 2 * ln(2)
    assert sqrt(zero).width == 0
    with pytest.raises(ZeroDivisionError):
        1 / zero


def test_square_root_rejects_a_negative_number_whose_bounds_contain_zero():
    with pytest.raises(InputError, match="nonnegative"):
        sqrt(ln(2) - ln(2 + Q(1, 10**90)))


def test_long_sum_can_be_compared_copied_and_pickled():
    total = sum(ln(Q(n + 1, n)) for n in range(1, 3000))
    assert pickle.loads(pickle.dumps(total)) == copy.deepcopy(total) == ln(3000)


def test_interval_converts_to_its_midpoint():
    assert float(Interval(2, 7)) == 4.5


def test_interval_formats_outward():
    assert f"{-ln(2):.2f}" == "[-0.70, -0.69]"
    assert f"{Interval(0.25, 0.5):>13.0%}" == "   [25%, 50%]"
    assert f"{ln(2)}" == repr(ln(2))


def test_bounds_do_not_depend_on_threads_or_global_precision():
    def compute_bounds(precision):
        with gmpy2.context(precision=precision, round=gmpy2.RoundUp):
            return [
                astuple(function(Q(n, 7)))
                for function in (ln, log2, exp, sqrt)
                for n in range(1, 30)
            ]

    expected = compute_bounds(53)
    with flint.ctx.workprec(5), ThreadPoolExecutor(4) as executor:
        assert all(bounds == expected for bounds in executor.map(compute_bounds, range(2, 10)))


@pytest.mark.parametrize(("function", "method"), [(ln, "log"), (exp, "exp"), (sqrt, "sqrt")])
def test_bounds_contain_the_value_from_an_independent_library(function, method):
    bounds = function(Q(22, 7))
    with flint.ctx.workprec(600):
        mantissa, exponent = getattr(flint.arb(22) / 7, method)().mid().man_exp()
    assert bounds.lower < int(mantissa) * Q(2) ** int(exponent) < bounds.upper


def test_exp_limits_the_size_of_its_result():
    assert exp(-(10**12)).lower == 0
    with pytest.raises(InputError, match="at most 10,000,000"):
        exp(10**12)


@pytest.mark.parametrize(
    ("endpoints", "expected"),
    [
        ((-2, 1), (0, 2)),
        ((-1, 2), (0, 2)),
        (("-1/2", "1/4"), (0, Q(1, 2))),
        (("1/2", 2), (Q(1, 2), 2)),
        ((0, 2), (0, 2)),
        ((-2, "-1/2"), (Q(1, 2), 2)),
        ((-2, 0), (0, 2)),
    ],
)
def test_absolute_value_is_the_image_of_the_interval(endpoints, expected):
    assert astuple(abs(Interval(*endpoints))) == expected


def test_absolute_value_keeps_the_exact_form_where_a_bound_is_zero():
    tiny = ln(2) - ln(2).lower
    assert tiny.lower == 0
    assert abs(tiny) == abs(-tiny) == tiny


def test_interval_is_true_unless_it_is_zero():
    assert [bool(Interval.of(x)) for x in (-1, 0, 1)] == [True, False, True]


def test_intervals_with_different_bounds_have_different_hashes():
    assert len({hash(Interval(0, 1)), hash(Interval(0, 2)), hash(ln(2)), hash(ln(3))}) == 4


@pytest.mark.parametrize(
    ("format_spec", "expected"),
    [
        ("+", "[+0.3333333, +0.6666667]"),
        ("26", "    [0.3333333, 0.6666667]"),
        ("*<12.1f", "[0.3, 0.7]**"),
        (".70f", f"[0.{'3' * 70}, 0.{'6' * 69}7]"),
        ("e", f"[3.{'3' * 59}e-1, 6.{'6' * 58}7e-1]"),
    ],
)
def test_format_applies_precision_to_endpoints_and_width_to_the_interval(format_spec, expected):
    assert format(Interval("1/3", "2/3"), format_spec) == expected


def test_format_decimal_rounds_to_the_given_digits():
    assert format_decimal(Q(2, 3), up=False, digits=2) == "0.66"
    assert format_decimal(Q(1, 3), up=True, digits=2) == "0.34"


def test_bounds_have_192_bits_of_precision():
    assert (ln(2).width, sqrt(2).width) == (Q(1, 2**192), Q(1, 2**191))


@pytest.mark.parametrize(
    ("argument", "lower", "upper"), [((2, 8), 1, 3), (("1/4", 1), -2, 0), ((3, 3), 1, 2)]
)
def test_log2_bounds_are_close_to_the_image_of_the_interval(argument, lower, upper):
    bounds = log2(Interval(*argument))
    assert bounds in Interval(lower - Q(1, 10**50), upper + Q(1, 10**50))
    assert bounds.width > 0


@pytest.mark.parametrize("argument", [Q(3, 5), Q(1, 3), Q(3, 4), Q(7, 3)])
def test_log2_times_ln_2_is_exactly_ln_for_a_rational_that_is_not_a_power_of_two(argument):
    assert log2(argument) * ln(2) == ln(argument)


@pytest.mark.parametrize(
    ("argument", "expected"), [((4, 9), (2, 3)), ((-1, 0), (0, 0)), ((0, 4), (0, 2))]
)
def test_square_root_is_the_image_of_the_nonnegative_part(argument, expected):
    assert astuple(sqrt(Interval(*argument))) == expected


def test_square_root_of_a_tiny_positive_number_is_not_zero():
    assert sqrt(ln(2 + Q(1, 10**90)) - ln(2)).upper > 0


def test_exp_is_bounded_by_its_value_at_the_limit_below_it(monkeypatch):
    monkeypatch.setattr(interval, "MAX_EXP_ARGUMENT", 10)
    assert exp(-10).lower > 0
    assert exp(10).lower > 0
    assert astuple(exp(-11)) == astuple(exp(-30)) == (0, exp(-10).upper)
    assert astuple(exp(Interval(-11, 0))) == (0, 1)


@pytest.mark.parametrize("divisor", [Interval(-1, 1), ln(2 + Q(1, 10**90)) - ln(2)], ids=str)
@pytest.mark.parametrize("sign", [-1, 1])
def test_nonzero_divisor_whose_bounds_contain_zero_is_unsettled(divisor, sign):
    with pytest.raises(Unsettled, match="contain 0"):
        1 / (sign * divisor)


@pytest.mark.parametrize(
    ("call", "error_type", "message"),
    [
        (lambda: format(ln(2), "d"), InputError, "invalid format 'd'"),
        (lambda: ln(Symbol(2)), InputError, "z3 has no logarithms"),
        (lambda: log2(-2), InputError, "log2 must be positive"),
        (lambda: log2("-1/2"), InputError, "log2 must be positive"),
        (lambda: log2(0), InputError, "log2 must be positive"),
        (lambda: ln(Interval(-1, 1)), Unsettled, "may not be positive"),
        (lambda: sqrt(Interval(-1, "-1/2")), InputError, "must be nonnegative"),
    ],
)
def test_invalid_operand_error_names_cause(call, error_type, message):
    with pytest.raises(error_type, match=message):
        call()


def test_equality_with_an_endpoint_of_a_wide_interval_is_unsettled():
    for bounds in Interval(1, 2), Interval(0, 1):
        with pytest.raises(Unsettled):
            assert bounds == 1
        with pytest.raises(Unsettled):
            assert Interval.of(1) == bounds


def test_logarithm_of_a_wide_interval_has_no_exact_form():
    with pytest.raises(Unsettled):
        assert ln(Interval(2, 3)) == ln(2)


def test_interval_with_equal_endpoints_is_treated_as_a_rational():
    assert Interval("2", "2") + ln(6) == 2 + ln(2) + ln(3)
    assert ln(Interval("2", "2")) + ln(3) == ln(6)
    assert log2(Interval("8", "8")).width == sqrt(Interval("1/9", "1/9")).width == 0


def test_equal_rationals_are_compared_without_normalization(monkeypatch):
    calls = record_calls(monkeypatch, interval, "compute_sign")
    assert Interval("2", "2") == Interval("2", "2")
    assert calls == []


def test_exact_comparison_of_unequal_rationals_gives_their_order():
    assert [Interval.of(2)._compare_exactly(Interval.of(x)) for x in (1, 3)] == [1, -1]


def test_format_shows_the_decimals_of_a_number_with_60_integer_digits():
    integer = 10**59
    assert f"{Interval.of(integer + Q(1, 3)):.4f}" == f"[{integer}.3333, {integer}.3334]"
