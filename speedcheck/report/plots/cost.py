"""The cost of approximation. Measured points are drawn as dots, and derived points as lines."""

from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from speedcheck.model.errors import make_unknown_name_error
from speedcheck.model.validation import validate_instance, validate_integer
from speedcheck.report.cost import Basis, Cost, Curve, Experiment, Point
from speedcheck.report.plots.style import (
    PANEL_SIZE_INCHES,
    PRIOR_COLOURS,
    PRIOR_LABELS,
    prepare_axes,
)

__all__ = ["cost_figure", "plot_cost"]

_MARKERS_BY_METHOD = {"FAST": "o", "search": "s", "sampling": "^"}
_SCALE_NAMES = {1: "logarithmic", 2: "doubly logarithmic"}
_TICK_FORMATS = {1: "$2^{{{x:g}}}$", 2: "$2^{{2^{{{x:g}}}}}$"}
_SIZE_LABELS = {
    "|x|": "|x|, the length of the string in bits",
    "1/ε": "1/ε, for a relative error of ε",
}
_GROWTH_CLASSES = ("polynomial", "exponential", "doubly exponential")
# The upper limit of the y axis, relative to the highest point. The legend uses the margin.
_Y_LIMIT_FACTOR = 1.35
# The height of a row, relative to a panel. The heading and the caption use the margin.
_ROW_HEIGHT_FACTOR = 1.1


def plot_cost(
    cost: Cost, ax: Axes | None = None, *, experiment: str | None = None, logs: int = 1
) -> Axes:
    """Draw one experiment, with all of its curves on the same scale, and return the axes.

    Args:
        cost: The result of `measure_cost`.
        ax: The axes to draw on. By default, those of a new figure.
        experiment: The name of an experiment in `cost`. By default, the first.
        logs: How many times log₂ is applied to the steps: 1 or 2.

    Raises:
        InputError: If `cost` has no such `experiment`, or `logs` is not 1 or 2.
    """
    validate_instance("cost", cost, Cost, "measure_cost('length')")
    logs = validate_integer("logs", logs, 1, 2)
    experiments_by_name = {candidate.name: candidate for candidate in cost.experiments}
    name = cost.experiments[0].name if experiment is None else str(experiment).lower()
    if name not in experiments_by_name:
        raise make_unknown_name_error("experiment", name, experiments_by_name)
    selected_experiment = experiments_by_name[name]
    return _draw_panel(
        ax,
        selected_experiment,
        logs,
        selected_experiment.heading,
        _format_caption(cost, selected_experiment),
    )


def cost_figure(cost: Cost) -> Figure:
    """Return a figure with a row of two panels for each experiment in `cost`.

    The left panel shows log₂ of the steps, and the right one log₂ log₂ of the steps.
    """
    validate_instance("cost", cost, Cost, "measure_cost('length')")
    panel_width, panel_height = PANEL_SIZE_INCHES
    row_count = len(cost.experiments)
    figure = Figure(
        (2 * panel_width, _ROW_HEIGHT_FACTOR * row_count * panel_height), layout="constrained"
    )
    subfigures = figure.subfigures(row_count, squeeze=False).flat
    for experiment, subfigure in zip(cost.experiments, subfigures, strict=True):
        subfigure.suptitle(experiment.heading, size="x-large", weight="bold")
        subfigure.supxlabel(_format_caption(cost, experiment), size="medium", color="0.35")
        for log_count, ax in enumerate(subfigure.subplots(1, 2), 1):
            growth_class = _GROWTH_CLASSES[log_count - 1 if experiment.logarithmic else log_count]
            title = f"A straight line here is {growth_class} growth"
            _draw_panel(ax, experiment, log_count, title, caption="")
    return figure


def _format_caption(cost: Cost, experiment: Experiment) -> str:
    """Return the caption of `experiment`, with the budget of `cost`."""
    sentences = ["Dots were run and counted. Lines are derived from the stopping rules."]
    sentences.append(cost.caption)
    sentences += [
        f"Sampling has confidence {float(confidence):g}." for confidence in experiment.confidences
    ]
    return " ".join(sentences)


