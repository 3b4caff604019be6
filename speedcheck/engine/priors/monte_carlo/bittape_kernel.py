"""The kernel of a Monte Carlo pass on BitTape.

It differs from the generic pass in three ways. It forks on whole instructions. A cell that `,`
fills stays unobserved until a bracket tests it, or a print forces it to agree with the target. It
also drops more of the runs that never print again.

docs/internals/monte-carlo.md has the argument for each rule.
"""

import math
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from speedcheck.engine.jit import compile_kernel, compute_ceil_log2
from speedcheck.engine.opcodes import (
    CLOSE,
    CODEWORD_LENGTHS,
    FLIP,
    LEFT,
    NO_INDEX,
    OPCODE_COUNT,
    OPCODES_BY_CODEWORD,
    OPCODES_BY_NIBBLE,
    OPEN,
    PRINT,
    READ,
    RIGHT,
)
from speedcheck.engine.priors.prior_codes import FAST, SOLOMONOFF
from speedcheck.engine.tape_window import WINDOW_CELLS, is_shifted_copy

type Record = Any  # numba passes a record as a pointer, but counts the references to an array
type Array = NDArray[Any]

MAX_INSTRUCTIONS = 400  # a run that would fetch more is cut off
STACK_MARGIN = 4  # entries for the current run, the root and rounding
SLIDE_CELLS = 8  # how far the tape window moves when the head reaches its right end

# The importance factor for each number of bits printed. Any factors of at least 1 are sound.
PROGRESS_FACTORS = 1.5 ** np.arange(13)
OPCODE_PROBABILITIES = 0.5**CODEWORD_LENGTHS

# Why `advance_run` returned. The first two also index the sums.
COMPLETED, CUT, DROPPED, FORKED, PAUSED = range(5)
# The last axis of the sums, as in `Sums`.
EXACT, SAMPLED, SQUARES = range(3)

# The instructions that the current run has fetched. Each field is indexed by instruction.
CODE = np.dtype(
    [
        ("opcode", "i8", MAX_INSTRUCTIONS),
        ("enclosing_loop", "i8", MAX_INSTRUCTIONS),  # the innermost open `[`, or NO_INDEX
    ]
)

RUN = np.dtype(
    [
        ("weight", "f8"),  # a power of 2; the score is weight · 2^−forced_bits / the time cost
        ("forced_bits", "i8"),  # the number of unobserved cells that were printed
        ("time", "i8"),
        ("output_length", "i8"),
        ("tape", "i8"),  # a bit mask of the window's cells that hold 1
        ("unobserved", "i8"),  # a bit mask of the cells that hold data which is not yet chosen
        ("head", "i8"),  # relative to the window
        ("program_counter", "i8"),
        ("instruction_count", "i8"),
        ("open_loop", "i8"),  # the last `[` whose `]` is not yet fetched, or NO_INDEX
        ("skipped_loop", "i8"),  # the `[` whose `]` must be fetched before execution resumes
        ("branch_index", "i8"),  # at a fork that is enumerated, the next branch
        ("has_print", "?"),  # whether the code contains `.`
        ("has_slid", "?"),  # whether there are discarded cells to the left of the window
    ],
    align=True,
)


