"""The kernel that advances sets of BitTape programs until they have printed a given number of bits.

docs/internals/program-mixture.md describes runs, holes and thresholds.
"""

from math import exp2, inf, log2

from speedcheck.engine.jit import compile_kernel, compute_ceil_log2
from speedcheck.engine.opcodes import (
    CLOSE,
    FLIP,
    LEFT,
    NO_INDEX,
    OPEN,
    PRINT,
    READ,
    READ_ACTION,
    RIGHT,
)
from speedcheck.engine.priors.prior_codes import FAST, KT, SOLOMONOFF
from speedcheck.engine.programs.records import (
    CELL_BITS,
    CELL_COUNT,
    CELL_MASK,
    CELLS_PER_WORD,
    HOLE,
    MAX_CODE_SIZE,
    MAX_HOLE_BITS,
    MAX_PROGRAM_BITS,
    RING_LENGTH,
    TAPE_WORD_COUNT,
    UNOBSERVED,
    Array,
    Record,
)

#: Why `_execute_run` returned.
DROPPED, REACHED_GOAL, NEEDS_INSTRUCTION, NEEDS_BIT, PAUSED = range(5)

#: The result of `get_action_bit` for a bit that a program cannot read.
UNAVAILABLE = -1

#: The maximum number of children that one run pushes on the stack.
MAX_CHILD_COUNT = 8
#: The number of code bits before a print that can earn credit: `+.` or `>.`.
MAX_CREDITED_BITS = 5
#: The range of the limit on the steps between two prints, which grows with a run's margin.
MIN_SILENT_STEPS, MAX_SILENT_STEPS = 16, 2**16
#: The steps that are added to that limit, for fetching code.
FETCH_STEP_ALLOWANCE = 4 * MAX_CODE_SIZE
#: The steps that copying a run is charged as.
COPY_STEPS = 4


@compile_kernel
def explore_runs(
    query: Record,
    start_runs: Array,
    stack: Array,
    history: Record,
    results: Array,
) -> int:
    """Extend `start_runs` depth first, and write those that reach `query.goal` to `results`.

    The search stops when it is complete, `results` is full or `query.remaining_steps` is spent. A
    later call with the same `query` and `stack` resumes it. A run whose children would not fit on
    `stack` is dropped, and recorded in `query` as unresolved.

    Args:
        query: A `QUERY` record.
        start_runs: The runs to extend.
        stack: Runs that are waiting. Its last element is scratch space.
        history: A `HISTORY` record.
        results: Space for the runs that reach the goal.

    Returns:
        The number of runs written.
    """
    result_count = 0
    while result_count < len(results) and query.remaining_steps > 0:
        if query.stack_size == 0:
            if query.start_index == len(start_runs):
                break
            stack[0] = start_runs[query.start_index]
            query.start_index += 1
            query.stack_size = 1
        run = stack[query.stack_size - 1]
        status = _execute_run(query, run, history)
        query.remaining_steps -= COPY_STEPS
        if status == PAUSED:
            continue
        query.stack_size -= 1
        if status == REACHED_GOAL:
            run.log2_weight = compute_log2_weight(query, run)
            results[result_count] = run
            result_count += 1
        elif status != DROPPED and query.stack_size + MAX_CHILD_COUNT >= len(stack):
            _record_unresolved_run(query, run)
        elif status == NEEDS_BIT:
            _push_bit_choices(query, stack)
        elif status == NEEDS_INSTRUCTION:
            stack[-1] = run
            _push_instruction_choices(query, stack[-1], stack, history)
    return result_count


@compile_kernel
def compute_log2_weight(query: Record, run: Record) -> float:
    """Return log₂ of the total weight in the prior of the programs of `run`, at its last print.

    The sum omits hole texts of `MAX_HOLE_BITS` or more bits in total. With `query.phases`, it
    counts only those phases of FAST.
    """
    weight_factor = 0.0
    for hole_bits in range(MAX_HOLE_BITS if run.hole_count else 1):
        length = run.length + hole_bits
        time = run.time + hole_bits
        if query.phases and length + compute_ceil_log2(time) > query.phases:
            break
        time_factor = 1.0
        if query.prior == KT:
            time_factor = 1 / time
        elif query.prior == FAST:
            time_factor = 2 / (1 << compute_ceil_log2(time))
            if query.phases:
                time_factor -= exp2(length - query.phases)
        weight_factor += query.hole_weights[run.hole_count, hole_bits] * time_factor
    return float(run.log2_mass + log2(weight_factor)) if weight_factor > 0 else -inf


