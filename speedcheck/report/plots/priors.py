"""The certified bounds of the priors at every string of one length."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import inf

import numpy as np
from matplotlib.axes import Axes

from speedcheck.formats.rounding import round_outward
from speedcheck.model import Interval, Machine
from speedcheck.model.priors import PRIORS
from speedcheck.model.validation import validate_instance, validate_integer
from speedcheck.report import defaults
from speedcheck.report.plots.prior_bounds import (
    Searcher,
    compute_code_length_bounds,
    parse_prior_names,
)
from speedcheck.report.plots.style import PRIOR_COLOURS, PRIOR_LABELS, add_legend, prepare_axes

__all__ = ["Priors", "bound_priors", "plot_priors"]

MAX_LENGTH = 12
MAX_TICK_LABELS = 64


@dataclass(frozen=True)
class Priors:
    """Certified bounds on some priors at every string of one length.

    Attributes:
        length: The length of the strings, in bits.
        searcher: The machine and the work limit of the searches.
        bounds: For each prior's symbol, the interval at each string.
    """

    length: int
    searcher: Searcher
    bounds: Mapping[str, Mapping[str, Interval]] = field(repr=False)

    @property
    def caption(self) -> str:
        """The figure's caption, which names the machine and the budget, and explains the bands."""
        return (
            f"Machine {self.searcher.machine_name}. Budget: {self.searcher.budget_text}. "
            "Each prior lies in its band. The solid edge is the mass that was found. "
            "Higher is more probable."
        )

    def rows(self) -> list[dict[str, object]]:
        """Return one record for each prior and string, with bounds on the mass itself."""
        settings = {"machine": self.searcher.machine_name, "work": self.searcher.work}
        return [
            {"prior": symbol, "bits": x, **round_outward(mass), **settings}
            for symbol, masses in self.bounds.items()
            for x, mass in masses.items()
        ]


def bound_priors(
    length: int = defaults.DEFAULT_STRING_LENGTH,
    prior: str | Sequence[str] = tuple(PRIORS),
    *,
    machine: Machine | None = None,
    work: int | None = None,
) -> Priors:
    """Return certified bounds on one or more priors at every string of `length` bits.

    Args:
        length: The length of the strings.
        prior: A name or names: "fast", "kt" and "solomonoff", or "S_Fast", "S_Kt" and "M".
        machine: The reference machine. By default, BitTape.
        work: The work limit of each search, in steps. More work narrows the bounds.

    Raises:
        InputError: If `length` or `work` is out of range, or a prior is unknown.
    """
    length = validate_integer("length", length, 1, MAX_LENGTH)
    searcher = Searcher.from_options(machine, work)
    bounds = {}
    for name in parse_prior_names(prior):
        masses = searcher.compute_bounds(name, length)
        bounds[PRIORS[name].symbol] = {x: mass for x, mass in masses.items() if len(x) == length}
    return Priors(length, searcher, bounds)


def plot_priors(priors: Priors, ax: Axes | None = None) -> Axes:
    """Draw −log₂ of each prior in `priors` as a band, on `ax` or on a new figure.

    Where the lower bound on the mass is 0, the band reaches the bottom and has a marker there. A
    dotted line shows a fair coin. Return the axes.
    """
    validate_instance("priors", priors, Priors, "bound_priors(6)")
    ax = prepare_axes(
        ax,
        title=f"The priors at every string of length {priors.length}, "
        f"on {priors.searcher.machine_name}",
        xlabel="$x$",
        ylabel="−log₂ of the prior at $x$, in bits",
        caption=priors.caption,
    )
    bands = {
        symbol: np.array([compute_code_length_bounds(mass) for mass in masses.values()]).T
        for symbol, masses in priors.bounds.items()
    }
    max_finite_bits = max(band[band < inf].max(initial=1) for band in bands.values())
    y_limit = 1.1 * max_finite_bits + 1  # leaves a margin below the lowest finite edge
    bin_edges = np.arange(2**priors.length + 1) - 0.5
    for symbol, (min_bits, max_bits) in bands.items():
        colour = PRIOR_COLOURS[symbol]
        label = PRIOR_LABELS[symbol]
        band_top = np.minimum(min_bits, y_limit)
        band_bottom = np.minimum(max_bits, y_limit)
        ax.stairs(
            band_top,
            bin_edges,
            baseline=band_bottom,
            fill=True,
            color=colour,
            alpha=0.25,
            linewidth=0,
        )
        solid_edge = np.where(max_bits < inf, max_bits, np.nan)
        ax.stairs(solid_edge, bin_edges, baseline=None, color=colour, linewidth=1.3, label=label)
        zero_indices = np.flatnonzero(max_bits == inf)
        if zero_indices.size:
            ax.plot(
                zero_indices,
                band_bottom[zero_indices],
                "v",
                color=colour,
                markersize=4,
                clip_on=False,
                label=f"{label}: no mass found",
            )
    ax.axhline(priors.length, color="0.3", linestyle=":", linewidth=1, label="fair coin")

    strings = list(next(iter(priors.bounds.values())))
    ticks = range(0, len(strings), max(1, len(strings) // MAX_TICK_LABELS))
    font_size = "small" if len(ticks) <= MAX_TICK_LABELS // 2 else 5.5
    tick_labels = [strings[index] for index in ticks]
    ax.set_xticks(ticks, tick_labels, rotation=90, family="monospace", size=font_size)
    ax.set(xlim=(bin_edges[0], bin_edges[-1]), ylim=(max(y_limit, priors.length + 1), 0))
    ax.grid(False, axis="x")
    add_legend(ax, column_count=4)
    return ax
