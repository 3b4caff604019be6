"""A POMDP as an environment, compared with a sum over every path of hidden states."""

from collections import Counter
from itertools import product

from hypothesis import given, settings

from speedcheck.checking.strategies.pomdps import pomdps
from speedcheck.model.agents import possible_histories

SEEDED_SETTINGS = settings(derandomize=True, deadline=None, database=None, max_examples=40)


def generate_state_paths(pomdp, history):
    """Yield the probability, last state and last payoff of each state path that can emit the
    observations of `history` under its actions.

    The payoff is None for the empty history.
    """
    for states in product(range(pomdp.states), repeat=len(history) + 1):
        probability = dict(pomdp.start).get(states[0], 0)
        payoff = None
        for state, next_state, (action, percept) in zip(states, states[1:], history, strict=False):
            action_index = pomdp.actions.index(action)
            observation_index = pomdp.observations.index(percept.observation)
            transition_row = dict(pomdp.transitions[action_index][state])
            emission_row = dict(pomdp.emissions[action_index][next_state])
            probability *= transition_row.get(next_state, 0)
            probability *= emission_row.get(observation_index, 0)
            if probability:
                payoff = pomdp.payoffs[action_index][state]
                for index, row in (next_state, transition_row), (observation_index, emission_row):
                    payoff = payoff[list(row).index(index)] if type(payoff) is tuple else payoff
        if probability:
            yield probability, states[-1], payoff


@SEEDED_SETTINGS
@given(pomdps(3, 2, 2))
def test_mass_belief_and_reward_equal_sums_over_state_paths(pomdp):
    for history in possible_histories(pomdp, 2):
        state_masses = Counter()
        weighted_payoff = 0
        for probability, last_state, payoff in generate_state_paths(pomdp, history):
            state_masses[last_state] += probability
            weighted_payoff += probability * (payoff or 0)
        mass = state_masses.total()
        assert pomdp.mass(history) == mass
        belief = tuple((state, state_masses[state] / mass) for state in sorted(state_masses))
        assert pomdp.filter_history(history).belief == belief
        if history:
            reward = history[-1][1].reward
            assert 0 <= reward <= 1
            assert pomdp.offset + pomdp.scale * reward == weighted_payoff / mass


@SEEDED_SETTINGS
@given(pomdps(3, 2, 2))
def test_successor_masses_sum_to_the_mass_of_the_history(pomdp):
    for history, action in product(possible_histories(pomdp, 2), pomdp.actions):
        successors = [(*history, (action, percept)) for percept in pomdp.percepts(history, action)]
        assert sum(map(pomdp.mass, successors)) == pomdp.mass(history)


@SEEDED_SETTINGS
@given(pomdps(3, 2, 2))
def test_history_is_rebuilt_from_its_actions_and_observations(pomdp):
    for history in possible_histories(pomdp, 2):
        cycles = [(action, percept.observation) for action, percept in history]
        assert pomdp.history(*cycles) == history
