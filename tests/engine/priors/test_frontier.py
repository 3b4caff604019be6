"""The best-first search of an interpreted machine agrees with the literal model."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from speedcheck.engine.priors import bound, table
from speedcheck.engine.priors.branch_and_bound import frontier, frontier_deepening
from speedcheck.engine.priors.branch_and_bound.base import Targets
from speedcheck.engine.priors.branch_and_bound.estimator import create_search, has_kernel
from speedcheck.engine.priors.segments import estimate_segment_cost
from speedcheck.model import (
    PRIORS,
    BitTape,
    Fast,
    InputError,
    Interval,
    M,
    MixedBitTape,
    Q,
    Read,
    Step,
    Stop,
    WithActions,
    strings_up_to,
)
from tests.engine.priors.helpers import FunctionMachine, HashMachine, InterpretedBitTape

parametrize_priors = pytest.mark.parametrize("prior", PRIORS)
TINY_EPS = Q(1, 10**30)


def assert_table_is_exact(result, machine, prior):
    """Assert that each interval of the table `result` is the point `prior` of literal FAST."""
    exact_prior = PRIORS[prior](Fast(machine, None))
    for x, interval in result.items():
        assert interval.lower == exact_prior(x) == interval.upper, x


@parametrize_priors
@pytest.mark.parametrize("key", range(1, 6))
def test_merged_runs_give_the_exact_prior(prior, key):
    machine = HashMachine(key, max_steps=12, key_count=11)
    assert_table_is_exact(table(3, prior, eps=TINY_EPS, machine=machine), machine, prior)


@parametrize_priors
def test_bounds_contain_the_exact_prior_at_every_update(prior, monkeypatch):
    monkeypatch.setattr(frontier, "MIN_UPDATE_WORK", 1)
    machine = HashMachine(4, max_steps=14, key_count=101)
    exact_prior = PRIORS[prior](Fast(machine, None))
    for targets in Targets("", 2), Targets("010"), Targets("1", 1):
        updates = list(
            frontier.Frontier(
                create_search(machine, PRIORS[prior], targets), math.inf
            ).iterate_sums()
        )
        assert len(updates) > 5
        for resolved_mass, unresolved_mass in updates:
            for index in range(1 if targets.stem else 2, targets.size):
                expected = exact_prior(targets.get_string(index))
                assert 0 <= expected - resolved_mass[index] <= unresolved_mass[index]


@parametrize_priors
@pytest.mark.parametrize("worker_count", [1, 3])
def test_search_below_a_full_frontier_gives_the_exact_prior(prior, worker_count, monkeypatch):
    monkeypatch.setattr(frontier_deepening, "MAX_FRONTIER_BYTES", 60_000)
    monkeypatch.setattr(frontier_deepening, "MAX_GROUP_BYTES", 20_000)
    monkeypatch.setattr(frontier_deepening, "RUNS_PER_GROUP", 2)
    monkeypatch.setattr(frontier_deepening, "SLICE_WORK", 10)
    machine = HashMachine(4, max_steps=14)
    first_frontier = frontier.Frontier(
        create_search(machine, PRIORS[prior], Targets("", 3)), 60_000
    )
    list(first_frontier.iterate_sums())
    assert first_frontier.is_full()
    result = table(3, prior, eps=TINY_EPS, machine=machine, workers=worker_count)
    assert_table_is_exact(result, machine, prior)


class CountingExecutor(ThreadPoolExecutor):
    """An executor that counts its tasks in `task_count`."""

    task_count = 0

    def submit(self, function, *arguments):
        """Increment `task_count`, and return the future of `function(*arguments)`."""
        self.task_count += 1
        return super().submit(function, *arguments)


@parametrize_priors
def test_search_that_moves_to_an_executor_gives_the_exact_prior(prior, monkeypatch):
    monkeypatch.setattr(frontier_deepening, "MAX_WORK_BEFORE_EXECUTOR", 20)
    machine = HashMachine(4, max_steps=14)
    with CountingExecutor(2) as executor:
        result = table(3, prior, eps=TINY_EPS, machine=machine, executor=executor)
    assert executor.task_count
    assert_table_is_exact(result, machine, prior)


@parametrize_priors
def test_bounds_on_interpreted_bittape_overlap_those_of_the_kernel(prior):
    result = table(2, prior, eps=TINY_EPS, machine=InterpretedBitTape(), max_work=5000)
    expected = table(2, prior, eps=0.5)
    assert all(result[x].meets(expected[x]) for x in strings_up_to(2))


@dataclass(frozen=True)
class ParityState:
    """The number of bits read, and the parity of their sum."""

    read_count: int
    parity: int


@pytest.mark.parametrize(
    ("make_state", "get_fields"),
    [
        (lambda *fields: fields, tuple),
        (lambda *fields: list(fields), tuple),
        (ParityState, lambda state: (state.read_count, state.parity)),
    ],
    ids=["tuple", "list", "dataclass"],
)
def test_parity_of_60_bits_has_exact_bounds_in_under_1000_steps(make_state, get_fields):
    def step_parity_machine(state):
        """Return the event in `state` of a machine that prints the parity of 60 input bits."""
        read_count, parity = get_fields(state) if state else (0, 0)
        if read_count == 60:
            return Step(Stop.HALTED, str(parity))
        return Read(*(Step(make_state(read_count + 1, parity ^ bit)) for bit in (0, 1)))

    result = bound("1", "kt", eps=TINY_EPS, machine=FunctionMachine(step_parity_machine))
    assert result.interval == Interval.of(Q(1, 2 * 61))
    assert result.work < 1000


@pytest.mark.parametrize(
    "states", [(1, True), (0.0, -0.0), ((1,), (True,)), (frozenset([0, 8]), frozenset([8, 0]))]
)
def test_equal_but_distinguishable_states_are_not_merged(states):
    state_reprs = tuple(map(repr, states))

    def step_selector(state):
        """Return a read that selects one of `states`, or print the index of that in `state`."""
        if state == 0:
            return Read(Step(("selected", states[0])), Step(("selected", states[1])))
        return Step(Stop.HALTED, str(state_reprs.index(repr(state[1]))))

    assert bound("1", M, machine=FunctionMachine(step_selector)).interval == Interval.of(Q(1, 2))


def test_run_that_reads_forever_does_not_block_the_other_runs():
    def step_reader(state):
        """Return the event in `state` of a machine that prints 1 after reading 0 and nine 1s.

        If its first bit is 1, it reads forever.
        """
        if state == "reading":
            return Read(Step(state), Step(state))
        if state == 0:
            return Read(Step(1), Step("reading"))
        return Read(Step(Stop.HALTED), Step(state + 1, "1" if state == 9 else ""))

    result = bound("1", M, machine=FunctionMachine(step_reader), max_work=20_000)
    assert (result.lower, result.upper) == (Q(1, 1024), Q(513, 1024))


def test_long_cycle_of_large_states_is_dropped():
    def rotate_tape(tape):
        """Return a step that creates a tape of 101 cells, or rotates `tape` by one cell."""
        return Step((*tape[1:], tape[0]) if tape else tuple(range(101)))

    assert bound("1", M, machine=FunctionMachine(rotate_tape), max_work=20_000).upper == 0


def test_unchecked_mutation_in_a_long_silent_segment_leaves_the_bound_exact():
    def step_large_state(state):
        """Return the next step, which prints 1 at time 200. At time 100 it clears `state`."""
        step_count, tape = state or (0, (0,) * 1000)
        if isinstance(state, list):
            state.clear()
        next_state = [step_count + 1, tape] if step_count == 99 else (step_count + 1, tape)
        return Step(Stop.HALTED, "1") if step_count == 200 else Step(next_state)

    result = bound("1", "kt", machine=FunctionMachine(step_large_state))
    assert result.lower == result.upper == Q(1, 201)


def test_empty_program_that_prints_at_time_one_has_its_literal_weight():
    machine = FunctionMachine(lambda state: Step(Stop.HALTED, "1"))
    assert_table_is_exact(table(1, machine=machine), machine, "fast")


def test_deeply_nested_state_is_supported():
    def step_nested_machine(state):
        """Return a step to a deep linked list, or one that prints 1 if `state` is that list."""
        if state:
            return Step(Stop.HALTED, "1")
        for _ in range(300_000):
            state = (0, state)
        return Step(state)

    result = bound("1", "kt", machine=FunctionMachine(step_nested_machine))
    assert result.interval == Interval.of(Q(1, 2))


def test_timeout_returns_during_a_slow_step():
    def step_slowly(state):
        """Return a step that prints 1, after a delay."""
        time.sleep(0.5)
        return Step(Stop.HALTED, "1")

    result = bound("1", machine=FunctionMachine(step_slowly), seconds=0.01)
    assert (result.lower, result.upper) == (0, 1)


@pytest.mark.parametrize("event", [None, (0, "1"), Read(Step(0), 0), Step(0, "2")])
@pytest.mark.parametrize("confidence", [None, 0.9])
def test_invalid_event_is_rejected(event, confidence):
    with pytest.raises(InputError, match="step"):
        bound("1", machine=FunctionMachine(lambda state: event), confidence=confidence)


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_replacement_by_an_equal_value_is_rejected_although_it_is_undone(confidence):
    flags = [1]

    def step_with_late_change(step_count):
        """Return the next step, which prints 1 at `step_count` 510.

        It sets `flags[0]` to True at `step_count` 500, and to 1 otherwise.
        """
        flags[0] = True if step_count == 500 else 1
        return Step(Stop.HALTED, "1") if step_count == 510 else Step(step_count + 1)

    with pytest.raises(InputError, match="`flags`"):
        bound("1", M, machine=FunctionMachine(step_with_late_change), confidence=confidence)


def test_segment_cost_grows_with_its_steps_and_with_the_size_of_its_state():
    assert estimate_segment_cost((0,), 4) == 1
    assert estimate_segment_cost((0,), 64) == 16
    assert estimate_segment_cost((0, (1,) * 640), 64) == 16 * 11


class NamedBitTape(BitTape):
    """A subclass of BitTape that overrides no method."""

    name = "named"


class DelegatingMachine:
    """A wrapper whose methods are those of `machine`."""

    def __init__(self, machine):
        self.start = machine.start
        self.step = machine.step


@pytest.mark.parametrize("machine", [NamedBitTape(), DelegatingMachine(BitTape())])
@pytest.mark.parametrize("confidence", [None, 0.9])
def test_machine_with_the_methods_of_bittape_uses_the_kernel(machine, confidence):
    options = {"eps": 0.1, "workers": 1, "confidence": confidence}
    assert bound("01", machine=machine, **options).work == bound("01", **options).work


@pytest.mark.parametrize("make_machine", [BitTape, lambda: WithActions(MixedBitTape(), "1")])
def test_methods_assigned_to_a_builtin_machine_are_searched(make_machine):
    def step_selector(state):
        """Return a read that selects 1 or True, or print whether `state` is True."""
        return Step(Stop.HALTED, str(int(state is True))) if state else Read(Step(1), Step(True))

    machine = make_machine()
    vars(machine).update(start=lambda: 0, step=step_selector)
    assert bound("1", M, machine=machine, max_work=1000).interval == Interval.of(Q(1, 2))


def test_kernel_applies_only_if_both_methods_are_unchanged():
    restarted_machine = DelegatingMachine(BitTape())
    restarted_machine.start = lambda: BitTape().start()._replace(cell=1)
    assert not has_kernel(restarted_machine)
    assert not has_kernel(InterpretedBitTape())
    assert not has_kernel(WithActions(BitTape(), "1"))
    assert has_kernel(WithActions(DelegatingMachine(MixedBitTape()), "1"))
