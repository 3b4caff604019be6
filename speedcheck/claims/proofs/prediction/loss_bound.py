"""Equation 4.4 for every length, measure, semimeasure and loss in [0, 1]."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from speedcheck import checking
from speedcheck.checking import Int, ProofLines, Real, eq, given, holds, implies, le, lemma
from speedcheck.claims.proofs.prediction import strings
from speedcheck.claims.proofs.prediction.programs import ALL_REALS, EMPTY, append_bit
from speedcheck.claims.proofs.prediction.step_divergence import (
    divide_masses,
    state_divergence_increase_bounds_node_regret,
    state_divergence_term_is_weighted_log_ratio,
)
from speedcheck.claims.proofs.prediction.step_regret import is_regret_bounded, is_within_bound
from speedcheck.claims.proofs.templates import make_integers, make_reals
from speedcheck.model import select, steps
from speedcheck.model.exact import ZERO


@checking.for_all("x")
def has_full_support(rho: Any, mu: Any, x: Any) -> Any:
    """Return whether `rho`(`x`) > 0 if `mu`(`x`) > 0, which keeps the divergence finite."""
    return implies(strings.get_mass(mu, x) > 0, strings.get_mass(rho, x) > 0)


def assume_prediction_task(mu: Any, rho: Any, predictor: Any, tie: Any) -> checking.Premise:
    """Return the premise that `mu` is a measure, `rho` is a semimeasure that is positive wherever
    `mu` is, `predictor` is Λ_ρ with the decision `tie` on a tie, and `ln` satisfies its laws.
    """
    is_valid = strings.is_measure(mu) & strings.is_semimeasure(rho) & has_full_support(rho, mu)
    return given(
        is_valid, strings.is_bayes_predictor(predictor, rho, tie), strings.has_logarithm_laws()
    )


_TASK_TEMPLATES = make_integers("mu rho predictor tie baseline")
_SUM_TEMPLATES = [make_reals(f"regret_{i} loss_{i} divergence_{i}") for i in range(3)]


@lemma(
    checking.Deduce(
        ALL_REALS, rate=Real(), **_SUM_TEMPLATES[0], **_SUM_TEMPLATES[1], **_SUM_TEMPLATES[2]
    )
)
def state_addition_preserves_regret_bound(rate: Any, **values: Any) -> ProofLines:
    """If three triples (R, L, D) each satisfy λ·R ≤ λ²·L + (2λ + 1)·D for λ = `rate`, so does their
    sum. `values` holds them as `regret_i`, `loss_i` and `divergence_i`, for i from 0 to 2.
    """
    triples = [[values[name] for name in names] for names in _SUM_TEMPLATES]
    totals = [sum(column) for column in zip(*triples, strict=True)]
    yield given(*(is_regret_bounded(rate, *triple) for triple in triples))
    yield holds(is_regret_bounded(rate, *totals), "the sum of the bounds")
    for triple in (*triples, totals):
        yield is_regret_bounded.unfold(rate, *triple)


def _compute_string_term(mu: Any, rho: Any, x: Any) -> Any:
    """Return the term of `x` in the divergence of `rho` from `mu`."""
    return strings.compute_divergence_term(strings.get_mass(mu, x), strings.get_mass(rho, x))


def _get_subtree_sums(
    mu: Any, rho: Any, predictor: Any, baseline: Any, x: Any, n: Any
) -> list[Any]:
    """Return the regret of `predictor` against `baseline`, the loss of `baseline`, and the increase
    in the divergence of `rho` from `mu`, each over the `n` bits after `x`.
    """
    baseline_loss = strings.sum_risks(mu, baseline, x, n)
    divergence_increase = strings.sum_divergence(mu, rho, x, n) - _compute_string_term(mu, rho, x)
    return [
        strings.sum_risks(mu, predictor, x, n) - baseline_loss,
        baseline_loss,
        divergence_increase,
    ]


@lemma(
    checking.Induct(
        strings.EVERY_LENGTH, strings.STRING_TREE, **_TASK_TEMPLATES, rate=Real(), x=Int(), n=Int()
    )
)
def state_subtree_regret_satisfies_rate_bound(
    mu: Any, rho: Any, predictor: Any, tie: Any, baseline: Any, rate: Any, x: Any, n: Any
) -> ProofLines:
    """Over the `n` bits after `x`, λ·R ≤ λ²·L + (2λ + 1)·D and L ≥ 0, for any λ = `rate` ≥ 0.

    R is the regret under `mu` of `predictor` = Λ_ρ against any predictor `baseline`, L is the loss
    of `baseline`, and D is the increase in the divergence. μ is a measure, ρ is a semimeasure that
    is positive wherever μ is, and `tie` is Λ_ρ's decision on a tie.
    """
    get_sums = partial(_get_subtree_sums, mu, rho, predictor, baseline)
    yield assume_prediction_task(mu, rho, predictor, tie)
    yield given(rate >= 0)
    is_loss_nonnegative = strings.sum_risks(mu, baseline, x, n) >= 0
    is_valid = is_regret_bounded(rate, *get_sums(x, n)) & is_loss_nonnegative
    yield holds(is_valid, "the bound in a subtree")
    yield is_regret_bounded.unfold(rate, 0, 0, 0)
    yield strings.sum_divergence.unfold(mu, rho, x, n)
    for each_predictor in (predictor, baseline):
        yield strings.sum_risks.unfold(mu, each_predictor, x, n)
    yield state_next_bit_regret_satisfies_rate_bound.use(mu, rho, predictor, tie, baseline, rate, x)
    subtrees = [value for bit in (0, 1) for value in get_sums(append_bit(x, bit), n - 1)]
    yield state_addition_preserves_regret_bound.use(
        rate, *_get_step_terms(mu, rho, predictor, baseline, x), *subtrees
    )


def _get_step_terms(mu: Any, rho: Any, predictor: Any, baseline: Any, x: Any) -> list[Any]:
    """Return the regret of `predictor` against `baseline`, the loss of `baseline`, and the increase
    in the divergence of `rho` from `mu`, each for the one bit after `x`.
    """
    compute_term = partial(_compute_string_term, mu, rho)
    prefix_term = compute_term(x)
    extension_terms = compute_term(append_bit(x, 0)) + compute_term(append_bit(x, 1))
    baseline_risk = strings.compute_risk(mu, x, strings.get_decision(baseline, x))
    return [
        strings.compute_risk(mu, x, strings.get_decision(predictor, x)) - baseline_risk,
        baseline_risk,
        extension_terms - prefix_term,
    ]


@lemma(checking.Deduce(strings.EVERY_LENGTH, **_TASK_TEMPLATES, rate=Real(), x=Int()))
def state_next_bit_regret_satisfies_rate_bound(
    mu: Any, rho: Any, predictor: Any, tie: Any, baseline: Any, rate: Any, x: Any
) -> ProofLines:
    """For the bit after `x`, λ·R ≤ λ²·L + (2λ + 1)·D and L ≥ 0 if μ(x) > 0, where λ = `rate` ≥ 0.
    If μ(x) = 0, the term of x in the divergence is 0.

    R is the regret of `predictor` = Λ_ρ against any predictor `baseline`, L is the loss of
    `baseline`, and D is the increase in the divergence. μ is a measure, ρ is a semimeasure that is
    positive wherever μ is, and `tie` is Λ_ρ's decision on a tie.
    """
    regret, baseline_risk, divergence_increase = _get_step_terms(mu, rho, predictor, baseline, x)
    is_step_bounded = is_regret_bounded(rate, regret, baseline_risk, divergence_increase)
    is_valid = is_step_bounded & (baseline_risk >= 0)
    is_term_zero = _compute_string_term(mu, rho, x) == 0
    yield assume_prediction_task(mu, rho, predictor, tie)
    yield given(rate >= 0)
    yield holds(select(strings.get_mass(mu, x) > 0, is_valid, is_term_zero), "one step")
    yield state_divergence_term_is_weighted_log_ratio.use(0, strings.get_mass(rho, x))
    yield strings.is_measure.instantiate(mu, x)
    yield strings.is_semimeasure.instantiate(rho, x)
    yield strings.is_bayes_predictor.instantiate(predictor, rho, tie, x)
    decisions = strings.get_decision(predictor, x), strings.get_decision(baseline, x)
    yield strings.state_best_decision_minimises_risk.use(
        rho, x, tie, strings.get_decision_count(), decisions[1]
    )
    for bit in (0, 1):
        yield has_full_support.instantiate(rho, mu, append_bit(x, bit))
    for each_decision in decisions:
        yield strings.compute_risk.unfold(mu, x, each_decision)
        yield strings.compute_risk.unfold(rho, x, each_decision)
    losses = [strings.get_loss(bit, each_decision) for each_decision in decisions for bit in (0, 1)]
    masses = (
        *strings.get_next_masses(mu, x),
        *strings.get_next_masses(rho, x),
        strings.get_mass(rho, x),
    )
    yield state_divergence_increase_bounds_node_regret.use(rate, *masses, *losses)


@checking.declare(Real(), argument=Real())
def sqrt(value: Any, argument: Any) -> Iterator[Any]:
    """Declare `value` as the square root of a nonnegative `argument`, and yield its axiom."""
    yield implies(argument >= 0, (value >= 0) & (value * value == argument))


@checking.define(Real(), **make_reals("baseline_loss divergence"))
def compute_regret_bound(baseline_loss: Any, divergence: Any) -> Any:
    """Return the model's bound 2D + 2√(L·D), for L = `baseline_loss` and D = `divergence`."""
    return steps.compute_regret_bound(baseline_loss, divergence, sqrt)


