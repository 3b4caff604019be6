"""Distances from a prior ρ to the true measure μ: the performance measures of Theorem 2.12.

The thesis writes s_t, d_t and l_t for one step after a history x, and S_n, D_n and L_n for their
expected sums over n steps.
"""

from speedcheck.model.cursors import Cursor, MassCursor, convert_mass, evaluate_masses, is_zero
from speedcheck.model.errors import InputError
from speedcheck.model.exact import ZERO, Q
from speedcheck.model.interval import Interval, ln, log2
from speedcheck.model.prediction.expectations import SupportNode, iterate_leaves, sum_over_support
from speedcheck.model.prediction.losses import ZERO_ONE, Lambda, Loss
from speedcheck.model.semimeasures import Semimeasure, conditional, validate_semimeasure
from speedcheck.model.steps import compute_divergence_term
from speedcheck.model.strings import Bits, bits
from speedcheck.model.validation import describe_value, validate_sequence

__all__ = [
    "divergence",
    "entropy",
    "squared_distance",
    "squared_error",
    "step_divergence",
    "step_loss",
    "step_squared_distance",
]


def _create_cursor_at(name: str, nu: Semimeasure, x: str) -> Cursor:
    """Return a cursor of `nu` at `x`. A validation error names the parameter `name`."""
    return MassCursor(validate_semimeasure(name, nu), x)


def squared_error(mu: tuple[Q, Q], rho: tuple[Q, Q]) -> Q:
    """Return the squared distance between `mu` and `rho`, each the probabilities of 0 and of 1."""
    example = "(Q(1, 4), Q(3, 4))"
    mu_vector = [convert_mass(mass, "mu") for mass in validate_sequence("mu", mu, example)]
    rho_vector = [convert_mass(mass, "rho") for mass in validate_sequence("rho", rho, example)]
    if len(mu_vector) != len(rho_vector):
        raise InputError(
            f"mu and rho must have the same length, got {len(mu_vector)} and {len(rho_vector)}"
        )
    differences = (
        mu_mass - rho_mass for mu_mass, rho_mass in zip(mu_vector, rho_vector, strict=True)
    )
    return sum((difference * difference for difference in differences), ZERO)


def step_squared_distance(mu: Semimeasure, rho: Semimeasure, x: Bits) -> Q:
    """Return s_t = Σ_b (μ(b | x) − ρ(b | x))²."""
    x = bits(x)
    mu_conditionals = _create_cursor_at("mu", mu, x).compute_conditionals()
    return squared_error(mu_conditionals, _create_cursor_at("rho", rho, x).compute_conditionals())


def step_divergence(mu: Semimeasure, rho: Semimeasure, x: Bits) -> Interval:
    """Return d_t = Σ_b μ(b | x)·ln(μ(b | x) / ρ(b | x)), in nats."""
    validate_semimeasure("mu", mu)
    validate_semimeasure("rho", rho)
    history = bits(x)
    return divergence(
        lambda y: conditional(mu, y, given=history), lambda y: conditional(rho, y, given=history), 1
    )


def step_loss(mu: Semimeasure, rho: Semimeasure, x: Bits, loss: Loss = ZERO_ONE, tie: int = 0) -> Q:
    """Return l_t, the expected loss of Λ_ρ on the bit after `x`. `expected_loss` is its sum L_n."""
    x = bits(x)
    decider = Lambda(rho, loss, tie)
    return loss.risk(*_create_cursor_at("mu", mu, x).compute_conditionals(), decider(x))


def squared_distance(mu: Semimeasure, rho: Semimeasure, n: int) -> Q:
    """Return S_n = E_μ Σ_{t ≤ n} s_t."""
    validate_semimeasure("rho", rho)

    def compute_node_error(node: SupportNode) -> Q:
        """Return s_t at `node`, weighted by its mass."""
        error = squared_error(
            node.mu_cursor.compute_conditionals(), node.rho_cursor.compute_conditionals()
        )
        return node.mass * error

    return sum_over_support(mu, n, rho, compute_node_error)


def divergence(mu: Semimeasure, rho: Semimeasure, n: int) -> Interval:
    """Return D_n(μ‖ρ) = E_μ ln(μ(x_1:n) / ρ(x_1:n)), in nats.

    For a measure μ this is E_μ Σ_{t ≤ n} d_t − ln ρ(ε). The last term is nonzero if ρ(ε) < 1, as
    for a partial sum of S_Fast.

    Raises:
        InputError: If `rho` gives mass 0 to a string to which `mu` does not.

    >>> from speedcheck.model.prediction import KT, Bernoulli
    >>> divergence(Bernoulli(), KT(), 2)
    [0.1438410, 0.1438411]
    """
    validate_semimeasure("rho", rho)
    total = Interval.of(0)
    for x, mass in iterate_leaves(mu, n):
        (rho_mass,) = evaluate_masses(rho, x)
        if is_zero(rho_mass):
            raise InputError(
                f"the divergence is infinite: {describe_value(x)} has mass 0 under rho, and "
                "positive mass under mu"
            )
        total += compute_divergence_term(mass, convert_mass(rho_mass), ln)
    return total


def entropy(mu: Semimeasure, n: int) -> Interval:
    """Return H = −E_μ log₂ μ(x_1:n), in bits."""
    return -sum((log2(mass) * mass for x, mass in iterate_leaves(mu, n)), Interval.of(0))
