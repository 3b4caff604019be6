"""`solve_pomdp` and its policies on examples, at their limits, and on invalid arguments."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from math import inf, sumprod
from pathlib import Path

import numpy as np
import pytest

from speedcheck.engine.planning import plan, solve_pomdp
from speedcheck.engine.planning.budget import Budget
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP
from speedcheck.formats.arrays import from_arrays
from speedcheck.formats.pomdp import load_pomdp
from speedcheck.model.agents import Percept, dogmatic, expectimax, interact
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Q
from speedcheck.testing import check_planner

EXAMPLES = Path(__file__).parents[3] / "examples"
TIGER = load_pomdp(EXAMPLES / "tiger.POMDP")
MAINTENANCE = load_pomdp(EXAMPLES / "maintenance.POMDP")
TIGER_POLICY = solve_pomdp(TIGER).policy
TIGER_OPTIMAL_VALUE = Q("19.3713")


@pytest.mark.parametrize(
    ("discount", "min_value", "max_value"),
    [("0.95", "19.3711", "19.3721"), ("0.75", "1.9334385", "1.9334395")],  # SARSOP; R's pomdp
)
def test_tiger_bounds_are_within_the_published_range(discount, min_value, max_value):
    solution = solve_pomdp(TIGER, discount=discount, eps=1e-7)
    assert solution.reached
    assert Q(min_value) <= solution.lower <= solution.upper <= Q(max_value)


def test_gap_reaches_default_eps_at_high_discount():
    solution = solve_pomdp(MAINTENANCE, discount="0.999")
    assert solution.reached
    assert solution.upper - solution.lower <= Q(1, 1000)


def test_bounds_and_policy_are_conditioned_on_history():
    history = TIGER.history(("listen", "hear-left"), ("listen", "hear-left"))
    solution = solve_pomdp(TIGER, history=history, discount="0.5", eps=1e-6)
    expected = plan(TIGER, 60, history=history, discount="0.5")
    assert solution.lower - 1e-12 <= expected.value <= solution.upper + 1e-12
    assert (solution.policy(history),) == expected.actions


def test_policy_is_unaffected_by_appending_to_history_list():
    history = []
    policy = solve_pomdp(TIGER, 3, history=history).policy
    history += TIGER.history(("listen", "hear-left"), ("listen", "hear-left"))
    assert policy(history) == "open-right"


def test_bounds_of_large_mdp_reach_eps_and_contain_closed_form_value():
    state_count = 150
    advance_transitions = np.roll(np.eye(state_count), 1, axis=1)
    payoffs = np.zeros((2, state_count))
    payoffs[0, 40] = 1  # Staying in state 40 is the only payoff.
    chain = from_arrays(
        [np.eye(state_count), advance_transitions], payoffs, start=0, discount="0.99"
    )
    solution = solve_pomdp(chain)
    assert solution.reached
    expected = chain.discount**40 / (1 - chain.discount)
    assert solution.lower <= expected <= solution.upper


def test_rows_with_distinct_denominators_give_the_exact_value():
    rng = np.random.default_rng(0)
    transitions = rng.dirichlet(np.ones(8), (2, 8))
    mdp = from_arrays(transitions, rng.normal(size=(2, 8)), start=0, discount="0.9")
    model = IntegerPOMDP(mdp, Budget(None, inf))
    assert model.has_large_scale
    values = [Q(0)] * mdp.states

    def compute_action_value(state, action):
        """Return the gain of `action` in `state`, plus the discounted mean of `values`."""
        row = mdp.transitions[action][state]
        future_value = sum(probability * values[next_state] for next_state, probability in row)
        return model.gains[action][state] + mdp.discount * future_value

    horizon = 6
    for _ in range(horizon):
        values = [
            max(compute_action_value(state, action) for action in range(model.action_count))
            for state in range(mdp.states)
        ]
    assert plan(mdp, horizon).value == values[0]


def test_unattainable_eps_stops_with_valid_bounds():
    solution = solve_pomdp(TIGER, discount="0.75", eps="1e-30")
    assert solution.stopped == "precision"
    assert solution.lower < plan(TIGER, 200, discount="0.75").value < solution.upper
    assert solution.upper - solution.lower < 1e-8


@pytest.mark.parametrize("horizon", [inf, 1000])
@pytest.mark.parametrize(
    ("limit_name", "stop_reason"), [("seconds", "time"), ("megabytes", "memory")]
)
def test_time_or_memory_limit_returns_valid_bounds_and_policy(horizon, limit_name, stop_reason):
    solution = solve_pomdp(TIGER, horizon, **{limit_name: 1e-6})
    assert (solution.stopped, solution.reached) == (stop_reason, False)
    assert solution.lower <= TIGER_OPTIMAL_VALUE <= solution.upper
    assert solution.policy(()) == "listen"


def test_interrupt_propagates_unless_it_is_caught():
    def raise_interrupt(fraction, description):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve_pomdp(TIGER, progress=raise_interrupt)
    assert (
        solve_pomdp(TIGER, progress=raise_interrupt, catch_interrupt=True).stopped == "interrupted"
    )


def test_infinite_horizon_ends_at_max_cycles():
    solution = solve_pomdp(replace(TIGER, max_cycles=3), discount=1)
    assert solution.lower == solution.upper == plan(TIGER, 3, discount=1).value


def test_concurrent_calls_return_same_solution_as_serial_call():
    expected = solve_pomdp(MAINTENANCE)
    with ThreadPoolExecutor(3) as executor:
        assert list(executor.map(solve_pomdp, [MAINTENANCE] * 3)) == [expected] * 3


@pytest.mark.parametrize("pomdp", [TIGER, MAINTENANCE, replace(TIGER, costs=True)])
def test_best_alpha_vector_at_start_has_policy_bound_and_optimal_action(pomdp):
    solution = solve_pomdp(pomdp)
    start = [float(dict(pomdp.start).get(state, 0)) for state in range(pomdp.states)]
    value, action = max(
        (sumprod(vector, start), vector_action)
        for vector_action, vector in solution.policy.iterate_vectors()
    )
    policy_bound = -solution.upper if pomdp.costs else solution.lower
    assert policy_bound <= value <= policy_bound + 1e-6
    assert action in plan(pomdp, 30).actions


def test_tiger_policy_opens_door_once_one_observation_leads_by_two():
    episode = interact(TIGER, TIGER_POLICY, 300, seed=0)
    observation_difference = 0  # Left minus right observations since a door was opened.
    for action, percept in episode.history:
        assert action == {2: "open-right", -2: "open-left"}.get(observation_difference, "listen")
        step = 1 if percept.observation == "hear-left" else -1
        observation_difference = observation_difference + step if action == "listen" else 0


def test_expectimax_under_dogmatic_prior_selects_the_policy_action():
    prior = dogmatic(TIGER, TIGER_POLICY, Q(1, 100))
    history = TIGER.history(("listen", "hear-left"), ("listen", "hear-left"))
    assert expectimax(prior, history, 3) == ("open-right",)


def test_finite_horizon_policy_passes_the_planner_laws():
    assert check_planner(solve_pomdp(TIGER, 4).policy, TIGER, horizon=4)


def test_stationary_policy_ignores_horizon_for_equal_pomdp_and_plans_for_another():
    history = TIGER.history(("listen", "hear-left"), ("listen", "hear-left"))
    assert plan(TIGER, 3, history=history).actions == ("listen",)
    assert TIGER_POLICY(pickle.loads(pickle.dumps(TIGER)), history, 3) == "open-right"
    assert TIGER_POLICY(MAINTENANCE, (), 3) == "run"


def test_policy_returns_action_after_zero_probability_percept():
    history = (("listen", Percept("roar", Q(0))),)
    assert TIGER_POLICY(history) == "listen"


@pytest.mark.parametrize(
    "belief",
    [[0.99, 0.01], np.float32([0.99, 0.01]), ["99/100", "1/100"], {0: 1}, ((0, Q(1)),)],
)
def test_policy_accepts_each_form_of_belief(belief):
    assert TIGER_POLICY.choose_action(belief) == "open-right"


def test_finite_horizon_policy_depends_on_the_remaining_cycles():
    policy = solve_pomdp(TIGER, 3).policy
    assert policy.choose_action([0.988, 0.012]) == "listen"
    assert policy.choose_action([0.988, 0.012], horizon=1) == "open-right"


@pytest.mark.parametrize("horizon", [inf, 3])
def test_policy_can_be_pickled_after_use(horizon):
    policy = solve_pomdp(TIGER, horizon).policy
    history = TIGER.history(("listen", "hear-left"), ("listen", "hear-left"))
    assert policy(history) == pickle.loads(pickle.dumps(policy))(history) == "open-right"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: solve_pomdp(TIGER, discount=1), "discount below 1, because"),
        (lambda: solve_pomdp(TIGER, eps=0), "eps must be positive"),
        (lambda: solve_pomdp(TIGER, "inf"), "horizon must be an integer"),
        (lambda: solve_pomdp(TIGER, progress=True), "progress must be a function"),
        (lambda: TIGER_POLICY([0.5, 0.5]), "history. must be"),
        (lambda: TIGER_POLICY(TIGER, ()), r"\(environment, history, horizon\)"),
        (lambda: TIGER_POLICY("tiger", (), 3), "needs a POMDP"),
        (lambda: TIGER_POLICY.choose_action([1]), "expected 2 probabilities"),
        (lambda: TIGER_POLICY.choose_action([0.5, 0.6]), "sum to 1"),
        (lambda: TIGER_POLICY.choose_action([1.5, -0.5]), "nonnegative"),
        (lambda: TIGER_POLICY.choose_action({0.99, 0.01}), "a set, which has no order"),
        (lambda: TIGER_POLICY.choose_action([(0, 0.5), (0, 0.5), (1, 0.5)]), "state 0 twice"),
        (lambda: TIGER_POLICY.choose_action(0.5), "a probability for each state"),
    ],
)
def test_invalid_argument_raises_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call()
