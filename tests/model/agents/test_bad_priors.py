"""The constructions of Leike and Hutter, against values derived from their definitions."""

import pytest

from speedcheck.model import InputError, Q
from speedcheck.model.agents import (
    LOSS,
    WIN,
    Always,
    Bandit,
    Buddy,
    Dogma,
    Finite,
    Geometric,
    Masked,
    Payouts,
    Percept,
    Responding,
    coin,
    dogmatic,
    dominates,
    echo,
    emulating,
    lifetime,
    next_percepts,
    rigged_against,
)
from speedcheck.model.agents.steps import shift_action_index
from tests.model.sizes import LARGE_COUNT

REWARDS = (Q(0), Q(1, 2), Q(1))


@pytest.mark.parametrize("action", range(3))
@pytest.mark.parametrize("shift", range(3))
def test_mask_adds_its_shift_modulo_the_action_count_in_masked_cycles_only(action, shift):
    masked = Masked(Payouts(REWARDS), (shift,))
    history = ()
    for expected_reward in (REWARDS * 2)[action + shift], REWARDS[action], REWARDS[action]:
        (percept,) = next_percepts(masked, history, action)
        assert percept.reward == expected_reward
        history = (*history, (action, percept))


def test_dogma_follows_its_base_until_the_first_deviation():
    dogma = Dogma(coin, Always(0))
    assert dogma.percepts((), 0) == (LOSS, WIN)
    assert dogma.mass(((0, WIN), (1, Percept(0, Q(0))))) == Q(1, 2)


def test_dogmatic_prior_gives_half_of_epsilon_to_the_original_prior():
    assert dogmatic(coin, Always(0), "1/3").weights == (Q(1, 2), Q(1, 6))


def respond_with_decreasing_reward(history, action):
    """Return the certain reward 1/t, where t is the cycle after `history`."""
    return {(0, Q(1, len(history) + 1)): 1}


@pytest.mark.parametrize(
    ("discount", "cycles", "min_value"),
    [
        (lifetime(4), None, Q(1, 4)),
        (lifetime(3), None, Q(1, 3)),
        (Finite([1, 1, 1, 0]), None, Q(1, 3)),
        (lifetime(4), 3, (Q(1, 3) + Q(1, 4)) / 2),
        (Geometric("1/2"), 4, Q(1, 4) / 2),
    ],
)
def test_emulating_threshold_is_half_the_value_in_the_last_emulated_cycle(
    discount, cycles, min_value
):
    xi = Responding([0], respond_with_decreasing_reward)
    assert emulating(xi, Always(0), discount, cycles) == dogmatic(xi, Always(0), min_value / 2)


def test_emulating_rejects_cycles_after_the_lifetime():
    with pytest.raises(InputError, match="is 0 up to cycle 1"):
        emulating(coin, Always(0), lifetime(1), cycles=3)


def test_rigged_prior_favours_every_first_action_except_that_of_the_policy():
    gate, _ = rigged_against(Bandit([0, 0, 0]), Always(1), "1/2").environments
    assert gate.favoured == (0, 2)


def test_buddy_is_decided_by_the_action_after_its_script():
    script = (LOSS,) * LARGE_COUNT
    history = tuple((0, percept) for percept in script)
    buddy = Buddy(script, favoured=[1])
    assert buddy.chances(history, 1) == {WIN: 1}
    assert buddy.chances((*history, (1, WIN)), 0) == {WIN: 1}
    assert buddy.chances((*history, (0, LOSS)), 1) == {LOSS: 1}


def test_worse_policy_does_not_dominate():
    assert dominates(Always(0), Always(1), [echo], lifetime(1)) is False


def test_shifted_action_index_wraps_around():
    assert [shift_action_index(index, 2, 3) for index in range(3)] == [2, 0, 1]
