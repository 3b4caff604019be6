"""Exact comparison of expressions in the logarithms of rationals.

An `Interval` records the expression that produced it, at constant cost per operation. Only when
bounds cannot decide a comparison is the expression normalized:

1. The arguments of its logarithms are factored over pairwise coprime integers b_1, …, b_k.
2. The expression becomes a polynomial in ln b_1, …, ln b_k, with integer exponents.

If every coefficient cancels, the value is exactly 0. Otherwise the polynomial is evaluated at
increasing precision until its bounds exclude 0. Neither conclusion rests on an assumption. The
test is complete for sums of rational multiples of `ln`, and of `log2`, because logarithms of
pairwise coprime integers are linearly independent over the rationals.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import lru_cache
from itertools import product
from math import gcd
from typing import Any

import gmpy2

from speedcheck.model.exact import ONE, ZERO, Q

__all__ = [
    "Expression",
    "Operation",
    "compute_nearest_value",
    "compute_sign",
    "evaluate_rounded",
    "flatten_expression",
    "restore_expression",
]

_PRECISIONS = tuple(2**exponent for exponent in range(8, 21, 2))  # in bits
_DOUBLE_BITS = 53


class Operation(Enum):
    """The operation at a node of an expression."""

    CONSTANT = auto()
    LN = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()


type Expression = tuple[Operation, Any, Any]
"""`(CONSTANT or LN, rational, None)`, or `(operation, left expression, right expression)`."""

type Instruction = tuple[Operation, Any, Any]
"""A node of an expression, whose operands are the indices of earlier instructions."""

type _Monomial = frozenset[tuple[int, int]]  # the product of (ln base)^exponent over its pairs
type _Polynomial = dict[_Monomial, Q]  # no coefficient is 0

_CONSTANT_MONOMIAL: _Monomial = frozenset()


@lru_cache(maxsize=1024)  # the terms of an expectation repeat few distinct arguments
def evaluate_rounded(function_name: str, argument: Q, precision: int, *, up: bool) -> Q:
    """Return a bound on MPFR's increasing function `function_name` at `argument`.

    It has `precision` bits, and is an upper bound if `up` and otherwise a lower bound.
    The private context makes the result independent of other threads and of global settings.
    """
    context = gmpy2.context(precision=precision, round=gmpy2.RoundUp if up else gmpy2.RoundDown)
    return Q(getattr(context, function_name)(gmpy2.mpfr(argument, precision, context)))


def flatten_expression(expression: Expression) -> list[Instruction]:
    """Return the nodes of `expression`, operands first and each shared node once."""
    instructions: list[Instruction] = []
    indices: dict[int, int] = {}
    pending = [expression]  # an explicit stack, because a long sum is a deep expression
    while pending:
        node = pending.pop()
        if id(node) in indices:
            continue
        operation, left, right = node
        if right is not None:
            if id(left) not in indices or id(right) not in indices:
                pending += (node, right, left)
                continue
            left, right = indices[id(left)], indices[id(right)]
        indices[id(node)] = len(instructions)
        instructions.append((operation, left, right))
    return instructions


def restore_expression(instructions: list[Instruction]) -> Expression:
    """Return the expression that `flatten_expression` turned into `instructions`."""
    nodes: list[Expression] = []
    for operation, left, right in instructions:
        if right is not None:
            left, right = nodes[left], nodes[right]
        nodes.append((operation, left, right))
    return nodes[-1]


def compute_sign(expression: Expression) -> int | None:
    """Return the sign of `expression` as -1, 0 or 1, or `None` if it cannot be determined."""
    for lower, upper in _refine_bounds(expression):
        if lower > 0:
            return 1
        if upper < 0:
            return -1
        if lower == upper:
            return 0
    return None


def compute_nearest_value(expression: Expression) -> Q | None:
    """Return the value of `expression` if it is rational, and otherwise round it to 53 bits.

    Equal expressions give the same result. It is `None` if it cannot be determined.
    """
    context = gmpy2.context()
    for lower, upper in _refine_bounds(expression):
        if lower == upper:
            return lower
        rounded = gmpy2.mpfr(lower, _DOUBLE_BITS, context)
        if rounded == gmpy2.mpfr(upper, _DOUBLE_BITS, context):
            return Q(rounded)
    return None


def _refine_bounds(expression: Expression) -> Iterator[tuple[Q, Q]]:
    """Yield bounds on `expression` at each of `_PRECISIONS`, or none if it has no normal form."""
    polynomial = _normalize_expression(expression)
    if polynomial is None:
        return
    for precision in _PRECISIONS:
        lower = upper = ZERO
        for monomial, coefficient in polynomial.items():
            term_bounds = [
                coefficient * _bound_monomial(monomial, precision, up=up) for up in (False, True)
            ]
            lower += min(term_bounds)
            upper += max(term_bounds)
        yield lower, upper


def _bound_monomial(monomial: _Monomial, precision: int, *, up: bool) -> Q:
    """Return an upper bound on `monomial` if `up`, else a lower one, from `precision` bits."""
    bound = ONE
    for base, exponent in monomial:
        rounds_up = up if exponent > 0 else not up
        bound *= evaluate_rounded("log", Q(base), precision, up=rounds_up) ** exponent
    return bound


def _normalize_expression(expression: Expression) -> _Polynomial | None:
    """Return `expression` as a polynomial, or `None` if a divisor is not a single term."""
    instructions = flatten_expression(expression)
    arguments = {left for operation, left, _ in instructions if operation is Operation.LN}
    logarithms = _expand_logarithms(arguments)
    remaining_uses: Counter[int] = Counter()
    for _, left, right in instructions:
        if right is not None:
            remaining_uses.update((left, right))
    values: dict[int, _Polynomial] = {}

    def take_operand(index: int) -> _Polynomial:
        """Return the value at `index` for the caller to modify, copied unless this use is last."""
        remaining_uses[index] -= 1
        return dict(values[index]) if remaining_uses[index] else values.pop(index)

    for index, (operation, left, right) in enumerate(instructions):
        match operation:
            case Operation.CONSTANT:
                values[index] = {_CONSTANT_MONOMIAL: left} if left else {}
            case Operation.LN:
                values[index] = dict(logarithms[left])
            case _:
                value = _combine_polynomials(operation, take_operand(left), take_operand(right))
                if value is None:
                    return None
                values[index] = value
    return values[len(instructions) - 1]


def _combine_polynomials(
    operation: Operation, left: _Polynomial, right: _Polynomial
) -> _Polynomial | None:
    """Return `operation` applied to `left`, which it may modify, and `right`.

    The result is None for a division by anything but a single term.
    """
    match operation:
        case Operation.ADD:
            return _add_terms(left, right.items())
        case Operation.SUBTRACT:
            return _add_terms(left, ((monomial, -factor) for monomial, factor in right.items()))
        case Operation.DIVIDE:
            if len(right) != 1:
                return None
            ((monomial, coefficient),) = right.items()
            right = {frozenset((base, -exponent) for base, exponent in monomial): 1 / coefficient}
    product_terms = (
        (
            _multiply_monomials(left_monomial, right_monomial),
            left[left_monomial] * right[right_monomial],
        )
        for left_monomial, right_monomial in product(left, right)
    )
    return _add_terms({}, product_terms)


def _add_terms(polynomial: _Polynomial, terms: Iterable[tuple[_Monomial, Q]]) -> _Polynomial:
    """Add `terms` to `polynomial` in place, and return it."""
    for monomial, coefficient in terms:
        total = polynomial.pop(monomial, ZERO) + coefficient
        if total:
            polynomial[monomial] = total
    return polynomial


def _multiply_monomials(left: _Monomial, right: _Monomial) -> _Monomial:
    """Return the product of the monomials `left` and `right`."""
    exponents = dict(left)
    for base, exponent in right:
        exponents[base] = exponents.get(base, 0) + exponent
    return frozenset((base, exponent) for base, exponent in exponents.items() if exponent)


def _expand_logarithms(arguments: set[Q]) -> dict[Q, _Polynomial]:
    """Return the logarithm of each of `arguments` over one set of pairwise coprime bases."""
    integers = {int(integer) for argument in arguments for integer in argument.as_integer_ratio()}
    bases = dict.fromkeys(_compute_coprime_basis(integers))
    factors = {integer: _factor_integer(integer, bases) for integer in integers}
    logarithms: dict[Q, _Polynomial] = {argument: {} for argument in arguments}
    for argument, logarithm in logarithms.items():
        for integer, sign in ((argument.numerator, 1), (argument.denominator, -1)):
            for base, multiplicity in factors[int(integer)]:
                logarithm[frozenset({(base, 1)})] = Q(sign * multiplicity)
    return logarithms


def _compute_coprime_basis(integers: Iterable[int]) -> list[int]:
    """Return, in order, pairwise coprime integers above 1 whose powers generate `integers`."""
    basis: list[int] = []
    pending = sorted(integers, reverse=True)
    while pending:
        candidate = pending.pop()
        for base in basis:
            if candidate == 1:
                break
            if gcd(candidate, base) == 1:
                continue
            candidate = int(gmpy2.remove(candidate, base)[0])
            divisor = gcd(candidate, base)
            if divisor > 1:
                basis.remove(base)
                pending += (candidate // divisor, base // divisor, divisor)
                candidate = 1
                break
        if candidate > 1:
            basis.append(candidate)
    return sorted(basis)


def _factor_integer(integer: int, bases: dict[int, None]) -> list[tuple[int, int]]:
    """Return the (base, multiplicity) pairs of `integer`, a product of powers of `bases`."""
    factors = []
    for base in bases:
        if integer == 1 or integer in bases:
            break
        if integer % base == 0:
            quotient, multiplicity = gmpy2.remove(integer, base)
            integer = int(quotient)
            factors.append((base, int(multiplicity)))
    return factors if integer == 1 else [*factors, (integer, 1)]
