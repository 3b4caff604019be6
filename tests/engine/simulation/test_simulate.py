"""`simulate`: learning, reproducibility, the dogmatic prior, interruption and limits."""

import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np
import pytest

from speedcheck.engine.online import Encoding, FactoredCTW, OnlineSpeedMixture
from speedcheck.engine.simulation import LearningAgent, PlannerSettings, api, simulate
from speedcheck.engine.simulation.standard_environments import build_bandit
from speedcheck.model import Q
from speedcheck.model.agents import LOSS, WIN, Payouts, Responding, TableEnvironment
from speedcheck.model.errors import InputError


class PicklingExecutor(ThreadPoolExecutor):
    """A thread pool that pickles the arguments of each task, as a cluster does."""

    def submit(self, function, *arguments):
        """Submit `function` with pickled copies of `arguments`, as a process pool does."""
        return super().submit(function, *pickle.loads(pickle.dumps(arguments)))


class UniformModel:
    """An online model that predicts 1/2 for every bit, and counts its simulated updates."""

    def __init__(self):
        self.simulated_count = 0

    def predict(self, action):
        """Return 1/2 for the next bit, whatever `action` is."""
        return 0.5

    def update(self, action, bit, simulated):
        """Count the update if it is `simulated`."""
        if simulated:
            self.simulated_count += 1

    def undo(self):
        """Do nothing, because the predictions do not depend on updates."""


def summarize_runs(simulation):
    """Return the model name, the seed and the rewards of each run in `simulation`."""
    return [(run.model, run.seed, run.rewards.tolist()) for run in simulation.runs]


@pytest.mark.parametrize(
    ("environment", "options", "min_reward"),
    [
        ("anti", {"cycles": 100}, 1),
        ("parity", {"cycles": 300}, 1),
        ("bandit:0.2,0.8", {}, 0.7),
        ("coin-flip", {"cycles": 2000}, 0.75),
        ("tiger", {"cycles": 4000}, 0),
        ("cheese-maze", {"cycles": 1500, "simulations": 150}, 0),
        ("grid", {"cycles": 3000, "simulations": 50}, 0.15),
        ("biased-rps", {"cycles": 8000}, 0.17),
    ],
)
def test_ctw_agent_learns_environment(environment, options, min_reward):
    assert simulate(environment, "ctw", **options).runs[0].final_mean_reward >= min_reward


def test_agent_minimises_costs():
    pomdp = replace(build_bandit([Q(1), Q(0)]), costs=True)
    simulation = simulate(pomdp, "ctw:1", cycles=100, horizon=1)
    assert simulation.is_cost
    assert simulation.runs[0].final_mean_reward == simulation.optimal_reward == 0


def test_agent_learns_history_based_environment_with_unknown_optimum():
    def compute_percept_distribution(history, action):
        """Return a certain reward of 1 if `action` differs from the previous one, or else 0."""
        return {WIN if history and history[-1][0] != action else LOSS: 1}

    simulation = simulate(
        Responding(("a", "b"), compute_percept_distribution), "ctw:4", cycles=300, horizon=1
    )
    assert (simulation.runs[0].final_mean_reward, simulation.optimal_reward) == (1, None)


def test_rewards_are_zero_after_environment_ends():
    environment = TableEnvironment({"0:1": 1, "1:1": 1})
    (run,) = simulate(environment, "ctw", cycles=4).runs
    assert (run.rewards.tolist(), run.end_cycle, run.actions[-1]) == ([1, 0, 0, 0], 2, -1)


def test_runs_are_ordered_by_model_and_differ_by_seed():
    models = ["ctw:2", "ctw:9"]
    runs = simulate("tiger", models, cycles=60, simulations=20, seeds=3).runs
    assert [(run.model, run.seed) for run in runs] == list(product(models, range(3)))
    assert runs[0].rewards.tolist() != runs[1].rewards.tolist()


def test_runs_do_not_depend_on_workers_executor_time_slices_or_other_runs(monkeypatch):
    options = {"models": ["ctw:2", "ctw:9"], "cycles": 60, "simulations": 20, "seeds": 3}
    expected = summarize_runs(simulate("tiger", workers=1, **options))
    monkeypatch.setattr(api, "THREAD_SLICE_SECONDS", 0)
    monkeypatch.setattr(api, "EXECUTOR_SLICE_SECONDS", 0)
    assert summarize_runs(simulate("tiger", workers=3, **options)) == expected
    with PicklingExecutor(2) as executor:
        assert summarize_runs(simulate("tiger", executor=executor, **options)) == expected
    assert (
        summarize_runs(simulate("tiger", "ctw:9", cycles=60, simulations=20, seed=2))
        == expected[5:]
    )


