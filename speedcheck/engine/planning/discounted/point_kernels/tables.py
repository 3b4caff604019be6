"""The arrays that the kernels of the point-based search share, and their record types."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.jit import compile_kernel

type FloatArray = NDArray[np.float64]
type IndexArray = NDArray[np.int32]
#: A structured array. The comment on its dtype describes the fields.
type Records = NDArray[np.void]

#: One state of a stored belief, with its probability and the reciprocal of that.
BELIEF_ENTRY = np.dtype([("state", "i8"), ("probability", "f8"), ("reciprocal", "f8")])
#: A stored belief: `entries[start:stop]`. `lower` is the value of `best_vector`, the best of the
#: first `compared_vector_count` vectors. `next_in_bucket` links the nodes of one hash bucket.
NODE = np.dtype(
    [
        ("start", "i8"),
        ("stop", "i8"),
        ("hash", "u8"),
        ("next_in_bucket", "i8"),
        ("lower", "f8"),
        ("upper", "f8"),
        ("best_vector", "i8"),
        ("compared_vector_count", "i8"),
    ]
)
#: A node as a point of the sawtooth bound. `deficit` is `upper` minus the interpolation of the
#: corner bounds. `timestamp` is the `clock` of its last change.
POINT = np.dtype([("deficit", "f8"), ("support_mask", "u8"), ("timestamp", "i8")])
#: One action of a node. Its edges start at `first_edge`, which is -1 until they exist. They have
#: been compared with the points up to `timestamp`, and the first `compared_vector_count` vectors.
BRANCH = np.dtype(
    [("upper", "f8"), ("first_edge", "i8"), ("timestamp", "i8"), ("compared_vector_count", "i8")]
)
#: One observation of a branch. The bounds are weighted by the observation's probability.
EDGE = np.dtype([("lower", "f8"), ("upper", "f8"), ("best_vector", "i8")])
#: The used length of each array, and the state of the trial. Vectors before `first_active` are kept
#: only as continuations of others. `clock` counts the changes of points.
COUNTERS = np.dtype(
    [
        ("node_count", "i8"),
        ("entry_count", "i8"),
        ("edge_count", "i8"),
        ("vector_count", "i8"),
        ("first_active", "i8"),
        ("clock", "i8"),
        ("work", "i8"),
        ("depth", "i8"),
        ("is_descending", "i8"),
        ("threshold", "f8"),
        ("trial_count", "i8"),
    ]
)


class SparseModel(NamedTuple):
    """A POMDP whose tables are in the format of `sparse_rows.compress_rows`."""

    transition_starts: NDArray[np.int64]
    transitions: Records
    emission_starts: NDArray[np.int64]
    emissions: Records
    rewards: FloatArray
    discount: float


class Tables(NamedTuple):
    """The stored beliefs, and the lower and upper bounds. The dtypes above describe the records.

    Attributes:
        informed_bound: The fast informed bound at `[state, action]`.
        corner_bounds: The upper bound at the belief that is certain of each state.
        vectors: The value at `[state, vector index]`.
        actions: The action of each vector.
        owner_nodes: The node at which each vector was created.
        buckets: The index of the first node in each hash bucket, or -1.
        links: At `[vector index, observation]`, the vector that the plan continues with.
        default_links: The continuation for each observation that a belief excludes.
        path: The nodes of the current trial.
    """

    counters: Records
    nodes: Records
    points: Records
    branches: Records
    entries: Records
    edges: Records
    buckets: IndexArray
    informed_bound: FloatArray
    corner_bounds: FloatArray
    vectors: FloatArray
    actions: IndexArray
    owner_nodes: IndexArray
    links: IndexArray
    default_links: IndexArray
    path: NDArray[np.int64]


class Workspace(NamedTuple):
    """Scratch arrays. `dense_belief` and `observation_counts` are all 0 between uses.

    Successor i follows `observations[i]`. Its unnormalised belief is
    `joint_entries[successor_starts[i]:successor_starts[i + 1]]`.
    """

    dense_belief: FloatArray
    touched_states: IndexArray
    observation_counts: IndexArray
    observations: IndexArray
    successor_starts: IndexArray
    joint_entries: Records
    scores: FloatArray
    recent_points: IndexArray


@compile_kernel
def has_capacity(tables: Tables) -> bool:
    """Return True if the arrays of `tables` have enough free entries for one step of a trial."""
    counters = tables.counters[0]
    max_new_edges = tables.branches.shape[1] * len(tables.default_links)
    return bool(
        counters["node_count"] < len(tables.nodes)
        and counters["vector_count"] < len(tables.actions)
        and counters["entry_count"] + len(tables.corner_bounds) <= len(tables.entries)
        and counters["edge_count"] + max_new_edges <= len(tables.edges)
    )


@compile_kernel
def compute_state_bit(state: int) -> np.uint64:
    """Return the bit for `state` in a `support_mask`, which is bit `state` modulo 64."""
    return np.uint64(1) << np.uint64(state & 63)
