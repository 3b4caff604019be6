"""The arithmetic decoder of Lemma 4.4, which turns a semimeasure into a machine."""

from dataclasses import dataclass
from typing import NamedTuple

from speedcheck.model.cursors import convert_mass
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ONE, ZERO, Q, two_to
from speedcheck.model.machines.machine import Read, Step, Stop
from speedcheck.model.semimeasures import Semimeasure, validate_semimeasure
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import validate_integer

__all__ = ["Decoder", "State"]


class State(NamedTuple):
    """The configuration of a `Decoder` between two steps."""

    x: str  #: The output so far.
    cuts: tuple[Q, Q, Q]  #: x0 has the interval [cuts[0], cuts[1]), and x1 has [cuts[1], cuts[2]).
    low: Q  #: The input so far is the interval [low, low + 2^−read).
    read: int  #: The number of input bits that have been read.


@dataclass(frozen=True)
class Decoder:
    """A machine that reads its input as a point of [0, 1), and prints each string that covers it.

    A string x covers an interval of width ν(x), whose left end holds the intervals of x0 and x1.
    Each read and each print takes one step.

    Args:
        nu: The semimeasure ν.
        max_read: The number of input bits after which the machine is stuck, which leaves it
            finitely many programs. Without it, an input on a boundary is read forever.
    """

    nu: Semimeasure
    max_read: int | None = None

    def __post_init__(self) -> None:
        validate_semimeasure("nu", self.nu)
        if self.max_read is not None:
            validate_integer("max_read", self.max_read)

    def interval(self, x: Bits) -> tuple[Q, Q]:
        """Return the endpoints of the interval of `x`."""
        x = bits(x)
        left_siblings = (x[:index] + "0" for index, bit in enumerate(x) if int(bit))
        low = sum((convert_mass(self.nu(sibling)) for sibling in left_siblings), ZERO)
        return low, low + convert_mass(self.nu(x))

    def start(self) -> State:
        """Return the state at time 0."""
        return State("", self._split_interval("", ZERO, ONE), ZERO, 0)

    def step(self, state: State) -> Step | Read:
        """Return the next step from `state`."""
        x, cuts, low, read_count = state
        high = low + two_to(-read_count)
        for bit in (0, 1):
            if cuts[bit] <= low and high <= cuts[bit + 1]:
                output = x + str(bit)
                next_cuts = self._split_interval(output, cuts[bit], cuts[bit + 1])
                return Step(State(output, next_cuts, low, read_count), str(bit))
        if low >= cuts[2] or read_count == self.max_read:
            return Step(Stop.STUCK)
        return Read(
            Step(State(x, cuts, low, read_count + 1)),
            Step(State(x, cuts, (low + high) / 2, read_count + 1)),
        )

    def _split_interval(self, x: str, low: Q, high: Q) -> tuple[Q, Q, Q]:
        """Return the endpoints of the intervals of x0 and x1, where `x` has [`low`, `high`).

        Raises:
            InputError: If they do not fit, so that `nu` is not a semimeasure.
        """
        middle = low + convert_mass(self.nu(x + "0"))
        end = middle + convert_mass(self.nu(x + "1"))
        if not low <= middle <= end <= high:
            raise InputError(
                f"nu is not a semimeasure: {x + '0'!r} has mass {middle - low} and {x + '1'!r} has "
                f"{end - middle}, but the interval of {x!r} has width {high - low}"
            )
        return low, middle, end