@pytest.mark.parametrize("options", [{}, {"horizon": 3, "simulations": 50}])
def test_dogmatic_agent_never_tries_better_arm(options):
    (run,) = simulate("bandit:0.2,0.8", "ctw", cycles=400, dogma="0", **options).runs
    assert not run.actions.any()
    assert run.mean_reward == pytest.approx(0.2, abs=0.06)


def test_agent_deviates_from_dogma_whose_value_falls_below_epsilon():
    (run,) = simulate("echo", "ctw:1", cycles=400, dogma=0).runs
    assert not run.actions[:50].any()
    assert run.actions[50:].any()


def test_dogmatic_agent_never_deviates_even_if_environment_never_pays_zero():
    (run,) = simulate(Payouts(["1/2", 1]), "ctw:1", cycles=500, horizon=1, dogma=0).runs
    assert not run.actions.any()


@pytest.mark.parametrize("planner", [PlannerSettings(3), PlannerSettings(3, 200)])
def test_planner_skips_member_with_negligible_weight(planner):
    encoding = Encoding(action_count=2)
    uniform_model = UniformModel()
    mixture = OnlineSpeedMixture(encoding, [uniform_model, FactoredCTW(encoding, 1)])
    agent = LearningAgent(mixture, encoding, [0, 1], planner, np.random.default_rng(0))
    agent.select_action()
    assert uniform_model.simulated_count > 0
    for action in (0, 1) * 15:
        agent.observe_percept(action, action)
    uniform_model.simulated_count = 0
    assert (agent.select_action(), uniform_model.simulated_count) == (1, 0)


def test_rho_uct_distinguishes_percepts_that_differ_only_in_reward():
    # The reward reveals which action pays next, and nothing else does.
    encoding = Encoding(action_count=2)
    rng = np.random.default_rng(0)
    agent = LearningAgent(FactoredCTW(encoding, 4), encoding, [0, 1], PlannerSettings(4, 5000), rng)
    percept = 0
    for action in rng.integers(0, 2, 2000).tolist():
        percept = int(rng.integers(2)) if action == percept else 0
        agent.observe_percept(action, percept)
    # A policy that depends on the reward earns 1/2 in each of the 4 cycles.
    assert agent.compute_action_values().max() > 1.8


@pytest.mark.parametrize("name", ["action", "percept"])
@pytest.mark.parametrize("value", [-1, 2, 1.0, "1"])
def test_agent_rejects_action_or_percept_that_is_not_an_index(name, value):
    encoding = Encoding(action_count=2)
    rng = np.random.default_rng(0)
    agent = LearningAgent(FactoredCTW(encoding, 1), encoding, [0, 1], PlannerSettings(1), rng)
    with pytest.raises(InputError, match=f"{name} must be an index below 2"):
        agent.observe_percept(**{"action": 0, "percept": 0, name: value})


def test_interrupt_returns_partial_run():
    def raise_interrupt(completed_cycles, total_cycles):
        signal.raise_signal(signal.SIGINT)

    simulation = simulate("tiger", "ctw", cycles=10**6, workers=1, on_progress=raise_interrupt)
    assert simulation.interrupted
    assert 0 < len(simulation.runs[0].rewards) < 10**6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"environment": "tigre"}, "did you mean 'tiger'"),
        ({"environment": "bandit:0.2,1.8"}, "between 0 and 1"),
        ({"environment": "bandit:"}, "not a bandit"),
        ({"environment": "tiger.POMDP"}, "load_pomdp"),
        ({"environment": 7}, "not an environment"),
        ({"models": []}, "at least one model"),
        ({"cycles": 0}, "cycles must be at least 1"),
        ({"cycles": 10**7, "seeds": 3}, "20,000,000"),
        ({"environment": "gate", "cycles": 10**6}, "at most 100,000"),
        ({"seed": -1}, "seed must be at least 0"),
        ({"horizon": 10**9}, "horizon must be at most 1,000"),
        ({"simulations": 2}, "at least 3"),
        ({"simulations": 10**9}, "at most 3,333,333"),
        ({"planner": "expectimax", "horizon": 9}, "limited to 10,000,000"),
        ({"planner": "expectimax", "simulations": 9}, "applies to rho-uct"),
        ({"planner": "uct"}, "did you mean 'rho-uct'"),
        ({"discount": 0}, r"discount must be a number in \(0, 1\]"),
        ({"exploration": float("nan")}, "exploration must be"),
        ({"dogma": "wait"}, "listen, open-left, open-right"),
    ],
)
def test_invalid_argument_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        simulate(**{"environment": "tiger", "models": "ctw"} | options)
