"""The results of the cost experiments, as terminal tables and as JSON."""

from collections.abc import Sequence
from dataclasses import asdict

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from speedcheck.engine.growth import GrowthFit
from speedcheck.report.cost.results import Basis, Cost, Curve, Experiment, Point

# A derived count above 2 to this power is printed as a power of 2.
MAX_EXPANDED_EXPONENT = 30

_NOTES = (
    "Measured figures were run and counted, and seconds are CPU time. Derived ones come from the "
    "stopping rules by formula: exactly on the uniform decoder, and elsewhere as upper bounds.",
    "A slope is fitted to the second half of its points, and `run` is the number of measured "
    "points. A theorem's slope is an asymptotic upper bound, and a slope at small sizes can be "
    "well above or below it.",
    "A growth class is fitted to all the points of a curve of FAST, as by `speedcheck growth`.",
)
_ENGINE_NOTE = (
    "Search and sampling are the engine's, whose steps are its own units of work. Its search gives "
    "certified bounds, like FAST. Its sampling is correct with probability at least {:g}. "
    "They get no growth class, because their work on short strings does not show it."
)


def build_cost_record(cost: Cost) -> dict[str, object]:
    """Return the points, slopes and growth classes of `cost`, for JSON."""
    experiment_records = [
        {
            **asdict(experiment),
            "axis": experiment.axis,
            "curves": [_build_curve_record(experiment, curve) for curve in experiment.curves],
        }
        for experiment in cost.experiments
    ]
    return {"phases": cost.phases, "seed": cost.seed, "experiments": experiment_records}


def render_cost(cost: Cost, *, detailed_count: int) -> RenderableType:
    """Render the points of the first `detailed_count` experiments, all slopes, and the notes."""
    renderables: list[RenderableType] = []
    for experiment in cost.experiments[:detailed_count]:
        renderables += [Text(experiment.heading, "bold"), _render_points(experiment), ""]
    renderables += [_render_slopes(cost), "", cost.caption, *_NOTES]
    for experiment in cost.experiments:
        renderables += [
            _ENGINE_NOTE.format(float(confidence)) for confidence in experiment.confidences
        ]
    return Group(*renderables)


def _build_curve_record(experiment: Experiment, curve: Curve) -> dict[str, object]:
    """Return `curve`, with its slopes and growth classes in `experiment`, for JSON."""
    measured_fit = _fit_curve_growth(experiment, curve, curve.measured)
    derived_fit = _fit_curve_growth(experiment, curve, curve.derived)
    return asdict(curve) | {
        "law": None if curve.law is None else curve.law._asdict(),
        "measured_slope": experiment.slope(curve, curve.measured),
        "derived_slope": experiment.slope(curve, curve.derived),
        "measured_growth": None if measured_fit is None else measured_fit.to_record(),
        "derived_growth": None if derived_fit is None else derived_fit.to_record(),
    }


def _render_slopes(cost: Cost) -> Table:
    """Render each curve of `cost` as a row of its slopes, its theorem and its growth classes."""
    table = _create_table(
        "Slopes",
        "",
        "run",
        "measured",
        "derived",
        "theorem",
        "measured growth",
        "derived growth",
        label_count=2,
    )
    for experiment in cost.experiments:
        table.add_row(experiment.name, f"on {experiment.machine}")
        for curve in experiment.curves:
            slopes = [experiment.slope(curve, points) for points in (curve.measured, curve.derived)]
            table.add_row(
                f"  {curve.name}",
                f"{curve.scale} in {experiment.axis}",
                str(len(curve.measured)),
                *("" if slope is None else f"{slope:.2f}" for slope in slopes),
                f"{curve.law.slope} ({curve.law.theorem})" if curve.law else "",
                _format_growth(_fit_curve_growth(experiment, curve, curve.measured)),
                _format_growth(_fit_curve_growth(experiment, curve, curve.derived)),
            )
    return table


def _fit_curve_growth(
    experiment: Experiment, curve: Curve, points: Sequence[Point]
) -> GrowthFit | None:
    """Return the growth fit of `points`, or None if there are none or `curve` is the engine's.

    The engine's work rises steeply over the first few bits and then more slowly, so a polynomial
    fits the lengths within the budget although the later growth is exponential.
    """
    if not points or curve.method != "FAST":
        return None
    return experiment.fit_growth(points)


def _format_growth(fit: GrowthFit | None) -> str:
    """Return the growth class of `fit`, "undecided" if it has none, or "" if `fit` is None."""
    if fit is None:
        return ""
    return fit.growth or "undecided"


def _render_points(experiment: Experiment) -> Table:
    """Render a table of the measured and derived points of each curve of `experiment`.

    A curve has a row for each measured size, the next two derived sizes, and the last derived size.
    """
    headings = [f"measured\n{quantity}" for quantity in ("phases", "steps", "seconds")]
    headings += [f"derived\n{quantity}" for quantity in ("phases", "steps")]
    table = _create_table("", experiment.size, *headings, label_count=1)
    for curve in experiment.curves:
        measured_by_size = {experiment.get_size(point): point for point in curve.measured}
        derived_by_size = {experiment.get_size(point): point for point in curve.derived}
        derived_sizes = list(derived_by_size)
        sizes = {
            *measured_by_size,
            *derived_sizes[: len(measured_by_size) + 2],
            *derived_sizes[-1:],
        }
        for row_index, size in enumerate(sorted(sizes)):
            table.add_row(
                curve.name if row_index == 0 else "",
                str(size),
                *_format_measured_cells(measured_by_size.get(size)),
                *_format_derived_cells(derived_by_size.get(size)),
            )
    return table


def _format_measured_cells(point: Point | None) -> tuple[str, str, str]:
    """Return the phases, steps and seconds of the measured `point`, or blank cells for None."""
    if point is None:
        return "", "", ""
    return str(point.phases or ""), f"{point.steps:,}", f"{point.seconds:.4f}"


def _format_derived_cells(point: Point | None) -> tuple[str, str]:
    """Return the phases and steps of the derived `point`, or blank cells for None."""
    if point is None:
        return "", ""
    prefix = "≤ " if point.basis is Basis.BOUND else ""
    if point.log2_steps <= MAX_EXPANDED_EXPONENT:
        steps = f"{prefix}{2**point.log2_steps:,.0f}"
    else:
        steps = f"{prefix or '≈ '}2^{point.log2_steps:,.0f}"
    return f"{prefix}{point.phases:,}", steps


def _create_table(*headings: str, label_count: int) -> Table:
    """Create a table with `headings`, whose first `label_count` columns are left-aligned."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for index, heading in enumerate(headings):
        is_label = index < label_count
        table.add_column(heading, justify="left" if is_label else "right", overflow="fold")
    return table
