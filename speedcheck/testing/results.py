"""The results of checking laws, as plain data."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from speedcheck._shared.verdict import Verdict


class LawFailure(AssertionError):
    """A law is refuted."""


class Inconclusive(AssertionError):
    """A law is undecided, or most laws were skipped."""


class Side(NamedTuple):
    """One side of a relation: its meaning and its value. An exact rational is a string."""

    meaning: str
    value: float | str

    def __str__(self) -> str:
        return f"{self.value}  ({self.meaning})" if self.meaning else str(self.value)


@dataclass(frozen=True)
class Counterexample:
    """An input on which `left relation right` should hold, and does not.

    Attributes:
        history: The input, as text.
        left: The subject's side of the relation.
        relation: The expected relation, such as "=".
        right: The other side.
        repeat: A line of Python that prints the return values at fault.
        hint: The likely cause, or an empty string.
        details: Further facts, by label.
    """

    history: str
    left: Side
    relation: str
    right: Side
    repeat: str
    hint: str = ""
    details: Mapping[str, str] = field(default_factory=dict)

    def __str__(self) -> str:
        """Return a labelled line for the history and for each other nonempty field."""
        is_bit_string = set(self.history) <= {"0", "1"}
        rows = {
            "likely cause": self.hint,
            "history": repr(self.history) if is_bit_string else self.history,
            "left side": self.left,
            "should be": self.relation,
            "right side": self.right,
            **self.details,
            "repeat with": self.repeat,
        }
        return "\n".join(f"  {label:12}  {text}" for label, text in rows.items() if text)

    def record(self) -> dict[str, object]:
        """Return the fields as a JSON object."""
        return vars(self) | {
            "left": self.left.value,
            "right": self.right.value,
            "left_is": self.left.meaning,
            "right_is": self.right.meaning,
        }


@dataclass(frozen=True)
class Result:
    """The verdict on one law.

    Attributes:
        name: The law's name.
        statement: The property that the law states.
        verdict: What was shown.
        scope: The inputs that were covered, or the reason that none were.
        counterexample: The failing input, if the law is refuted.
        figures: Measured values, by name.
        calls: The number of calls to the subject.
        expected_failure: The reason given in `expected_failures`, if any.
        tokens: The number of symbols passed to a sequence model.
    """

    name: str
    statement: str
    verdict: Verdict
    scope: str
    counterexample: Counterexample | None = None
    figures: Mapping[str, float | str] = field(default_factory=dict)
    calls: int = 0
    expected_failure: str | None = None
    tokens: int = 0

    @property
    def held(self) -> bool:
        """Whether the law was checked and has no counterexample."""
        return self.verdict in (Verdict.BOUNDED, Verdict.TESTED)

    @property
    def failed(self) -> bool:
        """Whether the law is refuted unexpectedly, or holds though it was expected to fail."""
        if self.expected_failure is None:
            return self.verdict is Verdict.REFUTED
        return self.held

    def __str__(self) -> str:
        heading = f"{self.name} is {self.verdict}"
        if self.counterexample is None:
            return f"{heading}: {self.scope}"
        return f"{heading}. {self.statement}\n{self.counterexample}"

    def record(self) -> dict[str, object]:
        """Return the fields as a JSON object."""
        counterexample = None if self.counterexample is None else self.counterexample.record()
        return vars(self) | {"counterexample": counterexample}


@dataclass(frozen=True, repr=False)
class Report:
    """The result of every law, by iteration or by name. It is true if the subject passed."""

    results: tuple[Result, ...]

    def __iter__(self) -> Iterator[Result]:
        return iter(self.results)

    def __getitem__(self, name: str) -> Result:
        return {result.name: result for result in self}[name]

    def __bool__(self) -> bool:
        return not self.failed and not self.inconclusive

    @property
    def failed(self) -> list[str]:
        """The names of the laws that failed."""
        return [result.name for result in self if result.failed]

    @property
    def mostly_skipped(self) -> bool:
        """Whether more laws were skipped than run."""
        skipped_count = sum(result.verdict is Verdict.SKIPPED for result in self)
        return 2 * skipped_count > len(self.results)

    @property
    def inconclusive(self) -> bool:
        """Whether a law is undecided, or most were skipped."""
        return self.mostly_skipped or any(result.verdict is Verdict.UNDECIDED for result in self)

    def check(self) -> None:
        """Raise `LawFailure` or `Inconclusive` unless the subject passed."""
        __tracebackhide__ = True
        if self.failed:
            raise LawFailure(f"\n{self}")
        if self.inconclusive:
            raise Inconclusive(f"\n{self}")

    def __repr__(self) -> str:
        """Return a line for each law, then each counterexample, then the summary."""
        width = max(len(result.name) for result in self)
        lines = [
            f"{result.name:{width}}  {result.verdict:9}  {_format_scope(result)}" for result in self
        ]
        lines += [f"\n{result}" for result in self if result.counterexample]
        return "\n".join([*lines, "", self._format_summary()])

    def _format_summary(self) -> str:
        """Return the last line of the report: the outcome, the verdict counts and the cost."""
        if self.failed:
            outcome = "FAILED"
        elif self.mostly_skipped:
            outcome = "NOT A PASS, as most laws were skipped"
        elif self.inconclusive:
            outcome = "NOT A PASS"
        else:
            outcome = "Passed"
        counts = Counter(result.verdict for result in self)
        totals = ", ".join(f"{counts[verdict]} {verdict}" for verdict in Verdict if counts[verdict])
        call_count = sum(result.calls for result in self)
        cost = "1 call" if call_count == 1 else f"{call_count:,} calls"
        token_count = sum(result.tokens for result in self)
        if token_count:
            tokens = "1 token" if token_count == 1 else f"{token_count:,} tokens"
            cost = f"{tokens} in {cost}"
        return f"{outcome}. {len(self.results)} laws: {totals}; {cost}."


def _format_scope(result: Result) -> str:
    """Return the scope of `result`, with its expected failure if it has one."""
    if result.expected_failure is None:
        return result.scope
    label = "expected to fail, but it holds" if result.held else "expected to fail"
    return f"{result.scope} [{label}: {result.expected_failure}]"
