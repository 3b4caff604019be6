"""Value iteration on pruned sets of alpha vectors, bounded by the Bellman residual.

It suits problems with few states, where a few hundred vectors are close to the optimal value
function at every belief. The residual is bounded over all beliefs by linear programs.
"""

from typing import override

import numpy as np

from speedcheck.engine.planning.budget import Budget
from speedcheck.engine.planning.discounted.method import BoundingMethod
from speedcheck.engine.planning.float_pomdp import FloatPOMDP, count_backup_roundings
from speedcheck.engine.planning.integer_pomdp import Weights, convert_to_probabilities
from speedcheck.engine.planning.normalized_pomdp import NormalizedPOMDP
from speedcheck.engine.planning.policies import VectorRows
from speedcheck.engine.planning.pruned_backup import (
    TooManyVectors,
    bound_envelope_difference,
    compute_backup,
)

MAX_VECTOR_COUNT = 1024
#: The pruning tolerance is this fraction of the method's current gap, times 1 - discount.
TOLERANCE_RATIO = 0.02
#: The work of one action and observation, apart from its linear programs, in nanoseconds.
OVERHEAD_WORK = 20_000


class VectorIteration(BoundingMethod):
    """Value iteration on alpha vectors, which stores the policy with the best lower bound."""

    def __init__(self, model: NormalizedPOMDP, weights: Weights, budget: Budget) -> None:
        """Build the dense tables of `model`, and start from the zero vector at belief `weights`."""
        super().__init__(model, count_backup_roundings(model.state_count, model.observation_count))
        self._model = FloatPOMDP(model, budget)
        self._budget = budget
        self._belief = np.array(convert_to_probabilities(weights, model.state_count))
        self._vectors = np.zeros((1, model.state_count))
        self._gap = self.max_value
        self._policy: tuple[list[int], VectorRows] = [], []

    @override
    def tighten_bounds(self, target_gap: float) -> None:
        """Do one pruned backup, and update both bounds from its Bellman residual.

        Set `is_finished` if the gap is within `margin`, or if the backup needs too many vectors,
        which leaves the bounds unchanged. `target_gap` is unused, because the pruning tolerance
        follows the current gap.
        """
        model = self._model
        tolerance = TOLERANCE_RATIO * self._gap / self.max_value
        try:
            backup = compute_backup(model, self._vectors, tolerance, MAX_VECTOR_COUNT, self._budget)
        except TooManyVectors:
            self.is_finished = True
            return
        max_increase = bound_envelope_difference(backup.vectors, self._vectors, self._budget)
        max_decrease = bound_envelope_difference(self._vectors, backup.vectors, self._budget)
        upper_shift = (backup.loss + self.discount * max_increase) * self.max_value
        lower_shift = -self.discount * max_decrease * self.max_value
        value = float((backup.vectors @ self._belief).max())
        self.upper = min(self.upper, value + upper_shift)
        if value + lower_shift > self.lower:
            self._policy = backup.actions.tolist(), backup.vectors + lower_shift
            self.lower = value + lower_shift
        self._vectors = backup.vectors
        self._gap = min(self._gap, upper_shift - lower_shift)
        self.is_finished = self._gap <= self.margin
        # About one pivot for each state, which updates the basis and scores every vector.
        linear_program_work = model.state_count * (model.state_count**2 + 2 * len(backup.vectors))
        self.work += backup.candidate_count * linear_program_work // 2
        self.work += OVERHEAD_WORK * model.action_count * model.observation_count

    @override
    def export_vectors(self) -> tuple[list[int], VectorRows]:
        """Return the action indices and vectors of the backup with the best lower bound.

        The vectors are shifted to that bound. Both are empty before the first backup.
        """
        return self._policy
