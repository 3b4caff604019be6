"""Mixed-input machines, which read an agent's actions as well as their program."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from speedcheck.model.errors import InputError
from speedcheck.model.machines.machine import Read, Step, Stop, validate_machine
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import describe_value, validate_integer

__all__ = ["MixedMachine", "ReadAction", "WithActions"]


class ReadAction(NamedTuple):
    """One unit of time that reads an action bit."""

    zero: Step  #: The step if the bit is 0.
    one: Step  #: The step if the bit is 1.


class MixedMachine(Protocol):
    """A machine whose steps may also read actions."""

    def start(self) -> Any:
        """Return the state at time 0."""

    def step(self, state: Any, /) -> Step | Read | ReadAction:
        """Return the next step from `state`, without modifying it."""


@dataclass(frozen=True)
class WithActions:
    """The monotone machine that results from fixing the actions of a mixed-input machine.

    It is stuck when it reads past the end of `actions`, or reads an action of a later cycle than
    the percept that it is printing. The second rule makes its priors chronological.

    Args:
        machine: The mixed-input machine.
        actions: The bits of all the actions, concatenated.
        action_bits: The number of bits in one action.
        percept_bits: The number of bits in one percept.
        clairvoyant: Whether to omit the second rule, which gives the thesis's definition.
    """

    machine: MixedMachine
    actions: str
    action_bits: int
    percept_bits: int
    clairvoyant: bool

    def __init__(
        self,
        machine: MixedMachine,
        actions: Bits,
        action_bits: int = 1,
        percept_bits: int = 1,
        clairvoyant: bool = False,
    ) -> None:
        vars(self).update(
            machine=validate_machine(machine),  # type: ignore[arg-type]
            actions=bits(actions),
            action_bits=validate_integer("action_bits", action_bits, min_value=1),
            percept_bits=validate_integer("percept_bits", percept_bits, min_value=1),
            clairvoyant=clairvoyant,
        )

    def start(self) -> tuple[Any, int, int]:
        """Return the state at time 0."""
        return self.machine.start(), 0, 0

    def step(self, state: tuple[Any, int, int]) -> Step | Read:
        """Return the next step from `state`: the inner state, action bits read and bits printed."""
        inner_state, read_count, print_count = state
        event = self.machine.step(inner_state)
        if isinstance(event, ReadAction):
            is_future_action = read_count // self.action_bits > print_count // self.percept_bits
            if read_count == len(self.actions) or (is_future_action and not self.clairvoyant):
                return Step(Stop.STUCK)
            event = event[int(self.actions[read_count])]
            read_count += 1
        if isinstance(event, Read):
            return Read(
                _add_counts(event.zero, read_count, print_count),
                _add_counts(event.one, read_count, print_count),
            )
        return _add_counts(event, read_count, print_count)


def _add_counts(step: Step, read_count: int, print_count: int) -> Step:
    """Return `step` with the state (inner state, `read_count`, `print_count` after the step).

    A step that stops is unchanged. Anything but a `Step` raises `InputError`.
    """
    if not isinstance(step, Step):
        raise InputError(
            "a machine's step must return a Step, or a Read or ReadAction of two, "
            f"got {describe_value(step)}"
        )
    if isinstance(step.state, Stop):
        return step
    # An invalid `prints` is reported by the caller that runs the machine.
    return Step((step.state, read_count, print_count + (1 if step.prints else 0)), step.prints)
