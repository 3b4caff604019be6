"""`fit_growth` names no wrong class, and decides most series of 10 or more sizes."""

from math import inf, nan
from random import Random

import pytest

from speedcheck.engine.growth import GrowthLimit, fit_growth
from speedcheck.model import InputError
from tests.engine.growth.cost_functions import (
    COST_FUNCTIONS,
    MEDIUM_SIZES,
    SMALL_SIZES,
    UNCLASSIFIABLE_FUNCTIONS,
    add_noise,
)


@pytest.mark.parametrize("noise", [0, 0.05])
def test_no_class_is_wrong_and_most_are_decided(noise):
    decided_flags = []
    for name, (expected_class, function, *size_ranges) in COST_FUNCTIONS.items():
        for sizes in size_ranges:
            costs = [function(size) for size in sizes]
            fit = fit_growth(sizes, add_noise(costs, noise, name) if noise else costs)
            assert fit.growth in (expected_class, None), f"{name}: {fit}"
            decided_flags.append(fit.growth is not None)
    assert sum(decided_flags) >= 0.9 * len(decided_flags)


@pytest.mark.parametrize("name", UNCLASSIFIABLE_FUNCTIONS)
@pytest.mark.parametrize("sizes", [SMALL_SIZES, MEDIUM_SIZES])
def test_growth_between_classes_is_undecided(name, sizes):
    fit = fit_growth(sizes, map(UNCLASSIFIABLE_FUNCTIONS[name], sizes))
    assert (fit.growth, fit.parameter) == (None, None)
    assert "between" in str(fit)


@pytest.mark.parametrize(
    ("function", "expected_parameter"),
    [
        (lambda n: n**3 + 50 * n + 9, 3),
        (lambda n: 4 * n**1.7, 1.7),
        (lambda n: 5 * 3**n + n * n, 3),
        (lambda n: 2**3**n, 3),
    ],
)
def test_parameter_is_degree_or_base(function, expected_parameter):
    assert fit_growth(SMALL_SIZES, map(function, SMALL_SIZES)).parameter == pytest.approx(
        expected_parameter, rel=1e-3
    )


def test_cubic_with_small_exponential_term_is_exponential_or_undecided():
    fit = fit_growth(SMALL_SIZES, [1000 * n**3 + 2**n for n in SMALL_SIZES])
    assert fit.growth in ("exponential", None)


@pytest.mark.parametrize("seed", range(3))
def test_quadratic_with_additive_noise_is_polynomial(seed):
    rng = Random(seed)
    costs = [abs(n * n + rng.gauss(0, 10)) for n in MEDIUM_SIZES]
    assert fit_growth(MEDIUM_SIZES, costs).growth == "polynomial"


@pytest.mark.parametrize("seed", [0, 3])
def test_noisy_fit_decides_only_limits_far_from_its_degree(seed):
    sizes = range(10, 110, 10)
    fit = fit_growth(sizes, add_noise([n**1.45 for n in sizes], 0.1, seed))
    assert GrowthLimit.parse_limit("polynomial:2").is_fit_within_limit(fit) is True
    assert GrowthLimit.parse_limit("polynomial:1").is_fit_within_limit(fit) is None
    assert GrowthLimit.parse_limit("polynomial:0.5").is_fit_within_limit(fit) is False


@pytest.mark.parametrize(
    "function",
    [
        lambda n: 20 + 10 / (n + 1),
        lambda n: 20 - 10 / (n + 1),
        lambda n: 5 + 3 * 0.8**n,
        lambda n: 64 * n / (n + 1),
        lambda n: 9 - 5 * 0.7**n,
    ],
)
def test_convergent_cost_is_constant(function):
    assert fit_growth(SMALL_SIZES, map(function, SMALL_SIZES)).growth == "constant"


@pytest.mark.parametrize("function", [lambda n: 11**n + 10 * 10**n, lambda n: 4**n + 20 * 3**n])
def test_sum_of_two_exponentials_is_exponential_or_undecided(function):
    assert fit_growth(SMALL_SIZES, map(function, SMALL_SIZES)).growth in ("exponential", None)


def test_true_class_remains_a_candidate_despite_outlier_at_last_size():
    sizes = range(4, 16)
    costs = add_noise([50 * n**3 for n in sizes], 0.01, seed=0)
    costs[-1] *= 3
    assert "polynomial" in fit_growth(sizes, costs).candidate_names


def test_cost_that_doubles_at_every_second_size_is_exponential():
    sizes = range(1, 21)
    assert fit_growth(sizes, [2 ** (n // 2) + 1 for n in sizes]).growth == "exponential"


def test_single_size_is_described_in_the_singular():
    assert str(fit_growth([7], [1])).startswith("undecided at the size 7:")


def test_suggested_sizes_decide_an_ambiguous_series():
    def measure_costs(sizes):
        return add_noise([10 * 1.5**n for n in sizes], 0.05, seed=0)

    sizes = [2, 3, 4, 5, 6]
    fit = fit_growth(sizes, measure_costs(sizes))
    assert {"polynomial", "exponential"} <= set(fit.candidate_names)
    assert min(fit.suggested_sizes) > sizes[-1]
    sizes += fit.suggested_sizes
    assert fit_growth(sizes, measure_costs(sizes)).growth == "exponential"


@pytest.mark.parametrize(
    ("sizes", "costs", "expected_class"),
    [
        ([3, 1, 2, 4], [27, 1, 8, 64], "polynomial"),
        (range(8), [n * (n - 1) for n in range(8)], "polynomial"),
        ([1, 2, 3], [0, 0, 0], "constant"),
        ([1, 2], [1, 4], None),
        ([], [], None),
        (SMALL_SIZES, [10 ** (n % 2 * 3) for n in SMALL_SIZES], None),
    ],
)
def test_irregular_series_has_expected_class_or_is_undecided(sizes, costs, expected_class):
    fit = fit_growth(sizes, costs)
    assert fit.growth == expected_class
    assert str(fit).startswith(expected_class or "undecided")


@pytest.mark.parametrize(
    ("sizes", "costs", "message_pattern"),
    [
        ([1, 2], [1], "2 sizes and 1 costs"),
        ([1, 1], [1, 1], "distinct"),
        ("123", [1, 2, 3], "must be integers"),
        ([1.5], [1], "size"),
        (range(10**12), [], "at most 10,000"),
        *(([1], [cost], "cost at size 1") for cost in (nan, inf, -1, None, "3", True)),
    ],
)
def test_invalid_points_raise_input_error(sizes, costs, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        fit_growth(sizes, costs)
