"""The loss of a Bayesian mixture of any finite class (Theorem 2.10)."""

from collections.abc import Iterator
from typing import Any

from speedcheck import checking
from speedcheck.checking import Int, ProofLines, Real, given, holds, implies, le, lemma
from speedcheck.claims.proofs.prediction import strings
from speedcheck.claims.proofs.prediction.loss_bound import (
    compute_regret_bound,
    has_full_support,
    sqrt,
    state_divergence_bounds_regret,
)
from speedcheck.claims.proofs.prediction.programs import ALL_REALS, EMPTY, append_bit
from speedcheck.claims.proofs.prediction.step_divergence import (
    divide_masses,
    state_divergence_term_is_weighted_log_ratio,
)
from speedcheck.claims.proofs.templates import make_integers, make_reals
from speedcheck.model import select, steps
from speedcheck.model.exact import ZERO

_EVERY_CLASS = "every finite class and every n, any loss in [0, 1]"


@checking.declare(Int())
def get_class_member(value: Any, index: Any) -> None:
    """Declare `value` as the id of the member of the class at `index`."""


@checking.declare(Real())
def get_member_weight(value: Any, index: Any) -> Iterator[Any]:
    """Declare `value` as the prior weight of the member at `index`, and yield that it is ≥ 0."""
    yield value >= 0


@checking.define(Real())
def sum_weights(member_count: Any) -> Any:
    """Return the total weight of the first `member_count` members."""
    return select(
        member_count <= 0, ZERO, sum_weights(member_count - 1) + get_member_weight(member_count - 1)
    )


@checking.define(Real())
def compute_mixture_mass(x: Any, member_count: Any) -> Any:
    """Return the mass of `x` in the mixture of the first `member_count` members."""
    last_term = steps.weigh_member(
        get_member_weight(member_count - 1), strings.get_mass(get_class_member(member_count - 1), x)
    )
    return select(member_count <= 0, ZERO, compute_mixture_mass(x, member_count - 1) + last_term)


@checking.for_all("index")
def is_valid_class(class_size: Any, index: Any) -> Any:
    """Return whether the member at `index` is a semimeasure, if 0 ≤ `index` < `class_size`."""
    return implies(
        (index >= 0) & (index < class_size), strings.is_semimeasure(get_class_member(index))
    )


@checking.for_all("x")
def is_mixture(xi: Any, class_size: Any, x: Any) -> Any:
    """Return whether `xi` equals the mixture of the first `class_size` members at `x`."""
    return strings.get_mass(xi, x) == compute_mixture_mass(x, class_size)


@lemma(
    checking.Induct(
        _EVERY_CLASS,
        checking.Integers("member_count"),
        **make_integers("class_size index x member_count"),
    )
)
def state_partial_mixture_is_dominant_semimeasure(
    class_size: Any, index: Any, x: Any, member_count: Any
) -> ProofLines:
    """The mixture ξ of the first `member_count` of `class_size` semimeasures satisfies
    ξ(x0) + ξ(x1) ≤ ξ(x), ξ(ε) ≤ Σ w, ξ(x) ≥ 0, and ξ(x) ≥ w·μ(x) for its member μ at `index`.
    """
    mass = compute_mixture_mass(x, member_count)
    mass_0, mass_1 = (compute_mixture_mass(append_bit(x, bit), member_count) for bit in (0, 1))
    root_mass = compute_mixture_mass(EMPTY, member_count)
    member_term = get_member_weight(index) * strings.get_mass(get_class_member(index), x)
    has_member_term = implies((index >= 0) & (index < member_count), mass >= member_term)
    yield given(is_valid_class(class_size), member_count <= class_size)
    yield holds((mass >= 0) & has_member_term, "ξ ≥ w·μ")
    yield holds((mass_0 + mass_1 <= mass) & (root_mass <= sum_weights(member_count)), "ξ's deficit")
    yield is_valid_class.instantiate(class_size, member_count - 1)
    yield strings.is_semimeasure.instantiate(get_class_member(member_count - 1), x)
    yield sum_weights.unfold(member_count)
    for y in (x, append_bit(x, 0), append_bit(x, 1), EMPTY):
        yield compute_mixture_mass.unfold(y, member_count)


