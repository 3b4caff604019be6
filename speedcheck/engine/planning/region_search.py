"""Exact search that proves each plan optimal on a polytope of beliefs, and reuses it there.

A plan is optimal at a belief if each continuation is optimal at the successor belief, and if its
vector is at least an upper bound on every other action. Both are linear constraints on the belief.
So the work grows with the number of optimal plans that can be reached, and not with the number of
beliefs. Constraints are floats, tightened by their rounding error. Values are exact.
"""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from math import gcd, ldexp, sumprod
from sys import float_info
from typing import NamedTuple

import numpy as np

from speedcheck.engine.planning.beliefs import BeliefNode
from speedcheck.engine.planning.bounds import Bounds
from speedcheck.engine.planning.budget import Budget
from speedcheck.engine.planning.float_pomdp import PROBABILITY_FLOOR, FloatArray
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP, IntegerVector
from speedcheck.engine.planning.pruned_backup import TooManyVectors, prune_alpha_vectors

#: A plan is valid at its own belief only, if a constraint has less relative slack there.
MIN_RELATIVE_SLACK = 1e-10
#: Constraints have slack 1 at the plan's own belief. Pruning tightens them by at most this much.
MAX_TIGHTENING = 1e-3
PRUNING_TOLERANCE = MAX_TIGHTENING / 10
MAX_CONSTRAINT_COUNT = 256
#: Bounds the rescaling of constraints, so that they stay far from overflow and from the floor.
MIN_STATE_SCALE = 1e-40
#: Memory estimates, without exact values: a region, each of its states, an update, each entry.
REGION_OVERHEAD_BYTES = 600
REGION_STATE_BYTES = 16
UPDATE_OVERHEAD_BYTES = 1000
UPDATE_ENTRY_BYTES = 100


class Query(NamedTuple):
    """A belief, as coprime `weights` on `states`, and the number of cycles that remain."""

    states: IntegerVector
    weights: IntegerVector
    horizon: int


@dataclass(slots=True)
class Region:
    """A plan, and beliefs with one support at which it is optimal.

    Attributes:
        vector: The exact value of the plan in each state of the support.
        float_vector: `vector` in floats and in normalised rewards.
        constraints: The plan is optimal where `constraints @ belief >= 0`. With None it is known to
            be optimal only at the belief for which it was found.
    """

    vector: IntegerVector
    float_vector: FloatArray
    constraints: FloatArray | None = None


@dataclass(slots=True)
class _RegionSet:
    """The regions of one support and horizon, with a matrix of their `float_vector`s."""

    float_vectors: FloatArray
    regions: list[Region] = field(default_factory=list)


class _BeliefUpdate(NamedTuple):
    """The belief update for one action and observation, between two supports.

    Attributes:
        next_states: The support after the update.
        rows: The integer weight at `[state][next state]`.
        columns: The transpose of `rows`.
        discounted_matrix: The discounted probability at `[state, next state]`.
        pullback_matrix: The transpose of `rows` divided by its maximum. It is None if `rows` has
            rank 1, because every belief then has the same successor.
    """

    next_states: IntegerVector
    rows: list[IntegerVector]
    columns: list[IntegerVector]
    discounted_matrix: FloatArray
    pullback_matrix: FloatArray | None


