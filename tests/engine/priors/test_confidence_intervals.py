"""The confidence sequence, and the generic pass on machines whose priors are known exactly."""

from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import numpy as np
import pytest

from speedcheck.engine.priors.monte_carlo import generic
from speedcheck.engine.priors.monte_carlo.base import Pass, Tally
from speedcheck.engine.priors.monte_carlo.confidence_sequence import Sums
from speedcheck.model import PRIORS, BitTape, Fast, InputError, Interval, Q, Read, Step, Stop
from tests.engine.priors.helpers import CONFIDENCE, HashMachine, estimate_prior

parametrize_priors = pytest.mark.parametrize("prior", PRIORS)
CYCLE_LENGTH = 5  # of a `DelayedPrinter` that never prints
NORMAL_QUANTILE_90 = 1.282


@dataclass(frozen=True)
class EchoMachine:
    """Prints each input bit in the step that reads it."""

    def start(self):
        """Return the only state."""
        return "initial"

    def step(self, state):
        """Return a read that prints its bit and stays in `state`."""
        return Read(Step(state, "0"), Step(state, "1"))


@dataclass(frozen=True)
class DelayedPrinter:
    """Prints 1 at time 1 on input 0, and at `print_time` on input 1, or never if that is None."""

    print_time: int | None

    def start(self):
        """Return the time 0."""
        return 0

    def step(self, time):
        """Return a read at `time` 0, and later a step that advances the time or cycles.

        The step that reaches `print_time` prints 1.
        """
        if time == 0:
            return Read(Step(Stop.HALTED, "1"), Step(1))
        if self.print_time is None:
            return Step(time % CYCLE_LENGTH + 1)
        return Step(time + 1, "1" if time + 1 == self.print_time else "")


def compute_failure_probability(is_violated, p, max_sample_count):
    """Return the probability that `is_violated(sums, mean)` holds within `max_sample_count` draws.

    The samples are Bernoulli(`p`), and `mean` is the expected value of their sum.
    """
    probability_by_sum = {0: Q(1)}  # of the sample sequences with no violation so far
    for sample_count in range(1, max_sample_count + 1):
        next_probabilities = Counter()
        for sample_sum, probability in probability_by_sum.items():
            next_probabilities[sample_sum] += probability * (1 - p)
            next_probabilities[sample_sum + 1] += probability * p
        probability_by_sum = {
            sample_sum: probability
            for sample_sum, probability in next_probabilities.items()
            if not is_violated(Sums(Q(0), Q(sample_sum), Q(sample_sum)), sample_count * p)
        }
    return 1 - sum(probability_by_sum.values())


@pytest.mark.parametrize("p", [Q(1, 50), Q(1, 4), Q(9, 10)])
def test_each_bound_fails_with_probability_at_most_risk(p):
    risk = Q(1, 10)

    def is_lower_bound_violated(sums, mean):
        return sums.compute_lower_bound(risk) > mean

    def is_upper_bound_violated(sums, mean):
        return sums.compute_upper_bound(risk) < mean

    assert compute_failure_probability(is_lower_bound_violated, p, 120) <= risk
    assert compute_failure_probability(is_upper_bound_violated, p, 120) <= risk


def test_normal_approximation_exceeds_error_rate():
    def is_violated(sums, mean):
        return sums.sampled + NORMAL_QUANTILE_90 * float(sums.squares) ** 0.5 < mean

    assert compute_failure_probability(is_violated, Q(1, 4), 120) > Q(1, 10)


@pytest.mark.parametrize("scale", [Q(1), Q(1, 2**5000)])
def test_the_lower_margin_is_a_few_standard_errors_at_any_magnitude(scale):
    sums = Sums(Q(0), 10**6 * scale, 10**6 * scale**2)
    assert 4000 * scale < sums.sampled - sums.compute_lower_bound(Q(1, 10**6)) < 9000 * scale


@parametrize_priors
def test_coarse_passes_cover_the_prior_throughout_for_90_percent_of_seeds(prior):
    machine = HashMachine(4)
    x = "01"
    seed_count = 40
    expected = PRIORS[prior](Fast(machine, None, x))(x)
    resolution = 2 ** (int(1 / expected).bit_length() - 1)
    failure_count = 0
    pooled_tally = Tally()
    for seed in range(seed_count):
        tally = Tally()
        has_failed = False
        for index in range(50):
            tally += generic.explore_pass(Pass(machine, x, prior, resolution, seed, index))
            has_failed |= expected not in tally.compute_confidence_interval(Q(9, 10))
        failure_count += has_failed
        pooled_tally += tally
    assert failure_count <= seed_count / 10
    # The coverage is nontrivial only if a substantial fraction of the mass is sampled.
    assert pooled_tally.lower_sums.sampled > pooled_tally.lower_sums.exact / 4
    pooled_interval = pooled_tally.compute_confidence_interval(CONFIDENCE)
    assert expected in pooled_interval
    assert pooled_interval.width < expected / 2


@parametrize_priors
@pytest.mark.parametrize("print_time", [None, 3000, 10**9])
def test_runs_that_are_cut_off_count_in_the_upper_bound(prior, print_time, monkeypatch):
    monkeypatch.setattr(generic, "MAX_RUN_STEPS", 4096)
    weight = PRIORS[prior].weight
    expected = weight(1, 1) + (weight(1, print_time) if print_time else 0)
    result = estimate_prior(DelayedPrinter(print_time), "1", prior)
    assert expected in result.interval
    assert result.reached == (print_time != 10**9)
    assert result.work < 10**6  # the search stops once no pass can narrow the interval


@parametrize_priors
def test_forced_reads_give_exact_masses_below_the_smallest_double(prior):
    x = "0110" * 300
    assert estimate_prior(EchoMachine(), x, prior).interval == Interval.of(
        PRIORS[prior].weight(len(x), len(x))
    )


def test_array_states_are_supported():
    class ArrayCounter:
        def start(self):
            return np.zeros(2)

        def step(self, state):
            return Step(state + 1, "1" if state[0] == 99 else "")

    assert estimate_prior(ArrayCounter(), "1", "kt").interval == Interval.of(Q(1, 100))


def test_seed_determines_the_result_on_threads_and_processes():
    def run_search(seed, **options):
        """Return the bounds and the work of a search with `seed`, asserting that it converges."""
        result = estimate_prior(BitTape(), "011010", "kt", Q(1, 40), seed, **options)
        assert result.reached and result.kind == "confidence"
        return result.lower, result.upper, result.work

    expected = run_search(1)
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        assert expected == run_search(1, workers=3) == run_search(1, executor=executor)
    assert expected != run_search(2)


def test_negative_seed_is_rejected():
    with pytest.raises(InputError, match="seed must be at least 0"):
        estimate_prior(EchoMachine(), "1", "kt", seed=-1)
