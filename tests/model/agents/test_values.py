"""Examples and errors of discounts and value functions."""

import pytest

from speedcheck.model import InputError, Interval, Q
from speedcheck.model.agents import (
    BEST,
    LOSS,
    WIN,
    Ahead,
    Always,
    Bandit,
    Finite,
    Geometric,
    IterativeValue,
    NearHarmonic,
    Percept,
    Power,
    RecursiveValue,
    Responding,
    TableEnvironment,
    TotalValue,
    coin,
    echo,
    expectimax,
    heaven,
    hell,
    lifetime,
    value_bounds,
)


def test_expectimax_searches_exactly_the_horizon():
    def respond_with_delayed_reward(history, action):
        """Return a certain percept. In cycle 3 its reward is cycle 2's action, and in any other
        cycle it is 1/2 for action 0, and 0 for action 1.
        """
        if len(history) == 2:
            return {WIN if history[1][0] else LOSS: 1}
        return {LOSS if action else Percept(0, Q(1, 2)): 1}

    nu = Responding((0, 1), respond_with_delayed_reward)
    history = ((1, LOSS),)
    assert (expectimax(nu, history, 1), expectimax(nu, history, 2)) == ((0,), (1,))
    assert expectimax(coin, (), 2) == (0, 1)


def test_regret_and_average_regret_match_known_values():
    history = ((1, WIN),)
    assert TotalValue(4).regret(echo, Always(0), history) == 3
    assert TotalValue(4).average_regret(echo, Always(0), history) == 1
    bandit = Bandit(["1/4", "3/4"])
    assert TotalValue(Ahead(1)).average_regret(bandit, Always(0), history) == Q(1, 2)
    assert TotalValue(1).average_regret(echo, Always(0), history) == 0
    assert RecursiveValue(lifetime(3)).average_regret(echo, Always(0)) == 1


def test_value_is_zero_after_lifetime():
    history = ((0, WIN),)
    for value in RecursiveValue(lifetime(1)), RecursiveValue(Finite([1, 0])), TotalValue(1):
        assert value.optimal(heaven, history) == 0
        assert value.action_values(heaven, history) == {0: 0, 1: 0}
    assert value_bounds(heaven, BEST, lifetime(1), history, horizon=2) == Interval(0, 0)


def test_impossible_history_has_zero_weighted_value():
    assert TotalValue(3).weighted(hell, BEST, ((0, WIN),)) == 0
    assert TotalValue(3).weighted_actions(hell, ((0, WIN),)) == {0: 0, 1: 0}


def test_max_lookahead_is_within_recursion_limit():
    assert TotalValue(300).optimal(Bandit([1])) == 300


def test_discount_is_truncated_at_last_cycle():
    assert Geometric("1/2").cut(3) == Finite(["1/2", "1/4", "1/8"])
    assert Power(2).cut(2) == Finite([1, "1/8"])
    single_cycle_environment = TableEnvironment({"0:1": 1})
    assert RecursiveValue(Geometric("1/2"), last=2).optimal(single_cycle_environment) == Q(2, 3)
    assert RecursiveValue(lifetime(5), last=Ahead(2)).optimal(single_cycle_environment) == Q(1, 2)


@pytest.mark.parametrize(
    ("discount", "total"),
    [
        (Power(1), "1.644934066848226"),  # ζ(2)
        (Power(2), "1.202056903159594"),  # ζ(3)
        (Power("1/2"), "2.612375348685488"),  # ζ(3/2)
        (NearHarmonic(1), "2.109742801236892"),  # OEIS A115563
    ],
)
def test_tail_tightly_bounds_known_sum(discount, total):
    bounds = discount.tail(1)
    assert bounds.meets(Interval(Q(total) - Q(1, 10**15), Q(total) + Q(1, 10**15)))
    assert bounds.width < Q(1, 10**9)


@pytest.mark.parametrize("discount", [Power(1), Power("3/2"), NearHarmonic(1), NearHarmonic("5/2")])
def test_tail_is_close_to_its_lower_bound(discount):
    # The first omitted term dominates the error, which the tail at cycle 400 measures.
    tighter_bounds = sum(map(discount.weight, range(64, 400))) + discount.tail(400)
    bounds = discount.tail(64)
    assert tighter_bounds in Interval(bounds.lower, bounds.lower + bounds.width / 2000)


def test_effective_horizons_match_known_values():
    rates = "1/2", "0.9", "0.95", "0.99"
    assert [Geometric(rate).effective_horizon(5) for rate in rates] == [1, 7, 14, 69]
    assert [lifetime(4).effective_horizon(k) for k in (1, 2, 3, 4, 5)] == [2, 2, 1, 1, 0]
    assert lifetime(4).effective_horizon() == 2
    assert lifetime(1).effective_horizon() == 1
    assert Power(1).effective_horizon(10) == 10


def test_cycles_within_is_the_least_count_that_leaves_a_tail_below_the_tolerance():
    tolerances = 2, 1, "1/8", "1/7"
    assert list(map(Geometric("1/2").cycles_within, tolerances)) == [0, 1, 4, 3]


@pytest.mark.parametrize("discount", [Geometric("3/4"), Power("1/2"), NearHarmonic(1)])
def test_value_bounds_contain_known_value_and_narrow_with_horizon(discount):
    nu = Bandit(["1/4", "2/3"])
    history = ((0, WIN),)
    for policy, value in (BEST, Q(2, 3)), (Always(0), Q(1, 4)):
        wide_bounds, narrow_bounds = (
            value_bounds(nu, policy, discount, history, horizon=n) for n in (1, 3)
        )
        assert value in narrow_bounds
        assert wide_bounds.lower < narrow_bounds.lower and narrow_bounds.width < wide_bounds.width
    assert value_bounds(heaven, BEST, discount, horizon=2).upper == 1


