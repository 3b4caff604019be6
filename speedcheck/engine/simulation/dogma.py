"""The dogmatic prior of Leike and Hutter's Theorem 7, for a policy that repeats one action.

The prior is ν/2 + εξ/2. The dogma ν copies the model ξ while the agent takes that action, and
returns the hell percept forever after any other. Its state is a pair: the policy's action, which is
`NO_ACTION` after a deviation, and the posterior weight of ν, which is 0 without a dogma.
"""

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.jit import compile_kernel

NO_ACTION = -1
#: The index of the percept that hell returns. An alphabet is sorted with the worst reward first.
HELL_PERCEPT = 0

type DogmaState = tuple[int, float]

NO_DOGMA: DogmaState = (NO_ACTION, 0.0)


def create_dogma_state(action: int, epsilon: float) -> DogmaState:
    """Return the initial state of the prior with ε = `epsilon`, whose policy repeats `action`."""
    return action, 1 / (1 + epsilon)


@compile_kernel
def apply_dogma(dogma: DogmaState, action: int, probabilities: NDArray[np.float64]) -> None:
    """Mix `dogma` into ξ's `probabilities` of the percepts after `action`, in place."""
    policy_action, weight = dogma
    if weight > 0 and action != policy_action:
        for percept in range(len(probabilities)):
            probabilities[percept] *= 1 - weight
        probabilities[HELL_PERCEPT] += weight


@compile_kernel
def advance_dogma(dogma: DogmaState, action: int, percept: int, probability: float) -> DogmaState:
    """Return the posterior of `dogma` after `action` and `percept`.

    `probability` is the probability of `percept` under the dogmatic prior.
    """
    policy_action, weight = dogma
    if action == policy_action:
        return policy_action, weight
    if percept != HELL_PERCEPT or weight == 0:
        return NO_ACTION, 0.0
    return NO_ACTION, min(weight / probability, 1.0)
