"""`speedcheck replay`."""

from typing import Annotated

import typer
lazy from rich.console import Group

from speedcheck.cli.options import MachineOption
from speedcheck.cli.result import CommandResult, ExitStatus
lazy from speedcheck._shared.user_modules import load_module, load_spec_module
lazy from speedcheck.checking import refutation_file
lazy from speedcheck.checking.evaluation import CaseStatus
lazy from speedcheck.claims import builtin, defined_in, named, not_found
lazy from speedcheck.claims.migrations import MIGRATIONS
lazy from speedcheck.model.errors import InputError
lazy from speedcheck.report.claims.json_records import build_counterexample_record
lazy from speedcheck.report.claims.terminal import render_counterexample


def replay_refutation(
    refutation_path: Annotated[
        str, typer.Argument(metavar="FILE.json", help="A file from `verify --save`.")
    ],
    conjecture_path: Annotated[
        str | None,
        typer.Argument(metavar="[CONJECTURE.py]", help="The file that defines the claim."),
    ] = None,
    machine: MachineOption = None,
) -> CommandResult:
    """Check a saved refutation again, in exact arithmetic.

    \f
    Return the verdict on the case in `refutation_path`. The exit status is REFUTED if the claim
    still fails on it, and UNDECIDED if it cannot be decided. Raise `InputError` if the claim is not
    found.
    """
    refutation = refutation_file.read_refutation(refutation_path)
    if conjecture_path is None:
        refutation = refutation_file.migrate_refutation(refutation, MIGRATIONS)
    claim_id = refutation.claim_id
    candidate_claims = (
        builtin() if conjecture_path is None else defined_in(load_module(conjecture_path))
    )
    # An exact id takes precedence over an alias, or an id in another letter case.
    matching_claims = [claim for claim in candidate_claims if claim.id == claim_id]
    if not matching_claims:
        matching_claims = named(claim_id, candidate_claims)
    if not matching_claims and conjecture_path is None:
        raise InputError(
            f"{claim_id!r} is not a built-in claim: name its Python file too, "
            f"as in `speedcheck replay {refutation_path} CONJECTURE.py`"
        )
    if not matching_claims:
        raise not_found(claim_id, candidate_claims)
    namespaces = [] if machine is None else [vars(load_spec_module(machine))]

    result = refutation_file.replay_refutation(refutation, matching_claims[0], namespaces)
    record = {
        "id": claim_id,
        "refuted": result.counterexample is not None,
        "counterexample": build_counterexample_record(result.counterexample),
        "reason": result.undecided_reason,
    }
    if result.counterexample is not None:
        text = Group(f"{claim_id} is refuted:", render_counterexample(result.counterexample))
        return CommandResult(record, text, ExitStatus.REFUTED)
    if result.undecided_reason is not None:
        message = f"{claim_id} is undecided on the saved case: {result.undecided_reason}."
        return CommandResult(record, message, ExitStatus.UNDECIDED)
    if result.status is CaseStatus.TRIVIAL:
        return CommandResult(record, f"Not refuted: {claim_id} says nothing about the saved case.")
    return CommandResult(record, f"Not refuted: {claim_id} holds on the saved case.")
