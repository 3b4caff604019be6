"""The inequalities over real numbers behind equation 4.4, for one step and any loss in [0, 1]."""

from typing import Any

from speedcheck import checking
from speedcheck.checking import Bool, ProofLines, given, holds, implies, le, lemma, when
from speedcheck.claims.proofs.prediction.programs import ALL_REALS
from speedcheck.claims.proofs.prediction.strings import is_logarithm_bounded
from speedcheck.claims.proofs.templates import make_reals


@checking.define(Bool(), **make_reals("rate regret baseline_loss divergence"))
def is_regret_bounded(rate: Any, regret: Any, baseline_loss: Any, divergence: Any) -> Any:
    """Return whether λ·`regret` ≤ λ²·`baseline_loss` + (2λ + 1)·`divergence`, for λ = `rate`.

    The solver sees the arithmetic only where a proof unfolds this predicate.
    """
    return is_within_bound(rate, regret, baseline_loss, divergence)


def is_within_bound(rate: Any, regret: Any, baseline_loss: Any, divergence: Any) -> Any:
    """Return whether λ·`regret` ≤ λ²·`baseline_loss` + (2λ + 1)·`divergence`, for λ = `rate`."""
    return rate * regret <= rate * rate * baseline_loss + (2 * rate + 1) * divergence


def is_excess_bounded(y: Any, z: Any, excess: Any) -> Any:
    """Return whether `excess` ≥ 3(y − z)²/(2y + 4z), a lower bound on y·ln(y/z) − y + z."""
    return (excess >= 0) & (excess * (2 * y + 4 * z) >= 3 * (y - z) * (y - z))


def _assume_underestimate(y: Any, z: Any, rate: Any) -> checking.Premise:
    """Return the premise 0 < `z` < `y` ≤ 1 and `rate` ≥ 0: ρ underestimates the bit 1."""
    return given(z > 0, z < y, y <= 1, rate >= 0)


def _compute_worst_excess(y: Any, z: Any, rate: Any) -> Any:
    """Return y − z − `rate`·(1 − y)·z. It bounds max(z, 1 − z) times any positive value of
    regret − `rate`·loss, for a decision that ρ prefers and losses in [0, 1]. `y` > `z` are the
    probabilities of a 1 under μ and ρ.
    """
    return y - z - rate * (1 - y) * z


@lemma(checking.Deduce(ALL_REALS, **make_reals("y z rate extra_loss saved_loss")))
def state_worst_case_bounds_regret_minus_loss(
    y: Any, z: Any, rate: Any, extra_loss: Any, saved_loss: Any
) -> ProofLines:
    """Let ρ prefer a decision that loses `extra_loss` in (0, 1] more than the baseline on a 1, and
    `saved_loss` ≤ 1 less on a 0. If R − λ·L > 0, then
    max(z, 1 − z)·(R − λ·L) ≤ y − z − λ·(1 − y)·z.

    `y` > `z` > 0 are the probabilities of a 1 under μ and ρ, λ is `rate` ≥ 0, R is the regret, and
    L is (1 − y)·`saved_loss`.
    """
    excess = y * extra_loss - (1 + rate) * (1 - y) * saved_loss
    max_excess = _compute_worst_excess(y, z, rate)
    yield _assume_underestimate(y, z, rate)
    yield given(
        z * extra_loss <= (1 - z) * saved_loss,
        extra_loss > 0,
        extra_loss <= 1,
        saved_loss <= 1,
        excess > 0,
    )
    yield when(2 * z <= 1, le(excess * (1 - z), max_excess, "the worst loss for z ≤ 1/2"))
    yield when(2 * z >= 1, le(excess * z, max_excess, "the worst loss for z ≥ 1/2"))


@lemma(checking.Deduce(ALL_REALS, **make_reals("y z rate divergence")))
def state_divergence_bounds_worst_case_regret(
    y: Any, z: Any, rate: Any, divergence: Any
) -> ProofLines:
    """λ·(y − z − λ·(1 − y)·z) ≤ max(z, 1 − z)·(2λ + 1)·`divergence`, if `divergence` satisfies
    `_is_divergence_bounded`. λ is `rate` ≥ 0, and `y` > `z` > 0 are the probabilities of a 1 under
    μ and ρ.
    """
    max_excess = rate * _compute_worst_excess(y, z, rate)
    divergence_term = (2 * rate + 1) * divergence
    yield _assume_underestimate(y, z, rate)
    yield given(_is_divergence_bounded(y, z, divergence))
    yield when(2 * z <= 1, le(max_excess, divergence_term * (1 - z), "one step for z ≤ 1/2"))
    yield when(2 * z >= 1, le(max_excess, divergence_term * z, "one step for z ≥ 1/2"))


