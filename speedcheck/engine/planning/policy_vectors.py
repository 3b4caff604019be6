"""Alpha vectors, for each number of remaining cycles, whose greedy policy earns an exact optimum.

The exact search stores values at beliefs. This module follows its optimal actions from the initial
belief, and builds the vector of each plan in floats. It stops at a belief where an earlier vector
already has the optimal value, so the work grows with the number of plans and not of beliefs.
"""

from array import array
from collections.abc import Generator, Sequence
from math import gcd, sumprod

from speedcheck.engine.planning.budget import BITS_PER_BYTE, BYTES_PER_FLOAT
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP, Weights
from speedcheck.engine.planning.solver import ExactPlanner
from speedcheck.model.pomdp import POMDP, Row, deduplicate_by_identity

#: A vector counts as optimal if it loses at most this fraction of its magnitude for each cycle.
RELATIVE_TOLERANCE = 1e-15
#: Memory estimates: the header of a stored object, a weight of a query, and an entry of a row.
OBJECT_OVERHEAD_BYTES = 200
WEIGHT_OVERHEAD_BYTES = 120
ROW_ENTRY_BYTES = 40

#: An action's index and its alpha vector, in gains.
type ActionVector = tuple[int, Sequence[float]]
#: The indices of a sparse row, and their probabilities.
type _FloatRow = tuple[list[int], list[float]]
#: A coroutine that yields successor beliefs, is sent their vectors, and returns a vector.
type _VectorCoroutine = Generator[Weights, Sequence[float], Sequence[float]]


def compute_optimal_vectors(
    pomdp: POMDP, planner: ExactPlanner, weights: Weights, horizon: int
) -> list[list[ActionVector]]:
    """Return the alpha vectors of a policy that is optimal at `weights` over `horizon` cycles.

    Element h - 1 has the vectors for h remaining cycles. `planner` supplies the optimal actions.
    """
    builder = _VectorBuilder(pomdp, planner, horizon)
    stack = [builder.find_vector(weights, horizon)]
    vector = None
    while stack:
        try:
            successor = stack[-1].send(vector)  # type: ignore[arg-type]
        except StopIteration as stop_iteration:
            stack.pop()
            vector = stop_iteration.value
        else:
            stack.append(builder.find_vector(successor, horizon - len(stack)))
            vector = None
    return builder.levels


class _VectorBuilder:
    """Builds the alpha vectors of optimal plans; `levels[h - 1]` has those for h cycles."""

    def __init__(self, pomdp: POMDP, planner: ExactPlanner, horizon: int) -> None:
        """Convert `pomdp` to floats and integers, and create `horizon` empty levels of vectors."""
        self.levels: list[list[ActionVector]] = [[] for _ in range(horizon)]
        self._planner = planner
        self._budget = planner.budget
        self._model = IntegerPOMDP(pomdp, self._budget)
        self._discount = float(pomdp.discount)
        self._gains = [list(map(float, row)) for row in self._model.gains]
        self._transitions = [self._convert_rows(rows) for rows in pomdp.transitions]
        self._emissions = [self._convert_rows(rows) for rows in pomdp.emissions]
        self._vector_by_query: dict[tuple[object, ...], Sequence[float]] = {}

    def find_vector(self, weights: Weights, horizon: int) -> _VectorCoroutine:
        """Return a vector that is optimal at `weights` over `horizon`; add a new one to `levels`.

        In place of recursion, this coroutine yields each successor belief and is sent its vector.
        """
        divisor = gcd(*weights.values())
        weights = {state: weight // divisor for state, weight in weights.items()}
        query = horizon, *weights.items()
        if query in self._vector_by_query:
            return self._vector_by_query[query]
        model = self._model
        plan = self._planner.compute_plan(weights, 0, horizon)
        vector = self._find_stored_vector(weights, horizon, float(model.sign * plan.value))
        if vector is None:
            action = model.pomdp.actions.index(plan.actions[0])
            continuations = {}
            if horizon > 1:
                successors = model.compute_successors(weights.items(), action, self._budget)
                for observation, successor in successors.items():
                    continuations[observation] = yield successor
            vector = self._compute_backup(action, continuations)
            self._budget.allocate_bytes(OBJECT_OVERHEAD_BYTES + BYTES_PER_FLOAT * model.state_count)
            self.levels[horizon - 1].append((action, vector))
        weight_bytes = WEIGHT_OVERHEAD_BYTES + max(weights.values()).bit_length() // BITS_PER_BYTE
        self._budget.allocate_bytes(OBJECT_OVERHEAD_BYTES + len(weights) * weight_bytes)
        self._vector_by_query[query] = vector
        return vector

    def _find_stored_vector(
        self, weights: Weights, horizon: int, optimal_gain: float
    ) -> Sequence[float] | None:
        """Return the best stored vector of `horizon` at `weights`, if it attains `optimal_gain`.

        The comparison allows `RELATIVE_TOLERANCE` for each cycle. Return None if no vector does.
        """
        vectors = [vector for _, vector in self.levels[horizon - 1]]
        if not vectors:
            return None
        total_weight = sum(weights.values())
        belief = [weight / total_weight for weight in weights.values()]
        rows = vectors
        if len(weights) < self._model.state_count:
            rows = [[vector[state] for state in weights] for vector in vectors]
        gains = [sumprod(row, belief) for row in rows]
        best_index = gains.index(max(gains))
        tolerance = RELATIVE_TOLERANCE * horizon * sumprod(map(abs, rows[best_index]), belief)
        return vectors[best_index] if gains[best_index] >= optimal_gain - tolerance else None

    def _compute_backup(
        self, action: int, continuations: dict[int, Sequence[float]]
    ) -> Sequence[float]:
        """Return the vector of `action` followed by `continuations[observation]`.

        An observation without a continuation uses the first one. If `continuations` is empty, the
        result is the gains of `action`.
        """
        if not continuations:
            return self._gains[action]
        # Any plan can follow an observation that the belief excludes.
        default_continuation = next(iter(continuations.values()))
        next_state_values = [
            sumprod(
                probabilities,
                [continuations.get(index, default_continuation)[state] for index in indices],
            )
            for state, (indices, probabilities) in enumerate(self._emissions[action])
        ]
        future_value_by_row = {}
        for row in deduplicate_by_identity(self._transitions[action]):
            next_states, probabilities = row
            row_values = [next_state_values[state] for state in next_states]
            future_value_by_row[id(row)] = sumprod(probabilities, row_values)
        gain_row_pairs = zip(self._gains[action], self._transitions[action], strict=True)
        return array(
            "d",
            [gain + self._discount * future_value_by_row[id(row)] for gain, row in gain_row_pairs],
        )

    def _convert_rows(self, rows: Sequence[Row]) -> list[_FloatRow]:
        """Return `rows` in floats. States that share a row object share its float copy too."""
        float_rows = {}
        for row in deduplicate_by_identity(rows):
            self._budget.allocate_bytes(OBJECT_OVERHEAD_BYTES + ROW_ENTRY_BYTES * len(row))
            float_rows[id(row)] = (
                [index for index, _ in row],
                [float(probability) for _, probability in row],
            )
        return [float_rows[id(row)] for row in rows]
