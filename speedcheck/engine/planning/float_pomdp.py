"""A POMDP as dense float tables, with a bound on the rounding error of values computed in them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import cached_property
from math import ldexp
from sys import float_info
from threading import Lock

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

from speedcheck.engine.planning.beliefs import BeliefNode
from speedcheck.engine.planning.budget import BYTES_PER_FLOAT, Budget
from speedcheck.engine.planning.normalized_pomdp import NormalizedPOMDP
from speedcheck.model.pomdp import Row

type FloatArray = NDArray[np.float64]
type IndexArray = NDArray[np.intp]

#: The maximum number of belief updates in floats that the rounding margin covers.
MAX_FLOAT_DEPTH = 100
#: Float beliefs that differ only in this many low bits count as equal.
IGNORED_BITS = 10
#: Added to each positive probability, so that a product of three cannot underflow to 0.
PROBABILITY_FLOOR = 1e-90
#: The number of floats in an array that is meant to stay in the processor's cache.
BLOCK_SIZE = 2**19
#: The memory of one reward in the list and in the array, with the overhead of its table rows.
REWARD_BYTES = 64
#: A lower limit on 1 - discount, which prevents a division by zero.
MIN_DISCOUNT_COMPLEMENT = 1e-9

_BLAS_POOLS = ThreadpoolController().select(user_api="blas")
_BLAS_LOCK = Lock()


class FloatPOMDP:
    """The dense tables of a POMDP.

    Attributes:
        transitions: The probability at `[action, state, next state]`.
        emissions: The probability at `[action, observation, next state]`.
        rewards: The normalised reward at `[action, state]`, in [0, 1].
    """

    def __init__(self, model: NormalizedPOMDP, budget: Budget) -> None:
        """Convert the tables of `model` to dense floats, and charge their memory to `budget`."""
        pomdp = model.pomdp
        self.state_count = model.state_count
        self.action_count = model.action_count
        self.observation_count = model.observation_count
        row_count = self.action_count * self.state_count
        row_bytes = BYTES_PER_FLOAT * (self.state_count + self.observation_count)
        budget.allocate_bytes(row_count * (row_bytes + REWARD_BYTES))
        self.discount = float(pomdp.discount)
        self.transitions = _build_dense_table(pomdp.transitions, self.state_count)
        self.emissions = _build_dense_table(pomdp.emissions, self.observation_count).mT
        self.rewards = np.array(model.normalized_rewards)

    @cached_property
    def projection_matrices(self) -> list[FloatArray]:
        """For each action, the discounted probability at `[observation, next state, state]`.

        Observations that cannot follow the action are left out.
        """
        matrices = []
        for transitions, emissions in zip(self.transitions, self.emissions, strict=True):
            joint_probabilities = emissions[:, :, None] * transitions.T
            is_possible = joint_probabilities.any(axis=(1, 2))
            matrices.append(self.discount * joint_probabilities[is_possible])
        return matrices

    def compute_rounding_margin(self, horizon: int) -> float:
        """Return a bound on the rounding error in the difference of two values over `horizon`.

        A value is a sum of products of nonnegative numbers. It has been through `horizon` backups,
        and its belief through at most `MAX_FLOAT_DEPTH` updates. Each of those takes fewer
        roundings than are counted here, and each rounding errs by 2^-53 of at most `max_value`.
        """
        max_value = min(horizon, 2 / max(1 - self.discount, MIN_DISCOUNT_COMPLEMENT))
        rounding_count = count_backup_roundings(self.state_count, self.observation_count)
        rounding_count += 4 * 2**IGNORED_BITS  # For merging beliefs that differ in the low bits.
        return ldexp(
            2 * max_value * (horizon + MAX_FLOAT_DEPTH) * rounding_count, -float_info.mant_dig
        )

    def convert_beliefs(self, nodes: Sequence[BeliefNode]) -> FloatArray:
        """Return the beliefs of `nodes` as dense rows of probabilities.

        `PROBABILITY_FLOOR` is added to each probability in the support.
        """
        indices: list[int] = []
        probabilities: list[float] = []
        for row_index, node in enumerate(nodes):
            total_weight = sum(node.weights)
            offset = row_index * self.state_count
            indices += [offset + state for state in node.states]
            probabilities += [weight / total_weight + PROBABILITY_FLOOR for weight in node.weights]
        beliefs = np.zeros((len(nodes), self.state_count))
        beliefs.put(indices, probabilities)
        return beliefs

    def project_vectors(self, vectors: FloatArray, action: int) -> FloatArray:
        """Return at `[o, k]` the discounted value of `vectors[k]` after `action` and observation o.

        `vectors` can also have a leading axis for the observation.
        """
        weighted_vectors: FloatArray = self.emissions[action, :, None] * vectors
        projections: FloatArray = self.discount * weighted_vectors @ self.transitions[action].T
        return projections


def count_backup_roundings(state_count: int, observation_count: int) -> int:
    """Return an upper bound on the number of roundings in one dense backup of one value.

    The reward and each observation contribute a sum over the states and up to 8 more operations.
    The factor 4 is a safety margin.
    """
    return 4 * (state_count + 8) * (observation_count + 1)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread in the block, because threads make small matrix products slower.

    It does nothing if BLAS already has one thread. An overlapping block then loses the limit when
    the block that set it ends.
    """
    with ExitStack() as stack:
        # The limit is process-wide. A thread that found it set would restore 1 when it finished.
        with _BLAS_LOCK:
            if any(pool.num_threads > 1 for pool in _BLAS_POOLS.lib_controllers):
                stack.enter_context(_BLAS_POOLS.limit(limits=1))
        yield


def _build_dense_table(table: Sequence[Sequence[Row]], column_count: int) -> FloatArray:
    """Return the sparse rows of `table` as a float array with `column_count` columns.

    `PROBABILITY_FLOOR` is added to each stored probability.
    """
    dense_table = np.zeros((len(table), len(table[0]), column_count))
    for matrix, rows in zip(dense_table, table, strict=True):
        for dense_row, row in zip(matrix, rows, strict=True):
            probabilities = [float(probability) + PROBABILITY_FLOOR for _, probability in row]
            dense_row.put([index for index, _ in row], probabilities)
    return dense_table
