"""The results of the cost experiments, as plain data."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import lru_cache
from math import log, log2
from statistics import linear_regression
from typing import NamedTuple

from speedcheck.engine.growth.classification import GrowthFit, fit_log_costs
from speedcheck.model.exact import Q

MIN_POINTS_FOR_SLOPE = 3

# The text and the JSON of one result need the same fits, and many curves share their points.
_fit_log_costs_cached = lru_cache(maxsize=128)(fit_log_costs)


class Basis(StrEnum):
    """How the cost of a point was obtained."""

    #: The algorithm was run, and its steps were counted.
    MEASURED = "measured"
    #: A formula gives exactly the steps that a run would count.
    DERIVED = "derived"
    #: A formula gives an upper bound on the steps that a run would count.
    BOUND = "derived bound"


@dataclass(frozen=True, kw_only=True)
class Point:
    """The cost of approximating one prior at one string.

    Attributes:
        basis: Whether the cost was measured or derived.
        length: The length of the string, in bits.
        eps: The relative error.
        phases: The number of phases of FAST, or None for the engine.
        log2_steps: log₂ of the number of steps.
        steps: The number of steps, if measured.
        seconds: The CPU time, if measured.
        x: The string, or None if the point holds for every string of this length.
    """

    basis: Basis
    length: int
    eps: Q
    phases: int | None
    log2_steps: float
    steps: int | None = None
    seconds: float | None = None
    x: str | None

    def height(self, logs: int) -> float:
        """Return the vertical coordinate: log₂ of the steps, applied `logs` times (1 or 2)."""
        return self.log2_steps if logs == 1 else log2(self.log2_steps)


class Law(NamedTuple):
    """The asymptotic upper bound that a theorem's proof puts on the slope of a curve.

    Attributes:
        theorem: The theorem's number in the thesis.
        slope: The bound.
    """

    theorem: str
    slope: int


@dataclass(frozen=True)
class Curve:
    """The cost of one prior by one method.

    Attributes:
        prior: The prior's symbol, such as "S_Kt".
        method: "FAST", or the engine's "search" or "sampling".
        logs: How many times log₂ is applied to the steps before a slope is fitted.
        measured: The points that were run.
        derived: The points that were derived from the stopping rule.
        law: The theorem's bound on the slope, if there is one.
        confidence: The confidence level of the intervals, or None if they are certified.
    """

    prior: str
    method: str
    logs: int
    measured: tuple[Point, ...]
    derived: tuple[Point, ...] = ()
    law: Law | None = None
    confidence: Q | None = None

    @property
    def name(self) -> str:
        """The prior, followed by the method unless that is FAST."""
        return self.prior if self.method == "FAST" else f"{self.prior} by {self.method}"

    @property
    def scale(self) -> str:
        """The quantity to which the slope is fitted, such as "log₂ steps"."""
        return "log₂ " * self.logs + "steps"


@dataclass(frozen=True)
class Experiment:
    """Cost curves on one machine, against one size parameter.

    Attributes:
        name: The key in `EXPERIMENTS`.
        title: What is varied and what is fixed.
        machine: The machine's name.
        size: The size parameter: "|x|" or "1/ε".
        logarithmic: Whether the horizontal axis shows log₂ of the size.
        curves: One curve for each prior and method.
    """

    name: str
    title: str
    machine: str
    size: str
    logarithmic: bool
    curves: tuple[Curve, ...]

    @property
    def heading(self) -> str:
        """The title, with the machine."""
        return f"{self.title}, on {self.machine}"

    @property
    def confidences(self) -> set[Q]:
        """The confidence levels of the curves that use sampling."""
        return {curve.confidence for curve in self.curves if curve.confidence}

    @property
    def axis(self) -> str:
        """The quantity on the horizontal axis."""
        return f"log₂ {self.size}" if self.logarithmic else self.size

    def get_size(self, point: Point) -> Q:
        """Return the value of the size parameter at `point`."""
        return Q(point.length) if self.size == "|x|" else 1 / point.eps

    def place(self, point: Point) -> float:
        """Return the horizontal coordinate of `point`."""
        size = float(self.get_size(point))
        return log2(size) if self.logarithmic else size

    def fit_growth(self, points: Sequence[Point]) -> GrowthFit:
        """Return the growth fit of the steps, on the `points` whose size is an integer."""
        integer_points = [point for point in points if self.get_size(point).denominator == 1]
        sizes = tuple(int(self.get_size(point)) for point in integer_points)
        return _fit_log_costs_cached(
            sizes, tuple(point.log2_steps * log(2) for point in integer_points)
        )

    def slope(self, curve: Curve, points: Sequence[Point]) -> float | None:
        """Fit a least-squares slope, on the scale of `curve`, to the second half of `points`.

        The fit uses at least three points. With fewer, the result is None.
        """
        if len(points) < MIN_POINTS_FOR_SLOPE:
            return None
        fitted_points = points[-max(MIN_POINTS_FOR_SLOPE, len(points) // 2) :]
        x_values = [self.place(point) for point in fitted_points]
        y_values = [point.height(curve.logs) for point in fitted_points]
        return linear_regression(x_values, y_values).slope


@dataclass(frozen=True)
class Cost:
    """The results of some experiments.

    Attributes:
        experiments: The results, in the order in which they were run.
        phases: The budget, in phases of FAST.
        seed: The seed of the random sequence and of the engine's sampling.
    """

    experiments: tuple[Experiment, ...]
    phases: int
    seed: int

    @property
    def caption(self) -> str:
        """The budget and the seed, as a sentence."""
        return f"The budget was {self.phases} phases of FAST, and the seed {self.seed}."

    def rows(self) -> list[dict[str, object]]:
        """Return one record for each point."""
        return [
            {
                "experiment": experiment.name,
                "machine": experiment.machine,
                "prior": curve.prior,
                "method": curve.method,
                **asdict(point),
                "confidence": curve.confidence,
            }
            for experiment in self.experiments
            for curve in experiment.curves
            for point in (*curve.measured, *curve.derived)
        ]
