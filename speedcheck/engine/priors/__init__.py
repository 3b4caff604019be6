"""Bounds on M, S_Fast and S_Kt. numba is imported only when BitTape is searched."""

from speedcheck.engine.priors.api import bound, predict, table
from speedcheck.engine.priors.phases import PhaseBound, bound_by_phases
from speedcheck.engine.priors.results import Bound, Effort, Prediction, Table

__all__ = [
    "Bound",
    "Effort",
    "PhaseBound",
    "Prediction",
    "Table",
    "bound",
    "bound_by_phases",
    "predict",
    "table",
]
