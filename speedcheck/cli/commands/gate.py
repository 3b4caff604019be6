"""`speedcheck gate`."""

from typing import Annotated

import typer

from speedcheck.cli.printing import print_error
from speedcheck.cli.result import CommandResult, ExitStatus
lazy from speedcheck.model.errors import InputError
lazy from speedcheck.report import gate


def gate_commits(
    base: Annotated[str, typer.Argument(help="The commit to compare against.")] = "HEAD~1",
    head: Annotated[str, typer.Argument(help="The commit to test.")] = "HEAD",
    bench: Annotated[
        str, typer.Option(metavar="REGEX", help="Run only the benchmarks that match.")
    ] = ".",
) -> CommandResult:
    """Compare this directory's asv benchmarks at two commits, and fail on a regression.

    \f
    Return the change in each benchmark from `base` to `head`. The exit status is REFUTED for a
    regression, or else UNDECIDED for a broken or undecided benchmark. An `InputError` or a
    `BenchmarkError` is printed and returned, with the status BAD_INPUT or UNDECIDED respectively.
    """
    try:
        comparison = gate.compare_commits(base, head, pattern=bench)
    except (InputError, gate.BenchmarkError) as error:
        status = ExitStatus.BAD_INPUT if isinstance(error, InputError) else ExitStatus.UNDECIDED
        print_error(str(error), as_json=False)
        return CommandResult({"status": status, "error": str(error)}, "", status)
    verdict_counts = comparison.verdict_counts
    if verdict_counts[gate.ChangeVerdict.WORSE]:
        status = ExitStatus.REFUTED
    elif verdict_counts[gate.ChangeVerdict.BROKEN] or verdict_counts[gate.ChangeVerdict.UNDECIDED]:
        status = ExitStatus.UNDECIDED
    else:
        status = ExitStatus.DONE
    change_keys = "name", "type", "unit", "base", "head", "verdict"
    record = {
        "status": status,
        "benchmarks": [
            {key: getattr(change, key) for key in change_keys} for change in comparison.changes
        ],
        "growth": [
            {
                "name": change.name,
                "verdict": change.verdict,
                "base": change.base.to_record(),
                "head": change.head.to_record(),
            }
            for change in comparison.growth_changes
        ],
    }
    return CommandResult(record, str(comparison), status)
