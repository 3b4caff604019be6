"""The branch-and-bound kernel matches the model's BitTape on programs too long for FAST."""

import random

from hypothesis import example, given, settings
from hypothesis import strategies as st

from speedcheck.model import BitTape, Read, Stop, assemble
from tests.engine.priors.helpers import (
    trace_kernel,
)


def trace_model(text, seed, max_steps=600):
    """Run the program `text` on the model's BitTape, with data from `seed`, within `max_steps`.

    Returns:
        The current cell before each instruction, and (bit, program length, time) for each print.
    """
    machine = BitTape()
    rng = random.Random(seed)
    code_bits = list(assemble(text))
    state = machine.start()
    cells = []
    prints = []
    program_length = 0
    for time in range(1, max_steps):
        is_fetch = state.pc == len(state.code)
        if is_fetch and not code_bits:
            break
        if not is_fetch:
            cells.append(state.cell)
        step = machine.step(state)
        if isinstance(step, Read):
            input_bit = code_bits.pop(0) if is_fetch else rng.choice("01")
            step = step[int(input_bit)]
            program_length += 1
        if step.prints:
            prints.append((int(step.prints), program_length, time))
        state = step.state
        if isinstance(state, Stop):
            break
    return cells, prints


LOOP_FREE_PROGRAMS = st.text(".++>>><,", max_size=4)
NESTED_PROGRAMS = st.recursive(
    LOOP_FREE_PROGRAMS,
    lambda inner: st.tuples(inner, inner, inner).map("{0[0]}[{0[1]}]{0[2]}".format),
    max_leaves=12,
)


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(NESTED_PROGRAMS.map("{}.]".format), st.integers(0, 3))
@example(">[>.]+[<]]", 0)  # a hole that is filled in later
@example(">+>+>+>+>+>+>+>+<<<<<<<[>].]", 0)  # looks like a drifting cycle, but ends
@example(">+>+>+>+>+>+>+>+[+<].]", 0)  # drifts to the left
@example(">+[>>+>+[++><<]>].]", 0)  # changes only what is left of the head
@example(">>>><,,<<[.][,><<]++]", 0)  # changes only which cells are unobserved
@example(">+.>.]", 0)  # slides the window
def test_kernel_matches_the_model_in_output_and_time(text, seed):
    """No rule drops a run that would print, and none miscounts its steps."""
    cells, prints = trace_model(text, seed)
    if prints:
        run, resolved_mass, cut_mass = trace_kernel(text, cells, [bit for bit, _, _ in prints])
        _, program_length, time = prints[-1]
        assert resolved_mass or (cut_mass and run["has_slid"])
        if not cut_mass:
            extra_hole_bits = program_length - run["program_length"]
            assert time - run["time"] == extra_hole_bits >= 0
            assert run["hole_count"] or not extra_hole_bits
