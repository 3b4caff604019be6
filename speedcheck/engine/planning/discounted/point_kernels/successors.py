"""The successor beliefs and the expected reward of a stored belief."""

import numpy as np

from speedcheck.engine.jit import compile_kernel
from speedcheck.engine.planning.discounted.point_kernels.tables import (
    SparseModel,
    Tables,
    Workspace,
)

#: The estimated nanoseconds to expand a node, and for each entry of its successors.
EXPANSION_WORK = 200
ENTRY_WORK = 10


@compile_kernel
def compute_successors(
    model: SparseModel, tables: Tables, workspace: Workspace, node_index: int, action: int
) -> int:
    """Write the successors of node `node_index` under `action` to `workspace`; return the count.

    The first call for a node and an action also allocates their edges in `tables`.
    """
    node = tables.nodes[node_index]
    predicted_belief = workspace.dense_belief
    observation_counts = workspace.observation_counts
    transition_starts = model.transition_starts[action]
    emission_starts = model.emission_starts[action]
    touched_count = 0
    for entry in tables.entries[node["start"] : node["stop"]]:
        state = entry["state"]
        for i in range(transition_starts[state], transition_starts[state + 1]):
            next_state = model.transitions[i]["index"]
            probability = entry["probability"] * model.transitions[i]["probability"]
            if predicted_belief[next_state] == 0 and probability > 0:
                workspace.touched_states[touched_count] = next_state
                touched_count += 1
            predicted_belief[next_state] += probability

    # A counting sort groups the entries by observation.
    successor_count = 0
    for state in workspace.touched_states[:touched_count]:
        for i in range(emission_starts[state], emission_starts[state + 1]):
            observation = model.emissions[i]["index"]
            if observation_counts[observation] == 0:
                workspace.observations[successor_count] = observation
                successor_count += 1
            observation_counts[observation] += 1
    workspace.successor_starts[0] = 0
    for successor in range(successor_count):
        observation = workspace.observations[successor]
        workspace.successor_starts[successor + 1] = (
            workspace.successor_starts[successor] + observation_counts[observation]
        )
        observation_counts[observation] = workspace.successor_starts[successor]
    for state in workspace.touched_states[:touched_count]:
        for i in range(emission_starts[state], emission_starts[state + 1]):
            observation = model.emissions[i]["index"]
            joint_entry = workspace.joint_entries[observation_counts[observation]]
            joint_entry["index"] = state
            joint_entry["probability"] = predicted_belief[state] * model.emissions[i]["probability"]
            observation_counts[observation] += 1
        predicted_belief[state] = 0
    for observation in workspace.observations[:successor_count]:
        observation_counts[observation] = 0

    branch = tables.branches[node_index, action]
    counters = tables.counters[0]
    if branch["first_edge"] < 0:
        branch["first_edge"] = counters["edge_count"]
        counters["edge_count"] += successor_count
        for edge in tables.edges[branch["first_edge"] : counters["edge_count"]]:
            edge["upper"] = np.inf
    counters["work"] += EXPANSION_WORK + ENTRY_WORK * workspace.successor_starts[successor_count]
    return successor_count


@compile_kernel
def compute_expected_reward(
    model: SparseModel, tables: Tables, node_index: int, action: int
) -> float:
    """Return the expected reward of `action` at the belief of node `node_index`."""
    node = tables.nodes[node_index]
    reward = 0.0
    for entry in tables.entries[node["start"] : node["stop"]]:
        reward += entry["probability"] * model.rewards[action, entry["state"]]
    return reward
