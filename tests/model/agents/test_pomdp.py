"""Examples and errors of `POMDP`."""

from dataclasses import replace

import pytest

from speedcheck.model import pomdp as pomdp_module
from speedcheck.model.agents import Percept, caches
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, Q
from speedcheck.model.pomdp import POMDP, Branch, pair_with_payoffs
from tests.model.sizes import LARGE_COUNT

FIRST_INDEX_ROW = ((0, ONE),)
SECOND_INDEX_ROW = ((1, ONE),)
MIXED_ROW = ((0, Q(1, 4)), (1, Q(3, 4)))


# In state 0 the payoff is 2 for staying, and 6 or 10, by observation, for moving. In 1 it is -2.
SMALL_POMDP = POMDP(
    actions=("go",),
    observations=("dim", "bright"),
    start=FIRST_INDEX_ROW,
    transitions=((MIXED_ROW, SECOND_INDEX_ROW),),
    emissions=((FIRST_INDEX_ROW, ((0, Q(1, 3)), (1, Q(2, 3)))),),
    payoffs=(((Q(2), (Q(6), Q(10))), Q(-2)),),
)


def test_small_pomdp_matches_known_values():
    assert SMALL_POMDP.states == 2
    assert SMALL_POMDP.discount == 1
    assert SMALL_POMDP.offset == -2
    assert SMALL_POMDP.scale == 12
    assert SMALL_POMDP.percepts((), "go") == [Percept("dim", Q(1, 2)), Percept("bright", ONE)]
    assert SMALL_POMDP.filter_history(SMALL_POMDP.history(("go", "dim"))) == (
        Q(1, 2),
        ((0, Q(1, 2)), (1, Q(1, 2))),
    )


def test_min_cost_maps_to_max_reward():
    cost_pomdp = replace(SMALL_POMDP, costs=True)
    assert (cost_pomdp.offset, cost_pomdp.scale) == (10, -12)
    assert [percept.reward for percept in cost_pomdp.percepts((), "go")] == [Q(1, 2), 0]


def test_constant_payoff_maps_to_zero_reward():
    constant_pomdp = replace(SMALL_POMDP, payoffs=((Q(5), Q(5)),))
    assert (constant_pomdp.offset, constant_pomdp.scale) == (5, 1)
    assert {percept.reward for percept in constant_pomdp.percepts((), "go")} == {0}


@pytest.mark.parametrize("percept", [Percept("dark", Q(1, 2)), Percept("dim", Q(1, 3))])
def test_impossible_percept_has_no_successors(percept):
    history = (("go", percept),)
    assert SMALL_POMDP.filter_history(history) == (0, ())
    assert SMALL_POMDP.mass(history + SMALL_POMDP.history(("go", "dim"))) == 0
    assert SMALL_POMDP.percepts(history, "go") == []


def test_invalid_action_or_observation_is_rejected():
    with pytest.raises(InputError, match="'stop' is not one of the actions"):
        SMALL_POMDP.percepts((), "stop")
    with pytest.raises(InputError, match=r"cycle 2: .* after 'go' .*'bright'.*got 'dark'"):
        SMALL_POMDP.history(("go", "dim"), ("go", "dark"))


