"""The protocol of a monotone machine, and the execution of one on a given input."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Protocol, runtime_checkable

from speedcheck.model.errors import InputError
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import validate_integer


class Stop(StrEnum):
    """Why a run ended. A machine itself may enter `HALTED` or `STUCK`, as its last state."""

    #: The run reached its step limit.
    RUNNING = "running"
    #: The machine halted.
    HALTED = "halted"
    #: The machine tried to read past the end of the program.
    NEEDS_INPUT = "needs-input"
    #: The machine will never read, print or halt again.
    STUCK = "stuck"


class Step(NamedTuple):
    """One unit of time in which the machine reads no input."""

    #: The state after the step.
    state: Any
    #: The bit that the step prints: "0", "1", or "" for none.
    prints: str = ""
    #: If `state` is a `Stop`, the final configuration, where it differs from the previous one.
    final: Any = None


class Read(NamedTuple):
    """One unit of time in which the machine reads one bit of input."""

    #: The step that it takes if the bit is 0.
    zero: Step
    #: The step that it takes if the bit is 1.
    one: Step


@runtime_checkable
class Machine(Protocol):
    """A monotone machine: an initial state and a pure transition function.

    A state may be any value. `start` and `step` must be deterministic, and must change neither the
    state nor anything outside it. Every search checks this at each step, and raises `InputError`.

    >>> class Echo:
    ...     def start(self):
    ...         return None
    ...     def step(self, state):
    ...         return Read(zero=Step(state, "0"), one=Step(state, "1"))
    >>> run(Echo(), "011").output
    '011'
    """

    def start(self) -> Any:
        """Return the state at time 0."""

    def step(self, state: Any, /) -> Step | Read:
        """Return what the machine does in the next unit of time, from `state`."""


def validate_machine(machine: Machine) -> Machine:
    """Return `machine`. Raise `InputError` if it is not an instance of `Machine`."""
    if not isinstance(machine, Machine):
        raise InputError(
            f"machine must be an object with start() and step(state), such as BitTape(), "
            f"got {machine!r}"
        )
    if isinstance(machine, type):
        raise InputError(
            f"machine must be an object with start() and step(state), got a class: "
            f"write {machine.__name__}()"
        )
    return machine


def get_printed_bit(step: Step) -> str:
    """Return the bit that `step` prints. Raise `InputError` if it is not "0" or "1"."""
    if step.prints not in ("0", "1"):
        raise InputError(f"a step may print '0', '1' or '', got {step.prints!r}")
    return step.prints


def step_machine(machine: Machine, state: Any) -> Step | Read:
    """Return `machine.step(state)`. Raise `InputError` if it is not a `Step` or a valid `Read`."""
    event = machine.step(state)
    # Most events are steps, for which a second call would be a large part of the cost.
    return event if isinstance(event, Step) else validate_event(event)


def validate_event(event: Any) -> Step | Read:
    """Return `event`. Raise `InputError` if it is not a `Step`, or a `Read` of two."""
    if isinstance(event, Step):
        return event
    if isinstance(event, Read) and isinstance(event.zero, Step) and isinstance(event.one, Step):
        return event
    raise InputError(f"a machine's step must return a Step, or a Read of two, got {event!r}")


def lift_event(event: Step | Read, wrap_state: Callable[[Step], Any]) -> Step | Read:
    """Return an inner machine's `event` with each next state replaced by `wrap_state(step)`.

    A step that stops is unchanged.
    """

    def lift_step(step: Step) -> Step:
        return step if isinstance(step.state, Stop) else Step(wrap_state(step), step.prints)

    if isinstance(event, Read):
        return Read(lift_step(event.zero), lift_step(event.one))
    return lift_step(event)


@dataclass(frozen=True)
class Run:
    """The result of running a machine on one input."""

    #: The bits that were printed.
    output: str
    #: For each printed bit, the number of bits read and the time at which it was printed.
    prints: tuple[tuple[int, int], ...]
    #: Why the run ended.
    stop: Stop
    #: The number of bits read.
    read: int
    #: The number of steps taken.
    time: int
    #: The final configuration.
    state: Any = field(repr=False, compare=False)


def run(machine: Machine, program: Bits, steps: int = 10_000) -> Run:
    """Run `machine` from its initial state on the bits of `program`, for at most `steps` steps.

    Each state is stepped once and none is compared, so the result defines the machine's behaviour.

    Raises:
        InputError: If an argument is invalid, or the machine returns an invalid event.
    """
    if not hasattr(machine, "step") or isinstance(machine, type):
        validate_machine(machine)
    program = bits(program)
    steps = validate_integer("steps", steps)
    state = machine.start()
    stop = Stop.RUNNING
    read_count = 0
    time = 0
    output = []
    prints = []
    while time < steps:
        step = step_machine(machine, state)
        if isinstance(step, Read):
            if read_count == len(program):
                stop = Stop.NEEDS_INPUT
                break
            step = step.one if program[read_count] == "1" else step.zero
            read_count += 1
        time += 1
        if step.prints != "":
            output.append(get_printed_bit(step))
            prints.append((read_count, time))
        if isinstance(step.state, Stop):
            stop = step.state
            if step.final is not None:
                state = step.final
            break
        state = step.state
    return Run("".join(output), tuple(prints), stop, read_count, time, state)
