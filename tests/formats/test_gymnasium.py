"""Conversion from and to Gymnasium environments."""

import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text import FrozenLakeEnv
from gymnasium.utils.env_checker import check_env

from speedcheck.engine.planning import plan
from speedcheck.formats.gymnasium import from_gymnasium, to_gymnasium
from speedcheck.formats.pomdp import load_pomdp
from speedcheck.model.agents import Always, Percept, Responding, TotalValue, dogmatic, expectimax
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Q

CHAIN_LENGTH = 30
DROP_OFF_ACTION = 5  # in Taxi
pytestmark = pytest.mark.filterwarnings("ignore:.*(rounded|merged|first cycle):UserWarning")
TIGER = load_pomdp(Path(__file__).parents[2] / "examples/tiger.POMDP")
TERMINATING_ENVIRONMENT = Responding(
    ("wait",), lambda history, action: {Percept(len(history), Q(1, 4)): Q(1, 2)}
)


def run_value_iteration(env, horizon):
    """Return the optimal value of `env` over `horizon`, in floats, from its table."""
    table = env.unwrapped.P
    values = np.zeros(len(table))

    def compute_action_value(outcomes):
        """Return the mean over `outcomes` of the reward, plus the next value unless terminal."""
        return sum(
            probability * (reward if is_terminal else reward + values[next_state])
            for probability, next_state, reward, is_terminal in outcomes
        )

    for _ in range(horizon):
        values = [max(map(compute_action_value, row.values())) for row in table.values()]
    return env.unwrapped.initial_state_distrib @ values


@pytest.mark.parametrize(
    ("name", "options", "extra_cycle_count"),
    [
        ("FrozenLake-v1", {}, 0),
        ("FrozenLake-v1", {"map_name": "8x8", "success_rate": 0.8}, 0),
        ("CliffWalking-v1", {}, 0),
        ("CliffWalking-v1", {"is_slippery": True}, 0),
        ("Taxi-v4", {}, 1),
        ("Taxi-v4", {"is_rainy": True}, 1),
    ],
)
def test_plan_value_equals_value_iteration_on_the_table(name, options, extra_cycle_count):
    env = gym.make(name, **options)
    result = plan(from_gymnasium(env), 20 + extra_cycle_count)
    assert float(result.value) == pytest.approx(run_value_iteration(env, 20), rel=1e-12)


def test_frozen_lake_is_rounded_and_merged_with_warning_and_has_exact_value():
    with pytest.warns(UserWarning, match="rounded to simple fractions; .* were merged"):
        frozen_lake = from_gymnasium(gym.make("FrozenLake-v1"))
    assert frozen_lake.transitions[0][0] == ((0, Q(2, 3)), (4, Q(1, 3)))
    assert plan(frozen_lake, 6).value == Q(1, 243)


def test_added_first_cycle_is_reported_in_warning():
    with pytest.warns(UserWarning, match="the first cycle only shows the starting state"):
        from_gymnasium(gym.make("Taxi-v4"))


def create_taxi_at_destination():
    """Return the POMDP of Taxi, started at the destination with the passenger in the taxi."""
    env = gym.make("Taxi-v4")
    return from_gymnasium(env, start=env.unwrapped.encode(0, 0, 4, 0))


def test_expectimax_and_planner_select_drop_off_at_destination():
    taxi = create_taxi_at_destination()
    assert expectimax(taxi, (), 3) == plan(taxi, 3).actions
    assert plan(taxi, 3).actions == (DROP_OFF_ACTION,)


def test_zero_payoff_after_termination_is_rescaled():
    """Payoffs range from -10 to 20, so the payoff 0 is the reward 1/3."""
    taxi = create_taxi_at_destination()
    [percept] = taxi.percepts((), DROP_OFF_ACTION)
    assert percept.reward == 1
    assert taxi.percepts(((DROP_OFF_ACTION, percept),), 0) == [
        Percept(percept.observation, Q(1, 3))
    ]


