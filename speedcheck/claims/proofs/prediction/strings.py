"""Arbitrary semimeasures and losses, with the model's decisions and its sums over strings."""

from collections.abc import Iterator
from typing import Any

from speedcheck import checking
from speedcheck.checking import Int, ProofLines, Real, holds, implies, lemma
from speedcheck.claims.proofs.prediction.programs import EMPTY, append_bit
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model import select, steps
from speedcheck.model.exact import ONE, ZERO

EVERY_LENGTH = "every length, with any masses"


@checking.declare(Real())
def get_mass(value: Any, rho: Any, x: Any) -> Iterator[Any]:
    """Declare `value` as the mass that `rho` gives the string `x`, and yield that it is ≥ 0."""
    yield value >= 0


def get_next_masses(rho: Any, x: Any) -> tuple[Any, Any]:
    """Return the masses that `rho` gives x0 and x1."""
    return get_mass(rho, append_bit(x, 0)), get_mass(rho, append_bit(x, 1))


@checking.for_all("x")
def is_semimeasure(rho: Any, x: Any) -> Any:
    """Return whether ρ(ε) ≤ 1 and ρ(x0) + ρ(x1) ≤ ρ(x), for ρ = `rho` at the string `x`."""
    return (get_mass(rho, EMPTY) <= 1) & (sum(get_next_masses(rho, x)) <= get_mass(rho, x))


@checking.for_all("x")
def is_measure(mu: Any, x: Any) -> Any:
    """Return whether μ(ε) = 1 and μ(x0) + μ(x1) = μ(x), for μ = `mu` at the string `x`."""
    return (get_mass(mu, EMPTY) == 1) & (sum(get_next_masses(mu, x)) == get_mass(mu, x))


@checking.declare(Real())
def get_loss(value: Any, bit: Any, decision: Any) -> Iterator[Any]:
    """Declare `value` as the loss of `decision` on `bit`, and yield that it is in [0, 1]."""
    yield (value >= 0) & (value <= 1)


@checking.define(Real())
def compute_risk(rho: Any, x: Any, decision: Any) -> Any:
    """Return the risk of `decision` after `x`: its losses, weighted by `rho`'s masses of x0 and
    x1.
    """
    return steps.compute_risk(
        *get_next_masses(rho, x), get_loss(0, decision), get_loss(1, decision)
    )


def _fold_decisions(rho: Any, x: Any, tie: Any, decision_count: Any) -> tuple[Any, Any]:
    """Return the decision of minimum risk under `rho` after `x`, and that risk, among `tie` and the
    first `decision_count` decisions.
    """
    previous_best = (
        find_best_decision(rho, x, tie, decision_count - 1),
        find_min_risk(rho, x, tie, decision_count - 1),
    )
    decision, min_risk = steps.select_decision(
        *previous_best, decision_count - 1, compute_risk(rho, x, decision_count - 1)
    )
    is_empty = decision_count <= 0
    return select(is_empty, tie, decision), select(is_empty, compute_risk(rho, x, tie), min_risk)


@checking.define(Int())
def find_best_decision(rho: Any, x: Any, tie: Any, decision_count: Any) -> Any:
    """Return Λ_ρ's decision after `x` among `tie` and the first `decision_count` decisions,
    preferring `tie` on a tie.
    """
    return _fold_decisions(rho, x, tie, decision_count)[0]


@checking.define(Real())
def find_min_risk(rho: Any, x: Any, tie: Any, decision_count: Any) -> Any:
    """Return the minimum risk under `rho` after `x`, among `tie` and `decision_count` decisions."""
    return _fold_decisions(rho, x, tie, decision_count)[1]


@lemma(
    checking.Induct(
        "every number of decisions",
        checking.Integers("decision_count"),
        **make_integers("rho x tie decision_count other_decision"),
    )
)
def state_best_decision_minimises_risk(
    rho: Any, x: Any, tie: Any, decision_count: Any, other_decision: Any
) -> ProofLines:
    """`find_best_decision` returns `tie` or one of the `decision_count` decisions. Its risk under
    `rho` after `x` equals `find_min_risk`, and is at most that of any `other_decision` among them.
    """
    decision = find_best_decision(rho, x, tie, decision_count)
    min_risk = find_min_risk(rho, x, tie, decision_count)
    conditions = [
        min_risk == compute_risk(rho, x, decision),
        (decision == tie) | (decision >= 0) & (decision < decision_count),
        implies(
            (other_decision >= 0) & (other_decision < decision_count),
            min_risk <= compute_risk(rho, x, other_decision),
        ),
    ]
    yield holds(checking.all_of(conditions), "the decision has the least risk")
    yield find_best_decision.unfold(rho, x, tie, decision_count)
    yield find_min_risk.unfold(rho, x, tie, decision_count)


