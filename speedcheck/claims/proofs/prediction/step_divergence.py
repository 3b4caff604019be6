"""One step of equation 4.4 in terms of the model's masses, risks and terms of the divergence."""

from collections.abc import Iterator
from typing import Any

from speedcheck import checking
from speedcheck.checking import Bool, ProofLines, Real, eq, ge, given, holds, implies, le, lemma
from speedcheck.claims.proofs.prediction import step_regret
from speedcheck.claims.proofs.prediction.programs import ALL_REALS
from speedcheck.claims.proofs.prediction.strings import (
    compute_divergence_term,
    has_logarithm_laws,
    ln,
)
from speedcheck.claims.proofs.templates import make_reals
from speedcheck.model import steps


@checking.declare(Real(), **make_reals("dividend divisor"))
def divide_masses(value: Any, dividend: Any, divisor: Any) -> Iterator[Any]:
    """Declare `value` as `dividend`/`divisor`, if `dividend` ≥ 0 and `divisor` > 0."""
    is_quotient = (value * divisor == dividend) & (value >= 0) & ((value > 0) == (dividend > 0))
    yield implies((dividend >= 0) & (divisor > 0), is_quotient)


@lemma(checking.Deduce(ALL_REALS, **make_reals("mu_mass rho_mass")))
def state_divergence_term_is_weighted_log_ratio(mu_mass: Any, rho_mass: Any) -> ProofLines:
    """The model's term of the divergence is μ(x)·ln(μ(x)/ρ(x)), if μ(x) = `mu_mass` ≥ 0, and
    ρ(x) = `rho_mass` is positive where μ(x) is.
    """
    expected = mu_mass * ln(divide_masses(mu_mass, rho_mass))
    yield given(mu_mass >= 0, implies(mu_mass > 0, rho_mass > 0))
    yield eq(compute_divergence_term(mu_mass, rho_mass), expected, "μ·ln(μ/ρ)")
    yield compute_divergence_term.unfold(mu_mass, rho_mass)


@lemma(
    checking.Deduce(
        ALL_REALS, **make_reals("mu_mass rho_mass y z next_rho bit_ratio prefix_ratio next_ratio")
    )
)
def state_ratio_product_is_at_most_next_ratio(
    mu_mass: Any,
    rho_mass: Any,
    y: Any,
    z: Any,
    next_rho: Any,
    bit_ratio: Any,
    prefix_ratio: Any,
    next_ratio: Any,
) -> ProofLines:
    """`bit_ratio`·`prefix_ratio` ≤ `next_ratio`, where those are y/z, μ(x)/ρ(x) and μ(xb)/ρ(xb), if
    μ(xb) = μ(x)·`y` and ρ(xb) = `next_rho` ≤ ρ(x)·`z`, and all these masses and probabilities are
    positive.
    """
    yield given(mu_mass > 0, rho_mass > 0, y > 0, z > 0, next_rho > 0, next_rho <= rho_mass * z)
    yield given(
        bit_ratio * z == y, prefix_ratio * rho_mass == mu_mass, next_ratio * next_rho == mu_mass * y
    )
    yield le(bit_ratio * prefix_ratio, next_ratio, "the product of the ratios")


@checking.define(Real(), y=Real(), z=Real())
def compute_excess(y: Any, z: Any) -> Any:
    """Return y·ln(y/z) − y + z, the generalized relative entropy of the probabilities `y` and
    `z`.
    """
    return y * ln(divide_masses(y, z)) - y + z


@lemma(checking.Deduce(ALL_REALS, **make_reals("mu_mass y bit_log prefix_log next_log")))
def state_weighting_preserves_log_inequality(
    mu_mass: Any, y: Any, bit_log: Any, prefix_log: Any, next_log: Any
) -> ProofLines:
    """If `bit_log` + `prefix_log` ≤ `next_log` or `y` = 0, the inequality holds after
    multiplication by `mu_mass`·`y` ≥ 0. The three are the logarithms of the ratios in
    `state_ratio_product_is_at_most_next_ratio`.
    """
    yield given(mu_mass > 0, y >= 0, implies(y > 0, bit_log + prefix_log <= next_log))
    yield ge(
        mu_mass * y * next_log,
        y * (mu_mass * prefix_log) + mu_mass * (y * bit_log),
        "the chain rule",
    )


