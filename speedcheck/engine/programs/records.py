"""The records that the kernel works on. docs/internals/program-mixture.md explains the fields."""

from functools import cache
from math import inf, log2
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.opcodes import CLOSE, MIXED_INSTRUCTIONS, OPEN
from speedcheck.engine.priors.prior_codes import PRIOR_CODES
from speedcheck.model.errors import InputError
from speedcheck.model.machines.bittape import INSTRUCTION_BITS, MIXED_INSTRUCTION_BITS
from speedcheck.model.priors import PRIORS, Prior, SFast, prior_named

type Record = Any
type Array = NDArray[Any]

#: The marker of a hole: the unchosen text at the end of a skipped loop.
HOLE = len(MIXED_INSTRUCTIONS)

#: The value of a cell that holds an input bit which no instruction has tested or printed.
UNOBSERVED = 2

MAX_CODE_SIZE = 32
MAX_HOLE_COUNT = MAX_CODE_SIZE // 3
#: The bits of hole text that count towards a weight. Longer texts are omitted from the sum.
MAX_HOLE_BITS = 96
CELL_BITS = 2
CELL_MASK = 2**CELL_BITS - 1
CELLS_PER_WORD, TAPE_WORD_COUNT = 32, 8
CELL_COUNT = CELLS_PER_WORD * TAPE_WORD_COUNT
#: The longest program that fits `RUN.program`.
MAX_PROGRAM_BITS = 62

# Two runs that agree on these fields behave identically from then on.
_STATE_FIELDS = [
    ("code", "u1", MAX_CODE_SIZE),  # opcodes and holes, followed by zeros
    ("tape", "i8", TAPE_WORD_COUNT),  # a window of cells, two bits each
    ("code_size", "i2"),
    ("program_counter", "i2"),
    ("head", "i2"),
    ("has_discarded_cells", "i2"),  # whether the window has moved right
    ("action_index", "i8"),  # the number of action bits read
]
STATE_WORD_COUNT = np.dtype(_STATE_FIELDS).itemsize // 8

#: A set of programs that have executed the same instructions.
RUN = np.dtype(
    [
        *_STATE_FIELDS,
        ("log2_mass", "f8"),  # of the sum of z^length over its programs with empty holes
        ("log2_weight", "f8"),  # of its term in the prior, set when it reaches the goal
        ("length", "i8"),  # of a program with empty holes
        ("time", "i8"),  # likewise
        ("print_count", "i8"),
        ("last_print_time", "i8"),
        ("program", "i8"),  # the input bits, if `QUERY.is_eager`
        ("credit", "f4"),  # bits that the threshold does not charge
        ("hole_count", "i1"),
        ("skip_depth", "i1"),  # the number of `]` to fetch before execution resumes
        ("recent_code_bits", "u1"),  # chosen since the last print
        ("last_bit", "u1"),
    ]
)

RING_LENGTH = 2**17
#: The maximum print count for which the mixture's mass is stored.
MAX_REFERENCE_COUNT = 2**12

#: The sequence that runs must print. The two ring buffers hold its latest bits.
HISTORY = np.dtype(
    [
        ("bits", "u1", RING_LENGTH),
        ("action_bits", "u1", RING_LENGTH),
        ("log2_masses", "f8", MAX_REFERENCE_COUNT),  # the mixture's, after each bit
    ]
)

#: The settings and the progress of one search.
QUERY = np.dtype(
    [
        ("prior", "i8"),
        ("log2_z", "f8"),  # the log₂ weight of one program bit
        ("opcode_count", "i8"),
        ("codeword_lengths", "i8", len(MIXED_INSTRUCTIONS)),
        ("codewords", "i8", len(MIXED_INSTRUCTIONS)),
        ("log2_hole_weight", "f8"),
        ("hole_weights", "f8", (MAX_HOLE_COUNT + 1, MAX_HOLE_BITS)),  # [holes, bits in them]
        ("action_bit_count", "i8"),
        ("percept_bit_count", "i8"),
        ("phases", "i8"),  # if positive, the search is exactly FAST with this many phases
        ("is_eager", "i8"),  # whether each run is a single program, with no late choice
        ("known_bit_count", "i8"),  # the output bits that are checked against the history
        ("goal", "i8"),  # the print count at which a run is returned
        ("log2_threshold", "f8"),  # a run whose bound is below it is dropped
        ("is_threshold_relative", "i8"),  # to `HISTORY.log2_masses` at the run's next print
        ("credit_rate", "f8"),
        ("start_index", "i8"),  # the next run to start from
        ("stack_size", "i8"),
        ("remaining_steps", "i8"),
        ("checkpoint_tape", "i8", TAPE_WORD_COUNT),  # the state that the cycle test compares with
        ("checkpoint_head", "i8"),
        ("checkpoint_program_counter", "i8"),
        ("max_unresolved_bound", "f8"),  # among runs that were dropped above the threshold
    ]
)


