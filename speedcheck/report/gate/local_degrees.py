"""Compare the degrees of two costs from three points, which are too few to fit most formulas."""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, log

import numpy as np

from speedcheck.engine.growth import GrowthFit

#: The minimum difference between two degrees that counts as a change.
MIN_DEGREE_INCREASE = 0.5
#: The degrees that are tried, in increasing order. None is within rounding error of an integer.
TRIAL_DEGREES = np.arange(0.0005, 64, 0.001)
#: Values that differ by less than this fraction are equal but for floating-point error.
ROUNDING_TOLERANCE = 1e-9
#: Small terms that a fit omits can make its constant negative, by this fraction of the first cost.
MAX_NEGATIVE_CONSTANT_FRACTION = 0.25


def compute_local_degrees(sizes: Sequence[float], costs: Sequence[float]) -> list[float]:
    """Return the slope of ln `costs` against ln `sizes`, between consecutive points."""
    return [
        log(next_cost / cost) / log(next_size / size)
        for (size, cost), (next_size, next_cost) in pairwise(zip(sizes, costs, strict=True))
    ]


def can_base_bound_head_termwise(base: GrowthFit, head: GrowthFit, noise_factor: float) -> bool:
    """Return whether `head` may have only terms of `base`, each with a coefficient no greater.

    That requires `base` − `head` to be a possible sum of positive terms. The last costs are first
    moved by `noise_factor` in favour of `head`.
    """
    sizes, base_costs, head_costs = _select_points(base, head, noise_factor)
    differences = np.subtract(base_costs, head_costs).tolist()
    return _can_be_sum_of_positive_terms(sizes, differences)


def has_higher_min_degree(base: GrowthFit, head: GrowthFit, noise_factor: float) -> bool:
    """Return whether `head` needs a term of a higher degree than any that `base` shows.

    Its minimum degree must exceed that of `base`, rounded up, by `MIN_DEGREE_INCREASE`. The result
    is False if the costs of `base` do not rise, those of `head` cannot be a sum of positive terms,
    or lower terms of `base` may mask that term. The last costs are first moved by `noise_factor` in
    favour of `head`.
    """
    sizes, base_costs, head_costs = _select_points(base, head, noise_factor)
    # A negative term, as in n(n - 1), would raise the local degrees of `head` above its degree.
    if not (_is_increasing(base_costs) and _can_be_sum_of_positive_terms(sizes, head_costs)):
        return False
    base_degree = ceil(_compute_min_degree(sizes, base_costs))
    head_degree = _compute_min_degree(sizes, head_costs)
    if head_degree < base_degree + MIN_DEGREE_INCREASE:
        return False
    if not can_base_bound_head_termwise(base, head, noise_factor):
        return True
    # The base may have the head's leading term too, masked by large terms of lower degree. That is
    # excluded if a fit with that term needs a large negative constant.
    powers = np.power.outer(sizes, [0, max(1, base_degree - 1), ceil(head_degree)])
    coefficients, *_ = np.linalg.lstsq(powers, base_costs)
    return bool(coefficients[0] < -MAX_NEGATIVE_CONSTANT_FRACTION * base_costs[0])


def _select_points(
    base: GrowthFit, head: GrowthFit, noise_factor: float
) -> tuple[list[float], list[float], list[float]]:
    """Return the first, middle and last sizes, divided by the last, and the costs of each fit.

    The last cost of `base` is multiplied by `noise_factor`, and that of `head` divided by it.
    """
    indices = [0, len(base.sizes) // 2, -1]
    sizes = [base.sizes[index] / base.sizes[-1] for index in indices]
    base_costs = [base.costs[index] for index in indices]
    head_costs = [head.costs[index] for index in indices]
    base_costs[-1] *= noise_factor
    head_costs[-1] /= noise_factor
    return sizes, base_costs, head_costs


def _can_be_sum_of_positive_terms(sizes: Sequence[float], costs: Sequence[float]) -> bool:
    """Return whether three `costs` are positive and rise, with a local degree that does not fall.

    That holds for every increasing sum of powers and exponentials with positive coefficients.
    """
    if not _is_increasing([0, *costs]):
        return False
    first_degree, last_degree = compute_local_degrees(sizes, costs)
    return last_degree >= (1 - ROUNDING_TOLERANCE) * first_degree


def _is_increasing(values: Sequence[float]) -> bool:
    """Return whether each of `values` exceeds the one before it."""
    return all(earlier < later for earlier, later in pairwise(values))


def _compute_min_degree(sizes: Sequence[float], costs: Sequence[float]) -> float:
    """Return the d for which a·n^d + c passes through three increasing points, rounded down.

    The result is one of `TRIAL_DEGREES`, or 0 if d is below all of them. No sum of powers with
    positive coefficients and a lower degree passes through the points.
    """
    first_increments, last_increments = np.diff(np.power.outer(sizes, TRIAL_DEGREES), axis=0)
    is_below = last_increments * (costs[1] - costs[0]) <= first_increments * (costs[2] - costs[1])
    return float(TRIAL_DEGREES[is_below].max(initial=0))
