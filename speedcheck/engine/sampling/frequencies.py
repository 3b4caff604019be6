"""Confidence intervals for the distribution that `sample` draws from, by counting its sequences."""

from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from speedcheck.engine.priors.monte_carlo.confidence_sequence import Sums
from speedcheck.engine.sampling.sequences import sample_lines
from speedcheck.engine.seeds import Seed
from speedcheck.model.exact import ONE, ZERO, Q
from speedcheck.model.interval import Interval, log2
from speedcheck.model.validation import validate_integer

#: The one-sided bounds behind one interval of `bound_proportion`: two for each outcome.
_BOUNDS_PER_PROPORTION = 4


@dataclass(frozen=True)
class PrefixCounts:
    """The prefix frequencies of independently sampled sequences.

    Attributes:
        sample_count: The number of sequences.
        counts_by_prefix: The number of sequences that start with each string.
    """

    sample_count: int
    counts_by_prefix: Counter[str]

    def bound_conditional(self, x: str, risk: Q) -> Interval:
        """Return bounds on the probability that 1 follows `x`, in a sequence that continues.

        They fail with probability at most `risk`.
        """
        return bound_proportion(
            self.counts_by_prefix[x + "1"], self.counts_by_prefix[x + "0"], risk
        )

    def bound_excess_loss(self, x: str, model_probability: Q, risk: Q) -> Interval:
        """Return bounds on the expected log loss above the optimum, for the bit after `x`.

        That loss, in bits, is the probability that a sequence continues after `x`, times the
        divergence of the true conditional from a model that gives `model_probability` to a 1.
        The bounds fail with probability at most `risk`.
        """
        continued_count = self.counts_by_prefix[x + "0"] + self.counts_by_prefix[x + "1"]
        continuation_mass = bound_proportion(
            continued_count, self.sample_count - continued_count, risk / 2
        )
        conditional = self.bound_conditional(x, risk / 2)
        # The divergence is convex in the conditional, and is 0 at `model_probability`.
        nearest_conditional = min(max(model_probability, conditional.lower), conditional.upper)
        min_divergence = max(
            ZERO, _compute_divergence(nearest_conditional, model_probability).lower
        )
        max_divergence = max(
            _compute_divergence(endpoint, model_probability).upper
            for endpoint in (conditional.lower, conditional.upper)
        )
        return Interval(
            continuation_mass.lower * min_divergence, continuation_mass.upper * max_divergence
        )


def count_prefixes(
    sample_count: int, min_length: int, max_length: int, steps: int, seed: Seed
) -> PrefixCounts:
    """Return the counts of the prefixes of `min_length` to `max_length` bits in a new sample.

    The sample has `sample_count` sequences, drawn with the step limit `steps` and `seed`. Raise
    `InputError` if `sample_count`, `max_length`, `steps` or `seed` is out of range.
    """
    sample_count = validate_integer("sample_count", sample_count, 1)
    counts_by_sequence: Counter[str] = Counter()
    for block in sample_lines(sample_count, length=max_length, steps=steps, seed=seed):
        counts_by_sequence.update(block.splitlines())
    counts_by_prefix: Counter[str] = Counter()
    for sequence, occurrence_count in counts_by_sequence.items():
        for length in range(min_length, len(sequence) + 1):
            counts_by_prefix[sequence[:length]] += occurrence_count
    return PrefixCounts(sample_count, counts_by_prefix)


@lru_cache(maxsize=4096)  # Most long strings have the same small counts.
def bound_proportion(success_count: int, failure_count: int, risk: Q) -> Interval:
    """Return a confidence interval for the probability of success in independent trials.

    It excludes the true value with probability at most `risk`, and is [0, 1] without trials.
    The confidence sequence is tightest for the rarer outcome, so the intervals from
    `success_count` and from `failure_count` are intersected.
    """
    trial_count = success_count + failure_count
    if trial_count == 0:
        return Interval(ZERO, ONE)
    side_risk = risk / _BOUNDS_PER_PROPORTION
    # Each sample is 0 or 1, and so equals its square.
    success_sums = Sums(sampled=Q(success_count), squares=Q(success_count))
    failure_sums = Sums(sampled=Q(failure_count), squares=Q(failure_count))
    min_expected_count = max(
        success_sums.compute_lower_bound(side_risk),
        trial_count - failure_sums.compute_upper_bound(side_risk),
    )
    max_expected_count = min(
        success_sums.compute_upper_bound(side_risk),
        trial_count - failure_sums.compute_lower_bound(side_risk),
    )
    return Interval(min_expected_count / trial_count, max_expected_count / trial_count)


def _compute_divergence(true_probability: Q, model_probability: Q) -> Interval:
    """Return bounds on the KL divergence D(true ‖ model) in bits, from their probabilities of 1."""
    mass_pairs = (
        (true_probability, model_probability),
        (1 - true_probability, 1 - model_probability),
    )
    terms = (mass * log2(mass / model_mass) for mass, model_mass in mass_pairs if mass)
    return sum(terms, Interval.of(0))
