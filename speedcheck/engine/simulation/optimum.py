"""The optimal long-run mean reward of a small POMDP, by relative value iteration on beliefs."""

from collections import defaultdict
from functools import cache
from itertools import islice

import numpy as np

from speedcheck.engine.simulation.samplers import POMDPSampler

#: The number of outcomes that the enumeration of beliefs may visit.
MAX_OUTCOME_COUNT = 200_000
#: The number of outcomes, summed over all sweeps, that value iteration may visit.
MAX_BACKUP_COUNT = 50_000_000
MAX_SWEEP_COUNT = 20_000
#: Beliefs that agree to this many decimal places are merged.
BELIEF_DECIMALS = 10
#: Iteration stops when the bounds on the optimum differ by this fraction of the payoff range.
RELATIVE_TOLERANCE = 1e-10
SIGNIFICANT_DIGITS = 6

type Belief = dict[int, float]
#: The index of a pair of a belief and an action, a probability, the next belief and the percept.
type Transition = tuple[int, float, int, int]


def compute_optimal_reward(sampler: POMDPSampler) -> float | None:
    """Return the optimal long-run mean payoff of `sampler`, in floats and not certified.

    It is rounded to `SIGNIFICANT_DIGITS`, or to 0 within the tolerance. The policy observes both
    observations and payoffs. The result is None if there are too many beliefs, episodes have a time
    limit, or the iteration does not converge, as when the optimum depends on the belief.
    """
    transitions = None if sampler.pomdp.max_cycles else _enumerate_transitions(sampler)
    if transitions is None:
        return None
    pair_indices, probabilities, successors, percepts = map(
        np.array, zip(*transitions, strict=True)
    )
    rewards = np.bincount(pair_indices, probabilities * np.array(sampler.rewards)[percepts])
    values = np.zeros(len(rewards) // len(sampler.actions))
    for _ in range(min(MAX_SWEEP_COUNT, MAX_BACKUP_COUNT // len(transitions))):
        action_values = rewards + np.bincount(pair_indices, probabilities * values[successors])
        gains = action_values.reshape(len(values), -1).max(axis=1) - values
        # The minimum and the maximum gain bound the optimum (Odoni, 1969).
        if gains.max() - gains.min() <= RELATIVE_TOLERANCE:
            worst_payoff, best_payoff = sampler.payoffs[[0, -1]].tolist()
            payoff_range = best_payoff - worst_payoff
            optimum = worst_payoff + payoff_range * float(gains[0])
            if abs(optimum) <= RELATIVE_TOLERANCE * abs(payoff_range):
                return 0.0
            return float(f"{optimum:.{SIGNIFICANT_DIGITS}g}")
        values += (gains - gains[0]) / 2  # A half step converges on periodic chains too.
    return None


def _enumerate_transitions(sampler: POMDPSampler) -> list[Transition] | None:
    """Return each `Transition` between the reachable beliefs of `sampler`; belief 0 is the start.

    Return None if that takes more than `MAX_OUTCOME_COUNT` outcomes.
    """

    @cache
    def list_outcomes(state: int, action: int) -> list[tuple[float, int, int]]:
        """Return the outcomes of `action` in `state`, truncated just above the limit."""
        return list(islice(sampler.generate_outcomes(state, action), MAX_OUTCOME_COUNT + 1))

    beliefs = [{state: float(probability) for state, probability in sampler.pomdp.start}]
    belief_indices = {_round_belief(beliefs[0]): 0}
    transitions: list[Transition] = []
    outcome_count = 0
    action_count = len(sampler.actions)
    for belief_index, belief in enumerate(beliefs):  # The loop also visits what it appends.
        for action in range(action_count):
            weights_by_percept: defaultdict[int, Belief] = defaultdict(lambda: defaultdict(float))
            for state, weight in belief.items():
                outcomes = list_outcomes(state, action)
                outcome_count += len(outcomes)
                if outcome_count > MAX_OUTCOME_COUNT:
                    return None
                for probability, next_state, percept in outcomes:
                    if weight * probability > 0:
                        weights_by_percept[percept][next_state] += weight * probability
            for percept, weights in weights_by_percept.items():
                percept_probability = sum(weights.values())
                posterior = {
                    state: weight / percept_probability for state, weight in weights.items()
                }
                next_index = belief_indices.setdefault(_round_belief(posterior), len(beliefs))
                if next_index == len(beliefs):
                    beliefs.append(posterior)
                transitions.append(
                    (belief_index * action_count + action, percept_probability, next_index, percept)
                )
    return transitions


def _round_belief(belief: Belief) -> frozenset[tuple[int, float]]:
    """Return the key under which `belief` is merged with nearly equal beliefs."""
    return frozenset((state, round(weight, BELIEF_DECIMALS)) for state, weight in belief.items())
