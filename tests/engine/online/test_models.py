"""Model specifications, input validation and the memory limit of the online models."""

import math
import random

import pytest

from speedcheck.engine.online import Encoding, FactoredCTW, OnlineSpeedMixture, create_model
from speedcheck.model.errors import InputError


class ConstantModel:
    """An online model that always predicts `probability`, and counts its updates."""

    def __init__(self, probability=0.25):
        self.probability = probability
        self.update_count = 0

    def predict(self, action):
        """Return the constant probability, whatever `action` is."""
        return self.probability

    def update(self, action, bit, simulated):
        """Increment `update_count`."""
        self.update_count += 1

    def undo(self):
        """Decrement `update_count`."""
        self.update_count -= 1


def test_ctw_spec_selects_depth():
    assert create_model("ctw:7", Encoding(), ctw_depth=3).depth == 7
    assert create_model("ctw", Encoding(), ctw_depth=3).depth == 3


@pytest.mark.parametrize(
    "spec",
    [ConstantModel, ConstantModel(), lambda encoding: ConstantModel(1 / encoding.action_count)],
)
def test_class_instance_and_factory_each_create_new_model(spec):
    first_model, second_model = create_model(spec, Encoding(4)), create_model(spec, Encoding(4))
    first_model.update(0, 1, False)
    assert first_model.predict(0) == 0.25
    assert first_model.model.update_count == 1
    assert second_model.model.update_count == 0


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("ctw:", "DEPTH"),
        ("ctw:-1", "DEPTH"),
        ("ctw:401", "400"),
        ("speed_mixture", "did you mean 'speed-mixture'"),
        ("missing.py:Model", "no file"),
        ("missing.py", "FILE.py:NAME"),
        (lambda history: 0.5, "must have the methods"),
        (lambda history: history.count("1"), "must have the methods"),
        (3, "must have the methods"),
        (FactoredCTW(Encoding(2), 1), "was created for"),
    ],
)
def test_invalid_spec_is_rejected(spec, message):
    with pytest.raises(InputError, match=message):
        create_model(spec, Encoding())


@pytest.mark.parametrize("prediction", [-0.1, 1.5, math.nan, None, (0.5, 0.5), "0.5"])
def test_invalid_prediction_is_rejected(prediction):
    with pytest.raises(InputError, match=r"number in \[0, 1\]"):
        create_model(ConstantModel(prediction), Encoding()).predict(0)


def test_ctw_rejects_invalid_update_and_undo_calls():
    model = FactoredCTW(Encoding(2, 3), 4)
    with pytest.raises(InputError, match="no simulated update"):
        model.undo()
    with pytest.raises(InputError, match="action must be an index below 2"):
        model.update(2, 0)
    with pytest.raises(InputError, match="bit must be 0 or 1"):
        model.update(0, 2)
    model.update(0, 1, True)
    with pytest.raises(InputError, match="must be undone"):
        model.update(0, 0)


def test_ctw_rejects_too_many_percepts():
    with pytest.raises(InputError, match="at most 65,536"):
        FactoredCTW(Encoding(2, 2**16 + 1), 4)


def test_full_tree_stops_growing_and_still_learns_and_undoes():
    model = FactoredCTW(Encoding(), 64, megabytes=1)
    rng = random.Random(0)
    for _ in range(30_000):
        model.update(0, rng.getrandbits(1))
    node_count = model.storage.state.node_count
    bytes_per_node = 48  # with its share of the leaf contexts
    assert 2**19 < bytes_per_node * node_count <= 2**20
    for _ in range(5000):
        model.update(0, 1)
    prediction = model.predict()
    for bit in (0, 1, 0, 0) * 200:
        model.update(0, bit, True)
    for _ in range(800):
        model.undo()
    assert model.storage.state.node_count == node_count
    assert model.predict() == prediction > 0.9


def test_mixture_stops_updating_dropped_member():
    members = [ConstantModel(0.5), ConstantModel(0.25)]
    mixture = OnlineSpeedMixture(Encoding(), members, drop_threshold_bits=10)
    for _ in range(50):
        mixture.update(0, 1)
    assert [member.update_count for member in members] == [50, 11]
    assert mixture.posterior == [1, 0]


def test_zero_probability_bit_gives_zero_mass_unless_undone():
    mixture = OnlineSpeedMixture(Encoding(), [ConstantModel(0.0)])
    mixture.update(0, 1, True)
    mixture.undo()
    assert mixture.log2_mass == 0
    mixture.update(0, 1)
    assert (mixture.predict(), mixture.log2_mass) == (0, -math.inf)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": [0.5]}, "expected 2 weights"),
        ({"weights": [0.5, 0.6]}, "sum to at most 1"),
        ({"weights": [0.5, 0]}, "positive"),
        ({"slowdowns": [lambda t: 1, lambda t: 2 - t]}, "never decrease"),
    ],
)
def test_invalid_mixture_is_rejected(options, message):
    with pytest.raises(InputError, match=message):
        OnlineSpeedMixture(Encoding(), [ConstantModel(), ConstantModel()], **options).predict()
