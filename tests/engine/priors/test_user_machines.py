"""Every search gives the right bounds on a user's machine, or rejects it."""

import functools
import io
import queue
import random
import threading
import time
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from speedcheck.engine.priors import bound, bound_by_phases, table
from speedcheck.model import Dispatch, Fast, InputError, Q, Read, SKt, Step, Stop
from tests.engine.priors.helpers import FunctionMachine

parametrize_searches = pytest.mark.parametrize(
    "search",
    [
        lambda machine: bound("1", "kt", machine=machine).interval,
        lambda machine: bound("1", "kt", machine=machine, confidence=0.9).interval,
        lambda machine: table(1, "kt", machine=machine)["1"],
        lambda machine: bound_by_phases("1", "kt", machine=machine, phases=30).interval,
        lambda machine: SKt(Fast(machine, None)).bounds("1"),
    ],
    ids=["bound", "sampled", "table", "phases", "Fast"],
)


class FirstTuple(NamedTuple):
    value: int


class SecondTuple(NamedTuple):
    value: int


@dataclass(frozen=True)
class AlwaysEqualState:
    value: int = field(compare=False)


class SequenceMachine:
    """Visits `states` in order, distinguished by `repr`, and then prints 1."""

    def __init__(self, states):
        self.state_reprs = [repr(state) for state in states]
        self.states = states

    def start(self):
        """Return a list that holds the first of `states`."""
        return [self.states[0]]

    def step(self, state):
        """Return a step to the successor of the value in `state`, or one that prints 1."""
        index = self.state_reprs.index(repr(state[0])) + 1
        return Step([self.states[index]]) if index < len(self.states) else Step(Stop.HALTED, "1")


@parametrize_searches
@pytest.mark.parametrize(
    "states",
    [
        [1, True, 1.0],
        [0.0, -0.0, 0],
        [FirstTuple(0), SecondTuple(0), (0,)],
        [AlwaysEqualState(0), AlwaysEqualState(1), AlwaysEqualState(2)],
    ],
)
def test_states_that_compare_equal_are_distinguished(search, states):
    assert Q(1, 3) in search(SequenceMachine(states))


def step_with_late_mutation(state):
    """Return the event in `state`, mutating the state that both branches of read 8 share."""
    if isinstance(state, tuple):
        state[1]["cells"].append(0)
        return Step(Stop.HALTED, "1")
    if state < 7:
        return Read(Step(Stop.HALTED), Step(state + 1))
    shared_state = (0, {"cells": []})
    return Read(Step(shared_state), Step(shared_state))


class AttributeMachine:
    """An impure machine that counts its steps in an attribute."""

    def start(self):
        """Return the initial state, 0."""
        return 0

    def step(self, state):
        """Increment `call_count`, and return a step that prints 1 on the fifth call."""
        self.call_count = getattr(self, "call_count", 0) + 1
        return Step(Stop.HALTED, "1") if self.call_count == 5 else Step(0)


def make_closure_step():
    """Return an impure step function that counts its calls in a closure."""
    call_count = 0

    def step_with_counter(state):
        """Increment `call_count`, and return a step that prints 1 on the fifth call."""
        nonlocal call_count
        call_count += 1
        return Step(Stop.HALTED, "1") if call_count == 5 else Step(0)

    return step_with_counter


HISTORY = []


def step_with_global(state):
    """Append `state` to the global `HISTORY`, and return a step that prints nothing."""
    HISTORY.append(state)
    return Step(0)


