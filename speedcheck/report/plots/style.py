"""The appearance that all figures share: colours, labels, captions and legends."""

from collections.abc import Mapping, Sequence
from math import ceil
from textwrap import fill
from typing import Protocol

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from speedcheck._shared.terminal_text import escape_control_characters
from speedcheck.model.validation import validate_instance

PANEL_SIZE_INCHES = (6.4, 4.8)
CAPTION_LINE_LENGTH = 90
TITLE_PADDING_POINTS = 10
LEGEND_ROW_POINTS = 14
#: Colours that readers with colour-vision deficiency can distinguish.
PALETTE = ("#0072b2", "#d55e00", "#009e73")
PRIOR_COLOURS = dict(zip(("S_Fast", "S_Kt", "M"), PALETTE, strict=True))
PRIOR_LABELS = {"S_Fast": r"$S_\mathrm{Fast}$", "S_Kt": "$S_{Kt}$", "M": "$M$"}


class PlotData(Protocol):
    """The data of a figure."""

    @property
    def caption(self) -> str:
        """The figure's caption, which gives the settings of the computation, such as its budget."""

    def rows(self) -> Sequence[Mapping[str, object]]:
        """Return the points, as records with the same keys."""


def prepare_axes(ax: Axes | None, *, title: str, xlabel: str, ylabel: str, caption: str) -> Axes:
    """Label, caption and style `ax`, or the axes of a new figure if it is None, and return it.

    `title` and `caption` may contain a user's text, so they are never parsed as mathtext.
    """
    if ax is None:
        ax = Figure(PANEL_SIZE_INCHES, layout="constrained").subplots()
    validate_instance("ax", ax, Axes, "matplotlib.pyplot.gca()")
    ax.set_title(escape_control_characters(title), parse_math=False)
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(alpha=0.2)
    wrapped_caption = fill(escape_control_characters(caption), CAPTION_LINE_LENGTH)
    annotation = ax.annotate(wrapped_caption, (0.5, 0), (0, -6), ax.xaxis.label, "offset points")
    annotation.set(ha="center", va="top", size="small", color="0.35", parse_math=False)
    return ax


def add_legend(ax: Axes, column_count: int = 2) -> None:
    """Add a legend of `column_count` columns between the title and the plot area of `ax`."""
    _, labels = ax.get_legend_handles_labels()
    ax.legend(
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=column_count,
        fontsize="small",
        frameon=False,
        borderaxespad=0,
    )
    row_count = ceil(len(labels) / column_count)
    title_padding = TITLE_PADDING_POINTS + LEGEND_ROW_POINTS * row_count
    ax.set_title(ax.get_title(), pad=title_padding, parse_math=False)
