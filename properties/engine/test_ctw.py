"""The floating-point context tree against the exact definition of context-tree weighting."""

import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from speedcheck.engine.ctw import ContextTree
from speedcheck.model.prediction import CTW

BIT_STRINGS = st.text("01", max_size=6)


@given(st.integers(0, 8), BIT_STRINGS, st.lists(BIT_STRINGS, max_size=6))
def test_interleaved_calls_match_definition(depth, past, segments):
    exact_model = CTW(depth, past)
    tree = ContextTree(depth, past)
    x = ""
    for index, segment in enumerate(segments):
        assert tree.predict() == pytest.approx(float(exact_model.predict(x)), rel=1e-12)
        probabilities = tree.extend(segment) if index % 2 else list(map(tree.update, segment))
        for bit, probability in zip(segment, probabilities, strict=True):
            assert probability == pytest.approx(
                float(exact_model(x + bit) / exact_model(x)), rel=1e-12
            )
            x += bit
    assert math.exp(tree.log_probability) == pytest.approx(float(exact_model(x)), rel=1e-12)


@given(
    st.sampled_from([62, 63, 64, 65, 127, 128, 129, 400]),
    st.lists(st.integers(0, 130), max_size=3),
    st.lists(st.integers(0, 70), max_size=3),
)
def test_contexts_that_span_words_match_definition(depth, past_run_lengths, run_lengths):
    past = "".join("1" + "0" * zero_count for zero_count in past_run_lengths)
    x = "".join("1" + "0" * zero_count for zero_count in run_lengths)
    tree = ContextTree(depth, past)
    tree.extend(x)
    assert math.exp(tree.log_probability) == pytest.approx(float(CTW(depth, past)(x)), rel=1e-11)
