"""The kernel of branch and bound on BitTape, which chooses each part of a program on first use.

A *run* represents the set of programs that have executed the same instructions so far. An
instruction is chosen when it first executes, and a bit of data when it is first observed. The code
is a graph of *slots*. An empty slot is either the *frontier*, where the machine would fetch, or a
*hole*: the unchosen rest of a loop that was fetched while it was being skipped.

docs/internals/branch-and-bound.md has the argument for each rule.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.jit import compile_kernel, compute_ceil_log2
from speedcheck.engine.opcodes import (
    CLOSE,
    FLIP,
    LEFT,
    MIXED_INSTRUCTIONS,
    NO_INDEX,
    OPEN,
    PRINT,
    READ,
    READ_ACTION,
    RIGHT,
)
from speedcheck.engine.priors.branch_and_bound.base import MAX_STEM_LENGTH, MAX_TARGET_DEPTH
from speedcheck.engine.priors.prior_codes import FAST, KT
from speedcheck.engine.tape_window import WINDOW_CELLS, is_shifted_copy

type Record = Any  # numba passes a record as a pointer, but counts the references to an array
type Array = NDArray[Any]

MAX_OPCODE_COUNT = len(MIXED_INSTRUCTIONS)

# A slot holds an opcode or EMPTY. Both brackets of a loop hold TEST, which jumps to the loop's body
# if the cell is 1. CLOSE is therefore an unmatched `]`, which jumps to the start of the code.
EMPTY = MAX_OPCODE_COUNT
TEST = OPEN

BIT_CHOICE_COUNT = 2

# A run that exceeds one of these limits is cut off, so it counts in the upper bound.
MAX_PATH_LENGTH = 128
MAX_RUN_STEPS = 2**22
STEP_LIMIT_AT_THRESHOLD = 64  # without a choice; it grows with the run's bound over the threshold

SLIDE_CELLS = 16  # how far the tape window moves when the head reaches its right end
MAX_TABULATED_PRINTS = 6  # with more bits left to print, the suffix weights barely change
HOLE_LENGTH_TERMS = 640
MAX_ACTION_BITS = MAX_STEM_LENGTH

_SUFFIX_TABLE_SHAPE = (MAX_TABULATED_PRINTS + 1, MAX_OPCODE_COUNT)
_SLOT_COUNT = 2 * MAX_PATH_LENGTH + 1
_MAX_TARGET_COUNT = 2 << MAX_TARGET_DEPTH

# The constants of one prior on one machine. The weight of a set of texts is Σ z^length.
WEIGHTS = np.dtype(
    [
        ("prior_code", "i8"),
        ("opcode_count", "i8"),
        ("bit_weight", "f8"),  # z
        ("codeword_lengths", "i8", MAX_OPCODE_COUNT),
        ("codeword_weights", "f8", MAX_OPCODE_COUNT),  # w(c)
        ("hole_weight", "f8"),  # H, the weight of all the texts that a hole may hold
        ("hole_print_fraction", "f8"),  # 1 − H₀/H, the fraction of that weight with a `.`
        ("first_print_weight", "f8"),  # D, the weight of new code up to its first `.`
        # [r, j] bounds the weight of the texts that start with an opcode from j on and can print
        # r bits. Row 0 is for a hole, relative to H.
        ("suffix_weight_bound", "f8", _SUFFIX_TABLE_SHAPE),
        ("suffix_weight_with_print", "f8", _SUFFIX_TABLE_SHAPE),  # the part that contains a `.`
        # [n, k] is s(k) for n holes: the fraction of their weight that is k bits over the minimum.
        ("hole_length_distribution", "f8", (MAX_PATH_LENGTH + 1, HOLE_LENGTH_TERMS)),
    ]
)

# The graph of slots on the current path. Each field is indexed by slot.
CODE = np.dtype(
    [
        ("opcode", "i8", _SLOT_COUNT),
        ("next_slot", "i8", _SLOT_COUNT),  # for a bracket, the slot after its loop
        ("jump_slot", "i8", _SLOT_COUNT),  # for a bracket, the first slot of its loop's body
        ("enclosing_loop", "i8", _SLOT_COUNT),  # the slot of the innermost `[`, or NO_INDEX
    ]
)

RUN = np.dtype(
    [
        ("weight", "f8"),  # m, the total weight of the run's programs
        ("program_length", "i8"),  # of the shortest of them
        ("time", "i8"),  # t, of the shortest of them
        ("output_index", "i8"),  # the output so far, indexed as in `Targets`
        ("tape", "i8"),  # a bit mask of the window's cells that hold 1
        ("unobserved", "i8"),  # a bit mask of the cells that hold data which is not yet chosen
        ("head", "i8"),  # relative to the window
        ("has_slid", "i4"),  # whether there are discarded cells to the left of the window
        ("action_index", "i4"),  # the number of action bits read
        ("program_counter", "i8"),  # a slot
        ("slot_count", "i8"),
        ("frontier", "i8"),  # a slot, or NO_INDEX once an unmatched `]` has ended the code
        ("hole_count", "i8"),
        ("choice_count", "i8"),  # the number of children: opcodes, bits, or 0 if the run has ended
    ]
)

# The input and the output of one slice.
QUERY = np.dtype(
    [
        ("threshold", "f8"),
        ("phases", "i8"),
        ("time_limit", "i8"),
        ("empty_index", "i8"),
        ("target_count", "i8"),
        ("action_count", "i8"),  # the number of bits in `actions`
        ("action_bits", "i8"),  # per cycle
        ("percept_bits", "i8"),  # per cycle
        ("stem", "u1", MAX_STEM_LENGTH),
        ("actions", "u1", MAX_ACTION_BITS),
        # The arguments of `build_sums`.
        ("resolved_mass", "f8", _MAX_TARGET_COUNT),
        ("unresolved_mass", "f8", _MAX_TARGET_COUNT),
        ("cut_mass", "f8", _MAX_TARGET_COUNT),
    ]
)


@compile_kernel
def explore_range(
    weights: Record, query: Record, code: Record, start: Array, stop: Array, max_work: int
) -> tuple[int, Array]:
    """Add the edges from `start` to `stop` to the sums in `query`, until `max_work` is exceeded.

    Returns:
        The work done, and the path of the first edge that is left. It is empty if none is.
    """
    runs = np.zeros(MAX_PATH_LENGTH + 1, RUN)  # runs[d] is the run after d choices
    path = np.zeros(MAX_PATH_LENGTH + 1, np.uint8)  # path[d] is the next choice for runs[d]
    for depth, choice in enumerate(start):
        path[depth] = choice
    initialize_root(weights, query, code, runs[0])
    depth = work = 0
    has_reached_start = False
    while depth >= 0:
        run = runs[depth]
        choice = path[depth]
        chooses_opcode = run.choice_count != BIT_CHOICE_COUNT
        if choice == run.choice_count:  # Backtrack.
            if chooses_opcode:
                code.opcode[run.program_counter] = EMPTY
            path[depth] = 0
            depth -= 1
            path[depth] += 1
            continue
        if not has_reached_start and depth + 1 == len(start):
            # The ancestors of `start` belong to another slice.
            query.resolved_mass[: query.target_count] = 0
            query.unresolved_mass[: query.target_count] = 0
            work = 0
            has_reached_start = True
        if depth + 1 == len(stop) and _has_prefix(path, stop):
            break
        if chooses_opcode and _is_failing_opcode(query, run, choice):
            path[depth] += 1
            continue
        upper_bound = compute_choice_bound(weights, query, run, choice)
        if upper_bound < query.threshold or depth == MAX_PATH_LENGTH:
            _record_cut(query, run, upper_bound)
            path[depth] = run.choice_count
            continue
        if has_reached_start and work > max_work:
            return work, path[: depth + 1]

        runs[depth + 1] = run
        child = runs[depth + 1]
        if chooses_opcode:
            assign_opcode(weights, code, child, choice)
        else:
            assign_input_bit(child, choice)
        work += 1 + advance_run(weights, query, code, child)
        if child.choice_count:
            depth += 1
        else:
            path[depth] += 1
    return work, path[:0]


@compile_kernel
def initialize_root(weights: Record, query: Record, code: Record, run: Record) -> None:
    """Make the zeroed `run` represent all programs, at the one empty slot of `code`."""
    code.opcode[0] = EMPTY
    code.enclosing_loop[0] = NO_INDEX
    run.weight = 1
    run.output_index = query.empty_index
    run.slot_count = 1
    run.choice_count = weights.opcode_count


@compile_kernel
def _has_prefix(path: Array, prefix: Array) -> bool:
    """Return True if `path` starts with `prefix`."""
    index = len(prefix) - 1
    while index >= 0 and path[index] == prefix[index]:
        index -= 1
    return index < 0


@compile_kernel
def _get_cell(mask: int, head: int) -> int:
    """Return the bit of `mask` at index `head`."""
    return (mask >> head) & 1


@compile_kernel
def _get_expected_bit(query: Record, run: Record) -> int:
    """Return the next bit of the stem in `query`, of which `run` has printed a proper prefix."""
    return int(query.stem[run.output_index - query.empty_index])


@compile_kernel
def _is_failing_opcode(query: Record, run: Record, opcode: int) -> bool:
    """Return True if `opcode` would make `run` halt or print a wrong bit in its next step."""
    if opcode == PRINT and run.output_index < 1 and not _get_cell(run.unobserved, run.head):
        return _get_cell(run.tape, run.head) != _get_expected_bit(query, run)
    return bool(opcode == LEFT and run.head == 0 and not run.has_slid)


@compile_kernel
def assign_input_bit(run: Record, bit: int) -> None:
    """Set the unobserved cell under the head of `run` to `bit`, which halves its weight."""
    run.weight /= 2
    run.unobserved ^= 1 << run.head
    run.tape |= np.int64(bit) << run.head


@compile_kernel
def assign_opcode(weights: Record, code: Record, run: Record, opcode: int) -> None:
    """Store `opcode` in the empty slot of `code` that `run` has reached, and link what follows.

    Every opcode but `]` adds empty slots. The weight, length, time, frontier and hole count of
    `run` are updated.
    """
    slot = run.program_counter
    is_in_hole = slot != run.frontier
    loop_slot = code.enclosing_loop[slot]
    code.opcode[slot] = opcode
    run.weight *= weights.codeword_weights[opcode]
    run.program_length += weights.codeword_lengths[opcode]
    run.time += weights.codeword_lengths[opcode]
    if opcode != CLOSE:
        next_empty_slot = _add_slot(code, run, loop_slot)
        code.next_slot[slot] = next_empty_slot
        if opcode == OPEN:
            next_empty_slot = _add_slot(code, run, slot)
            code.jump_slot[slot] = next_empty_slot
            if is_in_hole:
                _change_hole_count(weights, run, 1)
    elif loop_slot != NO_INDEX:
        code.opcode[slot] = TEST
        code.jump_slot[slot] = code.jump_slot[loop_slot]
        next_empty_slot = code.next_slot[loop_slot]
        code.next_slot[slot] = next_empty_slot
        if is_in_hole:
            _change_hole_count(weights, run, -1)
    else:
        code.jump_slot[slot] = 0
        next_empty_slot = NO_INDEX
    if not is_in_hole:
        run.frontier = next_empty_slot


@compile_kernel
def _add_slot(code: Record, run: Record, enclosing_loop: int) -> int:
    """Add an empty slot to `code` inside `enclosing_loop`, count it in `run`, and return it."""
    slot: int = run.slot_count
    code.opcode[slot] = EMPTY
    code.enclosing_loop[slot] = enclosing_loop
    run.slot_count += 1
    return slot


@compile_kernel
def _change_hole_count(weights: Record, run: Record, change: int) -> None:
    """Add `change`, 1 or −1, to the holes of `run`, and update its weight, length and time."""
    run.hole_count += change
    run.weight *= weights.hole_weight if change > 0 else 1 / weights.hole_weight
    # A hole's shortest text is `]`.
    run.program_length += change * weights.codeword_lengths[CLOSE]
    run.time += change * weights.codeword_lengths[CLOSE]


@compile_kernel
def advance_run(weights: Record, query: Record, code: Record, run: Record) -> int:
    """Execute `run` until it needs a choice, ends or is cut off. Return the number of steps.

    Its prints and any cut are added to the sums in `query`.
    """
    start_time = run.time
    run.choice_count = 0
    # Brent's algorithm compares the state after each backward jump with a checkpoint.
    jump_count = 0
    checkpoint_slot = NO_INDEX
    checkpoint_tape = checkpoint_unobserved = checkpoint_head = 0
    leftmost_cell = 0  # the minimum of `head` since the checkpoint
    while True:
        slot = run.program_counter
        opcode = code.opcode[slot]
        cell_mask = 1 << run.head
        if opcode == EMPTY:
            run.choice_count = weights.opcode_count
            break
        if run.unobserved & cell_mask and (
            opcode == TEST or (opcode == PRINT and run.output_index >= 1)
        ):
            run.choice_count = BIT_CHOICE_COUNT
            break

        run.time += 1
        next_slot = code.next_slot[slot]
        if opcode == PRINT:
            if not _print_cell(weights, query, run):
                break
            jump_count = 0
            checkpoint_slot = NO_INDEX
        elif opcode == FLIP:
            run.tape ^= cell_mask & ~run.unobserved  # An unobserved cell stays unobserved.
        elif opcode == RIGHT:
            if run.head == WINDOW_CELLS - 1:
                _slide_window(run)
                checkpoint_slot = NO_INDEX
            run.head += 1
        elif opcode == LEFT:
            if run.head == 0:
                if run.has_slid:  # The cell was discarded. Otherwise the machine halts.
                    _record_cut(query, run, compute_run_bound(weights, query, run))
                break
            run.head -= 1
            leftmost_cell = min(leftmost_cell, run.head)
        elif opcode == READ:
            run.tape &= ~cell_mask
            run.unobserved |= cell_mask
            run.weight *= 2 * weights.bit_weight
            run.program_length += 1
        elif opcode == READ_ACTION:
            if not _read_action(query, run):
                break
            checkpoint_slot = NO_INDEX
        elif opcode == TEST and not run.tape & cell_mask:
            if code.jump_slot[slot] == run.frontier:  # A new loop is skipped, so it is all fetched.
                run.frontier = next_slot
                _change_hole_count(weights, run, 1)
        else:  # TEST on a 1, or CLOSE
            next_slot = code.jump_slot[slot]
            if next_slot <= slot:
                shift = run.head - checkpoint_head
                if (
                    next_slot == checkpoint_slot
                    and is_shifted_copy(run.tape, checkpoint_tape, leftmost_cell, shift)
                    and is_shifted_copy(run.unobserved, checkpoint_unobserved, leftmost_cell, shift)
                ):
                    break  # A silent cycle.
                jump_count += 1
                if jump_count & (jump_count - 1) == 0:  # a power of 2
                    checkpoint_slot = next_slot
                    checkpoint_tape = run.tape
                    checkpoint_unobserved = run.unobserved
                    checkpoint_head = leftmost_cell = run.head
                    if _cut_slow_run(weights, query, run, run.time - start_time):
                        break
        run.program_counter = next_slot
    return int(run.time - start_time)


@compile_kernel
def _print_cell(weights: Record, query: Record, run: Record) -> bool:
    """Execute `.` in `run`, and add any target that it prints to the sums in `query`.

    Within the stem, an unobserved cell is set to the expected bit, which halves the weight.

    Returns:
        True if the output is still a proper prefix of a target.
    """
    if run.output_index < 1:
        expected_bit = _get_expected_bit(query, run)
        if _get_cell(run.unobserved, run.head):
            assign_input_bit(run, expected_bit)
        if _get_cell(run.tape, run.head) != expected_bit:
            return False
        run.output_index += 1
    else:
        run.output_index = 2 * run.output_index + _get_cell(run.tape, run.head)
    if run.output_index >= 1:
        _record_computations(weights, query, run)
    return bool(2 * run.output_index < query.target_count)


@compile_kernel
def _read_action(query: Record, run: Record) -> bool:
    """Execute `?` in `run`. Return False if the action bit is missing or of a later cycle."""
    output_length = min(run.output_index, 1) - query.empty_index
    if run.output_index > 1:
        output_length += compute_ceil_log2(run.output_index + 1) - 1
    action_cycle = run.action_index // query.action_bits
    if run.action_index == query.action_count or action_cycle > output_length // query.percept_bits:
        return False
    cell_mask = 1 << run.head
    run.unobserved &= ~cell_mask
    run.tape &= ~cell_mask
    run.tape |= np.int64(query.actions[run.action_index]) << run.head
    run.action_index += 1
    return True


@compile_kernel
def _slide_window(run: Record) -> None:
    """Discard the leftmost `SLIDE_CELLS` cells of the tape window of `run`."""
    run.tape >>= SLIDE_CELLS
    run.unobserved >>= SLIDE_CELLS
    run.head -= SLIDE_CELLS
    run.has_slid = 1


@compile_kernel
def _cut_slow_run(weights: Record, query: Record, run: Record, step_count: int) -> bool:
    """Cut off `run` if its bound does not justify `step_count` steps. Return True if it is cut.

    A run whose time exceeds `MAX_RUN_STEPS` is cut off too. The cut is recorded in `query`.
    """
    upper_bound = compute_run_bound(weights, query, run)
    is_slow = upper_bound * STEP_LIMIT_AT_THRESHOLD < query.threshold * step_count
    if is_slow or run.time > MAX_RUN_STEPS:
        _record_cut(query, run, upper_bound)
        return True
    return False


@compile_kernel
def _record_cut(query: Record, run: Record, upper_bound: float) -> None:
    """Add `upper_bound` to the cut mass in `query` of the output of `run`."""
    query.cut_mass[max(run.output_index, 0)] += upper_bound


@compile_kernel
def _record_computations(weights: Record, query: Record, run: Record) -> None:
    """Add the mass of `run` to the sums in `query`, for the target that it has just printed.

    The mass is m · Σ s(k)·h(t + k), for its weight m, time t and hole length distribution s. The
    terms that are omitted count as unresolved mass.
    """
    length_distribution = weights.hole_length_distribution[run.hole_count]
    resolved_mass = 0.0
    remaining_fraction = 1.0
    for extra_bits in range(len(length_distribution)):
        time = run.time + extra_bits
        mass = run.weight * compute_time_factor(weights, query, time)
        if extra_bits and (remaining_fraction * mass < query.threshold or not run.hole_count):
            break
        if query.phases:
            first_phase = run.program_length + extra_bits + compute_ceil_log2(time)
            if first_phase > query.phases:
                break
        resolved_mass += length_distribution[extra_bits] * mass
        remaining_fraction -= length_distribution[extra_bits]
    query.resolved_mass[run.output_index] += resolved_mass
    query.unresolved_mass[run.output_index] += max(remaining_fraction, 0) * mass


@compile_kernel
def compute_choice_bound(weights: Record, query: Record, run: Record, choice: int) -> float:
    """Return an upper bound on what the children of `run` from `choice` on add to any target."""
    remaining_prints = max(1, 1 - run.output_index)
    time_factor = compute_time_factor(weights, query, run.time + remaining_prints)
    if run.choice_count == BIT_CHOICE_COUNT:
        if run.output_index == 1:  # It may be waiting at its first `.`, and need no other.
            return float(run.weight * time_factor / (1 + choice))
        return compute_run_bound(weights, query, run) / (1 + choice)
    is_in_hole = run.program_counter != run.frontier
    row = 0 if is_in_hole else min(remaining_prints, MAX_TABULATED_PRINTS)
    suffix_weight = weights.suffix_weight_bound[row, choice]
    if run.output_index == query.empty_index:  # It needs a `.`, in this text or in another.
        other_print_weight = (run.hole_count - is_in_hole) * weights.hole_print_fraction
        if is_in_hole and run.frontier != NO_INDEX:
            other_print_weight += weights.first_print_weight
        own_print_weight = weights.suffix_weight_with_print[row, choice]
        suffix_weight = min(suffix_weight, suffix_weight * other_print_weight + own_print_weight)
    return float(suffix_weight * run.weight * time_factor)


@compile_kernel
def compute_run_bound(weights: Record, query: Record, run: Record) -> float:
    """Return an upper bound on the mass that `run` can still add to any target."""
    suffix_weight = 1.0
    if run.output_index == query.empty_index:  # It needs a `.`, in a hole or in new code.
        print_weight = run.hole_count * weights.hole_print_fraction
        if run.frontier != NO_INDEX:
            print_weight += weights.first_print_weight
        suffix_weight = min(suffix_weight, print_weight)
    min_time = run.time + max(1, 1 - run.output_index)
    return float(suffix_weight * run.weight * compute_time_factor(weights, query, min_time))


@compile_kernel
def compute_time_factor(weights: Record, query: Record, time: int) -> float:
    """Return h(`time`), the nonincreasing ratio of a computation's term to its program's weight."""
    if weights.prior_code == FAST:
        return 2 / (1 << compute_ceil_log2(time))
    if weights.prior_code == KT:
        return 1 / time
    return 1.0 if time <= query.time_limit else 0.0