@checking.declare(Int())
def get_decision_count(value: Any) -> Iterator[Any]:
    """Declare `value` as the number of decisions, and yield that it is at least 1."""
    yield value >= 1


@checking.declare(Int())
def get_decision(value: Any, predictor: Any, x: Any) -> Iterator[Any]:
    """Declare `value` as the decision of `predictor` after `x`, and yield that it is in range."""
    yield (value >= 0) & (value < get_decision_count())


@checking.for_all("x")
def is_bayes_predictor(predictor: Any, rho: Any, tie: Any, x: Any) -> Any:
    """Return whether `predictor` decides after `x` as Λ_ρ does, with `tie` on a tie."""
    return get_decision(predictor, x) == find_best_decision(rho, x, tie, get_decision_count())


@checking.define(Real())
def sum_risks(mu: Any, predictor: Any, x: Any, n: Any) -> Any:
    """Return the total risk of `predictor` under `mu` on the `n` bits after `x`. The subtree of a
    string of mass 0 in `mu` adds 0.
    """
    risk_0, risk_1 = (sum_risks(mu, predictor, append_bit(x, bit), n - 1) for bit in (0, 1))
    total = compute_risk(mu, x, get_decision(predictor, x)) + risk_0 + risk_1
    return select((n <= 0) | (get_mass(mu, x) <= 0), ZERO, total)


@checking.declare(Real(), argument=Real())
def ln(value: Any, argument: Any) -> None:
    """Declare `value` as ln `argument`. The proofs assume only what `has_logarithm_laws` states."""


def is_logarithm_bounded(argument: Any, logarithm: Any) -> Any:
    """Return whether `logarithm` ≥ (r − 1)(5r + 1)/(2r(r + 2)), for the positive `argument` r."""
    return 2 * argument * (argument + 2) * logarithm >= (argument - 1) * (5 * argument + 1)


@checking.for_all("a", "b", "c", a=Real(), b=Real(), c=Real())
def has_logarithm_laws(a: Any, b: Any, c: Any) -> Any:
    """Return whether, for `a` > 0, ln a satisfies `is_logarithm_bounded`, and ln a + ln b ≤ ln c if
    `b` > 0 and a·b ≤ `c`.
    """
    is_additive = implies((b > 0) & (a * b <= c), ln(a) + ln(b) <= ln(c))
    return implies(a > 0, is_logarithm_bounded(a, ln(a)) & is_additive)


def make_positive_divisor(divisor: Any) -> Any:
    """Return `divisor` where it is positive, and 1 elsewhere."""
    return select(divisor > 0, divisor, ONE)


@checking.define(Real(), mu_mass=Real(), rho_mass=Real())
def compute_divergence_term(mu_mass: Any, rho_mass: Any) -> Any:
    """Return a string's term μ(x)·ln(μ(x)/ρ(x)) in D_n, or 0 if `mu_mass` is 0. A nonpositive
    `rho_mass` is replaced by 1.
    """
    return select(
        mu_mass > 0,
        steps.compute_divergence_term(mu_mass, make_positive_divisor(rho_mass), ln),
        ZERO,
    )


@checking.define(Real())
def sum_divergence(mu: Any, rho: Any, x: Any, n: Any) -> Any:
    """Return Σ μ(y)·ln(μ(y)/ρ(y)) over the extensions y of `x` by `n` bits. The subtree of a string
    of mass 0 in `mu` adds 0.
    """
    sum_0, sum_1 = (sum_divergence(mu, rho, append_bit(x, bit), n - 1) for bit in (0, 1))
    total = select(
        n <= 0, compute_divergence_term(get_mass(mu, x), get_mass(rho, x)), sum_0 + sum_1
    )
    return select(get_mass(mu, x) <= 0, ZERO, total)


STRING_TREE = checking.Tree(
    is_leaf=lambda n: n <= 0,
    children=lambda x, n: [{"x": append_bit(x, bit), "n": n - 1} for bit in (0, 1)],
    height=lambda n: n,
)