@checking.define(Real(), **make_reals("regret baseline_loss divergence"))
def compute_best_rate(regret: Any, baseline_loss: Any, divergence: Any) -> Any:
    """Return a λ ≥ 0 at which `is_regret_bounded` is false, if `regret` exceeds 2D + 2√(L·D) for
    L = `baseline_loss` and D = `divergence`.
    """
    return _evaluate_best_rate(regret, baseline_loss, divergence)


def _evaluate_best_rate(regret: Any, baseline_loss: Any, divergence: Any) -> Any:
    """Return the λ ≥ 0 that maximizes λ·(R − 2D) − λ²·L − D, or for L = 0 makes it positive if any
    does. R is `regret`, L is `baseline_loss`, and D is `divergence`.
    """
    excess_regret = regret - 2 * divergence
    rate = select(
        baseline_loss > 0,
        excess_regret / strings.make_positive_divisor(2 * baseline_loss),
        (divergence + 1) / strings.make_positive_divisor(excess_regret),
    )
    return select(excess_regret > 0, rate, ZERO)


@lemma(checking.Deduce(ALL_REALS, **make_reals("regret baseline_loss divergence square_root")))
def state_best_rate_implies_square_root_bound(
    regret: Any, baseline_loss: Any, divergence: Any, square_root: Any
) -> ProofLines:
    """If λ·R ≤ λ²·L + (2λ + 1)·D at the λ of `_evaluate_best_rate`, then R ≤ 2D + 2√(L·D), and that
    λ is nonnegative. R is `regret`, L is `baseline_loss` ≥ 0, D is `divergence` ≥ 0, and
    `square_root` is √(L·D).
    """
    rate = _evaluate_best_rate(regret, baseline_loss, divergence)
    holds_at_rate = is_within_bound(rate, regret, baseline_loss, divergence)
    yield given(
        baseline_loss >= 0,
        divergence >= 0,
        square_root >= 0,
        square_root * square_root == divergence * baseline_loss,
    )
    is_valid = (rate >= 0) & implies(holds_at_rate, regret <= 2 * divergence + 2 * square_root)
    yield holds(is_valid, "the bound at the best λ")