def resolve_prior(prior: str | type[Prior]) -> type[Prior]:
    """Return the class of `prior`. Raise `InputError` unless it is a built-in prior."""
    prior_class = prior_named(prior)
    if prior_class not in PRIORS.values():
        raise InputError(
            f"`prior` must be one of {', '.join(PRIORS)}, got the class {prior_class.__name__}"
        )
    return prior_class


def create_query(
    prior: type[Prior], action_bit_count: int = 0, percept_bit_count: int = 1
) -> Array:
    """Return a one-element `QUERY` array for `prior`.

    The bit counts are those of one cycle. With action bits, the machine is mixed-input BitTape.
    """
    codewords_by_instruction = MIXED_INSTRUCTION_BITS if action_bit_count else INSTRUCTION_BITS
    codewords = [
        codewords_by_instruction[instruction]
        for instruction in MIXED_INSTRUCTIONS
        if instruction in codewords_by_instruction
    ]
    lengths = tuple(map(len, codewords))
    z = 1 / 4 if prior is SFast else 1 / 2  # the weight of one program bit
    queries = np.zeros(1, QUERY)
    query = queries[0]
    query["prior"] = PRIOR_CODES[prior.name]
    query["log2_z"] = log2(z)
    query["opcode_count"] = len(codewords)
    query["codeword_lengths"][: len(codewords)] = lengths
    query["codewords"][: len(codewords)] = [int(codeword, 2) for codeword in codewords]
    query["hole_weights"] = _compute_hole_weights(lengths, z)
    query["log2_hole_weight"] = log2(query["hole_weights"][1].sum())
    query["action_bit_count"] = action_bit_count
    query["percept_bit_count"] = percept_bit_count
    query["max_unresolved_bound"] = -inf
    return queries


def format_code(run: Record) -> str:
    """Return the instructions of `run` as text, with its holes empty and its data omitted."""
    opcodes = run["code"][: run["code_size"]]
    return "".join(MIXED_INSTRUCTIONS[opcode] for opcode in opcodes if opcode != HOLE)


@cache
def _compute_hole_weights(codeword_lengths: tuple[int, ...], z: float) -> Array:
    """Return, at [j, k], z^k times the number of ways to fill j holes with k bits in total.

    A hole's text is empty, or a plain instruction and a text, or `[`, a text, `]` and a text.
    """
    plain_lengths = [
        length for opcode, length in enumerate(codeword_lengths) if opcode not in (OPEN, CLOSE)
    ]
    bracket_length = codeword_lengths[OPEN] + codeword_lengths[CLOSE]
    text_counts = [1]
    for bit_count in range(1, MAX_HOLE_BITS):
        plain_count = sum(
            text_counts[bit_count - length] for length in plain_lengths if length <= bit_count
        )
        inner_bits = bit_count - bracket_length
        loop_count = sum(
            text_counts[k] * text_counts[inner_bits - k] for k in range(inner_bits + 1)
        )
        text_counts.append(plain_count + loop_count)
    one_hole_weights = [
        text_count * z**bit_count for bit_count, text_count in enumerate(text_counts)
    ]
    weights = np.zeros((MAX_HOLE_COUNT + 1, MAX_HOLE_BITS))
    weights[0, 0] = 1
    for hole_count in range(MAX_HOLE_COUNT):
        weights[hole_count + 1] = np.convolve(weights[hole_count], one_hole_weights)[:MAX_HOLE_BITS]
    return weights
