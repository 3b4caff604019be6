"""Fit the formulas to measured costs, and score each fit."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched, product
from math import exp, inf, log

import numpy as np

from speedcheck.engine.growth.formulas import (
    FORMULAS,
    LINEAR,
    LINEARITHMIC,
    SUBEXPONENTIAL,
    Array,
    Formula,
    GrowthClass,
    evaluate_log_terms,
)
from speedcheck.engine.growth.least_squares import ProblemBatch
from speedcheck.engine.growth.noise_models import NoiseModel

#: The maximum of problems × points in one batch, which bounds the memory of a fit.
MAX_BATCH_SIZE = 1000
MIN_NOISE = 1e-8  # residuals below this are floating-point error
MAX_EXPONENT = 700  # e to a higher power overflows a float
PARAMETER_PENALTY = 1.5  # nats for each parameter, beside the degree of freedom that it uses
WEAK_LEADING_TERM_PENALTY = 6.0  # nats
#: A fitted degree outside this range incurs the penalties below, in nats for each unit of degree.
MIN_COMMON_DEGREE, MAX_COMMON_DEGREE = 0.5, 3
LOW_DEGREE_PENALTY, HIGH_DEGREE_PENALTY = 14.0, 0.5
#: Unless the last cost is this multiple of the minimum cost, every growing term is weak.
MIN_COST_INCREASE_RATIO = 1.5
#: The minimum slope against ln n of a superpolynomial term's logarithm, at the last size.
MIN_EXPONENTIAL_SLOPE = 3.0
#: The minimum c at which n^(c·n) is more than a correction to another class. It is 1 for n!.
MIN_FACTORIAL_POWER = 0.3


@dataclass(frozen=True)
class Regression:
    """A formula with fitted values. Each term is divided by e^`log_scales[i]`, against overflow."""

    formula: Formula
    free_parameter: float
    coefficients: Array
    log_scales: Array
    residuals: Array
    noise: float  # the estimated standard deviation of the log cost
    is_exact: bool  # whether the residuals are only floating-point error
    score: float  # the approximate negative log evidence, in nats
    has_weak_leading_term: bool = False  # whether other terms account for most of the growth

    @property
    def leading_coefficient(self) -> float:
        """The coefficient of the leading term, without its scale."""
        return float(self.coefficients[0] * exp(-self.log_scales[0]))

    @property
    def parameter(self) -> float | None:
        """The d of n^d or 2^(n^d), the b of b^n or 2^(b^n), or None for any other formula."""
        leading_term = self.formula.terms[0]
        if "{}" not in self.formula.text:
            return None
        if self.formula.is_for_log_cost and leading_term == LINEAR:
            return exp(min(MAX_EXPONENT, self.leading_coefficient))
        if leading_term.rate is None:
            return exp(min(MAX_EXPONENT, self.free_parameter))
        return self.free_parameter if leading_term.degree is None else leading_term.degree

    @property
    def leading_term(self) -> str:
        """The leading term as text."""
        return self.formula.text.format(f"{self.parameter or 0:.3g}")

    def predict_log_costs(self, sizes: Array) -> Array:
        """Return the natural logarithm of the fitted cost at each of `sizes`."""
        with np.errstate(all="ignore"):
            log_terms = self.evaluate_scaled_log_terms(sizes)
            if self.formula.is_for_log_cost:
                return np.asarray(np.exp(log_terms) @ self.coefficients)
            max_log_terms = log_terms.max(axis=1)
            scaled_sums = np.exp(log_terms - max_log_terms[:, None]) @ self.coefficients
            return np.asarray(np.log(scaled_sums) + max_log_terms)

    def evaluate_scaled_log_terms(self, sizes: Array) -> Array:
        """Return each term's logarithm minus its log scale, shaped `sizes` × terms.

        The coefficients are not applied.
        """
        parameters = np.array([[self.free_parameter]])
        with np.errstate(all="ignore"):
            log_terms = evaluate_log_terms(self.formula.term_table[None], parameters, sizes)
        return log_terms[:, 0, 0].T - self.log_scales


def fit_formulas(
    sizes: Array, log_costs: Array, noise_models: Sequence[NoiseModel]
) -> list[Regression]:
    """Return the valid fits of every formula to `log_costs`, under each of `noise_models`.

    A formula with more parameters than there are `sizes` is omitted.
    The scores do not include the penalty of `assess_leading_term`.
    """
    formulas_by_shape = defaultdict(list)
    for formula in FORMULAS:
        if formula.parameter_count <= len(sizes):
            shape = len(formula.terms), formula.parameter_count, formula.is_for_log_cost
            formulas_by_shape[shape].append(formula)
    batch_length = max(1, MAX_BATCH_SIZE // len(sizes))
    regressions: list[Regression] = []
    with np.errstate(all="ignore"):
        for formulas in formulas_by_shape.values():
            for problems in batched(product(formulas, noise_models), batch_length, strict=False):
                regressions += _fit_batch(problems, sizes, log_costs)
    return regressions


def assess_leading_term(
    regression: Regression, sizes: Array, log_costs: Array
) -> Regression | None:
    """Return `regression`, marked and penalised if its leading term is weak.

    Any class can imitate a slower one, with a leading term that is small or has not yet started to
    grow. Such a term is weak, and its formula counts only if it fits much better than the others.

    Returns:
        None if the term is weak, and the formula either does not rise over the later `sizes`, or
        lies between two classes and is not exact.
    """
    if regression.formula.rank == GrowthClass.CONSTANT.rank:
        return regression
    dominance_ratio = 0.0
    has_cost_increased = log_costs[-1] - log_costs.min() >= log(MIN_COST_INCREASE_RATIO)
    if has_cost_increased and _has_characteristic_slope(regression, sizes[-1]):
        dominance_ratio = _compute_dominance_ratio(regression, sizes)
    if dominance_ratio >= 1:
        return regression
    if regression.formula.is_between_classes and not regression.is_exact:
        return None
    later_sizes = np.array([sizes[len(sizes) // 2], sizes[-1], 2 * sizes[-1]])
    middle_log_cost, *later_log_costs = regression.predict_log_costs(later_sizes)
    if not all(log_cost > middle_log_cost for log_cost in later_log_costs):
        return None
    score = regression.score + WEAK_LEADING_TERM_PENALTY * (1 - dominance_ratio)
    return replace(regression, score=score, has_weak_leading_term=True)


def _fit_batch(
    problems: Sequence[tuple[Formula, NoiseModel]], sizes: Array, log_costs: Array
) -> Iterator[Regression]:
    """Yield the valid fit of each of `problems`, whose formulas have the same shape."""
    formulas, noise_models = zip(*problems, strict=True)
    batch = ProblemBatch(
        sizes,
        log_costs,
        formulas[0].is_for_log_cost,
        np.array([formula.term_table for formula in formulas]),
        np.array([model.weights for model in noise_models]),
        np.array([model.log_crossover for model in noise_models]),
    )
    parameters = np.zeros(len(problems))
    range_functions = [formula.compute_range for formula in formulas]
    if range_functions[0] is not None:
        ranges = {function: function(sizes, log_costs) for function in set(range_functions)}
        parameters = batch.search_parameters(np.array(list(map(ranges.get, range_functions))))
    solutions = batch.solve_coefficients(parameters[:, None])
    min_noises = MIN_NOISE * np.maximum(1, np.abs(log_costs * batch.weights).max(axis=1))
    log_weight_sums = np.log(batch.weights).sum(axis=1)
    for index, formula in enumerate(formulas):
        squared_error = float(solutions.squared_errors[index, 0])
        if squared_error == inf:
            continue
        parameter = float(parameters[index])
        degrees_of_freedom = len(sizes) - formula.parameter_count
        min_noise = float(min_noises[index])
        noise = max(min_noise, (squared_error / max(degrees_of_freedom, 1)) ** 0.5)
        # With no degree of freedom, a formula that is not exact is still charged for its residuals.
        misfit = degrees_of_freedom * log(noise) if degrees_of_freedom else squared_error / 2
        yield Regression(
            formula,
            parameter,
            solutions.coefficients[:, index, 0],
            solutions.log_scales[:, index, 0],
            solutions.residuals[index, 0],
            noise,
            is_exact=noise == min_noise,
            score=misfit - float(log_weight_sums[index]) + _compute_penalty(formula, parameter),
        )


def _compute_penalty(formula: Formula, parameter: float) -> float:
    """Return the negative log prior of `formula` with the free `parameter`, in nats."""
    penalty = PARAMETER_PENALTY * formula.parameter_count + formula.penalty
    if formula.terms[0].degree is None:
        penalty += LOW_DEGREE_PENALTY * max(0, MIN_COMMON_DEGREE - parameter)
        penalty += HIGH_DEGREE_PENALTY * max(0, parameter - MAX_COMMON_DEGREE)
    return penalty


def _has_characteristic_slope(regression: Regression, last_size: float) -> bool:
    """Return whether the leading term of `regression` is steep enough to identify its class.

    At `last_size`, the logarithm of a subexponential term needs a slope of `MIN_EXPONENTIAL_SLOPE`
    against ln n. That of b^n, also in 2^(b^n), needs that slope plus any positive degree of its
    polynomial factor. n^(c·n) needs a c of `MIN_FACTORIAL_POWER`. Every other term qualifies.
    """
    formula = regression.formula
    leading_term = formula.terms[0]
    if formula.rank in (GrowthClass.EXPONENTIAL.rank, GrowthClass.DOUBLY_EXPONENTIAL.rank):
        slope = log(regression.parameter or 1) * last_size
        return slope >= MIN_EXPONENTIAL_SLOPE + max(0, leading_term.degree or 0)
    if formula.is_for_log_cost and leading_term == LINEARITHMIC:
        return regression.leading_coefficient >= MIN_FACTORIAL_POWER
    if formula.rank == SUBEXPONENTIAL:
        degree = leading_term.degree or 0
        term_value = regression.leading_coefficient * last_size**degree
        term_value *= log(last_size) ** leading_term.log_power
        slope = term_value * (degree + leading_term.log_power / log(last_size))
        return bool(slope >= MIN_EXPONENTIAL_SLOPE)
    return True


def _compute_dominance_ratio(regression: Regression, sizes: Array) -> float:
    """Return the ratio of the leading term's increase to the lower-order terms' total change.

    Both are taken in `regression` over the later half of `sizes`, and the total is a sum of
    absolute values. The ratio is infinite if that sum is 0.
    """
    log_terms = regression.evaluate_scaled_log_terms(sizes[[len(sizes) // 2 - 1, -1]])
    first_terms, last_terms = np.exp(log_terms - log_terms.max()) * regression.coefficients
    leading_increase, *lower_order_changes = last_terms - first_terms
    lower_order_change = sum(map(abs, lower_order_changes))
    return float(leading_increase / lower_order_change) if lower_order_change else inf
