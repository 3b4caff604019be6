"""Factored CTW against its definition in exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from speedcheck.engine.online import Encoding, FactoredCTW, context_tree_kernel
from speedcheck.model.prediction import KT


@st.composite
def history_cases(draw):
    """Return an encoding, a depth, and a list of pairs of an action and a percept."""
    encoding = Encoding(draw(st.integers(1, 5)), draw(st.integers(1, 9)))
    cycles = st.tuples(
        st.integers(0, encoding.action_count - 1), st.integers(0, encoding.percept_count - 1)
    )
    depth = draw(st.sampled_from([0, 1, 2, 3, 5, 9, 63]))
    return encoding, depth, draw(st.lists(cycles, max_size=16))


def compute_weighted_probability(samples, depth):
    """Return CTW's weighted probability P_w of `samples`, in a tree of this `depth`.

    Each sample is a pair of a context, most recent bit first, and the bit that followed it.
    """
    kt_probability = KT()([bit for _, bit in samples])
    if depth == 0 or not samples:
        return kt_probability
    children_probability = 1
    for branch in (0, 1):
        branch_samples = [(context[1:], bit) for context, bit in samples if context[0] == branch]
        children_probability *= compute_weighted_probability(branch_samples, depth - 1)
    return (kt_probability + children_probability) / 2


def compute_exact_mass(encoding, depth, history):
    """Return the product, over the percept bits, of each tree's probability of `history`."""
    width = encoding.percept_bit_count
    codes = [encoding.encode_percept(percept) for percept in range(encoding.percept_count)]
    context_bits = [0] * depth
    samples = [[] for _ in range(width)]
    for action, percept in history:
        context_bits += encoding.encode_action(action)
        for index, bit in enumerate(codes[percept]):
            if any(code[: index + 1] == (*codes[percept][:index], 1) for code in codes):
                samples[index].append((context_bits[::-1], bit))
            context_bits.append(bit)
    mass = Fraction(1)
    for index in range(width):
        mass *= compute_weighted_probability(samples[index], depth + index)
    return mass


def replay_history(model, history, is_simulated):
    """Update `model` with `history`, and return the probability that it gave the percepts.

    `is_simulated` is passed to each update.
    """
    mass = 1.0
    for action, percept in history:
        for bit in model.encoding.encode_percept(percept):
            mass *= model.predict(action) if bit else 1 - model.predict(action)
            model.update(action, bit, is_simulated)
    return mass


@given(history_cases())
def test_mass_matches_definition(case):
    encoding, depth, history = case
    mass = replay_history(FactoredCTW(encoding, depth), history, False)
    assert mass == pytest.approx(float(compute_exact_mass(*case)), rel=1e-11, abs=0)


@given(history_cases(), st.integers(0, 16))
def test_undo_restores_predictions_exactly(case, real_cycle_count):
    encoding, depth, history = case
    model, reference_model = FactoredCTW(encoding, depth), FactoredCTW(encoding, depth)
    for updated_model in model, reference_model:
        replay_history(updated_model, history[:real_cycle_count], False)
    replay_history(model, history[::-1], True)
    for _ in range(len(history) * encoding.percept_bit_count):
        model.undo()
    assert model.storage.state.node_count == reference_model.storage.state.node_count
    assert replay_history(model, history, True) == replay_history(reference_model, history, False)


@given(history_cases())
def test_percept_distribution_and_sampler_match_definition(case):
    encoding, depth, history = case
    model = FactoredCTW(encoding, depth)
    replay_history(model, history, False)
    action = encoding.action_count - 1
    address = model.storage.address
    probabilities = np.empty(encoding.percept_count)
    context_tree_kernel.predict_percepts(address, action, probabilities)
    mass = compute_exact_mass(*case)
    for percept, probability in enumerate(probabilities):
        expected_probability = (
            compute_exact_mass(encoding, depth, [*history, (action, percept)]) / mass
        )
        assert probability == pytest.approx(float(expected_probability), rel=1e-11)
        for fraction in (0.001, 0.999):
            quantile = probabilities[:percept].sum() + fraction * probability
            context_tree_kernel.save_checkpoint(address)
            assert context_tree_kernel.sample_percept(address, action, quantile, False) == percept
            context_tree_kernel.restore_checkpoint(address)
