"""The Monte Carlo passes on BitTape agree with literal FAST and with independent results."""

import random

import pytest

from speedcheck.engine.priors.monte_carlo import bittape
from speedcheck.engine.priors.monte_carlo.base import Pass, Tally
from speedcheck.model import (
    PRIORS,
    BitTape,
    Fast,
    Interval,
    Q,
    strings_up_to,
    two_to,
)
from tests.engine.priors.helpers import (
    CONFIDENCE,
    compute_kernel_times,
)


def test_a_return_to_discarded_cells_is_cut_off_and_not_dropped():
    assert compute_kernel_times("+" + ">" * 70 + "<" * 70 + ".", "1", 1000) == ({}, True)
    assert compute_kernel_times("+" + ">" * 70 + "<" * 40 + ".", "0", 1000) == ({447: 1}, False)


def run_passes(x, prior, level, pass_count=1):
    """Return the total tally of `pass_count` passes for `prior` at `x`, at resolution 2^`level`."""
    tasks = (
        Pass(BitTape(), x, prior, 2**level, seed=0, index=index) for index in range(pass_count)
    )
    return sum(map(bittape.explore_pass, tasks), Tally())


@pytest.mark.parametrize("prior", PRIORS)
def test_passes_agree_with_literal_fast(prior):
    literal_prior = PRIORS[prior](Fast(BitTape(), 16))
    level = {"fast": 26, "kt": 18, "solomonoff": 13}[prior]
    for x in list(strings_up_to(3))[1:]:
        tally = run_passes(x, prior, level)
        certified_interval = tally.compute_certified_interval()
        assert certified_interval.meets(literal_prior.bounds(x))
        assert certified_interval.lower >= literal_prior(x) * Q(99, 100)
        assert tally.upper_sums.squares <= tally.upper_sums.sampled <= tally.sample_count
        coarse_tally = run_passes(x, prior, 9, pass_count=20)
        assert coarse_tally.compute_confidence_interval(CONFIDENCE).meets(certified_interval)


@pytest.mark.parametrize(
    ("x", "lower", "upper"),
    [
        ("0", "0.03152013", "0.03152031"),
        ("1", "2.624058e-4", "2.624074e-4"),
        ("01", "1.681404e-5", "1.681415e-5"),
        ("0110", "5.02668e-7", "5.02691e-7"),
        ("00000000", "2.693672e-4", "2.693688e-4"),
    ],
)
def test_s_fast_interval_overlaps_an_independent_search(x, lower, upper):
    result = run_passes(x, "fast", 38, pass_count=3).compute_confidence_interval(CONFIDENCE)
    assert result.meets(Interval(lower, upper))
    assert result.width < result.lower / 1000


@pytest.mark.parametrize(
    ("x", "mean", "reference_error"),
    [
        ("0", 0.092919, 1.2e-5),
        ("1", 0.0070117, 2.3e-6),
        ("01", 0.0029546, 3.4e-6),
        ("0110", 3.1602e-4, 2.3e-7),
        ("01101001", 5.05e-6, 8.5e-8),
        ("010101010101", 2.4926e-4, 5.7e-7),
        ("0101010101010", 2.3204e-4, 5.4e-7),
        ("0101010101011", 2.86e-7, 2e-8),
    ],
)
def test_s_kt_matches_independent_plain_sampling(x, mean, reference_error):
    result = run_passes(x, "kt", 24, pass_count=3)
    estimate = float((result.lower_sums.exact + result.lower_sums.sampled) / result.resolution)
    standard_error = float(result.lower_sums.squares) ** 0.5 / result.resolution
    assert standard_error < 2 * reference_error
    assert abs(estimate - mean) < 4 * (reference_error**2 + standard_error**2) ** 0.5


def test_lower_step_limit_widens_interval(monkeypatch):
    default_interval = run_passes("0110", "kt", 22).compute_confidence_interval(CONFIDENCE)
    monkeypatch.setattr(bittape, "MAX_RUN_STEPS", 16)
    limited_interval = run_passes("0110", "kt", 22).compute_confidence_interval(CONFIDENCE)
    assert (
        limited_interval.lower
        < default_interval.lower
        < default_interval.upper
        < limited_interval.upper
    )


def test_ten_thousand_random_bits_have_at_least_the_mass_of_the_copy_program():
    x = f"{random.Random(0).getrandbits(10_000):010000b}"
    copy_mass = two_to(-8 - len(x)) / (3 * len(x) + 7)  # `,.]`
    assert copy_mass <= run_passes(x, "kt", 28).compute_certified_interval().lower < 8 * copy_mass
