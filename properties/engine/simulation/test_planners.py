"""Expectimax and ρUCT against the exact planner, and against the model's dogmatic prior."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speedcheck.checking.strategies.pomdps import pomdps
from speedcheck.engine.online import Encoding, FactoredCTW, OnlineSpeedMixture
from speedcheck.engine.online.model_specs import UserModel
from speedcheck.engine.planning import Solver
from speedcheck.engine.simulation import LearningAgent, PlannerSettings
from speedcheck.engine.simulation.samplers import POMDPSampler
from speedcheck.engine.simulation.standard_environments import build_bandit
from speedcheck.model import Q
from speedcheck.model.agents import (
    LOSS,
    WIN,
    Bandit,
    BayesMixture,
    dogmatic,
    next_percepts,
)

DISCOUNTS = st.sampled_from([Q(1), Q(1, 2), Q(9, 10)])
ARMS = st.tuples(*[st.integers(1, 7).map(lambda numerator: Q(numerator, 8))] * 2)
BINARY_HISTORIES = st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), max_size=3)


class TrainedTree(NamedTuple):
    """A trained model, the reward of each percept, and the agent's keywords for a dogma."""

    model: FactoredCTW
    rewards: np.ndarray
    dogma_options: dict


class BeliefModel:
    """The true model of a POMDP: a stack of beliefs, each with the current percept's bits."""

    def __init__(self, sampler):
        """Start the stack with the initial belief of the POMDP of `sampler`, and no bits."""
        self.sampler = sampler
        self.stack = [({state: float(weight) for state, weight in sampler.pomdp.start}, ())]

    def compute_successors(self, action, prefix):
        """Return each next state's weight after `action` and the percept bits `prefix`."""
        weights = defaultdict(float)
        for state, weight in self.stack[-1][0].items():
            for probability, successor, percept in self.sampler.generate_outcomes(state, action):
                if self.sampler.encoding.encode_percept(percept)[: len(prefix)] == prefix:
                    weights[successor] += weight * probability
        return weights

    def predict(self, action):
        """Return the probability that the next percept bit after `action` is 1."""
        prefix = self.stack[-1][1]
        masses = [sum(self.compute_successors(action, (*prefix, bit)).values()) for bit in (0, 1)]
        return masses[1] / sum(masses)

    def update(self, action, bit, simulated):
        """Push the state after `bit`. The last bit of a percept updates the belief by `action`."""
        belief, prefix = self.stack[-1]
        prefix = (*prefix, bit)
        if len(prefix) == self.sampler.encoding.percept_bit_count:
            belief = self.compute_successors(action, prefix)
            prefix = ()
        self.stack.append((belief, prefix))

    def undo(self):
        """Revert the last `update`."""
        self.stack.pop()


@st.composite
def draw_observable_payoff_pomdp(draw):
    """Return a POMDP whose payoff is a function of the action and the observation."""
    pomdp = draw(pomdps(states=3, discounts=DISCOUNTS))
    payoffs = []
    for transitions, emissions in zip(pomdp.transitions, pomdp.emissions, strict=True):
        values = [Q(draw(st.integers(-9, 9))) for _ in pomdp.observations]
        payoffs_by_successor = [tuple(values[index] for index, _ in row) for row in emissions]
        payoffs.append(
            tuple(tuple(payoffs_by_successor[index] for index, _ in row) for row in transitions)
        )
    return replace(pomdp, payoffs=tuple(payoffs))


def create_agent(model, encoding, rewards, planner, **options):
    """Return a `LearningAgent` for these arguments, with seed 0."""
    return LearningAgent(model, encoding, rewards, planner, np.random.default_rng(0), **options)


def compute_planner_values(pomdp, planner):
    """Return the Q-values of `pomdp` by `planner` and by `Solver`, for rewards in [0, 1]."""
    sampler = POMDPSampler(pomdp)
    agent = create_agent(BeliefModel(sampler), sampler.encoding, sampler.rewards, planner)
    exact_values = np.array(list(Solver(pomdp).action_values((), planner.horizon).values()), float)
    worst_payoff, best_payoff = sampler.payoffs[[0, -1]]
    offset = worst_payoff * sum(planner.discount**cycle for cycle in range(planner.horizon))
    payoff_range = best_payoff - worst_payoff or 1
    return agent.compute_action_values(), (exact_values - offset) / payoff_range


@settings(max_examples=25)
@given(draw_observable_payoff_pomdp(), st.integers(1, 3))
def test_expectimax_matches_exact_planner(pomdp, horizon):
    planner = PlannerSettings(horizon, discount=float(pomdp.discount))
    values, expected = compute_planner_values(pomdp, planner)
    assert values == pytest.approx(expected, abs=1e-12)


