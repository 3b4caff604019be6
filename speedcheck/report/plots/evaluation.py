"""The cumulative errors and log loss of models along a sequence."""

from itertools import cycle, product
from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from speedcheck.engine.evaluation import Evaluation
from speedcheck.model.errors import make_unknown_name_error
from speedcheck.model.validation import validate_instance
from speedcheck.report.plots.legend_labels import escape_legend_label
from speedcheck.report.plots.style import PALETTE, PANEL_SIZE_INCHES, add_legend, prepare_axes

__all__ = ["create_evaluation_figure", "plot_evaluation"]

AXIS_LABELS = {"errors": "errors so far", "log_loss": "log loss so far, in bits"}
LINE_STYLES = ("-", "--", ":")


def plot_evaluation(
    evaluation: Evaluation,
    ax: Axes | None = None,
    *,
    quantity: Literal["errors", "log_loss"] = "errors",
) -> Axes:
    """Draw each model's cumulative `quantity` on `ax`, or on a new figure, and return the axes.

    Raises:
        InputError: If `quantity` is not "errors" or "log_loss".
    """
    validate_instance("evaluation", evaluation, Evaluation, 'evaluate("periodic:001")')
    if quantity not in AXIS_LABELS:
        raise make_unknown_name_error("quantity", quantity, AXIS_LABELS)
    ax = prepare_axes(
        ax,
        title=evaluation.description,
        xlabel="bits predicted",
        ylabel=AXIS_LABELS[quantity],
        caption=evaluation.caption,
    )
    styles = cycle(product(LINE_STYLES, PALETTE))
    for model, (line_style, colour) in zip(evaluation.models, styles, strict=False):
        cumulative_values = (
            model.cumulative_errors if quantity == "errors" else model.cumulative_log_loss
        )
        label = escape_legend_label(model.name)
        ax.plot(
            np.append(0, cumulative_values),
            line_style,
            color=colour,
            label=label,
            drawstyle="steps-post",
        )
    add_legend(ax, column_count=3)
    return ax


def create_evaluation_figure(evaluation: Evaluation) -> Figure:
    """Return a figure of `evaluation`, with errors on the left and log loss on the right."""
    width, height = PANEL_SIZE_INCHES
    figure = Figure((2 * width, height), layout="constrained")
    left_ax, right_ax = figure.subplots(1, 2)
    plot_evaluation(evaluation, left_ax, quantity="errors")
    plot_evaluation(evaluation, right_ax, quantity="log_loss")
    return figure
