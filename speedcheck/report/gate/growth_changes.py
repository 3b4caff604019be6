"""Detect a benchmark whose growth with a size parameter is worse on the head commit."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from math import log

from speedcheck.engine.growth import GrowthClass, GrowthFit, fit_growth
from speedcheck.engine.growth.classification import MAX_SIZE, MIN_POINT_COUNT
from speedcheck.report.gate.changes import Change, ChangeVerdict
from speedcheck.report.gate.local_degrees import (
    MIN_DEGREE_INCREASE,
    can_base_bound_head_termwise,
    compute_local_degrees,
    has_higher_min_degree,
)

#: The minimum ratio between the bases of two exponentials that counts as a change.
MIN_BASE_RATIO = 1.05
#: The minimum increase of a local degree, which lower-order terms keep just below the degree.
MIN_LOCAL_DEGREE_INCREASE = 0.9
#: A formula with less relative error than this omits only negligible lower-order terms.
MAX_EXACT_NOISE = 0.001
DEGREE_TOLERANCE = 1e-6  # the floating-point error of a fitted degree


@dataclass(frozen=True)
class GrowthChange:
    """A benchmark whose growth is worse on the head commit, or may be.

    Attributes:
        name: The benchmark, with `n` in place of the size.
        verdict: `WORSE`, or `UNDECIDED` if the sizes are too few to decide.
        changes: The points, in increasing order of size.
    """

    name: str
    verdict: ChangeVerdict
    base: GrowthFit
    head: GrowthFit
    changes: tuple[Change, ...]

    def __str__(self) -> str:
        return (
            f"{self.verdict:6}  {self.name} grows faster with n\n"
            f"  base: {self.base}\n  head: {self.head}"
        )


def find_growth_changes(changes: Iterable[Change]) -> list[GrowthChange]:
    """Return each series of `changes`, along a size parameter, whose growth is or may be worse."""
    growth_changes = []
    for name, series in _group_series(changes):
        sizes = sorted(series)
        points = tuple(series[size] for size in sizes)
        base_costs = [point.base or 0 for point in points]
        head_costs = [point.head or 0 for point in points]
        ratios = [head / base for base, head in zip(base_costs, head_costs, strict=True)]
        # Growth is no worse unless the ratio of head to base has risen by the last size.
        if ratios[-1] <= points[0].threshold_ratio * min(ratios):
            continue
        base_fit, head_fit = fit_growth(sizes, base_costs), fit_growth(sizes, head_costs)
        if verdict := _compare_fits(base_fit, head_fit, points[0].noise_factor):
            growth_changes.append(GrowthChange(name, verdict, base_fit, head_fit, points))
    return growth_changes


def _group_series(changes: Iterable[Change]) -> Iterator[tuple[str, dict[int, Change]]]:
    """Yield the name, and the change at each size, of each series that is long enough to fit.

    A series is the `changes` with positive values whose arguments differ in one size only.
    """
    groups: defaultdict[str, dict[int, Change]] = defaultdict(dict)
    for change in changes:
        if min(change.base or 0, change.head or 0) <= 0:
            continue
        for index, argument in enumerate(change.arguments):
            if size := _parse_size(argument):
                arguments = (*change.arguments[:index], "n", *change.arguments[index + 1 :])
                groups[replace(change, arguments=arguments).name][size] = change
    return (item for item in groups.items() if len(item[1]) >= MIN_POINT_COUNT)


def _parse_size(argument: str) -> int | None:
    """Return the number in `argument` if it is a positive integer below `MAX_SIZE`, or None."""
    try:
        value = float(argument)
    except ValueError:
        return None
    return int(value) if value.is_integer() and 0 < value < MAX_SIZE else None


def _compare_fits(base: GrowthFit, head: GrowthFit, noise_factor: float) -> ChangeVerdict | None:
    """Return WORSE if `head` grows faster than `base`, UNDECIDED if there are signs of it, or None.

    `noise_factor` is the `Change.noise_factor` of the points.
    """
    is_within_noise = _is_within_base_noise(base, head)
    is_higher = _has_higher_class(base, head) or _has_higher_parameter_than_exact_base(base, head)
    if is_higher and not is_within_noise:
        return ChangeVerdict.WORSE
    if _is_decided_growth_at_most_base(base, head):
        return None
    # This test needs no formula, so the misfit of one is not mistaken for noise.
    if has_higher_min_degree(base, head, noise_factor):
        return ChangeVerdict.UNDECIDED
    if is_within_noise:
        return None
    is_base_exact = bool(base.regressions) and base.regressions[0].is_exact
    if not is_base_exact and can_base_bound_head_termwise(base, head, noise_factor):
        return None
    has_steeper_increments = _has_steeper_increments_than_exact_base(base, head)
    if has_steeper_increments or _is_extrapolated_above_base(base, head):
        return ChangeVerdict.UNDECIDED
    return None


def _is_decided_growth_at_most_base(base: GrowthFit, head: GrowthFit) -> bool:
    """Return whether both classes are decided, and `head` grows at most slightly faster.

    That is, its class is below that of `base`, or is the same and `_exceeds_parameter_threshold` is
    False.
    """
    if base.growth is None or head.growth is None:
        return False
    if base.growth is head.growth:
        return not _exceeds_parameter_threshold(base, head)
    return head.growth.rank < base.growth.rank


def _exceeds_parameter_threshold(base: GrowthFit, head: GrowthFit) -> bool:
    """Return whether the degree or base of `head` exceeds that of `base` by its threshold.

    That is `MIN_DEGREE_INCREASE`, less `DEGREE_TOLERANCE`, for the d of n^d, and a factor of
    `MIN_BASE_RATIO` for the b of b^n. It is False if either fit has no parameter. Both fits must
    have the same class.
    """
    if base.parameter is None or head.parameter is None:
        return False
    if base.growth is GrowthClass.POLYNOMIAL:
        return head.parameter >= base.parameter + MIN_DEGREE_INCREASE - DEGREE_TOLERANCE
    return head.parameter > MIN_BASE_RATIO * base.parameter


def _is_within_base_noise(base: GrowthFit, head: GrowthFit) -> bool:
    """Return whether the costs of `head` span less than 3 standard deviations of base noise.

    The deviation is that of the best candidate of `base`, at its minimum cost. The result is False
    if `base` has no candidate.
    """
    noise = base.candidates[0].noise if base.candidates else 0
    return bool(max(head.costs) - min(head.costs) < 3 * noise * min(base.costs))


def _has_higher_class(base: GrowthFit, head: GrowthFit) -> bool:
    """Return whether every class that fits `head` is above every class that fits `base`.

    The result is False if either has no candidate class.
    """
    base_ranks = [candidate.formula.rank for candidate in base.candidates]
    head_ranks = [candidate.formula.rank for candidate in head.candidates]
    return bool(base_ranks and head_ranks) and min(head_ranks) > max(base_ranks)


def _has_higher_parameter_than_exact_base(base: GrowthFit, head: GrowthFit) -> bool:
    """Return whether `base` fits exactly, and the growth parameter of `head` is higher by a margin.

    The parameter is the degree d of n^d, or the b of b^n, and the result is False if `base` has
    none. If `head` has an exact fit of the same class, `_exceeds_parameter_threshold` decides.
    Otherwise `base` must be polynomial, and the last local degree of `head` must be at least the
    previous one, and at least d + `MIN_LOCAL_DEGREE_INCREASE`.
    """
    if base.parameter is None or not base.candidates[0].is_exact:
        return False
    if base.growth is head.growth and head.candidates[0].is_exact:
        return _exceeds_parameter_threshold(base, head)
    # Lower-order terms make a local degree approach the degree, so it cannot rise far above it.
    *_, previous_degree, last_degree = compute_local_degrees(head.sizes, head.costs)
    is_polynomial = base.growth is GrowthClass.POLYNOMIAL
    min_degree = max(previous_degree, base.parameter + MIN_LOCAL_DEGREE_INCREASE)
    return is_polynomial and last_degree >= min_degree


def _has_steeper_increments_than_exact_base(base: GrowthFit, head: GrowthFit) -> bool:
    """Return whether the last increments of `head` grow faster than an exact `base` allows.

    Both increments must be positive, which suffices if `base` is constant. Otherwise their ratio
    must be at least that of n^d, where d is the degree of `base` plus `MIN_DEGREE_INCREASE`.

    The result is False unless the first regression of `base` is at most polynomial, is not an
    interpolation, and has noise of at most `MAX_EXACT_NOISE`. More noise could mask a higher term.
    """
    if not base.regressions:
        return False
    base_regression = base.regressions[0]
    is_interpolation = base_regression.formula.parameter_count == len(base.sizes)
    if base_regression.noise > MAX_EXACT_NOISE or is_interpolation:
        return False
    first_increment, last_increment = _compute_last_increments(head.costs)
    if min(first_increment, last_increment) <= 0:
        return False
    if base_regression.formula.rank == GrowthClass.CONSTANT.rank:
        return True
    if base_regression.formula.rank > GrowthClass.POLYNOMIAL.rank:
        return False
    degree = (base_regression.parameter or 0) + MIN_DEGREE_INCREASE
    powers = [(size / head.sizes[-1]) ** degree for size in head.sizes[-3:]]
    first_power_increment, last_power_increment = _compute_last_increments(powers)
    return last_increment * first_power_increment >= first_increment * last_power_increment


def _is_extrapolated_above_base(base: GrowthFit, head: GrowthFit) -> bool:
    """Return whether the increments of `head` would exceed those of `base` at 4 times the size.

    The last two increments of both must be positive. The last cost of `head`, and the ratio of the
    increments, must at least double at the last size. Increments are compared because a constant
    overhead cancels in them.
    """
    base_increments = _compute_last_increments(base.costs)
    head_increments = _compute_last_increments(head.costs)
    if min(*base_increments, *head_increments) <= 0 or head.costs[-1] < 2 * head.costs[-2]:
        return False
    ratios = [
        head_increment / base_increment
        for base_increment, head_increment in zip(base_increments, head_increments, strict=True)
    ]
    if ratios[1] < 2 * ratios[0]:
        return False
    # Extrapolate the ratio as a power of the size.
    (degree,) = compute_local_degrees(head.sizes[-2:], ratios)
    return log(ratios[1]) + degree * log(4) > 0


def _compute_last_increments(values: Sequence[float]) -> list[float]:
    """Return the two differences between the last three `values`."""
    return [later - earlier for earlier, later in pairwise(values[-3:])]
