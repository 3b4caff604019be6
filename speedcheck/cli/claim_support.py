"""The options, progress bar and exit status of the commands that check claims."""

from collections.abc import Sequence
from typing import Annotated

import typer

from speedcheck.cli.result import ExitStatus
lazy from speedcheck.checking import Claim, ClaimResult, Setting, Verdict, verify
lazy from speedcheck.checking.results import UndecidedReason
lazy from speedcheck.cli.progress import show_progress

PatternsArgument = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[PATTERN or FILE.py]...", help="Claim ids, substrings, or your own claim files."
    ),
]
DepthOption = Annotated[str, typer.Option("--depth", help="quick, standard or deep.")]
SeedOption = Annotated[int, typer.Option("--seed", help="The seed for generated cases.")]


def run_claims(
    claims: Sequence[Claim], setting: Setting, workers: int | None = None
) -> list[ClaimResult]:
    """Return the results of checking `claims` on up to `workers` processes, with a progress bar."""
    finished_count = 0
    with show_progress(len(claims)) as update_progress:

        def report_result(result: ClaimResult) -> None:
            nonlocal finished_count
            finished_count += 1
            update_progress(finished_count, f"{finished_count}/{len(claims)}  {result.id}")

        return verify(claims, setting, workers=workers, on_result=report_result)


def get_exit_status(results: Sequence[ClaimResult]) -> ExitStatus:
    """Return the exit status for the most severe outcome among the claim `results`.

    In order of precedence: INTERRUPTED, REFUTED for a refutation or a fault, BAD_INPUT for an
    error, UNDECIDED for any other doubt or if every claim was skipped, and DONE.
    """
    undecided_reasons = {reason for result in results for reason, _ in result.doubts}
    verdicts = {result.verdict for result in results}
    if UndecidedReason.INTERRUPTED in undecided_reasons:
        return ExitStatus.INTERRUPTED
    if UndecidedReason.FAULT in undecided_reasons or Verdict.REFUTED in verdicts:
        return ExitStatus.REFUTED
    if UndecidedReason.ERROR in undecided_reasons:
        return ExitStatus.BAD_INPUT
    if undecided_reasons or verdicts == {Verdict.SKIPPED}:
        return ExitStatus.UNDECIDED
    return ExitStatus.DONE
