"""Decisions in an environment whose masses are partial sums, and values on symbols."""

from functools import partial

import pytest

from speedcheck.model import InputError, Q
from speedcheck.model.agents import (
    LOSS,
    WIN,
    Ahead,
    Bandit,
    DiscountedIterativeValue,
    IterativeValue,
    TableEnvironment,
    TotalValue,
    lifetime,
)
from speedcheck.model.agents.histories import is_concretely_true, reject_zero_partial_sum
from speedcheck.model.partial_sums import notify_partial_sum
from tests.model.symbols import Symbol


class PartialSumEnvironment:
    """An environment whose masses are partial sums after 5 phases.

    The probability of `LOSS` is 1/2, and that of `WIN` is `win_probabilities[action]`. It is 0 for
    an (action, percept) pair in `missing_cycles` that brings the history to `missing_length`.
    """

    actions = (0, 1, 2)

    def __init__(self, win_probabilities, missing_cycles, missing_length):
        self.win_probabilities = win_probabilities
        self.missing_cycles = missing_cycles
        self.missing_length = missing_length

    def percepts(self, history, action):
        """Return both percepts."""
        return LOSS, WIN

    def mass(self, history):
        """Notify the observers of a partial sum, and return the mass of `history`."""
        notify_partial_sum(5)
        mass = Q(1)
        for length, (action, percept) in enumerate(history, 1):
            if length == self.missing_length and (action, percept) in self.missing_cycles:
                return Q(0)
            mass *= Q(self.win_probabilities[action]) if percept == WIN else Q(1, 2)
        return mass


TIED = ("1/2", "1/2", "1/4")
ALL_TIED = ("1/2", "1/2", "1/2")
UNTIED = ("1/2", "1/4", "1/8")
HISTORY = ((0, WIN),) * 3


@pytest.mark.parametrize(
    ("make_value", "win_probabilities", "missing_cycles", "horizon", "missing_length"),
    [
        pytest.param(TotalValue, TIED, [(1, LOSS)], 1, 4, id="tie"),
        pytest.param(TotalValue, ALL_TIED, [(2, LOSS)], 1, 4, id="three-way tie"),
        pytest.param(TotalValue, TIED, [(2, LOSS)], 2, 5, id="tie with a zero in the last cycle"),
        pytest.param(TotalValue, UNTIED, [(2, LOSS), (2, WIN)], 1, 4, id="no outcome"),
        pytest.param(IterativeValue, UNTIED, [(2, WIN)], 1, 4, id="forfeited value"),
        pytest.param(
            partial(DiscountedIterativeValue, lifetime(9)),
            UNTIED,
            [(2, WIN)],
            1,
            4,
            id="forfeited discounted value",
        ),
    ],
)
def test_decision_that_depends_on_a_zero_partial_sum_is_rejected(
    make_value, win_probabilities, missing_cycles, horizon, missing_length
):
    environment = PartialSumEnvironment(win_probabilities, missing_cycles, missing_length)
    with pytest.raises(InputError, match="5 phases"):
        make_value(Ahead(horizon)).optimal_actions(environment, HISTORY)


@pytest.mark.parametrize(
    ("make_value", "win_probabilities", "missing_cycles", "missing_length", "expected"),
    [
        pytest.param(TotalValue, TIED, [(1, LOSS)], 5, (0, 1), id="zero beyond the horizon"),
        pytest.param(TotalValue, TIED, [(2, LOSS)], 4, (0, 1), id="zero outside the tie"),
        pytest.param(TotalValue, UNTIED, [(0, LOSS)], 4, (0,), id="unique optimum"),
        pytest.param(TotalValue, UNTIED, [(2, WIN)], 4, (0,), id="value 0 with an outcome"),
        pytest.param(IterativeValue, UNTIED, [(2, LOSS)], 4, (0,), id="positive value"),
    ],
)
def test_decision_that_no_zero_partial_sum_causes_is_returned(
    make_value, win_probabilities, missing_cycles, missing_length, expected
):
    environment = PartialSumEnvironment(win_probabilities, missing_cycles, missing_length)
    assert make_value(Ahead(1)).optimal_actions(environment, HISTORY) == expected


def test_all_actions_tie_after_the_last_cycle_despite_zero_partial_sums():
    environment = PartialSumEnvironment(UNTIED, [(0, WIN)], 4)
    assert TotalValue(2).optimal_actions(environment, HISTORY) == (0, 1, 2)


def test_positive_partial_sum_is_not_rejected():
    assert reject_zero_partial_sum(PartialSumEnvironment(TIED, [], 0), HISTORY) is None


def test_symbolic_condition_is_not_concretely_true():
    conditions = [True, False, Symbol(True)]
    assert list(map(is_concretely_true, conditions)) == [True, False, False]


@pytest.mark.parametrize("action", range(3))
def test_symbolic_action_has_the_value_of_the_concrete_action(action):
    arms = [Q(1, 2), Q(1, 3), Q(1, 5)]
    assert TotalValue(1).of(Bandit(arms), lambda history: Symbol(action)).value == arms[action]


def test_symbolic_mass_gives_a_symbolic_value():
    environment = TableEnvironment({"0:1": Symbol(Q(1, 3)), "1:1": Symbol(Q(1, 2))})
    assert TotalValue(1).optimal(environment).value == Q(1, 2)
