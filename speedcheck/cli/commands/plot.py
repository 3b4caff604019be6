"""`speedcheck plot`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from speedcheck.cli.bit_arguments import unwrap_bits
from speedcheck.cli.options import MachineOption
from speedcheck.cli.result import CommandResult
from speedcheck.report import defaults
lazy from speedcheck._shared.files import validate_outputs
lazy from speedcheck.cli.machines import load_machine
lazy from speedcheck.report.plots.output_files import (
    make_data_output,
    make_image_output,
    write_plot_files,
)
lazy from speedcheck.report.plots.registry import draw_plot


def _make_option(metavar: str, description: str, default: object = None) -> Any:
    """Return an option whose help shows `description` and the library's `default`, if any."""
    suffix = "" if default is None else f" [default: {default}]"
    return typer.Option(metavar=metavar, help=description + suffix)


def plot_figure(
    name: Annotated[
        str, typer.Argument(metavar="NAME", help=f"One of {', '.join(defaults.PLOT_NAMES)}.")
    ],
    image_path: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="A .png, .svg or .pdf file.")
    ],
    csv_path: Annotated[
        Path | None, typer.Option("--data", metavar="FILE", help="Also write the points, as CSV.")
    ] = None,
    length: Annotated[
        int | None, _make_option("N", "priors: the string length.", defaults.DEFAULT_STRING_LENGTH)
    ] = None,
    sequence: Annotated[
        str | None,
        typer.Option(metavar="BITS", callback=unwrap_bits, help="regret: the bits to predict."),
    ] = None,
    noise: Annotated[
        str | None, _make_option("P", "regret: the probability that a bit flips.")
    ] = None,
    prior: Annotated[
        list[str] | None,
        _make_option("NAME", "priors, regret: fast, kt or solomonoff. May repeat."),
    ] = None,
    work: Annotated[
        int | None, _make_option("N", "priors, regret: the step limit of each search.")
    ] = None,
    machine: MachineOption = None,
    experiment: Annotated[
        str | None, _make_option("NAME", "cost: as in `speedcheck cost`.")
    ] = None,
    phases: Annotated[int | None, _make_option("K", "cost, intelligence: FAST's budget.")] = None,
    cycles: Annotated[
        int | None, _make_option("N", "dogma: the episode length.", defaults.DEFAULT_CYCLES)
    ] = None,
    epsilon: Annotated[
        str | None,
        _make_option("E", "dogma, intelligence: the bad priors' ε.", defaults.DEFAULT_EPSILON),
    ] = None,
    seed: Annotated[
        int | None, _make_option("N", "cost, dogma: the random seed.", defaults.DEFAULT_SEED)
    ] = None,
) -> CommandResult:
    """Draw a figure, with its machine and its budget in the caption.

    \f
    Write the figure `name` to `image_path` and its points to `csv_path`, and return the written
    paths, the caption and the points.
    """
    options = {
        "length": length,
        "sequence": sequence,
        "noise": noise,
        "prior": prior,
        "work": work,
        "machine": None if machine is None else load_machine(machine),
        "experiment": experiment,
        "phases": phases,
        "cycles": cycles,
        "epsilon": epsilon,
        "seed": seed,
    }
    image_output = make_image_output(image_path)
    csv_output = None if csv_path is None else make_data_output(csv_path, "--data")
    validate_outputs(image_output, csv_output)
    given_options = {option: value for option, value in options.items() if value is not None}
    plot_data, figure = draw_plot(name, **given_options)
    write_plot_files(figure, plot_data, image_output, csv_output)
    written_paths = [str(path) for path in (image_path, csv_path) if path is not None]
    record = {"files": written_paths, "caption": plot_data.caption, "rows": plot_data.rows()}
    return CommandResult(record, f"Wrote {' and '.join(written_paths)}. {plot_data.caption}")
