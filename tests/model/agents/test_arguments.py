"""The limits, defaults and accepted forms of the agent model's arguments."""

import re
from functools import partial
from types import SimpleNamespace

import pytest

from speedcheck.model import InputError, MixedBitTape, Q
from speedcheck.model.agents import (
    BEST,
    LOSS,
    WIN,
    Always,
    Bandit,
    BayesMixture,
    Dogma,
    Finite,
    Geometric,
    MachineEnvironment,
    Masked,
    Payouts,
    Percept,
    SpeedMixture,
    TotalValue,
    coin,
    heaven,
    indifference,
    interact,
    lifetime,
    next_percepts,
    possible_histories,
    value_bounds,
)
from speedcheck.model.agents.arguments import validate_history, validate_policy
from speedcheck.model.agents.histories import format_history
from tests.model.sizes import LARGE_COUNT

ENVIRONMENT_MEMBERS = {"actions": coin.actions, "percepts": coin.percepts, "mass": coin.mass}


def test_well_typed_history_is_returned_without_a_copy():
    history = ((0, LOSS), (1, WIN))
    assert validate_history(history) is history


@pytest.mark.parametrize(
    "history", [((0, LOSS), (1, (1, 1))), ((0, LOSS), [1, WIN]), ((WIN, LOSS), (WIN, (1, 1)))]
)
def test_plain_last_cycle_is_converted(history):
    last_cycle = validate_history(history)[-1]
    assert (type(last_cycle), type(last_cycle[1])) == (tuple, Percept)


@pytest.mark.parametrize("cycle", [(0,), (0, WIN, 0), (0, (1,)), (0, (1, 1, 1))])
def test_cycle_that_is_not_a_pair_is_rejected(cycle):
    with pytest.raises(InputError, match="`history` must be a tuple"):
        validate_history((cycle,))


@pytest.mark.parametrize("missing_name", ENVIRONMENT_MEMBERS)
def test_environment_without_a_required_member_is_rejected(missing_name):
    environment = SimpleNamespace(**ENVIRONMENT_MEMBERS)
    delattr(environment, missing_name)
    with pytest.raises(InputError, match=re.escape("`environments[1]` must be an environment")):
        BayesMixture([coin, environment])


@pytest.mark.parametrize("method_name", ["start", "step"])
def test_machine_with_only_one_required_method_is_rejected(method_name):
    machine = SimpleNamespace(**{method_name: getattr(MixedBitTape(), method_name)})
    with pytest.raises(InputError, match="`start` and `step`"):
        MachineEnvironment("kt", 4, machine)


@pytest.mark.parametrize("policy", [lambda history: 0, partial(lambda action, history: action, 0)])
def test_function_of_one_argument_is_a_policy(policy):
    assert validate_policy("policy", policy) is policy


def test_percept_without_a_reward_attribute_is_rejected():
    members = ENVIRONMENT_MEMBERS | {"percepts": lambda history, action: [(1, 1)]}
    with pytest.raises(InputError, match="`percepts` must return items such as Percept"):
        next_percepts(SimpleNamespace(**members), (), 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lifetime(-1), "the lifetime must be at least 0"),
        (lambda: Geometric("1/2").cut(-1), "`last` must be at least 0"),
        (lambda: possible_histories(coin, -2), "`length` must be at least -1"),
        (lambda: value_bounds(coin, BEST, lifetime(1), horizon=-1), "`horizon` must be at least 0"),
        (lambda: indifference(Bandit([0] * 3), 11), "at most 65,536, got 177,147"),
        (lambda: interact(coin, Always(0), 10**6, seed=0), "at most 200,000,"),
        (lambda: Bandit([0, 1], "a"), "each of the 2 arms, got 1"),
        (lambda: BayesMixture([coin], [0, 0]), "each of the 1 environments, got 2"),
        (lambda: TotalValue(304).optimal(heaven, ((0, WIN),) * 3), "at most 300, got 301"),
        (
            lambda: SpeedMixture([coin], [1], [lambda t: Q(t + 1, 4)]).weights_at(2),
            "g(2) is 3/4",
        ),
        (
            lambda: SpeedMixture([coin], [1], [[1, 2, 4, 3].__getitem__]).weights_at(3),
            "g(3) is 3",
        ),
    ],
)
def test_argument_outside_its_range_is_rejected(call, message):
    with pytest.raises(InputError, match=re.escape(message)):
        call()


def test_zero_cycles_are_accepted():
    assert Geometric("1/2").cut(0) == lifetime(0) == Finite([])
    assert list(possible_histories(coin, -1)) == []
    assert indifference(coin, 0).environments == (Masked(coin, ()),)
    assert interact(coin, Always(0), 0, seed=0).history == ()
    assert value_bounds(coin, BEST, Geometric("1/2"), horizon=0).width == 1


def test_history_is_formatted_with_its_last_eight_cycles():
    history = tuple((action, WIN) for action in range(9))
    last_cycles = ", ".join(f"{action} → (1, 1)" for action in range(1, 9))
    assert format_history(history[1:]) == f"the history {last_cycles}"
    assert format_history(history) == f"the history …, {last_cycles}"


def test_repr_shows_integers_as_numbers_and_fractions_as_strings():
    assert repr(Payouts([1, "1/2"])) == "Payouts(arms=(1, '1/2'), actions=(0, 1))"


def test_lengths_and_indices_are_compared_by_value():
    bandit = Bandit([1] * LARGE_COUNT)
    assert Dogma(bandit, Always(LARGE_COUNT - 1)).mass(((LARGE_COUNT - 1, WIN),)) == 1
    assert BayesMixture([coin] * LARGE_COUNT).mass(()) == 1


def test_mixture_lists_actions_in_the_order_of_its_first_member():
    assert BayesMixture([Bandit([0, 1], "ab"), Bandit([0, 1], "ba")]).actions == ("a", "b")


def test_policy_class_without_its_constructor_call_is_rejected():
    with pytest.raises(InputError, match=r"such as Always\(0\)"):
        validate_policy("policy", Always)
