"""Bounds on the distribution that `sample` draws from, as a ground truth for models."""

import math
from collections.abc import Callable

from speedcheck.engine.defaults import DEFAULT_EPS, DEFAULT_SAMPLE_STEPS, DEFAULT_SEED
from speedcheck.engine.priors.api import parse_confidence, parse_target
from speedcheck.engine.priors.branch_and_bound.base import MAX_TARGET_DEPTH, Targets
from speedcheck.engine.priors.branch_and_bound.bittape import ROUNDING_ERROR, BitTapeSearch
from speedcheck.engine.priors.branch_and_bound.estimator import compute_distance, prepare_deepening
from speedcheck.engine.priors.branch_and_bound.iterative_deepening import IterativeDeepening
from speedcheck.engine.sampling.frequencies import count_prefixes
from speedcheck.engine.sampling.sequences import MAX_STEPS
from speedcheck.engine.scheduler import TaskScheduler
from speedcheck.engine.seeds import Seed
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, ZERO, Exact, Q, rational
from speedcheck.model.interval import Interval, log2
from speedcheck.model.priors import M
from speedcheck.model.strings import Bits, strings_of, strings_up_to
from speedcheck.model.validation import describe_value, validate_callable, validate_integer

__all__ = ["bound_conditionals", "score_model"]

DEFAULT_MAX_WORK = 10**8
DEFAULT_SAMPLE_COUNT = 4_000_000
# Exceeds the floating-point error in the search's sums of masses, which total at most 1.
TOTAL_ROUNDING_MARGIN = Q(4 * ROUNDING_ERROR)


def bound_conditionals(
    x: Bits,
    *,
    steps: int = DEFAULT_SAMPLE_STEPS,
    max_work: int = DEFAULT_MAX_WORK,
    confidence: Exact | float | None = None,
    sample_count: int = DEFAULT_SAMPLE_COUNT,
    seed: Seed = DEFAULT_SEED,
) -> dict[str, Interval]:
    """Return bounds on the probability of each next bit, if a sample continues after `x`.

    The keys are "0" and "1". For the bit b, the probability is M_T(xb) / (M_T(x0) + M_T(x1)), where
    T is `steps`.

    Args:
        x: The observed bits.
        steps: The step limit that `sample` was given.
        max_work: The search's work limit, unused with `confidence`. More gives narrower bounds.
        confidence: If given, such as 0.999, the bounds come from counting sampled sequences. They
            hold with at least this probability instead of always, and are usually narrower.
        sample_count: The number of sequences for `confidence`. More give narrower bounds.
        seed: The seed for `confidence`: an integer or a numpy `Generator`.

    Raises:
        InputError: If `x` is not a string of bits, or an argument that is used is out of range.
    """
    x = parse_target(x)
    if confidence is not None:
        risk = 1 - parse_confidence(confidence)
        prefix_counts = count_prefixes(sample_count, len(x) + 1, len(x) + 1, steps, seed)
        conditional = prefix_counts.bound_conditional(x, risk)
        return {"0": 1 - conditional, "1": conditional}
    masses = _search_masses(Targets(x, depth=1), steps, max_work).get_intervals()

    def compute_ratio(mass: Q, other_mass: Q) -> Q:
        return mass / (mass + other_mass) if mass else ZERO

    return {
        bit: Interval(
            compute_ratio(masses[x + bit].lower, masses[x + other_bit].upper),
            compute_ratio(masses[x + bit].upper, masses[x + other_bit].lower),
        )
        for bit, other_bit in (("0", "1"), ("1", "0"))
    }


def score_model(
    model: Callable[[str], float],
    length: int = 8,
    *,
    steps: int = DEFAULT_SAMPLE_STEPS,
    max_work: int = DEFAULT_MAX_WORK,
    confidence: Exact | float | None = None,
    sample_count: int = DEFAULT_SAMPLE_COUNT,
    seed: Seed = DEFAULT_SEED,
) -> Interval:
    """Return bounds on a model's expected log loss above the optimum, in bits per sequence.

    The loss is over the first `length` bits, and is 0 after a sequence ends.

    Args:
        model: Maps a string of bits to the probability that 1 is next, strictly between 0 and 1.
        length: The number of positions that are scored, at most 14.
        steps: The step limit that `sample` was given.
        max_work: The search's work limit, unused with `confidence`. More gives narrower bounds.
        confidence: If given, such as 0.999, the bounds come from counting sampled sequences. They
            hold with at least this probability instead of always, and are usually narrower.
        sample_count: The number of sequences for `confidence`. More give narrower bounds.
        seed: The seed for `confidence`: an integer or a numpy `Generator`.

    Raises:
        InputError: If an argument that is used is invalid, or `model` does not return a number in
            (0, 1).
    """
    validate_callable("model", model, "lambda x: 0.5")
    length = validate_integer("length", length, 1, MAX_TARGET_DEPTH)
    if confidence is None:
        return _certify_score(model, length, steps, max_work)
    prefixes = list(strings_up_to(length - 1))
    prefix_risk = (1 - parse_confidence(confidence)) / len(prefixes)
    prefix_counts = count_prefixes(sample_count, 1, length, steps, seed)
    score = Interval.of(0)
    for x in prefixes:
        _, one_probability = _call_model(model, x)
        score += prefix_counts.bound_excess_loss(x, one_probability, prefix_risk)
    return score


