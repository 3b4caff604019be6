"""`speedcheck evaluate`."""

from math import inf, isfinite
from pathlib import Path
from typing import Annotated, Any

import typer

from speedcheck.cli.bit_arguments import unwrap_bits
from speedcheck.cli.progress import show_progress
from speedcheck.cli.result import CommandResult, ExitStatus
lazy from speedcheck._shared.files import OutputFile, make_csv_kind, validate_outputs
lazy from speedcheck._shared.user_modules import load_spec_module
lazy from speedcheck.engine.evaluation import ModelEvaluation, evaluate
lazy from speedcheck.formats.bit_files import is_bit_file, read_bit_file
lazy from speedcheck.report.plots.evaluation import create_evaluation_figure
lazy from speedcheck.report.plots.output_files import make_image_output, write_plot_files

SEQUENCE_HELP = (
    "Bits, a file of bits, periodic:BITS, unary (0101101110...), thue-morse, fibonacci, pi, mu-pi,"
    " bernoulli:P or program:TEXT."
)
MODEL_HELP = (
    "speed-mixture (the default), s-kt, s-fast, solomonoff, ctw, ctw:DEPTH or FILE.py:NAME."
    " Repeat it to compare models."
)


def evaluate_models(
    sequence: Annotated[
        str, typer.Argument(metavar="SEQUENCE", callback=unwrap_bits, help=SEQUENCE_HELP)
    ],
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="MODEL", help=MODEL_HELP)
    ] = None,
    length: Annotated[
        int | None, typer.Option(metavar="N", help="The number of bits to predict.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="The seed of a random sequence.")
    ] = None,
    programs: Annotated[
        list[str] | None,
        typer.Option("--program", metavar="TEXT", help="Add a known program to the mixtures."),
    ] = None,
    capacity: Annotated[
        int | None,
        typer.Option(metavar="N", help="The maximum number of runs in a program mixture."),
    ] = None,
    search_steps: Annotated[
        int | None,
        typer.Option(metavar="N", help="The step limit per bit of the search for programs."),
    ] = None,
    plot_path: Annotated[
        Path | None,
        typer.Option("--plot", metavar="FILE", help="Draw the curves: .png, .svg or .pdf."),
    ] = None,
    csv_path: Annotated[
        Path | None, typer.Option("--csv", metavar="FILE", help="Write every prediction.")
    ] = None,
) -> CommandResult:
    """Run models on a sequence bit by bit, and report their prediction errors and log loss.

    \f
    Return the evaluation of each of `models`, and write it to `csv_path` and `plot_path`. After
    Ctrl-C, return the predictions made and write no file.
    """
    for spec in models or ():
        if ".py:" in spec.lower():
            load_spec_module(spec)  # A loaded file is protected from being overwritten.
    input_paths = [sequence] if is_bit_file(sequence) else []
    image_output = None if plot_path is None else make_image_output(plot_path, "--plot")
    csv_kind = make_csv_kind("a table of predictions", "model", "index", "bit", "probability")
    csv_output = None if csv_path is None else OutputFile(csv_path, csv_kind, "--csv")
    validate_outputs(image_output, csv_output, inputs=input_paths)
    settings: dict[str, Any] = {
        "models": models,
        "length": length,
        "seed": seed,
        "programs": programs,
        "capacity": capacity,
        "search_steps": search_steps,
    }
    with show_progress() as update_progress:
        evaluation = evaluate(
            read_bit_file(sequence) if input_paths else sequence,
            on_progress=lambda fraction: update_progress(fraction, "predicting"),
            **{name: value for name, value in settings.items() if value is not None},
        )
    lines = [str(evaluation)]
    if (image_output or csv_output) and not evaluation.interrupted:
        figure = create_evaluation_figure(evaluation) if image_output else None
        write_plot_files(figure, evaluation, image_output, csv_output)
        lines += [f"Wrote {path}." for path in (plot_path, csv_path) if path]
    record = {
        "sequence": evaluation.sequence,
        "length": len(evaluation.sequence),
        "models": [_build_model_record(model) for model in evaluation.models],
        "interrupted": evaluation.interrupted,
        "notes": [evaluation.caption],
    }
    status = ExitStatus.INTERRUPTED if evaluation.interrupted else ExitStatus.DONE
    return CommandResult(record, "\n".join(lines), status)


def _build_model_record(model: ModelEvaluation) -> dict[str, object]:
    """Return the JSON object of `model`. An infinite log loss, which JSON lacks, is null.

    A mixture's mass, program and bounds are omitted where they are None or +∞.
    """
    record = {
        "name": model.name,
        "errors": model.errors,
        "log_loss": model.log_loss if isfinite(model.log_loss) else None,
        "probabilities": model.probabilities.tolist(),
        "seconds": model.seconds,
    }
    optional_keys = "log2_mass", "program", "error_bound", "log_loss_bound"
    optional_fields = {key: getattr(model, key) for key in optional_keys}
    return record | {
        key: value for key, value in optional_fields.items() if value not in (None, inf)
    }
