"""The lower bound: the upper envelope of a set of alpha vectors."""

import numpy as np

from speedcheck.engine.jit import compile_kernel
from speedcheck.engine.planning.discounted.point_kernels.successors import (
    compute_expected_reward,
    compute_successors,
)
from speedcheck.engine.planning.discounted.point_kernels.tables import (
    FloatArray,
    SparseModel,
    Tables,
    Workspace,
)

#: The estimated nanoseconds for each state, emission entry and transition entry of a backup.
STATE_WORK = 10
EMISSION_WORK = 4
TRANSITION_WORK = 2
#: The number of scores that are updated in one nanosecond.
SCORES_PER_WORK_UNIT = 3


@compile_kernel
def back_up_lower_bound(
    model: SparseModel, tables: Tables, workspace: Workspace, node_index: int, min_gain: float
) -> None:
    """Append to `tables` the backed-up vector of node `node_index`, and update its lower bound.

    No vector is appended unless it raises that bound by more than `min_gain`.
    """
    counters = tables.counters[0]
    update_node_lower_bounds(tables, workspace, node_index, node_index + 1)
    best_value = tables.nodes[node_index]["lower"] + min_gain
    vector_index = counters["vector_count"]
    links = tables.links[vector_index]
    best_action = -1
    for action in range(tables.branches.shape[1]):
        branch = tables.branches[node_index, action]
        if branch["upper"] > best_value:
            successor_count, value = update_edge_lower_bounds(
                model, tables, workspace, node_index, action
            )
            if value > best_value:
                best_value = value
                best_action = action
                for observation in range(len(links)):
                    links[observation] = tables.default_links[observation]
                for successor in range(successor_count):
                    edge = tables.edges[branch["first_edge"] + successor]
                    links[workspace.observations[successor]] = edge["best_vector"]
    if best_action < 0:
        return

    state_count = len(tables.corner_bounds)
    next_state_values = workspace.dense_belief
    row_starts = model.emission_starts[best_action]
    for state in range(state_count):
        for i in range(row_starts[state], row_starts[state + 1]):
            emission = model.emissions[i]
            value = tables.vectors[state, links[emission["index"]]]
            next_state_values[state] += emission["probability"] * value
    counters["work"] += EMISSION_WORK * (row_starts[state_count] - row_starts[0])
    row_starts = model.transition_starts[best_action]
    for state in range(state_count):
        future_value = 0.0
        for i in range(row_starts[state], row_starts[state + 1]):
            transition = model.transitions[i]
            future_value += transition["probability"] * next_state_values[transition["index"]]
        tables.vectors[state, vector_index] = (
            model.rewards[best_action, state] + model.discount * future_value
        )
    counters["work"] += TRANSITION_WORK * (row_starts[state_count] - row_starts[0])
    counters["work"] += STATE_WORK * state_count
    next_state_values[:] = 0
    tables.actions[vector_index] = best_action
    tables.owner_nodes[vector_index] = node_index
    counters["vector_count"] += 1
    update_node_lower_bounds(tables, workspace, node_index, node_index + 1)


@compile_kernel
def update_node_lower_bounds(
    tables: Tables, workspace: Workspace, start_index: int, stop_index: int
) -> None:
    """Update the lower bound and best vector of the nodes from `start_index` to `stop_index`.

    Each node is compared only with the active vectors that were added since its last update.
    """
    counters = tables.counters[0]
    for node in tables.nodes[start_index:stop_index]:
        first_vector = max(node["compared_vector_count"], counters["first_active"])
        for entry in tables.entries[node["start"] : node["stop"]]:
            _add_scores(
                tables, workspace.scores, first_vector, entry["state"], entry["probability"]
            )
        vector_index, value = _find_best_vector(
            tables, workspace.scores, first_vector, node["lower"]
        )
        if vector_index >= 0:
            node["best_vector"] = vector_index
            node["lower"] = value
        node["compared_vector_count"] = counters["vector_count"]


@compile_kernel
def update_edge_lower_bounds(
    model: SparseModel, tables: Tables, workspace: Workspace, node_index: int, action: int
) -> tuple[int, float]:
    """Update the lower bounds of the edges of node `node_index` under `action`.

    Return the number of successors, which are left in `workspace`, and the lower bound on the
    Q-value.
    """
    counters = tables.counters[0]
    successor_count = compute_successors(model, tables, workspace, node_index, action)
    branch = tables.branches[node_index, action]
    first_vector = max(branch["compared_vector_count"], counters["first_active"])
    future_value = 0.0
    for successor in range(successor_count):
        edge = tables.edges[branch["first_edge"] + successor]
        if branch["compared_vector_count"] == 0:
            edge["lower"] = -np.inf
        for entry in workspace.joint_entries[
            workspace.successor_starts[successor] : workspace.successor_starts[successor + 1]
        ]:
            _add_scores(
                tables, workspace.scores, first_vector, entry["index"], entry["probability"]
            )
        vector_index, value = _find_best_vector(
            tables, workspace.scores, first_vector, edge["lower"]
        )
        if vector_index >= 0:
            edge["best_vector"] = vector_index
            edge["lower"] = value
        future_value += edge["lower"]
    branch["compared_vector_count"] = counters["vector_count"]
    reward = compute_expected_reward(model, tables, node_index, action)
    return successor_count, reward + model.discount * future_value


@compile_kernel
def _add_scores(
    tables: Tables, scores: FloatArray, start_index: int, state: int, probability: float
) -> None:
    """Add to `scores[i]` the value of vector `start_index + i` in `state`, times `probability`."""
    values = tables.vectors[state, start_index : tables.counters[0]["vector_count"]]
    for offset in range(len(values)):
        scores[offset] += probability * values[offset]
    tables.counters[0]["work"] += STATE_WORK + len(values) // SCORES_PER_WORK_UNIT


@compile_kernel
def _find_best_vector(
    tables: Tables, scores: FloatArray, start_index: int, best_value: float
) -> tuple[int, float]:
    """Return the index and score of the best vector from `start_index` on, and zero `scores`.

    `scores[i]` is the score of vector `start_index + i`. If no score exceeds `best_value`, the
    result is -1 and `best_value`.
    """
    best_index = -1
    for offset in range(tables.counters[0]["vector_count"] - start_index):
        if scores[offset] > best_value:
            best_index = start_index + offset
            best_value = scores[offset]
        scores[offset] = 0
    return best_index, best_value