@checking.for_all("x", ratio=Real())
def is_dominant(rho: Any, mu: Any, ratio: Any, x: Any) -> Any:
    """Return whether `mu`(`x`) ≤ `ratio`·`rho`(`x`)."""
    return strings.get_mass(mu, x) <= ratio * strings.get_mass(rho, x)


@lemma(checking.Deduce(ALL_REALS, **make_reals("mu_mass rho_mass ratio")))
def state_dominance_bounds_divergence_term(mu_mass: Any, rho_mass: Any, ratio: Any) -> ProofLines:
    """If μ(x) ≤ c·ρ(x) for c = `ratio`, the term of x in the divergence is at most μ(x)·ln c."""
    term = strings.compute_divergence_term(mu_mass, rho_mass)
    is_bounded_term = term <= mu_mass * strings.ln(ratio)
    yield given(
        strings.has_logarithm_laws(), mu_mass >= 0, rho_mass >= 0, mu_mass <= ratio * rho_mass
    )
    yield holds(is_bounded_term, "μ·ln(μ/ρ) ≤ μ·ln c")
    yield state_divergence_term_is_weighted_log_ratio.use(mu_mass, rho_mass)
    yield strings.has_logarithm_laws.instantiate(1, divide_masses(mu_mass, rho_mass), ratio)


@lemma(
    checking.Induct(
        strings.EVERY_LENGTH,
        strings.STRING_TREE,
        **make_integers("mu rho"),
        ratio=Real(),
        x=Int(),
        n=Int(),
    )
)
def state_dominance_bounds_divergence(mu: Any, rho: Any, ratio: Any, x: Any, n: Any) -> ProofLines:
    """If the measure μ is at most c·ρ for c = `ratio`, the terms of the divergence over the `n`-bit
    extensions of `x` sum to at most μ(x)·ln c.
    """
    yield given(strings.has_logarithm_laws(), strings.is_measure(mu), is_dominant(rho, mu, ratio))
    yield le(
        strings.sum_divergence(mu, rho, x, n),
        strings.get_mass(mu, x) * strings.ln(ratio),
        "D ≤ μ(x)·ln c",
    )
    yield strings.sum_divergence.unfold(mu, rho, x, n)
    yield strings.is_measure.instantiate(mu, x)
    yield is_dominant.instantiate(rho, mu, ratio, x)
    yield state_dominance_bounds_divergence_term.use(
        strings.get_mass(mu, x), strings.get_mass(rho, x), ratio
    )


@lemma(
    checking.Deduce(ALL_REALS, **make_reals("predictor_loss baseline_loss divergence square_root"))
)
def state_regret_bound_holds_with_predictor_loss(
    predictor_loss: Any, baseline_loss: Any, divergence: Any, square_root: Any
) -> ProofLines:
    """If L′ − L ≤ 2D + 2√(L·D), then L′ − L ≤ 2√(L′·D). L′ is `predictor_loss`, L is
    `baseline_loss` ≥ 0, D is `divergence` ≥ 0, and `square_root` is √(L·D).
    """
    regret = predictor_loss - baseline_loss
    yield given(
        baseline_loss >= 0,
        divergence >= 0,
        square_root >= 0,
        square_root * square_root == divergence * baseline_loss,
    )
    yield given(regret <= 2 * divergence + 2 * square_root)
    yield holds((regret <= 0) | (regret * regret <= 4 * predictor_loss * divergence), "the regret")


def _assume_member(xi: Any, class_size: Any, index: Any, ratio: Any) -> checking.Premise:
    """Return the premise that `xi` mixes `class_size` semimeasures with a total weight of at most
    1, and that the member at `index` has the weight 1/`ratio`.
    """
    is_valid = (
        is_mixture(xi, class_size) & is_valid_class(class_size) & (sum_weights(class_size) <= 1)
    )
    return given(is_valid, index >= 0, index < class_size, ratio * get_member_weight(index) == 1)


