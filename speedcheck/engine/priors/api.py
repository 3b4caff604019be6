"""The three queries on a prior: one string, the next bit, and every short string."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from typing import Any

from speedcheck.engine.defaults import DEFAULT_EPS, DEFAULT_PRIOR, DEFAULT_SECONDS, DEFAULT_SEED
from speedcheck.engine.priors.results import Bound, Prediction, Table
from speedcheck.engine.scheduler import TaskScheduler
from speedcheck.engine.seeds import Seed, resolve_seed
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Exact, Q
from speedcheck.model.interval import Interval
from speedcheck.model.machines.bittape import BitTape
from speedcheck.model.machines.machine import Machine
from speedcheck.model.priors import PRIORS, Prior, prior_named
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import parse_number, validate_integer
lazy from speedcheck.engine.priors.branch_and_bound.base import (
    MAX_STEM_LENGTH,
    MAX_TARGET_DEPTH,
    Targets,
)
lazy from speedcheck.engine.priors.branch_and_bound.estimator import (
    compute_distance,
    create_search,
    find_widest_target,
    has_kernel,
    prepare_deepening,
)
lazy from speedcheck.engine.priors.monte_carlo.estimator import MonteCarloEstimator

_BITTAPE = BitTape()


def bound(
    x: Bits,
    prior: str | type[Prior] = DEFAULT_PRIOR,
    *,
    eps: Exact | float = DEFAULT_EPS,
    seconds: float = DEFAULT_SECONDS,
    machine: Machine = _BITTAPE,
    workers: int | None = None,
    executor: Executor | None = None,
    confidence: Exact | float | None = None,
    seed: Seed = DEFAULT_SEED,
    max_work: int | None = None,
    on_progress: Callable[[Bound], None] | None = None,
) -> Bound:
    """Bound the value of a prior at `x`.

    The search ends when upper − lower ≤ eps · lower. After `seconds`, `max_work`, Ctrl-C or the
    loss of its workers, or once it cannot narrow the interval, it returns the bounds so far.

    Args:
        x: The string, of at most 100,000 bits.
        prior: "fast", "kt" or "solomonoff"; a symbol such as "S_Kt"; or a class such as `SKt`.
        eps: The relative precision.
        seconds: The timeout, which excludes imports and compilation.
        machine: The reference machine.
        workers: The number of concurrent tasks. The default is the CPU count, or 1 for a machine
            that is interpreted in this process.
        executor: Where the tasks run. The default is a thread pool.
        confidence: If given, the search samples programs, and the interval contains the value with
            at least this probability. By default, or if `x` is empty, the interval is certified.
        seed: An integer or a numpy `Generator`. It is ignored unless the search samples.
        max_work: Stop at the first update of the bounds after this many steps. Unlike `seconds`,
            it gives the same result in every run with the same number of workers.
        on_progress: Called with the result so far, at most 20 times a second.

    Returns:
        The interval, with the cost of the search and whether it reached `eps`.

    Raises:
        InputError: If an argument is invalid, or `machine` is not pure.

    >>> result = bound("0110", eps=1e-6)
    >>> result.reached, f"{float(result):.4e}"
    (True, '5.0267e-07')
    """
    x = parse_target(x)
    prior_class = _parse_prior(prior)
    tolerance = parse_positive_number("eps", eps)
    confidence_level = None if confidence is None else parse_confidence(confidence)
    work_limit = _parse_work_limit(max_work)
    scheduler = _create_scheduler(machine, seconds, workers, executor)

    def build_result(interval: Interval, work: int, confidence: Q | None = None) -> Bound:
        """Return the `Bound` for `interval` after `work` steps, at `confidence` or certified."""
        effort = get_effort_fields(scheduler, work)
        return Bound(
            x=x,
            prior=prior_class.name,
            interval=interval,
            eps=tolerance,
            confidence=confidence,
            **effort,
        )

    if confidence_level is not None and x:  # Every prior is exactly 1 at the empty string.
        sampler = MonteCarloEstimator(
            machine, prior_class.name, x, confidence_level, resolve_seed(seed), scheduler
        )
        with scheduler:
            for _ in sampler.run_passes(tolerance, work_limit):
                if on_progress is not None:
                    on_progress(build_result(sampler.interval, sampler.work, confidence_level))
            return build_result(sampler.interval, sampler.work, confidence_level)

    deepening = prepare_deepening(create_search(machine, prior_class, Targets(x)), scheduler)
    with scheduler:
        for _ in deepening.run_passes(lambda: compute_distance(deepening, tolerance), work_limit):
            if on_progress is not None:
                on_progress(build_result(deepening.get_interval(1), deepening.work))
        return build_result(deepening.get_interval(1), deepening.work)


def predict(
    x: Bits,
    prior: str | type[Prior] = DEFAULT_PRIOR,
    *,
    seconds: float = DEFAULT_SECONDS,
    machine: Machine = _BITTAPE,
    workers: int | None = None,
    executor: Executor | None = None,
    max_work: int | None = None,
    on_progress: Callable[[Prediction], None] | None = None,
) -> Prediction:
    """Return certified bounds on S(xb)/S(x) for both bits b, where S is `prior`.

    The search ends when the two intervals are disjoint, or as in `bound`, whose arguments it takes.

    Raises:
        InputError: If an argument is invalid, `machine` is not pure, or it never prints `x`.

    >>> predict("010101").prediction
    '0'
    """
    x = parse_target(x)
    prior_class = _parse_prior(prior)
    work_limit = _parse_work_limit(max_work)
    scheduler = _create_scheduler(machine, seconds, workers, executor)
    search = create_search(machine, prior_class, Targets(x, depth=1))
    deepening = prepare_deepening(search, scheduler)

    def build_result() -> Prediction:
        """Return the current bounds. Raise `InputError` if `x` is known to have mass 0."""
        masses = deepening.get_intervals()
        if not masses[x].upper:
            raise InputError("the machine never prints x, so no bit can follow it")
        ratios = {bit: divide_masses(masses[x + bit], masses[x]) for bit in "01"}
        effort = get_effort_fields(scheduler, deepening.work)
        return Prediction(x=x, prior=prior_class.name, next=ratios, **effort)

    def compute_prediction_distance() -> float:
        """Return 0 if the next bit is decided, and infinity otherwise."""
        return math.inf if build_result().prediction is None else 0

    with scheduler:
        for _ in deepening.run_passes(compute_prediction_distance, work_limit):
            if on_progress is not None:
                on_progress(build_result())
        return build_result()


def table(
    length: int,
    prior: str | type[Prior] = DEFAULT_PRIOR,
    *,
    eps: Exact | float = DEFAULT_EPS,
    seconds: float = DEFAULT_SECONDS,
    machine: Machine = _BITTAPE,
    workers: int | None = None,
    executor: Executor | None = None,
    max_work: int | None = None,
    prefix: Bits = "",
    stop_when: Callable[[Mapping[str, Interval]], bool] | None = None,
    on_progress: Callable[[Bound], None] | None = None,
) -> Table:
    """Return certified bounds on a prior at every string of at most `length` bits, in one search.

    The arguments that are not listed are those of `bound`.

    Args:
        length: The maximum number of bits after `prefix`. It is at most 14.
        prefix: Only this string and its extensions are bounded.
        stop_when: A goal that replaces `eps`. It is called with the intervals after each update,
            and the search ends when it returns True.
        on_progress: Called with the bounds on the string that is furthest from `eps`.

    Raises:
        InputError: If an argument is invalid, or `machine` is not pure.

    >>> list(table(2))
    ['', '0', '1', '00', '01', '10', '11']
    """
    targets = Targets(parse_target(prefix), validate_integer("length", length, 0, MAX_TARGET_DEPTH))
    prior_class = _parse_prior(prior)
    tolerance = parse_positive_number("eps", eps)
    work_limit = _parse_work_limit(max_work)
    scheduler = _create_scheduler(machine, seconds, workers, executor)
    deepening = prepare_deepening(create_search(machine, prior_class, targets), scheduler)

    def compute_table_distance() -> float:
        """Return the distance to `tolerance`, or 0 or infinity as `stop_when` holds or not."""
        if stop_when is None:
            return compute_distance(deepening, tolerance)
        return 0 if stop_when(deepening.get_intervals()) else math.inf

    def build_widest_bound() -> Bound:
        """Return the current `Bound` of the string with the greatest relative width."""
        index = find_widest_target(deepening)
        return Bound(
            x=targets.get_string(index),
            prior=prior_class.name,
            interval=deepening.get_interval(index),
            eps=tolerance,
            **get_effort_fields(scheduler, deepening.work),
        )

    with scheduler:
        for _ in deepening.run_passes(compute_table_distance, work_limit):
            if on_progress is not None:
                on_progress(build_widest_bound())
        intervals = deepening.get_intervals()
        effort = get_effort_fields(scheduler, deepening.work)
    return Table(prior=prior_class.name, intervals=intervals, eps=tolerance, **effort)


def get_effort_fields(scheduler: TaskScheduler, work: int) -> dict[str, Any]:
    """Return the keyword arguments of an `Effort`, for `work` steps on `scheduler`."""
    return {
        "seconds": scheduler.elapsed_seconds,
        "work": work,
        "interrupted": scheduler.interrupted,
        "failure": scheduler.failure,
    }


def divide_masses(numerator: Interval, denominator: Interval) -> Interval:
    """Return bounds on `numerator` / `denominator`, a ratio that is known to be at most 1."""
    if not numerator.upper:
        return numerator
    upper = numerator.upper / max(denominator.lower, numerator.upper)
    return Interval(numerator.lower / denominator.upper, upper)


def parse_target(x: Bits) -> str:
    """Return `x` as a string. Raise `InputError` if it is too long for a search."""
    x = bits(x)
    validate_integer("the number of bits", len(x), 0, MAX_STEM_LENGTH)
    return x


def parse_positive_number(name: str, value: Exact | float) -> Q:
    """Return `value`, the argument `name`, as a rational. Raise `InputError` unless positive."""
    number = parse_number(name, value)
    if number <= 0:
        raise InputError(f"{name} must be above 0, got {value}")
    return number


def _parse_prior(prior: str | type[Prior]) -> type[Prior]:
    """Return the class of `prior`. Raise `InputError` for a subclass, whose weight may differ."""
    prior_class = prior_named(prior)
    if prior_class not in PRIORS.values():
        raise InputError(f"prior must be M, SFast or SKt, got the subclass {prior_class.__name__}")
    return prior_class


def parse_confidence(confidence: Exact | float) -> Q:
    """Return `confidence` as a rational. Raise `InputError` unless 0 < `confidence` < 1."""
    probability = parse_positive_number("confidence", confidence)
    if probability >= 1:
        raise InputError(f"confidence must be below 1, such as 0.99, got {confidence}")
    return probability


def _parse_work_limit(max_work: int | None) -> float:
    """Return `max_work` after validation, or infinity if it is None."""
    return math.inf if max_work is None else validate_integer("max_work", max_work, 1)


def _create_scheduler(
    machine: Machine, seconds: float, workers: int | None, executor: Executor | None
) -> TaskScheduler:
    """Return a scheduler, by default with one worker if `machine` is interpreted in threads."""
    if workers is None and executor is None and not has_kernel(machine):
        workers = 1
    return TaskScheduler(seconds, workers, executor)
