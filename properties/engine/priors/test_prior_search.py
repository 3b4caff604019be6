"""The certified bounds contain the exact priors of generated finite and cyclic machines."""

from collections import Counter
from dataclasses import dataclass, field

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from speedcheck import model
from speedcheck.engine.priors import bound, table
from speedcheck.model import Fast, Interval, Q, Read, Step, Stop, strings_up_to
from tests.engine.priors.helpers import FunctionMachine, HashMachine

STEPS_PER_BIT = 100  # Each program prints within its own interval of this many steps.


@st.composite
def generate_table_machines(draw):
    """Generate table machines in which each program prints later than all of its prefixes."""
    programs = draw(st.sets(st.text("01", max_size=4), max_size=8))
    delay_lists = st.lists(st.integers(2, STEPS_PER_BIT - 1), unique=True, max_size=3).map(sorted)
    prints = {}
    for program in sorted(programs):
        times = [STEPS_PER_BIT * len(program) + delay for delay in draw(delay_lists)]
        prints[program] = [(draw(st.sampled_from("01")), time) for time in times]
    return model.TableMachine(prints)


@pytest.mark.parametrize("prior", model.PRIORS)
@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(machine=generate_table_machines(), eps=st.sampled_from([Q(1), Q(1, 10**30)]))
def test_bounds_contain_the_exact_priors_of_finite_machines(prior, machine, eps):
    exact_prior = model.PRIORS[prior](Fast(machine, None))
    result = table(3, prior, eps=eps, machine=machine, workers=1)
    assert result.reached
    for x, interval in result.intervals.items():
        assert exact_prior(x) in interval
        if len(x) == 2:
            assert exact_prior(x) in bound(x, prior, eps=eps, machine=machine).interval


@pytest.mark.parametrize("prior", model.PRIORS)
@settings(max_examples=20, derandomize=True, deadline=None, database=None)
@given(key=st.integers(0, 10**6), key_count=st.integers(2, 30), x=st.text("01", max_size=4))
def test_bounds_equal_the_exact_priors_when_programs_share_states(prior, key, key_count, x):
    machine = HashMachine(key, max_steps=10, key_count=key_count)
    expected = model.PRIORS[prior](Fast(machine, None, x))(x)
    result = bound(x, prior, eps=Q(1, 10**30), machine=machine)
    assert result.lower == expected == result.upper


@dataclass(frozen=True)
class AlwaysEqualState:
    """A state whose `==` ignores `value`."""

    value: int = field(compare=False)


# Several of these compare equal, and their `repr` distinguishes them.
STATES = (0, False, 0.0, -0.0, (0,), (False,), [0], [0.0], AlwaysEqualState(0), AlwaysEqualState(1))
STATE_INDICES = {repr(state): index for index, state in enumerate(STATES)}
NEXT_STATES = st.sampled_from([*STATES, Stop.HALTED])
STEPS = st.builds(Step, NEXT_STATES, st.sampled_from(["", "0", "1"]), st.none())
EVENT_TABLES = st.tuples(*[st.one_of(st.builds(Read, STEPS, STEPS), STEPS)] * len(STATES))
MAX_TIME = 40


def compute_prior_intervals(events, prior_class, max_length):
    """Return bounds on the prior at each string of 1 to `max_length` bits.

    They come from counting runs up to `MAX_TIME`. The machine starts in `STATES[0]`, and
    `events[i]` is its event in `STATES[i]`.
    """
    masses = Counter()
    run_counts = {(0, "", 0): 1}  # by state index, output and program length
    for time in range(1, MAX_TIME + 1):
        next_counts = Counter()
        for (state_index, output, program_length), run_count in run_counts.items():
            event = events[state_index]
            is_read = isinstance(event, Read)
            next_length = program_length + 1 if is_read else program_length
            for step in event if is_read else [event]:
                next_output = output + step.prints
                if step.prints:
                    masses[next_output] += run_count * prior_class.weight(next_length, time)
                if step.state is not Stop.HALTED and len(next_output) < max_length:
                    next_index = STATE_INDICES[repr(step.state)]
                    next_counts[next_index, next_output, next_length] += run_count
        run_counts = next_counts
    unresolved_mass = sum(
        run_count * prior_class.weight(program_length, MAX_TIME)
        for (_, _, program_length), run_count in run_counts.items()
    )
    targets = filter(None, strings_up_to(max_length))
    return {x: Interval(masses[x], masses[x] + unresolved_mass) for x in targets}


@pytest.mark.parametrize("prior", model.PRIORS)
@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(events=EVENT_TABLES, max_work=st.sampled_from([5, 300]))
def test_bounds_agree_with_counted_runs_on_cyclic_machines(prior, events, max_work):
    machine = FunctionMachine(lambda state: events[STATE_INDICES[repr(state)]])
    result = table(3, prior, eps=Q(1, 10**30), machine=machine, max_work=max_work)
    for x, expected in compute_prior_intervals(events, model.PRIORS[prior], 3).items():
        assert result[x].meets(expected), x
