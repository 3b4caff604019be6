"""`ContextTree` on long sequences, on each form of input, and after copying."""

import copy
import pickle
import random
from itertools import cycle, islice

import numpy as np
import pytest

from speedcheck.engine import ctw
from speedcheck.engine.ctw import ContextTree
from speedcheck.model.errors import InputError
from speedcheck.model.interval import ln
from speedcheck.model.prediction import CTW


def generate_noisy_pattern(length, noise):
    """Return `length` bits of period 5, each flipped with probability `noise`."""
    rng = random.Random(length)
    flipped_bits = {"0": "1", "1": "0"}
    pattern = islice(cycle("11000"), length)
    return "".join(flipped_bits[bit] if rng.random() < noise else bit for bit in pattern)


def compute_exact_log_probability(depth, x):
    """Return the natural logarithm of the exact CTW probability of `x` at `depth`."""
    return float(ln(CTW(depth)(x)).lower)


@pytest.mark.parametrize("depth", [3, 8, 16, 30])
@pytest.mark.parametrize("noise", [0, 0.1, 0.5])
def test_long_sequence_does_not_underflow(depth, noise, monkeypatch):
    monkeypatch.setattr(ctw, "BATCH_SIZE", 700)
    x = generate_noisy_pattern(3000, noise)
    batch_tree = ContextTree(depth)
    incremental_tree = ContextTree(depth)
    assert batch_tree.extend(x).tolist() == [incremental_tree.update(bit) for bit in x]
    expected = pytest.approx([compute_exact_log_probability(depth, x)] * 2, rel=1e-11)
    assert [batch_tree.log_probability, incremental_tree.log_probability] == expected


@pytest.mark.parametrize(
    ("depth", "x"),
    [
        (2, "01" * 300 + "0011" * 50 + "0" * 900 + "1" * 900),
        (1, "01" * 800 + "0" * 801 + "1" * 800 + "01" * 50),
        (9, "0011000011" * 500 + "0100" + "0011" * 500 + "000011" * 500),
    ],
    ids=["small ratio", "ratio beyond the float range", "split above an extreme ratio"],
)
def test_negligible_weight_recovers_when_data_change(depth, x):
    tree = ContextTree(depth)
    tree.extend(x)
    assert tree.log_probability == pytest.approx(compute_exact_log_probability(depth, x), rel=1e-11)


@pytest.mark.parametrize(
    "x",
    [
        "0 1, 1",
        [0, 1, 1],
        (0, 1, 1),
        ["0", "1", "1"],
        [False, True, True],
        list(np.array([0, 1, 1])),
        np.array([0, 1, 1]),
        np.array([0.0, 1.0, 1.0]),
        np.array(["0", "1", "1"]),
        np.array([False, True, True]),
    ],
)
def test_each_form_of_bits_gives_same_result(x):
    assert ContextTree(2).extend(x).tolist() == ContextTree(2).extend("011").tolist()
    assert ContextTree(4, past=x).extend("0110")[-1] == ContextTree(4, "011").extend("0110")[-1]


@pytest.mark.parametrize(
    ("method", "value"),
    [
        ("update", 2),
        ("update", [1]),
        ("extend", "012"),
        ("extend", [0, 2]),
        ("extend", [0, -1]),
        ("extend", [0, 48]),
        ("extend", np.array([0, 2])),
    ],
)
def test_invalid_bit_is_rejected_without_update(method, value):
    tree = ContextTree(2)
    with pytest.raises(InputError, match="not a bit"):
        getattr(tree, method)(value)
    assert (tree.log_probability, tree.predict()) == (0, 0.5)


@pytest.mark.parametrize(
    "copy_tree", [copy.deepcopy, lambda tree: pickle.loads(pickle.dumps(tree))]
)
def test_copy_is_independent(copy_tree):
    x = generate_noisy_pattern(400, 0.2)
    tree = ContextTree(8)
    tree.extend(x[:200])
    duplicate = copy_tree(tree)
    expected = tree.extend(x[200:]).tolist()
    del tree
    assert [duplicate.update(bit) for bit in x[200:]] == expected
