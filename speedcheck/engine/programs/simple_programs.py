"""Programs that are followed outside the kernel: the copy program, and a user's known programs."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import ceil, log2

from speedcheck.model.machines.bittape import BitTape, MixedBitTape, State, assemble
from speedcheck.model.machines.machine import Read, Stop
from speedcheck.model.machines.mixed import ReadAction
from speedcheck.model.priors import Prior, SFast, SKt

COPY_PROGRAM_TEXT = ",.]"
#: The steps that a known program may take between two prints.
MAX_KNOWN_PROGRAM_STEPS = 100_000


def build_copy_program(x: str) -> str:
    """Return the bits that `,.]` has read when it prints the last bit of the nonempty `x`."""
    return assemble(f",{x[0]}.]{x[1:]}" if len(x) > 1 else f",{x}.")


def compute_copy_cost(bit_count: int, *, is_mixed_input: bool = False) -> tuple[int, int]:
    """Return the length and the time with which `,.]` prints any `bit_count` ≥ 1 bits.

    On mixed-input BitTape, its code is one bit longer.
    """
    # The code has 8 bits. Each output bit takes one input bit, and a read, a print and a jump.
    # The first bit is printed before `]` is fetched.
    length, time = (7, 8) if bit_count == 1 else (bit_count + 8, 3 * bit_count + 7)
    extra_code_bits = 1 if is_mixed_input else 0
    return length + extra_code_bits, time + extra_code_bits


def compute_log2_program_weight(prior: type[Prior], length: int, time: int) -> float:
    """Return log₂ `prior.weight(length, time)`, in constant time."""
    if prior is SFast:
        return 1 - 2 * length - ceil(log2(time))
    return -length - log2(time) if prior is SKt else -length


@dataclass(frozen=True)
class KnownProgram:
    """One program that the model's machine runs. It is immutable, so undo keeps the old value."""

    text: str
    bits: str
    machine: BitTape | MixedBitTape
    state: State
    length: int = 0
    time: int = 0
    action_index: int = 0

    @classmethod
    def parse_program(cls, text: str, *, is_mixed_input: bool) -> KnownProgram:
        """Return the program with this BitTape `text` or these bits, before its first step.

        If `is_mixed_input`, its machine is mixed-input BitTape.
        """
        machine = MixedBitTape() if is_mixed_input else BitTape()
        return cls(text, assemble(text, mixed=is_mixed_input), machine, machine.start())

    def print_next_bit(
        self, get_action_bit: Callable[[int], int | None]
    ) -> tuple[int, KnownProgram] | None:
        """Return the next output bit and the program after it.

        The result is None if the program stops, runs out of input, reaches
        `MAX_KNOWN_PROGRAM_STEPS`, or reads a bit for which `get_action_bit(index)` returns None.
        """
        state = self.state
        length = self.length
        action_index = self.action_index
        for time in range(self.time + 1, self.time + MAX_KNOWN_PROGRAM_STEPS):
            event = self.machine.step(state)
            if isinstance(event, Read):
                if length == len(self.bits):
                    return None
                event = event[int(self.bits[length])]
                length += 1
            elif isinstance(event, ReadAction):
                action_bit = get_action_bit(action_index)
                if action_bit is None:
                    return None
                event = event[action_bit]
                action_index += 1
            state = event.state
            if isinstance(state, Stop):
                return None
            if event.prints:
                next_program = replace(
                    self, state=state, length=length, time=time, action_index=action_index
                )
                return int(event.prints), next_program
        return None
