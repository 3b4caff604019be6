"""The trials of the point-based search, and the hash table of the beliefs that they visit."""

import numpy as np

from speedcheck.engine.jit import compile_kernel
from speedcheck.engine.planning.discounted.point_kernels.lower_bound import (
    back_up_lower_bound,
    update_edge_lower_bounds,
    update_node_lower_bounds,
)
from speedcheck.engine.planning.discounted.point_kernels.tables import (
    FloatArray,
    SparseModel,
    Tables,
    Workspace,
    compute_state_bit,
    has_capacity,
)
from speedcheck.engine.planning.discounted.point_kernels.upper_bound import (
    back_up_upper_bound,
    update_corners,
    update_point,
)

#: A vector is stored if it gains this fraction of the root's gap, times 1 - discount.
MIN_GAIN_RATIO = 0.05
#: The threshold of a trial is at least this fraction of the target gap.
TARGET_GAP_RATIO = 0.95
#: Smaller probabilities are dropped from a stored belief.
MIN_PROBABILITY = 1e-100
#: Beliefs whose probabilities differ only in this many low bits share a node.
IGNORED_BITS = 12
#: The odd multipliers of the hash function.
STATE_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
MIXING_MULTIPLIER = np.uint64(0xD6E8FEB86659FD93)


@compile_kernel
def run_trials(
    model: SparseModel,
    tables: Tables,
    workspace: Workspace,
    gap_ratios: FloatArray,
    target_gap: float,
    max_work: int,
) -> None:
    """Run trials that tighten the bounds in `tables`, resuming an unfinished one.

    It returns once the work counter reaches `max_work`, the root's gap is at most `target_gap`
    between trials, or an array is nearly full. Node 0 is the root; if there is none yet, it is
    created from successor 0 of `workspace`. A trial stops descending where the gap, discounted to
    the root, is below the root's gap times a ratio, or below `TARGET_GAP_RATIO` times `target_gap`.
    The trials cycle through `gap_ratios`.
    """
    counters = tables.counters[0]
    if counters["node_count"] == 0:
        _intern_node(tables, workspace, 0, np.inf)
    update_corners(tables)
    root = tables.nodes[0]
    while counters["work"] < max_work and has_capacity(tables):
        gap = root["upper"] - root["lower"]
        if counters["depth"] == 0:
            if gap <= target_gap:
                break
            counters["trial_count"] += 1
            ratio = gap_ratios[counters["trial_count"] % len(gap_ratios)]
            counters["threshold"] = max(ratio * gap, TARGET_GAP_RATIO * target_gap)
            counters["is_descending"] = 1
            counters["depth"] = 1
            tables.path[0] = 0
        node_index = tables.path[counters["depth"] - 1]
        action = back_up_upper_bound(model, tables, workspace, node_index)
        if counters["is_descending"]:
            counters["threshold"] /= model.discount
            successor = _select_successor(model, tables, workspace, node_index, action)
            if successor < 0 or counters["depth"] == len(tables.path):
                counters["is_descending"] = 0
            else:
                tables.path[counters["depth"]] = successor
                counters["depth"] += 1
        else:
            min_gain = MIN_GAIN_RATIO * (1 - model.discount) * gap
            back_up_lower_bound(model, tables, workspace, node_index, min_gain)
            counters["depth"] -= 1


@compile_kernel
def _select_successor(
    model: SparseModel, tables: Tables, workspace: Workspace, node_index: int, action: int
) -> int:
    """Return the node index of the successor that the trial visits next, or -1 if there is none.

    That is the successor of node `node_index` under `action` whose weighted gap exceeds the trial's
    threshold by the most. Successors whose probability is at most `MIN_PROBABILITY` are skipped.
    The lower bounds of the edges are updated first, and the node is created if it is new.
    """
    successor_count, _ = update_edge_lower_bounds(model, tables, workspace, node_index, action)
    first_edge = tables.branches[node_index, action]["first_edge"]
    best_successor = -1
    best_excess = 0.0
    best_upper_bound = 0.0
    for successor in range(successor_count):
        mass = 0.0
        for entry in workspace.joint_entries[
            workspace.successor_starts[successor] : workspace.successor_starts[successor + 1]
        ]:
            mass += entry["probability"]
        edge = tables.edges[first_edge + successor]
        excess = edge["upper"] - edge["lower"] - mass * tables.counters[0]["threshold"]
        if excess > best_excess and mass > MIN_PROBABILITY:
            best_successor = successor
            best_excess = excess
            best_upper_bound = edge["upper"]
    if best_successor < 0:
        return -1
    return _intern_node(tables, workspace, best_successor, best_upper_bound)


