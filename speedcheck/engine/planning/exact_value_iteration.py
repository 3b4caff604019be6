"""Exact value iteration on alpha vectors, for small problems whose value functions have few.

It uses Python's integers alone, so it finishes such problems before numpy could be imported.
"""

from collections.abc import Iterable
from math import sumprod
from operator import add, ge

from speedcheck.engine.planning.budget import Budget
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP, IntegerVector

#: The method does not run on a larger model: actions × observations × states².
MAX_TABLE_ENTRIES = 500
#: The method stops at a larger set of vectors.
MAX_VECTOR_COUNT = 20
#: The memory of one vector, without its integers.
VECTOR_OVERHEAD_BYTES = 64

type Matrix = list[list[int]]


class _TooManyVectors(Exception):
    """A pruned set has more than `MAX_VECTOR_COUNT` vectors."""


class ExactValueIteration:
    """The optimal value function of each horizon, as the upper envelope of integer vectors."""

    def __init__(self, model: IntegerPOMDP, budget: Budget) -> None:
        """Start from horizon 0; `can_continue` is False if `model` exceeds `MAX_TABLE_ENTRIES`."""
        self._model = model
        self._budget = budget
        self._vectors_by_horizon: list[list[IntegerVector]] = [[(0,) * model.state_count]]
        table_entries = model.action_count * model.observation_count * model.state_count**2
        self.can_continue = table_entries <= MAX_TABLE_ENTRIES
        self._matrices: list[list[Matrix]] = []

    def compute_vectors(self, horizon: int) -> list[IntegerVector] | None:
        """Return the alpha vectors of `horizon`, and cache those of every horizon up to it.

        Return None if they are not cached and `can_continue` is False. That flag is cleared once a
        set of vectors exceeds `MAX_VECTOR_COUNT`.
        """
        levels = self._vectors_by_horizon
        try:
            while self.can_continue and len(levels) <= horizon:
                levels.append(self._compute_level(levels[-1], len(levels)))
        except _TooManyVectors:
            self.can_continue = False
        return levels[horizon] if horizon < len(levels) else None

    def _compute_level(
        self, previous_vectors: list[IntegerVector], horizon: int
    ) -> list[IntegerVector]:
        """Return the vectors of `horizon` from `previous_vectors`, by incremental pruning."""
        model = self._model
        if not self._matrices:
            self._matrices = [
                self._build_observation_matrices(action) for action in range(model.action_count)
            ]
        reward_multiplier = model.cycle_scale ** (horizon - 1)
        candidates = []
        for rewards, matrices in zip(model.rewards, self._matrices, strict=True):
            cross_sums = [tuple([reward * reward_multiplier for reward in rewards])]
            for matrix in matrices:
                projections = [_multiply_matrix(matrix, vector) for vector in previous_vectors]
                projections = _prune_vectors(projections)
                needs_pruning = len(cross_sums) > 1 and len(projections) > 1
                cross_sums = [
                    tuple(map(add, left, right, strict=True))
                    for left in cross_sums
                    for right in projections
                ]
                if needs_pruning:
                    cross_sums = _prune_vectors(cross_sums)
            candidates += cross_sums
        vectors = _prune_vectors(candidates)
        vector_bytes = VECTOR_OVERHEAD_BYTES + model.state_count * model.estimate_value_bytes(
            horizon
        )
        self._budget.allocate_bytes(len(vectors) * vector_bytes)
        return vectors

    def _build_observation_matrices(self, action: int) -> list[Matrix]:
        """Return the discounted matrix [state][next state] of each observation after `action`.

        The entries are scaled by `cycle_scale`. An observation that cannot occur is omitted.
        """
        model = self._model
        states = range(model.state_count)
        matrices: dict[int, Matrix] = {}
        for state in states:
            successors = model.compute_successors([(state, model.discount_numerator)], action)
            for observation, weights in successors.items():
                if observation not in matrices:
                    matrices[observation] = [[0] * model.state_count for _ in states]
                for next_state, weight in weights.items():
                    matrices[observation][state][next_state] = weight
        return list(matrices.values())


def _multiply_matrix(matrix: Matrix, vector: IntegerVector) -> IntegerVector:
    """Return the product of `matrix` and the column `vector`."""
    return tuple([sumprod(row, vector) for row in matrix])  # type: ignore[misc]


def _prune_vectors(vectors: list[IntegerVector]) -> list[IntegerVector]:
    """Return a subset of `vectors` with the same upper envelope; it is minimal for two states.

    Raise `_TooManyVectors` if the subset has more than `MAX_VECTOR_COUNT` vectors.
    """
    if len(vectors) == 1:
        return vectors
    vectors = sorted(vectors, reverse=True)
    kept_vectors = (
        _find_planar_hull(vectors) if len(vectors[0]) == 2 else _drop_dominated_vectors(vectors)
    )
    if len(kept_vectors) > MAX_VECTOR_COUNT:
        raise _TooManyVectors
    return kept_vectors


def _drop_dominated_vectors(descending_vectors: Iterable[IntegerVector]) -> list[IntegerVector]:
    """Return those of `descending_vectors` that no earlier one dominates in every component.

    The result is truncated once it is longer than `MAX_VECTOR_COUNT`.
    """
    kept_vectors: list[IntegerVector] = []
    for vector in descending_vectors:
        for kept_vector in reversed(kept_vectors):
            if all(map(ge, kept_vector, vector, strict=True)):
                break
        else:
            kept_vectors.append(vector)
            if len(kept_vectors) > MAX_VECTOR_COUNT:
                break
    return kept_vectors


def _find_planar_hull(descending_vectors: Iterable[IntegerVector]) -> list[IntegerVector]:
    """Return the vertices of the upper right convex hull of `descending_vectors`.

    The vectors have two components, and are in descending lexicographic order.
    """
    hull: list[IntegerVector] = []
    for vector in descending_vectors:
        x, y = vector
        if hull and y <= hull[-1][1]:
            continue
        while len(hull) > 1:
            first_x, first_y = hull[-2]
            middle_x, middle_y = hull[-1]
            # The middle vertex stays if it is strictly above the line from the first to `vector`.
            if (middle_y - first_y) * (first_x - x) > (y - first_y) * (first_x - middle_x):
                break
            hull.pop()
        hull.append(vector)
    return hull
