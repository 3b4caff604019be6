"""Expectimax over every sequence of actions and percepts up to a horizon."""

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.jit import compile_kernel
from speedcheck.engine.simulation import model_access
from speedcheck.engine.simulation.dogma import DogmaState, advance_dogma, apply_dogma
from speedcheck.engine.simulation.model_access import ModelHandle


@compile_kernel
def compute_expectimax_values(
    model: ModelHandle,
    dogma: DogmaState,
    rewards: NDArray[np.float64],
    action_count: int,
    horizon: int,
    discount: float,
) -> NDArray[np.float64]:
    """Return each action's optimal expected sum of discounted `rewards` over `horizon` cycles.

    Percepts are distributed as `model` predicts, mixed with `dogma`. The search is depth-first with
    an explicit stack, whose level is the number of simulated cycles. It leaves `model` unchanged.
    """
    percept_count = len(rewards)
    values = np.empty((horizon, action_count))
    probabilities = np.empty((horizon, percept_count))
    dogmas = [dogma] * horizon
    actions = np.full(horizon, -1)
    percepts = np.full(horizon, percept_count)
    level = 0
    while True:
        action = actions[level]
        percept = percepts[level]
        if percept < percept_count:  # Descend through the next percept of the current action.
            probability = probabilities[level, percept]
            if probability == 0:
                percepts[level] += 1
                continue
            model_access.save_checkpoint(model)
            model_access.update_percept(model, action, percept)
            dogmas[level + 1] = advance_dogma(dogmas[level], action, percept, probability)
            level += 1
            actions[level] = -1
        elif action + 1 < action_count:  # Start the next action, with its immediate reward.
            action += 1
            actions[level] = action
            distribution = probabilities[level]
            model_access.predict_percepts(model, action, distribution)
            apply_dogma(dogmas[level], action, distribution)
            expected_reward = 0.0
            for index in range(percept_count):
                expected_reward += distribution[index] * rewards[index]
            values[level, action] = expected_reward
            if level + 1 < horizon:
                percepts[level] = 0
        elif level > 0:  # Return the value of the best action to the parent.
            future_value = discount * values[level].max()
            model_access.restore_checkpoint(model)
            level -= 1
            values[level, actions[level]] += probabilities[level, percepts[level]] * future_value
            percepts[level] += 1
        else:
            root_values: NDArray[np.float64] = values[0]
            return root_values