class RegionSearch:
    """An exact search that caches regions. They stay valid when `bounds` is replaced."""

    def __init__(self, model: IntegerPOMDP, bounds: Bounds, budget: Budget) -> None:
        """Create a search with no cached regions, which excludes actions by certified `bounds`."""
        self.bounds = bounds
        self._model = model
        self._budget = budget
        self._region_sets: dict[tuple[IntegerVector, int], _RegionSet] = {}
        self._point_regions: dict[Query, Region] = {}
        self._updates: dict[tuple[IntegerVector, int], list[_BeliefUpdate]] = {}
        #: A bound on the relative rounding error of an inner product with rounded operands.
        self._relative_error = ldexp(4 * (model.state_count + 4), -float_info.mant_dig)

    def solve_nodes(self, nodes: Sequence[BeliefNode], horizon: int) -> None:
        """Set `node.values[horizon]` to the exact optimal value, in each of `nodes`."""
        for node in nodes:
            region = self._solve_query(Query(node.states, node.weights, horizon))
            node.values[horizon] = _compute_inner_product(node.weights, region.vector)

    def _solve_query(self, root_query: Query) -> Region:
        """Return a region that contains `root_query`, by an iterative depth-first search."""
        stack: list[Generator[Query, Region, Region]] = []
        query = root_query
        region = self._find_region(query)
        while region is None or stack:
            if region is None:
                stack.append(self._create_region(query))
            try:
                query = stack[-1].send(region)  # type: ignore[arg-type]
                region = self._find_region(query)
            except StopIteration as stop_iteration:
                stack.pop()
                region = stop_iteration.value
        return region

    def _find_region(self, query: Query) -> Region | None:
        """Return a stored region that contains the belief of `query`, or None if there is none."""
        region_set = self._region_sets.get((query.states, query.horizon))
        if region_set is not None:
            belief = _normalize_weights(query.weights)
            values = region_set.float_vectors @ belief
            threshold = values.max() - self.bounds.model.compute_rounding_margin(query.horizon)
            for index in (values >= threshold).nonzero()[0].tolist():
                region: Region = region_set.regions[index]
                constraints = region.constraints
                assert constraints is not None
                if not len(constraints) or (constraints @ belief).min() >= 0:
                    return region
        return self._point_regions.get(query)

    def _create_region(self, query: Query) -> Generator[Query, Region, Region]:
        """Compute an optimal plan for `query` and its region; store the region and return it.

        In place of recursion, this coroutine yields the query of each successor and is sent its
        region.
        """
        states, weights, horizon = query
        level = self.bounds.ensure_level(horizon)
        belief = _normalize_weights(weights)
        errors = level.action_errors + self.bounds.model.compute_rounding_margin(horizon)
        support = list(states)
        upper_bounds = (level.lower.vectors[:, 0][..., support] @ belief).max(axis=1) + errors

        # Actions are evaluated exactly, best bound first, until the bounds exclude the others.
        plans: list[Region] = []
        excluded_actions = []
        continuations: list[tuple[_BeliefUpdate, Region]] = []
        best_float_value = -np.inf
        for action in np.argsort(-upper_bounds).tolist():
            if upper_bounds[action] < best_float_value:
                excluded_actions.append(action)
                continue
            branches = []
            for update in self._ensure_updates(states, action) if horizon > 1 else ():
                next_weights = _apply_update(update, weights)
                region = yield Query(update.next_states, next_weights, horizon - 1)
                branches.append((update, region))
            plans.append(self._evaluate_plan(query, action, branches))
            continuations += branches
            best_float_value = max(best_float_value, float(plans[-1].float_vector @ belief))
        best_plan = max(plans, key=lambda plan: _compute_inner_product(weights, plan.vector))

        constraint_blocks = self._pull_back_constraints(continuations)
        if constraint_blocks is not None:
            constraint_blocks += [
                self._build_dominance_constraint(best_plan, plan)
                for plan in plans
                if plan is not best_plan
            ]
            for action in excluded_actions:
                upper_vectors = level.action_vectors[action][:, support] + errors[action]
                constraint_blocks.append(best_plan.float_vector - upper_vectors)
            best_plan.constraints = self._prune_constraints(constraint_blocks, belief)
        self._store_region(query, best_plan)
        return best_plan

    def _evaluate_plan(
        self, query: Query, action: int, branches: list[tuple[_BeliefUpdate, Region]]
    ) -> Region:
        """Return the plan that takes `action` at `query`, as a `Region` without constraints.

        `branches` has the belief update and the continuation plan of each observation.
        """
        model = self._model
        reward_multiplier = model.cycle_scale ** (query.horizon - 1)
        vector = []
        for index, state in enumerate(query.states):
            future_value = 0
            for update, region in branches:
                future_value += _compute_inner_product(update.rows[index], region.vector)
            vector.append(
                model.rewards[action][state] * reward_multiplier
                + model.discount_numerator * future_value
            )
        float_vector = self.bounds.model.rewards[action].take(query.states)
        for update, region in branches:
            float_vector += update.discounted_matrix @ region.float_vector
        return Region(tuple(vector), float_vector)

    def _pull_back_constraints(
        self, continuations: list[tuple[_BeliefUpdate, Region]]
    ) -> list[FloatArray] | None:
        """Return constraints on a belief that keep each of its successors in its region.

        `continuations` pairs the update to each successor with the region. The result is None if a
        successor that depends on the belief has a region without constraints. Constraints are
        tightened by their rounding error.
        """
        constraint_blocks = []
        for update, region in continuations:
            matrix = update.pullback_matrix
            if matrix is not None:
                if region.constraints is None:
                    return None
                magnitudes = np.abs(region.constraints)
                rounding_error = self._relative_error * magnitudes + PROBABILITY_FLOOR
                # The second term covers the floor that was added to the matrix.
                floor_error = 2 * PROBABILITY_FLOOR * magnitudes @ (matrix > 0)
                constraint_blocks.append(
                    (region.constraints - rounding_error) @ matrix - floor_error
                )
        return constraint_blocks

    def _build_dominance_constraint(
        self, best_plan: Region, alternative_plan: Region
    ) -> FloatArray:
        """Return the constraint on beliefs where `best_plan` is at least `alternative_plan`.

        The result has one row, or none if `best_plan` is at least as good in every state. The row
        is tightened by its rounding error.
        """
        differences = [
            left - right
            for left, right in zip(best_plan.vector, alternative_plan.vector, strict=True)
        ]
        if min(differences) >= 0:
            return np.empty((0, len(differences)))
        max_difference = max(map(abs, differences))
        constraint: FloatArray = np.array(
            [[difference / max_difference for difference in differences]]
        )
        return constraint - self._relative_error * np.abs(constraint) - PROBABILITY_FLOOR

    def _prune_constraints(
        self, constraint_blocks: list[FloatArray], belief: FloatArray
    ) -> FloatArray | None:
        """Return a pruned and tightened set of constraints that imply all of `constraint_blocks`.

        Return None if `belief` is too close to a facet, or if pruning exceeds
        `MAX_CONSTRAINT_COUNT` or `MAX_TIGHTENING`.
        """
        constraints = np.concatenate([np.empty((0, len(belief))), *constraint_blocks])
        constraints = constraints[constraints.min(axis=1) < 0]
        if not len(constraints):
            return constraints
        slacks = constraints @ belief
        scales = np.ones(len(belief))
        magnitudes = np.abs(constraints).max(axis=1)
        if (slacks <= MIN_RELATIVE_SLACK * magnitudes).any():
            # Slack can be tiny because some states are unlikely, so measure relative to `belief`.
            scales = np.maximum(belief, MIN_STATE_SCALE)
            constraints = constraints * scales
            magnitudes = np.abs(constraints).max(axis=1)
            if (slacks <= MIN_RELATIVE_SLACK * magnitudes).any():
                return None
        # The envelope of these rows is positive exactly where a constraint fails. The last row
        # hides the part of the envelope that is inside the region, so only the facets are kept.
        violations = np.full((len(constraints) + 1, len(belief)), -MAX_TIGHTENING)
        violations[:-1] = constraints / -slacks[:, None]
        try:
            indices, loss = prune_alpha_vectors(
                violations, PRUNING_TOLERANCE, MAX_CONSTRAINT_COUNT, self._budget
            )
        except TooManyVectors:
            return None
        tightening = loss + 3 * self._relative_error * (magnitudes / slacks).max()
        if tightening > MAX_TIGHTENING:
            return None
        pruned_constraints: FloatArray = (
            -violations[indices[indices < len(constraints)]] - tightening
        )
        return pruned_constraints / scales

    def _store_region(self, query: Query, region: Region) -> None:
        """Cache `region` for the support and horizon of `query`, and charge it to the budget.

        A region without constraints is cached for the belief of `query` only.
        """
        value_bytes = self._model.estimate_value_bytes(query.horizon)
        byte_count = REGION_OVERHEAD_BYTES + len(query.states) * (
            2 * value_bytes + REGION_STATE_BYTES
        )
        if region.constraints is None:
            self._budget.allocate_bytes(byte_count)
            self._point_regions[query] = region
            return
        self._budget.allocate_bytes(byte_count + region.constraints.nbytes)
        key = query.states, query.horizon
        if key not in self._region_sets:
            self._region_sets[key] = _RegionSet(np.empty((0, len(query.states))))
        region_set = self._region_sets[key]
        region_set.regions.append(region)
        region_set.float_vectors = np.concatenate(
            [region_set.float_vectors, region.float_vector[None]]
        )

    def _ensure_updates(self, states: IntegerVector, action: int) -> list[_BeliefUpdate]:
        """Return the update of the support `states` for each observation that can follow `action`.

        The updates are built on the first call, and cached.
        """
        if (states, action) not in self._updates:
            successors = [self._model.compute_successors([(state, 1)], action) for state in states]
            observations = sorted({*successor for successor in successors})
            self._updates[states, action] = [
                self._build_update([successor.get(observation, {}) for successor in successors])
                for observation in observations
            ]
        return self._updates[states, action]

    def _build_update(self, sparse_rows: list[dict[int, int]]) -> _BeliefUpdate:
        """Return the belief update with the integer weights `sparse_rows[position][next state]`."""
        model = self._model
        next_states = tuple(sorted({*row for row in sparse_rows}))
        entry_count = len(sparse_rows) * len(next_states)
        self._budget.allocate_bytes(UPDATE_OVERHEAD_BYTES + UPDATE_ENTRY_BYTES * entry_count)
        rows = [tuple([row.get(state, 0) for state in next_states]) for row in sparse_rows]
        columns = list(zip(*rows, strict=True))
        probabilities = [[weight / model.probability_scale for weight in row] for row in rows]
        discounted_matrix = self.bounds.model.discount * np.array(probabilities)
        pullback_matrix = None
        if len({_reduce_weights(row) for row in rows if any(row)}) > 1:
            max_weight = max(map(max, rows))
            pullback_matrix = np.array(
                [
                    [
                        weight / max_weight + PROBABILITY_FLOOR if weight else 0.0
                        for weight in column
                    ]
                    for column in columns
                ]
            )
        return _BeliefUpdate(next_states, rows, columns, discounted_matrix, pullback_matrix)


def _compute_inner_product(left: Sequence[int], right: Sequence[int]) -> int:
    """Return the exact inner product of `left` and `right`."""
    return sumprod(left, right)  # type: ignore[return-value]


def _reduce_weights(weights: Sequence[int]) -> IntegerVector:
    """Return `weights` divided by their greatest common divisor."""
    divisor = gcd(*weights)
    return tuple([weight // divisor for weight in weights])


def _apply_update(update: _BeliefUpdate, weights: IntegerVector) -> IntegerVector:
    """Return the coprime weights of the successor of `weights` under `update`."""
    return _reduce_weights([_compute_inner_product(weights, column) for column in update.columns])


def _normalize_weights(weights: IntegerVector) -> FloatArray:
    """Return `weights` as floats that sum to 1."""
    total_weight = sum(weights)
    return np.array([weight / total_weight for weight in weights])
