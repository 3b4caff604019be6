"""The laws of planners, on correct code and on injected faults."""

import os
import random
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from speedcheck import testing
from speedcheck.engine.planning import plan, solve_pomdp
from speedcheck.formats.gymnasium import from_gymnasium
from speedcheck.formats.pomdp import load_pomdp
from speedcheck.model import InputError
from speedcheck.model.agents import Always, Bandit, dogmatic
from speedcheck.testing.diagnostics.planners import apply_terminal_reward_bug
from speedcheck.testing.problems import arrays, generate_problem
from tests.testing.bandits import FloatBandit

SEEDS = range(int(os.environ.get("LAW_SEEDS", "1")))
TIGER_PATH = Path(__file__).parents[2] / "examples" / "tiger.POMDP"
MAX_HORIZON = 100
FROZEN_LAKE = gymnasium.make("FrozenLake8x8-v1")
CLIFF_WALKING = gymnasium.make("CliffWalking-v1")

check_planner = partial(testing.check_planner, isolate=False)


def check_own_problem(planner, environment, horizon, **options):
    """Run the law `own-problem` for `planner` on `environment`, and return its result."""
    options |= {"horizon": horizon, "generated": False, "isolate": False}
    laws = testing.laws(planner, "planner", environment=environment, **options)
    return next(law for law in laws if law.name == "own-problem").result()


def plan_from_masses(environment, history, horizon):
    """Return the undiscounted expectimax action after `history`, from `percepts` and `mass`."""

    def compute_weighted_value(prefix, action, steps_left):
        """Return the mass of `prefix` times the optimal value of `action` over `steps_left`."""
        weighted_value = 0.0
        for percept in environment.percepts(prefix, action):
            extension = (*prefix, (action, percept))
            mass = float(environment.mass(extension))
            weighted_value += mass * float(percept[1])
            if mass and steps_left > 1:
                weighted_value += max(
                    compute_weighted_value(extension, next_action, steps_left - 1)
                    for next_action in environment.actions
                )
        return weighted_value

    return max(
        environment.actions, key=lambda action: compute_weighted_value(history, action, horizon)
    )


def compute_action_values(
    belief, transitions, emissions, rewards, discount, horizon, reduce_values=np.max
):
    """Return the expectimax value of each action at the unnormalised `belief`, over `horizon`.

    The tables are those of `arrays`. `reduce_values` maps a successor's action values to one
    number.
    """
    values = np.einsum("s,ast,ast->a", belief, transitions, rewards)
    if horizon == 1:
        return values
    for action, observation in np.ndindex(len(transitions), emissions.shape[2]):
        weights = belief @ transitions[action] * emissions[action, :, observation]
        if weights.any():
            future_values = compute_action_values(
                weights, transitions, emissions, rewards, discount, horizon - 1, reduce_values
            )
            values[action] += discount * reduce_values(future_values)
    return values


def plan_from_tables(
    environment, history, horizon, change_tables=tuple, change_discount=float, reduce_values=np.max
):
    """Return the expectimax action after `history`, computed from the tables of `environment`.

    To inject a fault, `change_tables` maps the tables, `change_discount` maps the discount, and
    `reduce_values` replaces the maximum over a successor's actions.
    """
    tables = change_tables(arrays(environment, history))
    values = compute_action_values(
        *tables, change_discount(environment.discount), horizon, reduce_values
    )
    return environment.actions[np.argmax(values)]


def make_noisy_planner(planner, noise_rate):
    """Return `planner`, with a uniformly random action in a fraction `noise_rate` of the calls."""

    def plan_with_noise(environment, history, horizon, seed):
        """Return a random action or that of `planner`, as `seed` determines."""
        rng = random.Random(seed)
        if rng.random() < noise_rate:
            return rng.choice(environment.actions)
        return planner(environment, history, horizon)

    return plan_with_noise


