"""Certified bounds for a finite horizon that the exact search did not reach."""

from contextlib import suppress
from itertools import count
from math import ceil, inf, ldexp
from sys import float_info

lazy import numpy as np

from speedcheck.engine.planning.budget import Budget, Exhausted
from speedcheck.engine.planning.integer_pomdp import Weights, convert_to_probabilities
from speedcheck.engine.planning.loading import is_loaded, load_numpy
from speedcheck.engine.planning.normalized_pomdp import NormalizedPOMDP, compute_tail_weight
from speedcheck.engine.planning.search import can_use_dense_tables, create_bounds
from speedcheck.model.exact import Q
lazy from speedcheck.engine.planning import bounds, float_pomdp, sparse_rows

#: The vector count of the first bounds. It doubles until the budget is exhausted.
INITIAL_VECTOR_COUNT = 8
SAMPLE_COUNT = 64
#: Levels stop once the remaining cycles have at most this fraction of the total discount weight.
NEGLIGIBLE_TAIL_WEIGHT = 1e-12
#: More vectors cannot tighten a gap of at most this many rounding margins.
MIN_GAP_IN_MARGINS = 8


class HorizonBounds:
    """The best bounds so far on the value at `weights` over `horizon` cycles.

    Attributes:
        lower: A lower bound in normalised rewards. `LowerBoundPolicy` earns it with `levels`.
        upper: An upper bound in normalised rewards.
        levels: The lower bound on the Q-function for each of the first horizons.
    """

    def __init__(self, model: NormalizedPOMDP, weights: Weights, horizon: int) -> None:
        """Start from trivial bounds: repeating the maximin action, and reward 1 in each cycle."""
        self._model = model
        self._weights = weights
        self._horizon = horizon
        self.discount_sum = self._compute_tail_weight(0)
        self.final_action, self._final_reward = model.find_maximin_action()
        self.lower = self._final_reward * self.discount_sum
        self.upper = self.discount_sum
        self.levels: list[bounds.QFunction] = []

    def tighten_bounds(self, budget: Budget, seconds: float, *, may_load_kernels: bool) -> None:
        """Tighten `lower`, `upper` and `levels` for up to `seconds`, in the memory of `budget`.

        It sets the time limit of `budget`, and returns without an error at a limit. It applies the
        MDP bound, and then, if the model allows dense tables, bounds whose number of vectors
        doubles in each iteration. Without `may_load_kernels`, it uses certified pruning only if the
        compiled kernels are already loaded.
        """
        if not load_numpy(budget):
            return
        with suppress(Exhausted), float_pomdp.limit_blas_threads():
            self._apply_mdp_bound(budget, seconds)
            if not can_use_dense_tables(self._model):
                return
            float_model = float_pomdp.FloatPOMDP(self._model, budget)
            samples = self._sample_beliefs(float_model)
            may_certify = may_load_kernels or is_loaded("pruned_backup")
            for doubling_count in count():
                vector_count = INITIAL_VECTOR_COUNT << doubling_count
                beliefs = samples[:: ceil(len(samples) / vector_count)]
                candidate_bounds = create_bounds(
                    float_model, beliefs, vector_count, budget, may_certify
                )
                if candidate_bounds is None:
                    return
                try:
                    for depth in range(1, self._count_significant_cycles(float_model.discount) + 1):
                        if doubling_count == 0:  # This bound does not depend on `vector_count`.
                            candidate_bounds.ensure_informed_bound(depth)
                        candidate_bounds.ensure_level(depth)
                finally:
                    self._merge_bounds(candidate_bounds)
                margin = float_model.compute_rounding_margin(self._horizon)
                if self.upper - self.lower <= MIN_GAP_IN_MARGINS * margin:
                    return

    def _apply_mdp_bound(self, budget: Budget, seconds: float) -> None:
        """Tighten `upper` with a bound from the fully observable MDP, using only sparse tables.

        It sets the time limit of `budget` to `seconds` after the tables are built, and starts no
        backup after half of that time. Cycles beyond the last backup count with reward 1.
        """
        model = self._model
        discount = float(model.pomdp.discount)
        starts, entries = sparse_rows.compress_rows(model.pomdp.transitions, budget)
        budget.check_limits(2 * entries.nbytes)  # For the temporary arrays of a backup.
        rewards = np.array(model.normalized_rewards)
        belief = convert_to_probabilities(self._weights, model.state_count)
        row_starts = starts[:, :-1].ravel()
        action_values = rewards
        depth = 1
        max_depth = self._count_significant_cycles(discount)
        budget.time_limit = budget.elapsed_seconds + seconds
        deadline = budget.time_limit - seconds / 2
        while depth < max_depth and budget.elapsed_seconds < deadline:
            terms = entries["probability"] * action_values.max(axis=0)[entries["index"]]
            future_values = np.add.reduceat(terms, row_starts).reshape(rewards.shape)
            action_values = rewards + discount * future_values
            depth += 1
        # Each backup rounds a value of at most `depth` fewer than 2 · (states + 4) times.
        margin = ldexp(2 * (model.state_count + 4) * (depth + 1) * depth, -float_info.mant_dig)
        upper_bound = Q(float((action_values @ belief).max()) + margin)
        self.upper = min(self.upper, upper_bound + self._compute_tail_weight(depth))

    def _count_significant_cycles(self, discount: float) -> int:
        """Return the first depth at which `discount`^depth is negligible, at most the horizon."""
        negligible_depths = (
            depth for depth in range(1, self._horizon) if discount**depth <= NEGLIGIBLE_TAIL_WEIGHT
        )
        return next(negligible_depths, self._horizon)

    def _merge_bounds(self, candidate_bounds: bounds.Bounds) -> None:
        """Replace `lower` (with `levels`) and `upper` where `candidate_bounds` is tighter."""
        depth = len(candidate_bounds.levels)
        belief = convert_to_probabilities(self._weights, self._model.state_count)
        float_lower_bound, float_upper_bound = candidate_bounds.bound_value(belief, depth)
        tail_weight = self._compute_tail_weight(depth)
        if float_upper_bound < inf:
            self.upper = min(self.upper, Q(float_upper_bound) + tail_weight)
        lower_bound = Q(float_lower_bound) + self._final_reward * tail_weight
        if lower_bound > self.lower:
            self.levels = [level.lower for level in candidate_bounds.levels.values()]
            self.lower = lower_bound

    def _compute_tail_weight(self, cycle_count: int) -> Q:
        """Return the sum of the discount weights of the cycles after the first `cycle_count`."""
        return compute_tail_weight(self._model.pomdp.discount, cycle_count, self._horizon)

    def _sample_beliefs(self, model: float_pomdp.FloatPOMDP) -> float_pomdp.FloatArray:
        """Return up to `SAMPLE_COUNT` reachable beliefs of `model`, as rows, deterministically."""
        beliefs = [np.array(convert_to_probabilities(self._weights, model.state_count))]
        for index in range(1, min(SAMPLE_COUNT, self._horizon * model.action_count)):
            action = index % model.action_count
            # A belief's parent is at 3/4 of its index, which gives a tree of logarithmic depth.
            joint_probabilities = model.emissions[action] * (
                beliefs[3 * index // 4] @ model.transitions[action]
            )
            successors = joint_probabilities[joint_probabilities.any(axis=1)]
            # The observation changes at every second index, independently of the action.
            successor = successors[index // 2 % len(successors)]
            beliefs.append(successor / successor.sum())
        return np.array(beliefs)
