"""Exact expectations under a measure, as sums over the strings of positive mass."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from speedcheck.model.cursors import Cursor, MassCursor, convert_mass, create_cursor
from speedcheck.model.exact import ZERO, Q
from speedcheck.model.interval import Interval
from speedcheck.model.semimeasures import Semimeasure, validate_semimeasure
from speedcheck.model.validation import validate_callable, validate_integer

__all__ = [
    "SupportNode",
    "expectation",
    "iterate_leaves",
    "sum_over_support",
    "support",
    "traverse_support",
]


class SupportNode(NamedTuple):
    """A string of positive mass under μ, with cursors of μ and of a second semimeasure ρ."""

    x: str
    mass: Q
    mu_cursor: Cursor
    rho_cursor: Cursor


def traverse_support(
    mu: Semimeasure, length: int, rho: Semimeasure | None = None
) -> Iterator[SupportNode]:
    """Yield each string of at most `length` bits with positive mass under `mu`, depth first.

    Each node also has a cursor of `rho`, if that is given.
    """
    validate_semimeasure("mu", mu)
    if length < 0:
        return
    # Without `rho`, the second cursor is never evaluated.
    rho_cursor = MassCursor(mu, "") if rho is None else create_cursor(rho)
    root = SupportNode("", convert_mass(mu("")), create_cursor(mu), rho_cursor)
    pending_nodes = [root] if root.mass > 0 else []
    while pending_nodes:
        node = pending_nodes.pop()
        yield node
        if len(node.x) == length:
            continue
        mass_0, mass_1 = node.mu_cursor.compute_next_masses(node.mass)
        for bit, mass in (("1", mass_1), ("0", mass_0)):
            if mass > 0:
                cursors = node.mu_cursor.consume_bit(bit), node.rho_cursor.consume_bit(bit)
                pending_nodes.append(SupportNode(node.x + bit, mass, *cursors))


def sum_over_support(
    mu: Semimeasure, n: int, rho: Semimeasure | None, compute_term: Callable[[SupportNode], Q]
) -> Q:
    """Return the sum of `compute_term` over the support of `mu` on fewer than `n` bits.

    Each node also has a cursor of `rho`, unless that is None.
    """
    return sum(map(compute_term, traverse_support(mu, validate_integer("n", n) - 1, rho)), ZERO)


def support(mu: Semimeasure, n: int) -> Iterator[tuple[str, Q]]:
    """Iterate over the pairs (x, μ(x)) with μ(x) > 0 and x of at most `n` bits.

    The extensions of a string of mass 0 are skipped, so a deterministic μ takes n steps, not 2^n.
    """
    validate_semimeasure("mu", mu)
    return ((node.x, node.mass) for node in traverse_support(mu, validate_integer("n", n)))


def iterate_leaves(mu: Semimeasure, n: int) -> Iterator[tuple[str, Q]]:
    """Iterate over the pairs (x, μ(x)) with μ(x) > 0 and x of exactly `n` bits."""
    return ((x, mass) for x, mass in support(mu, n) if len(x) == n)


def expectation[Number: (Q, Interval)](
    mu: Semimeasure, n: int, f: Callable[[str], Number]
) -> Number:
    """Return E_μ f(x_1:n), the expectation of `f` over the first `n` bits drawn from `mu`.

    >>> from speedcheck.model.prediction import Bernoulli
    >>> print(expectation(Bernoulli(Q(1, 3)), 6, lambda x: x.count("1")))
    2
    """
    validate_callable("f", f, "lambda x: x.count('1')")
    terms = (convert_mass(f(x), "the value of f") * mass for x, mass in iterate_leaves(mu, n))
    return sum(terms, ZERO)  # type: ignore[return-value]
