"""The complexities K, Km and Kt (Definitions 2.2 to 2.4), from what FAST has found."""

from collections.abc import Iterable
from dataclasses import dataclass

from speedcheck.model.fast import Fast
from speedcheck.model.interval import Interval, log2
from speedcheck.model.partial_sums import notify_partial_sum
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import validate_instance

__all__ = ["Complexity", "K", "Km", "Kt"]


@dataclass(frozen=True)
class Complexity:
    """The best program that was found for a string."""

    program: str  #: Its bits.
    bits: int | Interval  #: Its cost, which is an upper bound on the complexity.
    exact: bool  #: Whether later phases cannot find a better program.

    def __str__(self) -> str:
        return f"{self.bits} bits" if self.exact else f"at most {self.bits} bits"


def K(found: Fast, x: Bits) -> Complexity | None:
    """Return the shortest program `found` that prints exactly `x` and halts, or `None`."""
    x = _validate_arguments("K", found, x)
    return _select_shortest_program(found, found.halting(x), found.cut_short(x))


def Km(found: Fast, x: Bits) -> Complexity | None:
    """Return the shortest program `found` whose output begins with `x`, or `None`."""
    x = _validate_arguments("Km", found, x)
    programs = [computation.program for computation in found.computations(x)]
    return _select_shortest_program(found, programs, found.cut_short(x[:-1]) if x else ())


def Kt(found: Fast, x: Bits) -> Complexity | None:
    """Return the program `found` that minimizes |p| + log₂ t for `x`, or `None`.

    The result is exact, because FAST finds computations in order of that cost.
    """
    x = _validate_arguments("Kt", found, x)
    computations = found.computations(x)
    if not computations:
        return None
    min_computation = min(computations, key=lambda computation: computation.cost)
    return Complexity(min_computation.program, log2(min_computation.cost), exact=True)


def _validate_arguments(function_name: str, search: Fast, x: Bits) -> str:
    """Return `x` as a string, after validating it and `search` for `function_name`."""
    validate_instance("found", search, Fast, f"{function_name}(Fast(BitTape(), 12), '0101')")
    return bits(x)


def _select_shortest_program(
    search: Fast, programs: list[str], running_programs: Iterable[str]
) -> Complexity | None:
    """Return the shortest of `programs` as a `Complexity`, or `None` if there is none.

    It is exact unless one of the `running_programs` of `search` is shorter. In that case the
    partial-sum observers are notified, if `search` has a number of phases.
    """
    if not programs:
        return None
    shortest_program = min(programs, key=len)
    is_exact = all(len(program) >= len(shortest_program) for program in running_programs)
    if not is_exact and search.phases is not None:
        notify_partial_sum(search.phases)
    return Complexity(shortest_program, len(shortest_program), is_exact)