def _apply_chain_rule(mu_mass: Any, prefix_term: Any, y: Any, z: Any, bit_excess: Any) -> Any:
    """Return a lower bound on the divergence term of xb, from the `prefix_term` of x. `y` and `z`
    are the probabilities of b under μ and ρ, and `bit_excess` is their `compute_excess`.
    """
    return y * prefix_term + mu_mass * (bit_excess + y - z)


@lemma(checking.Deduce(ALL_REALS, **make_reals("mu_mass rho_mass y z next_mu next_rho")))
def state_divergence_term_satisfies_chain_bound(
    mu_mass: Any, rho_mass: Any, y: Any, z: Any, next_mu: Any, next_rho: Any
) -> ProofLines:
    """If μ(xb) = `next_mu` = μ(x)·`y` and ρ(xb) = `next_rho` ≤ ρ(x)·`z`, the divergence term of xb
    is at least y times that of x, plus μ(x)·y·ln(y/z), for μ(x) > 0 and a ρ that is positive where
    μ is. Also y·ln(y/z) − y + z ≥ 3(y − z)²/(2y + 4z).
    """
    prefix_term = compute_divergence_term(mu_mass, rho_mass)
    extension_term = compute_divergence_term(next_mu, next_rho)
    yield given(has_logarithm_laws(), implies(mu_mass > 0, rho_mass > 0), y >= 0, z >= 0)
    yield given(next_mu == mu_mass * y, next_rho <= rho_mass * z)
    yield given(implies(y > 0, (next_rho > 0) & (z > 0)))
    lower_bound = _apply_chain_rule(mu_mass, prefix_term, y, z, compute_excess(y, z))
    is_term_bounded = extension_term >= lower_bound
    yield holds(implies(mu_mass > 0, is_term_bounded), "the chain rule")
    yield holds(step_regret.is_excess_bounded(y, z, compute_excess(y, z)), "the lower bound")
    ratios = divide_masses(y, z), divide_masses(mu_mass, rho_mass), divide_masses(next_mu, next_rho)
    yield compute_excess.unfold(y, z)
    yield has_logarithm_laws.instantiate(*ratios)
    yield state_divergence_term_is_weighted_log_ratio.use(mu_mass, rho_mass)
    yield state_divergence_term_is_weighted_log_ratio.use(next_mu, next_rho)
    yield state_ratio_product_is_at_most_next_ratio.use(mu_mass, rho_mass, y, z, next_rho, *ratios)
    yield state_weighting_preserves_log_inequality.use(mu_mass, y, *map(ln, ratios))
    yield step_regret.state_excess_is_at_least_quadratic_term.use(y, z, ratios[0], ln(ratios[0]))


# The losses of Λ_ρ's decision on the bits 0 and 1, and those of the baseline's decision.
_LOSS_NAMES = "loss_0 loss_1 baseline_0 baseline_1"


def _compare_losses(y: Any, losses: dict[str, Any]) -> tuple[Any, Any, Any]:
    """Return the predictor's extra loss over the baseline on a 1, its saved loss on a 0, and the
    baseline's expected loss if a 1 has the probability `y`. `losses` maps the names in
    `_LOSS_NAMES`.
    """
    extra_loss = losses["loss_1"] - losses["baseline_1"]
    saved_loss = losses["baseline_0"] - losses["loss_0"]
    baseline_loss = (1 - y) * losses["baseline_0"] + y * losses["baseline_1"]
    return extra_loss, saved_loss, baseline_loss


def _compute_risks(mass_0: Any, mass_1: Any, losses: dict[str, Any]) -> tuple[Any, Any]:
    """Return the risks of the predictor and the baseline in `losses`, if the bits 0 and 1 have the
    masses `mass_0` and `mass_1`.
    """
    predictor_risk = steps.compute_risk(mass_0, mass_1, losses["loss_0"], losses["loss_1"])
    baseline_losses = losses["baseline_0"], losses["baseline_1"]
    return predictor_risk, steps.compute_risk(mass_0, mass_1, *baseline_losses)