@compile_kernel
def explore_tree(
    code: Record,
    target: Array,
    prior_code: int,
    root_weight: float,
    max_steps: int,
    rng: Generator,
    sums: Array,
) -> tuple[int, int]:
    """Add one pass's scores to `sums[outcome, forced_bits]`. Return the sample count and work.

    `code` is scratch space, `target` holds the bits of x, `root_weight` is the weight of the run
    of all programs, and a run is cut off after `max_steps`.
    """
    # Entry 0 is the current run, and the rest is a stack of forks. Each fork halves the weight.
    runs = np.zeros(int(math.log2(root_weight * PROGRESS_FACTORS[-1])) + STACK_MARGIN, RUN)
    run = runs[0]
    initialize_root(runs[1], root_weight)
    depth = 1
    sample_count = work = 0
    while depth:
        # Enumerate the next branch of the deepest fork.
        runs[0] = runs[depth]
        runs[depth].branch_index += 1
        if _is_fetching(run):
            choice = OPCODES_BY_CODEWORD[run.branch_index]
            run.weight *= OPCODE_PROBABILITIES[choice]
            last_branch_index = OPCODE_COUNT - 1
        else:
            choice = run.branch_index
            run.weight *= 0.5
            last_branch_index = 1
        if run.branch_index == last_branch_index:
            depth -= 1

        start_time = run.time
        outcome = DROPPED
        time_cost = 1  # a lower bound on the time of a computation; 1 for M, which ignores time
        is_sample = False
        while outcome == PAUSED or apply_choice(code, run, choice, prior_code):
            pause_time = float(max_steps)
            if prior_code != SOLOMONOFF:  # Pause when Russian roulette is next due.
                remaining_prints = len(target) - run.output_length
                pause_time = min(pause_time, 2 * _compute_importance(run) - remaining_prints)
            outcome = advance_run(code, run, target, prior_code, pause_time)
            if prior_code != SOLOMONOFF:
                time_cost = run.time + len(target) - run.output_length
            if outcome == PAUSED and run.time >= max_steps:
                outcome = CUT
            if outcome != FORKED and outcome != PAUSED:
                break

            if not is_sample:
                if outcome == FORKED and _compute_importance(run) > time_cost:
                    run.branch_index = 0
                    depth += 1
                    runs[depth] = runs[0]
                    break
                if outcome == FORKED or 2 * _compute_importance(run) <= time_cost:
                    is_sample = True
                    sample_count += 1
            # Russian roulette: each round drops the run or doubles its weight.
            while 2 * _compute_importance(run) <= time_cost and rng.random() < 0.5:
                run.weight *= 2
            if 2 * _compute_importance(run) <= time_cost:
                break
            nibble = int(len(OPCODES_BY_NIBBLE) * rng.random())
            choice = OPCODES_BY_NIBBLE[nibble] if _is_fetching(run) else nibble & 1

        work += run.time - start_time + 1
        if outcome in (COMPLETED, CUT):
            if prior_code == FAST:
                time_cost = 1 << compute_ceil_log2(time_cost)
            score = run.weight / time_cost
            if is_sample:
                sums[outcome, run.forced_bits, SAMPLED] += score
                sums[outcome, run.forced_bits, SQUARES] += score * score
            else:
                sums[outcome, run.forced_bits, EXACT] += score
    return sample_count, work


@compile_kernel
def initialize_root(run: Record, weight: float) -> None:
    """Initialize the zeroed `run` as the root of the tree, with `weight`."""
    run.weight = weight
    run.open_loop = NO_INDEX
    run.skipped_loop = NO_INDEX


@compile_kernel
def _is_fetching(run: Record) -> bool:
    """Return True if the next step of `run` fetches an instruction."""
    return bool(run.program_counter == run.instruction_count)


@compile_kernel
def _compute_importance(run: Record) -> float:
    """Return the weight of `run`, times the progress factor for the number of bits it printed."""
    return float(run.weight * PROGRESS_FACTORS[min(run.output_length, len(PROGRESS_FACTORS) - 1)])


@compile_kernel
def apply_choice(code: Record, run: Record, choice: int, prior_code: int) -> bool:
    """Append the opcode `choice` to `code` if `run` is fetching, or else store it in the cell.

    A fetch also updates the time and the loop state of `run`, and its weight for S_Fast.

    Returns:
        False if an unmatched `]` ends code that has no `.`, so that `run` can never print.
    """
    if not _is_fetching(run):
        run.unobserved &= ~(1 << run.head)
        run.tape |= choice << run.head
        return True
    code.opcode[run.instruction_count] = choice
    code.enclosing_loop[run.instruction_count] = run.open_loop
    run.time += CODEWORD_LENGTHS[choice]
    if prior_code == FAST:  # Its weight is 4^−|p|, of which sampling supplies only 2^−|p|.
        run.weight *= OPCODE_PROBABILITIES[choice]
    if run.skipped_loop != NO_INDEX:
        run.program_counter += 1
    run.has_print |= choice == PRINT
    if choice == OPEN:
        run.open_loop = run.instruction_count
    elif choice == CLOSE:
        if run.open_loop != NO_INDEX:
            if run.open_loop == run.skipped_loop:
                run.skipped_loop = NO_INDEX
            run.open_loop = code.enclosing_loop[run.open_loop]
        elif not run.has_print:  # An unmatched `]` ends the code.
            return False
    run.instruction_count += 1
    return True


