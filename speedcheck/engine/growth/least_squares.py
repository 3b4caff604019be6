"""Fit many formulas at once, by weighted least squares on stacked arrays.

A *problem* is one formula under one noise model. Arrays have some of these axes, in this order:
terms, problems, values of the free parameter, and sizes. Callers suppress floating-point warnings.
"""

from dataclasses import dataclass
from math import exp, inf
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.growth.formulas import Array, evaluate_log_terms

#: The grid points over the whole range of a parameter, and then over each narrower interval.
INITIAL_GRID_SIZE, REFINED_GRID_SIZE = 25, 11
MAX_REFINEMENT_COUNT = 15
#: A search ends when both neighbours of the best grid point are within this many nats of it.
SCORE_TOLERANCE = 0.2
#: A column is linearly dependent if orthogonalisation leaves less than this fraction of its norm.
MIN_INDEPENDENT_FRACTION = 1e-14


class Solutions(NamedTuple):
    """The fitted coefficients of each problem. Each term is divided by e^`log_scales`."""

    coefficients: Array
    log_scales: Array
    residuals: Array
    squared_errors: Array  # infinite where the fit is invalid


@dataclass(frozen=True)
class ProblemBatch:
    """Problems on the same points, whose formulas agree in term count and `is_for_log_cost`.

    Attributes:
        term_tables: The `Formula.term_table` of each problem.
        weights: The relative precision of each log cost, for each problem.
        log_crossovers: The `NoiseModel.log_crossover` of each problem.
    """

    sizes: Array
    log_costs: Array
    is_for_log_cost: bool
    term_tables: Array
    weights: Array
    log_crossovers: Array

    def search_parameters(self, parameter_ranges: Array) -> Array:
        """Return each problem's free parameter of least error, by refining a grid on its range."""
        lower_bounds, upper_bounds = parameter_ranges.T
        best_parameters: Array = lower_bounds.copy()
        active_indices = np.arange(len(lower_bounds))
        max_error_ratio = exp(2 * SCORE_TOLERANCE / len(self.sizes))
        grid_size = INITIAL_GRID_SIZE
        for _ in range(MAX_REFINEMENT_COUNT):
            grid = np.linspace(lower_bounds, upper_bounds, grid_size, axis=1)
            errors = self.solve_coefficients(grid, active_indices).squared_errors
            rows = np.arange(len(grid))
            best_columns = errors.argmin(axis=1)
            left_columns = np.maximum(best_columns - 1, 0)
            right_columns = np.minimum(best_columns + 1, grid_size - 1)
            best_parameters[active_indices] = grid[rows, best_columns]
            neighbour_errors = np.maximum(errors[rows, left_columns], errors[rows, right_columns])
            is_active = neighbour_errors > max_error_ratio * errors[rows, best_columns]
            if not is_active.any():
                break
            active_indices = active_indices[is_active]
            lower_bounds = grid[rows, left_columns][is_active]
            upper_bounds = grid[rows, right_columns][is_active]
            grid_size = REFINED_GRID_SIZE
        return best_parameters

    def solve_coefficients(
        self, parameters: Array, problem_indices: NDArray[np.intp] | slice = slice(None)
    ) -> Solutions:
        """Return the fits of the problems at `problem_indices`, at each of their `parameters`.

        `parameters` has a row of values for each problem. A fit is invalid if its leading
        coefficient is not positive, or a residual is undefined.
        """
        weights = self.weights[problem_indices, None]
        log_terms = evaluate_log_terms(self.term_tables[problem_indices], parameters, self.sizes)
        if not self.is_for_log_cost:
            # Dividing each row by its cost makes the errors relative, and every target 1.
            log_terms -= self.log_costs
        log_scales = log_terms.max(axis=-1)
        columns = np.exp(log_terms - log_scales[..., None])
        targets = weights * self.log_costs if self.is_for_log_cost else weights
        coefficients = _solve_least_squares(columns * weights, targets)
        fitted_values = np.einsum("tpgn,tpg->pgn", columns, coefficients)
        cost_ratios = (
            np.exp(fitted_values - self.log_costs) if self.is_for_log_cost else fitted_values
        )
        # The residual is asinh(fitted / crossover) - asinh(cost / crossover), with the cost divided
        # out. It is the absolute error well below the crossover, and the log ratio well above it.
        crossovers = np.exp(self.log_crossovers[problem_indices, None, None] - self.log_costs)
        transformed_ratios = cost_ratios + np.sqrt(cost_ratios**2 + crossovers**2)
        residuals = np.log(transformed_ratios / (1 + np.hypot(1, crossovers)))
        if self.is_for_log_cost:
            residuals = np.where(crossovers > 0, residuals, fitted_values - self.log_costs)
        residuals *= weights * np.hypot(1, crossovers)
        squared_errors = np.vecdot(residuals, residuals)
        is_valid = (coefficients[0] > 0) & (squared_errors < inf)
        squared_errors[~is_valid] = inf
        return Solutions(coefficients, log_scales, residuals, squared_errors)


def _solve_least_squares(columns: Array, targets: Array) -> Array:
    """Return the coefficients of `columns` that fit `targets` best, by modified Gram-Schmidt.

    It overwrites `columns`, and gives a linearly dependent column the coefficient 0. On many small
    problems, it is several times faster than a call to LAPACK for each.
    """
    term_count = len(columns)
    min_squared_norms = MIN_INDEPENDENT_FRACTION**2 * np.vecdot(columns, columns)
    coefficients = np.empty(columns.shape[:-1])
    projections = []
    for index, column in enumerate(columns):
        squared_norms = np.vecdot(column, column)
        squared_norms[squared_norms <= min_squared_norms[index]] = inf
        coefficients[index] = np.vecdot(column, targets) / squared_norms
        targets = targets - coefficients[index, ..., None] * column
        later_columns = columns[index + 1 :]
        projections.append(np.vecdot(column, later_columns) / squared_norms)
        later_columns -= projections[index][..., None] * column
    for index in reversed(range(term_count)):
        coefficients[index] -= (projections[index] * coefficients[index + 1 :]).sum(axis=0)
    return coefficients
