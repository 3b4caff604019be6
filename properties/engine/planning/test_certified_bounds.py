"""Certified bounds against exact values, and the value that each policy earns."""

from dataclasses import replace
from math import inf, sumprod
from operator import itemgetter
from unittest.mock import patch

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speedcheck.checking.strategies.pomdps import pomdps
from speedcheck.engine.planning import AlphaVectorPolicy, Exhausted, plan, solve_pomdp
from speedcheck.engine.planning import horizon_bounds as horizon_bounds_module
from speedcheck.engine.planning.budget import Budget
from speedcheck.engine.planning.discounted import point_search
from speedcheck.engine.planning.discounted.graph_iteration import GraphIteration
from speedcheck.engine.planning.discounted.vector_iteration import VectorIteration
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP, convert_to_weights
from speedcheck.engine.planning.search import Search
from speedcheck.model.exact import Q

SEEDED_SETTINGS = settings(derandomize=True, deadline=None, database=None, max_examples=25)
#: At this discount, the cycles after `REFERENCE_HORIZON` weigh less than 1e-4.
DISCOUNT = Q(1, 4)
REFERENCE_HORIZON = 7
METHOD_TYPES = [GraphIteration, point_search.PointSearch, VectorIteration]
SMALL_POMDPS = pomdps(observations=2, discounts=st.just(DISCOUNT))


def evaluate_policy(pomdp, policy, horizon, history=()):
    """Return the exact expected discounted payoff of `policy` over `horizon` after `history`."""
    if horizon == 0:
        return 0
    action = policy(history)
    value = 0
    for percept, branch in pomdp.compute_branches(
        pomdp.filter_history(history).belief, action
    ).items():
        future_value = evaluate_policy(pomdp, policy, horizon - 1, (*history, (action, percept)))
        payoff = pomdp.offset + pomdp.scale * percept.reward
        value += branch.probability * (payoff + pomdp.discount * future_value)
    return value


def evaluate_vectors(pomdp, policy, horizon):
    """Return the value that the alpha vectors of `policy` predict, and the value that they earn.

    The first is the value of the best vector at the initial belief. The second is the expected
    payoff over `horizon` cycles of acting greedily on the vectors. Both are in the payoff units of
    `pomdp`.
    """

    def find_best_vector(history):
        """Return the value and the action of the greatest vector at the belief after `history`."""
        probabilities = dict(pomdp.filter_history(history).belief)
        belief = [float(probabilities.get(state, 0)) for state in range(pomdp.states)]
        vectors = policy.iterate_vectors(horizon - len(history))
        candidates = [(sumprod(vector, belief), action) for action, vector in vectors]
        return max(candidates, key=itemgetter(0))

    policy_value = evaluate_policy(pomdp, lambda history: find_best_vector(history)[1], horizon)
    predicted_gain, _ = find_best_vector(())
    predicted_value = -predicted_gain if pomdp.costs else predicted_gain
    return predicted_value, float(policy_value)


def extend_to_infinite_horizon(pomdp, value):
    """Return lower and upper bounds on an infinite-horizon value of `pomdp`.

    `value` is the discounted payoff of the first `REFERENCE_HORIZON` cycles.
    """
    tail_weight = DISCOUNT**REFERENCE_HORIZON / (1 - DISCOUNT)
    return sorted(
        [value + tail_weight * pomdp.offset, value + tail_weight * (pomdp.offset + pomdp.scale)]
    )


@pytest.mark.parametrize("method_type", METHOD_TYPES)
@SEEDED_SETTINGS
@given(pomdp=SMALL_POMDPS, step_count=st.sampled_from([2, 6, 40]))
def test_method_upper_bounds_optimum_and_lower_bounds_its_policy_value(
    method_type, pomdp, step_count
):
    pomdp = replace(pomdp, costs=False)
    budget = Budget(None, inf)
    model = IntegerPOMDP(pomdp, budget)
    method = method_type(model, convert_to_weights(pomdp.start), budget)
    with patch.object(point_search, "MIN_COLLECTION_SIZE", 1):
        for _ in range(step_count):
            if not method.is_finished:
                method.tighten_bounds(1e-6)
    min_optimum, _ = extend_to_infinite_horizon(pomdp, plan(pomdp, REFERENCE_HORIZON).value)
    discount_sum = 1 / (1 - DISCOUNT)
    assert model.denormalize_value(Q(method.upper + method.margin), discount_sum) >= min_optimum
    if method.lower > -inf:
        policy = AlphaVectorPolicy(pomdp, *method.export_vectors())
        policy_value = evaluate_policy(pomdp, policy, REFERENCE_HORIZON)
        _, max_policy_value = extend_to_infinite_horizon(pomdp, policy_value)
        assert (
            model.denormalize_value(Q(method.lower - method.margin), discount_sum)
            <= max_policy_value
        )


