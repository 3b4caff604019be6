"""Bellman backups of alpha vectors in floats, by incremental pruning with a certified loss."""

from typing import NamedTuple

import numpy as np

from speedcheck.engine.planning.budget import Budget
from speedcheck.engine.planning.float_pomdp import FloatArray, FloatPOMDP, IndexArray
lazy from speedcheck.engine.planning import array_pruning
lazy from speedcheck.engine.planning.pruning_kernel import bound_envelope_excess, extend_envelope

#: The number of vectors that one call of the kernel tests, between two polls of the budget.
CHUNK_SIZE = 512
#: A cross sum can have this many times more vectors than a pruned set.
MAX_CROSS_SUM_RATIO = 64


class TooManyVectors(Exception):
    """The tolerance cannot be met with the permitted number of vectors."""


class Backup(NamedTuple):
    """The result of one backup. Each vector is the value of an action and of earlier vectors.

    Attributes:
        action_vectors: For each action, vectors whose envelope approximates its Q-function.
        action_losses: For each action, how far that envelope can be below the exact backup.
        vectors: The pruned union of `action_vectors`.
        actions: The action of each of `vectors`.
        loss: How far the envelope of `vectors` can be below the exact backup.
        candidate_count: The number of vectors that were tested.
    """

    action_vectors: list[FloatArray]
    action_losses: FloatArray
    vectors: FloatArray
    actions: IndexArray
    loss: float
    candidate_count: int


def load_kernels() -> None:
    """Compile the pruning kernels, or load them from the cache."""
    vectors = np.eye(2)
    extend_envelope(vectors, 0, 0, np.empty(2, np.int64), 0, 0.0)
    bound_envelope_excess(vectors, vectors)


def prune_alpha_vectors(
    vectors: FloatArray, tolerance: float, max_vector_count: int, budget: Budget
) -> tuple[IndexArray, float]:
    """Return the indices of a subset of `vectors`, and the loss of pruning to that subset.

    The loss bounds how far the upper envelope of the subset is below that of `vectors`.

    Raises:
        TooManyVectors: If a loss of at most `tolerance` needs more than `max_vector_count` vectors.
    """
    if budget.excludes_kernels:
        indices, loss = array_pruning.select_vectors(vectors, tolerance, max_vector_count, budget)
        if loss > tolerance:
            raise TooManyVectors
        return np.array(indices), loss
    kept_indices = np.empty(min(max_vector_count, len(vectors)), np.int64)
    kept_count = 0
    loss = 0.0
    for start in range(0, len(vectors), CHUNK_SIZE):
        budget.check_limits()
        stop = min(start + CHUNK_SIZE, len(vectors))
        kept_count, chunk_loss = extend_envelope(
            vectors, start, stop, kept_indices, kept_count, tolerance
        )
        if kept_count < 0:
            raise TooManyVectors
        loss = max(loss, chunk_loss)
    return kept_indices[:kept_count], loss


def compute_backup(
    model: FloatPOMDP, vectors: FloatArray, tolerance: float, max_vector_count: int, budget: Budget
) -> Backup:
    """Return the Bellman backup of the envelope of `vectors`, with each set pruned to `tolerance`.

    Raises:
        TooManyVectors: If a set needs more than `max_vector_count` vectors, or a cross sum has more
            than `MAX_CROSS_SUM_RATIO` times as many.
    """
    action_vectors = []
    action_losses = []
    candidate_count = 0
    for rewards, matrices in zip(model.rewards, model.projection_matrices, strict=True):
        cross_sums = rewards[None]
        action_loss = 0.0
        budget.check_limits(len(matrices) * vectors.nbytes)
        for projections in vectors @ matrices:
            indices, loss = prune_alpha_vectors(projections, tolerance, max_vector_count, budget)
            action_loss += loss
            cross_sum_count = len(cross_sums) * len(indices)
            if cross_sum_count > MAX_CROSS_SUM_RATIO * max_vector_count:
                raise TooManyVectors
            budget.check_limits(cross_sum_count * rewards.nbytes)
            needs_pruning = len(cross_sums) > 1 and len(indices) > 1
            cross_sums = (cross_sums[:, None] + projections[indices]).reshape(cross_sum_count, -1)
            if needs_pruning:
                indices, loss = prune_alpha_vectors(cross_sums, tolerance, max_vector_count, budget)
                cross_sums = cross_sums[indices]
                action_loss += loss
            candidate_count += len(projections) + cross_sum_count
        action_vectors.append(cross_sums)
        action_losses.append(action_loss)
    all_vectors = np.concatenate(action_vectors)
    actions = np.arange(model.action_count).repeat(
        [len(cross_sums) for cross_sums in action_vectors]
    )
    indices, loss = prune_alpha_vectors(all_vectors, tolerance, max_vector_count, budget)
    return Backup(
        action_vectors=action_vectors,
        action_losses=np.array(action_losses),
        vectors=all_vectors[indices],
        actions=actions[indices],
        loss=max(action_losses) + loss,
        candidate_count=candidate_count + len(all_vectors),
    )


def bound_envelope_difference(
    minuend_vectors: FloatArray, subtrahend_vectors: FloatArray, budget: Budget
) -> float:
    """Return an upper bound, over all beliefs, on the difference of two upper envelopes.

    The difference is the envelope of `minuend_vectors` minus that of `subtrahend_vectors`.
    """
    # The kernel reports no negative excess, so shift until the difference at a corner is 0.
    shift = float((minuend_vectors.max(axis=0) - subtrahend_vectors.max(axis=0)).max())
    if budget.excludes_kernels:
        excesses, _ = array_pruning.bound_excesses(
            minuend_vectors - shift, subtrahend_vectors, budget
        )
        return shift + float(excesses.max(initial=0))
    return shift + bound_envelope_excess(
        minuend_vectors - shift, subtrahend_vectors.T.copy(order="C")
    )
