"""The steps of the recursions over programs, phases, members, decisions and strings.

The model folds these functions over numbers, and the proofs run them on symbols.
docs/internals/proofs.md says what that leaves trusted.
"""

from collections.abc import Callable
from typing import Any

from speedcheck.model.exact import ONE, ZERO, Q, select, two_to


def add_subtree_masses(is_computation: bool, weight: Q, mass_0: Q, mass_1: Q) -> Q:
    """Return the mass that a program and its extensions give a string x.

    Args:
        is_computation: Whether the program itself computes x.
        weight: The weight of that computation.
        mass_0: The mass from the program extended by 0.
        mass_1: The mass from the program extended by 1.
    """
    return select(is_computation, weight, ZERO) + mass_0 + mass_1


def compute_step_limit(phase: int, length: int) -> Q:
    """Return the number of steps that `phase` of FAST allots to a program of `length` bits."""
    return two_to(phase - length)


def compute_fast_tail(phases: int) -> Q:
    """Return the bound on the mass that S_Fast gains after `phases` phases."""
    return two_to(-phases)


def can_miss_time(time: int, phases: int) -> bool:
    """Return whether `phases` phases miss a computation that reads `time` bits in `time` steps."""
    return time > compute_step_limit(phases, time)


def compute_kt_tail(min_missed_time: int) -> Q:
    """Return the bound on the mass in S_Kt of computations of at least `min_missed_time` steps."""
    return ONE / min_missed_time


def weigh_member(weight: Q, mass: Q) -> Q:
    """Return the term in a mixture of a member with this `weight` and `mass`."""
    return weight * mass


def compute_risk(weight_0: Q, weight_1: Q, loss_0: Q, loss_1: Q) -> Q:
    """Return the risk of a decision, from the weight of each next bit and the loss on that bit."""
    return weight_0 * loss_0 + weight_1 * loss_1


def select_decision(best_decision: int, min_risk: Q, candidate: int, risk: Q) -> tuple[int, Q]:
    """Return (`candidate`, `risk`) if `risk` < `min_risk`, else (`best_decision`, `min_risk`)."""
    is_better = risk < min_risk
    return select(is_better, candidate, best_decision), select(is_better, risk, min_risk)


def select_adversarial_bit(mass_0: Q, mass_1: Q) -> int:
    """Return the next bit of smaller mass, or 1 if `mass_0` equals `mass_1`."""
    return select(mass_0 >= mass_1, 1, 0)


def compute_divergence_term(mu_mass: Q, rho_mass: Q, ln: Callable[[Q], Any]) -> Any:
    """Return the term in D_n(μ‖ρ) of a string with positive `mu_mass` and `rho_mass`."""
    return ln(mu_mass / rho_mass) * mu_mass


def compute_regret_bound(loss: Any, divergence: Any, sqrt: Callable[[Any], Any]) -> Any:
    """Return the right side of equation 4.4 for the informed `loss` and the `divergence`."""
    return 2 * divergence + 2 * sqrt(divergence * loss)