@lemma(checking.Deduce(ALL_REALS, **make_reals(f"mass_0 mass_1 y {_LOSS_NAMES}")))
def state_risk_scales_with_total_mass(
    mass_0: Any, mass_1: Any, y: Any, **losses: Any
) -> ProofLines:
    """The regret and the baseline's risk under `mass_0` and `mass_1` are the total mass times their
    values under the probability `y` = `mass_1`/total of a 1. If the total is positive and the
    predictor's risk is no larger than the baseline's, its expected regret under `y` is at most 0.
    `losses` maps the names in `_LOSS_NAMES`.
    """
    total_mass = mass_0 + mass_1
    predictor_risk, baseline_risk = _compute_risks(mass_0, mass_1, losses)
    extra_loss, saved_loss, baseline_loss = _compare_losses(y, losses)
    yield given(y * total_mass == mass_1)
    yield eq(
        predictor_risk - baseline_risk,
        total_mass * (y * extra_loss - (1 - y) * saved_loss),
        "the regret",
    )
    yield eq(baseline_risk, total_mass * baseline_loss, "the baseline's risk")
    is_preferred = (total_mass > 0) & (predictor_risk <= baseline_risk)
    yield holds(implies(is_preferred, y * extra_loss <= (1 - y) * saved_loss), "the preference")


@lemma(checking.Deduce(ALL_REALS, **make_reals("mass_0 mass_1 bound y")))
def state_mass_is_total_times_conditional(
    mass_0: Any, mass_1: Any, bound: Any, y: Any
) -> ProofLines:
    """If the nonnegative masses have 0 < `mass_0` + `mass_1` ≤ `bound`, and `y` is the fraction in
    `mass_1`, then each mass is the total times its probability, 1 − y or y, and at most `bound`
    times it. Each probability is nonnegative, and is positive exactly if its mass is.
    """
    total_mass = mass_0 + mass_1
    yield given(
        mass_0 >= 0, mass_1 >= 0, total_mass > 0, total_mass <= bound, y * total_mass == mass_1
    )
    conditions = []
    for bit_mass, probability in ((mass_0, 1 - y), (mass_1, y)):
        conditions += [probability >= 0, (probability > 0) == (bit_mass > 0)]
        conditions += [bit_mass == total_mass * probability, bit_mass <= bound * probability]
    yield holds(checking.all_of(conditions), "the conditional probabilities")


@lemma(checking.Deduce(ALL_REALS, **make_reals("mu_mass prefix_term y z excess_0 excess_1")))
def state_chain_bounds_sum_to_prefix_plus_excess(
    mu_mass: Any, prefix_term: Any, y: Any, z: Any, excess_0: Any, excess_1: Any
) -> ProofLines:
    """The lower bounds of `_apply_chain_rule` for the bits 0 and 1 sum to
    `prefix_term` + `mu_mass`·(`excess_0` + `excess_1`). `y` and `z` are the probabilities of a 1
    under μ and ρ.
    """
    total = _apply_chain_rule(mu_mass, prefix_term, 1 - y, 1 - z, excess_0)
    total += _apply_chain_rule(mu_mass, prefix_term, y, z, excess_1)
    yield eq(total, prefix_term + mu_mass * (excess_0 + excess_1), "the sum over both bits")


@lemma(checking.Deduce(ALL_REALS, **make_reals(f"y z {_LOSS_NAMES}")))
def state_exchanging_bits_preserves_regret(y: Any, z: Any, **losses: Any) -> ProofLines:
    """Exchanging the bits 0 and 1 preserves the regret, Λ_ρ's preference and the lower bound on the
    baseline's loss that `state_one_sided_step_satisfies_rate_bound` assumes. `y` and `z` are the
    probabilities of a 1 under μ and ρ, and `losses` maps the names in `_LOSS_NAMES` to values in
    [0, 1].
    """
    extra_loss, saved_loss, baseline_loss = _compare_losses(y, losses)
    mirrored_y, mirrored_z = 1 - y, 1 - z
    conditions = [
        (baseline_loss >= 0) & (baseline_loss >= (1 - y) * saved_loss),
        baseline_loss >= (1 - mirrored_y) * -extra_loss,
        y * extra_loss - (1 - y) * saved_loss
        == mirrored_y * -saved_loss - (1 - mirrored_y) * -extra_loss,
        (z * extra_loss <= (1 - z) * saved_loss)
        == (mirrored_z * -saved_loss <= (1 - mirrored_z) * -extra_loss),
    ]
    yield given(*((value >= 0) & (value <= 1) for value in (y, *losses.values())))
    for condition in conditions:
        yield holds(condition, "the symmetry of the bits")


