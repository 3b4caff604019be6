"""The bounds on the sampled distribution, against the model's literal FAST."""

import math
from functools import cache

import pytest

from speedcheck.engine.sampling.distribution import bound_conditionals, score_model
from speedcheck.engine.sampling.frequencies import bound_proportion
from speedcheck.model import BitTape, Fast, InputError, Q, strings_up_to, two_to

MAX_STEPS = 10
SAMPLING_OPTIONS = {"confidence": 0.999, "sample_count": 200_000}
#: The options of each method, with the maximum width of its score.
METHODS = [({"max_work": 1}, math.inf), ({"max_work": 10**6}, 1e-3), (SAMPLING_OPTIONS, 0.03)]


@cache
def compute_exact_masses():
    """Return M_T, for T = `MAX_STEPS`, at each string of up to 3 bits."""
    search = Fast(BitTape(), MAX_STEPS + 4)  # enough phases for every run of MAX_STEPS steps
    return {
        x: sum(
            two_to(-len(computation.program))
            for computation in search.computations(x)
            if computation.time <= MAX_STEPS
        )
        for x in strings_up_to(3)
    }


def list_exact_conditionals():
    """Return (x, bit, mass of x + bit, conditional probability) wherever that mass is positive."""
    masses = compute_exact_masses()
    return [
        (x, bit, masses[x + bit], masses[x + bit] / (masses[x + "0"] + masses[x + "1"]))
        for x in strings_up_to(2)
        for bit in "01"
        if masses[x + bit]
    ]


@pytest.mark.parametrize("options", [options for options, _ in METHODS])
def test_conditionals_contain_the_exact_values(options):
    for x, bit, _, conditional in list_exact_conditionals():
        assert conditional in bound_conditionals(x, steps=MAX_STEPS, **options)[bit]


@pytest.mark.parametrize(("options", "max_width"), METHODS)
def test_score_contains_the_exact_value(options, max_width):
    probabilities = {"0": 0.75, "1": 0.25}
    expected_score = sum(
        float(mass) * math.log2(conditional / probabilities[bit])
        for _, bit, mass, conditional in list_exact_conditionals()
    )
    score = score_model(lambda x: probabilities["1"], 3, steps=MAX_STEPS, **options)
    assert float(score.lower) <= expected_score <= float(score.upper)
    assert float(score.width) < max_width


def test_sampled_and_certified_scores_overlap_at_the_default_step_limit():
    certified_score = score_model(lambda x: 0.5, 2, max_work=10**6)
    assert score_model(lambda x: 0.5, 2, **SAMPLING_OPTIONS).meets(certified_score)


@pytest.mark.parametrize("probability", [Q(1, 100), Q(1, 3), Q(9, 10)])
def test_proportion_interval_excludes_the_true_value_with_at_most_the_given_risk(probability):
    trial_count = 200
    risk = Q(1, 5)
    miss_probability = sum(
        math.comb(trial_count, k) * probability**k * (1 - probability) ** (trial_count - k)
        for k in range(trial_count + 1)
        if probability not in bound_proportion(k, trial_count - k, risk)
    )
    assert 0 < miss_probability <= risk


def test_sampled_conditional_of_an_unobserved_prefix_is_the_unit_interval():
    conditionals = bound_conditionals("0101", steps=3, confidence=0.9, sample_count=100)
    assert [(conditionals[bit].lower, conditionals[bit].upper) for bit in "01"] == [(0, 1), (0, 1)]


@pytest.mark.parametrize("options", [{"max_work": 1}, {"confidence": 0.9, "sample_count": 10}])
@pytest.mark.parametrize(
    ("model", "message"),
    [
        (0.5, "must be a function"),
        (lambda x: None, "must be one number"),
        (lambda x: [0.5, 0.5], "must be one number"),
        (lambda x: 1, "strictly between 0 and 1"),
        (lambda x: math.nan, "strictly between 0 and 1"),
    ],
)
def test_model_that_returns_no_probability_is_rejected(model, message, options):
    with pytest.raises(InputError, match=message):
        score_model(model, 2, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"confidence": 95}, "confidence"), ({"confidence": 0.9, "sample_count": 0}, "sample_count")],
)
def test_invalid_sampling_option_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        score_model(lambda x: 0.5, **options)
