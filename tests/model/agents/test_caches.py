"""The caches of the agent model: what they recompute, and how much they retain."""

import weakref
from unittest.mock import Mock

import pytest

from speedcheck.model import BitTape, Fast, SKt
from speedcheck.model.agents import (
    LOSS,
    WIN,
    Agent,
    Ahead,
    Bandit,
    Buddy,
    MachineEnvironment,
    Percept,
    Responding,
    TablePolicy,
    TotalValue,
    arguments,
    caches,
    coin,
    policies,
    universal,
)
from speedcheck.model.agents.caches import RETAINED_PREFIX_COUNT, BoundedCache, PrefixStateCache
from speedcheck.model.agents.values import MAX_LOOKAHEAD
from speedcheck.model.partial_sums import notify_partial_sum, observe_partial_sums

PRIOR = SKt(Fast(BitTape(), 4))


def make_history(actions):
    """Return the history with these `actions`, in which every percept is `WIN`."""
    return tuple((action, WIN) for action in actions)


def list_recomputed_indices(previous_actions, actions):
    """Return the cycle indices that a prefix cache computes for `actions`, after a query for
    `previous_actions`. Assert that the state is correct.
    """
    indices = []

    def add_action(total, history, index):
        indices.append(index)
        return total + history[index][0]

    cache = PrefixStateCache(0, add_action)
    cache.get_state(make_history(previous_actions))
    indices.clear()
    assert cache.get_state(make_history(actions)) == sum(actions)
    return indices


def test_bounded_cache_is_cleared_only_when_an_entry_exceeds_its_capacity():
    cache = BoundedCache(3)
    key_counts = []
    for key in range(7):
        cache.store_entry(key, None)
        key_counts.append(len(cache))
    assert key_counts == [1, 2, 3, 1, 2, 3, 1]


@pytest.mark.parametrize("changed_count", range(1, 13))
def test_prefix_cache_recomputes_less_than_twice_the_changed_suffix(changed_count):
    actions = [1] * (12 - changed_count) + [2] * changed_count
    assert changed_count <= len(list_recomputed_indices([1] * 12, actions)) < 2 * changed_count


def test_prefix_cache_retains_more_prefixes_than_the_max_lookahead():
    assert RETAINED_PREFIX_COUNT > MAX_LOOKAHEAD


def test_prefix_cache_retains_a_fixed_number_of_longest_prefixes():
    actions = range(1, RETAINED_PREFIX_COUNT + 6)
    assert list_recomputed_indices(actions, actions[:6]) == []
    assert list_recomputed_indices(actions, actions[:5]) == [0, 1, 2, 3, 4]


def test_prefix_cache_finds_an_early_difference_in_logarithmically_many_comparisons():
    comparisons = []

    class CountingAction:
        def __eq__(self, other):
            comparisons.append(other)
            return False

    cache = PrefixStateCache(0, lambda length, history, index: length + 1)
    for _ in range(2):
        assert cache.get_state(make_history([CountingAction(), *range(254)])) == 255
    assert len(comparisons) == (255).bit_length()


@pytest.mark.parametrize(("options", "expected"), [({}, [7]), ({"tracks_partial_sums": False}, [])])
def test_prefix_cache_repeats_a_notification_only_if_it_tracks_them(options, expected):
    def notify_at_first_cycle(state, history, index):
        if not index:
            notify_partial_sum(7)

    cache = PrefixStateCache(None, notify_at_first_cycle, **options)
    cache.get_state(make_history([0, 1]))
    observed_phases = []
    with observe_partial_sums(observed_phases.append):
        cache.get_state(make_history([0, 1]))
    assert observed_phases == expected


def test_cached_mass_of_a_responding_environment_repeats_the_notification():
    environment = Responding([0], lambda history, action: {WIN: PRIOR("0")})
    environment.mass(((0, WIN),))
    observed_phases = []
    with observe_partial_sums(observed_phases.append):
        environment.mass(((0, WIN),))
    assert observed_phases == [4]


@pytest.mark.parametrize(("capacity", "expected_call_count"), [(7, 2), (6, 4)])
def test_agent_cache_counts_each_history_as_its_length_plus_one(
    monkeypatch, capacity, expected_call_count
):
    monkeypatch.setattr(policies, "_MAX_CACHED_CYCLES", capacity)
    calls = []

    def select_first_action(actions):
        calls.append(actions)
        return actions[0]

    agent = Agent(coin, TotalValue(Ahead(1)), select_first_action)
    for length in 2, 3, 2, 3:
        agent(make_history([0] * length))
    assert len(calls) == expected_call_count


def test_agent_cache_holds_every_decision_of_a_search():
    calls = []

    def select_first_action(actions):
        calls.append(actions)
        return actions[0]

    agent = Agent(coin, TotalValue(Ahead(1)), select_first_action)
    for _ in range(2):
        TotalValue(6).of(coin, agent)
    assert len(calls) == 2**6 - 1


@pytest.mark.parametrize(
    ("belief", "expected"), [(coin, []), (MachineEnvironment("kt", 12), [12])], ids=["coin", "kt"]
)
def test_cached_action_notifies_only_if_it_depends_on_a_partial_sum(belief, expected):
    agent = Agent(belief, TotalValue(1), min)
    agent(())
    observed_phases = []
    with observe_partial_sums(observed_phases.append):
        agent(())
    assert observed_phases == expected


def test_machine_environment_releases_priors_beyond_its_capacity(monkeypatch):
    monkeypatch.setattr(universal, "_MAX_CACHED_PRIORS", 2)
    environment = MachineEnvironment("kt", 2)
    prior_reference = weakref.ref(environment._get_or_create_prior(""))
    environment.mass(((0, LOSS),))
    assert prior_reference() is environment._get_or_create_prior("")
    environment.mass(((1, LOSS),))
    assert prior_reference() is None


@pytest.mark.parametrize(("choices", "max_length"), [({}, 0), ({"0": 1}, 1), ({"0 0": 1}, 2)])
def test_table_policy_does_not_format_a_history_longer_than_its_keys(choices, max_length):
    class UnprintableObservation:
        __str__ = None

    policy = TablePolicy(choices, default=2)
    assert policy(((0, Percept(UnprintableObservation(), 0)),) * (max_length + 1)) == 2
    assert policy(((0, LOSS),) * max_length) == (1 if choices else 2)


def test_bandit_and_buddy_do_not_track_partial_sums(monkeypatch):
    monkeypatch.delattr(caches, "call_recording_phases")
    assert Bandit([1]).mass(((0, WIN),)) == Buddy((), [0]).mass(((0, WIN),)) == 1


def test_signature_of_a_policy_class_is_inspected_once(monkeypatch):
    class ConstantPolicy:
        def __call__(self, history):
            return 0

    monkeypatch.setattr(arguments, "accepts_arguments", Mock(return_value=True))
    for _ in range(2):
        arguments.validate_policy("policy", ConstantPolicy())
    arguments.accepts_arguments.assert_called_once()
