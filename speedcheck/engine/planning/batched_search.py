"""Expectimax in floats over batches of beliefs, with exact evaluation of the optimal plans.

It suits the last cycles, where beliefs are many and optimal plans are few. A belief at which floats
cannot order two different plans is left to the exact search.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.planning.beliefs import BeliefNode
from speedcheck.engine.planning.bounds import Bounds
from speedcheck.engine.planning.budget import BYTES_PER_FLOAT, Budget
from speedcheck.engine.planning.float_pomdp import (
    BLOCK_SIZE,
    IGNORED_BITS,
    PROBABILITY_FLOOR,
    FloatArray,
    IndexArray,
)
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP, IntegerVector

#: The plan index of a belief whose optimal plan is not determined.
UNDECIDED = -1
#: A smaller probability can have been distorted by `PROBABILITY_FLOOR`.
MIN_RELIABLE_PROBABILITY = 1e30 * PROBABILITY_FLOOR
#: The successors of one batch take at most this many floats.
MAX_BATCH_FLOATS = BLOCK_SIZE
#: The arrays of one batch take at most this many times the memory of its successors.
WORKSPACE_RATIO = 8
#: Memory estimates for the cache of plans: one entry, and one integer in its key.
PLAN_OVERHEAD_BYTES = 200
KEY_ITEM_BYTES = 40
#: A large odd number, the base of the polynomial hash of a row.
HASH_MULTIPLIER = 0x2545F4914F6CDD1D


class BatchedFloatSearch:
    """A float expectimax that caches the exact alpha vector of each plan that it finds.

    A plan is identified by its index in the cache. Plan 0 is the empty plan.
    """

    def __init__(self, exact_model: IntegerPOMDP, bounds: Bounds, budget: Budget) -> None:
        """Create a search that excludes actions by `bounds`, with only the empty plan cached."""
        self.bounds = bounds
        self._exact_model = exact_model
        self._model = bounds.model
        self._budget = budget
        self._plan_vectors: list[IntegerVector] = [(0,) * exact_model.state_count]
        self._plan_indices: dict[tuple[int, ...], int] = {}

    def solve_nodes(self, nodes: Sequence[BeliefNode], horizon: int) -> None:
        """Set `node.values[horizon]` in each of `nodes`, unless its plan is `UNDECIDED`."""
        _, plan_indices = self._search_beliefs(self._model.convert_beliefs(nodes), horizon)
        for node, plan_index in zip(nodes, plan_indices.tolist(), strict=True):
            if plan_index != UNDECIDED:
                node.values[horizon] = node.evaluate_vector(self._plan_vectors[plan_index])

    def _search_beliefs(self, beliefs: FloatArray, horizon: int) -> tuple[FloatArray, IndexArray]:
        """Return the float value and the index of an optimal plan for each row of `beliefs`.

        The rows are searched over `horizon` cycles, in batches that fit in the memory budget. An
        index can be `UNDECIDED`, as in `_search_batch`.
        """
        model = self._model
        observation_count = model.observation_count if horizon > 1 else 1
        floats_per_belief = model.state_count * model.action_count * observation_count
        bytes_per_belief = BYTES_PER_FLOAT * WORKSPACE_RATIO * floats_per_belief
        batch_size = min(max(MAX_BATCH_FLOATS // floats_per_belief, 1), len(beliefs))
        # Each remaining cycle can need a batch of its own.
        while batch_size > 1 and not self._budget.has_memory(
            horizon * batch_size * bytes_per_belief
        ):
            batch_size //= 2
        batch_bytes = batch_size * bytes_per_belief
        self._budget.allocate_bytes(batch_bytes)
        try:
            results = [
                self._search_batch(beliefs[start : start + batch_size], horizon)
                for start in range(0, len(beliefs), batch_size)
            ]
        finally:
            self._budget.release_bytes(batch_bytes)
        values, plan_indices = zip(*results, strict=True)
        return np.concatenate(values), np.concatenate(plan_indices)

    def _search_batch(self, beliefs: FloatArray, horizon: int) -> tuple[FloatArray, IndexArray]:
        """Return the float value and the index of an optimal plan for each row of `beliefs`.

        The index is `UNDECIDED` if two plans over `horizon` cycles are within the rounding margin
        of the optimum, and their exact vectors differ on the support of the belief, or if such a
        plan has an `UNDECIDED` continuation. New plans are cached.
        """
        model = self._model
        self._budget.check_limits()
        belief_indices, actions = np.nonzero(self.bounds.find_viable_actions(beliefs, horizon))
        values = (beliefs @ model.rewards.T)[belief_indices, actions]
        continuations = np.zeros((len(belief_indices), 0), np.intp)
        if horizon > 1:
            predicted_beliefs = np.empty((len(belief_indices), model.state_count))
            for action, transitions in enumerate(model.transitions):
                is_selected = actions == action
                predicted_beliefs[is_selected] = beliefs[belief_indices[is_selected]] @ transitions
            joint_probabilities = predicted_beliefs[:, None] * model.emissions[actions]
            future_values, continuations = self._search_successors(joint_probabilities, horizon - 1)
            values += model.discount * future_values
        best_values = np.maximum.reduceat(values, _find_run_starts(belief_indices))

        is_near_optimal = values >= best_values[belief_indices] - model.compute_rounding_margin(
            horizon
        )
        belief_indices = belief_indices[is_near_optimal]
        plan_definitions = np.column_stack([actions, continuations])[is_near_optimal]
        candidate_plans = self._register_plans(plan_definitions, horizon)
        best_plans = candidate_plans[_find_run_starts(belief_indices)]
        is_alternative = candidate_plans != best_plans[belief_indices]
        belief_indices = belief_indices[is_alternative]
        is_different = self._find_differing_states(
            candidate_plans[is_alternative], best_plans[belief_indices]
        )
        is_undecided = (is_different & (beliefs[belief_indices] > 0)).any(axis=1)
        best_plans[belief_indices[is_undecided]] = UNDECIDED
        return best_values, best_plans

    def _search_successors(
        self, joint_probabilities: FloatArray, horizon: int
    ) -> tuple[FloatArray, IndexArray]:
        """Search the successor beliefs in `joint_probabilities[n, observation, next state]`.

        Return the expected value over `horizon` cycles for each n, and the index of an optimal plan
        at `[n, observation]`. The index is 0 for an impossible observation. It is `UNDECIDED` if
        the search cannot decide, or a positive joint probability is below
        `MIN_RELIABLE_PROBABILITY`.
        """
        probabilities = np.einsum("nos->no", joint_probabilities)
        is_possible = probabilities > 0
        is_in_support = joint_probabilities > 0
        beliefs = joint_probabilities[is_possible] / probabilities[is_possible, None]
        support_mask = is_in_support[is_possible]
        beliefs += PROBABILITY_FLOOR * support_mask  # Probabilities outside the support stay 0.
        # Beliefs whose floats differ only in the low bits are searched once.
        unique_indices, inverse_indices = _find_unique_rows(beliefs.view(np.int64) >> IGNORED_BITS)
        unique_values, unique_plans = self._search_beliefs(beliefs[unique_indices], horizon)
        values = np.zeros(probabilities.shape)
        values[is_possible] = unique_values[inverse_indices]
        plan_indices = np.zeros(probabilities.shape, np.intp)
        plan_indices[is_possible] = unique_plans[inverse_indices]
        is_unreliable = is_in_support & (joint_probabilities < MIN_RELIABLE_PROBABILITY)
        if is_unreliable.any():
            plan_indices[is_unreliable.any(axis=2)] = UNDECIDED
        return np.einsum("no,no->n", probabilities, values), plan_indices

    def _register_plans(self, plan_definitions: IndexArray, horizon: int) -> IndexArray:
        """Call `_register_plan` for each row of `plan_definitions`, and return the plan indices.

        A row is an action, followed by the index of the continuation plan for each observation.
        """
        unique_indices, inverse_indices = _find_unique_rows(plan_definitions)
        plan_indices = [
            self._register_plan(horizon, action, continuations)
            for action, *continuations in plan_definitions[unique_indices].tolist()
        ]
        return np.array(plan_indices)[inverse_indices]

    def _register_plan(self, horizon: int, action: int, continuations: list[int]) -> int:
        """Return the index of the plan that takes `action`, then `continuations[observation]`.

        The exact vector of a new plan, over `horizon` cycles, is computed and cached. The result is
        `UNDECIDED` if a continuation is.
        """
        if UNDECIDED in continuations:
            return UNDECIDED
        key = horizon, action, *continuations
        if key not in self._plan_indices:
            model = self._exact_model
            vector_bytes = model.state_count * model.estimate_value_bytes(horizon)
            self._budget.allocate_bytes(
                PLAN_OVERHEAD_BYTES + KEY_ITEM_BYTES * len(key) + vector_bytes
            )
            vectors = [self._plan_vectors[plan] for plan in continuations]
            self._plan_vectors.append(model.compute_plan_vector(action, vectors, horizon))
            self._plan_indices[key] = len(self._plan_vectors) - 1
        return self._plan_indices[key]

    def _find_differing_states(
        self, first_plans: IndexArray, second_plans: IndexArray
    ) -> NDArray[np.bool_]:
        """Return at `[i, state]` whether `first_plans[i]` and `second_plans[i]` differ in value.

        An `UNDECIDED` plan differs from every decided one. Exact values are compared through small
        integer labels, because they do not fit in an array.
        """
        unique_plans, inverse_indices = np.unique([first_plans, second_plans], return_inverse=True)
        labels = np.full((len(unique_plans), self._model.state_count), UNDECIDED)
        label_by_value: dict[int, int] = {}
        for row, plan in zip(labels, unique_plans.tolist(), strict=True):
            if plan != UNDECIDED:
                vector = self._plan_vectors[plan]
                row[:] = [label_by_value.setdefault(value, len(label_by_value)) for value in vector]
        first_labels, second_labels = labels[inverse_indices.reshape(2, -1)]
        is_different: NDArray[np.bool_] = first_labels != second_labels
        return is_different


def _find_unique_rows(rows: IndexArray) -> tuple[IndexArray, IndexArray]:
    """Deduplicate `rows`; return `unique_indices` and `inverse_indices`, as `np.unique` does.

    `rows[unique_indices][inverse_indices]` equals `rows`. A hash collision can leave a duplicate.
    """
    # Sorting by a hash brings equal rows together, and is much faster than np.unique over rows.
    order = np.argsort(rows @ np.cumprod(np.full(rows.shape[1], HASH_MULTIPLIER)))
    sorted_rows = rows[order]
    is_first = np.ones(len(rows), bool)
    is_first[1:] = (sorted_rows[1:] != sorted_rows[:-1]).any(axis=1)
    inverse_indices = np.empty_like(order)
    inverse_indices[order] = is_first.cumsum() - 1
    return order[is_first], inverse_indices


def _find_run_starts(numbers: IndexArray) -> IndexArray:
    """Return the index at which each run of equal values starts in the nonnegative `numbers`."""
    return np.flatnonzero(np.diff(numbers, prepend=-1))