@parametrize_searches
@pytest.mark.parametrize(
    ("make_machine", "message_pattern"),
    [
        (lambda: FunctionMachine(step_with_late_mutation), "mutates its state"),
        (AttributeMachine, "self.call_count"),
        (lambda: Dispatch({"1": AttributeMachine()}), "count"),
        (lambda: FunctionMachine(make_closure_step()), "`call_count`"),
        (lambda: FunctionMachine(step_with_global), "HISTORY"),
        (lambda: FunctionMachine(lambda _: Step(random.random() < 1e-9)), "random"),
        (lambda: FunctionMachine(lambda _: Step(random.Random().random() < 1e-9)), "seed"),
        (lambda: FunctionMachine(lambda _: Step(np.random.default_rng().random())), "urandom"),
        (lambda: FunctionMachine(lambda _: Step(time.time() < 0)), "time"),
    ],
)
def test_impure_machine_is_rejected(search, make_machine, message_pattern):
    with pytest.raises(InputError, match=f"not pure.*{message_pattern}"):
        search(make_machine())


def make_cached_counter(decorator):
    """Return a function that counts its calls in a list cached by `decorator`."""
    get_cells = decorator(lambda: ([],))

    def increment_count():
        get_cells()[0].append(0)
        return len(get_cells()[0])

    return increment_count


def make_thread_local_counter():
    """Return a function that counts its calls in thread-local storage."""
    local = threading.local()

    def increment_count():
        local.call_count = getattr(local, "call_count", 0) + 1
        return local.call_count

    return increment_count


def make_class_counter():
    """Return a function that counts its calls in a class attribute."""

    class Counts:
        pass

    def increment_count(name="total"):
        setattr(Counts, name, getattr(Counts, name, 0) + 1)
        return getattr(Counts, name)

    return increment_count


def make_stream_counter():
    """Return a function that counts its calls by the position of a stream."""
    stream = io.StringIO("12345")
    return lambda: int(stream.read(1))


def make_queue_counter():
    """Return a function that counts its calls by the size of a queue."""
    items = queue.SimpleQueue()

    def increment_count():
        items.put(0)
        return items.qsize()

    return increment_count


def make_context_counter():
    """Return a function that counts its calls in a context variable."""
    call_count = ContextVar("call_count", default=0)

    def increment_count():
        call_count.set(call_count.get() + 1)
        return call_count.get()

    return increment_count


@pytest.mark.parametrize(
    "make_counter",
    [
        lambda: make_cached_counter(functools.cache),
        lambda: make_cached_counter(functools.lru_cache(8)),
        make_thread_local_counter,
        make_class_counter,
        make_stream_counter,
        make_queue_counter,
        make_context_counter,
    ],
)
def test_state_hidden_in_a_library_object_is_rejected(make_counter):
    increment_count = make_counter()
    machine = FunctionMachine(
        lambda _: Step(Stop.HALTED, "1") if increment_count() == 5 else Step(0)
    )
    with pytest.raises(InputError, match="not pure"):
        bound("1", "kt", machine=machine)


@pytest.mark.parametrize("decorator", [functools.cache, functools.lru_cache(2)])
def test_unchanged_cached_lists_and_dispatch_tables_are_accepted(decorator):
    list_successors = decorator(lambda state: [state + 1])
    path = Path("directory", "name")

    @functools.singledispatch
    def step_any_state(state):
        raise TypeError(state)

    @step_any_state.register
    def step_integer(state: int):
        is_final = state == len(path.parts) + 1
        return Step(Stop.HALTED, "1") if is_final else Step(list_successors(state)[0])

    assert Q(1, 4) in bound("1", "kt", machine=FunctionMachine(step_any_state)).interval


@functools.cache
def draw_seeded_bit(seed):
    """Return the first bit of a generator seeded with `seed`."""
    return random.Random(seed).getrandbits(1)


@parametrize_searches
def test_caches_and_seeded_generators_are_accepted(search):
    def step_with_seeded_draw(state):
        draw_seeded_bit(state)
        return Step(Stop.HALTED, "1") if state == 3 else Step(state + 1)

    assert Q(1, 4) in search(FunctionMachine(step_with_seeded_draw))


def test_cycle_of_mutable_states_is_detected():
    machine = SequenceMachine([0])
    machine.step = lambda state: Step([1 - state[0]])
    assert bound("1", "solomonoff", machine=machine).upper == 0