@lemma(checking.Deduce(ALL_REALS, **make_reals(f"rate y z excess_0 excess_1 {_LOSS_NAMES}")))
def state_excess_sum_bounds_step_regret(
    rate: Any, y: Any, z: Any, excess_0: Any, excess_1: Any, **losses: Any
) -> ProofLines:
    """If a 1 has the probabilities `y` under μ and `z` under ρ, and ρ prefers the predictor's
    decision, then λ·R ≤ λ²·L + (2λ + 1)·(`excess_0` + `excess_1`) for λ = `rate` ≥ 0. ρ must be
    positive where μ is.

    R is the regret and L the baseline's loss, from `losses` in [0, 1]. Each excess satisfies
    `is_excess_bounded` for its bit.
    """
    extra_loss, saved_loss, baseline_loss = _compare_losses(y, losses)
    regret = y * extra_loss - (1 - y) * saved_loss
    yield given(*((value >= 0) & (value <= 1) for value in (y, z, *losses.values())))
    yield given(rate >= 0, implies(y > 0, z > 0), implies(y < 1, z < 1))
    yield given(z * extra_loss <= (1 - z) * saved_loss)
    yield given(
        step_regret.is_excess_bounded(1 - y, 1 - z, excess_0),
        step_regret.is_excess_bounded(y, z, excess_1),
    )
    yield holds(
        step_regret.is_within_bound(rate, regret, baseline_loss, excess_0 + excess_1), "one step"
    )
    step_totals = regret, baseline_loss, excess_0 + excess_1
    yield step_regret.state_one_sided_step_satisfies_rate_bound.use(
        y, z, rate, excess_0, excess_1, extra_loss, saved_loss, *step_totals
    )
    yield step_regret.state_one_sided_step_satisfies_rate_bound.use(
        1 - y, 1 - z, rate, excess_1, excess_0, -saved_loss, -extra_loss, *step_totals
    )
    yield state_exchanging_bits_preserves_regret.use(y, z, **losses)


_MASS_NAMES = "mu_0 mu_1 rho_0 rho_1 rho_mass"


def _assume_masses(mu_0: Any, mu_1: Any, rho_0: Any, rho_1: Any, rho_mass: Any) -> checking.Premise:
    """Return the premise that `mu_0`, `mu_1`, `rho_0` and `rho_1`, the masses of x0 and x1, are
    nonnegative, that ρ is positive where μ is, and that `rho_0` + `rho_1` ≤ ρ(x) = `rho_mass`.
    """
    conditions = [rho_0 + rho_1 <= rho_mass]
    for next_mu, next_rho in ((mu_0, rho_0), (mu_1, rho_1)):
        conditions += [next_mu >= 0, next_rho >= 0, implies(next_mu > 0, next_rho > 0)]
    return given(*conditions)


def _compute_divergence_increase(
    mu_0: Any, mu_1: Any, rho_0: Any, rho_1: Any, rho_mass: Any
) -> Any:
    """Return the divergence terms of x0 and x1 minus that of x. `mu_0`, `mu_1`, `rho_0` and `rho_1`
    are the masses of x0 and x1, and `rho_mass` is ρ(x).
    """
    extension_terms = compute_divergence_term(mu_0, rho_0) + compute_divergence_term(mu_1, rho_1)
    return extension_terms - compute_divergence_term(mu_0 + mu_1, rho_mass)


@checking.define(Bool(), **make_reals("mu_mass y z divergence_increase"))
def is_increase_bounded(mu_mass: Any, y: Any, z: Any, divergence_increase: Any) -> Any:
    """Return whether `divergence_increase` is at least `mu_mass` times the `compute_excess` of both
    bits, each excess has its lower bound, and `y` and `z` are valid probabilities of a 1 under μ
    and ρ.
    """
    excess_0, excess_1 = compute_excess(1 - y, 1 - z), compute_excess(y, z)
    conditions = [
        (y >= 0) & (y <= 1) & (z >= 0) & (z <= 1) & implies(y > 0, z > 0) & implies(y < 1, z < 1),
        step_regret.is_excess_bounded(1 - y, 1 - z, excess_0)
        & step_regret.is_excess_bounded(y, z, excess_1),
        divergence_increase >= mu_mass * (excess_0 + excess_1),
    ]
    return checking.all_of(conditions)