@pytest.mark.parametrize(
    ("create_env", "expected_message"),
    [
        (lambda: gym.make("CartPole-v1"), "observation_space of CartPoleEnv .* got a Box"),
        (lambda: gym.make("Taxi-v4", fickle_passenger=True), "fickle_passenger"),
        (lambda: gym.wrappers.ClipReward(gym.make("Taxi-v4"), 0, 1), "wrapper ClipReward"),
        (lambda: to_gymnasium(TIGER, 3), "no transition table"),
        (lambda: "FrozenLake-v1", "gymnasium.make"),
        (lambda: {0: {0: [(1.0, 0, 0, True)]}}, "got a dict$"),
    ],
)
def test_environment_not_described_by_table_is_rejected(create_env, expected_message):
    with pytest.raises(InputError, match=expected_message):
        from_gymnasium(create_env())


@pytest.mark.parametrize(
    "environment", [TIGER, TERMINATING_ENVIRONMENT, dogmatic(TIGER, Always("listen"), "1/10")]
)
def test_adapter_passes_gymnasium_env_checker(environment):
    check_env(to_gymnasium(environment, 4), skip_render_check=True)


def test_episode_terminates_on_missing_mass_or_truncates_and_then_requires_reset():
    env = to_gymnasium(TERMINATING_ENVIRONMENT, 2)
    final_steps = []
    for seed in range(400):
        env.reset(seed=seed)
        while True:
            observation, reward, terminated, truncated, _ = env.step(0)
            if terminated or truncated:
                break
            assert (observation, reward) == (0, 0.25)
        final_steps.append((observation, reward, terminated, truncated))
        with pytest.raises(gym.error.ResetNeeded):
            env.step(0)
    assert set(final_steps) == {(2, 0.0, True, False), (1, 0.25, False, True)}
    # An episode survives both cycles with probability 1/4.
    assert 70 < final_steps.count((1, 0.25, False, True)) < 130


def test_step_rejects_invalid_action_and_unlisted_observation():
    env = to_gymnasium(TIGER, 5, observations=["roar"])
    env.reset(seed=0)
    with pytest.raises(InputError, match="not in Discrete"):
        env.step(-1)
    with pytest.raises(InputError, match="not in the observation space"):
        env.step(0)


def test_import_error_names_missing_extra():
    code = "import sys; sys.modules['gymnasium'] = None; import speedcheck.formats.gymnasium"
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'gymnasium" in process.stderr


def create_corridor(env_class=FrozenLakeEnv):
    """Return a deterministic FrozenLake of class `env_class`, with the goal two steps right."""
    return env_class(desc=["SFG"], is_slippery=False)


class ChainEnv(gym.Env):
    """A chain that random actions do not traverse. `fault` names a deviation from its table."""

    def __init__(self, fault=None):
        """Build the table, where action 0 restarts and action 1 advances; `fault` may be None."""
        self.fault = fault
        self.observation_space = gym.spaces.Discrete(CHAIN_LENGTH + 1)
        self.action_space = gym.spaces.Discrete(2)
        self.initial_state_distrib = np.eye(CHAIN_LENGTH + 1)[0]
        restart_outcomes = [(0.5, 0, 0, False), (0.5, 1, 0, False)]
        self.P = {
            state: [restart_outcomes, [(1, state + 1, 0, False)]] for state in range(CHAIN_LENGTH)
        }
        self.P[CHAIN_LENGTH - 1][1] = [(1, CHAIN_LENGTH, 1, True)]

    def reset(self, *, seed=None, options=None):
        """Start in state 0, or in state 1 with the fault "start"; return it and an empty info."""
        super().reset(seed=seed)
        self.state = 1 if self.fault == "start" else 0
        self.step_count = 0
        return self.state, {}

    def step(self, action):
        """Return Gymnasium's step result for an outcome of `action` in `P`, altered by `fault`."""
        takes_last_outcome = self.np_random.random() < (0.7 if self.fault == "probability" else 0.5)
        _, self.state, reward, is_terminal = self.P[self.state][action][
            -1 if takes_last_outcome else 0
        ]
        self.step_count += 1
        if self.fault == "goal reward":
            reward *= 2
        is_truncated = self.fault == "truncation" and self.step_count == 500
        return self.state, reward, is_terminal, is_truncated, {}


