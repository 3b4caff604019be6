"""Equation 4.4: Hutter's unit loss bound, which chapter 4 uses."""

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, ge, le, strategies, when
from speedcheck.checking.strategies.prediction import losses, ties
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import conformance, loss_bound
from speedcheck.model import Q, ln, prediction, sqrt

_DEPTH = 4


@claim(
    "speed-priors.eq-4.4",
    "Divergence bounds regret",
    statement="For a measure μ, any semimeasure ρ and a loss in [0, 1], the regret of Λ_ρ is at "
    "most 2D + 2√(L·D), where L is the loss of Λ_μ and D = D_n(μ‖ρ).",
    formula=r"L_n^{\Lambda_\rho} - L_n^{\Lambda_\mu} \le 2D_n + 2\sqrt{L_n^{\Lambda_\mu} D_n}",
    omits="the properties of ln, such as ln r ≥ (r − 1)(5r + 1)/(2r² + 4r), which are assumed",
    by=checking.Generate(
        f"tables in quarters, up to {_DEPTH} bits, any loss in sixths",
        mu=strategies.semimeasures(_DEPTH, denominator=4, measure=True),
        rho=strategies.semimeasures(_DEPTH, denominator=4, positive=True, measure=True)
        | strategies.semimeasures(_DEPTH, denominator=4, positive=True),
        n=st.integers(1, _DEPTH),
        loss=losses(),
        tie=ties(),
    ),
    near_miss=[
        NearMiss("the bound holds with D instead of 2D", subtracted_divergences=1),
        NearMiss("an error may cost 3", loss=prediction.Loss(((Q(0), Q(3)), (Q(3), Q(0))))),
    ],
)
def regret_is_bounded_by_divergence(
    mu: model.Semimeasure,
    rho: model.Semimeasure,
    n: int,
    loss: prediction.Loss,
    tie: int,
    *,
    subtracted_divergences: int = 0,
) -> Lines:
    """For a measure μ, a positive semimeasure ρ, losses in [0, 1] and either decision `tie` on a
    tie, the losses of Λ_ρ and Λ_μ on `n` bits satisfy 0 ≤ L^ρ − L^μ ≤ 2D + 2√(L^μ·D), with
    D = D_n(μ‖ρ) in nats. Also √L^ρ − √L^μ ≤ √(2D).

    Near miss: `subtracted_divergences`·D is subtracted from the bound.
    """
    rho_loss = prediction.expected_loss(mu, prediction.Lambda(rho, loss, tie), n, loss)
    mu_loss = prediction.expected_loss(mu, prediction.Lambda(mu, loss, tie), n, loss)
    divergence = prediction.divergence(mu, rho, n)
    regret = rho_loss - mu_loss
    bound = prediction.regret_bound(mu_loss, divergence) - subtracted_divergences * divergence
    yield ge(regret, 0, "regret ≥ 0")
    yield le(regret, bound, "regret ≤ 2D + 2√(L·D)")
    root_difference = sqrt(rho_loss) - sqrt(mu_loss)
    yield when(regret > 0, le(root_difference, sqrt(2 * divergence), "√L^ρ − √L^μ ≤ √(2D)"))


regret_is_bounded_by_divergence.also(
    by=conformance.EXPECTATION_ROUTE, near_miss=conformance.TRUNCATION_NEAR_MISS
)(conformance.expectations_equal_folds)


attach_proof(
    regret_is_bounded_by_divergence,
    loss_bound.state_divergence_bounds_regret,
    NearMiss("the bound holds with D instead of 2D", divergence_offset=-1),
)


def _compute_divergence_lower_bound(y: Q, z: Q) -> Q:
    """Return a rational lower bound on `y`·ln(`y`/`z`) − `y` + `z`, for `y` ≥ 0 and `z` > 0."""
    return 3 * (y - z) * (y - z) / (2 * (y + 2 * z))


@regret_is_bounded_by_divergence.also(
    by=checking.Enumerate(
        "y and z in sixteenths", y=[Q(k, 16) for k in range(17)], z=[Q(k, 16) for k in range(1, 17)]
    ),
    near_miss=NearMiss("the lower bound can be multiplied by 1.1", scale=Q(11, 10)),
)
def logarithm_bound_holds(y: Q, z: Q, *, scale: Q = Q(1)) -> Lines:
    """3(y − z)²/(2y + 4z) ≤ y·ln(y/z) − y + z, by certified logarithms. The proof of equation 4.4
    assumes this bound.

    Near miss: `scale` multiplies the left side.
    """
    log_term = ln(y / z) * y if y > 0 else 0
    lower_bound = scale * _compute_divergence_lower_bound(y, z)
    yield le(lower_bound, log_term - y + z, "3(y − z)²/(2y + 4z) ≤ y·ln(y/z) − y + z")