@cache
def compute_q_table(environment):
    """Return the action values of the Gymnasium `environment`, by steps left, state and action."""
    transition_table = environment.unwrapped.P
    shape = len(transition_table), len(transition_table[0])
    q_table = [np.zeros(shape)]
    for _ in range(MAX_HORIZON):
        state_values = q_table[-1].max(axis=1).tolist()
        action_values = np.zeros(shape)
        for state, action in np.ndindex(shape):
            action_values[state, action] = sum(
                probability * (reward + (0 if is_terminal else state_values[successor]))
                for probability, successor, reward, is_terminal in transition_table[state][action]
            )
        q_table.append(action_values)
    return q_table


def make_tabular_planner(environment, takes_worst_action=lambda state, history, horizon: False):
    """Return a planner that uses the Q-table of the Gymnasium `environment`.

    It takes the worst action where `takes_worst_action(state, history, horizon)`, and otherwise the
    best.
    """
    start_state = int(environment.unwrapped.initial_state_distrib.argmax())
    get_q_table = partial(compute_q_table, environment)

    def plan_from_q_table(pomdp, history, horizon):
        state = history[-1][1].observation if history else start_state
        values = get_q_table()[horizon][state]
        return int(
            values.argmin() if takes_worst_action(state, history, horizon) else values.argmax()
        )

    return plan_from_q_table