@lemma(checking.Deduce(ALL_REALS, **make_reals("regret baseline_loss divergence")))
def state_model_regret_bound_follows_from_best_rate(
    regret: Any, baseline_loss: Any, divergence: Any
) -> ProofLines:
    """The model's `compute_regret_bound` equals 2D + 2√(L·D), and bounds R if
    λ·R ≤ λ²·L + (2λ + 1)·D at the λ ≥ 0 of `compute_best_rate`. R is `regret`, L is
    `baseline_loss` ≥ 0, and D is `divergence` ≥ 0.
    """
    totals = regret, baseline_loss, divergence
    rate = compute_best_rate(*totals)
    is_implied = implies(
        is_regret_bounded(rate, *totals), regret <= compute_regret_bound(baseline_loss, divergence)
    )
    yield given(baseline_loss >= 0, divergence >= 0)
    yield holds((rate >= 0) & is_implied, "the bound at the best λ")
    yield eq(
        compute_regret_bound(baseline_loss, divergence),
        2 * divergence + 2 * sqrt(divergence * baseline_loss),
        "2D + 2√(L·D)",
    )
    yield compute_best_rate.unfold(*totals)
    yield is_regret_bounded.unfold(rate, *totals)
    yield compute_regret_bound.unfold(baseline_loss, divergence)
    yield state_best_rate_implies_square_root_bound.use(*totals, sqrt(divergence * baseline_loss))