def _is_divergence_bounded(y: Any, z: Any, divergence: Any) -> Any:
    """Return whether `divergence` ≥ 9(y − z)²/(2(y + 2z)(3 − y − 2z)), which is the sum over both
    bits of the lower bound in `is_excess_bounded`.
    """
    return divergence * 2 * (y + 2 * z) * (3 - y - 2 * z) >= 9 * (y - z) * (y - z)


@lemma(checking.Deduce(ALL_REALS, **make_reals("y z excess_0 excess_1")))
def state_excess_sum_satisfies_divergence_bound(
    y: Any, z: Any, excess_0: Any, excess_1: Any
) -> ProofLines:
    """If `excess_0` and `excess_1` satisfy `is_excess_bounded` for their bits, their sum satisfies
    `_is_divergence_bounded`. `y` and 0 < `z` < 1 are the probabilities of a 1 under μ and ρ.
    """
    yield given(y >= 0, y <= 1, z > 0, z < 1)
    yield given(is_excess_bounded(1 - y, 1 - z, excess_0), is_excess_bounded(y, z, excess_1))
    yield holds(_is_divergence_bounded(y, z, excess_0 + excess_1), "the sum of both bounds")


@lemma(checking.Deduce(ALL_REALS, **make_reals("y z rate extra_loss saved_loss divergence")))
def state_saved_loss_and_divergence_bound_regret(
    y: Any, z: Any, rate: Any, extra_loss: Any, saved_loss: Any, divergence: Any
) -> ProofLines:
    """If ρ prefers a decision that loses `extra_loss` in (0, 1] more than the baseline on a 1, and
    `saved_loss` ≤ 1 less on a 0, its regret R satisfies
    λ·R ≤ λ²·(1 − y)·`saved_loss` + (2λ + 1)·`divergence`.

    λ is `rate` ≥ 0, `y` > `z` > 0 are the probabilities of a 1 under μ and ρ, and `divergence`
    satisfies `_is_divergence_bounded`.
    """
    regret = y * extra_loss - (1 - y) * saved_loss
    yield _assume_underestimate(y, z, rate)
    yield given(
        z * extra_loss <= (1 - z) * saved_loss, extra_loss > 0, extra_loss <= 1, saved_loss <= 1
    )
    yield given(divergence >= 0, _is_divergence_bounded(y, z, divergence))
    yield holds(is_within_bound(rate, regret, (1 - y) * saved_loss, divergence), "one step")
    yield state_worst_case_bounds_regret_minus_loss.use(y, z, rate, extra_loss, saved_loss)
    yield state_divergence_bounds_worst_case_regret.use(y, z, rate, divergence)


@lemma(checking.Deduce(ALL_REALS, **make_reals("y z extra_loss saved_loss")))
def state_degenerate_step_has_no_regret(
    y: Any, z: Any, extra_loss: Any, saved_loss: Any
) -> ProofLines:
    """Let ρ prefer a decision that loses `extra_loss` more than the baseline on a 1, and
    `saved_loss` less on a 0. If `extra_loss` ≤ 0 or y = z, then its regret is at most 0. `y` ≥ `z`
    are the probabilities of a 1 under μ and ρ.
    """
    yield given(
        z >= 0, z <= y, y <= 1, z * extra_loss <= (1 - z) * saved_loss, (extra_loss <= 0) | (y == z)
    )
    yield le(y * extra_loss, (1 - y) * saved_loss, "the regret ≤ 0")


@lemma(checking.Deduce(ALL_REALS, **make_reals("rate regret lower_loss baseline_loss divergence")))
def state_larger_loss_preserves_regret_bound(
    rate: Any, regret: Any, lower_loss: Any, baseline_loss: Any, divergence: Any
) -> ProofLines:
    """λ·`regret` ≤ λ²·`baseline_loss` + (2λ + 1)·`divergence` for λ = `rate`, if `regret` ≤ 0, or
    if that holds with `lower_loss` ≤ `baseline_loss`. λ, `baseline_loss` and `divergence` are
    nonnegative.
    """
    holds_for_lower_loss = is_within_bound(rate, regret, lower_loss, divergence)
    is_implied = holds_for_lower_loss & (lower_loss <= baseline_loss)
    yield given(rate >= 0, baseline_loss >= 0, divergence >= 0, (regret <= 0) | is_implied)
    yield holds(is_within_bound(rate, regret, baseline_loss, divergence), "one step")


