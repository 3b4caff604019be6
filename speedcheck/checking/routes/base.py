"""The interface of a route, and the state of one run of it."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from hypothesis.strategies import SearchStrategy

from speedcheck._shared.verdict import Verdict
from speedcheck.checking.evaluation import (
    CaseStatus,
    evaluate_case,
    format_case,
    format_value,
    replay_case,
)
from speedcheck.checking.results import Counterexample, Query, UndecidedReason
from speedcheck.checking.settings import Setting
from speedcheck.checking.statements import Case, Statement
from speedcheck.model.errors import InputError


class UndecidedError(Exception):
    """Raised when a route can neither confirm nor refute a statement."""

    def __init__(self, cause: UndecidedReason, reason: str) -> None:
        super().__init__(reason)
        self.cause = cause


@dataclass
class Trial:
    """The state of one route on one statement. It stays valid after an exception.

    Attributes:
        statement: The statement under test.
        setting: The options of the run.
        expects_failure: Whether the statement is a near miss or an erratum.
        status_counts: The number of concrete cases with each status.
        current_case: The case that is being evaluated, for error messages.
        indeterminate_reason: A description of the first indeterminate case.
        queries: The solver queries, if the setting keeps them.
    """

    statement: Statement
    setting: Setting
    expects_failure: bool
    status_counts: Counter[CaseStatus] = field(default_factory=Counter)
    current_case: Case | None = None
    indeterminate_reason: str | None = None
    queries: list[Query] = field(default_factory=list)

    def is_counterexample(self, case: Case) -> bool:
        """Evaluate and count `case`, and return whether the statement fails on it.

        The first indeterminate case sets `indeterminate_reason`.
        """
        self.current_case = case
        evaluation = evaluate_case(self.statement, case)
        self.current_case = None
        self.status_counts[evaluation.status] += 1
        if evaluation.status is CaseStatus.INDETERMINATE and self.indeterminate_reason is None:
            comparison = "a comparison"
            line = evaluation.conclusion
            if line is not None:
                comparison = f"{format_value(line.left)} {line.relation} {format_value(line.right)}"
            self.indeterminate_reason = (
                f"the intervals are too wide to decide {comparison} on {format_case(case)}"
            )
        return evaluation.status is CaseStatus.FAILS

    def confirm_counterexample(
        self, *candidates: Case, statement: Statement | None = None
    ) -> Counterexample:
        """Return the counterexample for the first of `candidates` on which `statement` fails.

        `statement` is by default the trial's.

        Raises:
            UndecidedError: If it fails on none of them.
        """
        for case in candidates:
            self.current_case = case
            counterexample = replay_case(statement or self.statement, case)
            if counterexample is not None:
                return counterexample
        reason = f"a counterexample does not replay: {format_case(candidates[-1])}"
        raise UndecidedError(UndecidedReason.FAULT, reason)

    def require_nontrivial_cases(self, min_fraction: float) -> None:
        """Raise `UndecidedError` unless the evaluated cases are evidence for the statement.

        No case may be indeterminate, and more than `min_fraction` of them must be nontrivial.
        """
        if self.indeterminate_reason:
            raise UndecidedError(UndecidedReason.BUDGET, self.indeterminate_reason)
        nontrivial_count = self.status_counts[CaseStatus.HOLDS]
        case_count = self.status_counts.total()
        if nontrivial_count <= min_fraction * case_count:
            raise UndecidedError(
                UndecidedReason.FAULT,
                f"vacuous: {case_count - nontrivial_count} of {case_count} cases were trivial "
                "(a premise was false, no conclusion applied, or each had the form 0 ≤ 0)",
            )


class Route(ABC):
    """A method of checking a statement on the instances that `scope` describes in words."""

    #: The name of the method in results.
    method: ClassVar[str]
    #: The verdict on a statement that the route does not refute.
    passing_verdict: ClassVar[Verdict]

    def __init__(self, scope: str) -> None:
        if not isinstance(scope, str):
            raise InputError(
                f"the first argument of {type(self).__name__} is its scope in words, got {scope!r}"
            )
        self.scope = scope

    @abstractmethod
    def find_counterexample(self, trial: Trial) -> Counterexample | None:
        """Return a replayed counterexample to `trial.statement`, or None if the statement passes.

        Raises:
            UndecidedError: If the route can neither refute nor pass it.
        """


def reject_strategies(arguments: Mapping[str, Any], advice: str) -> None:
    """Raise an `InputError` that ends with `advice` if one of `arguments` is a strategy."""
    for name, value in arguments.items():
        if isinstance(value, SearchStrategy):
            raise InputError(f"{name} is a strategy, which is for Generate: {advice}")