@compile_kernel
def get_action_bit(query: Record, history: Record, print_count: int, index: int) -> int:
    """Return action bit `index` of `history`, for a program that has printed `print_count` bits.

    The result is `UNAVAILABLE` if that bit is of a later cycle, or has left the ring buffer.
    """
    available_count = (print_count // query.percept_bit_count + 1) * query.action_bit_count
    if not available_count - RING_LENGTH // 2 <= index < available_count:
        return UNAVAILABLE
    return int(history.action_bits[index % RING_LENGTH])


@compile_kernel
def _compute_log2_bound(query: Record, run: Record, extra_bits: int) -> float:
    """Return an upper bound on the log₂ weight of `run` at its next print, after `extra_bits`.

    For an eager query, the bound is for its print at `query.goal`.
    """
    time = run.time + extra_bits + (query.goal - run.print_count if query.is_eager else 1)
    if query.phases and run.length + extra_bits + compute_ceil_log2(time) > query.phases:
        return -inf
    bound = run.log2_mass + extra_bits * query.log2_z + run.hole_count * query.log2_hole_weight
    if query.prior == FAST:
        bound += 1 - compute_ceil_log2(time)
    elif query.prior == KT:
        bound += 1 - compute_ceil_log2(time + 1)  # −⌊log₂ time⌋
    return float(bound)


@compile_kernel
def _compute_margin(query: Record, run: Record, history: Record, extra_bits: int) -> float:
    """Return how many bits the bound of `run` after `extra_bits` is above the threshold.

    The bound includes `run.credit`.
    """
    threshold = query.log2_threshold
    if query.is_threshold_relative:
        threshold += history.log2_masses[run.print_count]
    return float(_compute_log2_bound(query, run, extra_bits) + run.credit - threshold)


@compile_kernel
def _record_unresolved_run(query: Record, run: Record) -> None:
    """Raise `query.max_unresolved_bound` to the bound of `run`, which a limit has dropped."""
    bound = _compute_log2_bound(query, run, 0)
    query.max_unresolved_bound = max(query.max_unresolved_bound, bound)


@compile_kernel
def _locate_cell(index: int) -> tuple[int, int]:
    """Return the index of the tape word that holds cell `index`, and the cell's bit offset."""
    return index // CELLS_PER_WORD, CELL_BITS * (index % CELLS_PER_WORD)


@compile_kernel
def _get_cell(tape: Array, index: int) -> int:
    """Return cell `index` of `tape`: 0, 1 or `UNOBSERVED`."""
    word_index, shift = _locate_cell(index)
    return int((tape[word_index] >> shift) & CELL_MASK)


@compile_kernel
def _read_word(tape: Array, index: int) -> int:
    """Return the 32 cells of `tape` from cell `index` on. Cells past its end are 0."""
    word_index, shift = _locate_cell(index)
    low_word = int(tape[word_index]) if word_index < TAPE_WORD_COUNT else 0
    high_word = int(tape[word_index + 1]) if word_index + 1 < TAPE_WORD_COUNT else 0
    if shift == 0:
        return low_word
    low_bit_count = 64 - shift
    low_mask = (1 << low_bit_count) - 1  # clears the bits that the signed shift copies
    return (low_word >> shift) & low_mask | (high_word << low_bit_count)


@compile_kernel
def _set_current_cell(run: Record, value: int) -> None:
    """Write `value` to the cell under the head of `run`."""
    word_index, shift = _locate_cell(run.head)
    run.tape[word_index] ^= (_get_cell(run.tape, run.head) ^ value) << shift


@compile_kernel
def _get_depth_change(opcode: int) -> int:
    """Return the change of the bracket depth at `opcode`: 1 for `[`, -1 for `]`, otherwise 0."""
    if opcode == OPEN:
        return 1
    return -1 if opcode == CLOSE else 0


@compile_kernel
def _find_matching_bracket(run: Record, index: int, direction: int) -> int:
    """Return the index of the bracket that matches the one at `index`, or `NO_INDEX`.

    `direction` is 1 to search forwards from a `[`, and -1 to search backwards from a `]`.
    """
    depth = 0
    while 0 <= index < run.code_size:
        depth += _get_depth_change(run.code[index])
        if depth == 0:
            return index
        index += direction
    return NO_INDEX


@compile_kernel
def _insert_code(query: Record, run: Record, index: int, opcode: int) -> None:
    """Insert `opcode` at `index` of `run`.

    A hole is counted in `hole_count`. Any other opcode appends its codeword to `program`, and
    updates the mass, length, time and `recent_code_bits`.
    """
    for source_index in range(run.code_size - 1, index - 1, -1):
        run.code[source_index + 1] = run.code[source_index]
    run.code[index] = opcode
    run.code_size += 1
    if opcode == HOLE:
        run.hole_count += 1
        return
    bit_count = query.codeword_lengths[opcode]
    run.program = run.program << bit_count | query.codewords[opcode]
    run.log2_mass += bit_count * query.log2_z
    run.length += bit_count
    run.time += bit_count
    run.recent_code_bits += bit_count


@compile_kernel
def _remove_hole(run: Record) -> None:
    """Delete the hole at the program counter of `run`, which fixes its text as empty."""
    run.code_size -= 1
    for index in range(run.program_counter, run.code_size):
        run.code[index] = run.code[index + 1]
    run.code[run.code_size] = 0
    run.hole_count -= 1


@compile_kernel
def _push_bit_choices(query: Record, stack: Array) -> None:
    """Push two copies of the run just popped from `stack`, with 0 and 1 in its unobserved cell.

    Each has half of the mass, and its bit is appended to its `program`.
    """
    stack[query.stack_size + 1] = stack[query.stack_size]
    for bit in range(2):
        child = stack[query.stack_size]
        _set_current_cell(child, bit)
        child.log2_mass -= 1
        child.program = child.program << 1 | bit
        query.stack_size += 1


@compile_kernel
def _push_instruction_choices(query: Record, parent: Record, stack: Array, history: Record) -> None:
    """Push on `stack` a child of `parent` for each instruction that can stay above the threshold.

    An instruction that would immediately halt or print a wrong bit is omitted. If a child would
    exceed a size limit, `parent` is recorded in `query` as unresolved.
    """
    index = parent.program_counter
    is_in_hole = index < parent.code_size
    cell = _get_cell(parent.tape, parent.head)
    is_wrong_bit = (
        cell != UNOBSERVED
        and parent.print_count < query.known_bit_count
        and cell != history.bits[parent.print_count % RING_LENGTH]
    )
    for opcode in range(query.opcode_count - 1, -1, -1):
        if not parent.skip_depth:
            if opcode == PRINT and is_wrong_bit:
                continue
            if opcode == LEFT and parent.head == 0 and not parent.has_discarded_cells:
                continue
        extra_bits = query.codeword_lengths[opcode]
        if is_in_hole and opcode == CLOSE:
            extra_bits = 0
        elif not is_in_hole and opcode != CLOSE and opcode != PRINT:
            extra_bits += query.codeword_lengths[PRINT]  # A print must still be fetched.
        if _compute_margin(query, parent, history, extra_bits) < 0:
            continue
        # `[` may need space for a hole and a `]` too.
        is_too_long = query.is_eager and parent.length + extra_bits > MAX_PROGRAM_BITS
        if is_too_long or parent.code_size + (3 if opcode == OPEN else 1) > MAX_CODE_SIZE:
            _record_unresolved_run(query, parent)
            continue
        stack[query.stack_size] = parent
        child = stack[query.stack_size]
        query.stack_size += 1
        if is_in_hole and opcode == CLOSE:
            _remove_hole(child)
            continue
        _insert_code(query, child, index, opcode)
        if is_in_hole and opcode == OPEN:
            _insert_code(query, child, index + 1, HOLE)
            _insert_code(query, child, index + 2, CLOSE)
        if child.skip_depth:
            child.skip_depth += _get_depth_change(opcode)
            child.program_counter += 1


@compile_kernel
def _execute_run(query: Record, run: Record, history: Record) -> int:
    """Execute `run` in place, and return the status that stopped it.

    That is `REACHED_GOAL`, `NEEDS_INSTRUCTION` or `NEEDS_BIT` at a choice, `DROPPED`, or `PAUSED`
    when `query.remaining_steps` is spent.
    """
    jump_count = 0  # backward jumps since the last print or choice
    min_head = 0  # since the checkpoint
    while run.print_count < query.goal:
        index = run.program_counter
        if index == run.code_size or run.code[index] == HOLE:
            return NEEDS_INSTRUCTION
        opcode = run.code[index]
        cell = _get_cell(run.tape, run.head)
        if cell == UNOBSERVED and _is_cell_value_needed(query, run, opcode):
            return NEEDS_BIT
        run.time += 1
        run.program_counter += 1
        query.remaining_steps -= 1
        if opcode == PRINT:
            if not _print_cell(query, run, cell, history):
                return DROPPED
            if query.remaining_steps <= 0 and run.print_count < query.goal:
                return PAUSED
            jump_count = 0
        elif opcode == FLIP:
            if cell != UNOBSERVED:  # Flipping swaps two sets of programs of equal weight.
                _set_current_cell(run, 1 - cell)
        elif opcode == RIGHT:
            run.head += 1
            if run.head == CELL_COUNT:
                _shift_tape_window(run)
                query.checkpoint_program_counter = NO_INDEX
        elif opcode == LEFT:
            if run.head == 0:
                if run.has_discarded_cells:
                    _record_unresolved_run(query, run)
                return DROPPED
            run.head -= 1
            min_head = min(min_head, run.head)
        elif opcode == READ:
            _set_current_cell(run, UNOBSERVED)
            run.log2_mass += 1 + query.log2_z
            run.length += 1
            if query.is_eager:
                return _compute_eager_read_status(query, run, history)
        elif opcode == READ_ACTION:
            if not _read_action(query, run, history):
                return DROPPED
            jump_count = 0
        elif opcode == OPEN:
            if cell == 0:
                _skip_loop(query, run, index)
        else:
            opening_index = _find_matching_bracket(run, index, -1)
            if opening_index != NO_INDEX and cell == 0:
                continue
            run.program_counter = opening_index + 1
            if jump_count and _is_silent_cycle(query, run, min_head):
                return DROPPED
            jump_count += 1
            if jump_count & (jump_count - 1) == 0:  # Brent's rule: at each power of two
                if not _check_run_limits(query, run, history):
                    return DROPPED
                _save_checkpoint(query, run)
                min_head = run.head
    return REACHED_GOAL


@compile_kernel
def _is_cell_value_needed(query: Record, run: Record, opcode: int) -> bool:
    """Return whether `run` must branch on an unobserved current cell to execute `opcode`.

    That holds for `[`, a matched `]`, and a `.` after the known bits.
    """
    if opcode == CLOSE:
        return _find_matching_bracket(run, run.program_counter, -1) != NO_INDEX
    return bool(opcode == OPEN or (opcode == PRINT and run.print_count >= query.known_bit_count))


@compile_kernel
def _print_cell(query: Record, run: Record, cell: int, history: Record) -> bool:
    """Print `cell` as the next bit of `run`, and return True, or False if `history` differs.

    An unobserved cell is set to the bit in `history`, which halves the mass of `run`. A print adds
    the credit for the code that was chosen since the previous one.
    """
    if run.print_count < query.known_bit_count:
        expected_bit = int(history.bits[run.print_count % RING_LENGTH])
        if cell == UNOBSERVED:  # Half of the programs print the expected bit.
            _set_current_cell(run, expected_bit)
            run.log2_mass -= 1
        elif cell != expected_bit:
            return False
    run.last_bit = _get_cell(run.tape, run.head)
    run.print_count += 1
    run.last_print_time = run.time
    run.credit += query.credit_rate * min(run.recent_code_bits, MAX_CREDITED_BITS)
    run.recent_code_bits = 0
    return True


@compile_kernel
def _shift_tape_window(run: Record) -> None:
    """Discard the first word of the tape of `run`, and append a word of zero cells."""
    for index in range(TAPE_WORD_COUNT - 1):
        run.tape[index] = run.tape[index + 1]
    run.tape[TAPE_WORD_COUNT - 1] = 0
    run.head -= CELLS_PER_WORD
    run.has_discarded_cells = 1


@compile_kernel
def _compute_eager_read_status(query: Record, run: Record, history: Record) -> int:
    """Return `NEEDS_BIT` or `DROPPED` for an eager `run` that has just read a bit.

    Its mass still includes both values of that bit, so it needs a margin of 1. A run that is longer
    than `MAX_PROGRAM_BITS` is dropped too, and recorded in `query` as unresolved.
    """
    if _compute_margin(query, run, history, 0) < 1:
        return DROPPED
    if run.length > MAX_PROGRAM_BITS:
        _record_unresolved_run(query, run)
        return DROPPED
    return NEEDS_BIT


@compile_kernel
def _read_action(query: Record, run: Record, history: Record) -> bool:
    """Copy the next action bit to the current cell of `run`. Return whether it was available."""
    action_bit = get_action_bit(query, history, run.print_count, run.action_index)
    if action_bit == UNAVAILABLE:
        return False
    _set_current_cell(run, action_bit)
    run.action_index += 1
    return True


@compile_kernel
def _skip_loop(query: Record, run: Record, index: int) -> None:
    """Move the program counter of `run` past the loop that opens at `index`.

    If the loop has no `]` yet, an eager run starts to skip the instructions that it fetches, and
    any other run gets a hole and a `]`.
    """
    closing_index = _find_matching_bracket(run, index, 1)
    if closing_index != NO_INDEX:
        run.program_counter = closing_index + 1
    elif query.is_eager:
        run.skip_depth = 1
    else:
        _insert_code(query, run, index + 1, HOLE)
        _insert_code(query, run, index + 2, CLOSE)
        run.program_counter = index + 3


@compile_kernel
def _save_checkpoint(query: Record, run: Record) -> None:
    """Store the state of `run` in `query`, for the cycle test."""
    for index in range(TAPE_WORD_COUNT):
        query.checkpoint_tape[index] = run.tape[index]
    query.checkpoint_head = run.head
    query.checkpoint_program_counter = run.program_counter


@compile_kernel
def _is_silent_cycle(query: Record, run: Record, min_head: int) -> bool:
    """Return whether `run` repeats the checkpoint, possibly further right, on the cells it uses.

    `min_head` is the leftmost cell that it has visited since the checkpoint.
    """
    shift = run.head - query.checkpoint_head
    if run.program_counter != query.checkpoint_program_counter or shift < 0:
        return False
    if _get_cell(run.tape, run.head) != _get_cell(query.checkpoint_tape, query.checkpoint_head):
        return False
    word_count = TAPE_WORD_COUNT
    while word_count and not run.tape[word_count - 1] | query.checkpoint_tape[word_count - 1]:
        word_count -= 1
    for index in range(min_head, word_count * CELLS_PER_WORD, CELLS_PER_WORD):
        if _read_word(run.tape, index + shift) != _read_word(query.checkpoint_tape, index):
            return False
    return True


@compile_kernel
def _check_run_limits(query: Record, run: Record, history: Record) -> bool:
    """Return whether `run` is above the threshold, and within its step limit since its last print.

    A run that exceeds the step limit is recorded in `query` as unresolved. There is no step limit
    with `query.phases`, or in an eager search for S_Kt or S_Fast.
    """
    margin = _compute_margin(query, run, history, 0)
    if margin < 0:
        return False
    if query.phases or (query.is_eager and query.prior != SOLOMONOFF):
        return True  # The bound falls with the time, so the threshold ends the run.
    step_limit = MIN_SILENT_STEPS * exp2(margin / 2) + run.last_print_time / 2
    if run.time - run.last_print_time <= min(step_limit, MAX_SILENT_STEPS) + FETCH_STEP_ALLOWANCE:
        return True
    _record_unresolved_run(query, run)
    return False
