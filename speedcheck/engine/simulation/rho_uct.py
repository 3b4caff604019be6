"""ρUCT: Monte Carlo tree search over histories (Veness, Ng, Hutter, Uther and Silver, 2011)."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.jit import compile_kernel
from speedcheck.engine.simulation import model_access
from speedcheck.engine.simulation.dogma import HELL_PERCEPT, NO_ACTION, DogmaState
from speedcheck.engine.simulation.model_access import ModelHandle

# The root is never a child, so its index also marks the end of a list of children.
ROOT = 0


class SearchTree(NamedTuple):
    """The decision nodes of a search, by index. A chance node is a pair of a node and an action."""

    visit_counts: NDArray[np.float64]  # by node and action
    mean_returns: NDArray[np.float64]  # by node and action
    first_children: NDArray[np.int64]  # by node and action
    next_siblings: NDArray[np.int64]
    percepts: NDArray[np.int64]  # the percept that leads to each node


def create_search_tree(simulation_count: int, action_count: int) -> SearchTree:
    """Return an empty tree with `action_count` actions, for `simulation_count` simulations.

    Simulation i, counted from 1, may add the node with index i.
    """
    shape = (simulation_count + 1, action_count)
    return SearchTree(
        visit_counts=np.zeros(shape),
        mean_returns=np.zeros(shape),
        first_children=np.zeros(shape, np.int64),
        next_siblings=np.zeros(shape[0], np.int64),
        percepts=np.zeros(shape[0], np.int64),
    )


@compile_kernel
def _select_action(
    visit_counts: NDArray[np.float64],
    mean_returns: NDArray[np.float64],
    node: int,
    bonus_scale: float,
    uniform_sample: float,
) -> int:
    """Return a random untried action of `node`, or else the action with the maximal UCB.

    `uniform_sample`, in [0, 1), selects the untried action. `bonus_scale` multiplies the
    exploration term of the upper confidence bound (UCB).
    """
    action_count = visit_counts.shape[1]
    untried_count = 0
    total_count = 0.0
    for action in range(action_count):
        if visit_counts[node, action] == 0:
            untried_count += 1
        total_count += visit_counts[node, action]
    if untried_count:
        skip_count = int(uniform_sample * untried_count)
        for action in range(action_count):
            if visit_counts[node, action] == 0:
                if skip_count == 0:
                    return action
                skip_count -= 1
    log_total = math.log(total_count)
    best_action = 0
    best_bound = -math.inf
    for action in range(action_count):
        exploration_bonus = bonus_scale * math.sqrt(log_total / visit_counts[node, action])
        if mean_returns[node, action] + exploration_bonus > best_bound:
            best_bound = mean_returns[node, action] + exploration_bonus
            best_action = action
    return best_action


@compile_kernel
def run_simulations(
    model: ModelHandle,
    dogma: DogmaState,
    rewards: NDArray[np.float64],
    horizon: int,
    discount: float,
    ucb_constant: float,
    tree: SearchTree,
    completed_count: int,
    simulation_count: int,
    rng: np.random.Generator,
) -> None:
    """Run `simulation_count` simulations, and update `tree`, which has had `completed_count`.

    A simulation follows UCB inside the tree, adds at most one node, and continues with uniformly
    random actions. It samples percepts from `model`, mixed with `dogma`, and leaves `model`
    unchanged. The `rewards` lie in [0, 1], so `ucb_constant` is scaled by `horizon`.
    """
    visit_counts, mean_returns, first_children, next_siblings, percepts = tree
    action_count = visit_counts.shape[1]
    bonus_scale = ucb_constant * horizon
    path_nodes = np.empty(horizon, np.int64)
    path_actions = np.empty(horizon, np.int64)
    path_rewards = np.empty(horizon)
    for new_node in range(completed_count + 1, completed_count + simulation_count + 1):
        policy_action, dogma_weight = dogma
        is_dogma_true = dogma_weight > 0 and rng.random() < dogma_weight
        model_access.save_checkpoint(model)
        node = ROOT
        path_length = 0
        for cycle in range(horizon):
            is_in_tree = cycle == 0 or node != ROOT
            has_next_cycle = cycle + 1 < horizon
            if is_in_tree:
                action = _select_action(visit_counts, mean_returns, node, bonus_scale, rng.random())
            else:
                action = int(rng.random() * action_count)
            if is_dogma_true and action != policy_action:
                policy_action = NO_ACTION
                percept = HELL_PERCEPT
            else:
                percept = model_access.sample_percept(model, action, rng.random(), has_next_cycle)
            path_rewards[cycle] = rewards[percept]
            if not is_in_tree:
                continue
            path_nodes[cycle] = node
            path_actions[cycle] = action
            path_length += 1
            child = first_children[node, action]
            while child != ROOT and percepts[child] != percept:
                child = next_siblings[child]
            if child == ROOT and has_next_cycle:
                percepts[new_node] = percept
                next_siblings[new_node] = first_children[node, action]
                first_children[node, action] = new_node
            node = child
        model_access.restore_checkpoint(model)

        discounted_return = 0.0
        for cycle in range(horizon - 1, -1, -1):
            discounted_return = path_rewards[cycle] + discount * discounted_return
            if cycle < path_length:
                node = path_nodes[cycle]
                action = path_actions[cycle]
                visit_counts[node, action] += 1
                return_deviation = discounted_return - mean_returns[node, action]
                mean_returns[node, action] += return_deviation / visit_counts[node, action]