@lemma(checking.Deduce(ALL_REALS, **make_reals(_MASS_NAMES)))
def state_relative_entropy_bounds_divergence_growth(
    mu_0: Any, mu_1: Any, rho_0: Any, rho_1: Any, rho_mass: Any
) -> ProofLines:
    """If μ(x) > 0, and ρ is a semimeasure that is positive where μ is, the divergence increases
    from x to its extensions by at least μ(x) times the relative entropy of the next bit, with ρ
    normalised, and the other conditions of `is_increase_bounded` hold. `mu_0`, `mu_1`, `rho_0` and
    `rho_1` are the masses of x0 and x1, and `rho_mass` is ρ(x).
    """
    masses = mu_0, mu_1, rho_0, rho_1, rho_mass
    mu_mass = mu_0 + mu_1
    y, z = divide_masses(mu_1, mu_mass), divide_masses(rho_1, rho_0 + rho_1)
    arguments = mu_mass, y, z, _compute_divergence_increase(*masses)
    yield _assume_masses(*masses)
    yield given(has_logarithm_laws())
    yield holds(implies(mu_mass > 0, is_increase_bounded(*arguments)), "the increase")
    yield is_increase_bounded.unfold(*arguments)
    yield state_mass_is_total_times_conditional.use(mu_0, mu_1, mu_mass, y)
    yield state_mass_is_total_times_conditional.use(rho_0, rho_1, rho_mass, z)
    yield state_divergence_term_satisfies_chain_bound.use(
        mu_mass, rho_mass, 1 - y, 1 - z, mu_0, rho_0
    )
    yield state_divergence_term_satisfies_chain_bound.use(mu_mass, rho_mass, y, z, mu_1, rho_1)
    excesses = compute_excess(1 - y, 1 - z), compute_excess(y, z)
    yield state_chain_bounds_sum_to_prefix_plus_excess.use(
        mu_mass, compute_divergence_term(mu_mass, rho_mass), y, z, *excesses
    )


@lemma(checking.Deduce(ALL_REALS, **make_reals(f"rate {_MASS_NAMES} {_LOSS_NAMES}")))
def state_divergence_increase_bounds_node_regret(
    rate: Any, mu_0: Any, mu_1: Any, rho_0: Any, rho_1: Any, rho_mass: Any, **losses: Any
) -> ProofLines:
    """If μ(x) > 0 and ρ prefers the predictor's decision after x, then λ·R ≤ λ²·L + (2λ + 1)·D for
    λ = `rate` ≥ 0. ρ is a semimeasure that is positive where μ is.

    R is the regret and L the baseline's risk under μ, from `losses` in [0, 1], and D is the
    increase in the divergence. `mu_0`, `mu_1`, `rho_0` and `rho_1` are the masses of x0 and x1, and
    `rho_mass` is ρ(x).
    """
    masses = mu_0, mu_1, rho_0, rho_1, rho_mass
    mu_mass = mu_0 + mu_1
    predictor_risk, baseline_risk = _compute_risks(mu_0, mu_1, losses)
    predictor_estimate, baseline_estimate = _compute_risks(rho_0, rho_1, losses)
    regret, divergence_increase = (
        predictor_risk - baseline_risk,
        _compute_divergence_increase(*masses),
    )
    yield _assume_masses(*masses)
    yield given(has_logarithm_laws(), rate >= 0, predictor_estimate <= baseline_estimate)
    yield given(*((value >= 0) & (value <= 1) for value in losses.values()))
    yield holds(
        implies(
            mu_mass > 0,
            step_regret.is_regret_bounded(rate, regret, baseline_risk, divergence_increase),
        ),
        "one step",
    )
    y, z = divide_masses(mu_1, mu_mass), divide_masses(rho_1, rho_0 + rho_1)
    yield state_relative_entropy_bounds_divergence_growth.use(*masses)
    yield state_risk_scales_with_total_mass.use(mu_0, mu_1, y, **losses)
    yield state_risk_scales_with_total_mass.use(rho_0, rho_1, z, **losses)
    extra_loss, saved_loss, baseline_loss = _compare_losses(y, losses)
    excesses = compute_excess(1 - y, 1 - z), compute_excess(y, z)
    step_totals = y * extra_loss - (1 - y) * saved_loss, baseline_loss, excesses[0] + excesses[1]
    yield is_increase_bounded.unfold(mu_mass, y, z, divergence_increase)
    yield state_excess_sum_bounds_step_regret.use(rate, y, z, *excesses, **losses)
    yield step_regret.state_scaling_preserves_regret_bound.use(
        rate, mu_mass, *step_totals, regret, baseline_risk, divergence_increase
    )
    yield step_regret.is_regret_bounded.unfold(rate, regret, baseline_risk, divergence_increase)
