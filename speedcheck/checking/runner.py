"""Checking of one claim: each route on its statement, on its near misses and on its errata."""

import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, NamedTuple

from speedcheck._shared.tracebacks import format_error
from speedcheck._shared.verdict import Verdict
from speedcheck.checking.definitions import Check, Claim, Erratum, RouteSpec
from speedcheck.checking.evaluation import CaseStatus, format_case
from speedcheck.checking.partial_sums import (
    PARTIAL_SUM_NOTE,
    PartialSumMonitor,
    monitor_partial_sums,
)
from speedcheck.checking.results import (
    ClaimResult,
    ErratumResult,
    NearMissResult,
    Outcome,
    UndecidedReason,
)
from speedcheck.checking.routes.base import Route, Trial, UndecidedError
from speedcheck.checking.routes.induction import Deduce
from speedcheck.checking.settings import Setting
from speedcheck.checking.statements import Statement
from speedcheck.model.errors import InputError
from speedcheck.model.machines.bittape import BitTape


class Task(NamedTuple):
    """One route of a check, with its near misses, or one erratum. Tasks run independently."""

    subject: Check | Erratum
    route: RouteSpec


def check(claim: Claim, setting: Setting | None = None, only: Task | None = None) -> ClaimResult:
    """Check `claim` in the calling process.

    Args:
        claim: A claim that the `claim` decorator created.
        setting: The depth, seed and machine. The default is `Setting()`.
        only: One of the claim's tasks, to run instead of all of them.

    Returns:
        The result. After Ctrl-C it is undecided, and holds the checks that had finished.
    """
    validate_claim(claim)
    setting = setting or Setting()
    if only is not None:
        return run_task(claim, only, setting)
    task_results = []
    for task in list_tasks(claim):
        task_results.append(run_task(claim, task, setting))
        if is_interrupted(task_results[-1]):
            break
    return merge_results(claim, task_results)


def validate_claim(claim: Claim) -> None:
    """Raise `InputError` if `claim` is not a `Claim`."""
    if not isinstance(claim, Claim):
        raise InputError(f"expected a claim, as the @claim(...) decorator returns, got {claim!r}")


def list_tasks(claim: Claim) -> list[Task]:
    """Return a task for each route of each check of `claim`, and then one for each erratum."""
    tasks = [Task(check, route) for check in claim.checks for route in check.routes]
    return tasks + [Task(erratum, erratum.route) for erratum in claim.errata]


def run_task(claim: Claim, task: Task, setting: Setting) -> ClaimResult:
    """Run the single `task` of `claim` with `setting`, and return its result."""
    start_time = time.perf_counter()
    subject = task.subject
    result = _make_empty_result(claim)
    with monitor_check(claim, subject, [task.route]) as monitor:
        if isinstance(subject, Erratum):
            result = replace(result, errata=(_run_erratum(subject, setting, monitor),))
        else:
            outcome, near_misses = _run_check(subject, task.route, setting, monitor)
            outcome = replace(outcome, is_support=subject.is_support, parts=subject.parts)
            result = replace(result, checks=(outcome,), mutants=tuple(near_misses))
    return replace(result, seconds=time.perf_counter() - start_time)


def monitor_check(
    claim: Claim, subject: Check | Erratum, routes: Iterable[RouteSpec]
) -> AbstractContextManager[PartialSumMonitor]:
    """Return the partial sum monitor for running `routes` on `subject`, a member of `claim`."""
    roots: list[Any] = []
    # The built-in checks store no partial sum, so the search for stored ones is skipped.
    if not claim.module.startswith("speedcheck.claims.") or _is_defined_by_user(subject):
        roots = [subject.statement, *routes]
        if isinstance(subject, Check):
            roots += [near_miss.statement for near_miss in subject.near_misses]
    return monitor_partial_sums(roots, subject.site, is_declared=subject.partial_sums)


def merge_results(claim: Claim, task_results: Iterable[ClaimResult]) -> ClaimResult:
    """Return the result of `claim`, given the results of its tasks in order.

    An undecided outcome is added if no check covers some part of the statement.
    """
    results = list(task_results)
    uncovered_part = _find_uncovered_part(claim)
    if uncovered_part is not None:
        reason = f"no check covers {uncovered_part}"
        results.append(make_unfinished_result(claim, UndecidedReason.FAULT, reason))
    return replace(
        _make_empty_result(claim),
        checks=tuple(outcome for result in results for outcome in result.checks),
        mutants=tuple(near_miss for result in results for near_miss in result.mutants),
        errata=tuple(erratum for result in results for erratum in result.errata),
        seconds=sum(result.seconds for result in results),
    )


