"""The built-in environments, their optima, and the samplers."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from speedcheck.engine.simulation import optimum, samplers
from speedcheck.engine.simulation.optimum import compute_optimal_reward
from speedcheck.engine.simulation.presets import resolve_environment
from speedcheck.engine.simulation.samplers import HistorySampler, POMDPSampler
from speedcheck.model import Q
from speedcheck.model.agents import Percept, Responding
from speedcheck.model.errors import InputError
from speedcheck.model.pomdp import POMDP

DETERMINISTIC_ROWS = [((index, Q(1)),) for index in range(3)]
# State 0 leads to state 1, which pays 5 and leads to the terminal state 2.
CORRIDOR = POMDP(
    actions=("forward",),
    observations=(0, 1, 2),
    start=DETERMINISTIC_ROWS[0],
    transitions=((DETERMINISTIC_ROWS[1], DETERMINISTIC_ROWS[2], DETERMINISTIC_ROWS[2]),),
    emissions=(tuple(DETERMINISTIC_ROWS),),
    payoffs=((Q(-1), Q(5), Q(0)),),
)


def create_sampler(name):
    """Return the sampler of the built-in environment `name`."""
    return POMDPSampler(resolve_environment(name)[0])


def sample_percepts(sampler, actions):
    """Return the pairs of an observation and a payoff that `sampler` returns for `actions`."""
    rng = np.random.default_rng(0)
    state = sampler.sample_start(rng)
    percepts = []
    for action in actions:
        state, index = sampler.sample_step(state, sampler.actions.index(action), rng)
        percepts.append(sampler.percepts[index])
    return percepts


def compute_tiger_optimum():
    """Return Tiger's mean reward for opening a door once one observation leads by two."""
    accuracy = 0.85
    treasure_payoff = 10
    tiger_payoff = -100
    # Two observations agree with this probability. Otherwise they cancel, and listening restarts.
    agreement_probability = accuracy**2 + (1 - accuracy) ** 2
    success_probability = accuracy**2 / agreement_probability
    door_payoff = success_probability * treasure_payoff + (1 - success_probability) * tiger_payoff
    listen_count = 2 / agreement_probability
    return (door_payoff - listen_count) / (listen_count + 1)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("coin-flip", 0.8),
        ("tiger", compute_tiger_optimum()),
        ("cheese-maze", 67 / 43),
        ("biased-rps", 0.25),
        ("kuhn-poker", 1 / 18),
        ("bandit:0.2, 1/3", 1 / 3),
        ("parity", 1),
        ("hell", 0),
    ],
)
def test_optimum_matches_known_value(name, expected):
    assert compute_optimal_reward(create_sampler(name)) == pytest.approx(expected, rel=1e-5)


def test_grid_optimum_matches_value_iteration():
    # A move up or left never brings the goal nearer, so an optimal policy needs neither.
    grid, preset = resolve_environment("grid")
    indices = [grid.actions.index(move) for move in ("down", "right")]
    tables = {
        name: tuple(getattr(grid, name)[index] for index in indices)
        for name in ("actions", "transitions", "emissions", "payoffs")
    }
    optimal_reward = compute_optimal_reward(POMDPSampler(replace(grid, **tables)))
    assert preset.optimal_reward == pytest.approx(optimal_reward, rel=1e-5)


def test_optimum_is_none_above_outcome_limit(monkeypatch):
    monkeypatch.setattr(optimum, "MAX_OUTCOME_COUNT", 100)
    assert compute_optimal_reward(create_sampler("cheese-maze")) is None


def test_optimum_is_none_if_it_depends_on_start_state():
    start = ((0, Q(1, 2)), (1, Q(1, 2)))
    pomdp = replace(CORRIDOR, start=start, transitions=(tuple(DETERMINISTIC_ROWS),))
    assert compute_optimal_reward(POMDPSampler(pomdp)) is None


def test_percept_has_sampled_payoff_instead_of_its_mean():
    counts = Counter(sample_percepts(create_sampler("tiger"), ["open-left"] * 2000))
    assert set(counts) == {("null", -100), ("null", 10)}
    assert counts["null", 10] == pytest.approx(1000, abs=100)


@pytest.mark.parametrize("name", ["cheese-maze", "kuhn-poker", "biased-rps"])
def test_every_listed_percept_is_sampled_and_has_distinct_code(name):
    sampler = create_sampler(name)
    actions = np.random.default_rng(1).choice(sampler.actions, 20_000).tolist()
    codes = set(map(sampler.encoding.encode_percept, range(len(sampler.percepts))))
    assert len(set(sample_percepts(sampler, actions))) == len(codes) == len(sampler.percepts)


@pytest.mark.parametrize(
    ("pomdp", "is_episodic", "payoffs", "optimal_reward"),
    [
        (CORRIDOR, False, [-1, 5, 0, 0], 0),
        (CORRIDOR, True, [-1, 5, -1, 5], 2),
        (replace(CORRIDOR, max_cycles=1), True, [-1, -1, -1, -1], None),
    ],
)
def test_episode_restarts_determine_sampled_payoffs_and_optimum(
    pomdp, is_episodic, payoffs, optimal_reward
):
    sampler = POMDPSampler(pomdp, is_episodic=is_episodic)
    assert [payoff for _, payoff in sample_percepts(sampler, ["forward"] * 4)] == payoffs
    assert compute_optimal_reward(sampler) == optimal_reward


def test_too_many_percepts_are_rejected(monkeypatch):
    monkeypatch.setattr(samplers, "MAX_PERCEPT_COUNT", 10)
    with pytest.raises(InputError, match="limited to 10 distinct pairs"):
        create_sampler("cheese-maze")


def test_undeclared_percept_error_names_cycle_and_alphabet_attribute():
    counting_environment = Responding(
        (0,), lambda history, action: {Percept(len(history), Q(0)): 1}
    )
    with pytest.raises(InputError, match=r"cycle 251 .* `alphabet`"):
        sample_percepts(HistorySampler(counting_environment), [0] * 300)
