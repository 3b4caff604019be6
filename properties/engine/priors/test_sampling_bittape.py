"""The Monte Carlo kernel matches the model's BitTape on generated programs."""

import random
from collections import Counter

from hypothesis import example, given, settings
from hypothesis import strategies as st

from speedcheck.model import (
    BitTape,
    Q,
    Read,
    Stop,
    assemble,
    run,
)
from speedcheck.model.machines.bittape import INSTRUCTION_BITS
from tests.engine.priors.helpers import (
    compute_kernel_times,
)

MAX_ACTIVE_RUNS = 40  # The model's simulation stops above this number.
MAX_STEPS = 300
MAX_STEPS_WITH_DATA = 45  # in addition to the steps that fetch the code


def compute_model_times(text, x, horizon):
    """Simulate the program `text` on all data, for at most `horizon` steps.

    Returns:
        The probability that it completes `x` at each time, and the last time that was simulated.
    """
    machine = BitTape()
    program = assemble(text)
    probability_by_time = Counter()
    active_runs = {(machine.start(), 0, 0): Q(1)}
    for time in range(1, horizon + 1):
        next_runs = Counter()
        for (state, fetched_count, printed_count), probability in active_runs.items():
            event = machine.step(state)
            branches = list(event) if isinstance(event, Read) else [event]
            if state.pc == len(state.code):
                branches = [event[int(bit)] for bit in program[fetched_count : fetched_count + 1]]
                fetched_count += 1
            remaining_target = x[printed_count:]
            for branch in branches:
                branch_probability = probability / len(branches)
                has_stopped = isinstance(branch.state, Stop)
                if branch.prints == remaining_target:
                    probability_by_time[time] += branch_probability
                elif remaining_target.startswith(branch.prints) and not has_stopped:
                    key = branch.state, fetched_count, printed_count + len(branch.prints)
                    next_runs[key] += branch_probability
        active_runs = next_runs
        if len(active_runs) > MAX_ACTIVE_RUNS:
            break
    return probability_by_time, time


LOOP_FREE_PROGRAMS = st.text("..+>><,", max_size=4)
NESTED_PROGRAMS = st.recursive(
    LOOP_FREE_PROGRAMS,
    lambda inner: st.tuples(inner, inner, inner).map("{0[0]}[{0[1]}]{0[2]}".format),
)
PROGRAMS = st.one_of(st.text("..]]+><,[", max_size=14), NESTED_PROGRAMS.map("{}]".format))


@settings(derandomize=True, deadline=None, max_examples=400)
@given(PROGRAMS, st.integers(0, 2**32), st.integers(1, 8))
@example(">[>.]+[<]]", 0, 8)
@example(">+>+>+>+>+>+>+>+<<<<<<<[>].", 0, 1)  # looks like a drifting cycle, but ends
@example(">+>+>+>+>+>+>+>+[+<].", 0, 1)  # drifts to the left
@example(">>+[<<[.]>[<+>+]+>]", 0, 1)  # changes only what is left of the head
@example(">>>><,,<<[.][,><<]++]", 0, 1)  # changes only which cells are unobserved
@example(">,>,>,>,>,<<<<[+>]+.", 0, 1)
@example(">+.>.]", 0, 70)  # slides the window
def test_kernel_completion_times_match_the_model_except_for_cut_runs(text, seed, target_length):
    rng = random.Random(seed)
    code = "".join(INSTRUCTION_BITS[op] + (rng.choice("01") if op == "," else "") for op in text)
    x = (
        run(BitTape(), code + f"{rng.getrandbits(64):064b}", MAX_STEPS).output[:target_length]
        or "1"
    )
    expected, horizon = compute_model_times(text, x, MAX_STEPS)
    if "," in text:  # the kernel's forks are not merged, so there may be many
        expected, horizon = compute_model_times(
            text, x, min(horizon, len(code) + MAX_STEPS_WITH_DATA)
        )
    actual, was_cut = compute_kernel_times(text, x, horizon)
    assert actual == expected or (was_cut and actual <= expected)
