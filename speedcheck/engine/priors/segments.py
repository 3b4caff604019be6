"""Execution of any machine through `start` and `step` alone, one segment at a time.

A *segment* is a sequence of steps of which only the last may read, print or stop.
"""

from collections.abc import Hashable
from itertools import chain
from typing import Any, Protocol, cast

from speedcheck.model.machines.machine import Machine, Read, Step, Stop, validate_event
from speedcheck.model.machines.purity import GuardedMachine, guard_machine

#: The step limit of the first segment after a read or a print. It doubles with each later one.
FIRST_SEGMENT_STEPS = 4

# A step is assumed to copy the collections in the outer levels of its state.
COPIED_LEVELS = 3
COPIED_ITEMS_PER_STEP = 64  # take as long as one step on a small state
MIN_MEASURED_SEGMENT_STEPS = 64  # a shorter segment is too cheap to be worth measuring
LARGE_STATE_KEY_INTERVAL = 16  # in steps; computing a large state's key takes longer than a step


class Cancellable(Protocol):
    """A computation whose `cancelled` flag another thread may set."""

    cancelled: bool


class BuiltinMachine:
    """The methods of `GuardedMachine` for a built-in `machine`, whose states are their own keys."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine

    def start(self) -> Any:
        """Return the machine's initial state."""
        return self.machine.start()

    def step_with_key(self, state: Any, key: Hashable) -> Step | Read:
        """Return the machine's event in `state`."""
        return self.machine.step(state)

    def compute_key(self, state: Hashable) -> Hashable:
        """Return `state` itself."""
        return state

    def is_same_state(self, first_state: Any, second_state: Any, key: Hashable) -> bool:
        """Return True, because built-in states that share `key` are indistinguishable."""
        return True


type KeyedMachine = GuardedMachine | BuiltinMachine
"""A machine that gives each state a hashable key."""


def make_keyed_machine(machine: Machine) -> KeyedMachine:
    """Return a wrapper of `machine` for `run_segment`. Raise `InputError` if it is invalid."""
    machine = guard_machine(machine)
    return machine if isinstance(machine, GuardedMachine) else BuiltinMachine(machine)


def run_segment(
    machine: KeyedMachine,
    state: Any,
    key: Hashable,
    max_steps: int,
    search: Cancellable | None = None,
) -> tuple[int, tuple[Step, ...]]:
    """Step `machine` from `state`, whose key is `key`, until it reads, prints or stops.

    The segment also ends after `max_steps`, or once `search` is cancelled. Its states are compared
    with the first, so consecutive segments with doubling limits perform Brent's cycle detection.

    Returns:
        The number of steps, and the branches of the last step: two if it reads, none if the run
        is in a silent cycle, and otherwise one.

    Raises:
        InputError: If the machine is not pure, or returns an invalid event.
    """
    first_state = state
    first_key = key
    first_hash = hash(key)
    key_interval = 1
    if max_steps >= MIN_MEASURED_SEGMENT_STEPS and key is state and _estimate_step_cost(key) > 1:
        # The first state is immutable and no other is reused, so a mutation cannot affect a bound.
        key_interval = LARGE_STATE_KEY_INTERVAL
    step_count = 0
    while True:
        event = machine.step_with_key(state, key)
        step_count += 1
        if not isinstance(event, Step):
            return step_count, cast(Read, validate_event(event))
        state = event.state
        if event.prints != "" or type(state) is Stop:
            return step_count, (event,)
        if step_count % key_interval:
            key = state  # This skips the check for mutation.
        else:
            key = machine.compute_key(state)
            has_same_hash = hash(key) == first_hash
            if has_same_hash and _is_repeated(machine, first_state, first_key, state, key):
                return step_count, ()
        if step_count == max_steps or (search is not None and search.cancelled):
            return step_count, (event,)


def estimate_segment_cost(key: Hashable, max_steps: int) -> int:
    """Return the estimated time of `max_steps` from the state with `key`, in first segments."""
    cost = max_steps // FIRST_SEGMENT_STEPS
    if max_steps < MIN_MEASURED_SEGMENT_STEPS:
        return cost
    return cost * _estimate_step_cost(key)


def _estimate_step_cost(key: Hashable) -> int:
    """Return the estimated time of a step from the state with `key`, where a small one takes 1."""
    item_count = 0
    values: list[Any] = [key]
    for _ in range(COPIED_LEVELS):
        collections = [value for value in values if isinstance(value, tuple | frozenset)]
        values = list(chain.from_iterable(collections))
        item_count += len(values)
    return 1 + item_count // COPIED_ITEMS_PER_STEP


def _is_repeated(
    machine: KeyedMachine, first_state: Any, first_key: Hashable, state: Any, key: Hashable
) -> bool:
    """Return True if `state` is known to be indistinguishable from `first_state`."""
    try:
        return key == first_key and machine.is_same_state(first_state, state, first_key)
    except RecursionError:  # The keys are too deep for ==. Missing a cycle is sound.
        return False
