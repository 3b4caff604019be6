"""The candidate formulas for a cost, each a leading term with a few lower-order terms."""

from collections.abc import Callable, Iterator
from dataclasses import astuple, dataclass
from enum import StrEnum
from functools import cached_property
from math import log

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.float64]


class GrowthClass(StrEnum):
    """A class of growth. The members are in increasing order of growth."""

    CONSTANT = "constant"
    LOGARITHMIC = "logarithmic"
    POLYNOMIAL = "polynomial"
    EXPONENTIAL = "exponential"
    DOUBLY_EXPONENTIAL = "doubly-exponential"

    @property
    def rank(self) -> int:
        """The index of the class in increasing order of growth."""
        return list(GrowthClass).index(self)


@dataclass(frozen=True)
class Term:
    """m^degree · (ln m)^log_power · e^(rate·n), for m = n + shift.

    A field that is None takes the value of the formula's free parameter.
    """

    degree: float | None = 0
    log_power: int = 0
    rate: float | None = 0
    shift: float | None = 0


@dataclass(frozen=True)
class Formula:
    """A linear combination of `terms`, of which the first is the leading term.

    Attributes:
        text: The leading term as it is shown, with `{}` for the degree or the base.
        rank: The rank of its class, or a half-integer for growth between two classes.
        terms: The terms. At most one parameter, which they share, is free.
        penalty: The negative log prior of the formula, in nats.
        is_for_log_cost: Whether the combination gives the logarithm of the cost.
        compute_range: The range of the free parameter, from the sizes and the log costs.
    """

    text: str
    rank: float
    terms: tuple[Term, ...]
    penalty: float = 0
    is_for_log_cost: bool = False
    compute_range: Callable[[Array, Array], tuple[float, float]] | None = None

    @property
    def parameter_count(self) -> int:
        """The number of fitted coefficients and parameters."""
        return len(self.terms) + (self.compute_range is not None)

    @property
    def is_between_classes(self) -> bool:
        """Whether the growth lies between two classes."""
        return self.rank % 1 != 0

    @cached_property
    def term_table(self) -> Array:
        """The fields of each term as a row, with NaN for the free parameter."""
        return np.array([astuple(term) for term in self.terms], float)


def evaluate_log_terms(term_tables: Array, parameters: Array, sizes: Array) -> Array:
    """Return the logarithms of terms, shaped terms × formulas × parameter values × `sizes`.

    Args:
        term_tables: The `term_table` of each of some formulas with equally many terms.
        parameters: A row of values of the free parameter for each formula.
    """
    degrees, log_powers, rates, shifts = (
        np.where(np.isnan(field), parameters[..., None], field) if np.isnan(field).any() else field
        for field in term_tables.T[..., None, None]
    )
    log_sizes = np.log(sizes + shifts)
    log_factors = np.where(log_powers > 0, log_powers * np.log(log_sizes), 0)
    return np.asarray(degrees * log_sizes + rates * sizes + log_factors)


# The values of `Formula.rank`.
CONSTANT, LOGARITHMIC, POLYNOMIAL, EXPONENTIAL, DOUBLY_EXPONENTIAL = range(len(GrowthClass))
SUBEXPONENTIAL = EXPONENTIAL - 0.5
SUPEREXPONENTIAL = EXPONENTIAL + 0.5

ONE = Term()
LINEAR = Term(1)
LOGARITHM = Term(log_power=1)
LINEARITHMIC = Term(1, log_power=1)
MAX_FIXED_DEGREE = 8
#: Below this degree, a power is not distinguished from a logarithm.
MIN_FITTED_DEGREE = 0.2
#: The range of d in 2^(n^d). Below it, the formula is not distinguished from an exponential.
EXPONENT_DEGREE_RANGE = 1.4, 5


def _compute_degree_range(sizes: Array, log_costs: Array) -> tuple[float, float]:
    """Return the range of d in n^d, up to 3 times the steepest slope of `log_costs` in ln n.

    The upper end is at least 1.
    """
    max_slope = float(np.max(np.diff(log_costs) / np.diff(np.log(sizes))))
    return MIN_FITTED_DEGREE, max(1.0, 3 * max_slope)


def _compute_rate_range(sizes: Array, log_costs: Array) -> tuple[float, float]:
    """Return the range of r in e^(r·n), up to 3 times the steepest slope of `log_costs`.

    The slopes are those from each of `sizes` to the last. The upper end is at least twice the lower
    end.
    """
    max_slope = max((log_costs[-1] - log_costs[:-1]) / (sizes[-1] - sizes[:-1]))
    # With a lower rate, e^(r·n) is nearly a line on `sizes`.
    min_rate = 0.5 / sizes[-1]
    return min_rate, max(2 * min_rate, 3 * float(max_slope))