@SEEDED_SETTINGS
@given(SMALL_POMDPS)
def test_infinite_horizon_bounds_are_within_eps_and_overlap_optimum_and_policy_bounds(pomdp):
    solution = solve_pomdp(pomdp, eps="1e-6")
    assert solution.reached
    assert 0 <= solution.upper - solution.lower <= Q(1, 10**6)
    optimum = plan(pomdp, REFERENCE_HORIZON).value
    policy_value = evaluate_policy(pomdp, solution.policy, REFERENCE_HORIZON)
    for value in optimum, policy_value:
        min_value, max_value = extend_to_infinite_horizon(pomdp, value)
        assert min_value <= solution.upper
        assert solution.lower <= max_value


@settings(SEEDED_SETTINGS, max_examples=15)
@given(pomdps(states=3, observations=2, discounts=st.just(Q(9, 10))))
def test_bounds_of_all_methods_overlap_and_at_least_one_converges_at_high_discount(pomdp):
    budget = Budget(None, inf)
    model = IntegerPOMDP(pomdp, budget)
    target_gap = 1e-5
    max_work = 10**8
    bounds = []
    for method_type in METHOD_TYPES:
        method = method_type(model, convert_to_weights(pomdp.start), budget)
        while (
            not method.is_finished
            and method.upper - method.lower > target_gap
            and method.work < max_work
        ):
            method.tighten_bounds(target_gap)
        bounds.append((method.lower - method.margin, method.upper + method.margin))
    assert max(lower_bound for lower_bound, _ in bounds) <= min(
        upper_bound for _, upper_bound in bounds
    )
    assert min(upper_bound - lower_bound for lower_bound, upper_bound in bounds) < 2 * target_gap


@SEEDED_SETTINGS
@given(pomdps(observations=2), st.integers(0, 4))
def test_exact_policy_and_its_vectors_attain_optimal_value(pomdp, horizon):
    solution = solve_pomdp(pomdp, horizon)
    assert solution.lower == solution.upper == plan(pomdp, horizon).value
    assert evaluate_policy(pomdp, solution.policy, horizon) == solution.lower
    if horizon:
        for value in evaluate_vectors(pomdp, solution.policy, horizon):
            assert value == pytest.approx(float(solution.lower), abs=1e-11)


@SEEDED_SETTINGS
@given(pomdps(observations=2), st.integers(0, 3), st.sampled_from([None, 1, 3, 5]))
def test_bounds_after_time_limit_contain_optimum_and_policy_value(
    pomdp, finished_horizon, level_count
):
    horizon = 5
    expected = plan(pomdp, horizon).value
    compute_action_values = Search.compute_action_values

    def raise_after_finished_horizon(search, weights, horizon, **keywords):
        """Return the Q-values as `Search` does, or raise `Exhausted` beyond `finished_horizon`."""
        if horizon > finished_horizon:
            raise Exhausted("time")
        return compute_action_values(search, weights, horizon, **keywords)

    with (
        patch.object(Search, "compute_action_values", raise_after_finished_horizon),
        patch.object(horizon_bounds_module, "can_use_dense_tables", return_value=bool(level_count)),
        patch.object(
            horizon_bounds_module.HorizonBounds,
            "_count_significant_cycles",
            return_value=level_count or 4,
        ),
        patch("speedcheck.engine.planning.search.MAX_VECTOR_COUNT", 16),
    ):
        solution = solve_pomdp(pomdp, horizon)
    assert (solution.stopped, solution.plan.horizon) == ("time", finished_horizon)
    assert solution.lower <= expected <= solution.upper
    assert solution.lower <= evaluate_policy(pomdp, solution.policy, horizon) <= solution.upper
    for value in evaluate_vectors(pomdp, solution.policy, horizon):
        assert solution.lower - 1e-11 <= value <= solution.upper + 1e-11