@lemma(
    checking.Deduce(
        ALL_REALS,
        **make_reals(
            "y z rate excess_0 excess_1 extra_loss saved_loss regret baseline_loss divergence"
        ),
    )
)
def state_one_sided_step_satisfies_rate_bound(
    y: Any,
    z: Any,
    rate: Any,
    excess_0: Any,
    excess_1: Any,
    extra_loss: Any,
    saved_loss: Any,
    regret: Any,
    baseline_loss: Any,
    divergence: Any,
) -> ProofLines:
    """If `z` ≤ `y` are the probabilities of a 1 under ρ and μ, then
    λ·`regret` ≤ λ²·`baseline_loss` + (2λ + 1)·`divergence` for λ = `rate` ≥ 0. `z` must be positive
    if `y` is.

    `regret` is that of a decision that ρ prefers, which loses `extra_loss` ≤ 1 more than the
    baseline on a 1, and `saved_loss` ≤ 1 less on a 0. `baseline_loss` is at least 0 and at least
    (1 − y)·`saved_loss`. `divergence` is `excess_0` + `excess_1`, each of which satisfies
    `is_excess_bounded` for its bit.
    """
    yield given(regret == y * extra_loss - (1 - y) * saved_loss, divergence == excess_0 + excess_1)
    yield given(z >= 0, z <= y, y <= 1, implies(y > 0, z > 0), rate >= 0)
    yield given(z * extra_loss <= (1 - z) * saved_loss, extra_loss <= 1, saved_loss <= 1)
    yield given(baseline_loss >= 0, baseline_loss >= (1 - y) * saved_loss)
    yield given(is_excess_bounded(1 - y, 1 - z, excess_0), is_excess_bounded(y, z, excess_1))
    yield holds(is_within_bound(rate, regret, baseline_loss, divergence), "one step")
    yield state_degenerate_step_has_no_regret.use(y, z, extra_loss, saved_loss)
    yield state_excess_sum_satisfies_divergence_bound.use(y, z, excess_0, excess_1)
    yield state_saved_loss_and_divergence_bound_regret.use(
        y, z, rate, extra_loss, saved_loss, divergence
    )
    yield state_larger_loss_preserves_regret_bound.use(
        rate, regret, (1 - y) * saved_loss, baseline_loss, divergence
    )


@lemma(checking.Deduce(ALL_REALS, **make_reals("y z ratio logarithm")))
def state_excess_is_at_least_quadratic_term(
    y: Any, z: Any, ratio: Any, logarithm: Any
) -> ProofLines:
    """For nonnegative `y` and `z`: if `logarithm` satisfies `is_logarithm_bounded` at
    `ratio` = y/z, or `y` = 0, then y·`logarithm` − y + z ≥ 3(y − z)²/(2y + 4z).
    """
    is_ratio = (z > 0) & (ratio * z == y) & is_logarithm_bounded(ratio, logarithm)
    yield given(y >= 0, z >= 0, implies(y > 0, is_ratio))
    yield holds(is_excess_bounded(y, z, y * logarithm - y + z), "y·ln(y/z) − y + z")


@lemma(
    checking.Deduce(
        ALL_REALS,
        **make_reals("rate factor regret baseline_loss divergence"),
        **make_reals("scaled_regret scaled_loss scaled_divergence"),
    )
)
def state_scaling_preserves_regret_bound(
    rate: Any,
    factor: Any,
    regret: Any,
    baseline_loss: Any,
    divergence: Any,
    scaled_regret: Any,
    scaled_loss: Any,
    scaled_divergence: Any,
) -> ProofLines:
    """`is_within_bound` at `rate` ≥ 0 still holds after `regret` and `baseline_loss` are multiplied
    by `factor` ≥ 0, with any `scaled_divergence` ≥ `factor`·`divergence`.
    """
    yield given(rate >= 0, factor >= 0, scaled_divergence >= factor * divergence)
    yield given(scaled_regret == factor * regret, scaled_loss == factor * baseline_loss)
    yield given(is_within_bound(rate, regret, baseline_loss, divergence))
    yield holds(
        is_within_bound(rate, scaled_regret, scaled_loss, scaled_divergence), "the scaled bound"
    )
