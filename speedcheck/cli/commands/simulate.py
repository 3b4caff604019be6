"""`speedcheck simulate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from speedcheck.cli.options import WorkersOption
from speedcheck.cli.progress import show_progress
from speedcheck.cli.result import CommandResult, ExitStatus
from speedcheck.cli.search_support import SchedulerOption, open_executor
lazy from speedcheck._shared.files import OutputFile, validate_outputs, write_outputs
lazy from speedcheck._shared.user_modules import load_spec_module
lazy from speedcheck.cli.environments import is_python_spec, load_environment
lazy from speedcheck.engine.simulation import Simulation, simulate
lazy from speedcheck.report.plots import learning_curves
lazy from speedcheck.report.plots.output_files import make_image_output, save_figure

ENVIRONMENT_HELP = (
    "coin-flip, tiger, cheese-maze, grid, biased-rps, kuhn-poker, bandit:P,P,..., parity, echo,"
    " anti, coin, heaven, hell, gate, pair, FILE.POMDP, gymnasium:ID or FILE.py:NAME."
)
MODEL_HELP = (
    "speed-mixture (the default), ctw, ctw:DEPTH, s-kt, s-fast, solomonoff or FILE.py:NAME."
    " Repeat it to compare models."
)


def simulate_agents(
    environment: Annotated[str, typer.Argument(metavar="ENVIRONMENT", help=ENVIRONMENT_HELP)],
    models: Annotated[
        list[str] | None, typer.Option("--model", metavar="MODEL", help=MODEL_HELP)
    ] = None,
    cycles: Annotated[int | None, typer.Option(metavar="N", help="The length of a run.")] = None,
    seeds: Annotated[
        int | None, typer.Option(metavar="N", help="The number of runs for each model.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="The first seed.")] = None,
    horizon: Annotated[
        int | None, typer.Option(metavar="H", help="The number of cycles to look ahead.")
    ] = None,
    simulations: Annotated[
        int | None, typer.Option(metavar="N", help="Use rho-uct with N simulations per decision.")
    ] = None,
    planner: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="expectimax or rho-uct. Default: by the tree's size."),
    ] = None,
    discount: Annotated[
        float | None, typer.Option(metavar="G", help="The planner's discount.")
    ] = None,
    ucb_constant: Annotated[
        float | None, typer.Option(metavar="C", help="The exploration constant of rho-uct.")
    ] = None,
    exploration: Annotated[
        float | None, typer.Option(metavar="P", help="The initial probability of a random action.")
    ] = None,
    dogma: Annotated[
        str | None,
        typer.Option(metavar="ACTION", help="Use Theorem 7's prior for repeating this action."),
    ] = None,
    dogma_epsilon: Annotated[
        float | None, typer.Option(metavar="E", help="The epsilon of Theorem 7.")
    ] = None,
    plot_path: Annotated[
        Path | None,
        typer.Option("--plot", metavar="FILE", help="Draw the curves: .png, .svg or .pdf."),
    ] = None,
    csv_path: Annotated[
        Path | None,
        typer.Option("--csv", metavar="FILE", help="Write each cycle's action and reward."),
    ] = None,
    workers: WorkersOption = None,
    scheduler: SchedulerOption = None,
) -> CommandResult:
    """Run agents that learn an environment, and report their rewards.

    Each environment has its own defaults, which the output shows.

    \f
    Return the runs of each of `models` in `environment`, and write them to `csv_path` and
    `plot_path`. An incomplete simulation replaces no existing file. The exit status is INTERRUPTED
    after Ctrl-C, or else UNDECIDED if the workers were lost.
    """
    python_specs = list(filter(is_python_spec, [environment, *(models or [])]))
    for spec in python_specs:
        load_spec_module(spec)  # A loaded file is protected from being overwritten.
    loaded_environment = load_environment(environment)
    image_output = None if plot_path is None else make_image_output(plot_path, "--plot")
    csv_output = (
        None
        if csv_path is None
        else OutputFile(csv_path, learning_curves.REWARDS_CSV_KIND, "--csv")
    )
    validate_outputs(image_output, csv_output, inputs=loaded_environment.input_paths)
    settings: dict[str, Any] = {
        "models": models,
        "cycles": cycles,
        "seeds": seeds,
        "seed": seed,
        "horizon": horizon,
        "simulations": simulations,
        "planner": planner,
        "discount": discount,
        "ucb_constant": ucb_constant,
        "exploration": exploration,
        "dogma": dogma,
        "dogma_epsilon": dogma_epsilon,
    }
    with (
        open_executor(workers, scheduler, *python_specs) as executor_options,
        show_progress() as update_progress,
    ):
        simulation = simulate(
            loaded_environment.environment,
            episodic=loaded_environment.is_episodic,
            name=environment,
            on_progress=lambda completed, total: update_progress(
                completed / total, f"{completed:,} of {total:,} cycles"
            ),
            **{name: value for name, value in settings.items() if value is not None},
            **executor_options,
        )
    notes = _list_early_stop_notes(simulation) + _write_simulation_files(
        simulation, image_output, csv_output
    )
    text = "\n".join([*_format_summary(simulation), *notes])
    status = ExitStatus.DONE if simulation.failure is None else ExitStatus.UNDECIDED
    return CommandResult(
        _build_simulation_record(simulation) | {"notes": notes},
        text,
        ExitStatus.INTERRUPTED if simulation.interrupted else status,
    )


def _write_simulation_files(
    simulation: Simulation, image_output: OutputFile | None, csv_output: OutputFile | None
) -> list[str]:
    """Write `simulation` to each output that is not None, and return a status line for each.

    An incomplete simulation replaces no existing file, and one with no runs writes nothing.
    """
    outputs = []
    lines = []
    for output in filter(None, (image_output, csv_output)):
        if not simulation.runs or (not simulation.is_complete and output.path.exists()):
            lines.append(f"Did not write {output.path}, because the simulation is incomplete.")
        else:
            outputs.append(output)
            lines.append(f"Wrote {output.path}.")
    with write_outputs(*outputs) as temporary_paths:
        for output, path in zip(outputs, temporary_paths, strict=True):
            if output is csv_output:
                learning_curves.write_rewards_csv(simulation, path)
            else:
                figure = learning_curves.plot_learning_curves(simulation)
                save_figure(figure, path, output.path.suffix)
    return lines


def _build_simulation_record(simulation: Simulation) -> dict[str, object]:
    """Return the JSON object of `simulation`."""
    runs = [
        {
            "model": run.model,
            "seed": run.seed,
            "rewards": run.rewards.tolist(),
            "mean_reward": run.mean_reward,
            "final_mean_reward": run.final_mean_reward,
            "seconds": run.seconds,
            "end_cycle": run.end_cycle,
        }
        for run in simulation.runs
    ]
    return {
        "environment": simulation.environment,
        "runs": runs,
        "optimal_reward": simulation.optimal_reward,
        "values": "cost" if simulation.is_cost else "reward",
        "cycles": simulation.cycles,
        "planner": simulation.planner.name,
        "horizon": simulation.planner.horizon,
        "simulations": simulation.planner.simulations,
        "discount": simulation.planner.discount,
        "exploration": simulation.exploration,
        "ctw_depth": simulation.ctw_depth,
        "dogma": None if simulation.dogma is None else str(simulation.dogma),
        "interrupted": simulation.interrupted,
        "failure": simulation.failure,
    }


def _format_summary(simulation: Simulation) -> list[str]:
    """Return the lines that give the settings, the runs and the optimum of `simulation`.

    If it is complete, each model with several runs also gets a 95% interval for its last quarter.
    """
    quantity = "cost" if simulation.is_cost else "reward"
    name_width = max([len("model"), *(len(run.model) for run in simulation.runs)])
    lines = [
        f"{simulation.environment}: {simulation.describe_settings()}",
        f"{'model':{name_width}}  seed     cycles  {'mean ' + quantity:>11}  last quarter  seconds",
    ]
    lines += [
        f"{run.model:{name_width}}  {run.seed:4}  {len(run.rewards):9,}  {run.mean_reward:11.4g}"
        f"  {run.final_mean_reward:12.4g}  {run.seconds:7.1f}"
        for run in simulation.runs
    ]
    for model, runs in simulation.group_runs().items():
        final_means = [run.final_mean_reward for run in runs]
        if len(runs) > 1 and simulation.is_complete:
            lines.append(
                f"{model}, last quarter: {sum(final_means) / len(runs):.4g}"
                f" ± {learning_curves.compute_half_width(final_means):.2g}"
                f" (95% Student's t interval over {len(runs)} seeds)"
            )
    optimum = simulation.optimal_reward
    lines.append(f"optimal mean {quantity}: {'unknown' if optimum is None else f'{optimum:.4g}'}")
    return lines


def _list_early_stop_notes(simulation: Simulation) -> list[str]:
    """Return a sentence for each cause that ended a run of `simulation` early."""
    notes = [
        f"The environment ended in cycle {run.end_cycle:,} of {run.model}, seed {run.seed}."
        " Every reward from then on is 0."
        for run in simulation.runs
        if run.end_cycle is not None
    ]
    if not simulation.is_complete:
        cause = "Interrupted" if simulation.interrupted else f"Workers lost ({simulation.failure})"
        notes.append(f"{cause}: these are the cycles so far. A short run may still be exploring.")
    return notes