def _compute_rate_range_above_base_two(sizes: Array, log_costs: Array) -> tuple[float, float]:
    """Return the range of r in e^(r·n) for `sizes` and `log_costs`, where e^r exceeds 2."""
    _, max_rate = _compute_rate_range(sizes, log_costs)
    return log(2.1), max(log(3), max_rate)


def _compute_inner_rate_range(sizes: Array, log_costs: Array) -> tuple[float, float]:
    """Return the range of r in exp(e^(r·n)) for these `sizes` and `log_costs`."""
    _, max_rate = _compute_rate_range(sizes, np.log1p(log_costs - log_costs.min()))
    # With a lower rate, e^(r·n) is nearly a quadratic on `sizes`.
    min_rate = 2 / sizes[-1]
    return min_rate, max(2 * min_rate, max_rate)


def _compute_shift_range(sizes: Array, log_costs: Array) -> tuple[float, float]:
    """Return the range of c in (n + c)^d, which depends on `sizes` and not on `log_costs`."""
    # The lower end keeps n + c positive, and a higher upper end would approximate an exponential.
    return -0.9 * sizes[0], sizes[-1] / 2


def _compute_decay_rate_range(sizes: Array, log_costs: Array) -> tuple[float, float]:
    """Return the range of the negative r for which e^(r·n) decays visibly over `sizes`.

    It runs from a factor of e^-3 between the first two sizes to one of 1/e at the last size.
    """
    return -3 / (sizes[1] - sizes[0]), -1 / sizes[-1]


def _generate_subpolynomial_formulas() -> Iterator[Formula]:
    """Yield the constant and logarithmic formulas."""
    yield Formula("1", CONSTANT, (ONE,))
    yield Formula("1", CONSTANT, (ONE, Term(-1)), penalty=2)
    for degree in -0.5, -2:
        yield Formula("1", CONSTANT, (ONE, Term(degree)), penalty=3)
    yield Formula(
        "1", CONSTANT, (ONE, Term(-1, shift=None)), penalty=4, compute_range=_compute_shift_range
    )
    yield Formula(
        "1", CONSTANT, (ONE, Term(rate=None)), penalty=4, compute_range=_compute_decay_rate_range
    )
    for shift in 0, 1, 2:
        for lower_terms in (), (ONE,):
            terms = (Term(log_power=1, shift=shift), *lower_terms)
            yield Formula("log n", LOGARITHMIC, terms, penalty=shift)
    yield Formula("log n", LOGARITHMIC, (LOGARITHM, ONE, Term(-1)), penalty=2)
    yield Formula("log² n", LOGARITHMIC, (Term(log_power=2), ONE), penalty=3)
    yield Formula("log² n", LOGARITHMIC, (Term(log_power=2), LOGARITHM, ONE), penalty=3)
    for text, log_power in ("log³ n", 3), ("log⁴ n", 4):
        yield Formula(
            text, LOGARITHMIC, (Term(log_power=log_power), ONE), penalty=2 * log_power - 2
        )


def _generate_polynomial_formulas() -> Iterator[Formula]:
    """Yield the polynomial formulas, in which a small integer degree is preferred."""
    for lower_terms in (), (ONE,), (LINEAR,), (LINEAR, ONE), (Term(2),), (LOGARITHM, ONE):
        yield Formula(
            "n^{}",
            POLYNOMIAL,
            (Term(None), *lower_terms),
            penalty=1,
            compute_range=_compute_degree_range,
        )
    for lower_terms in (), (ONE,):
        yield Formula("n^{}", POLYNOMIAL, (Term(0.5), *lower_terms), penalty=2)
    for degree in range(1, MAX_FIXED_DEGREE + 1):
        degree_sets = {(), (0,), (degree - 1,), (degree - 1, 0), tuple(range(degree))}
        for lower_degrees in sorted(degree_sets):
            terms = tuple(map(Term, dict.fromkeys((degree, *lower_degrees))))
            yield Formula("n^{}", POLYNOMIAL, terms, penalty=degree / 2)
        if degree > 1:
            terms = (Term(degree, shift=None),)
            yield Formula(
                "n^{}",
                POLYNOMIAL,
                terms,
                penalty=1 + degree / 2,
                compute_range=_compute_shift_range,
            )
    for degree in 1, 2, 3:
        for lower_terms in (), (ONE,), (Term(degree),), (Term(degree), ONE):
            yield Formula(
                "n^{} log n", POLYNOMIAL, (Term(degree, 1), *lower_terms), penalty=1 + degree / 2
            )
    for terms in (LINEAR, Term(0.5), ONE), (Term(0.5), Term(log_power=1, shift=1)):
        yield Formula("n^{}", POLYNOMIAL, terms, penalty=2)
    yield Formula("n^{} log² n", POLYNOMIAL, (Term(1, 2), ONE), penalty=3)


