"""Compiled pruning of a set of alpha vectors, with a certified bound on the value that is lost.

A convex combination of kept vectors lies below their upper envelope. So the largest component of
`vector - combination` bounds what dropping `vector` loses at any belief. The simplex method only
proposes the combination: the bound is computed from it afterwards.
"""

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.jit import compile_kernel

type FloatArray = NDArray[np.float64]
type IndexArray = NDArray[np.int64]

MAX_PIVOTS_PER_STATE = 8
PIVOT_TOLERANCE = 1e-11
#: The simplex method stops once its duality gap is at most this fraction of the objective.
RELATIVE_GAP_TOLERANCE = 1e-3
#: The ratio test skips smaller pivots.
MIN_PIVOT = 1e-15
#: Added in the ratio test, to favour a large pivot among the rows that are degenerate.
DEGENERACY_OFFSET = 1e-17
#: Added to a belief, to break ties on a face of the simplex in favour of an undominated vector.
TIE_BREAKING_OFFSET = 1e-12
#: Vectors are visited at this stride, so that the first ones to be kept are spread evenly.
PRIME_STRIDE = 1_000_003


@compile_kernel
def extend_envelope(
    vectors: FloatArray,
    start: int,
    stop: int,
    kept_indices: IndexArray,
    kept_count: int,
    tolerance: float,
) -> tuple[int, float]:
    """Test the rows of `vectors` from position `start` to `stop` of a fixed order, for pruning.

    The first `kept_count` of `kept_indices` are the vectors kept so far. For each tested vector,
    indices are appended until it exceeds their envelope by at most `tolerance` at every belief.

    Returns:
        The new `kept_count`, and an upper bound on the excess of a tested vector over the envelope.
        They are -1 and infinity if `kept_indices` is too short.
    """
    vector_count, state_count = vectors.shape
    kept_columns = np.empty((state_count, len(kept_indices)))
    scores = np.empty(len(kept_indices))
    inverse_basis = np.empty((state_count + 2, state_count + 1))
    basis = np.empty(state_count + 1, np.int64)
    belief = np.empty(state_count)
    belief[:] = 1 / state_count
    is_kept = np.zeros(vector_count, np.bool_)
    for k in range(kept_count):
        is_kept[kept_indices[k]] = True
        for state in range(state_count):
            kept_columns[state, k] = vectors[kept_indices[k], state]
    loss = 0.0
    stride = PRIME_STRIDE if vector_count % PRIME_STRIDE else 1
    for step in range(start, stop):
        index = step * stride % vector_count
        while not is_kept[index]:
            has_witness = True
            if kept_count:
                excess, has_witness = _bound_excess(
                    vectors[index],
                    kept_columns,
                    kept_count,
                    tolerance,
                    belief,
                    scores,
                    inverse_basis,
                    basis,
                )
                if excess <= tolerance:
                    loss = max(loss, excess)
                    break
            if kept_count == len(kept_indices):
                return -1, np.inf
            best_index = _find_best_vector(vectors, is_kept, belief) if has_witness else index
            is_kept[best_index] = True
            kept_indices[kept_count] = best_index
            for state in range(state_count):
                kept_columns[state, kept_count] = vectors[best_index, state]
            kept_count += 1
    return kept_count, loss


@compile_kernel
def bound_envelope_excess(vectors: FloatArray, reference_columns: FloatArray) -> float:
    """Return a nonnegative upper bound on how far one upper envelope exceeds another.

    The first envelope is of the rows of `vectors`, and the second of `reference_columns`.
    """
    state_count, reference_count = reference_columns.shape
    scores = np.empty(reference_count)
    inverse_basis = np.empty((state_count + 2, state_count + 1))
    basis = np.empty(state_count + 1, np.int64)
    belief = np.empty(state_count)
    max_excess = 0.0
    for index in range(len(vectors)):
        excess, _ = _bound_excess(
            vectors[index],
            reference_columns,
            reference_count,
            np.inf,
            belief,
            scores,
            inverse_basis,
            basis,
        )
        max_excess = max(max_excess, excess)
    return max_excess


@compile_kernel
def _find_best_vector(vectors: FloatArray, is_kept: NDArray[np.bool_], belief: FloatArray) -> int:
    """Return the index of the row of `vectors` that is greatest at `belief` and not `is_kept`.

    `TIE_BREAKING_OFFSET` is added to `belief`. The result is 0 if every row is kept.
    """
    best_index = 0
    best_value = -np.inf
    for index in range(len(vectors)):
        value = 0.0
        for state in range(len(belief)):
            value += vectors[index, state] * (belief[state] + TIE_BREAKING_OFFSET)
        if value > best_value and not is_kept[index]:
            best_index = index
            best_value = value
    return best_index


