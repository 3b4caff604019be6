"""Choose the classes of growth that the points support. See docs/internals/growth.md."""

import reprlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from math import ceil, floor, inf, isfinite, log
from numbers import Rational, Real
from operator import attrgetter
from typing import Any

import numpy as np

from speedcheck.engine.growth.formulas import Array, GrowthClass
from speedcheck.engine.growth.noise_models import generate_noise_models
from speedcheck.engine.growth.regression import Regression, assess_leading_term, fit_formulas
from speedcheck.model.errors import InputError
from speedcheck.model.validation import validate_integer

MIN_POINT_COUNT = 3
MIN_TAIL_POINT_COUNT = 8
MAX_POINT_COUNT = 10_000
MAX_SIZE = 10**100
DECISIVE_SCORE_GAP = 4.0  # nats: odds of about 55 to 1
#: The maximum standard deviation of the log cost at which a class is named, and the fraction of
#: the range of the log costs that is added to it.
MAX_NOISE, MAX_NOISE_FRACTION = 0.5, 0.001
#: Residuals below this are no further evidence for an inexact formula with a weak leading term.
MIN_WEAK_TERM_NOISE = 0.01
#: A leading term below this fraction of the cost at the second largest size fits only one point.
MIN_LEADING_TERM_FRACTION = 0.1
MIN_CORRELATION_LENGTH = 0.5  # points
#: Two formulas are distinguished where they differ by this factor, beyond six standard deviations.
DISTINCT_COST_RATIO = 30
#: Above this, a formula does not describe the points, and its score is not comparable.
MAX_CANDIDATE_NOISE = 2.0


@dataclass(frozen=True)
class GrowthFit:
    """What a set of measured points shows about the growth of a cost.

    Attributes:
        sizes: The sizes, in increasing order.
        costs: The cost at each size.
        regressions: Every fitted formula that the points support, the best first.
    """

    sizes: tuple[int, ...]
    costs: tuple[Any, ...] = field(repr=False)
    regressions: tuple[Regression, ...] = field(repr=False)

    @property
    def candidates(self) -> tuple[Regression, ...]:
        """The best fit of each class that the points support, the best first."""
        best_by_rank: dict[float, Regression] = {}
        for regression in self.regressions:
            best_by_rank.setdefault(regression.formula.rank, regression)
        return tuple(best_by_rank.values())

    @property
    def growth(self) -> GrowthClass | None:
        """The class, or None unless the points support exactly one and no intermediate growth."""
        if len(self.candidates) != 1 or self.candidates[0].formula.is_between_classes:
            return None
        return list(GrowthClass)[int(self.candidates[0].formula.rank)]

    @property
    def parameter(self) -> float | None:
        """The fitted degree d of n^d, or base b of b^n or 2^(b^n), if the class is decided.

        It is None for an undecided, constant or logarithmic fit.
        """
        return self.candidates[0].parameter if self.growth else None

    @property
    def suggested_sizes(self) -> tuple[int, ...]:
        """More sizes that would help to decide the class. Empty if decided or without points."""
        return () if self.growth or not self.sizes else _suggest_sizes(self)

    @property
    def candidate_names(self) -> list[str]:
        """The name of the class of each of `candidates`."""
        return [_format_rank(candidate.formula.rank) for candidate in self.candidates]

    def to_record(self) -> dict[str, object]:
        """Return the classification as JSON data."""
        return {
            "growth": self.growth,
            "parameter": self.parameter,
            "candidates": self.candidate_names,
            "suggested_sizes": list(self.suggested_sizes),
        }

    def __str__(self) -> str:
        if not self.sizes:
            return "undecided: no size was measured"
        size_range_text = f"at {len(self.sizes)} sizes from {self.sizes[0]:,} to {self.sizes[-1]:,}"
        if len(self.sizes) == 1:
            size_range_text = f"at the size {self.sizes[0]:,}"
        descriptions = [
            f"{name} (like {candidate.leading_term})" if candidate.formula.rank else name
            for name, candidate in zip(self.candidate_names, self.candidates, strict=True)
        ]
        if self.growth:
            return f"{descriptions[0]}, {size_range_text}"
        if len(self.sizes) < MIN_POINT_COUNT:
            cause = f"a fit needs {MIN_POINT_COUNT} sizes with a positive cost"
        elif not descriptions:
            cause = "no class fits"
        elif len(descriptions) == 1:
            return f"undecided {size_range_text}: the growth is {descriptions[0]}"
        else:
            cause = f"the points fit {' and '.join(descriptions)}"
        suggestion = ", ".join(map(str, self.suggested_sizes))
        return f"undecided {size_range_text}: {cause}. Add the sizes {suggestion}"


