"""Section 2.3, from Theorem 2.10: the predictive performance of a Bayesian mixture."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from operator import le as is_at_most
from operator import lt as is_less

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, Real, claim, eq, ge, given, le, lt, strategies
from speedcheck.checking.strategies import prediction as prediction_strategies
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import conformance, mixtures
from speedcheck.model import Q, Semimeasure, interval, prediction

_MAX_LENGTH = 4
_CONSTANT_LOSS = prediction.Loss(((Q(1), Q(1)), (Q(1), Q(1))))

type PerformanceMeasure = Callable[[Semimeasure, Semimeasure], interval.Real]
"""F(μ, ρ): the loss of the prior ρ if the true distribution is μ."""


@claim(
    "speed-priors.thm-2.10",
    "A mixture predicts nearly as well as the true measure",
    statement="The loss of Λ_M exceeds that of Λ_μ, which knows the true measure μ, by at most the "
    "order of its square root, and no predictor improves on Λ_M by more than that.",
    formula=r"L_n^{\Lambda_M} - L_n^{\Lambda_\mu} \le O\left(\sqrt{L_n^{\Lambda_\mu}}\right)",
    shadow=True,
    omits="M itself, which mixes an infinite class; the asymptotic form; the properties of ln",
    by=checking.Generate(
        f"mixtures of up to 3 tables, up to {_MAX_LENGTH} bits, any loss in sixths, any predictor",
        xi=prediction_strategies.classes(_MAX_LENGTH),
        n=st.integers(1, _MAX_LENGTH),
        loss=prediction_strategies.losses(),
        tie=prediction_strategies.ties(),
        predictions=prediction_strategies.tables(_MAX_LENGTH - 1, [0, 1]),
    ),
    near_miss=NearMiss("D_n ≤ ln(1/2w)", weight_factor=2),
)
def mixture_regret_is_bounded(
    xi: model.Mixture,
    n: int,
    loss: prediction.Loss,
    tie: int,
    predictions: Mapping[str, int],
    *,
    weight_factor: int = 1,
) -> Lines:
    """For a finite mixture ξ in place of M, a measure μ of weight w in it, and losses in [0, 1]:
    D_n(μ‖ξ) ≤ ln(1/w), equation 4.4 bounds the regret, and L^ξ − L^Λ ≤ 2√(L^ξ·D_n) for every
    predictor Λ.

    `predictions` is Λ's decision after each string, and `tie` is Λ_ξ's decision on a tie.

    Near miss: `weight_factor` multiplies w.
    """
    mu = xi.members[0]
    w = weight_factor * xi.weights[0]
    # With w inside the logarithm, equality is exact and not an overlap of two intervals.
    yield le(prediction.divergence(mu, lambda x: xi(x) / w, n), 0, "D_n − ln(1/w) ≤ 0")
    D = prediction.divergence(mu, xi, n)
    mixture_loss = prediction.expected_loss(mu, prediction.Lambda(xi, loss, tie), n, loss)
    informed_loss = prediction.expected_loss(mu, prediction.Lambda(mu, loss), n, loss)
    baseline_loss = prediction.expected_loss(mu, predictions.__getitem__, n, loss)
    regret_bound = prediction.regret_bound(informed_loss, D)
    yield le(mixture_loss - informed_loss, regret_bound, "regret ≤ 2D + 2√(L·D)")
    yield le(
        mixture_loss - baseline_loss, 2 * model.sqrt(D * mixture_loss), "L^ξ − L^Λ ≤ 2√(L^ξ·D)"
    )


mixture_regret_is_bounded.also(
    by=conformance.MIXTURE_ROUTE, near_miss=conformance.TRUNCATION_NEAR_MISS
)(conformance.mixture_equals_fold)


attach_proof(
    mixture_regret_is_bounded,
    mixtures.state_member_weight_bounds_mixture_regret,
    NearMiss("D_n ≤ ln(1/w)/2", divergence_factor=2),
)


@mixture_regret_is_bounded.also(
    by=checking.Generate(
        "periodic sequences mixed with a Bernoulli measure, 12 bits",
        cycle=strategies.strings(3, 1),
        theta=strategies.fractions(),
        w=strategies.fractions(8, least=1, most=7),
        n=12,
        loss=prediction_strategies.losses(free=True),
    ).examples(30),
    near_miss=NearMiss("correct predictions may have a positive loss", loss=_CONSTANT_LOSS),
)
def deterministic_loss_is_finite(
    cycle: str, theta: Q, w: Q, n: int, loss: prediction.Loss
) -> Lines:
    """If losses are in [0, 1], and 0 on correct predictions, Λ_ξ loses at most log(1/w) on `n` bits
    of a deterministic μ. Here μ repeats `cycle`, and ξ mixes it, at weight `w`, with
    Bernoulli(`theta`).
    """
    sequence = prediction.Periodic(cycle)
    members = [prediction.Deterministic(sequence), prediction.Bernoulli(theta)]
    predictor = prediction.Lambda(model.Mixture(members, [w, 1 - w]), loss)
    total_loss = prediction.total_loss(predictor, sequence(n), loss)
    yield le(total_loss, model.log2(1 / w), "L_n ≤ log(1/w)")


@mixture_regret_is_bounded.also(
    by=checking.Generate(
        "mixtures of 4 to 12 Bernoulli measures, 40 bits",
        thetas=st.lists(strategies.fractions(least=1, most=11), min_size=4, max_size=12),
        x=st.integers(0, 2**40 - 1).map("{:040b}".format),
    ).examples(20),
    near_miss=NearMiss("the last member does not contribute", omitted_count=1),
)
def mixture_is_weighted_sum(thetas: Sequence[Q], x: str, *, omitted_count: int = 0) -> Lines:
    """For a mixture ξ of the Bernoulli measures with the parameters `thetas`, ξ(x) is the sum of
    w·μ(x) over all members.

    Near miss: the sum omits the last `omitted_count` members.
    """
    weights = [Q(1, i * (i + 1)) for i in range(1, len(thetas) + 1)]
    xi = model.Mixture([prediction.Bernoulli(theta) for theta in thetas], weights)
    terms = [
        w * theta ** x.count("1") * (1 - theta) ** x.count("0")
        for w, theta in zip(weights, thetas, strict=True)
    ]
    yield eq(xi(x), sum(terms[: len(terms) - omitted_count]), "ξ(x) = Σ w·μ(x)")


mixture_regret_is_bounded.erratum(
    "loose",
    "Finite loss requires that correct predictions have loss 0",
    printed="Λ_M has finite loss if μ is deterministic. The theorem puts no condition on the loss.",
    repair="Require ℓ(b, b) = 0, as Corollary 4.5 does. With a constant loss of 1, every predictor "
    "loses n in n steps. The constants of the other bounds are for losses in [0, 1].",
    by=checking.Examples(
        "a constant loss", cycle=["1"], theta=[Q(1, 2)], w=[Q(1, 2)], n=[100], loss=[_CONSTANT_LOSS]
    ),
)(deterministic_loss_is_finite)


def _is_pareto_dominated(
    F: PerformanceMeasure, members: Sequence[Semimeasure], nu: Semimeasure, rho: Semimeasure
) -> bool:
    """Return whether the loss `F` of `rho` is at most that of `nu` in all `members`, and smaller in
    at least one.
    """
    losses = [(F(mu, rho), F(mu, nu)) for mu in members]
    is_never_worse = all(rho_loss <= nu_loss for rho_loss, nu_loss in losses)
    return is_never_worse and any(rho_loss < nu_loss for rho_loss, nu_loss in losses)


_QUARTERS = [Q(k, 4) for k in range(1, 4)]
_EIGHTHS = [Q(k, 8) for k in range(9)]


@claim(
    "speed-priors.def-2.11",
    "Pareto optimality",
    statement="A prior ν is Pareto optimal in a class if no prior does as well in every member, "
    "and better in one.",
    formula=r"\nexists \rho : \forall \mu\, F(\mu,\rho) \le F(\mu,\nu) "
    r"\wedge \exists \mu\, F(\mu,\rho) < F(\mu,\nu)",
    omits="classes other than two Bernoulli measures, and performance measures other than s_1",
    by=checking.Enumerate(
        "classes of two Bernoulli measures in quarters, priors in eighths",
        a=_QUARTERS,
        b=_QUARTERS,
        p=_EIGHTHS,
    ),
    near_miss=NearMiss("only priors strictly between the members are optimal", precedes=is_less),
)
def optimal_priors_lie_between_members(
    a: Q, b: Q, p: Q, *, precedes: Callable[[Q, Q], bool] = is_at_most
) -> Lines:
    """Under squared error on one bit, and among the Bernoulli priors in eighths, Bernoulli(p) is
    Pareto optimal in the class of Bernoulli(a) and Bernoulli(b) if and only if p is between a and
    b.

    Near miss: `precedes` replaces the ≤ in "between".
    """
    F = partial(prediction.squared_distance, n=1)
    members = [prediction.Bernoulli(a), prediction.Bernoulli(b)]
    nu = prediction.Bernoulli(p)
    is_optimal = not any(
        _is_pareto_dominated(F, members, nu, prediction.Bernoulli(q)) for q in _EIGHTHS
    )
    is_between = precedes(min(a, b), p) and precedes(p, max(a, b))
    yield eq(is_optimal, is_between, "p is optimal if and only if it is between a and b")


def _scale_conditionals(nu: Semimeasure, factor: Q) -> Semimeasure:
    """Return `nu` with each conditional probability multiplied by `factor`."""
    return cache(lambda x: nu(x) * factor ** len(x))


@claim(
    "speed-priors.thm-2.12",
    "A mixture of measures is Pareto optimal",
    statement="A mixture over a class of measures is Pareto optimal in it, for the squared "
    "distances s_t and S_n, the relative entropies d_t and D_n, and the losses l_t and L_n. The "
    "thesis claims this of M, which mixes semimeasures, and for d_1 and D_n that is false.",
    formula=r"\sum_\mu w_\mu F(\mu, \xi) \le \sum_\mu w_\mu F(\mu, \rho)",
    omits="infinite classes, and M itself",
    by=checking.Generate(
        "classes of up to 3 measures, any positive semimeasure, up to 3 bits",
        xi=prediction_strategies.classes(3, measures=True),
        rho=strategies.semimeasures(3, denominator=6, positive=True),
        x=strategies.strings(2),
        loss=prediction_strategies.losses(),
    ),
    near_miss=NearMiss("the members may be semimeasures", conditional_factor=Q(3, 4)),
)
def mixture_is_pareto_optimal(
    xi: model.Mixture,
    rho: Semimeasure,
    x: str,
    loss: prediction.Loss,
    *,
    conditional_factor: Q = Q(1),
) -> Lines:
    """For a finite class of measures with positive weights, no positive semimeasure ρ has a smaller
    weighted F than the mixture ξ, so none dominates it.

    F is each of S_n, L_n and D_n for n = |x| + 1, and each of s_t, l_t and d_t after `x` if
    ξ(x) > 0, where the weights are the posterior. For D_n and d_t, ξ is strictly better if ρ
    differs from it, and the comparison is skipped otherwise.

    Near miss: `conditional_factor` multiplies the members' conditional probabilities.
    """
    members = [_scale_conditionals(mu, conditional_factor) for mu in xi.members]
    mixture = model.Mixture(members, xi.weights)
    xi_mass = cache(mixture)
    n = len(x) + 1

    def compute_expected_loss(mu: Semimeasure, nu: Semimeasure) -> interval.Real:
        return prediction.expected_loss(mu, prediction.Lambda(nu, loss), n, loss)

    def compare_losses(
        relation: checking.Relation, F: PerformanceMeasure, weights: Sequence[Q], label: str
    ) -> checking.Conclusion:
        """Return `relation` between the `weights`-weighted sums of `F` for ξ and for `rho`."""
        support = [(w, mu) for w, mu in zip(weights, members, strict=True) if w]
        xi_loss = sum(F(mu, xi_mass) * w for w, mu in support)
        rho_loss = sum(F(mu, rho) * w for w, mu in support)
        return relation(xi_loss, rho_loss, label)

    yield compare_losses(le, partial(prediction.squared_distance, n=n), xi.weights, "S_n")
    yield compare_losses(le, compute_expected_loss, xi.weights, "L_n")
    if any(rho(y) != xi_mass(y) for y in model.strings_of(n)):
        yield compare_losses(lt, partial(prediction.divergence, n=n), xi.weights, "D_n, if ρ ≠ ξ")
    if xi_mass(x):
        posterior = mixture.posterior(x)
        yield compare_losses(le, partial(prediction.step_squared_distance, x=x), posterior, "s_t")
        yield compare_losses(le, partial(prediction.step_loss, x=x, loss=loss), posterior, "l_t")
        if prediction.step_squared_distance(xi_mass, rho, x):
            step_divergence = partial(prediction.step_divergence, x=x)
            yield compare_losses(lt, step_divergence, posterior, "d_t, if ρ ≠ ξ")


@mixture_is_pareto_optimal.also(
    by=checking.Solve(
        "one step, any two measures and weights", p=Real(), q=Real(), w=Real(), rho=(Real(), Real())
    ),
    near_miss=NearMiss("the uniform mixture is optimal for any weights", mixture_weight=Q(1, 2)),
)
def mixture_minimizes_squared_error(
    p: Q, q: Q, w: Q, rho: tuple[Q, Q], *, mixture_weight: Q | None = None
) -> Lines:
    """For Bernoulli(`p`) and Bernoulli(`q`) with the weights `w` and 1 − `w`, no pair `rho` of
    reals has a smaller weighted squared error on one bit than their mixture.

    Near miss: `mixture_weight` replaces `w` in the mixture.
    """
    yield given(p >= 0, p <= 1, q >= 0, q <= 1, w > 0, w < 1)
    weight = w if mixture_weight is None else mixture_weight
    xi = model.Mixture([prediction.Bernoulli(p), prediction.Bernoulli(q)], [weight, 1 - weight])

    def compute_weighted_error(prior: tuple[Q, Q]) -> Q:
        first_error = prediction.squared_error((1 - p, p), prior)
        return w * first_error + (1 - w) * prediction.squared_error((1 - q, q), prior)

    yield le(compute_weighted_error((xi("0"), xi("1"))), compute_weighted_error(rho), "s_t")


@mixture_is_pareto_optimal.erratum(
    "false",
    "M is not Pareto optimal for d_1 or D_n",
    printed="M is Pareto optimal in the class of the other lower semicomputable semimeasures, for "
    "six performance measures that include d_t and D_n. The proof applies a theorem about mixtures "
    "to that class of semimeasures.",
    repair="Take a mixture of measures. A universal machine has programs that halt without "
    "printing, so for some c > 1, c·M with 1 at ε is a semimeasure. It has a smaller d_1 and D_n "
    "wherever a first bit is possible. For t > 1 it only ties with M on d_t.",
    by=checking.Examples(
        "BitTape after 8 phases",
        search=[model.Fast(model.BitTape(), 8)],
        mu=[prediction.Bernoulli()],
    ),
    major=True,
    partial_sums=True,
)
def scaling_does_not_improve_solomonoff(search: model.Fast, mu: Semimeasure) -> Lines:
    """Multiplying M by a constant c > 1 at every nonempty string does not decrease D_1(μ‖M). The
    programs in `search` that halt without printing determine c.
    """
    M = model.M(search)
    outputless_programs = search.halting("")
    deficit = sum((model.two_to(-len(program)) for program in outputless_programs), Q(0))
    c = 1 / (1 - deficit)
    scaled_divergence = prediction.divergence(mu, lambda x: c * M(x) if x else Q(1), 1)
    yield checking.working("programs that halt without printing", outputless_programs)
    yield checking.working("in the limit too", f"M(0) + M(1) ≤ {1 - deficit}")
    yield checking.working(
        "ρ", f"ρ(ε) = 1, and ρ(x) = c·M(x) for other x, with c = {c}. It is a semimeasure."
    )
    yield checking.working(
        "derivation",
        "d_1(μ, ρ) − d_1(μ, M) = −(μ(0) + μ(1))·ln c for every μ, whatever M(0) and M(1) are. "
        "Later conditionals are those of M. So ρ is never worse, and is better in every measure μ.",
    )
    yield checking.working("computed", "That difference for a uniform μ, with partial sums of M.")
    yield ge(scaled_divergence - prediction.divergence(mu, M, 1), 0, "D_1(μ‖ρ) − D_1(μ‖M)")
