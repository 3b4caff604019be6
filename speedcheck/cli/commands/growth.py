"""`speedcheck growth`."""

import re
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from speedcheck.cli.progress import show_progress
from speedcheck.cli.result import CommandResult, ExitStatus
lazy from speedcheck._shared.files import OutputFile, make_csv_kind, validate_outputs
lazy from speedcheck._shared.user_modules import split_spec
lazy from speedcheck.engine.growth.classification import validate_sizes
lazy from speedcheck.model.errors import InputError
lazy from speedcheck.report.plots.growth import plot_growth
lazy from speedcheck.report.plots.output_files import make_image_output, write_plot_files
lazy from speedcheck.testing.growth import GrowthReport, measure_growth

_SIZE_OR_RANGE = re.compile(r"(?P<first>[0-9]{1,100})(?:(?:-|\.\.)(?P<last>[0-9]{1,100}))?")
AT_MOST_HELP = (
    "Exit 1 if the growth exceeds this class: constant, logarithmic, polynomial[:DEGREE],"
    " exponential[:BASE] or doubly-exponential."
)


def classify_growth(
    function_spec: Annotated[
        str, typer.Argument(metavar="FILE.py:NAME", help="A function from a size to its cost.")
    ],
    sizes: Annotated[
        str, typer.Option(metavar="1,2,...", help="The sizes. A range is written 1-12.")
    ],
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="METRIC", help="count (the default: the returned value), time or memory."
        ),
    ] = None,
    at_most: Annotated[str | None, typer.Option(metavar="CLASS", help=AT_MOST_HELP)] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="The timeout for all sizes together.")
    ] = None,
    plot_path: Annotated[
        Path | None,
        typer.Option("--plot", metavar="FILE", help="Draw the fit: .png, .svg or .pdf."),
    ] = None,
    csv_path: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="Write every point.")
    ] = None,
) -> CommandResult:
    """Classify how a cost grows with a size, from constant to doubly exponential.

    \f
    Return the growth class of `function_spec` over `sizes`, and write its points to `csv_path` and
    `plot_path`, unless there are none or the run was interrupted. The exit status is INTERRUPTED
    after Ctrl-C, else REFUTED if the growth exceeds `at_most`, else UNDECIDED if the costs are
    inconclusive.
    """
    size_list = sorted(_parse_sizes(sizes))
    image_output = None if plot_path is None else make_image_output(plot_path, "--plot")
    csv_kind = make_csv_kind("a table of costs", "size", "cost", "log2_cost", "unit")
    csv_output = None if csv_path is None else OutputFile(csv_path, csv_kind, "--csv")
    validate_outputs(image_output, csv_output, inputs=[split_spec(function_spec)[0]])
    settings: dict[str, Any] = {"measure": measure, "at_most": at_most, "seconds": seconds}
    with show_progress(len(size_list)) as update_progress:
        report = measure_growth(
            function_spec,
            size_list,
            on_progress=lambda size: update_progress(size_list.index(size), f"size {size:,}"),
            **{name: value for name, value in settings.items() if value is not None},
        )
    lines = [str(report)]
    if (image_output or csv_output) and report.fit.sizes and not report.interrupted:
        figure = (
            plot_growth(report.fit, title=report.name).get_figure(root=True)
            if image_output
            else None
        )
        write_plot_files(figure, report, image_output, csv_output)
        lines += [f"Wrote {path}." for path in (plot_path, csv_path) if path]
    record = report.fit.to_record() | {
        "measure": report.measure,
        "points": report.rows(),
        "unmeasured_sizes": list(report.unmeasured_sizes),
        "within_limit": report.is_within_limit,
        "interrupted": report.interrupted,
    }
    return CommandResult(record, "\n".join(lines), _get_exit_status(report))


def _parse_sizes(text: str) -> list[int]:
    """Return the sizes in `text`, which lists integers and ranges such as `1-12` or `1..12`.

    Raise `InputError` for a malformed item, an empty range, or sizes that `validate_sizes` rejects.
    """
    ranges = []
    for item in text.strip().strip("[]()").replace(",", " ").split():
        sizes = range(0)
        match = _SIZE_OR_RANGE.fullmatch(item)
        # A leading zero is rejected, because it comes from a thousands separator, as in 1,000.
        if match is not None and not re.fullmatch("0[0-9]+", item):
            sizes = range(int(match["first"]), int(match["last"] or match["first"]) + 1)
        if not sizes:
            raise InputError(f"--sizes takes integers and ranges, as 1,2,4 or 1-12, got {item!r}")
        ranges.append(sizes)
    return validate_sizes(chain.from_iterable(ranges))


def _get_exit_status(report: GrowthReport) -> ExitStatus:
    """Return INTERRUPTED, REFUTED if `report` exceeds its growth limit, UNDECIDED or DONE."""
    if report.interrupted:
        return ExitStatus.INTERRUPTED
    if report.is_within_limit is False:
        return ExitStatus.REFUTED
    return ExitStatus.DONE if report.is_decided else ExitStatus.UNDECIDED