@compile_kernel
def advance_run(
    code: Record, run: Record, target: Array, prior_code: int, pause_time: float
) -> int:
    """Execute `run` until it forks, ends, or jumps back at or after `pause_time`.

    Returns:
        `FORKED`, `PAUSED`, `COMPLETED` if it printed `target`, `DROPPED` if it never will, or
        `CUT` if it exceeded a limit of the kernel.
    """
    # Brent's algorithm compares the state after each backward jump with a checkpoint.
    jump_count = 0
    checkpoint_counter = NO_INDEX
    checkpoint_tape = checkpoint_unobserved = checkpoint_head = 0
    leftmost_cell = 0  # the minimum of `head` since the checkpoint
    while run.program_counter < run.instruction_count:
        opcode = code.opcode[run.program_counter]
        cell_mask = 1 << run.head
        if run.unobserved & cell_mask and (
            opcode == OPEN
            or (opcode == CLOSE and code.enclosing_loop[run.program_counter] != NO_INDEX)
        ):
            return FORKED

        run.time += 1
        if opcode == PRINT:
            expected_mask = cell_mask * target[run.output_length]
            if run.unobserved & cell_mask:
                run.unobserved ^= cell_mask
                run.tape |= expected_mask
                run.forced_bits += 1
            elif run.tape & cell_mask != expected_mask:
                return DROPPED
            run.output_length += 1
            if run.output_length == len(target):
                return COMPLETED
            jump_count = 0
            checkpoint_counter = NO_INDEX
        elif opcode == FLIP:
            run.tape ^= cell_mask & ~run.unobserved  # An unobserved cell stays unobserved.
        elif opcode == READ:
            run.tape &= ~cell_mask
            run.unobserved |= cell_mask
            if prior_code == FAST:
                run.weight *= 0.5
        elif opcode == RIGHT:
            run.head += 1
            if run.head == WINDOW_CELLS:
                _slide_window(run)
                checkpoint_counter = NO_INDEX
        elif opcode == LEFT:
            if run.head == 0:  # The cell was discarded, or else the machine halts.
                return CUT if run.has_slid else DROPPED
            run.head -= 1
            leftmost_cell = min(leftmost_cell, run.head)
        elif opcode == OPEN:
            if not run.tape & cell_mask:
                _skip_loop(code, run)
        elif code.enclosing_loop[run.program_counter] == NO_INDEX or run.tape & cell_mask:
            # `]` jumps to just after its `[`, or to instruction 0 if it is unmatched.
            run.program_counter = code.enclosing_loop[run.program_counter] + 1
            shift = run.head - checkpoint_head
            if (
                run.program_counter == checkpoint_counter
                and is_shifted_copy(run.tape, checkpoint_tape, leftmost_cell, shift)
                and is_shifted_copy(run.unobserved, checkpoint_unobserved, leftmost_cell, shift)
            ):
                return DROPPED  # A silent cycle.
            if run.time >= pause_time:
                return PAUSED
            jump_count += 1
            if jump_count & (jump_count - 1) == 0:  # a power of 2
                checkpoint_counter = run.program_counter
                checkpoint_tape = run.tape
                checkpoint_unobserved = run.unobserved
                checkpoint_head = leftmost_cell = run.head
            continue
        run.program_counter += 1
    return CUT if run.instruction_count == MAX_INSTRUCTIONS else FORKED


@compile_kernel
def _skip_loop(code: Record, run: Record) -> None:
    """Move `run` from a `[` to its `]`, or to the end of `code` if that is not yet fetched.

    In the second case, the `[` is stored in `run.skipped_loop`.
    """
    loop_start = run.program_counter
    while (
        code.opcode[run.program_counter] != CLOSE
        or code.enclosing_loop[run.program_counter] != loop_start
    ):
        if run.program_counter + 1 == run.instruction_count:
            run.skipped_loop = loop_start
            break
        run.program_counter += 1


@compile_kernel
def _slide_window(run: Record) -> None:
    """Discard the leftmost `SLIDE_CELLS` cells of the tape window of `run`."""
    run.tape >>= SLIDE_CELLS
    run.unobserved >>= SLIDE_CELLS
    run.head -= SLIDE_CELLS
    run.has_slid = True
