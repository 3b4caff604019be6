"""Float bounds on the Q-value of each action, at every belief and for each horizon."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.planning.budget import BYTES_PER_FLOAT, Budget
from speedcheck.engine.planning.float_pomdp import BLOCK_SIZE, FloatArray, FloatPOMDP
lazy from speedcheck.engine.planning import pruned_backup

#: The pruning tolerance starts at the minimum, and grows until few enough vectors remain.
MIN_TOLERANCE = 1e-12
MAX_TOLERANCE = 0.02
#: A tolerance below this threshold grows by `FAST_GROWTH_FACTOR`, and a greater one doubles.
FAST_GROWTH_THRESHOLD = 1e-7
FAST_GROWTH_FACTOR = 100
#: Added to a sample belief, so that an observation that is impossible there selects a vector too.
SAMPLE_SMOOTHING = 1e-9
#: Memory estimates for object headers: of a `BoundLevel`, of each of its actions, of a `QFunction`.
LEVEL_OVERHEAD_BYTES = 2000
ACTION_OVERHEAD_BYTES = 200
Q_FUNCTION_OVERHEAD_BYTES = 500


class QFunction:
    """For each action, a sum over observations of the maximum of some vectors, plus its reward.

    Attributes:
        rewards: The reward at `[action, state]`.
        vectors: The value at `[action, observation, vector index, state]`.
    """

    def __init__(self, rewards: FloatArray, vectors: FloatArray) -> None:
        self.rewards = rewards
        self.vectors = vectors

    @classmethod
    def from_envelopes(cls, action_vectors: Sequence[FloatArray]) -> QFunction:
        """Return the `QFunction` whose value for each action is the maximum of its vectors.

        `action_vectors[action]` has one alpha vector in each row.
        """
        action_count = len(action_vectors)
        state_count = action_vectors[0].shape[1]
        max_vector_count = max(map(len, action_vectors))
        # No value is negative, so zero vectors change no maximum.
        padded_vectors = np.zeros((action_count, 1, max_vector_count, state_count))
        for action, vectors in enumerate(action_vectors):
            padded_vectors[action, 0, : len(vectors)] = vectors
        return cls(np.zeros((action_count, state_count)), padded_vectors)

    def evaluate_beliefs(self, beliefs: FloatArray) -> FloatArray:
        """Return the Q-values of the rows of `beliefs`, at `[action, belief index]`."""
        rows = self.vectors.reshape(-1, beliefs.shape[1])
        values = self.rewards @ beliefs.T
        batch_size = BLOCK_SIZE // len(rows) + 1
        for start in range(0, len(beliefs), batch_size):
            products = rows @ beliefs[start : start + batch_size].T
            products = products.reshape(*self.vectors.shape[:3], -1)
            values[:, start : start + batch_size] += products.max(axis=2).sum(axis=1)
        return values

    def list_plan_vectors(self, belief: Sequence[float]) -> list[tuple[int, list[float]]]:
        """Return distinct pairs (action index, alpha vector) of plans that this function contains.

        For each action, there is one plan for each vector index, which uses that index after every
        observation, and one plan that is the best at `belief`.
        """
        best_indices = (self.vectors @ belief).argmax(axis=2)[:, :, None, None]
        best_vectors = np.take_along_axis(self.vectors, best_indices, axis=2)
        future_values = np.concatenate([self.vectors, best_vectors], axis=2).sum(axis=1)
        return [
            (action, vector)
            for action, vectors in enumerate(self.rewards[:, None] + future_values)
            for vector in np.unique(vectors, axis=0).tolist()
        ]

    def find_best_action(self, belief: Sequence[float]) -> int:
        """Return the index of the action with the greatest value at `belief`."""
        return int(self.evaluate_beliefs(np.array([belief])).argmax())


class BoundLevel(NamedTuple):
    """The bounds for one horizon, in normalised rewards and without the rounding margin.

    Attributes:
        lower: The values of feasible plans.
        vectors: Vectors of feasible plans, from which the next level is computed.
        envelope_error: How far the envelope of `vectors` can be below the optimal value.
        action_errors: For each action, how far `lower` can be below its Q-value.
        action_vectors: For each action, vectors whose envelope is `lower`. It is empty, and the
            errors are infinite, if the level is point-based.
    """

    lower: QFunction
    vectors: FloatArray
    envelope_error: float
    action_errors: FloatArray
    action_vectors: list[FloatArray]


class Bounds:
    """A `BoundLevel` for each horizon, computed on demand.

    With `should_certify`, levels come from pruned backups with at most `max_vector_count` vectors,
    for as long as `MAX_TOLERANCE` allows. Other levels are point-based, on `sample_beliefs`.

    Attributes:
        tolerance: The pruning tolerance of the deepest level.
    """

    def __init__(
        self,
        model: FloatPOMDP,
        sample_beliefs: FloatArray,
        max_vector_count: int,
        budget: Budget,
        *,
        should_certify: bool,
    ) -> None:
        """Create the bounds of `model` with only the level for horizon 1, which is its rewards.

        `should_certify` selects pruned backups of at most `max_vector_count` vectors for deeper
        levels. Otherwise they are point-based backups on the rows of `sample_beliefs`.
        """
        self.model = model
        self.max_vector_count = max_vector_count
        self.allocated_bytes = 0
        self._sample_beliefs = sample_beliefs
        self._budget = budget
        self.tolerance = MIN_TOLERANCE if should_certify else np.inf
        action_vectors = list(model.rewards[:, None])
        rewards = QFunction.from_envelopes(action_vectors)
        errors = np.zeros(model.action_count)
        self.levels = {1: BoundLevel(rewards, model.rewards, 0.0, errors, action_vectors)}
        self._informed_levels = [rewards]

    @property
    def is_tightest(self) -> bool:
        """Whether every level so far has `MIN_TOLERANCE`, so that more vectors cannot help."""
        return self.tolerance == MIN_TOLERANCE

    def ensure_level(self, horizon: int) -> BoundLevel:
        """Return the level of `horizon`. Compute and cache each missing level up to it."""
        for previous_horizon in range(len(self.levels), horizon):
            level = self._compute_level(self.levels[previous_horizon])
            byte_count = (
                LEVEL_OVERHEAD_BYTES + 2 * level.lower.vectors.nbytes + level.vectors.nbytes
            )
            byte_count += ACTION_OVERHEAD_BYTES * self.model.action_count
            self._budget.allocate_bytes(byte_count)
            self.allocated_bytes += byte_count
            self.levels[previous_horizon + 1] = level
        return self.levels[horizon]

    def ensure_informed_bound(self, horizon: int) -> QFunction:
        """Return the fast informed bound for `horizon`. Compute and cache it if it is missing.

        This upper bound is the Q-function of an agent that observes each state one cycle late.
        """
        model = self.model
        levels = self._informed_levels
        while len(levels) < horizon:
            byte_count = Q_FUNCTION_OVERHEAD_BYTES + model.action_count * model.emissions.nbytes
            self._budget.check_limits(3 * byte_count)  # The result and two temporary copies.
            vectors = levels[-1].rewards + levels[-1].vectors.max(axis=2).sum(axis=1)
            projections = [
                model.project_vectors(vectors, action) for action in range(model.action_count)
            ]
            self._budget.allocate_bytes(byte_count)
            self.allocated_bytes += byte_count
            levels.append(QFunction(model.rewards, np.array(projections)))
        return levels[horizon - 1]

    def find_viable_actions(self, beliefs: FloatArray, horizon: int) -> NDArray[np.bool_]:
        """Return at `[belief index, action]` whether the action can be optimal for `horizon`.

        False means that the bounds exclude it. Missing levels of the bounds are computed and
        cached.
        """
        level = self.ensure_level(horizon)
        lower_bounds = level.lower.evaluate_beliefs(beliefs)
        thresholds = lower_bounds.max(axis=0) - self.model.compute_rounding_margin(horizon)
        is_viable: NDArray[np.bool_] = lower_bounds + level.action_errors[:, None] >= thresholds
        is_undecided = is_viable.sum(axis=0) > 1
        if not self.is_tightest and is_undecided.any():
            upper_bounds = self.ensure_informed_bound(horizon).evaluate_beliefs(
                beliefs[is_undecided]
            )
            is_viable[:, is_undecided] &= upper_bounds >= thresholds[is_undecided]
        return is_viable.T

    def bound_value(self, belief: Sequence[float], horizon: int) -> tuple[float, float]:
        """Return a lower and an upper bound on the optimal normalised value at `belief`.

        The policy that is greedy for `BoundLevel.lower` earns at least the lower bound. The upper
        bound uses the informed bound only if that has been computed, and can be infinite.
        """
        level = self.ensure_level(horizon)
        beliefs = np.array([belief])
        lower_bounds = level.lower.evaluate_beliefs(beliefs)[:, 0]
        upper_bounds = lower_bounds + level.action_errors
        if horizon <= len(self._informed_levels):
            informed_bounds = self.ensure_informed_bound(horizon).evaluate_beliefs(beliefs)[:, 0]
            upper_bounds = np.minimum(upper_bounds, informed_bounds)
        # Each of the policy's choices can lose one backup's rounding, which doubles the margin.
        margin = 2 * self.model.compute_rounding_margin(horizon)
        return float(lower_bounds.max()) - margin, float(upper_bounds.max()) + margin

    def _compute_level(self, previous_level: BoundLevel) -> BoundLevel:
        """Return the level whose horizon is one more than that of `previous_level`.

        It comes from a certified backup, which can increase `tolerance`. If no tolerance allows
        one, it is point-based, with infinite errors.
        """
        model = self.model
        backup = self._compute_certified_backup(previous_level.vectors)
        if backup is None:
            lower_bound = self._compute_point_based_backup(previous_level.vectors)
            vectors = (model.rewards[:, None] + lower_bound.vectors.sum(1)).reshape(
                -1, model.state_count
            )
            errors = np.full(model.action_count, np.inf)
            return BoundLevel(lower_bound, vectors, np.inf, errors, [])
        inherited_error = model.discount * previous_level.envelope_error
        return BoundLevel(
            lower=QFunction.from_envelopes(backup.action_vectors),
            vectors=backup.vectors,
            envelope_error=inherited_error + backup.loss,
            action_errors=inherited_error + backup.action_losses,
            action_vectors=backup.action_vectors,
        )

    def _compute_certified_backup(self, vectors: FloatArray) -> pruned_backup.Backup | None:
        """Return the pruned backup of `vectors`, or None if no tolerance allows one.

        It increases `self.tolerance` until `max_vector_count` vectors suffice, or until it exceeds
        `MAX_TOLERANCE`.
        """
        while self.tolerance <= MAX_TOLERANCE:
            try:
                return pruned_backup.compute_backup(
                    self.model, vectors, self.tolerance, self.max_vector_count, self._budget
                )
            except pruned_backup.TooManyVectors:
                self.tolerance *= (
                    FAST_GROWTH_FACTOR if self.tolerance < FAST_GROWTH_THRESHOLD else 2
                )
        return None

    def _compute_point_based_backup(self, vectors: FloatArray) -> QFunction:
        """Return a lower bound on the Q-function, one cycle before the alpha `vectors`.

        After each action and observation, it uses only the vectors that are best at the successor
        of some sample belief.
        """
        model = self.model
        sample_count = len(self._sample_beliefs)
        score_count = model.observation_count * sample_count * len(vectors)
        projection_count = 3 * sample_count * model.emissions.size  # With two temporary copies.
        self._budget.check_limits(BYTES_PER_FLOAT * (score_count + projection_count))
        projections = []
        for action, predicted_beliefs in enumerate(self._predicted_beliefs):
            successors = model.emissions[action, :, None] * predicted_beliefs
            best_indices = (successors @ vectors.T).argmax(axis=2)
            projections.append(model.project_vectors(vectors[best_indices], action))
        return QFunction(model.rewards, np.array(projections))

    @cached_property
    def _predicted_beliefs(self) -> FloatArray:
        """At `[action, sample index]`, the distribution of the next state."""
        return (self._sample_beliefs + SAMPLE_SMOOTHING) @ self.model.transitions
