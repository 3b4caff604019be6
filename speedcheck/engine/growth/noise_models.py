"""The assumptions about measurement error under which each formula is fitted."""

from collections.abc import Iterator
from math import inf, log
from typing import NamedTuple

import numpy as np

from speedcheck.engine.growth.formulas import Array

#: Integer costs may have been rounded. Below each of these, that error exceeds the relative noise.
ROUNDING_CROSSOVERS = (10.0, 1000.0)
#: A rounding crossover is tried only if some cost is below this multiple of it.
MAX_ROUNDED_COST_RATIO = 3
#: With fewer points, additive noise is not distinguished from the misfit of a formula.
MIN_ADDITIVE_NOISE_POINT_COUNT = 8
#: Additive noise may be in proportion to a cost whose ratio to the minimum cost is in this range.
MIN_CROSSOVER_RATIO, MAX_CROSSOVER_RATIO = 4, 10**5
#: Above this log cost, the error may be proportional to the log cost: an error in an exponent.
EXPONENT_NOISE_SCALE = 10.0
#: An error in an exponent is tried only if some log cost is above this.
MIN_EXPONENT_NOISE_LOG_COST = 40.0


class NoiseModel(NamedTuple):
    """How the error of a measurement depends on its cost.

    Attributes:
        weights: The relative precision of each log cost.
        log_crossover: ln of the cost below which the absolute error exceeds the relative one.
    """

    weights: Array
    log_crossover: float = -inf


def generate_noise_models(log_costs: Array, are_integers: bool) -> Iterator[NoiseModel]:
    """Yield each noise model that can apply to `log_costs`, with rounding if `are_integers`."""
    yield NoiseModel(np.ones_like(log_costs))
    log_crossovers = []
    min_log_cost = log_costs.min()
    if are_integers:
        for crossover in ROUNDING_CROSSOVERS:
            if min_log_cost < log(MAX_ROUNDED_COST_RATIO * crossover):
                log_crossovers.append(log(crossover))
    if len(log_costs) >= MIN_ADDITIVE_NOISE_POINT_COUNT:
        # Noise can bring the minimum cost arbitrarily near 0, so the second smallest is used.
        log_noise_floor = np.partition(log_costs, 1)[1]
        for log_cost in np.median(log_costs), log_costs.max():
            if log(MIN_CROSSOVER_RATIO) < log_cost - log_noise_floor < log(MAX_CROSSOVER_RATIO):
                log_crossovers.append(log_cost)
    for log_crossover in log_crossovers:
        weights = 1 / np.hypot(1, np.exp(log_crossover - log_costs))
        yield NoiseModel(weights / weights.max(), log_crossover)
    if log_costs.max() > MIN_EXPONENT_NOISE_LOG_COST:
        yield NoiseModel(1 / np.hypot(1, log_costs / EXPONENT_NOISE_SCALE))
