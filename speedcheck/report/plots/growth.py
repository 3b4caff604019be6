"""Measured costs against their sizes, with the formulas that fit them."""

from itertools import cycle
from math import log

import numpy as np
from matplotlib.axes import Axes

from speedcheck.engine.growth import GrowthClass, GrowthFit
from speedcheck.engine.growth.classification import compute_log_cost
from speedcheck.model.errors import InputError
from speedcheck.model.validation import validate_instance
from speedcheck.report.plots.style import PALETTE, add_legend, prepare_axes

__all__ = ["plot_growth"]

CURVE_POINT_COUNT = 200


def plot_growth(fit: GrowthFit, ax: Axes | None = None, *, title: str = "Growth") -> Axes:
    """Draw log₂ of the positive costs in `fit`, and its fitted formulas, and return the axes.

    The scales make the best candidate's leading term a straight line, if it is a polynomial, an
    exponential or, if every drawn cost exceeds 1, a double exponential. A point of size 0 is
    omitted. If `ax` is None, a new figure is created.

    Raises:
        InputError: If `fit` has no point with a positive size and a positive cost.
    """
    validate_instance("fit", fit, GrowthFit, "measure_growth(function, sizes).fit")
    points = [point for point in zip(fit.sizes, fit.costs, strict=True) if 0 not in point]
    if not points:
        raise InputError("there is no positive cost to plot")
    sizes = np.array([float(size) for size, _ in points])
    log2_costs = np.array([compute_log_cost(cost) for _, cost in points]) / log(2)
    caption = f"Dots are measured, and lines are fitted. The growth is {fit}."
    ax = prepare_axes(ax, title=title, xlabel="size n", ylabel="log₂ cost", caption=caption)
    ax.plot(sizes, log2_costs, "o", color="black", label="measured", zorder=3)
    curve_sizes = np.geomspace(sizes[0], sizes[-1], CURVE_POINT_COUNT)
    candidates = zip(fit.candidate_names, fit.candidates, cycle(PALETTE))
    for name, candidate, colour in candidates:
        log2_curve = candidate.predict_log_costs(curve_sizes) / log(2)
        ax.plot(curve_sizes, log2_curve, color=colour, label=f"{name}: {candidate.leading_term}")
    best_rank = fit.candidates[0].formula.rank if fit.candidates else 0
    if best_rank <= GrowthClass.POLYNOMIAL.rank:
        ax.set_xscale("log", base=2)
    elif best_rank == GrowthClass.DOUBLY_EXPONENTIAL.rank and log2_costs.min() > 0:
        ax.set_yscale("log", base=2)
    add_legend(ax)
    return ax