@lemma(checking.Deduce(_EVERY_CLASS, **make_integers("xi class_size index"), ratio=Real()))
def state_mixture_dominates_member(xi: Any, class_size: Any, index: Any, ratio: Any) -> ProofLines:
    """If `xi` mixes `class_size` semimeasures with a total weight of at most 1, and the member μ at
    `index` has the weight 1/`ratio`, then ξ is a semimeasure, is positive wherever μ is, and
    satisfies μ ≤ `ratio`·ξ.
    """
    mu = get_class_member(index)
    predicates = [
        (strings.is_semimeasure, [xi]),
        (has_full_support, [xi, mu]),
        (is_dominant, [xi, mu, ratio]),
    ]
    yield _assume_member(xi, class_size, index, ratio)
    for predicate, arguments in predicates:
        yield holds(predicate(*arguments), predicate.name)
    yield is_mixture.instantiate(xi, class_size, EMPTY)
    for predicate, arguments in predicates:
        [x] = predicate.get_witness(*arguments)
        yield predicate.generalize(*arguments)
        yield state_partial_mixture_is_dominant_semimeasure.use(class_size, index, x, class_size)
        for y in (x, append_bit(x, 0), append_bit(x, 1)):
            yield is_mixture.instantiate(xi, class_size, y)


@lemma(
    checking.Deduce(
        _EVERY_CLASS, **make_integers("xi class_size index predictor tie baseline n"), ratio=Real()
    )
)
def state_member_weight_bounds_mixture_regret(
    xi: Any,
    class_size: Any,
    index: Any,
    predictor: Any,
    tie: Any,
    baseline: Any,
    n: Any,
    ratio: Any,
    *,
    divergence_factor: int = 1,
) -> ProofLines:
    """Let ξ mix `class_size` semimeasures with a total weight of at most 1, including at `index` a
    measure μ of weight w = 1/`ratio`. Then D_n(μ‖ξ) ≤ ln(1/w), and the regret of `predictor` = Λ_ξ
    against any predictor `baseline` of loss L is at most 2D + 2√(L·D) and at most 2√(L^ξ·D). `tie`
    is Λ_ξ's decision on a tie.

    Proof: induct over the members to show ξ ≥ w·μ, and over the strings to bound D_n.

    Near miss: `divergence_factor` multiplies D_n in the first bound.
    """
    mu = get_class_member(index)
    predictor_loss, baseline_loss = (
        strings.sum_risks(mu, each_predictor, EMPTY, n) for each_predictor in (predictor, baseline)
    )
    regret = predictor_loss - baseline_loss
    divergence = strings.sum_divergence(mu, xi, EMPTY, n)
    yield _assume_member(xi, class_size, index, ratio)
    yield given(
        strings.is_measure(mu),
        strings.is_bayes_predictor(predictor, xi, tie),
        strings.has_logarithm_laws(),
    )
    yield le(divergence_factor * divergence, strings.ln(ratio), "D_n ≤ ln(1/w)")
    yield le(regret, compute_regret_bound(baseline_loss, divergence), "regret ≤ 2D + 2√(L·D)")
    yield holds(
        (regret <= 0) | (regret * regret <= 4 * predictor_loss * divergence), "regret ≤ 2√(L^ξ·D)"
    )
    yield state_mixture_dominates_member.use(xi, class_size, index, ratio)
    yield strings.is_measure.instantiate(mu, EMPTY)
    yield state_dominance_bounds_divergence.use(mu, xi, ratio, EMPTY, n)
    yield state_divergence_bounds_regret.use(mu, xi, predictor, tie, baseline, n)
    yield compute_regret_bound.unfold(baseline_loss, divergence)
    yield state_regret_bound_holds_with_predictor_loss.use(
        predictor_loss, baseline_loss, divergence, sqrt(divergence * baseline_loss)
    )