@compile_kernel
def _intern_node(tables: Tables, workspace: Workspace, successor: int, upper_bound: float) -> int:
    """Return the node index of the belief `successor` in `workspace`; add the node if it is new.

    `upper_bound` bounds the value of the unnormalised belief. Beliefs are normalised, lose their
    probabilities up to `MIN_PROBABILITY`, and share a node if their hashes are equal.
    """
    counters = tables.counters[0]
    joint_entries = workspace.joint_entries[
        workspace.successor_starts[successor] : workspace.successor_starts[successor + 1]
    ]
    mass = 0.0
    for entry in joint_entries:
        mass += entry["probability"]
    start = counters["entry_count"]
    stop = start
    belief_hash = np.uint64(0)
    support_mask = np.uint64(0)
    for entry in joint_entries:
        probability = entry["probability"] / mass
        if probability > MIN_PROBABILITY:
            tables.entries[stop]["state"] = entry["index"]
            tables.entries[stop]["probability"] = probability
            tables.entries[stop]["reciprocal"] = 1 / probability
            stop += 1
            support_mask |= compute_state_bit(entry["index"])
            belief_hash += _hash_entry(entry["index"], probability)
    bucket = belief_hash % np.uint64(len(tables.buckets))
    node_index = np.int64(tables.buckets[bucket])
    while node_index >= 0:
        if tables.nodes[node_index]["hash"] == belief_hash:
            return int(node_index)
        node_index = tables.nodes[node_index]["next_in_bucket"]

    node_index = counters["node_count"]
    counters["node_count"] += 1
    counters["entry_count"] = stop
    node = tables.nodes[node_index]
    node["start"] = start
    node["stop"] = stop
    node["hash"] = belief_hash
    node["next_in_bucket"] = tables.buckets[bucket]
    tables.buckets[bucket] = node_index
    informed_upper_bound = 0.0
    for action in range(tables.informed_bound.shape[1]):
        branch = tables.branches[node_index, action]
        branch["first_edge"] = -1
        branch["timestamp"] = -1
        branch["compared_vector_count"] = 0
        branch["upper"] = 0
        for stored_entry in tables.entries[start:stop]:
            branch["upper"] += (
                stored_entry["probability"] * tables.informed_bound[stored_entry["state"], action]
            )
        informed_upper_bound = max(informed_upper_bound, branch["upper"])
    node["upper"] = min(upper_bound / mass, informed_upper_bound)
    node["lower"] = -np.inf
    node["compared_vector_count"] = 0
    tables.points[node_index]["support_mask"] = support_mask
    update_point(tables, node_index)
    update_node_lower_bounds(tables, workspace, node_index, node_index + 1)
    return int(node_index)


@compile_kernel
def _hash_entry(state: int, probability: float) -> np.uint64:
    """Return a hash of `state` and of `probability` with `IGNORED_BITS` low bits rounded off."""
    rounded_bits = np.float64(probability).view(np.uint64) + np.uint64(1 << (IGNORED_BITS - 1))
    hash_value = (rounded_bits >> np.uint64(IGNORED_BITS)) + np.uint64(state) * STATE_MULTIPLIER
    for _ in range(2):  # Two rounds of an xorshift-multiply mixer.
        hash_value = (hash_value ^ (hash_value >> np.uint64(31))) * MIXING_MULTIPLIER
    return np.uint64(hash_value ^ (hash_value >> np.uint64(32)))
