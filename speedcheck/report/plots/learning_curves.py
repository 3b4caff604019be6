"""The learning curves of a simulation: mean reward by cycle, with a confidence band over seeds."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle, pairwise, product
from pathlib import Path

import numpy as np
from flint import arb
from numpy.typing import NDArray
lazy from matplotlib.axes import Axes
lazy from matplotlib.figure import Figure

from speedcheck._shared.files import format_csv, make_csv_kind
from speedcheck.engine.simulation import AgentRun, Simulation
from speedcheck.engine.simulation.results import count_final_cycles
from speedcheck.model.errors import InputError
from speedcheck.model.validation import validate_instance
from speedcheck.report.plots.legend_labels import escape_legend_label
lazy from speedcheck.report.plots.style import PALETTE, add_legend, prepare_axes

__all__ = ["LearningCurve", "compute_learning_curves", "plot_learning_curves", "write_rewards_csv"]

CONFIDENCE = 0.95
BISECTION_STEPS = 30
MAX_BIN_COUNT = 40
CSV_BATCH_SIZE = 10_000
LINE_STYLES = ("-", "-.", ":")
REWARDS_CSV_KIND = make_csv_kind("a table of rewards", "model", "seed", "cycle", "action", "reward")


@dataclass(frozen=True, eq=False)
class LearningCurve:
    """One model's reward, averaged over consecutive bins of cycles and then over seeds.

    Attributes:
        model: The name of the model.
        cycles: The midpoint of each bin.
        means: The mean reward in each bin, over the runs that completed it.
        half_widths: The half-width of each mean's 95% Student's t interval, or NaN with one run.
    """

    model: str
    cycles: NDArray[np.float64]
    means: NDArray[np.float64]
    half_widths: NDArray[np.float64]


def compute_learning_curves(simulation: Simulation) -> list[LearningCurve]:
    """Return the learning curve of each model in `simulation`."""
    validate_instance("simulation", simulation, Simulation, 'simulate("tiger")')
    return [_compute_curve(model, runs) for model, runs in simulation.group_runs().items()]


def plot_learning_curves(simulation: Simulation, ax: Axes | None = None) -> Figure:
    """Draw the learning curves of `simulation`, and its optimum if known, and return the figure.

    Each curve has its confidence band. If the agents explore, the final cycles without exploration
    are shaded. If `ax` is None, a new figure is created.

    Raises:
        InputError: If `simulation` has no completed cycle.
    """
    curves = compute_learning_curves(simulation)
    if not curves:
        raise InputError("the simulation has no completed cycle to plot")
    ax = prepare_axes(
        ax,
        title=simulation.environment,
        xlabel="cycle",
        ylabel="mean cost" if simulation.is_cost else "mean reward",
        caption=_build_caption(simulation),
    )
    for curve, (line_style, colour) in zip(curves, cycle(product(LINE_STYLES, PALETTE))):
        label = escape_legend_label(curve.model)
        ax.plot(curve.cycles, curve.means, line_style, color=colour, marker=".", label=label)
        lower = curve.means - curve.half_widths
        upper = curve.means + curve.half_widths
        ax.fill_between(curve.cycles, lower, upper, color=colour, alpha=0.2, linewidth=0)
    if simulation.optimal_reward is not None:
        label = f" optimum, {simulation.optimal_reward:.4g}"
        ax.axhline(simulation.optimal_reward, color="0.3", linestyle="--", linewidth=1, label=label)
    if simulation.exploration:
        greedy_start = simulation.cycles - count_final_cycles(simulation.cycles)
        ax.axvspan(greedy_start, simulation.cycles, color="0.94", zorder=0, label=" no exploration")
    add_legend(ax)
    return ax.get_figure(root=True)  # type: ignore[return-value]


def write_rewards_csv(simulation: Simulation, path: str | Path) -> None:
    """Overwrite `path` with a CSV row for each cycle of each run in `simulation`.

    The columns are model, seed, cycle, action and reward.
    """
    # The index -1, which marks the cycles after the end of the environment, selects None.
    action_names: list[int | str | None] = [
        action if type(action) is int else str(action) for action in simulation.actions
    ]
    action_names.append(None)
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        for run in simulation.runs:
            for start in range(0, len(run.rewards), CSV_BATCH_SIZE):
                batch = slice(start, start + CSV_BATCH_SIZE)
                action_reward_pairs = zip(
                    run.actions[batch].tolist(), run.rewards[batch].tolist(), strict=True
                )
                rows = [
                    {
                        "model": run.model,
                        "seed": run.seed,
                        "cycle": cycle_number,
                        "action": action_names[action_index],
                        "reward": reward,
                    }
                    for cycle_number, (action_index, reward) in enumerate(
                        action_reward_pairs, start + 1
                    )
                ]
                header, separator, body = format_csv(rows).partition("\n")
                file.write(body if file.tell() else header + separator + body)


def compute_half_width(samples: Sequence[float]) -> float:
    """Return the half-width of the 95% Student's t interval for the mean of `samples`.

    It is NaN for fewer than two samples.
    """
    if len(samples) < 2:
        return np.nan
    standard_error = float(np.std(samples, ddof=1) / np.sqrt(len(samples)))
    return _compute_t_quantile(len(samples) - 1) * standard_error


@cache
def _compute_t_quantile(degrees_of_freedom: int) -> float:
    """Return the t with P(|T| ≤ t) = `CONFIDENCE`, for Student's T with `degrees_of_freedom`."""
    lower = 1.0
    upper = 13.0  # The quantile is largest, at 12.7, for one degree of freedom.
    for _ in range(BISECTION_STEPS):
        t = (lower + upper) / 2
        beta_argument = arb(t * t / (degrees_of_freedom + t * t))
        probability = beta_argument.beta_lower(0.5, degrees_of_freedom / 2, regularized=1)
        if float(probability.mid()) < CONFIDENCE:
            lower = t
        else:
            upper = t
    return upper


def _compute_curve(model_name: str, runs: list[AgentRun]) -> LearningCurve:
    """Return the learning curve of the `runs` of `model_name`, which may differ in length."""
    max_cycle_count = max(len(run.rewards) for run in runs)
    bin_edges = (
        np.linspace(0, max_cycle_count, min(MAX_BIN_COUNT, max_cycle_count) + 1).round().astype(int)
    )
    bin_means = [
        [float(run.rewards[start:stop].mean()) for run in runs if len(run.rewards) >= stop]
        for start, stop in pairwise(bin_edges)
    ]
    return LearningCurve(
        model=model_name,
        cycles=(bin_edges[:-1] + bin_edges[1:] + 1) / 2,
        means=np.array([np.mean(samples) for samples in bin_means]),
        half_widths=np.array([compute_half_width(samples) for samples in bin_means]),
    )


def _build_caption(simulation: Simulation) -> str:
    """Return a caption with the settings of `simulation` and the meaning of points and bands."""
    seed_count = len({run.seed for run in simulation.runs})
    if seed_count == 1:
        marks_text = (
            "Each point is a mean over consecutive cycles. One seed gives no confidence band."
        )
    else:
        marks_text = (
            f"Each point is a mean over consecutive cycles and {seed_count} seeds."
            f" A band is a pointwise {CONFIDENCE:.0%} Student's t interval over the seeds."
        )
    return f"{simulation.describe_settings()} {marks_text}"
