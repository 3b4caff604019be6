"""The built-in sequences, by name."""

from collections.abc import Callable
from math import isqrt

import numpy as np

from speedcheck.engine.programs.simple_programs import MAX_KNOWN_PROGRAM_STEPS, KnownProgram
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.model.prediction import MU_PI, Periodic, Pi
from speedcheck.model.validation import validate_integer, validate_unit_interval

MAX_LENGTH = 1_000_000

#: The syntax of each generator, mapped to a description of its sequence.
GENERATOR_USAGE = frozendict(
    {
        "periodic:BITS": "BITS, repeated",
        "unary": "0101101110…: a 0 and then k ones, for k = 1, 2, …",
        "thue-morse": "01101001…: the parity of the number of ones in each index",
        "fibonacci": "01001010…: the Fibonacci word",
        "pi": "11001001…: the binary digits of π",
        "mu-pi": "a sample of μ_π: each bit agrees with π's with probability 2/3",
        "bernoulli:P": "independent bits, each 1 with probability P",
        "program:TEXT": "the output of a BitTape program",
    }
)


def generate_sequence(spec: str, length: int, seed: int | np.random.Generator = 0) -> str:
    """Return the first `length` bits of the generator `spec`, in a syntax of `GENERATOR_USAGE`.

    A longer `length` extends the same sequence. `seed` selects the sample of a random generator.

    Raises:
        InputError: If `spec` is unknown or malformed, or `length` or `seed` is invalid.

    >>> generate_sequence("thue-morse", 8), generate_sequence("periodic:001", 7)
    ('01101001', '0010010')
    """
    length = validate_integer("length", length, 1, MAX_LENGTH)
    name, separator, parameter = spec.strip().partition(":")
    name = name.lower()
    usages_by_name = {usage.partition(":")[0]: usage for usage in GENERATOR_USAGE}
    if name not in usages_by_name:
        raise make_unknown_name_error("sequence", name, usages_by_name)
    if bool(separator) != (":" in usages_by_name[name]):
        raise InputError(f"write the sequence as {usages_by_name[name]}, got {spec!r}")
    if not isinstance(seed, np.random.Generator):
        validate_integer("seed", seed)
    generators: dict[str, Callable[[], str]] = {
        "periodic": lambda: Periodic(parameter)(length),
        "unary": lambda: _generate_unary_counts(length),
        "thue-morse": lambda: "".join(str(index.bit_count() % 2) for index in range(length)),
        "fibonacci": lambda: _generate_fibonacci_word(length),
        "pi": lambda: Pi()(length),
        "mu-pi": lambda: _flip_bits(Pi()(length), float(1 - MU_PI.fidelity), seed),
        "bernoulli": lambda: _flip_bits(
            "0" * length, float(validate_unit_interval("P", parameter)), seed
        ),
        "program": lambda: _run_program(parameter, length),
    }
    return generators[name]()


def _generate_unary_counts(length: int) -> str:
    """Return the first `length` bits of 0101101110…, whose block k is a 0 and then k ones."""
    block_count = isqrt(2 * length) + 1  # The first k blocks have more than k²/2 bits.
    return "".join("0" + "1" * k for k in range(1, block_count + 1))[:length]


def _generate_fibonacci_word(length: int) -> str:
    """Return the first `length` bits of the fixed point of 0 → 01, 1 → 0."""
    previous_word, current_word = "0", "01"
    while len(current_word) < length:
        previous_word, current_word = current_word, current_word + previous_word
    return current_word[:length]


def _flip_bits(x: str, probability: float, seed: int | np.random.Generator) -> str:
    """Return `x` with each bit flipped independently with `probability`, sampled from `seed`."""
    flip_mask = np.random.default_rng(seed).random(len(x)) < probability
    return (np.frombuffer(x.encode(), np.uint8) ^ flip_mask).tobytes().decode()


def _run_program(program_text: str, length: int) -> str:
    """Return the first `length` bits that the BitTape program `program_text` prints.

    Raise `InputError` if it prints fewer.
    """
    program = KnownProgram.parse_program(program_text, is_mixed_input=False)
    output_bits: list[str] = []
    while len(output_bits) < length:
        print_result = program.print_next_bit(lambda index: None)
        if print_result is None:
            raise InputError(
                f"the program {program_text!r} prints {len(output_bits):,} of the {length:,} bits,"
                " and then halts, needs more input or prints nothing for"
                f" {MAX_KNOWN_PROGRAM_STEPS:,} steps"
            )
        bit, program = print_result
        output_bits.append(str(bit))
    return "".join(output_bits)