@lemma(checking.Deduce(strings.EVERY_LENGTH, **_TASK_TEMPLATES, rate=Real(), n=Int()))
def state_total_regret_satisfies_rate_bound(
    mu: Any, rho: Any, predictor: Any, tie: Any, baseline: Any, rate: Any, n: Any
) -> ProofLines:
    """Over the first `n` bits, λ·R ≤ λ²·L + (2λ + 1)·D_n(μ‖ρ) and L ≥ 0, for any λ = `rate` ≥ 0.

    R is the regret of `predictor` = Λ_ρ against any predictor `baseline`, and L is the loss of
    `baseline`. μ is a measure, ρ is a semimeasure that is positive wherever μ is, and `tie` is
    Λ_ρ's decision on a tie.
    """
    regret, baseline_loss, divergence_increase = _get_subtree_sums(
        mu, rho, predictor, baseline, EMPTY, n
    )
    divergence = strings.sum_divergence(mu, rho, EMPTY, n)
    yield assume_prediction_task(mu, rho, predictor, tie)
    yield given(rate >= 0)
    yield holds(
        is_regret_bounded(rate, regret, baseline_loss, divergence) & (baseline_loss >= 0),
        "the bound",
    )
    yield state_subtree_regret_satisfies_rate_bound.use(
        mu, rho, predictor, tie, baseline, rate, EMPTY, n
    )
    yield strings.is_measure.instantiate(mu, EMPTY)
    yield strings.is_semimeasure.instantiate(rho, EMPTY)
    yield has_full_support.instantiate(rho, mu, EMPTY)
    root_term = strings.compute_divergence_term(1, strings.get_mass(rho, EMPTY))
    yield state_root_divergence_bounds_zero_regret.use(rate, strings.get_mass(rho, EMPTY))
    yield is_regret_bounded.unfold(rate, 0, 0, 0)
    yield state_addition_preserves_regret_bound.use(
        rate, regret, baseline_loss, divergence_increase, 0, 0, root_term, 0, 0, 0
    )


@lemma(checking.Deduce(ALL_REALS, **make_reals("rate rho_mass")))
def state_root_divergence_bounds_zero_regret(rate: Any, rho_mass: Any) -> ProofLines:
    """`is_regret_bounded` holds at `rate` ≥ 0 with no regret, no loss and the divergence −ln ρ(ε),
    because that is nonnegative for 0 < ρ(ε) = `rho_mass` ≤ 1.
    """
    bound_arguments = rate, 0, 0, strings.compute_divergence_term(1, rho_mass)
    yield given(strings.has_logarithm_laws(), rate >= 0, rho_mass > 0, rho_mass <= 1)
    yield holds(is_regret_bounded(*bound_arguments), "−ln ρ(ε) ≥ 0")
    yield is_regret_bounded.unfold(*bound_arguments)
    yield state_divergence_term_is_weighted_log_ratio.use(1, rho_mass)
    yield strings.has_logarithm_laws.instantiate(divide_masses(1, rho_mass), 0, 0)


@lemma(
    checking.Deduce(
        "every n, any μ and ρ, any number of decisions, any loss in [0, 1]",
        **_TASK_TEMPLATES,
        n=Int(),
    )
)
def state_divergence_bounds_regret(
    mu: Any,
    rho: Any,
    predictor: Any,
    tie: Any,
    baseline: Any,
    n: Any,
    *,
    divergence_offset: int = 0,
) -> ProofLines:
    """Let μ be a measure, and ρ a semimeasure that is positive wherever μ is. Over `n` bits of μ,
    the regret of `predictor` = Λ_ρ against any predictor `baseline`, such as Λ_μ, is at most
    2D + 2√(L·D). L ≥ 0 is the loss of `baseline`, D = D_n(μ‖ρ) ≥ 0, and `tie` is Λ_ρ's decision on
    a tie.

    Proof: induct over the tree of strings to show the bound λL + (2 + 1/λ)D for each λ > 0, and
    then take the best λ. The proof assumes that ln is increasing and additive, and that
    ln r ≥ (r − 1)(5r + 1)/(2r² + 4r).

    Near miss: `divergence_offset`·D is added to the bound.
    """
    regret, baseline_loss, _ = _get_subtree_sums(mu, rho, predictor, baseline, EMPTY, n)
    divergence = strings.sum_divergence(mu, rho, EMPTY, n)
    bound = compute_regret_bound(baseline_loss, divergence) + divergence_offset * divergence
    yield assume_prediction_task(mu, rho, predictor, tie)
    yield holds((divergence >= 0) & (baseline_loss >= 0), "D ≥ 0 and L ≥ 0")
    yield le(regret, bound, "regret ≤ 2D + 2√(L·D)")
    yield is_regret_bounded.unfold(0, regret, baseline_loss, divergence)
    for rate in (0, compute_best_rate(regret, baseline_loss, divergence)):
        yield state_total_regret_satisfies_rate_bound.use(
            mu, rho, predictor, tie, baseline, rate, n
        )
    yield state_model_regret_bound_follows_from_best_rate.use(regret, baseline_loss, divergence)
