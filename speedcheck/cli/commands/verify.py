"""`speedcheck verify`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Group

from speedcheck.cli.claim_support import (
    DepthOption,
    PatternsArgument,
    SeedOption,
    get_exit_status,
    run_claims,
)
from speedcheck.cli.options import MachineOption, WorkersOption
from speedcheck.cli.result import CommandResult, ExitStatus
lazy from speedcheck._shared.files import OutputFile, create_directory, validate_outputs
lazy from speedcheck.checking import ClaimResult, Setting
lazy from speedcheck.checking.refutation_file import REFUTATION_FILE_KIND, format_refutation
lazy from speedcheck.claims import select
lazy from speedcheck.cli.machines import load_machine
lazy from speedcheck.report.claims.json_records import build_result_record
lazy from speedcheck.report.claims.smt2_export import count_cvc5_results, write_queries
lazy from speedcheck.report.claims.terminal import render_results


def verify_claims(
    patterns: PatternsArgument = None,
    depth: DepthOption = "standard",
    seed: SeedOption = 0,
    machine: MachineOption = None,
    workers: WorkersOption = None,
    save_path: Annotated[
        str | None,
        typer.Option(
            "--save", metavar="FILE.json", help="Save the first refutation, for `replay`."
        ),
    ] = None,
    smt2_directory: Annotated[
        str | None,
        typer.Option("--smt2", metavar="DIR", help="Write each solver query as SMT-LIB."),
    ] = None,
    should_recheck: Annotated[
        bool, typer.Option("--recheck", help="Also decide each solver query with cvc5.")
    ] = False,
) -> CommandResult:
    """Check the papers' claims, or your own, and show the verdict of each.

    \f
    Return the result of each claim that `patterns` select, with cvc5's counts if `should_recheck`.
    Write the first serialisable refutation to `save_path`, and the solver queries to
    `smt2_directory`. An interrupted run writes no query, and does not replace `save_path`.
    """
    setting = Setting(
        depth.lower(),
        seed,
        load_machine(machine),
        smt2=bool(smt2_directory),
        recheck=should_recheck,
    )
    claims = select(patterns or ())
    save_file = (
        None if save_path is None else OutputFile(Path(save_path), REFUTATION_FILE_KIND, "--save")
    )
    validate_outputs(save_file)
    query_directory = create_directory(smt2_directory) if smt2_directory else None

    results = run_claims(claims, setting, workers)
    status = get_exit_status(results)
    record: dict[str, object] = {
        "claims": list(map(build_result_record, results)),
        "machine": setting.machine_name,
        "depth": setting.depth,
        "seed": seed,
    }
    notes = [f"Machine {setting.machine_name}, depth {setting.depth}, seed {seed}."]
    is_interrupted = status is ExitStatus.INTERRUPTED
    if save_file is not None:
        notes.append(_save_first_refutation(results, save_file, is_interrupted))
    if query_directory is not None and is_interrupted:
        notes.append(f"The run was interrupted, so no query was written to {smt2_directory}.")
    elif query_directory is not None:
        notes.append(
            f"Wrote {write_queries(results, query_directory):,} queries to {smt2_directory}."
        )
    if should_recheck:
        cvc5_counts = count_cvc5_results(results)
        record["recheck"] = cvc5_counts
        notes.append(
            f"cvc5 confirms {cvc5_counts['confirmed']:,} of {cvc5_counts['queries']:,} queries, "
            f"disputes {cvc5_counts['disputed']:,}, and leaves {cvc5_counts['unknown']:,} unknown."
        )
    return CommandResult(record, Group(render_results(results), *notes), status)


def _save_first_refutation(
    results: Sequence[ClaimResult], output: OutputFile, is_interrupted: bool
) -> str:
    """Write the first serialisable refutation in `results` to `output`, and return a status line.

    If `is_interrupted`, an existing file is not replaced.
    """
    if is_interrupted and output.path.exists():
        return f"The run was interrupted, so {output.path} was not replaced."
    refutations = [
        (result.id, outcome.counterexample)
        for result in results
        for outcome in result.checks
        if outcome.counterexample is not None
    ]
    for claim_id, counterexample in refutations:
        if counterexample.data is not None:
            output.write_text(format_refutation(claim_id, counterexample))
            return f"Saved the refutation of {claim_id} to {output.path}."
    if refutations:
        return (
            f"{output.path} was not written: the case is not plain data. Pass numbers, strings, "
            "collections and dataclasses, and build other objects in the statement."
        )
    return f"Nothing was refuted, so {output.path} was not written."
