"""Computations p → x at time t, and the phase in which FAST first finds one."""

from typing import NamedTuple

from speedcheck.model.exact import Term, ceil_log2, maximum
from speedcheck.model.validation import validate_integer

__all__ = ["EMPTY", "Computation", "first_phase"]


def first_phase(length: int, time: int) -> int:
    """Return the least i ≥ 1 with |p| + log₂ t ≤ i, for a program `length` |p| and a `time` t."""
    if isinstance(length, Term) or isinstance(time, Term):
        return maximum((1, length + ceil_log2(time)))  # type: ignore[no-any-return]
    return max(1, validate_integer("length", length) + ceil_log2(time))


class Computation(NamedTuple):
    """The machine has read exactly `program` when, at `time`, it prints the last bit of `output`.

    The empty program computes the empty string at time 1.
    """

    program: str
    output: str
    time: int

    @property
    def phase(self) -> int:
        """The phase in which FAST first finds this computation."""
        return first_phase(len(self.program), self.time)

    @property
    def cost(self) -> int:
        """2^|p|·t, which is 2 to the power of the Kt-cost."""
        return self.time << len(self.program)


#: The computation of the empty string.
EMPTY = Computation("", "", 1)