@settings(max_examples=8)
@given(draw_observable_payoff_pomdp())
def test_rho_uct_best_value_and_action_are_close_to_exact_planner(pomdp):
    values, expected = compute_planner_values(
        pomdp, PlannerSettings(2, 2000, float(pomdp.discount))
    )
    assert values.max() == pytest.approx(expected.max(), abs=0.1)
    assert expected[values.argmax()] >= expected.max() - 0.05


@st.composite
def draw_trained_tree(draw):
    """Return a `TrainedTree` whose model has been trained on a periodic, possibly empty history."""
    encoding = Encoding(draw(st.integers(2, 3)), draw(st.integers(2, 5)))
    model = FactoredCTW(encoding, draw(st.integers(0, 8)))
    cycles = st.tuples(
        st.integers(0, encoding.action_count - 1), st.integers(0, encoding.percept_count - 1)
    )
    history = draw(st.lists(cycles, max_size=6))
    repetition_count = draw(st.integers(1, 5))
    for action, percept in history * repetition_count:
        for bit in encoding.encode_percept(percept):
            model.update(action, bit, False)
    rewards = np.linspace(0, 1, encoding.percept_count)
    dogma_options = {"dogma_action": draw(st.sampled_from([None, 1])), "dogma_epsilon": 0.5}
    return TrainedTree(model, rewards, dogma_options)


@settings(max_examples=25)
@given(draw_trained_tree(), st.integers(1, 3), st.sampled_from([None, 100]))
def test_compiled_planner_matches_interpreted_planner(trained_tree, horizon, simulations):
    model, rewards, options = trained_tree
    planner = PlannerSettings(horizon, simulations, 0.9)
    compiled_values, interpreted_values = (
        create_agent(
            planner_model, model.encoding, rewards, planner, **options
        ).compute_action_values()
        for planner_model in (model, UserModel(model, "wrapped"))
    )
    assert compiled_values == pytest.approx(interpreted_values, rel=1e-12)


@settings(max_examples=15)
@given(draw_trained_tree(), st.booleans())
def test_rho_uct_best_value_and_action_are_close_to_expectimax(trained_tree, is_mixture):
    model, rewards, options = trained_tree
    if is_mixture:
        members = [model, FactoredCTW(model.encoding, 0)]
        model = OnlineSpeedMixture(model.encoding, members, [0.7, 0.3])
    values, expected = (
        create_agent(model, model.encoding, rewards, planner, **options).compute_action_values()
        for planner in (PlannerSettings(3, 30_000, ucb_constant=0.3), PlannerSettings(3))
    )
    assert values.max() == pytest.approx(expected.max(), abs=0.12)
    assert expected[values.argmax()] >= expected.max() - 0.03


def compute_exact_value(environment, history, action, horizon):
    """Return the optimal expected sum of `horizon` rewards after `history` and `action`."""
    action_value = 0
    for percept, probability in next_percepts(environment, history, action).items():
        next_history = (*history, (action, percept))
        future_values = [
            compute_exact_value(environment, next_history, next_action, horizon - 1)
            for next_action in (environment.actions if horizon > 1 else ())
        ]
        action_value += probability * (percept.reward + max(future_values, default=0))
    return action_value


@given(ARMS, ARMS, st.integers(0, 1), st.sampled_from([Q(1, 100), Q(1)]), BINARY_HISTORIES)
def test_dogma_matches_theorem_7_prior(first_arms, second_arms, dogma_action, epsilon, cycles):
    xi = BayesMixture([Bandit(first_arms), Bandit(second_arms)])
    prior = dogmatic(xi, lambda history: dogma_action, epsilon)
    encoding = Encoding(action_count=2)
    members = [
        BeliefModel(POMDPSampler(build_bandit(member_arms)))
        for member_arms in (first_arms, second_arms)
    ]
    agent = create_agent(
        OnlineSpeedMixture(encoding, members),
        encoding,
        [0, 1],
        PlannerSettings(3),
        dogma_action=dogma_action,
        dogma_epsilon=float(epsilon),
    )
    for action, percept in cycles:
        agent.observe_percept(action, percept)
    history = tuple((action, (LOSS, WIN)[percept]) for action, percept in cycles)
    expected = [float(compute_exact_value(prior, history, action, 3)) for action in (0, 1)]
    assert agent.compute_action_values() == pytest.approx(expected, rel=1e-11)
