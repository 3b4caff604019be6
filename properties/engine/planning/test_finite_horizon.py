"""The exact planner against the model's expectimax, and each method against plain expectimax."""

from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from math import inf
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from speedcheck.checking.strategies.pomdps import pomdps
from speedcheck.engine.planning import (
    Plan,
    Solver,
    batched_search,
    exact_value_iteration,
    loading,
    plan,
    search,
)
from speedcheck.engine.planning.beliefs import BeliefGraph
from speedcheck.engine.planning.bounds import Bounds
from speedcheck.engine.planning.budget import Budget
from speedcheck.engine.planning.float_pomdp import FloatPOMDP
from speedcheck.engine.planning.integer_pomdp import IntegerPOMDP, convert_to_weights
from speedcheck.engine.planning.loading import load_kernels
from speedcheck.engine.planning.region_search import Query, RegionSearch
from speedcheck.formats.pomdp import parse_pomdp
from speedcheck.model.agents import Finite, RecursiveValue, possible_histories
from speedcheck.model.exact import Q

SEEDED_SETTINGS = settings(derandomize=True, deadline=None, database=None, max_examples=40)
HIGH_DISCOUNTS = st.sampled_from([Q(1), Q(9, 10)])

UNREACHABLE_THRESHOLD = 10**9
IMMEDIATE_BOUNDS_THRESHOLDS = {
    "BOUNDS_BELIEF_COUNT": -UNREACHABLE_THRESHOLD,
    "MIN_BATCH_SIZE": UNREACHABLE_THRESHOLD,
    "PREFER_REGIONS": False,
    "MIN_TIME_SLICE_SECONDS": 60,
}
#: The thresholds of `search` that make even a small problem use each method.
THRESHOLDS_BY_METHOD = {
    "expectimax": {"BOUNDS_BELIEF_COUNT": UNREACHABLE_THRESHOLD},
    "value iteration": {
        "BOUNDS_BELIEF_COUNT": UNREACHABLE_THRESHOLD,
        "VALUE_ITERATION_BELIEF_COUNT": -UNREACHABLE_THRESHOLD,
    },
    "certified bounds": IMMEDIATE_BOUNDS_THRESHOLDS | {"MIN_VECTOR_COUNT": 4},
    "point-based bounds": IMMEDIATE_BOUNDS_THRESHOLDS | {"MAX_INITIALLY_CERTIFIED_STATES": 0},
    "batches": IMMEDIATE_BOUNDS_THRESHOLDS
    | {"MIN_BATCH_SIZE": 1, "BATCH_SPEEDUP": UNREACHABLE_THRESHOLD},
    "regions": IMMEDIATE_BOUNDS_THRESHOLDS | {"PREFER_REGIONS": True},
    "time slices": IMMEDIATE_BOUNDS_THRESHOLDS
    | {"MIN_VECTOR_COUNT": 2, "MIN_TIME_SLICE_SECONDS": 1e-6},
}

# A gain or an observation that is too small for floats, and actions that always tie.
TINY_GAIN = """
    discount: 1  values: reward  states: 2  actions: 3  observations: 2
    T: * 0.9 0.1 0.3 0.7  O: * 0.8 0.2 0.4 0.6
    R: 1 : * : * : * {gain}  R: 2 : * : * : * -1"""
RARE_OBSERVATION = """
    discount: 1  values: reward  states: 2  actions: 2  observations: 2  start: 0.7 0.3
    T: * 0.9 0.1 0.3 0.7  O: * 1 1e-500 1 1e-400
    R: 0 : 0 : * : * 1  R: 1 : 1 : * : * 1"""
SYMMETRIC = """
    discount: 1  values: reward  states: 2  actions: 3  observations: 2
    T: * identity  T: 2 uniform  O: * 0.8 0.2 0.2 0.8  O: 2 uniform
    R: 0 : 0 : * : * 1  R: 1 : 1 : * : * 1  R: 2 : * : * : * 0.5"""


@contextmanager
def force_method(method_name):
    """Patch the thresholds of the search so that it uses the method `method_name` in the block.

    It also loads the pruning kernels.
    """
    max_table_entries = UNREACHABLE_THRESHOLD if method_name == "value iteration" else 0
    load_kernels("pruned_backup", Budget(None, inf))
    with (
        patch.multiple(search, MAX_FINAL_BELIEF_COUNT=0, **THRESHOLDS_BY_METHOD[method_name]),
        patch.object(exact_value_iteration, "MAX_TABLE_ENTRIES", max_table_entries),
        patch.object(batched_search, "MAX_BATCH_FLOATS", 800),
    ):
        yield


def compute_expectimax_values(pomdp, history, horizon):
    """Return the Q-values of the reference `RecursiveValue`, in the payoff units of `pomdp`."""
    discount_weights = [pomdp.discount**t for t in range(horizon)]
    values = RecursiveValue(Finite([0] * len(history) + discount_weights)).action_values(
        pomdp, history
    )
    return {
        action: (pomdp.offset + pomdp.scale * value) * sum(discount_weights)
        for action, value in values.items()
    }


def build_expected_plan(pomdp, action_values, horizon):
    """Return the plan with the best of `action_values`, and every action that attains it."""
    best_value = min(action_values.values()) if pomdp.costs else max(action_values.values())
    return Plan(
        best_value,
        tuple(action for action in action_values if action_values[action] == best_value),
        horizon,
    )


