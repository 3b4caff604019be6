"""The results of checking a claim, as plain data."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Protocol

from speedcheck._shared.terminal_text import escape_control_characters
from speedcheck._shared.verdict import Verdict

#: What is wrong in an erratum: the statement, only its proof, or only its wording.
type ErratumKind = Literal["false", "proof", "loose"]

#: The kinds of erratum, from the most to the least serious.
ERRATUM_KINDS = ("false", "proof", "loose")

_VERDICT_PRECEDENCE = list(Verdict)


class UndecidedReason(StrEnum):
    """The cause of an undecided verdict."""

    #: The solver exceeded its budget, intervals overlapped, or a worker process was killed.
    BUDGET = "budget"
    #: The check shows nothing: it is vacuous, it cannot fail, or a counterexample does not replay.
    FAULT = "fault"
    #: The statement raised an exception, or exited its process.
    ERROR = "error"
    #: The check depends on a partial sum, and does not declare it.
    PARTIAL_SUM = "partial-sum"
    INTERRUPTED = "interrupted"


@dataclass(frozen=True)
class Counterexample:
    """A case on which a conclusion fails in exact arithmetic, formatted as text.

    Attributes:
        case: The statement's arguments.
        working: The label and value of each `working` line before the conclusion.
        label: The label of the conclusion.
        left: Its left side.
        relation: The relation that was claimed, and does not hold.
        right: Its right side.
        notes: Remarks that qualify the counterexample.
        function: The name of the statement.
        data: The case as JSON data, or None if it is not plain data.
    """

    case: dict[str, str]
    working: tuple[tuple[str, str], ...]
    label: str
    left: str
    relation: str
    right: str
    notes: tuple[str, ...]
    function: str
    data: Any


@dataclass(frozen=True)
class Query:
    """One solver query as SMT-LIB, with z3's status, and cvc5's if it was run."""

    smt2: str
    z3: str
    cvc5: str | None = None

    @property
    def is_confirmed(self) -> bool:
        """Whether both solvers decided the query, with the same status."""
        return self.z3 != "unknown" and self.z3 == self.cvc5

    @property
    def is_disputed(self) -> bool:
        """Whether one solver returned sat and the other unsat."""
        return {self.z3, self.cvc5} == {"sat", "unsat"}


@dataclass(frozen=True)
class Outcome:
    """The result of one route on one statement.

    Attributes:
        method: "z3", "hypothesis" or "enumeration", or "none" if no route ran.
        scope: The instances that were covered, in words.
        verdict: The verdict on those instances.
        counterexample: The replayed counterexample, if the verdict is `refuted`.
        cause: The category of `reason`.
        reason: Why the verdict is `undecided`, in words.
        queries: The solver queries, if the setting keeps them.
        is_support: Whether the check is a lemma or an aside, which never raises a verdict.
        parts: The parts of the claim's statement that the check covers. Empty means all of it.
    """

    method: str
    scope: str
    verdict: Verdict
    counterexample: Counterexample | None = None
    cause: UndecidedReason | None = None
    reason: str | None = None
    queries: tuple[Query, ...] = ()
    is_support: bool = False
    parts: tuple[str, ...] = ()

    @property
    def coverage(self) -> str:
        """The label "support" or "part: NAMES", or "" if the whole statement is covered."""
        if self.is_support:
            return "support"
        return f"part: {', '.join(self.parts)}" if self.parts else ""


@dataclass(frozen=True)
class NearMissResult:
    """The result of one route on a near miss."""

    text: str
    outcome: Outcome

    @property
    def refuted(self) -> bool:
        """Whether the route refuted the near miss, as it must."""
        return self.outcome.verdict is Verdict.REFUTED


@dataclass(frozen=True)
class ErratumResult:
    """An erratum, with the result of its route on the printed statement."""

    kind: str
    title: str
    printed: str
    repair: str
    outcome: Outcome
    major: bool = False

    @property
    def confirmed(self) -> bool:
        """Whether the printed statement was refuted."""
        return self.outcome.verdict is Verdict.REFUTED


@dataclass(frozen=True)
class ClaimResult:
    """The results of the checks, near misses and errata of one claim.

    Attributes:
        id: The claim's id.
        title: Its title.
        aliases: Its other ids.
        shadow: Whether only a finite consequence of the statement was checked.
        checks: One outcome for each route of each check.
        mutants: One result for each near miss on each route.
        errata: One result for each erratum.
        seconds: The time spent on the claim.
        omits: What the checks leave out of the printed statement, or "".
        parts: The names of the statement's parts, if the claim divides it.
    """

    id: str
    title: str
    aliases: tuple[str, ...]
    shadow: bool
    checks: tuple[Outcome, ...]
    mutants: tuple[NearMissResult, ...] = ()
    errata: tuple[ErratumResult, ...] = ()
    seconds: float = 0
    omits: str = field(default="", kw_only=True)
    parts: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def outcomes(self) -> list[Outcome]:
        """The outcomes of the checks, the near misses and the errata."""
        return [
            *self.checks,
            *(near_miss.outcome for near_miss in self.mutants),
            *(erratum.outcome for erratum in self.errata),
        ]

    @property
    def doubts(self) -> list[tuple[UndecidedReason, str]]:
        """The cause and description of everything that leaves the claim undecided."""
        doubts = [
            (outcome.cause, f"{outcome.method}: {outcome.reason}")
            for outcome in self.checks
            if outcome.cause
        ]
        for near_miss in self.mutants:
            if not near_miss.refuted:
                doubts.append(
                    _describe_missing_refutation(f"near miss ({near_miss.text})", near_miss.outcome)
                )
        for erratum in self.errata:
            if not erratum.confirmed:
                doubts.append(
                    _describe_missing_refutation(f"erratum ({erratum.title})", erratum.outcome)
                )
        if any(query.is_disputed for outcome in self.outcomes for query in outcome.queries):
            doubts.append((UndecidedReason.FAULT, "z3 and cvc5 disagree on a query"))
        return doubts

    @property
    def deciding_outcome(self) -> Outcome:
        """The check that determines the verdict.

        That is a refuted or undecided check, if there is one. Otherwise each part of the statement
        has the strongest check that covers it, and the weakest of those decides. A part that no
        check covers has a placeholder with the verdict `skipped`.
        """
        skipped_outcome = Outcome("none", "no check of the statement was run", Verdict.SKIPPED)
        top_outcome = min(self.checks, key=_get_outcome_rank, default=skipped_outcome)
        if top_outcome.verdict in (Verdict.REFUTED, Verdict.UNDECIDED):
            return top_outcome
        statement_checks = [outcome for outcome in self.checks if not outcome.is_support]
        strongest_checks = []
        for part in self.parts or ("",):
            covering_checks = [
                outcome
                for outcome in statement_checks
                if not outcome.parts or part in outcome.parts
            ]
            strongest_checks.append(
                min(covering_checks, key=_get_outcome_rank, default=skipped_outcome)
            )
        return max(strongest_checks, key=_get_outcome_rank)

    @property
    def verdict(self) -> Verdict:
        """The verdict on the claim, as docs/reference/verdicts.md defines it."""
        verdict = self.deciding_outcome.verdict
        if verdict is not Verdict.REFUTED and self.doubts:
            return Verdict.UNDECIDED
        return verdict

    def __repr__(self) -> str:
        prefix = "shadow " if self.shadow else ""
        lines = [f"{self.id}: {prefix}{self.verdict}. {self.title}"]
        if self.omits:
            lines.append(f"not checked: {self.omits}")
        for outcome in self.checks:
            coverage = f" ({outcome.coverage})" if outcome.coverage else ""
            lines.append(
                f"{prefix}{outcome.verdict} by {outcome.method}{coverage}: {outcome.scope}"
            )
            counterexample = outcome.counterexample
            if counterexample:
                lines.extend(f"  {name} = {value}" for name, value in counterexample.case.items())
                lines.append(
                    f"  it fails that {counterexample.left} {counterexample.relation} "
                    f"{counterexample.right}"
                )
        refuted_count = sum(near_miss.refuted for near_miss in self.mutants)
        lines.append(f"near misses refuted: {refuted_count} of {len(self.mutants)}")
        for erratum in self.errata:
            if erratum.confirmed:
                lines.append(f"erratum ({erratum.kind}): {erratum.title}")
        lines.extend(f"undecided: {reason}" for _, reason in self.doubts)
        return escape_control_characters("\n  ".join(lines))


class _RankedErratum(Protocol):
    """The fields that an `Erratum` and an `ErratumResult` are sorted by."""

    @property
    def kind(self) -> str:
        """One of `ERRATUM_KINDS`."""

    @property
    def major(self) -> bool:
        """Whether the erratum changes a result."""


def get_erratum_sort_key(erratum: _RankedErratum) -> tuple[bool, int]:
    """Return the sort key of `erratum`: major ones first, then in the order of `ERRATUM_KINDS`."""
    return not erratum.major, ERRATUM_KINDS.index(erratum.kind)


def get_verdict_rank(verdict: Verdict) -> int:
    """Return the index of `verdict` in the order refuted, undecided, proved, …, skipped."""
    return _VERDICT_PRECEDENCE.index(verdict)


def _get_outcome_rank(outcome: Outcome) -> int:
    """Return the rank of the verdict of `outcome`."""
    return get_verdict_rank(outcome.verdict)


def _describe_missing_refutation(subject: str, outcome: Outcome) -> tuple[UndecidedReason, str]:
    """Return the cause and text for the false statement `subject`, not refuted by `outcome`."""
    reason = outcome.reason or f"it survived {outcome.scope}"
    return outcome.cause or UndecidedReason.FAULT, f"{subject}, by {outcome.method}: {reason}"
