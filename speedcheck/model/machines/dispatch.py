"""The machine of Theorem 2.1, whose header selects the machine for the rest of the input."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from speedcheck.model.errors import InputError
from speedcheck.model.machines.machine import (
    Machine,
    Read,
    Step,
    Stop,
    lift_event,
    step_machine,
    validate_machine,
)
from speedcheck.model.strings import convert_keys, is_prefix_free

__all__ = ["Dispatch"]


@dataclass(frozen=True)
class Dispatch:
    """A machine that reads a header, one bit per step, and then runs `machines[header]`.

    It is stuck on an input that does not begin with a header.

    Args:
        machines: The machine for each header. The headers must be prefix-free.
    """

    machines: Mapping[str, Machine]

    def __post_init__(self) -> None:
        machines = convert_keys("machines", self.machines, "{'0': BitTape(), '1': Decoder(KT())}")
        if not machines or not is_prefix_free(machines):
            raise InputError(f"the headers must be nonempty and prefix-free, got {list(machines)}")
        for machine in machines.values():
            validate_machine(machine)
        object.__setattr__(self, "machines", frozendict(machines))

    def start(self) -> Any:
        """Return the state at time 0."""
        return self._create_state_after("")

    def step(self, state: tuple[str, Any]) -> Step | Read:
        """Return the next step from `state`: the header so far, and its machine's state."""
        header, inner_state = state
        if header not in self.machines:
            return Read(
                Step(self._create_state_after(header + "0")),
                Step(self._create_state_after(header + "1")),
            )
        event = step_machine(self.machines[header], inner_state)
        return lift_event(event, lambda step: (header, step.state))

    def _create_state_after(self, prefix: str) -> Any:
        """Return the state after reading `prefix`, of which no proper prefix is a header."""
        if prefix in self.machines:
            return prefix, self.machines[prefix].start()
        if any(header.startswith(prefix) for header in self.machines):
            return prefix, None
        return Stop.STUCK