def _certify_score(
    model: Callable[[str], float], length: int, steps: int, max_work: int
) -> Interval:
    """Return certified bounds on the excess log loss of `model` over the first `length` bits.

    The masses of M_T, where T is `steps`, come from a search with the work limit `max_work`.
    """
    deepening = _search_masses(Targets("", length), steps, max_work)
    masses = deepening.get_intervals()
    # The masses of the strings of one length exceed their lower bounds by at most this in total.
    total_width = Q(deepening.total_width) + TOTAL_ROUNDING_MARGIN
    lower_bound = ZERO
    upper_bound = ZERO
    for position in range(length):
        increase_rates = []  # for each string, the maximum increase per unit of mass, and its width
        decrease_rates = []  # likewise, the maximum decrease
        for x in strings_of(position):
            probabilities = _call_model(model, x)
            intervals = (masses[x + "0"], masses[x + "1"])
            known_mass = intervals[0].lower + intervals[1].lower
            unresolved_mass = intervals[0].width + intervals[1].width
            for interval, probability in zip(intervals, probabilities, strict=True):
                # The excess loss is subadditive in the masses, which gives the upper bound.
                if interval.lower:
                    known_probability = interval.lower / known_mass
                    upper_bound += interval.lower * log2(known_probability / probability).upper
                increase_rates.append((log2(1 / probability).upper, interval.width))
                # By Gibbs' inequality, any reference distribution gives a lower bound.
                reference_mass = interval.lower + unresolved_mass * probability
                reference_probability = reference_mass / (known_mass + unresolved_mass)
                log_ratio = log2(reference_probability / probability).lower
                lower_bound += interval.lower * log_ratio
                decrease_rates.append((max(-log_ratio, ZERO), interval.width))
        upper_bound += _solve_fractional_knapsack(increase_rates, total_width)
        lower_bound -= _solve_fractional_knapsack(decrease_rates, total_width)
    return Interval(max(lower_bound, ZERO), upper_bound)


def _search_masses(targets: Targets, steps: int, max_work: int) -> IterativeDeepening:
    """Search for M_T at `targets`, where T is `steps`, and return the finished search.

    It stops at a relative width of `DEFAULT_EPS`², or after `max_work` steps of work.
    An interrupted search raises `KeyboardInterrupt`.
    """
    search = BitTapeSearch(M, targets, time_limit=validate_integer("steps", steps, 1, MAX_STEPS))
    max_work = validate_integer("max_work", max_work, 1)
    scheduler = TaskScheduler(math.inf, workers=1)
    deepening = prepare_deepening(search, scheduler)
    eps = rational(DEFAULT_EPS) ** 2
    with scheduler:
        for _ in deepening.run_passes(lambda: compute_distance(deepening, eps), max_work):
            pass
    if scheduler.interrupted:
        raise KeyboardInterrupt
    return deepening


def _call_model(model: Callable[[str], float], x: str) -> tuple[Q, Q]:
    """Return the exact probabilities that `model` gives to 0 and to 1 after `x`.

    Raise `InputError` unless `model(x)` is a number strictly between 0 and 1.
    """
    prediction = model(x)
    try:
        probability = float(prediction)
    except TypeError, ValueError:
        raise InputError(
            f"model({x!r}) must be one number, the probability of 1, "
            f"got {describe_value(prediction)}"
        ) from None
    if not 0 < probability < 1:
        raise InputError(f"model({x!r}) must be strictly between 0 and 1, got {probability}")
    return ONE - Q(probability), Q(probability)


def _solve_fractional_knapsack(items: list[tuple[Q, Q]], capacity: Q) -> Q:
    """Return the maximum of Σ rate · amount, where the amounts sum to at most `capacity`.

    Each of `items` is a nonnegative rate, and the maximum amount at that rate.
    """
    total_value = ZERO
    for rate, max_amount in sorted(items, reverse=True):
        amount = min(max_amount, capacity)
        total_value += rate * amount
        capacity -= amount
    return total_value
