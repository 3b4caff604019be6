"""The pruning of `pruning_kernel` in array operations, for a memory limit that excludes numba.

It certifies the loss in the same way, from a convex combination that the simplex method proposes.
It solves the linear programs of many vectors at once, but is slower.
"""

import numpy as np

from speedcheck.engine.planning.budget import BYTES_PER_FLOAT, Budget
from speedcheck.engine.planning.float_pomdp import FloatArray

MAX_PIVOTS_PER_STATE = 10
PIVOT_TOLERANCE = 1e-10
#: The maximum number of beliefs at which one iteration selects vectors to keep.
MAX_WITNESS_COUNT = 32
#: The arrays of one batch of linear programs have about this many floats each.
MAX_BATCH_FLOATS = 2**16
#: An upper estimate of the number of such arrays.
BATCH_ARRAY_COUNT = 8
#: Added to a belief, to break ties on a face of the simplex in favour of an undominated vector.
TIE_BREAKING_OFFSET = 1e-12


def select_vectors(
    vectors: FloatArray, tolerance: float, max_vector_count: int, budget: Budget
) -> tuple[list[int], float]:
    """Return the indices of a subset of `vectors`, and the loss of pruning to that subset.

    The loss bounds how far the upper envelope of the subset is below that of `vectors`. It is at
    most `tolerance`, or infinite if that needs more than `max_vector_count` vectors.
    """
    kept_indices: list[int] = []
    loss = 0.0
    pending_indices = np.arange(len(vectors))
    witnesses = np.eye(vectors.shape[1])
    while len(pending_indices):
        witnesses = witnesses[:: len(witnesses) // MAX_WITNESS_COUNT + 1]
        # Each pending vector needs a score for each witness, and four temporary rows.
        floats_per_vector = MAX_WITNESS_COUNT + 4 * vectors.shape[1]
        budget.check_limits(BYTES_PER_FLOAT * floats_per_vector * len(pending_indices))
        best_positions = np.unique(
            ((witnesses + TIE_BREAKING_OFFSET) @ vectors[pending_indices].T).argmax(axis=1)
        )
        kept_indices += pending_indices[best_positions].tolist()
        if len(kept_indices) > max_vector_count:
            return kept_indices, np.inf
        pending_indices = np.delete(pending_indices, best_positions)
        excesses, witnesses = bound_excesses(
            vectors[pending_indices], vectors[kept_indices], budget
        )
        is_pending = excesses > tolerance
        loss = max(loss, float(excesses[~is_pending].max(initial=0)))
        pending_indices = pending_indices[is_pending]
        witnesses = witnesses[is_pending]
    return kept_indices, loss


def bound_excesses(
    vectors: FloatArray, kept_vectors: FloatArray, budget: Budget
) -> tuple[FloatArray, FloatArray]:
    """Bound how far each row of `vectors` exceeds the upper envelope of `kept_vectors`.

    Return the upper bounds, and for each row a witness: the belief that its linear program found,
    or zeros if a kept vector dominates the row or the program failed.
    """
    state_count = kept_vectors.shape[1]
    excesses = np.full(len(vectors), np.inf)
    for vector in kept_vectors:
        np.minimum(excesses, (vectors - vector).max(axis=1), out=excesses)
    witnesses = np.zeros_like(vectors)
    undominated_indices = np.flatnonzero(excesses > 0)
    # The linear programs need positive vectors, so `baseline` is subtracted from all of them.
    baseline = min(vectors.min(initial=np.inf), kept_vectors.min()) - 1
    batch_size = MAX_BATCH_FLOATS // (len(kept_vectors) + state_count**2) + 1
    for start in range(0, len(undominated_indices), batch_size):
        budget.check_limits(BYTES_PER_FLOAT * BATCH_ARRAY_COUNT * MAX_BATCH_FLOATS)
        batch_indices = undominated_indices[start : start + batch_size]
        weights, witnesses[batch_indices] = _solve_linear_programs(
            vectors[batch_indices] - baseline, kept_vectors - baseline
        )
        # `fmin` ignores the NaN of a linear program that failed.
        excesses[batch_indices] = np.fmin(
            excesses[batch_indices], (vectors[batch_indices] - weights @ kept_vectors).max(axis=1)
        )
    return excesses, witnesses


def _solve_linear_programs(
    vectors: FloatArray, kept_vectors: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """For each v of `vectors`, maximise v·b over b ≥ 0 with `kept_vectors`·b ≤ 1.

    Return the dual solutions and the points b, each normalised to sum to 1. At a vertex of the
    simplex method, `active_constraints` lists the tight constraints, and `edges[i]` is the
    direction that relaxes only constraint i. The results are not optimal if the pivot limit is
    reached, and the dual solution of a failed program is NaN.
    """
    vector_count, state_count = vectors.shape
    constraints = np.vstack([-np.eye(state_count), kept_vectors])
    right_hand_sides = np.concatenate([np.zeros(state_count), np.ones(len(kept_vectors))])
    points = np.zeros((vector_count, state_count))
    active_constraints = np.tile(np.arange(state_count), (vector_count, 1))
    edges = np.tile(np.eye(state_count), (vector_count, 1, 1))
    unsolved_indices = np.arange(vector_count)
    with np.errstate(all="ignore"):
        for _ in range(MAX_PIVOTS_PER_STATE * state_count):
            gains = np.matvec(edges[unsolved_indices], vectors[unsolved_indices])
            can_improve = gains.max(axis=1) > PIVOT_TOLERANCE
            unsolved_indices = unsolved_indices[can_improve]
            if not len(unsolved_indices):
                break
            leaving_indices = gains[can_improve].argmax(axis=1)
            direction = edges[unsolved_indices, leaving_indices]
            rates = direction @ constraints.T
            slacks = (right_hand_sides - points[unsolved_indices] @ constraints.T).clip(0)
            entering_indices = (rates / (slacks + PIVOT_TOLERANCE)).argmax(axis=1)
            pivot_indices = np.arange(len(unsolved_indices)), entering_indices
            direction /= -rates[pivot_indices][:, None]
            points[unsolved_indices] -= slacks[pivot_indices][:, None] * direction
            factors = np.matvec(edges[unsolved_indices], constraints[entering_indices])
            edges[unsolved_indices] += factors[:, :, None] * direction[:, None]
            edges[unsolved_indices, leaving_indices] = direction
            active_constraints[unsolved_indices, leaving_indices] = entering_indices
        duals = np.zeros((vector_count, len(constraints)))
        np.put_along_axis(duals, active_constraints, -np.matvec(edges, vectors), axis=1)
        weights = duals[:, state_count:].clip(0)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights, np.nan_to_num(points / points.sum(axis=1, keepdims=True))
