"""What a law returns, yields or raises."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from speedcheck.testing.reproduction import RecordedCall


class Operand(NamedTuple):
    """One side of a comparison: its meaning, and a number or a text."""

    meaning: str
    value: Any


@dataclass(slots=True)
class Comparison:
    """One evaluation of `left relation right` on the input `history`.

    Attributes:
        holds: Whether the relation holds within the tolerance.
        is_decisive: False if the tolerance or an underflow would have hidden a gross error.
        details: Extra rows for a counterexample.
        figures: Values to report if this comparison has the smallest `margin` of its law.
    """

    history: Any
    left: Operand
    relation: str
    right: Operand
    holds: bool
    is_decisive: bool = True
    details: Mapping[str, str] = frozendict()
    figures: Mapping[str, float] = frozendict()
    margin: float = 0.0


type Test = Callable[[Any], Iterable[Comparison]]
"""A law applied to one subject: it yields the comparisons for one input."""


class FailingCase(NamedTuple):
    """An input that fails `test`, and a function that lists simpler inputs."""

    value: Any
    test: Test
    iterate_shrink_candidates: Callable[[Any], Iterable[Any]]


@dataclass(frozen=True)
class Coverage:
    """The inputs on which a law held. `is_exhaustive` means that none was drawn at random."""

    scope: str
    is_exhaustive: bool = False
    figures: Mapping[str, float | str] = field(default_factory=dict)


@dataclass(eq=False)
class Violation(Exception):
    """A law does not hold.

    Attributes:
        comparison: The comparison that failed.
        calls: The calls that reproduce it. If empty, only the whole check does.
        error: The exception that the subject raised, or that its return value caused.
        evidence: Any object that the diagnostics of this law need.
        case: Set if the input can be shrunk.
    """

    comparison: Comparison
    calls: Sequence[RecordedCall]
    error: BaseException | None = None
    evidence: Any = None
    case: FailingCase | None = None


class NotApplicable(Exception):
    """A law does not apply to this subject. The message gives the reason."""


class Undecided(Exception):
    """A law was neither refuted nor tested enough. The message gives the reason."""


class UndefinedInput(Exception):
    """A law states nothing about this input, such as a history of probability 0."""
