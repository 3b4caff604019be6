"""`speedcheck cost`."""

from pathlib import Path
from typing import Annotated

import typer
lazy from rich.console import Group

from speedcheck.cli.result import CommandResult, ExitStatus
from speedcheck.report import defaults
lazy from speedcheck._shared.files import validate_outputs
lazy from speedcheck.cli.progress import show_progress
lazy from speedcheck.report.cost import Cost, experiments
lazy from speedcheck.report.cost.runner import select_experiments
lazy from speedcheck.report.cost.tables import build_cost_record, render_cost
lazy from speedcheck.report.plots.cost import cost_figure
lazy from speedcheck.report.plots.output_files import (
    make_data_output,
    make_image_output,
    write_plot_files,
)


def report_cost(
    experiment_names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[EXPERIMENT]...",
            help=f"Any of {', '.join(defaults.EXPERIMENT_NAMES)}. "
            "By default, it runs all and lists the points of the first.",
        ),
    ] = None,
    phases: Annotated[
        int,
        typer.Option(
            help=f"The budget, from {defaults.MIN_COST_PHASES} to {defaults.MAX_COST_PHASES}. "
            "Each additional phase doubles the time."
        ),
    ] = defaults.DEFAULT_COST_PHASES,
    seed: Annotated[int, typer.Option(help="Selects the random sequence.")] = defaults.DEFAULT_SEED,
    csv_path: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="Write every point.")
    ] = None,
    plot_path: Annotated[
        Path | None,
        typer.Option("--plot", metavar="FILE", help="Draw the points, as .png, .svg or .pdf."),
    ] = None,
) -> CommandResult:
    """Measure the cost of approximating each prior, and compare it with the theorems.

    \f
    Return the measurements of `experiment_names`, and write them to `csv_path` and `plot_path`.
    After Ctrl-C, write no file, and return the finished experiments, or raise `KeyboardInterrupt`
    if there are none.
    """
    selected_names = select_experiments(experiment_names or ())
    experiment_iterator = experiments(selected_names, phases=phases, seed=seed)
    csv_output = None if csv_path is None else make_data_output(csv_path, "--csv")
    image_output = None if plot_path is None else make_image_output(plot_path, "--plot")
    validate_outputs(csv_output, image_output)

    finished_experiments = []
    is_interrupted = False
    try:
        with show_progress(len(selected_names)) as update_progress:
            for experiment in experiment_iterator:
                finished_experiments.append(experiment)
                update_progress(len(finished_experiments), experiment.name)
    except KeyboardInterrupt:
        if not finished_experiments:
            raise
        is_interrupted = True
    cost = Cost(tuple(finished_experiments), phases, seed)

    if is_interrupted:
        notes = ["Interrupted: these are the experiments that finished. No file was written."]
    else:
        write_plot_files(
            None if image_output is None else cost_figure(cost), cost, image_output, csv_output
        )
        notes = [f"Wrote {path}." for path in (csv_path, plot_path) if path is not None]
    return CommandResult(
        build_cost_record(cost) | {"interrupted": is_interrupted},
        Group(
            render_cost(cost, detailed_count=len(finished_experiments) if experiment_names else 1),
            *notes,
        ),
        ExitStatus.INTERRUPTED if is_interrupted else ExitStatus.DONE,
    )