def _draw_panel(
    ax: Axes | None, experiment: Experiment, log_count: int, title: str, caption: str
) -> Axes:
    """Draw the curves of `experiment` on `ax`, or on a new figure, and return the axes.

    The y value is log₂ applied `log_count` times to the steps. A curve whose `logs` exceeds
    `log_count` may be clipped at the top.
    """
    xlabel = _SIZE_LABELS[experiment.size]
    if experiment.logarithmic:
        xlabel += " (logarithmic scale)"
    ylabel = f"steps ({_SCALE_NAMES[log_count]} scale)"
    ax = prepare_axes(ax, title=title, xlabel=xlabel, ylabel=ylabel, caption=caption)
    # A curve that needs more logarithms than `log_count` is clipped at the top.
    max_height = max(
        point.height(log_count)
        for curve in experiment.curves
        if curve.logs <= log_count
        for point in (*curve.measured, *curve.derived)
    )
    ax.set_ylim(0, _Y_LIMIT_FACTOR * max_height)
    for curve in experiment.curves:
        _draw_curve(ax, experiment, curve, log_count)
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(_TICK_FORMATS[log_count])
    ax.tick_params("y", labelsize="large")
    if experiment.logarithmic:
        ax.xaxis.set_major_formatter(lambda exponent, _: f"{2**exponent:,.0f}")
    # With one logarithm, the top is reserved for the label of the clipped line.
    ax.legend(
        loc="best" if log_count == 1 else "upper left",
        bbox_to_anchor=(0, 0, 1, 0.92 if log_count == 1 else 1),
        fontsize="small",
        frameon=False,
        labelspacing=0.2,
    )
    return ax


def _draw_curve(ax: Axes, experiment: Experiment, curve: Curve, log_count: int) -> None:
    """Draw the measured points of `curve` on `ax` as markers, and its derived ones as a line.

    The line is annotated with its last cost, and is omitted if `curve` has no law. The axis scale
    is that of `experiment`, and log₂ is applied `log_count` times to the steps.
    """

    def draw_points(points: Sequence[Point], style: str, slope_suffix: str = "") -> None:
        """Plot `points` in the format `style`, labelled with the curve's name and their basis.

        If they have a slope and `curve.logs` is `log_count`, it and `slope_suffix` are appended.
        """
        label = f"{curve.name.replace(curve.prior, PRIOR_LABELS[curve.prior])}, {points[0].basis}"
        slope = experiment.slope(curve, points)
        if curve.logs == log_count and slope is not None:
            label += f": slope {slope:.2f}{slope_suffix}"
        x_values = [experiment.place(point) for point in points]
        y_values = [point.height(log_count) for point in points]
        colour = PRIOR_COLOURS[curve.prior]
        ax.plot(x_values, y_values, style, color=colour, linewidth=1.5, label=label)

    if curve.measured:
        draw_points(curve.measured, _MARKERS_BY_METHOD[curve.method])
    if curve.derived and curve.law:
        line_style = "-" if curve.derived[0].basis is Basis.DERIVED else "--"
        theorem_text = f" (Theorem {curve.law.theorem}: {curve.law.slope} in the limit)"
        draw_points(curve.derived, line_style, theorem_text)
        _label_last_point(ax, experiment, curve, log_count)


def _label_last_point(ax: Axes, experiment: Experiment, curve: Curve, log_count: int) -> None:
    """Annotate `curve` on `ax` with its last derived cost, at its end or where it is clipped.

    The axis scale is that of `experiment`, and log₂ is applied `log_count` times to the steps.
    """
    _, y_limit = ax.get_ylim()
    last_point = curve.derived[-1]
    exponent = f"{last_point.log2_steps:,.0f}".replace(",", "{,}")
    relation = "≤" if last_point.basis is Basis.BOUND else "≈"
    text = f"{relation} $2^{{{exponent}}}$ steps"
    clipped_points = [point for point in curve.derived if point.height(log_count) > y_limit]
    if clipped_points:
        text = f"↑ {text} at {experiment.size} = {int(experiment.get_size(last_point)):,}"
        position = experiment.place(clipped_points[0]), y_limit
        offset = 4, -4
        alignment = {"ha": "left", "va": "top"}
    else:
        position = experiment.place(last_point), last_point.height(log_count)
        offset = 0, 4
        alignment = {"ha": "right", "va": "bottom"}
    label = ax.annotate(text, position, offset, textcoords="offset points", annotation_clip=False)
    label.set(color=PRIOR_COLOURS[curve.prior], size="large", **alignment)