def make_unfinished_result(claim: Claim, cause: UndecidedReason, reason: str) -> ClaimResult:
    """Return an undecided result for `claim`, whose checks did not run because of `reason`."""
    outcome = Outcome("none", "nothing", Verdict.UNDECIDED, cause=cause, reason=reason)
    return replace(_make_empty_result(claim), checks=(outcome,))


def is_interrupted(result: ClaimResult) -> bool:
    """Return whether Ctrl-C stopped some route of `result`."""
    return any(outcome.cause is UndecidedReason.INTERRUPTED for outcome in result.outcomes)


def _make_empty_result(claim: Claim) -> ClaimResult:
    """Return a result for `claim` that has no outcomes."""
    return ClaimResult(
        claim.id, claim.title, claim.aliases, claim.shadow, (), omits=claim.omits, parts=claim.parts
    )


def _is_defined_by_user(subject: Check | Erratum) -> bool:
    """Return whether a user's code added `subject` to its claim, or its site is unknown."""
    return subject.site is None or subject.site.is_user_code


def _find_uncovered_part(claim: Claim) -> str | None:
    """Describe the first part of `claim` that no check covers, or return None if there is none.

    If every check is support, the description is "the statement".
    """
    covered_parts = [check.parts for check in claim.checks if not check.is_support]
    if not covered_parts:
        return "the statement"
    for part in claim.parts:
        if not any(not parts or part in parts for parts in covered_parts):
            return f"the part {part!r} of the statement"
    return None


def _make_bittape_setting(setting: Setting) -> Setting:
    """Return `setting` on BitTape, where near misses and errata are known to be false."""
    return setting if setting.on_bittape else replace(setting, machine=BitTape())


def _run_erratum(erratum: Erratum, setting: Setting, monitor: PartialSumMonitor) -> ErratumResult:
    """Return the result of trying to refute the printed statement of `erratum` under `monitor`.

    It runs on BitTape. The outcome of a `Deduce` route is always undecided.
    """
    trial = Trial(erratum.statement, _make_bittape_setting(setting), expects_failure=True)
    outcome, route = _run_route(erratum.route, trial)
    if isinstance(route, Deduce):
        reason = "a failed proof does not refute a statement: use Solve, Examples or Generate"
        outcome = _make_undecided(outcome, UndecidedReason.ERROR, reason)
    outcome = _apply_partial_sum_rule(outcome, erratum.partial_sums, monitor)
    return ErratumResult(
        erratum.kind, erratum.title, erratum.printed, erratum.repair, outcome, erratum.major
    )


def _run_check(
    check: Check, route_spec: RouteSpec, setting: Setting, monitor: PartialSumMonitor
) -> tuple[Outcome, list[NearMissResult]]:
    """Return the outcome of `route_spec` on the statement of `check`, and on each near miss.

    No near miss runs if the check is skipped, vacuous, interrupted, raises an exception or depends
    on an undeclared partial sum. `monitor` detects partial sums. Only the near misses that apply to
    the route run, on BitTape. If none applies, an outcome that is not refuted becomes undecided.
    """
    bittape_setting = _make_bittape_setting(setting)
    if check.bittape and not setting.on_bittape:
        method = _resolve_route(route_spec, bittape_setting).method
        return Outcome(method, "nothing: it is about BitTape itself", Verdict.SKIPPED), []
    outcome, route = _run_route(route_spec, Trial(check.statement, setting, expects_failure=False))
    outcome = _apply_partial_sum_rule(outcome, check.partial_sums, monitor)
    if outcome.cause not in (None, UndecidedReason.BUDGET, UndecidedReason.FAULT) or route is None:
        return outcome, []
    if _is_vacuous(outcome):  # Its near misses would report the same premises again.
        return outcome, []
    results = []
    for near_miss in check.near_misses:
        if not isinstance(route, near_miss.route_types):
            continue
        false_statement: Statement = near_miss.of(check.statement)
        trial = Trial(false_statement, bittape_setting, expects_failure=True)
        near_miss_outcome, _ = _run_route(route_spec, trial)
        near_miss_outcome = _apply_partial_sum_rule(near_miss_outcome, check.partial_sums, monitor)
        results.append(NearMissResult(near_miss.text, near_miss_outcome))
        if near_miss_outcome.cause is UndecidedReason.INTERRUPTED:
            break
    if not results and outcome.verdict is not Verdict.REFUTED:
        reason = "this route has no near miss, so nothing shows that it can fail"
        outcome = _make_undecided(outcome, UndecidedReason.FAULT, reason)
    return outcome, results


