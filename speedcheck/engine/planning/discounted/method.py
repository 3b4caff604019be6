"""The base class of the methods that bound the infinite-horizon value."""

from abc import ABC, abstractmethod
from math import inf, ldexp
from sys import float_info

from speedcheck.engine.planning.normalized_pomdp import NormalizedPOMDP
from speedcheck.engine.planning.policies import VectorRows

#: Value iteration stops once its error is at most this fraction of the target gap.
ITERATION_TOLERANCE_RATIO = 1 / 4


class BoundingMethod(ABC):
    """An anytime method that bounds the optimal value at one belief, in normalised rewards.

    Args:
        model: The problem.
        rounding_count: A bound on the number of roundings in one backup of one value.

    Attributes:
        lower: The greedy policy of `export_vectors` earns at least this, less `margin`.
        upper: The optimal value is at most this, plus `margin`.
        margin: A bound on the total effect of rounding.
        work: An estimate of the time used, in nanoseconds, which is the same in every run.
        is_finished: Whether the method can make no more progress.
    """

    def __init__(self, model: NormalizedPOMDP, rounding_count: int) -> None:
        """Start with infinite bounds; derive `margin` from the `rounding_count` of one backup."""
        self.discount = float(model.pomdp.discount)
        #: The greatest possible value, 1 / (1 - discount).
        self.max_value = float(1 / (1 - model.pomdp.discount))
        # A backup errs by at most `rounding_count` roundings of `max_value`, and backups contract.
        # The constants 4 and 8 cover the policy's comparisons and the final arithmetic.
        self.margin = ldexp(4 * (rounding_count + 8) * self.max_value**2, -float_info.mant_dig)
        self.lower = -inf
        self.upper = inf
        self.work = 0
        self.is_finished = False

    @abstractmethod
    def tighten_bounds(self, target_gap: float) -> None:
        """Do a bounded amount of work towards `upper - lower <= target_gap`."""

    @abstractmethod
    def export_vectors(self) -> tuple[list[int], VectorRows]:
        """Return the action indices and the alpha vectors of the policy that earns `lower`.

        `tighten_bounds` must not be called afterwards.
        """