def fit_growth(sizes: Iterable[int], costs: Iterable[Any]) -> GrowthFit:
    """Return the classes of growth that `costs` support, as a function of `sizes`.

    The fit uses only the points after the last size or cost of 0. Costs that are all 0 are fitted
    as a constant.

    Args:
        sizes: Distinct integers, in any order.
        costs: A number that is not negative for each size. An integer may be of any magnitude.

    Raises:
        InputError: If a size or a cost is invalid, or their counts differ.

    >>> print(fit_growth([4, 8, 12], [640, 5120, 17280]))
    polynomial (like n^3), at 3 sizes from 4 to 12
    """
    size_list, cost_list = validate_sizes(sizes), list(costs)
    if len(size_list) != len(cost_list):
        raise InputError(f"got {len(size_list)} sizes and {len(cost_list)} costs")
    points = sorted(zip(size_list, cost_list, strict=True))
    for size, cost in points:
        validate_cost(size, cost)
    sorted_sizes = tuple(size for size, _ in points)
    sorted_costs = tuple(cost for _, cost in points)
    if not any(sorted_costs):
        points = [(size, 1) for size in sorted_sizes]
    # The logarithm of a size or cost of 0 is undefined, so the fit starts after the last one.
    start_index = max((i + 1 for i, point in enumerate(points) if 0 in point), default=0)
    fitted_points = points[start_index:]
    fit = fit_log_costs(
        [size for size, _ in fitted_points],
        [compute_log_cost(cost) for _, cost in fitted_points],
        are_integers=all(cost % 1 == 0 for _, cost in fitted_points),
    )
    return replace(fit, sizes=sorted_sizes, costs=sorted_costs)


def fit_log_costs(
    sizes: Sequence[int], log_costs: Sequence[float], *, are_integers: bool = False
) -> GrowthFit:
    """Return the growth fit of the natural `log_costs`, at positive `sizes` in increasing order.

    The result has no `costs`. If the costs `are_integers`, they may have been rounded.
    """
    regressions = _select_regressions(np.array(sizes, float), np.array(log_costs), are_integers)
    return GrowthFit(tuple(sizes), (), regressions)


def validate_sizes(sizes: Iterable[int]) -> list[int]:
    """Return `sizes` as a list.

    Raises `InputError` unless they are at most `MAX_POINT_COUNT` distinct integers, each from 0 to
    `MAX_SIZE`.
    """
    if isinstance(sizes, str) or not isinstance(sizes, Iterable):
        raise InputError(f"`sizes` must be integers, as in range(1, 13), got {sizes!r}")
    size_list = [
        validate_integer("size", size, 0, MAX_SIZE) for size in islice(sizes, MAX_POINT_COUNT + 1)
    ]
    if len(size_list) > MAX_POINT_COUNT:
        raise InputError(f"`sizes` must have at most {MAX_POINT_COUNT:,} entries")
    for size, repeat_count in Counter(size_list).items():
        if repeat_count > 1:
            raise InputError(f"`sizes` must be distinct, got {size} {repeat_count} times")
    return size_list


def validate_cost(size: int, cost: Any) -> None:
    """Raise `InputError`, which names `size`, unless `cost` is a finite, nonnegative number."""
    is_number = isinstance(cost, Real) and not isinstance(cost, bool)
    if not (is_number and (isinstance(cost, Rational) or isfinite(cost)) and cost >= 0):
        raise InputError(
            f"the cost at size {size} must be a finite number of at least 0, "
            f"got {reprlib.repr(cost)}"
        )


def compute_log_cost(cost: Any) -> float:
    """Return ln `cost`, also for a rational `cost` that would overflow a float."""
    if isinstance(cost, Rational):
        return log(int(cost.numerator)) - log(int(cost.denominator))
    return log(cost)


