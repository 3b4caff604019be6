"""`speedcheck table`."""

import sys
from pathlib import Path
from typing import Annotated
lazy import json

import typer

from speedcheck.cli import search_support
from speedcheck.cli.machines import load_machine
from speedcheck.cli.options import MachineOption, WorkersOption
from speedcheck.cli.result import CommandResult
from speedcheck.engine import defaults
lazy from speedcheck._shared import files
lazy from speedcheck.cli.progress import show_progress
lazy from speedcheck.engine.priors import table
lazy from speedcheck.engine.priors.results import is_within_tolerance
lazy from speedcheck.formats.rounding import round_outward
lazy from speedcheck.model.errors import InputError

# The time that is reserved from --seconds for rounding and writing one row.
OUTPUT_SECONDS_PER_ROW = 5e-5
# The search gets at least this fraction of --seconds.
MIN_SEARCH_FRACTION = 1 / 4
# Keeps the row count small for an excessive LENGTH, which `table` then rejects.
MAX_ROW_COUNT_EXPONENT = 32


def tabulate_prior(
    max_length: Annotated[int, typer.Argument(metavar="LENGTH", help="The maximum string length.")],
    prior: search_support.PriorOption = defaults.DEFAULT_PRIOR,
    eps: search_support.EpsOption = defaults.DEFAULT_EPS,
    seconds: search_support.SecondsOption = defaults.DEFAULT_SECONDS,
    output_path: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write to this .csv or .json file."),
    ] = None,
    workers: WorkersOption = None,
    scheduler: search_support.SchedulerOption = None,
    machine: MachineOption = None,
) -> CommandResult:
    """Bound a prior at every string up to a length, as CSV or JSON.

    \f
    Return the bounds at each string of up to `max_length` bits, and write them to `output_path`. A
    search that was interrupted or lost its workers replaces no existing file. The text is a summary
    if a file was written. Otherwise it is the CSV table, and the notes go to stderr.
    """
    reference_machine = load_machine(machine)
    output_file = None if output_path is None else _make_output_file(output_path)
    files.validate_outputs(output_file)
    row_count = 2 ** min(max_length + 1, MAX_ROW_COUNT_EXPONENT)
    output_seconds = row_count * OUTPUT_SECONDS_PER_ROW
    search_seconds = min(seconds, max(seconds - output_seconds, seconds * MIN_SEARCH_FRACTION))
    with (
        search_support.open_executor(workers, scheduler, machine) as executor_options,
        show_progress() as update_progress,
    ):
        result = table(
            max_length,
            prior,
            eps=eps,
            seconds=search_seconds,
            machine=reference_machine,
            on_progress=lambda widest_bound: update_progress(
                *search_support.compute_progress(widest_bound)
            ),
            **executor_options,
        )

    metadata = {
        "kind": "certain",
        "prior": result.prior,
        "machine": machine or "BitTape",
        "normalised": False,
    }
    rows = [
        {
            "bits": x,
            "length": len(x),
            **round_outward(interval),
            "reached": is_within_tolerance(interval, result.eps),
        }
        for x, interval in result.intervals.items()
    ]
    is_reached = result.reached
    notes = search_support.build_precision_notes(result, result.prior, is_reached, search_seconds)
    effort_record = search_support.build_effort_record(result)
    record = {**metadata, "reached": is_reached, **effort_record, "notes": notes, "rows": rows}
    csv_text = files.format_csv([row | metadata for row in rows])
    status, stop_text = search_support.get_status_and_stop_text(result, is_reached)

    is_partial = result.interrupted or result.failure is not None
    if output_file is None or (is_partial and output_file.path.exists()):
        if output_file is not None:
            notes.append(f"The search stopped early, so {output_path} is unchanged.")
        sys.stderr.writelines(f"{note}\n" for note in notes)  # stdout holds only the table.
        return CommandResult(record, csv_text.removesuffix("\n"), status)
    is_json = output_file.path.suffix.lower() == ".json"
    output_file.write_text(json.dumps(record) if is_json else csv_text)
    summary = f"wrote {result} to {output_path} {stop_text}"
    return CommandResult(record, "\n".join([summary, *notes]), status)


def _make_output_file(path: Path) -> files.OutputFile:
    """Return the `OutputFile` at `path`. Raise `InputError` unless it ends in .csv or .json."""
    description = "a prior table"
    match path.suffix.lower():
        case ".csv":
            kind = files.make_csv_kind(description, "bits", "length", "lower", "upper", "reached")
        case ".json":
            kind = files.make_json_kind(description, "prior", "reached", "rows", kind="certain")
        case _:
            raise InputError(f"--output must end in .csv or .json, got {str(path)!r}")
    return files.OutputFile(path, kind)