def _generate_exponential_formulas() -> Iterator[Formula]:
    """Yield the exponential formulas, with optional polynomial factors and lower-order terms."""
    terms: tuple[Term, ...]
    yield Formula("{}^n", EXPONENTIAL, (LINEAR, ONE), is_for_log_cost=True)
    yield Formula("{}^n", EXPONENTIAL, (LINEAR, ONE, LOGARITHM), penalty=1, is_for_log_cost=True)
    yield Formula(
        "{}^n", EXPONENTIAL, (LINEAR, ONE, LOGARITHM, Term(-1)), penalty=2, is_for_log_cost=True
    )
    # The logarithm of a sum of two exponentials approaches a line, by a decaying term.
    terms = (LINEAR, ONE, Term(rate=None))
    yield Formula(
        "{}^n",
        EXPONENTIAL,
        terms,
        penalty=2,
        is_for_log_cost=True,
        compute_range=_compute_decay_rate_range,
    )
    for degree in range(4):
        leading_term = Term(degree, rate=None)
        if degree:
            yield Formula(
                "{}^n",
                EXPONENTIAL,
                (leading_term,),
                penalty=1 + degree,
                compute_range=_compute_rate_range,
            )
        yield Formula(
            "{}^n",
            EXPONENTIAL,
            (leading_term, ONE),
            penalty=1 + 1.5 * degree,
            compute_range=_compute_rate_range,
        )
    yield Formula(
        "{}^n",
        EXPONENTIAL,
        (Term(-1, rate=None), ONE),
        penalty=3,
        compute_range=_compute_rate_range,
    )
    terms = (Term(rate=None), Term(rate=log(2)))
    yield Formula(
        "{}^n", EXPONENTIAL, terms, penalty=1, compute_range=_compute_rate_range_above_base_two
    )
    for degree in range(1, 6):
        for lower_terms in (Term(degree),), (Term(degree), ONE):
            terms = (Term(rate=None), *lower_terms)
            yield Formula(
                "{}^n",
                EXPONENTIAL,
                terms,
                penalty=1 + degree / 2,
                compute_range=_compute_rate_range,
            )


def _generate_doubly_exponential_formulas() -> Iterator[Formula]:
    """Yield the doubly exponential formulas, each of which gives the logarithm of the cost."""
    lower_terms: tuple[Term, ...]
    for lower_terms in (), (ONE,), (LINEAR, ONE), (LOGARITHM, ONE):
        terms = (Term(rate=None), *lower_terms)
        yield Formula(
            "2^({}^n)",
            DOUBLY_EXPONENTIAL,
            terms,
            penalty=1,
            is_for_log_cost=True,
            compute_range=_compute_inner_rate_range,
        )
    for degree in 1, 2:
        terms = (Term(degree, rate=None), LINEAR, ONE)
        yield Formula(
            "2^({}^n)",
            DOUBLY_EXPONENTIAL,
            terms,
            penalty=1 + degree,
            is_for_log_cost=True,
            compute_range=_compute_inner_rate_range,
        )


def _generate_intermediate_formulas() -> Iterator[Formula]:
    """Yield the formulas whose growth lies between two classes."""
    lower_terms: tuple[Term, ...]
    yield Formula(
        "n^(log n)", SUBEXPONENTIAL, (Term(log_power=2), ONE), penalty=7, is_for_log_cost=True
    )
    for lower_terms in (ONE,), (ONE, LOGARITHM):
        yield Formula(
            "2^√n", SUBEXPONENTIAL, (Term(0.5), *lower_terms), penalty=6, is_for_log_cost=True
        )
    for lower_terms in (ONE,), (LINEAR, ONE), (LINEAR, ONE, LOGARITHM):
        yield Formula(
            "n^n", SUPEREXPONENTIAL, (LINEARITHMIC, *lower_terms), penalty=4, is_for_log_cost=True
        )
    for lower_terms in (ONE,), (LINEAR, ONE):
        terms = (Term(None), *lower_terms)
        yield Formula(
            "2^(n^{})",
            SUPEREXPONENTIAL,
            terms,
            penalty=4,
            is_for_log_cost=True,
            compute_range=lambda *_: EXPONENT_DEGREE_RANGE,
        )


FORMULAS = tuple(
    dict.fromkeys(
        (
            *_generate_subpolynomial_formulas(),
            *_generate_polynomial_formulas(),
            *_generate_exponential_formulas(),
            *_generate_doubly_exponential_formulas(),
            *_generate_intermediate_formulas(),
        )
    )
)
