"""`speedcheck report`."""

from pathlib import Path
from typing import Annotated

import typer

from speedcheck.cli.claim_support import (
    DepthOption,
    PatternsArgument,
    SeedOption,
    get_exit_status,
    run_claims,
)
from speedcheck.cli.options import MachineOption, WorkersOption
from speedcheck.cli.result import CommandResult, ExitStatus
lazy from speedcheck.checking import Setting
lazy from speedcheck.claims import select
lazy from speedcheck.cli.machines import load_machine
lazy from speedcheck.cli.progress import show_progress
lazy from speedcheck.report.claims.json_records import build_result_record
lazy from speedcheck.report.site import figures as site_figures
lazy from speedcheck.report.site import has_site, prepare_site_directory, write_site


def write_report(
    output_directory: Annotated[
        Path, typer.Option("--output", "-o", metavar="DIR", help="The directory of the site.")
    ],
    patterns: PatternsArgument = None,
    depth: DepthOption = "standard",
    seed: SeedOption = 0,
    machine: MachineOption = None,
    workers: WorkersOption = None,
    include_figures: Annotated[
        bool, typer.Option("--figures/--no-figures", help="Also draw the figures.")
    ] = True,
) -> CommandResult:
    """Check claims, and write a site that shows them, their errata and the figures.

    \f
    Write the site to `output_directory`, and return the path of its index and the claims' results.
    After Ctrl-C during the checks or the drawing, an existing site is kept and the path is None. If
    there is no existing site, a partial one is written.
    """
    setting = Setting(depth.lower(), seed, load_machine(machine), shrink=True)
    claims = select(patterns or ())
    prepare_site_directory(output_directory, site_figures.FIGURE_SPECS if include_figures else ())
    results = run_claims(claims, setting, workers)
    status = get_exit_status(results)
    drawn_figures = []
    if include_figures and status is not ExitStatus.INTERRUPTED:
        try:
            with show_progress(len(site_figures.FIGURE_SPECS)) as update_progress:
                for figure in site_figures.draw_figures(setting):
                    drawn_figures.append(figure)
                    update_progress(len(drawn_figures), figure.name)
        except KeyboardInterrupt:
            status = ExitStatus.INTERRUPTED

    record: dict[str, object] = {
        "claims": [build_result_record(result) for result in results],
        "interrupted": status is ExitStatus.INTERRUPTED,
    }
    if status is ExitStatus.INTERRUPTED and has_site(output_directory):
        record |= {"index": None, "figures": []}
        return CommandResult(
            record, f"Interrupted. The report in {output_directory} is unchanged.", status
        )

    index_path = write_site(output_directory, claims, results, setting, drawn_figures)
    record |= {"index": str(index_path), "figures": [figure.name for figure in drawn_figures]}
    erratum_count = sum(len(result.errata) for result in results)
    lines = [
        f"Wrote {index_path}. Claims: {len(claims)}. Errata: {erratum_count}. "
        f"Figures: {len(drawn_figures)}."
    ]
    for verdict in ("refuted", "undecided"):
        claim_ids = [result.id for result in results if result.verdict == verdict]
        if claim_ids:
            lines.append(f"{verdict.capitalize()}: {', '.join(claim_ids)}")
    return CommandResult(record, "\n".join(lines), status)
