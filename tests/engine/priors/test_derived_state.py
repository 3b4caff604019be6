"""A state may cache a value that it derives from its fields."""

from dataclasses import dataclass
from functools import cached_property

import pytest

from speedcheck.engine.priors import bound
from speedcheck.model import InputError, Q, Step, Stop


@dataclass(frozen=True)
class CounterState:
    step_count: int

    @cached_property
    def next_count(self):
        """The step count of the next state."""
        return self.step_count + 1

    @cached_property
    def visits(self):
        """A mutable list, initially empty."""
        return []


class CountingMachine:
    def start(self):
        """Return the state with a step count of 0."""
        return CounterState(0)

    def step(self, state):
        """Return a step that increments the count in `state`, or prints 1 once it is 3."""
        return (
            Step(Stop.HALTED, "1")
            if state.step_count == 3
            else Step(CounterState(state.next_count))
        )


class VisitingMachine(CountingMachine):
    def step(self, state):
        """Append to the `visits` of `state`, and return a step that prints 1 on the fourth."""
        state.visits.append(0)
        return Step(Stop.HALTED, "1") if len(state.visits) == 4 else Step(state)


def test_cached_number_is_not_a_mutation():
    assert Q(1, 4) in bound("1", "kt", machine=CountingMachine()).interval


def test_mutated_cached_list_is_rejected():
    with pytest.raises(InputError, match="mutates its state"):
        bound("1", "kt", machine=VisitingMachine())
