"""Value functions, compared with their defining sums."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speedcheck.checking.strategies import agents as agent_strategies
from speedcheck.model.agents import (
    BEST,
    LOSS,
    WIN,
    WORST,
    DiscountedIterativeValue,
    Finite,
    IterativeValue,
    RecursiveValue,
    TotalValue,
    all_policies,
)

QUICK_SETTINGS = settings(max_examples=40, derandomize=True, deadline=None, database=None)


def generate_continuations(policy, history, last_cycle):
    """Yield every continuation of `history` with the percepts `LOSS` and `WIN`, under `policy` up
    to `last_cycle`.
    """
    for percepts in product((LOSS, WIN), repeat=last_cycle - len(history)):
        continuation = history
        for percept in percepts:
            continuation = (*continuation, (policy(continuation), percept))
        yield continuation


@QUICK_SETTINGS
@given(
    agent_strategies.environments(3),
    agent_strategies.policies(3),
    agent_strategies.discounts(3),
    st.data(),
)
def test_value_equals_its_defining_sum(nu, policy, discount, data):
    history = data.draw(agent_strategies.histories(nu, 2))
    cycles = range(len(history) + 1, 4)
    gamma = discount.weight

    def compute_recursive_sum(weight):
        """Return the expected sum of `weight(t)` times reward t, credited in cycle t."""
        terms = (
            weight(t) * continuation[-1][1].reward * nu.mass(continuation)
            for t in cycles
            for continuation in generate_continuations(policy, history, t)
        )
        return sum(terms) / nu.mass(history)

    def compute_iterative_sum(weight, counted_cycles):
        """Return the expected rewards of `counted_cycles` times `weight`, credited in cycle 3."""
        terms = (
            weight(t) * continuation[t - 1][1].reward * nu.mass(continuation)
            for t in counted_cycles
            for continuation in generate_continuations(policy, history, 3)
        )
        return sum(terms) / nu.mass(history)

    tail = discount.tail(cycles[0])
    assert TotalValue(3).of(nu, policy, history) == compute_recursive_sum(lambda t: 1)
    assert RecursiveValue(discount).of(nu, policy, history) == compute_recursive_sum(gamma) / tail
    assert IterativeValue(3).of(nu, policy, history) == compute_iterative_sum(lambda t: 1, cycles)
    total_from_first_cycle = compute_iterative_sum(lambda t: 1, (1, 2, 3))
    assert IterativeValue(3, first=1).of(nu, policy, history) == total_from_first_cycle
    discounted_total = compute_iterative_sum(gamma, cycles)
    assert DiscountedIterativeValue(discount).of(nu, policy, history) == discounted_total / tail


@pytest.mark.parametrize(
    "value", [TotalValue(2), IterativeValue(2), RecursiveValue(Finite([1, 3]))]
)
@QUICK_SETTINGS
@given(agent_strategies.environments(2))
def test_expectimax_equals_extremum_over_all_policies(value, nu):
    scores = [(value.of(nu, policy), policy(())) for policy in all_policies(2)]
    for aim, extremum in (BEST, max(scores)[0]), (WORST, min(scores)[0]):
        assert value.of(nu, aim) == extremum
        expected_actions = sorted({action for score, action in scores if score == extremum})
        assert value.optimal_actions(nu, aim=aim) == tuple(expected_actions)
    expected_values = {
        action: max(score for score, first_action in scores if first_action == action)
        for action in (0, 1)
    }
    assert value.action_values(nu) == expected_values