CORRECT_PLANNERS = {
    "from masses": (plan_from_masses, {"environment": FloatBandit, "discounted": False}),
    "from tables": (plan_from_tables, {"environment": TIGER_PATH, "discounted": True}),
    "float32": (
        partial(
            plan_from_tables,
            change_tables=lambda tables: [table.astype(np.float32) for table in tables],
        ),
        {},
    ),
    "stochastic": (make_noisy_planner(plan_from_tables, 0.15), {"error_rate": 0.1}),
    "stochastic on the cliff": (
        make_noisy_planner(make_tabular_planner(CLIFF_WALKING), 0.06),
        {"environment": CLIFF_WALKING, "horizon": 30, "generated": False, "error_rate": 0.05},
    ),
    "stochastic on the lake": (
        make_noisy_planner(make_tabular_planner(FROZEN_LAKE), 0.06),
        {"environment": FROZEN_LAKE, "horizon": 20, "generated": False, "error_rate": 0.05},
    ),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", CORRECT_PLANNERS)
def test_correct_planner_passes(name, seed):
    planner, options = CORRECT_PLANNERS[name]
    check_planner(planner, seed=seed, **options).check()


def make_minimising_planner(is_affected):
    """Return a planner that minimises the payoff after each history that `is_affected`."""

    def plan_with_selected_objective(environment, history, horizon):
        problem = replace(environment, costs=True) if is_affected(history) else environment
        cycles = [(action, percept.observation) for action, percept in history]
        return plan_from_tables(problem, problem.history(*cycles), horizon)

    return plan_with_selected_objective


def make_planner_with_incomplete_cache_key():
    """Return a planner whose cache key omits the tables of the environment."""
    choices = {}
    return lambda env, history, horizon: choices.setdefault(
        (env.actions, history, horizon), plan_from_tables(env, history, horizon)
    )


def make_order_dependent_planner():
    """Return a planner that minimises if a history is over 3 cycles shorter than an earlier one."""
    max_length = 0

    def record_and_compare_length(history):
        """Record the length of `history`, and return True if it is over 3 below the maximum."""
        nonlocal max_length
        max_length = max(max_length, len(history))
        return len(history) < max_length - 3

    return make_minimising_planner(record_and_compare_length)


def make_wrong_horizon_planner(get_horizon):
    """Return a planner that plans for `get_horizon(horizon, history)` cycles, but at least 1."""
    return lambda env, history, horizon: plan_from_tables(
        env, history, max(get_horizon(horizon, history), 1)
    )


def make_wrong_table_planner(**changes):
    """Return a planner that applies each function in `changes` to the table of that name."""

    def change_tables(tables):
        return tables._replace(
            **{name: change(getattr(tables, name)) for name, change in changes.items()}
        )

    return partial(plan_from_tables, change_tables=change_tables)


# Each entry is the planner, the refuted law, and text from the result.
FAULTY_PLANNERS = {
    "greedy": (
        make_wrong_horizon_planner(lambda horizon, history: 1),
        "optimal",
        "always uses horizon 1",
    ),
    "short": (
        make_wrong_horizon_planner(lambda horizon, history: horizon - 1),
        "optimal",
        "uses horizon - 1",
    ),
    "long": (
        make_wrong_horizon_planner(lambda horizon, history: horizon + 1),
        "optimal",
        "uses horizon + 1",
    ),
    "absolute": (
        make_wrong_horizon_planner(lambda horizon, history: horizon - len(history)),
        "optimal",
        "number of remaining cycles",
    ),
    "capped": (
        make_wrong_horizon_planner(lambda horizon, history: min(horizon, 4)),
        "optimal",
        "loss",
    ),
    "no history": (
        lambda env, history, horizon: plan_from_tables(env, (), horizon),
        "optimal",
        "ignores the history",
    ),
    "minimises": (make_minimising_planner(lambda history: True), "optimal", "minimises"),
    "past 40": (make_minimising_planner(lambda history: len(history) > 40), "optimal", "loss"),
    "averages": (partial(plan_from_tables, reduce_values=np.mean), "optimal", "loss"),
    "open loop": (make_wrong_table_planner(O=lambda O: O * 0 + 1 / O.shape[2]), "optimal", "loss"),
    "transposed": (make_wrong_table_planner(T=lambda T: T.swapaxes(1, 2)), "optimal", "loss"),
    "next state dropped": (
        make_wrong_table_planner(R=lambda R: R * 0 + R.max(2, keepdims=True)),
        "optimal",
        "loss",
    ),
    "likeliest state": (
        make_wrong_table_planner(belief=lambda belief: np.where(belief == belief.max(), 1.0, 0.0)),
        "optimal",
        "loss",
    ),
    "rare transitions pruned": (
        make_wrong_table_planner(T=lambda T: np.where(T > 0.1, T, 0)),
        "optimal",
        "loss",
    ),
    "rewards clipped": (make_wrong_table_planner(R=lambda R: R.clip(-50, 50)), "optimal", "loss"),
    "rewards truncated": (make_wrong_table_planner(R=np.trunc), "optimal", "loss"),
    "value floored at 0": (
        partial(plan_from_tables, reduce_values=lambda values: max(0, *values)),
        "optimal",
        "loss",
    ),
    "slight discount": (
        partial(plan_from_tables, change_discount=lambda discount: 0.97 * float(discount)),
        "optimal",
        "loss",
    ),
    "discount squared": (
        partial(plan_from_tables, change_discount=lambda discount: float(discount) ** 2),
        "discounted",
        "loss",
    ),
    "discount ignored": (
        partial(plan_from_tables, change_discount=lambda discount: 1),
        "discounted",
        "ignores environment.discount",
    ),
    "one cache for all": (make_planner_with_incomplete_cache_key, "optimal", "keeps state"),
    "shorter history after a longer one": (make_order_dependent_planner, "order", "keeps state"),
    "samples": (
        lambda env, history, horizon: random.choice(env.actions),
        "optimal",
        "set error_rate",
    ),
    "index": (
        lambda env, history, horizon: env.actions.index(plan_from_tables(env, history, horizon)),
        "legal",
        "an index",
    ),
    "all ties": (
        lambda env, history, horizon: plan(env, horizon, history=history).actions,
        "legal",
        "just one action",
    ),
    "gymnasium's table": (lambda env, history, horizon: env.P, "legal", "env.unwrapped.P"),
}


@pytest.mark.parametrize("name", FAULTY_PLANNERS)
def test_planner_fault_is_refuted(name):
    planner, law_name, expected_text = FAULTY_PLANNERS[name]
    laws = {law.name: law for law in testing.laws(planner, "planner", isolate=False)}
    result = laws[law_name].result()
    assert result.failed
    assert expected_text in str(result)


def test_stateless_faulty_planner_passes_the_order_law():
    planner, _, _ = FAULTY_PLANNERS["greedy"]
    assert check_planner(planner)["order"].held


def test_reproduction_prints_the_suboptimal_action(capsys):
    planner, _, _ = FAULTY_PLANNERS["greedy"]
    counterexample = check_planner(planner)["optimal"].counterexample
    exec(counterexample.repeat, {"subject": planner})
    printed_action = capsys.readouterr().out.strip()
    assert counterexample.left.meaning.replace("'", "").startswith(
        f"the value of {printed_action},"
    )


def test_stochastic_planner_above_its_error_rate_is_refuted():
    report = check_planner(make_noisy_planner(plan_from_tables, 0.3), error_rate=0.02)
    assert "stated rate is 0.02" in str(report["optimal"])


def test_stochastic_planner_that_ignores_its_seed_is_refuted():
    draw_seed = random.Random(0).random
    planner = make_noisy_planner(plan_from_tables, 0.2)
    report = check_planner(
        lambda env, history, horizon: planner(env, history, horizon, draw_seed()), error_rate=0.2
    )
    assert report.failed == ["seeded"]


def test_counterexample_on_own_problem_has_first_history_and_exact_loss():
    counterexample = check_own_problem(
        lambda env, history, horizon: "listen", TIGER_PATH, 3
    ).counterexample
    assert counterexample.history == "listen → (hear-left, 9/10), listen → (hear-left, 9/10)"
    assert (counterexample.left.value, counterexample.right.value) == ("-1", "995/149")
    assert counterexample.details["loss"] == "1144/149"


@pytest.mark.parametrize("arm", [0, 2])
def test_tied_actions_are_accepted(arm):
    bandit = Bandit(["1/2", "1/3", "1/2"])
    report = check_planner(
        lambda env, history, horizon: (
            arm if isinstance(env, Bandit) else plan_from_tables(env, history, horizon)
        ),
        bandit,
    )
    assert report
    assert report["own-problem"].figures == {"optimal_value": "2"}


def test_dogmatic_prior_moves_the_counterexample_off_policy():
    xi = Bandit(["1/3", "1/2"])
    assert check_own_problem(lambda env, history, horizon: 0, xi, 2).counterexample.history == ""
    result = check_own_problem(lambda env, history, horizon: 0, dogmatic(xi, Always(0), "1/10"), 2)
    assert "did not choose" in result.counterexample.details["reached"]


def test_scope_describes_gymnasium_conversion():
    scope = check_own_problem(make_tabular_planner(FROZEN_LAKE), FROZEN_LAKE, 20).scope
    assert scope.startswith("all ")
    assert "merged" in scope
    assert "truncated" in scope


def test_continuous_gymnasium_environment_raises_input_error():
    with pytest.raises(InputError, match="Discrete"):
        check_planner(plan_from_tables, gymnasium.make("CartPole-v1"))


def test_hint_names_unscaled_terminal_reward():
    cliff = from_gymnasium(CLIFF_WALKING, start=35)
    misscaled_pomdp = apply_terminal_reward_bug(cliff)

    def plan_with_unscaled_terminal_reward(environment, history, horizon):
        cycles = [(action, percept.observation) for action, percept in history]
        return plan(misscaled_pomdp, horizon, history=misscaled_pomdp.history(*cycles)).actions[0]

    assert "rescales the rewards" in str(
        check_own_problem(plan_with_unscaled_terminal_reward, cliff, 3)
    )


@pytest.mark.parametrize(
    ("horizon", "takes_worst_action"),
    [
        (50, lambda state, history, horizon: state == 62),
        (100, lambda state, history, horizon: state == 56),
        (100, lambda state, history, horizon: (state, horizon) == (47, 31)),
        (30, lambda state, history, horizon: history[-2:] == history[-4:-2] != ()),
    ],
)
def test_state_or_history_specific_fault_on_the_lake_is_refuted(horizon, takes_worst_action):
    assert check_own_problem(
        make_tabular_planner(FROZEN_LAKE, takes_worst_action), FROZEN_LAKE, horizon
    ).failed


@pytest.mark.parametrize(
    "options", [{"error_rate": 0.05}, {"error_rate": 1e-4}, {"tolerance": 0.05}]
)
def test_small_losses_that_add_up_are_refuted(options):
    result = check_own_problem(lambda env, history, horizon: 0, CLIFF_WALKING, 60, **options)
    assert result.counterexample.left.value == "-60"
    assert result.counterexample.right.value == "-13"


def test_repeated_small_loss_at_start_state_refutes_the_whole_policy():
    planner = make_tabular_planner(FROZEN_LAKE, lambda state, history, horizon: state == 0)
    assert "whole policy" in str(check_own_problem(planner, FROZEN_LAKE, 20, tolerance=0.05))


def test_random_policy_on_the_lake_is_refuted():
    result = check_own_problem(
        lambda env, history, horizon: random.choice(env.actions), FROZEN_LAKE, 20, error_rate=0.05
    )
    assert result.failed


@pytest.mark.parametrize(
    ("environment", "horizon", "options", "reason"),
    [
        (FROZEN_LAKE, 4, {}, "all actions tie"),
        (TIGER_PATH, 2, {}, "the constant policy 'listen' is optimal"),
        (TIGER_PATH, 3, {"tolerance": 0.5}, "would pass at tolerance 0.5"),
        (TIGER_PATH, 3, {"error_rate": 0.9}, "would pass"),
    ],
)
def test_problem_that_a_trivial_policy_passes_is_undecided(environment, horizon, options, reason):
    planner = make_tabular_planner(FROZEN_LAKE) if environment is FROZEN_LAKE else plan_from_tables
    result = check_own_problem(planner, environment, horizon, **options)
    assert result.verdict == "undecided"
    assert reason in result.scope


@pytest.mark.parametrize(
    ("environment", "horizon", "options"),
    [
        (TIGER_PATH, 1, {}),
        (TIGER_PATH, 2, {}),
        (CLIFF_WALKING, 4, {}),
        (Bandit(["1/2", "1/3"]), 3, {"expected_failures": {"optimal": "known"}}),
    ],
)
def test_optimal_constant_policy_is_undecided_despite_generated_problems(
    environment, horizon, options
):
    options = {"environment": environment, "horizon": horizon, "isolate": False, **options}
    laws = testing.laws(lambda pomdp, history, horizon: pomdp.actions[0], "planner", **options)
    result = next(law for law in laws if law.name == "own-problem").result()
    assert result.verdict == "undecided"
    assert "is optimal, and would pass" in result.scope


def test_tolerance_that_accepts_every_generated_choice_is_undecided():
    report = check_planner(lambda pomdp, history, horizon: pomdp.actions[0], tolerance=0.99)
    assert report["optimal"].verdict == "undecided"


def test_partial_coverage_reports_its_share_of_reach_probability():
    result = check_own_problem(make_tabular_planner(FROZEN_LAKE), FROZEN_LAKE, 50, budget=1500)
    assert result.verdict == "tested"
    assert 0 < result.figures["covered_share"] < 1
    assert "of the reach probability" in result.scope


def test_backward_induction_agrees_with_the_exact_planner():
    pomdp = replace(generate_problem(3, "9/10"), costs=True)
    result = check_planner(plan_from_tables, pomdp, horizon=3)["own-problem"]
    assert result.figures == {"optimal_value": str(plan(pomdp, 3).value)}


def test_solved_policy_passes_as_a_planner():
    tiger = load_pomdp(TIGER_PATH)
    policy = solve_pomdp(tiger, 5).policy
    testing.check_planner(policy, tiger, horizon=5, generated=False, isolate=True).check()


def test_own_problem_whose_percepts_raise_is_an_input_error():
    class RaisingBandit(FloatBandit):
        def percepts(self, history, action):
            """Raise `KeyError` for any `history` and `action`."""
            raise KeyError(action)

    with pytest.raises(InputError, match=r"the environment's percepts.*KeyError"):
        check_planner(plan_from_masses, RaisingBandit, generated=False)
