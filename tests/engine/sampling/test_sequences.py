"""`sample` matches the model's BitTape, and validates its arguments."""

from collections import Counter

import numba
import numpy as np
import pytest

from speedcheck.engine.sampling import bittape_kernel as sampling_kernel
from speedcheck.engine.sampling.sequences import RANDOM_BLOCK_BYTES, sample
from speedcheck.model import (
    BitTape,
    Fast,
    InputError,
    M,
    run,
    strings_up_to,
    two_to,
)


@pytest.mark.parametrize(
    ("length", "steps", "min_length"),
    [(256, 1000, 0), (5, 300, 0), (64, 37, 0), (9, 21, 9), (1, 1, 0)],
)
def test_sequences_equal_model_output_on_the_same_input(length, steps, min_length):
    random_bits = "".join(
        f"{byte:08b}" for byte in np.random.default_rng(7).bytes(RANDOM_BLOCK_BYTES)
    )
    sequence_count = 300_000 // (steps + 200)  # fewer for longer runs, to keep the test quick
    expected_sequences = []
    offset = 0
    while len(expected_sequences) < sequence_count:
        result = run(BitTape(), random_bits[offset : offset + steps], steps)
        bits_read = result.read
        if len(result.output) >= length:  # The sampler stops a run at its last recorded bit.
            bits_read, _ = result.prints[length - 1]
        offset += bits_read
        if len(result.output) >= min_length:
            expected_sequences.append(result.output[:length])
    sequences = sample(
        len(expected_sequences), length=length, steps=steps, shortest=min_length, seed=7
    )
    assert sequences == expected_sequences


def test_sequence_frequencies_match_time_limited_m():
    sample_count = 200_000
    max_steps = 9
    count_by_sequence = Counter(sample(sample_count, steps=max_steps))
    search = Fast(BitTape(), max_steps + 4)  # enough phases for every run of max_steps steps
    for x in strings_up_to(3):
        probability = sum(
            two_to(-len(computation.program))
            for computation in search.computations(x)
            if computation.time <= max_steps
        )
        assert probability <= M(search)(x)
        observed_count = sum(count for y, count in count_by_sequence.items() if y.startswith(x))
        expected_count = sample_count * probability
        variance = expected_count * (1 - probability)
        assert (observed_count - expected_count) ** 2 <= 25 * variance  # 5 standard deviations


def test_first_sequences_depend_on_the_seed_but_not_on_the_count():
    sequences = sample(100, steps=300)
    assert sample(150_000, steps=300)[:100] == sequences
    assert sample(100, steps=300, seed=1) != sequences


def test_sequences_do_not_depend_on_cycle_detection(monkeypatch):
    sequences = sample(150_000, steps=300)
    monkeypatch.setattr(sampling_kernel, "CYCLE_TEST_JUMPS", 0)
    monkeypatch.setattr(
        sampling_kernel, "write_sequences", numba.njit(sampling_kernel.write_sequences.py_func)
    )
    assert Counter(sequences) == Counter(sample(len(sequences), steps=300))


@pytest.mark.parametrize(
    ("arguments", "message_pattern"),
    [
        ({"steps": 0}, "steps must be at least 1"),
        ({"length": 10**9}, "length must be at most"),
        ({"shortest": 257}, "shortest must be at most 256"),
        ({"shortest": 256, "steps": 514}, "need at least 515 steps"),
        ({"seed": 0.5}, "seed must be an integer"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        sample(1, **arguments)
