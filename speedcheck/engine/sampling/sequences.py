"""The outputs of BitTape on random input, as training data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.defaults import DEFAULT_SAMPLE_LENGTH, DEFAULT_SAMPLE_STEPS, DEFAULT_SEED
from speedcheck.engine.sampling import bittape_kernel
from speedcheck.engine.seeds import Seed, resolve_seed
from speedcheck.model.errors import InputError
from speedcheck.model.validation import validate_integer

__all__ = ["Sample", "SampleStatistics", "sample", "sample_lines", "sample_programs"]

MAX_STEPS = 10**7
MAX_BLOCK_LINES = 1 << 17
RANDOM_BLOCK_BYTES = 1 << 17
MAX_CONSECUTIVE_DUPLICATES = 10**6
MAX_COMPARED_SEQUENCES = 10**6
UNLIMITED_COUNT = 2**62  # more sequences than any caller consumes


class Sample(NamedTuple):
    """A sampled sequence, and the program that computes it."""

    #: The output.
    sequence: str
    #: The bits that had been read when the last bit of `sequence` was printed.
    program: str

    @property
    def program_length(self) -> int:
        """The number of bits in `program`."""
        return len(self.program)


@dataclass
class SampleStatistics:
    """Running statistics of sequences. Only the first million are compared for duplicates."""

    #: The number of sequences.
    count: int = 0
    #: The number of empty sequences.
    empty_count: int = 0
    #: The total number of bits.
    bit_count: int = 0
    _hashes: set[int] = field(default_factory=set, init=False, repr=False)

    def add_sequences(self, sequences: list[str]) -> None:
        """Add `sequences` to the counts, and hash those within `MAX_COMPARED_SEQUENCES`."""
        remaining_capacity = MAX_COMPARED_SEQUENCES - self.compared_count
        self._hashes.update(map(hash, sequences[:remaining_capacity]))
        self.count += len(sequences)
        self.empty_count += sequences.count("")
        self.bit_count += sum(map(len, sequences))

    @property
    def compared_count(self) -> int:
        """The number of sequences that were compared for duplicates."""
        return min(self.count, MAX_COMPARED_SEQUENCES)

    @property
    def distinct_count(self) -> int:
        """The number of distinct sequences among those compared."""
        return len(self._hashes)


class _Block(NamedTuple):
    """The result of one call of the kernel."""

    text: str  # one sequence per line
    input_bits: NDArray[np.uint8]
    program_spans: NDArray[np.int64]  # the start and end of each program in `input_bits`


def sample(
    count: int,
    *,
    length: int = DEFAULT_SAMPLE_LENGTH,
    steps: int = DEFAULT_SAMPLE_STEPS,
    shortest: int = 0,
    seed: Seed = DEFAULT_SEED,
    unique: bool = False,
) -> list[str]:
    """Return the outputs of `count` random BitTape programs.

    Without `shortest` or `unique`, a sequence starts with x, of at most `length` bits, with
    probability Σ 2^−|p| over the computations p → x that take at most `steps` steps. That sum rises
    to M(x) as `steps` grows.

    Args:
        count: The number of sequences.
        length: The maximum length of a sequence, in bits.
        steps: The step limit of each program.
        shortest: The minimum length. A sequence with fewer bits is resampled.
        seed: An integer or a numpy `Generator`.
        unique: Whether a duplicate is resampled. This changes the distribution.

    Raises:
        InputError: If an argument is out of range, or `unique` finds too few distinct sequences.

    >>> sample(3, length=12, shortest=12, seed=1)
    ['000000000000', '101010101010', '000000000000']
    """
    if unique:
        samples = sample_programs(
            count, length=length, steps=steps, shortest=shortest, seed=seed, unique=True
        )
        return [sequence for sequence, _ in samples]
    blocks = sample_lines(count, length=length, steps=steps, shortest=shortest, seed=seed)
    return [line for block in blocks for line in block.splitlines()]


def sample_lines(
    count: int,
    *,
    length: int = DEFAULT_SAMPLE_LENGTH,
    steps: int = DEFAULT_SAMPLE_STEPS,
    shortest: int = 0,
    seed: Seed = DEFAULT_SEED,
) -> Iterator[str]:
    """Return an iterator over the sequences of `sample`, in constant memory.

    Each item is a block of text with one sequence per line. The arguments are those of `sample`.
    """
    count = validate_integer("count", count, 1)
    return (block.text for block in _create_blocks(count, length, steps, shortest, seed))


def sample_programs(
    count: int,
    *,
    length: int = DEFAULT_SAMPLE_LENGTH,
    steps: int = DEFAULT_SAMPLE_STEPS,
    shortest: int = 0,
    seed: Seed = DEFAULT_SEED,
    unique: bool = False,
) -> Iterator[Sample]:
    """Return an iterator over the sequences of `sample`, each with its program.

    The arguments are those of `sample`.

    Raises:
        InputError: If `unique` is set and a million consecutive sequences are duplicates.
    """
    count = validate_integer("count", count, 1)
    blocks = _create_blocks(UNLIMITED_COUNT if unique else count, length, steps, shortest, seed)
    samples = _iterate_samples(blocks)
    return _drop_duplicates(samples, count) if unique else samples


def _iterate_samples(blocks: Iterable[_Block]) -> Iterator[Sample]:
    """Yield each sequence in `blocks` with its program."""
    for block in blocks:
        input_text = (block.input_bits + ord("0")).tobytes().decode()
        spans = block.program_spans.tolist()
        for sequence, (start, end) in zip(block.text.splitlines(), spans, strict=True):
            yield Sample(sequence, input_text[start:end])


def _drop_duplicates(samples: Iterable[Sample], sample_count: int) -> Iterator[Sample]:
    """Yield the first `sample_count` of `samples` whose sequences are distinct.

    Raise `InputError` after `MAX_CONSECUTIVE_DUPLICATES` consecutive duplicates.
    """
    seen_sequences: set[str] = set()
    last_new_index = 0
    for index, candidate in enumerate(samples):
        if candidate.sequence not in seen_sequences:
            seen_sequences.add(candidate.sequence)
            last_new_index = index
            yield candidate
            if len(seen_sequences) == sample_count:
                return
        elif index - last_new_index >= MAX_CONSECUTIVE_DUPLICATES:
            raise InputError(
                f"count is {sample_count:,}, but after {len(seen_sequences):,} distinct sequences "
                f"{MAX_CONSECUTIVE_DUPLICATES:,} consecutive ones were duplicates: "
                "increase length or steps"
            )


def _create_blocks(
    sequence_count: int, max_length: int, max_steps: int, min_length: int, seed: Seed
) -> Iterator[_Block]:
    """Return an iterator over blocks that hold `sequence_count` sequences in total.

    The arguments are validated immediately, and an `InputError` uses their names in `sample`.
    """
    rng = np.random.default_rng(resolve_seed(seed))
    max_steps = validate_integer("steps", max_steps, 1, MAX_STEPS)
    max_length = validate_integer("length", max_length, 1, MAX_STEPS)
    min_length = validate_integer("shortest", min_length, 0, max_length)
    min_steps = 2 * min_length + 3  # the time of `.]`, which is one program in 16
    if min_length and max_steps < min_steps:
        raise InputError(f"sequences of {min_length:,} bits need at least {min_steps:,} steps")
    return _iterate_blocks(sequence_count, max_length, max_steps, min_length, rng)


def _iterate_blocks(
    remaining_count: int, max_length: int, max_steps: int, min_length: int, rng: np.random.Generator
) -> Iterator[_Block]:
    """Yield blocks of `remaining_count` sequences in total, from programs drawn from `rng`.

    Each sequence has `min_length` to `max_length` bits, printed within `max_steps` steps.
    """
    input_bits = np.empty(0, np.uint8)
    text_buffer = np.empty(bittape_kernel.MAX_CALL_WORK + max_steps + 1, np.uint8)
    while remaining_count:
        while len(input_bits) < max_steps + bittape_kernel.MAX_CODEWORD_LENGTH:
            random_bytes = np.frombuffer(rng.bytes(RANDOM_BLOCK_BYTES), np.uint8)
            input_bits = np.concatenate([input_bits, np.unpackbits(random_bytes)])
        program_spans = np.empty((min(remaining_count, MAX_BLOCK_LINES), 2), np.int64)
        read_bit_count, byte_count, line_count = bittape_kernel.write_sequences(
            input_bits, text_buffer, program_spans, max_length, max_steps, min_length
        )
        block_text = str(text_buffer[:byte_count].data, "ascii")
        yield _Block(block_text, input_bits[:read_bit_count], program_spans[:line_count])
        input_bits = input_bits[read_bit_count:]
        remaining_count -= line_count