def _is_vacuous(outcome: Outcome) -> bool:
    """Return whether `outcome` is undecided because its conclusions apply to too few cases."""
    return outcome.cause is UndecidedReason.FAULT and "vacuous: " in (outcome.reason or "")


def _resolve_route(route_spec: RouteSpec, setting: Setting) -> Route:
    """Return the route that `route_spec` is, or that it returns for `setting`.

    Raises:
        InputError: If `route_spec` returns anything but a route.
    """
    route = route_spec if isinstance(route_spec, Route) else route_spec(setting)
    if not isinstance(route, Route):
        raise InputError(f"a function in `by` must return a route, got {route!r}")
    return route


def _run_route(route_spec: RouteSpec, trial: Trial) -> tuple[Outcome, Route | None]:
    """Run `route_spec` on `trial`. Return the outcome, and the route if it could be created.

    An exception or Ctrl-C gives an undecided outcome.
    """
    route = None
    outcome = Outcome("none", "nothing", Verdict.UNDECIDED)
    try:
        route = _resolve_route(route_spec, trial.setting)
        outcome = Outcome(route.method, route.scope, Verdict.UNDECIDED)
        counterexample = route.find_counterexample(trial)
        verdict = route.passing_verdict if counterexample is None else Verdict.REFUTED
        outcome = replace(outcome, verdict=verdict, counterexample=counterexample)
    except UndecidedError as error:
        outcome = _make_undecided(outcome, error.cause, str(error))
    except KeyboardInterrupt:
        counts = trial.status_counts
        passed_count = counts[CaseStatus.HOLDS] + counts[CaseStatus.TRIVIAL]
        reason = (
            f"interrupted, after {passed_count:,} cases held" if passed_count else "interrupted"
        )
        outcome = _make_undecided(outcome, UndecidedReason.INTERRUPTED, reason)
    except (Exception, SystemExit) as error:
        reason = format_error(error)
        if trial.current_case:
            reason += f", on {format_case(trial.current_case)}"
        outcome = _make_undecided(outcome, UndecidedReason.ERROR, reason)
    scope = outcome.scope + _format_case_counts(trial)
    return replace(outcome, scope=scope, queries=tuple(trial.queries)), route


def _apply_partial_sum_rule(
    outcome: Outcome, is_declared: bool, monitor: PartialSumMonitor
) -> Outcome:
    """Return `outcome`, with a note if partial sums are declared (`is_declared`).

    Otherwise it becomes undecided if `monitor` has detected a partial sum, unless it was
    interrupted.
    """
    if is_declared:
        counterexample = outcome.counterexample
        if counterexample is not None:
            counterexample = replace(counterexample, notes=(PARTIAL_SUM_NOTE,))
        scope = f"{outcome.scope}; {PARTIAL_SUM_NOTE}"
        return replace(outcome, scope=scope, counterexample=counterexample)
    violation = monitor.find_violation()
    if violation is None or outcome.cause is UndecidedReason.INTERRUPTED:
        return outcome
    return _make_undecided(outcome, UndecidedReason.PARTIAL_SUM, violation)


def _make_undecided(outcome: Outcome, cause: UndecidedReason, reason: str) -> Outcome:
    """Return `outcome` with the verdict `undecided`, and no counterexample."""
    return replace(
        outcome, verdict=Verdict.UNDECIDED, counterexample=None, cause=cause, reason=reason
    )


def _format_case_counts(trial: Trial) -> str:
    """Return a suffix such as " (12 cases, 3 trivial)" for `trial`, or "" if it ran no case."""
    case_count = trial.status_counts.total()
    if case_count == 0:
        return ""
    text = "1 case" if case_count == 1 else f"{case_count:,} cases"
    trivial_count = trial.status_counts[CaseStatus.TRIVIAL]
    if trivial_count:
        text += f", {trivial_count:,} trivial"
    return f" ({text})"