@pytest.mark.parametrize(
    ("field_changes", "message_pattern"),
    [
        ({"discount": Q(11, 10)}, "`discount`"),
        ({"discount": 1 / 3}, "not exact"),
        ({"observations": ("dim", "dim")}, "observations` must be distinct"),
        ({"actions": ("go", "go")}, "actions` must be distinct"),
        ({"actions": ("go", "stop")}, "each action and state"),
        ({"actions": (), "transitions": ()}, "each action and state"),
        ({"emissions": ((FIRST_INDEX_ROW,),)}, "each action and state"),
        ({"payoffs": ((ONE,),)}, "each action and state"),
        ({"payoffs": ((ONE, (0.5,)),)}, "must be exact"),
        ({"start": ((0, Q(1, 2)),)}, "not a distribution"),
        ({"start": ((0, ONE), (1, ONE))}, "not a distribution"),
        ({"start": ((0, 1.0),)}, "not a distribution"),
        ({"start": ((-1, ONE),)}, "not a distribution"),
        ({"start": ((0, ONE), (1, Q(0)))}, "not a distribution"),
        ({"start": ((0, Q(1, 2)), (0, Q(1, 2)))}, "not a distribution"),
        ({"transitions": ((MIXED_ROW, ((2, ONE),)),)}, "indices below 2"),
        ({"start": ((5, ONE),)}, "indices below 2"),
        ({"payoffs": ((ONE, ONE, ONE),)}, "each action and state"),
        ({"observations": ("dim",)}, "indices below 1"),
        ({"start": (0.5, 0.5)}, "from_arrays"),
        ({"max_cycles": 0}, "`max_cycles` must be at least 1"),
    ],
)
def test_malformed_tables_are_rejected(field_changes, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        replace(SMALL_POMDP, **field_changes)


def test_payoff_count_must_match_row_length():
    with pytest.raises(InputError, match="a row of 2 pairs needs as many payoffs, got 1"):
        pair_with_payoffs(MIXED_ROW, (ONE,))
    with pytest.raises(InputError, match="a row of 2 pairs needs as many payoffs, got 3"):
        pair_with_payoffs(MIXED_ROW, (ONE,) * 3)


def test_negative_probability_is_rejected():
    with pytest.raises(InputError, match="not a distribution"):
        replace(SMALL_POMDP, start=((0, 2 * ONE), (1, -ONE)))


def test_belief_cache_is_cleared_at_capacity(monkeypatch):
    monkeypatch.setattr(pomdp_module, "BELIEF_CACHE_SIZE", 40)
    pomdp = replace(SMALL_POMDP)
    cached_branches = pomdp.compute_branches(FIRST_INDEX_ROW, "go")
    pomdp.compute_branches(SECOND_INDEX_ROW, "go")
    assert pomdp.compute_branches(FIRST_INDEX_ROW, "go") is cached_branches
    pomdp.compute_branches(MIXED_ROW, "go")
    recomputed_branches = pomdp.compute_branches(FIRST_INDEX_ROW, "go")
    assert recomputed_branches == cached_branches
    assert recomputed_branches is not cached_branches


def test_cycles_after_max_cycles_repeat_observation_with_zero_payoff():
    pomdp = replace(SMALL_POMDP, payoffs=((Q(5), Q(7)),), max_cycles=1)
    history = pomdp.history(("go", "bright"), ("go", "bright"))
    assert [pomdp.offset + pomdp.scale * percept.reward for _, percept in history] == [5, 0]
    assert pomdp.mass(history) == pomdp.mass(history[:1])
    assert [pomdp.clip_horizon(elapsed_cycles, 4) for elapsed_cycles in range(3)] == [1, 0, 0]


def test_truncated_cycle_repeats_the_last_observation():
    pomdp = replace(SMALL_POMDP, max_cycles=3)
    history = pomdp.history(("go", "dim"), ("go", "dim"), ("go", "bright"))
    # The payoffs range from -2 to 10, so payoff 0 is reward 2/12.
    assert pomdp.percepts(history, "go") == [Percept("bright", Q(1, 6))]


def test_horizon_is_clipped_to_the_cycles_before_max_cycles():
    pomdp = replace(SMALL_POMDP, max_cycles=5)
    assert [pomdp.clip_horizon(elapsed_cycles, 4) for elapsed_cycles in range(7)] == [
        4,
        4,
        3,
        2,
        1,
        0,
        0,
    ]


@pytest.mark.parametrize("cycle", ["go", ("go",), ("go", "dim", "dim")])
def test_history_rejects_a_cycle_that_is_not_a_pair(cycle):
    with pytest.raises(InputError, match="`cycles` must be pairs"):
        SMALL_POMDP.history(cycle)


def test_history_error_counts_cycles_from_one():
    with pytest.raises(InputError, match="cycle 1: "):
        SMALL_POMDP.history(("go", "dark"))


def test_history_compares_observations_by_value():
    pomdp = replace(SMALL_POMDP, observations=(Q(1, 2), Q(1, 3)))
    assert pomdp.mass(pomdp.history(("go", Q(1, 3)))) == Q(1, 2)


def make_absorbing_pomdp(state_count, action_count):
    """Return a POMDP with `state_count` states, whose `action_count` actions lead to state 0."""
    rows = ((FIRST_INDEX_ROW,) * state_count,) * action_count
    payoffs = ((ONE,) * state_count,) * action_count
    return POMDP(tuple(range(action_count)), ("none",), FIRST_INDEX_ROW, rows, rows, payoffs)


@pytest.mark.parametrize(("state_count", "action_count"), [(9, 7), (8, 8)])
def test_repr_of_at_most_64_rows_rebuilds_the_pomdp(state_count, action_count):
    pomdp = make_absorbing_pomdp(state_count, action_count)
    assert eval(repr(pomdp), {"POMDP": POMDP, "mpq": Q}) == pomdp


def test_repr_of_more_than_64_rows_is_a_summary():
    expected = "<POMDP with 13 states, 5 actions, 1 observations and discount 1>"
    assert repr(make_absorbing_pomdp(13, 5)) == expected


def test_belief_cache_holds_the_beliefs_of_a_long_episode():
    pomdp = replace(SMALL_POMDP)
    branches = pomdp.compute_branches(FIRST_INDEX_ROW, "go")
    pomdp.history(*[("go", "dim")] * 100)
    assert pomdp.compute_branches(FIRST_INDEX_ROW, "go") is branches


def test_truncation_applies_to_every_later_cycle():
    pomdp = replace(SMALL_POMDP, max_cycles=1)
    assert pomdp.mass(pomdp.history(*[("go", "dim")] * 4)) == Q(1, 2)


@pytest.mark.parametrize("min_payoff", [0, 5])
def test_payoff_range_of_a_truncated_pomdp_includes_zero(min_payoff):
    pomdp = replace(SMALL_POMDP, payoffs=((Q(min_payoff), Q(7)),), max_cycles=1)
    assert (pomdp.offset, pomdp.scale) == (0, 7)


def test_reward_is_the_expected_payoff_given_the_observation():
    pomdp = replace(SMALL_POMDP, start=MIXED_ROW, payoffs=((Q(0), ONE),))
    # "dim" has probability 1/4 * 1/2 from state 0, and 3/4 * 1/3 from state 1, whose payoff is 1.
    assert pomdp.percepts((), "go")[0] == Percept("dim", Q(2, 3))


def test_pomdp_may_have_a_long_row():
    emission_row = tuple((index, Q(1, LARGE_COUNT)) for index in range(LARGE_COUNT))
    pomdp = POMDP(
        actions=("go",),
        observations=tuple(range(LARGE_COUNT)),
        start=FIRST_INDEX_ROW,
        transitions=((FIRST_INDEX_ROW,),),
        emissions=((emission_row,),),
        payoffs=((((ONE,) * LARGE_COUNT,),),),
    )
    assert len(pomdp.percepts((), "go")) == LARGE_COUNT


def test_cache_entry_size_counts_the_words_of_each_posterior():
    # A denominator of 201 bits takes 4 words, and a short one takes 1. An entry has 16 more.
    long_posterior = ((0, Q(1, 2**200)), (1, Q(1, 2)), (2, Q(1, 3)))
    branches = [Branch(ONE, long_posterior), Branch(ONE, MIXED_ROW)]
    assert pomdp_module._estimate_word_count(branches) == 16 + 3 * 4 + 2 * 1


def test_pomdp_does_not_track_partial_sums(monkeypatch):
    monkeypatch.delattr(caches, "call_recording_phases")
    assert replace(SMALL_POMDP).mass(SMALL_POMDP.history(("go", "dim"))) == Q(1, 2)
