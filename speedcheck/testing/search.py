"""Applying a law to inputs, counting what was tested, and shrinking a failing input."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from speedcheck.testing.budget import BudgetExhausted
from speedcheck.testing.outcomes import (
    Comparison,
    Coverage,
    FailingCase,
    Test,
    Undecided,
    UndefinedInput,
    Violation,
)
lazy from speedcheck.testing.adapters.base import Adapter

_MAX_SHRINK_ATTEMPTS = 2000


class Search:
    """Applies `test` to inputs of `subject`, and counts the inputs that are not decisive."""

    def __init__(self, subject: Adapter, test: Test) -> None:
        self._subject = subject
        self._test = test
        self._has_decisive_comparison = False
        self._indecisive_count = 0
        self._undefined_count = 0
        self._min_margin_comparison: Comparison | None = None

    def test_input(
        self, value: Any, iterate_shrink_candidates: Callable[[Any], Iterable[Any]] | None = None
    ) -> bool:
        """Apply the test to the input `value`, and return False if it is undefined or indecisive.

        A redundant input returns True without a test. The counts and the comparison with the
        smallest margin are updated for the coverage.

        Raises:
            Violation: If the law fails. `iterate_shrink_candidates` makes it shrinkable.
        """
        if self._subject.is_redundant_input(value):
            return True
        self._subject.recorded_calls.clear()
        decisive_flags = set()
        try:
            for comparison in self._test(value):
                self._subject.require_comparison(comparison)
                decisive_flags.add(comparison.is_decisive)
                if comparison.figures and (
                    self._min_margin_comparison is None
                    or comparison.margin <= self._min_margin_comparison.margin
                ):
                    self._min_margin_comparison = comparison
        except UndefinedInput:
            self._undefined_count += 1
            return False
        except Violation as violation:
            if iterate_shrink_candidates is not None:
                violation.case = FailingCase(value, self._test, iterate_shrink_candidates)
            raise
        if decisive_flags == {False}:
            self._indecisive_count += 1
            return False
        if True in decisive_flags:
            self._has_decisive_comparison = True
        return True

    def summarize_coverage(
        self, scope: str, *, is_exhaustive: bool, is_truncated: bool
    ) -> Coverage:
        """Return the coverage of the inputs that `scope` describes.

        `is_exhaustive` means that no input was random, and `is_truncated` that the budget ended the
        search. The scope also gets the uncounted inputs and the conditions. An indecisive input
        makes the coverage non-exhaustive.

        Raises:
            Undecided: If no comparison was decisive.
        """
        if is_truncated:
            scope += " (all that the budget allowed)"
        if self._undefined_count:
            scope += f"; {self._undefined_count:,} not counted, as the law is undefined there"
        if self._indecisive_count:
            scope += f"; {self._indecisive_count:,} not counted, as rounding could hide any error"
        scope += f"; {self._subject.describe_conditions()}"
        if not self._has_decisive_comparison:
            raise Undecided(f"no comparison could have failed: {scope}")
        figures = (
            {} if self._min_margin_comparison is None else dict(self._min_margin_comparison.figures)
        )
        return Coverage(scope, is_exhaustive and not self._indecisive_count, figures)


def shrink_violation(subject: Adapter, violation: Violation) -> Violation:
    """Greedily shrink the input of `violation` on `subject`, and return the last violation.

    The search ends when no candidate fails, after `_MAX_SHRINK_ATTEMPTS`, or with the budget. A
    violation without a `case` is returned unchanged.
    """
    if violation.case is None:
        return violation
    value, test, iterate_shrink_candidates = violation.case
    search = Search(subject, test)
    attempted_inputs = {value}
    candidates = iter(iterate_shrink_candidates(value))
    with suppress(BudgetExhausted, StopIteration):
        while len(attempted_inputs) < _MAX_SHRINK_ATTEMPTS:
            candidate = next(candidates)
            if candidate in attempted_inputs:
                continue
            attempted_inputs.add(candidate)
            try:
                search.test_input(candidate)
            except Violation as simpler_violation:
                violation = simpler_violation
                candidates = iter(iterate_shrink_candidates(candidate))
    return violation