def build_bounds(pomdp, vector_count, should_certify):
    """Return the integer model of `pomdp`, and its `Bounds` with up to `vector_count` vectors.

    They use certified pruning if `should_certify` and `vector_count` suffices, and are otherwise
    point-based.
    """
    budget = Budget(None, inf)
    model = IntegerPOMDP(pomdp, budget)
    samples = np.eye(pomdp.states)[:vector_count]
    return model, Bounds(
        FloatPOMDP(model, budget), samples, vector_count, budget, should_certify=should_certify
    )


@SEEDED_SETTINGS
@given(pomdps(), st.integers(0, 3))
def test_action_values_and_plan_equal_expectimax_after_short_histories(pomdp, horizon):
    solver = Solver(pomdp)
    for history in islice(possible_histories(pomdp, 2), 0, 20, 9):
        expected = compute_expectimax_values(pomdp, history, horizon)
        assert solver.action_values(history, horizon) == expected
        assert solver.optimal(history, horizon) == build_expected_plan(pomdp, expected, horizon)


@SEEDED_SETTINGS
@given(pomdps(discounts=HIGH_DISCOUNTS), st.integers(3, 5))
@example(parse_pomdp(TINY_GAIN.format(gain="1e-30")), 5)
@example(parse_pomdp(TINY_GAIN.format(gain="1e-400")), 5)
@example(parse_pomdp(RARE_OBSERVATION), 4)
@example(parse_pomdp(SYMMETRIC), 8)
def test_every_method_gives_the_same_values_and_ties(pomdp, horizon):
    with force_method("expectimax"):
        expected = Solver(pomdp).action_values((), horizon)
    for method_name in list(THRESHOLDS_BY_METHOD)[1:]:
        with force_method(method_name):
            assert Solver(pomdp).action_values((), horizon) == expected, method_name
            assert plan(pomdp, horizon) == build_expected_plan(pomdp, expected, horizon), (
                method_name
            )
    with force_method("regions"), patch.object(loading, "load_kernels", return_value=False):
        assert Solver(pomdp).action_values((), horizon) == expected, "regions without numba"


@pytest.mark.parametrize("gain", ["1e-30", "1e-400"])
def test_gain_below_float_precision_determines_optimal_action(gain):
    pomdp = parse_pomdp(TINY_GAIN.format(gain=gain))
    assert plan(pomdp, 12) == Plan(12 * pomdp.payoffs[1][0], ("1",), 12)


def test_values_are_exact_when_observation_probability_underflows_floats():
    pomdp = parse_pomdp(RARE_OBSERVATION)
    assert Solver(pomdp).action_values((), 4) == compute_expectimax_values(pomdp, (), 4)


@SEEDED_SETTINGS
@given(pomdps(states=3, observations=2, discounts=HIGH_DISCOUNTS), st.sampled_from([4, 64]))
def test_reused_regions_are_optimal_at_other_beliefs(pomdp, vector_count):
    horizon = 4
    model, bounds = build_bounds(pomdp, vector_count, should_certify=True)
    if not bounds.ensure_level(horizon).action_vectors:
        # Too few vectors gave point-based bounds, which the region search cannot use.
        model, bounds = build_bounds(pomdp, 1024, should_certify=True)
    region_search = RegionSearch(model, bounds, Budget(None, inf))
    states = tuple(range(pomdp.states))
    for weights in np.random.default_rng(0).integers(1, 30, (12, pomdp.states)).tolist():
        vector = region_search._solve_query(Query(states, tuple(weights), horizon)).vector
        total_weight = sum(weights)
        start = tuple((state, Q(weight, total_weight)) for state, weight in enumerate(weights))
        with force_method("expectimax"):
            expected = plan(replace(pomdp, start=start), horizon).value
        value = sum(probability * vector[state] for state, probability in start)
        assert value / (model.reward_scale * model.cycle_scale ** (horizon - 1)) == expected


@SEEDED_SETTINGS
@given(pomdps(discounts=st.just(Q(9, 10))), st.sampled_from([1, 2, 8]), st.booleans())
def test_bounds_contain_every_action_value(pomdp, vector_count, should_certify):
    model, bounds = build_bounds(pomdp, vector_count, should_certify)
    root, _ = BeliefGraph(model, Budget(None, inf)).intern_node(convert_to_weights(pomdp.start))
    belief = bounds.model.convert_beliefs([root])
    solver = Solver(pomdp)
    for horizon in range(1, 5):
        level = bounds.ensure_level(horizon)
        with force_method("expectimax"):
            values = solver.action_values((), horizon).values()
        offset = model.min_gain * sum(pomdp.discount**t for t in range(horizon))
        gain_span = model.gain_span or 1
        expected = np.array([float((value * model.sign - offset) / gain_span) for value in values])
        margin = bounds.model.compute_rounding_margin(horizon)
        lower_bounds = level.lower.evaluate_beliefs(belief)[:, 0]
        informed_bounds = bounds.ensure_informed_bound(horizon).evaluate_beliefs(belief)[:, 0]
        assert (lower_bounds - margin <= expected).all()
        assert (
            expected <= np.minimum(lower_bounds + level.action_errors, informed_bounds) + margin
        ).all()
