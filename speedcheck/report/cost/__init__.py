"""The cost of approximating the speed priors: measured within a budget, and derived beyond it."""

from speedcheck.report.cost.results import Basis, Cost, Curve, Experiment, Law, Point
from speedcheck.report.cost.runner import EXPERIMENTS, experiments, measure_cost

__all__ = [
    "EXPERIMENTS",
    "Basis",
    "Cost",
    "Curve",
    "Experiment",
    "Law",
    "Point",
    "experiments",
    "measure_cost",
]