def test_conforming_environment_without_terminal_row_is_accepted():
    assert plan(from_gymnasium(ChainEnv()), CHAIN_LENGTH).value == 1


@pytest.mark.parametrize("fault", ["start", "probability", "goal reward", "truncation"])
def test_environment_that_deviates_from_table_is_rejected(fault):
    with pytest.raises(InputError, match="ChainEnv disagrees with its table"):
        from_gymnasium(ChainEnv(fault))


@pytest.mark.parametrize("method_name", ["step", "reset"])
def test_overridden_method_of_built_in_environment_is_rejected(method_name):
    overriding_class = type("Variant", (FrozenLakeEnv,), {method_name: lambda self: None})
    patched_env = create_corridor()
    setattr(patched_env, method_name, lambda: None)
    for env in create_corridor(overriding_class), patched_env:
        with pytest.raises(InputError, match=f"overrides `{method_name}`"):
            from_gymnasium(env)


@pytest.mark.parametrize(("time_limit", "expected"), [(1, 0), (2, 1)])
def test_model_value_excludes_payoffs_after_time_limit(time_limit, expected):
    pomdp = from_gymnasium(gym.wrappers.TimeLimit(create_corridor(), time_limit))
    assert pomdp.max_cycles == time_limit
    assert TotalValue(3).optimal(pomdp) == expected


def test_plan_value_is_positive_only_if_time_limit_allows_reaching_goal():
    assert plan(from_gymnasium(gym.make("FrozenLake-v1", max_episode_steps=5)), 20).value == 0
    assert plan(from_gymnasium(gym.make("FrozenLake-v1", max_episode_steps=6)), 20).value > 0


def test_different_rewards_for_one_next_state_are_not_averaged():
    pomdp = from_gymnasium(gym.make("CliffWalking-v1", is_slippery=True))
    assert {-100, -1} == set(pomdp.payoffs[0][36])


def test_added_first_cycle_extends_max_cycles_by_one():
    assert from_gymnasium(gym.make("Taxi-v4", max_episode_steps=7)).max_cycles == 8


@pytest.mark.parametrize(
    ("outcomes", "expected_message"),
    [
        ([(1.0, 3, 0, False)], "next state in .* from 0 to 2, got 3"),
        ([(1.0, -1, 0, False)], "from 0 to 2, got -1"),
        ([(1.0, 1, 0)], "must be .probability, next_state, reward, terminated"),
        ([(1.0, 1, float("nan"), False)], "must be a finite number"),
        ([(1.5, 1, 0, False), (-0.5, 1, 0, False)], "must not be negative"),
        ([(0.5, 1, 0, False)], "sums to 0.5"),
        ([], "is missing or empty"),
    ],
)
def test_malformed_outcomes_are_rejected(outcomes, expected_message):
    env = create_corridor()
    env.P[0][0] = outcomes
    with pytest.raises(InputError, match=expected_message):
        from_gymnasium(env)


def test_missing_row_of_reachable_state_is_rejected():
    env = create_corridor()
    del env.P[1]
    with pytest.raises(InputError, match="state 1 is reached without `terminated`"):
        from_gymnasium(env)


def test_dense_table_is_rejected_with_hint_to_use_from_arrays():
    env = create_corridor()
    env.P = np.zeros((3, 4, 3))
    with pytest.raises(InputError, match="from_arrays"):
        from_gymnasium(env)
