"""POMDPs and MDPs from dense arrays."""

from pathlib import Path

import numpy as np
import pytest

from speedcheck.engine.planning import plan
from speedcheck.formats.arrays import from_arrays
from speedcheck.formats.pomdp import load_pomdp
from speedcheck.model import InputError, Q

TIGER = load_pomdp(Path(__file__).parents[2] / "examples/tiger.POMDP")
UNIFORM = np.full((2, 2), 0.5)
TIGER_ARRAYS = {
    "transitions": np.array([np.eye(2), UNIFORM, UNIFORM]),
    "payoffs": np.array([[-1, -1], [-100, 10], [10, -100]]),
    "emissions": np.array([[[0.85, 1 - 0.85], [0.15, 0.85]], UNIFORM, UNIFORM]),
}


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64, object])
def test_tiger_arrays_equal_tiger_file(dtype):
    arrays = {name: array.astype(dtype) for name, array in TIGER_ARRAYS.items()}
    names = {"actions": TIGER.actions, "observations": TIGER.observations}
    assert from_arrays(**arrays, **names, discount=0.95) == TIGER


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_floats_become_simple_fractions(dtype):
    mdp = from_arrays(np.full((1, 3, 3), 1 / 3, dtype), np.full((1, 3), 0.1234, dtype), start=0)
    assert mdp.transitions[0][0][0] == (0, Q(1, 3))
    assert mdp.payoffs[0][0] == Q("0.1234")


def test_float_beside_string_becomes_simple_fraction():
    mdp = from_arrays([[["1/3", 2 / 3], [0, 1]]], [["1/7", 1 / 3]], start=0)
    assert mdp.transitions[0][0] == ((0, Q(1, 3)), (1, Q(2, 3)))
    assert mdp.payoffs[0] == (Q(1, 7), Q(1, 3))


def test_payoffs_may_depend_on_next_state_and_observation():
    transitions = [[["1/4", "3/4"], [0, 1]]]
    emissions = [[[1, 0], [0.5, 0.5]]]
    assert plan(from_arrays(transitions, [[[4, 8], [0, 0]]], start=0), 1).value == 7
    payoffs = [[[[4, 100], [0, 8]], [[0, 0], [0, 0]]]]
    assert plan(from_arrays(transitions, payoffs, emissions, start=[1, 0]), 1).value == 4


@pytest.mark.parametrize(
    ("overrides", "expected_message"),
    [
        ({"transitions": np.ones((2, 3, 2))}, r"\(actions, states, states\), got \(2, 3, 2\)"),
        ({"transitions": [[[1], [0, 1]]]}, "must be rectangular"),
        ({"transitions": np.ones((3, 2, 2))}, r"`transitions\[0, 0\]` sums to 2"),
        ({"emissions": UNIFORM}, r"\(3, 2, any\), got \(2, 2\)"),
        ({"emissions": None}, "pass start=INDEX"),
        ({"payoffs": np.ones((2, 3))}, r"= \(3, 2\).*got \(2, 3\)"),
        ({"payoffs": np.full((3, 2), np.nan)}, r"`payoffs\[0, 0\]`: expected a finite number"),
        ({"start": [1.5, -0.5]}, r"`start\[1\]` must not be negative"),
        ({"start": [1]}, r"shape \(2,\)"),
        ({"start": 2}, "`start` must be at most 1"),
        ({"actions": ["listen"]}, "`actions` must have 3 names"),
    ],
)
def test_invalid_array_error_names_cause(overrides, expected_message):
    with pytest.raises(InputError, match=expected_message):
        from_arrays(**TIGER_ARRAYS | overrides)
