"""The figures by name, as `speedcheck plot` and the report draw them."""

from collections.abc import Callable
from inspect import signature
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.report import defaults
from speedcheck.report.cost import Cost, measure_cost
from speedcheck.report.plots.cost import plot_cost
from speedcheck.report.plots.dogma import live, plot_dogma
from speedcheck.report.plots.intelligence import plot_intelligence, score_policies
from speedcheck.report.plots.priors import bound_priors, plot_priors
from speedcheck.report.plots.regret import bound_regret, plot_regret
from speedcheck.report.plots.style import PlotData


class Plot(NamedTuple):
    """The function that computes a figure's data, and the function that draws that data."""

    compute_data: Callable[..., PlotData]
    draw_data: Callable[[Any], Axes]

    @property
    def option_names(self) -> list[str]:
        """The parameters of `compute_data`."""
        return list(signature(self.compute_data).parameters)


def _measure_one_experiment(
    experiment: str = defaults.EXPERIMENT_NAMES[0],
    phases: int = defaults.DEFAULT_COST_PLOT_PHASES,
    seed: int = defaults.DEFAULT_SEED,
) -> Cost:
    """Return the measurements of the cost `experiment`, with this `phases` budget and `seed`."""
    return measure_cost(experiment, phases=phases, seed=seed)


PLOTS = {
    "priors": Plot(bound_priors, plot_priors),
    "cost": Plot(_measure_one_experiment, plot_cost),
    "regret": Plot(bound_regret, plot_regret),
    "dogma": Plot(live, plot_dogma),
    "intelligence": Plot(score_policies, plot_intelligence),
}


def draw_plot(name: str, **options: Any) -> tuple[PlotData, Figure]:
    """Compute and draw the plot called `name`, and return its data and its figure.

    Raises:
        InputError: If `name` is unknown, or the plot does not take one of `options`.
    """
    plot = PLOTS.get(name.lower())
    if plot is None:
        error = make_unknown_name_error("plot", name, PLOTS)
        raise InputError(f"{error} (choose from {', '.join(PLOTS)})")
    for option in options:
        if option not in plot.option_names:
            raise InputError(f"{name} takes no --{option}, only --{', --'.join(plot.option_names)}")
    plot_data = plot.compute_data(**options)
    figure = plot.draw_data(plot_data).get_figure(root=True)
    assert figure is not None
    return plot_data, figure
