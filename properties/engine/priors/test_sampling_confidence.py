"""The generic Monte Carlo pass bounds the exact priors of generated finite machines."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speedcheck.engine.priors.monte_carlo import generic
from speedcheck.engine.priors.monte_carlo.base import Pass
from speedcheck.model import PRIORS, Fast, Interval
from tests.engine.priors.helpers import HashMachine, estimate_prior


@pytest.mark.parametrize("prior", PRIORS)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.text("01", min_size=1, max_size=3), st.integers(0, 14))
def test_certified_interval_of_a_pass_contains_the_prior(prior, key, x, level):
    machine = HashMachine(key, max_steps=10)
    expected = PRIORS[prior](Fast(machine, None, x))(x)
    result = generic.explore_pass(Pass(machine, x, prior, 2**level, seed=key))
    assert expected in result.compute_certified_interval()
    assert result.upper_sums.squares <= result.upper_sums.sampled <= result.sample_count


@pytest.mark.parametrize("prior", PRIORS)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6), st.text("01", min_size=1, max_size=3))
def test_estimate_on_a_finite_machine_converges_to_the_exact_prior(prior, key, x):
    machine = HashMachine(key, max_steps=10)
    expected = PRIORS[prior](Fast(machine, None, x))(x)
    assert estimate_prior(machine, x, prior).interval == Interval.of(expected)
