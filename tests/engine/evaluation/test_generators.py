"""The built-in sequences."""

import pytest

from speedcheck.engine.evaluation import generate_sequence
from speedcheck.model import InputError


@pytest.mark.parametrize(
    ("spec", "expected"),
    [
        ("periodic:001", "001001001001"),
        ("unary", "010110111011"),
        ("program:>[>.]+[<]]", "010110111011"),
        ("Thue-Morse", "011010011001"),
        ("fibonacci", "010010100100"),
        ("pi", "110010010000"),
        ("bernoulli:1", "111111111111"),
    ],
)
def test_generator_gives_known_prefix(spec, expected):
    assert generate_sequence(spec, 12) == expected
    assert generate_sequence(spec, 500)[:12] == expected


def test_bernoulli_generator_has_the_given_frequency_of_ones():
    one_count = generate_sequence("bernoulli:0.9", 20_000, seed=1).count("1")
    assert one_count == pytest.approx(18_000, abs=200)


def test_mu_pi_agrees_with_pi_on_two_thirds_of_the_bits():
    pairs = zip(generate_sequence("mu-pi", 30_000), generate_sequence("pi", 30_000), strict=True)
    match_count = sum(sampled_bit == pi_bit for sampled_bit, pi_bit in pairs)
    assert match_count == pytest.approx(20_000, abs=400)


def test_different_seeds_give_different_sequences():
    assert generate_sequence("mu-pi", 50, seed=1) != generate_sequence("mu-pi", 50, seed=2)


@pytest.mark.parametrize(
    ("spec", "message_pattern"),
    [
        ("thue-mors", "did you mean 'thue-morse'"),
        ("periodic", "periodic:BITS"),
        ("pi:3", "write the sequence as pi"),
        ("bernoulli:2", "between 0 and 1"),
        ("program:.+.<", "prints 2 of the 12 bits"),
        ("program:+]", "prints 0 of the 12 bits"),
    ],
)
def test_invalid_generator_raises_input_error(spec, message_pattern):
    with pytest.raises(InputError, match=message_pattern):
        generate_sequence(spec, 12)
