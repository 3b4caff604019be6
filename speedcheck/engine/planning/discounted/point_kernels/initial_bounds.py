"""The value iteration that gives the point-based search its initial bounds."""

import numpy as np

from speedcheck.engine.jit import compile_kernel
from speedcheck.engine.planning.discounted.point_kernels.tables import (
    FloatArray,
    IndexArray,
    SparseModel,
)


@compile_kernel
def sweep_values(
    model: SparseModel,
    values: FloatArray,
    links: IndexArray,
    is_informed: bool,
    next_values: FloatArray,
) -> tuple[float, float]:
    """Back up `values[state, action]` into `next_values`; return the minimum and maximum change.

    With `is_informed` it applies the operator of the fast informed bound. Otherwise it evaluates
    the controller whose next action is `links[action, observation]`.
    """
    action_count, observation_count = links.shape
    value_sums = np.zeros((observation_count if is_informed else 0, action_count))
    is_touched = np.zeros(observation_count, np.bool_)
    touched_observations = np.empty(observation_count, np.int64)
    min_change = np.inf
    max_change = -np.inf
    for action in range(action_count):
        transition_starts = model.transition_starts[action]
        emission_starts = model.emission_starts[action]
        for state in range(len(values)):
            future_value = 0.0
            touched_count = 0
            for i in range(transition_starts[state], transition_starts[state + 1]):
                next_state = model.transitions[i]["index"]
                for j in range(emission_starts[next_state], emission_starts[next_state + 1]):
                    observation = model.emissions[j]["index"]
                    weight = model.transitions[i]["probability"] * model.emissions[j]["probability"]
                    if not is_informed:
                        future_value += weight * values[next_state, links[action, observation]]
                        continue
                    if not is_touched[observation]:
                        is_touched[observation] = True
                        touched_observations[touched_count] = observation
                        touched_count += 1
                    for next_action in range(action_count):
                        value_sums[observation, next_action] += (
                            weight * values[next_state, next_action]
                        )
            for observation in touched_observations[:touched_count]:
                best_sum = -np.inf
                for next_action in range(action_count):
                    best_sum = max(best_sum, value_sums[observation, next_action])
                    value_sums[observation, next_action] = 0
                is_touched[observation] = False
                future_value += best_sum
            next_values[state, action] = (
                model.rewards[action, state] + model.discount * future_value
            )
            change = next_values[state, action] - values[state, action]
            min_change = min(min_change, change)
            max_change = max(max_change, change)
    return min_change, max_change
