"""The upper bound: the sawtooth interpolation of the bounds at the stored beliefs."""

import numpy as np

from speedcheck.engine.jit import compile_kernel
from speedcheck.engine.planning.discounted.point_kernels.successors import (
    compute_expected_reward,
    compute_successors,
)
from speedcheck.engine.planning.discounted.point_kernels.tables import (
    SparseModel,
    Tables,
    Workspace,
    compute_state_bit,
)

#: The estimated nanoseconds to test one point, and for each ratio of probabilities in it.
POINT_WORK = 2
RATIO_WORK = 3


@compile_kernel
def back_up_upper_bound(
    model: SparseModel, tables: Tables, workspace: Workspace, node_index: int
) -> int:
    """Tighten the upper bound of node `node_index`; return the action with the greatest bound.

    It recomputes the branch with the greatest upper bound until that branch is up to date.
    """
    counters = tables.counters[0]
    branches = tables.branches[node_index]
    while True:
        action = 0
        for candidate_action in range(len(branches)):
            if branches[candidate_action]["upper"] > branches[action]["upper"]:
                action = candidate_action
        branch = branches[action]
        if branch["timestamp"] == counters["clock"]:
            break
        recent_count = 0
        for index in range(counters["node_count"]):
            point = tables.points[index]
            if point["timestamp"] > branch["timestamp"] and point["deficit"] < 0:
                workspace.recent_points[recent_count] = index
                recent_count += 1
        counters["work"] += counters["node_count"]
        future_value = 0.0
        for successor in range(compute_successors(model, tables, workspace, node_index, action)):
            edge = tables.edges[branch["first_edge"] + successor]
            edge["upper"] = _compute_sawtooth_bound(
                tables, workspace, successor, recent_count, edge["upper"]
            )
            future_value += edge["upper"]
        reward = compute_expected_reward(model, tables, node_index, action)
        branch["upper"] = min(branch["upper"], reward + model.discount * future_value)
        branch["timestamp"] = counters["clock"]
    node = tables.nodes[node_index]
    if branch["upper"] < node["upper"]:
        node["upper"] = branch["upper"]
        update_point(tables, node_index)
    return action


@compile_kernel
def _compute_sawtooth_bound(
    tables: Tables, workspace: Workspace, successor: int, recent_count: int, upper_bound: float
) -> float:
    """Return the sawtooth upper bound on the unnormalised `successor` belief in `workspace`.

    The result is at most `upper_bound`, the previous bound; infinity is replaced by the informed
    bound. It uses the corner bounds, and the first `recent_count` of `workspace.recent_points`.
    """
    joint_entries = workspace.joint_entries[
        workspace.successor_starts[successor] : workspace.successor_starts[successor + 1]
    ]
    dense_belief = workspace.dense_belief
    entries = tables.entries
    if upper_bound == np.inf:
        upper_bound = 0.0
        for action in range(tables.informed_bound.shape[1]):
            value = 0.0
            for entry in joint_entries:
                value += entry["probability"] * tables.informed_bound[entry["index"], action]
            upper_bound = max(upper_bound, value)
    interpolation = 0.0
    mass = 0.0
    support_mask = np.uint64(0)
    for entry in joint_entries:
        dense_belief[entry["index"]] = entry["probability"]
        interpolation += entry["probability"] * tables.corner_bounds[entry["index"]]
        mass += entry["probability"]
        support_mask |= compute_state_bit(entry["index"])
    initial_deficit = min(upper_bound - interpolation, 0.0)
    best_deficit = initial_deficit
    ratio_work = 0
    for index in workspace.recent_points[:recent_count]:
        point = tables.points[index]
        deficit = point["deficit"]
        if point["support_mask"] & ~support_mask or mass * deficit >= best_deficit:
            continue
        # The greatest multiple of the point that is at most the successor in every state.
        ratio = mass
        for i in range(tables.nodes[index]["start"], tables.nodes[index]["stop"]):
            ratio = min(ratio, dense_belief[entries[i]["state"]] * entries[i]["reciprocal"])
            ratio_work += RATIO_WORK
            if ratio * deficit >= best_deficit:
                break
        best_deficit = min(best_deficit, ratio * deficit)
    for entry in joint_entries:
        dense_belief[entry["index"]] = 0
    tables.counters[0]["work"] += POINT_WORK * recent_count + ratio_work
    if best_deficit < initial_deficit:
        return interpolation + best_deficit
    return min(upper_bound, interpolation)


@compile_kernel
def update_point(tables: Tables, node_index: int) -> None:
    """Recompute the `deficit` of node `node_index` from its upper bound, with a new timestamp."""
    node = tables.nodes[node_index]
    interpolation = 0.0
    for entry in tables.entries[node["start"] : node["stop"]]:
        interpolation += entry["probability"] * tables.corner_bounds[entry["state"]]
    tables.counters[0]["clock"] += 1
    tables.points[node_index]["deficit"] = node["upper"] - interpolation
    tables.points[node_index]["timestamp"] = tables.counters[0]["clock"]


@compile_kernel
def update_corners(tables: Tables) -> None:
    """Reduce each of `corner_bounds` to the upper bound of the node certain of that state.

    If a corner changes, the deficit of every point is recomputed, and keeps its timestamp.
    """
    nodes = tables.nodes[: tables.counters[0]["node_count"]]
    has_changed = False
    for node in nodes:
        state = tables.entries[node["start"]]["state"]
        if node["stop"] == node["start"] + 1 and node["upper"] < tables.corner_bounds[state]:
            tables.corner_bounds[state] = node["upper"]
            has_changed = True
    if has_changed:
        for node_index in range(len(nodes)):
            timestamp = tables.points[node_index]["timestamp"]
            update_point(tables, node_index)
            tables.points[node_index]["timestamp"] = timestamp