def _select_regressions(
    sizes: Array, log_costs: Array, are_integers: bool
) -> tuple[Regression, ...]:
    """Return the regressions that are not decisively worse than the best, the best first.

    If no formula fits, the smallest quarter of `sizes` is dropped and the fit is repeated. The
    result is empty if too few points remain. If the best fit is inexact, has at least
    `MIN_TAIL_POINT_COUNT` points, and its leading term depends on the last point alone, the
    regressions without that point are appended.
    """
    if len(sizes) < MIN_POINT_COUNT:
        return ()
    noise_models = list(generate_noise_models(log_costs, are_integers))
    regressions = []
    best_regression = None
    max_score = inf
    # An assessment is slow and never lowers a score, so those above `max_score` are skipped.
    for raw_regression in sorted(
        fit_formulas(sizes, log_costs, noise_models), key=attrgetter("score")
    ):
        if raw_regression.score > max_score:
            break
        if raw_regression.noise > MAX_CANDIDATE_NOISE:
            continue
        if regression := assess_leading_term(raw_regression, sizes, log_costs):
            regressions.append(regression)
            if best_regression is None or regression.score < best_regression.score:
                best_regression = regression
                max_score = best_regression.score + _compute_decisive_gap(best_regression)
    max_noise = MAX_NOISE + MAX_NOISE_FRACTION * np.ptp(log_costs)
    if best_regression is None or best_regression.noise > max_noise:
        # The smallest sizes may precede the asymptotic behaviour.
        start_index = len(sizes) // 4
        if len(sizes) - start_index < MIN_TAIL_POINT_COUNT:
            return ()
        return _select_regressions(sizes[start_index:], log_costs[start_index:], are_integers)
    regressions.sort(key=attrgetter("score"))
    supported_regressions = tuple(
        regression for regression in regressions if regression.score <= max_score
    )
    if (
        best_regression.is_exact
        or len(sizes) < MIN_TAIL_POINT_COUNT
        or not _is_based_on_last_point(best_regression, sizes)
    ):
        return supported_regressions
    # The last point may be an outlier.
    return supported_regressions + _select_regressions(sizes[:-1], log_costs[:-1], are_integers)


def _is_based_on_last_point(regression: Regression, sizes: Array) -> bool:
    """Return whether the leading term of `regression` is negligible before the last of `sizes`."""
    log_terms = regression.evaluate_scaled_log_terms(sizes[-2:-1])[0]
    terms = np.abs(np.exp(log_terms - log_terms.max()) * regression.coefficients)
    return bool(terms[0] < MIN_LEADING_TERM_FRACTION * terms.sum())


def _compute_decisive_gap(best_regression: Regression) -> float:
    """Return the gap, in nats, above the score of `best_regression` that excludes a formula."""
    # With few degrees of freedom, one of the many formulas may fit closely by coincidence.
    point_count = len(best_regression.residuals)
    degrees_of_freedom = max(1, point_count - best_regression.formula.parameter_count)
    gap = DECISIVE_SCORE_GAP * (1 + 2 / degrees_of_freedom**2)
    gap *= _estimate_correlation_length(best_regression)
    if best_regression.has_weak_leading_term and not best_regression.is_exact:
        # A redundant term can fit any smooth residual, so a very low noise is no evidence for it.
        gap += degrees_of_freedom * max(0, log(MIN_WEAK_TERM_NOISE / best_regression.noise))
    return gap


def _estimate_correlation_length(regression: Regression) -> float:
    """Return how many points count as one independent point, from the residuals of `regression`.

    Correlated residuals are a systematic misfit, and more points do not average it out. Residuals
    that alternate in sign, as those of 2^⌊n/2⌋ do, average out faster than noise. The result is 1
    for an exact fit, and at least `MIN_CORRELATION_LENGTH`.
    """
    residuals = regression.residuals
    if regression.is_exact:
        return 1.0
    correlation = float(residuals[1:] @ residuals[:-1] / (residuals @ residuals))
    standard_error = len(residuals) ** -0.5
    if correlation > 0:
        correlation = max(0, correlation - standard_error)
    else:
        correlation = min(0, correlation + 2 * standard_error)
    return max(MIN_CORRELATION_LENGTH, (1 + correlation) / (1 - correlation))


def _suggest_sizes(fit: GrowthFit) -> tuple[int, ...]:
    """Return three larger sizes, up to where the two best candidates of `fit` clearly differ.

    They extend to at most 1,024 times the largest size. With fewer candidates, they extend to twice
    the largest size.
    """
    max_size = max(fit.sizes[-1], 2)
    target_size = 2 * max_size
    if len(fit.candidates) > 1:
        # The gap must be wide, because each formula will be fitted again to the new points.
        best_regression, second_regression = fit.candidates[:2]
        # The trial sizes are a quarter of a doubling apart, up to ten doublings.
        trial_sizes: Array = max_size * 2 ** np.linspace(0.25, 10, 40)
        with np.errstate(invalid="ignore"):
            log_cost_gaps = abs(
                best_regression.predict_log_costs(trial_sizes)
                - second_regression.predict_log_costs(trial_sizes)
            )
        is_distinct = ~(log_cost_gaps < log(DISTINCT_COST_RATIO) + 6 * best_regression.noise)
        target_size = ceil(trial_sizes[is_distinct.argmax() if is_distinct.any() else -1])
    size_ratio = target_size / max_size
    return tuple(max(max_size + i, round(max_size * size_ratio ** (i / 3))) for i in (1, 2, 3))


def _format_rank(rank: float) -> str:
    """Return the name of the class with this `rank`, or "between A and B" for a half-integer."""
    classes = list(GrowthClass)
    if rank % 1:
        return f"between {classes[floor(rank)]} and {classes[ceil(rank)]}"
    return str(classes[int(rank)])
