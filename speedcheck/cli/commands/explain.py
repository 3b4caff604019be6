"""`speedcheck explain`."""

from typing import Annotated

import typer
lazy from rich.console import Group, RenderableType

from speedcheck.cli.claim_support import DepthOption, get_exit_status, run_claims
from speedcheck.cli.result import CommandResult
lazy from speedcheck.checking import Setting
lazy from speedcheck.claims import named, not_found, select
lazy from speedcheck.report.claims.json_records import build_claim_record
lazy from speedcheck.report.claims.terminal import render_explanation


def explain_claim(
    claim_name: Annotated[
        str, typer.Argument(metavar="ID", help="An id such as thm-2.9, or your own FILE.py.")
    ],
    depth: DepthOption = "standard",
) -> CommandResult:
    """Check a claim, and show its statement, its checks and its errata.

    \f
    Return the explanation of each claim that `claim_name` selects. The JSON object is the first
    claim's, with the others under "also". Raise `InputError` if no claim matches.
    """
    claims = select([claim_name]) if claim_name.lower().endswith(".py") else named(claim_name)
    if not claims:
        raise not_found(claim_name)
    results = run_claims(claims, Setting(depth.lower(), shrink=True))
    first_record, *other_records = map(build_claim_record, claims, results, strict=True)
    sections: list[RenderableType] = []
    for claim, result in zip(claims, results, strict=True):
        if sections:
            sections.append("")
        sections.append(render_explanation(claim, result))
    record = first_record | {"also": other_records}
    return CommandResult(record, Group(*sections), get_exit_status(results))
