"""Classify how a cost grows with the size of its input."""

from speedcheck.engine.growth.classification import GrowthFit, fit_growth
from speedcheck.engine.growth.formulas import GrowthClass
from speedcheck.engine.growth.limits import GrowthLimit

__all__ = ["GrowthClass", "GrowthFit", "GrowthLimit", "fit_growth"]
