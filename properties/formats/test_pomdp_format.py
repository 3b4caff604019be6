"""Properties of the .POMDP parser on generated text."""

import re
from contextlib import suppress
from itertools import product

from hypothesis import given, settings
from hypothesis import strategies as st

from speedcheck.engine.planning import plan
from speedcheck.formats.pomdp import parse_pomdp
from speedcheck.model.errors import InputError
from speedcheck.model.exact import Q
from tests.formats.pomdp_helpers import (
    PREAMBLE,
    TABLES,
    THIRD,
    TIGER_TEXT,
    make_dense_row,
    tabulate_payoffs,
)

SEEDED_SETTINGS = settings(derandomize=True, deadline=None, database=None, max_examples=300)


def build_pattern_strategy(*index_counts):
    """Return a strategy for patterns with a wildcard or an index below each of `index_counts`."""
    return st.tuples(
        *(st.sampled_from(["*", *map(str, range(index_count))]) for index_count in index_counts)
    )


def matches_pattern(pattern, key):
    """Return True if each token of `pattern` is a wildcard or the corresponding index in `key`."""
    return all(token in ("*", str(index)) for token, index in zip(pattern, key, strict=True))


@SEEDED_SETTINGS
@given(st.lists(build_pattern_strategy(2, 3, 3, 2), max_size=6))
def test_last_matching_reward_overrides_earlier_ones(entries):
    text = "".join(
        f"R: {' : '.join(pattern)} {payoff}\n" for payoff, pattern in enumerate(entries, 1)
    )
    for key, payoff in tabulate_payoffs(parse_pomdp(PREAMBLE + TABLES + text)).items():
        matching_payoffs = [
            entry_payoff
            for entry_payoff, pattern in enumerate(entries, 1)
            if matches_pattern(pattern, key)
        ]
        assert payoff == max(matching_payoffs, default=0)


@SEEDED_SETTINGS
@given(
    st.lists(st.tuples(build_pattern_strategy(2, 3, 3), st.sampled_from(["0", "1/2"])), max_size=6)
)
def test_last_matching_probability_overrides_earlier_ones(entries):
    text = "".join(f"T: {' : '.join(pattern)} {probability}\n" for pattern, probability in entries)
    expected = {}
    for action, state in product(range(2), range(3)):
        row = [THIRD, THIRD]
        for (pattern, probability), next_state in product(entries, (0, 1)):
            if matches_pattern(pattern, (action, state, next_state)):
                row[next_state] = Q(probability)
        expected[action, state] = [*row, 1 - sum(row)]
        text += f"T: {action} : {state} : z {1 - sum(row)}\n"
    transitions = parse_pomdp(PREAMBLE + TABLES + text).transitions
    assert {
        (action, state): make_dense_row(transitions[action][state]) for action, state in expected
    } == expected


TIGER_TOKENS = re.sub("#.*", "", TIGER_TEXT).replace(":", " : ").split()


REPLACEMENT_TOKENS = (
    st.sampled_from([*TIGER_TOKENS, "", "-", "include", "1e9999", "9" * 5000, "²", "1/0"])
    | st.text()
)


@SEEDED_SETTINGS
@given(
    st.lists(
        st.tuples(st.integers(0, len(TIGER_TOKENS) - 1), REPLACEMENT_TOKENS), min_size=1, max_size=3
    )
)
def test_mutated_text_gives_plan_or_input_error(edits):
    tokens = dict(enumerate(TIGER_TOKENS)) | dict(edits)
    with suppress(InputError):
        assert plan(parse_pomdp(" ".join(tokens.values())), 2).actions