def test_value_bounds_width_equals_tail_weight():
    bounds = value_bounds(coin, BEST, Geometric("1/2"), horizon=2)
    assert (bounds.lower, bounds.upper) == (Q(3, 8), Q(5, 8))
    assert value_bounds(coin, BEST, lifetime(2), horizon=2) == Interval(Q(1, 2), Q(1, 2))


class UnvalidatedEnvironment:
    """An environment with an arbitrary `successor_mass` and `reward`."""

    actions = (0, 1)

    def __init__(self, successor_mass, reward=1):
        self.successor_mass = successor_mass
        self.reward = reward

    def percepts(self, history, action):
        """Return a percept of reward 0 and one of `reward`."""
        return [Percept(0, 0), Percept(1, self.reward)]

    def mass(self, history):
        """Return 1 for the empty `history`, and otherwise `successor_mass`."""
        return self.successor_mass if history else 1


@pytest.mark.parametrize(
    ("message", "call"),
    [
        ("not a semimeasure.*4/3", lambda: TotalValue(1).optimal(UnvalidatedEnvironment(Q(2, 3)))),
        ("a mass must be between", lambda: TotalValue(1).optimal(UnvalidatedEnvironment(Q(-1, 3)))),
        (
            "a reward must be between",
            lambda: TotalValue(1).optimal(UnvalidatedEnvironment(Q(1, 2), reward=2)),
        ),
        ("is not exact", lambda: TotalValue(1).optimal(UnvalidatedEnvironment(1 / 3))),
        (r"history 0 → \(1, 1\) has mass 0", lambda: TotalValue(2).optimal(hell, ((0, WIN),))),
        (r"history …, 0", lambda: TotalValue(2).optimal(hell, ((0, WIN),) * 9)),
        ("empty history has mass 0", lambda: TotalValue(2).optimal(TableEnvironment({"": 0}))),
        (
            "2 is not one of the actions",
            lambda: TotalValue(1).of(UnvalidatedEnvironment(0), Always(2)),
        ),
        ("lookahead must be at most 300", lambda: TotalValue(301).optimal(coin)),
        ("last cycle must be at least 0", lambda: TotalValue(-1).optimal(coin)),
        ("first cycle must be at least 1", lambda: IterativeValue(1, first=0).optimal(coin)),
        ("horizon must be at least 1", lambda: expectimax(coin, (), 0)),
        ("no finite lifetime", lambda: RecursiveValue(Geometric("1/2"))),
        ("must be a discount", lambda: RecursiveValue(3)),
        ("irrational", lambda: RecursiveValue(Power("1/2"), 2).optimal(coin)),
        ("negative", lambda: Finite([1, "-1/2"])),
        ("strictly between", lambda: Geometric(1)),
        ("strictly between", lambda: Geometric(0)),
        ("strictly between", lambda: Geometric(2)),
        ("strictly between", lambda: Geometric(-1)),
        ("at most 1,000,000,", lambda: lifetime(10**6 + 1)),
        ("`beta` must be positive", lambda: Power(0)),
        ("`tolerance` must be positive", lambda: lifetime(2).cycles_within(0)),
        ("horizon exceeds the limit", lambda: NearHarmonic("1/100").effective_horizon(10)),
    ],
)
def test_invalid_input_error_names_cause(message, call):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize("discount", [lifetime(2), Geometric("1/2"), Power(1), NearHarmonic(1)])
def test_discount_rejects_cycle_zero(discount):
    for method in discount.weight, discount.tail, discount.effective_horizon:
        with pytest.raises(InputError, match="at least 1"):
            method(0)


def test_effective_horizon_is_rejected_only_above_limit():
    assert 2**61 < Power(1).effective_horizon(15 << 58) < 2**62
    with pytest.raises(InputError, match="horizon exceeds the limit"):
        Power(1).effective_horizon(3 << 61)


def test_respond_is_called_only_on_possible_histories():
    def respond_with_win(history, action):
        assert all(percept == WIN for _, percept in history)
        return {WIN: 1}

    assert Responding((0, 1), respond_with_win).mass(((0, LOSS), (0, WIN))) == 0


def test_lookahead_limit_is_relative_to_current_cycle():
    assert TotalValue(Ahead(1)).optimal(heaven, ((0, WIN),) * 400) == 1


def test_moving_horizon_includes_the_current_cycle():
    assert [Ahead(cycles)(5) for cycles in (1, 2, 3)] == [5, 6, 7]


def test_average_regret_divides_by_the_moving_horizon():
    assert TotalValue(Ahead(3)).average_regret(echo, Always(0), ((1, WIN),) * 3) == 1


def test_discounted_value_is_normalised_from_the_current_cycle():
    for length in range(3):
        assert RecursiveValue(Finite([1, 2, 4])).optimal(heaven, ((0, WIN),) * length) == 1


@pytest.mark.parametrize("horizon", [1, 2, 3])
def test_value_bounds_differ_by_the_weight_of_the_unsearched_tail(horizon):
    bounds = value_bounds(heaven, BEST, Geometric("1/2"), horizon=horizon)
    assert bounds.lower == 1 - Q(1, 2**horizon)
    assert value_bounds(hell, BEST, Geometric("1/2"), horizon=horizon).upper == Q(1, 2**horizon)
