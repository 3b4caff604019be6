"""The kernel that runs BitTape on random bits and records its outputs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.jit import compile_kernel
from speedcheck.engine.opcodes import (
    CLOSE,
    CODEWORD_LENGTHS,
    FLIP,
    LEFT,
    NO_INDEX,
    OPCODES_BY_NIBBLE,
    OPEN,
    PRINT,
    READ,
    RIGHT,
)
from speedcheck.engine.tape_window import WINDOW_CELLS, is_shifted_copy

type Array = NDArray[Any]

CYCLE_TEST_JUMPS = 32  # the number of jumps after a fetch that are tested for a cycle
MAX_CALL_WORK = 1 << 24  # steps, so that Ctrl-C is handled promptly
MAX_CODEWORD_LENGTH = 4

ASCII_ZERO = ord("0")
ASCII_NEWLINE = ord("\n")


@compile_kernel
def write_sequences(
    input_bits: Array,
    text: Array,
    program_spans: Array,
    max_length: int,
    max_steps: int,
    min_length: int,
) -> tuple[int, int, int]:
    """Run programs, each on the `input_bits` that the previous one left unread.

    Each output of at least `min_length` bits becomes a line of `text`, and the start and end of its
    program in `input_bits` a row of `program_spans`. An output has at most `max_length`
    bits, and a run at most `max_steps` steps. The call ends when `program_spans` is full, too few
    input bits remain, or `MAX_CALL_WORK` steps have run.

    Returns:
        The numbers of bits read, bytes written and lines written.
    """
    code = np.empty(max_steps, np.uint8)
    tape = np.empty(max_steps + 1, np.uint8)
    matching_bracket = np.empty(max_steps, np.int32)
    open_loops = np.empty(max_steps, np.int32)
    read_index = 0
    line_start = 0
    line_count = 0
    total_steps = 0
    last_program_start = len(input_bits) - max_steps - MAX_CODEWORD_LENGTH
    while (
        line_count < len(program_spans)
        and total_steps < MAX_CALL_WORK
        and read_index <= last_program_start
    ):
        time = 0
        instruction_count = 0
        program_counter = 0
        head = 0
        rightmost_cell = 0
        loop_depth = 0
        skipped_depth = 0  # the depth of the loop that is being skipped, or 0
        jump_count = 0  # since the last fetch
        leftmost_cell = 0  # since the checkpoint
        # The checkpoint is the earlier configuration that cycle detection compares with.
        checkpoint_head = 0
        checkpoint_tape = 0
        checkpoint_time = 0
        checkpoint_line_end = 0
        checkpoint_program_counter = 0
        checkpoint_read_index = 0
        tape[0] = 0
        line_end = line_start
        line_limit = line_start + max_length
        program_start = program_end = read_index
        while time < max_steps:
            if program_counter == instruction_count:  # Fetch an instruction.
                nibble = 8 * input_bits[read_index] + 4 * input_bits[read_index + 1]
                nibble += 2 * input_bits[read_index + 2] + input_bits[read_index + 3]
                opcode = OPCODES_BY_NIBBLE[nibble]
                code[instruction_count] = opcode
                fetched_bits = min(CODEWORD_LENGTHS[opcode], max_steps - time)
                read_index += fetched_bits
                time += fetched_bits
                matching_bracket[instruction_count] = NO_INDEX
                if opcode == OPEN:
                    open_loops[loop_depth] = instruction_count
                    loop_depth += 1
                elif opcode == CLOSE and loop_depth:
                    loop_depth -= 1
                    matching_bracket[instruction_count] = open_loops[loop_depth]
                    matching_bracket[open_loops[loop_depth]] = instruction_count
                instruction_count += 1
                jump_count = 0
                if skipped_depth:
                    program_counter = instruction_count
                    if loop_depth < skipped_depth:
                        skipped_depth = 0
                continue

            opcode = code[program_counter]
            time += 1
            if opcode == PRINT:
                text[line_end] = ASCII_ZERO + tape[head]
                line_end += 1
                program_end = read_index
                if line_end == line_limit:
                    break
            elif opcode == CLOSE:
                if matching_bracket[program_counter] == NO_INDEX or tape[head]:
                    program_counter = matching_bracket[program_counter]
                    jump_count += 1
                    # Brent's algorithm finds a cycle that reads nothing, whose output is copied.
                    if jump_count <= CYCLE_TEST_JUMPS and rightmost_cell <= WINDOW_CELLS:
                        packed_tape = _pack_tape(tape, rightmost_cell)
                        shift = head - checkpoint_head
                        if (
                            program_counter == checkpoint_program_counter
                            and read_index == checkpoint_read_index
                            and is_shifted_copy(packed_tape, checkpoint_tape, leftmost_cell, shift)
                        ):
                            period = time - checkpoint_time
                            line_end, repeat_count = _repeat_output(
                                text,
                                checkpoint_line_end,
                                line_end,
                                line_limit,
                                (max_steps - time) // period,
                            )
                            time += repeat_count * period
                            jump_count = CYCLE_TEST_JUMPS + 1
                        elif jump_count & (jump_count - 1) == 0:  # a power of 2
                            checkpoint_program_counter = program_counter
                            checkpoint_read_index = read_index
                            checkpoint_time = time
                            checkpoint_line_end = line_end
                            checkpoint_tape = packed_tape
                            checkpoint_head = head
                            leftmost_cell = head
            elif opcode == FLIP:
                tape[head] ^= 1
            elif opcode == RIGHT:
                head += 1
                if head > rightmost_cell:
                    tape[head] = 0
                    rightmost_cell = head
            elif opcode == LEFT:
                if head == 0:
                    break
                head -= 1
                leftmost_cell = min(leftmost_cell, head)
            elif opcode == READ:
                tape[head] = input_bits[read_index]
                read_index += 1
            elif not tape[head]:  # OPEN, on a 0
                if matching_bracket[program_counter] == NO_INDEX:
                    skipped_depth = loop_depth
                else:
                    program_counter = matching_bracket[program_counter]
            program_counter += 1

        total_steps += time + 1
        if line_end - line_start >= min_length:
            text[line_end] = ASCII_NEWLINE
            line_start = line_end + 1
            program_spans[line_count, 0] = program_start
            program_spans[line_count, 1] = program_end
            line_count += 1
    return read_index, line_start, line_count


@compile_kernel
def _pack_tape(tape: Array, rightmost_cell: int) -> int:
    """Return the cells 0 to `rightmost_cell` of `tape` as an integer whose bit i is cell i."""
    packed_tape = 0
    for cell in range(rightmost_cell + 1):
        packed_tape |= tape[cell] << cell
    return packed_tape


@compile_kernel
def _repeat_output(
    text: Array, start: int, end: int, end_limit: int, repeat_count: int
) -> tuple[int, int]:
    """Copy `text[start:end]` to `text[end:]` up to `repeat_count` times, ending below `end_limit`.

    Return the new end index and the number of copies.
    """
    period = end - start
    if period:
        repeat_count = min(repeat_count, (end_limit - end - 1) // period)
    for offset in range(repeat_count * period):
        text[end + offset] = text[start + offset]
    return end + repeat_count * period, repeat_count