@compile_kernel
def _bound_excess(
    vector: FloatArray,
    kept_columns: FloatArray,
    kept_count: int,
    tolerance: float,
    belief: FloatArray,
    scores: FloatArray,
    inverse_basis: FloatArray,
    basis: IndexArray,
) -> tuple[float, bool]:
    """Bound how far `vector` exceeds the envelope of the first `kept_count` of `kept_columns`.

    The revised simplex method maximises t subject to Σ_k λ_k (kept_k - vector) - t - slack = 0 and
    Σ_k λ_k = 1. Each iteration writes its dual solution to `belief`. `scores`, `inverse_basis` and
    `basis` are scratch arrays: `basis[row]` is the index of a kept vector, or -1 for t and the
    slack variables.

    Returns:
        The upper bound, and whether `belief` is a witness, where the excess is above `tolerance`.
        With a witness, the bound is infinite.
    """
    state_count = len(vector)
    scores[:kept_count] = -np.inf
    for state in range(state_count):
        for k in range(kept_count):
            scores[k] = max(scores[k], vector[state] - kept_columns[state, k])
    nearest_index = 0
    for k in range(kept_count):
        if scores[k] < scores[nearest_index]:
            nearest_index = k
    nearest_excess = scores[nearest_index]
    if nearest_excess <= 0:
        return 0.0, False

    objective_row = 0
    for state in range(state_count):
        if vector[state] - kept_columns[state, nearest_index] == nearest_excess:
            objective_row = state
    inverse_basis[:] = 0
    basis[:] = -1
    for state in range(state_count):
        inverse_basis[state, state_count] = (
            kept_columns[state, nearest_index] - vector[state] + nearest_excess
        )
        inverse_basis[state, objective_row] = 1
        inverse_basis[state, state] = -1
    inverse_basis[objective_row, state_count] = -nearest_excess
    inverse_basis[state_count, state_count] = 1
    basis[state_count] = nearest_index
    pivot_column = inverse_basis[state_count + 1]

    for _ in range(MAX_PIVOTS_PER_STATE * state_count):
        objective = inverse_basis[objective_row, state_count]
        if objective >= 0:
            break
        min_belief_state = 0
        for state in range(state_count):
            belief[state] = -inverse_basis[objective_row, state]
            if belief[state] < belief[min_belief_state]:
                min_belief_state = state
        entering_index = -1
        if belief[min_belief_state] < -PIVOT_TOLERANCE:
            for row in range(state_count + 1):
                pivot_column[row] = -inverse_basis[row, min_belief_state]
        else:
            entering_index = _find_best_column(vector, kept_columns, kept_count, belief, scores)
            if scores[entering_index] < -tolerance:
                return np.inf, True
            if scores[entering_index] - objective <= -RELATIVE_GAP_TOLERANCE * objective:
                break
            for row in range(state_count + 1):
                column_entry = inverse_basis[row, state_count]
                for state in range(state_count):
                    column_entry += inverse_basis[row, state] * (
                        kept_columns[state, entering_index] - vector[state]
                    )
                pivot_column[row] = column_entry
        leaving_row = _pivot_basis(inverse_basis, pivot_column, objective_row)
        if leaving_row < 0:
            break
        basis[leaving_row] = entering_index

    # `pivot_column` is reused for the weighted sum of the differences, and the sum of the weights.
    pivot_column[:] = 0
    for row in range(state_count + 1):
        weight = inverse_basis[row, state_count]
        if basis[row] >= 0 and 0 < weight < np.inf:
            pivot_column[state_count] += weight
            for state in range(state_count):
                pivot_column[state] += weight * (vector[state] - kept_columns[state, basis[row]])
    # The weights sum to 1, unless the simplex method failed numerically.
    if not 0.5 < pivot_column[state_count] < 2:
        return nearest_excess, False
    excess = 0.0
    for state in range(state_count):
        excess = max(excess, pivot_column[state] / pivot_column[state_count])
    return min(excess, nearest_excess), False


@compile_kernel
def _find_best_column(
    vector: FloatArray,
    kept_columns: FloatArray,
    kept_count: int,
    belief: FloatArray,
    scores: FloatArray,
) -> int:
    """Return the index of the column of `kept_columns` that is greatest at `belief`.

    Only the first `kept_count` columns are compared. It sets `scores[k]` to the value of column k
    minus the value of `vector`, both at `belief`.
    """
    scores[:kept_count] = 0
    for state in range(len(vector)):
        weight = belief[state]
        component = vector[state]
        if weight != 0:
            for k in range(kept_count):
                scores[k] += weight * (kept_columns[state, k] - component)
    best_index = 0
    best_score = scores[0]
    for k in range(kept_count):
        if scores[k] > best_score:
            best_index = k
            best_score = scores[k]
    return best_index


@compile_kernel
def _pivot_basis(inverse_basis: FloatArray, pivot_column: FloatArray, objective_row: int) -> int:
    """Pivot `inverse_basis` in place on `pivot_column`, at the row that the ratio test selects.

    Return that row, which is never `objective_row`, or -1, without pivoting, if no other row has a
    pivot above `MIN_PIVOT`.
    """
    row_count = len(pivot_column)
    leaving_row = -1
    min_ratio = np.inf
    for row in range(row_count):
        if row != objective_row and pivot_column[row] > MIN_PIVOT:
            ratio = (
                max(inverse_basis[row, row_count - 1], 0.0) + DEGENERACY_OFFSET
            ) / pivot_column[row]
            if ratio < min_ratio:
                leaving_row = row
                min_ratio = ratio
    if leaving_row >= 0:
        pivot_reciprocal = 1 / pivot_column[leaving_row]
        for index in range(row_count):
            inverse_basis[leaving_row, index] *= pivot_reciprocal
        for row in range(row_count):
            factor = pivot_column[row]
            if row != leaving_row and factor != 0:
                for index in range(row_count):
                    inverse_basis[row, index] -= factor * inverse_basis[leaving_row, index]
    return leaving_row
