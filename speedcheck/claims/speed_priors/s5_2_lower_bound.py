"""Section 5.2: S_Kt cannot be approximated in polynomial time."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, ge, le, strategies, working
from speedcheck.checking.strategies import prediction as prediction_strategies
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import conformance, error_counts
from speedcheck.model import Q, Semimeasure, approximation, prediction

_MAX_LENGTH = 5


def _perturb_masses(rho: Semimeasure, eps: Q, relative_errors: Mapping[str, Q]) -> Semimeasure:
    """Return `rho` with the relative error `eps`·`relative_errors[x]` at each x. The result need
    not be a semimeasure.
    """
    return lambda x: rho(x) * (1 + eps * relative_errors[x])


def _make_approximation_route(make_arguments: Callable[[int], dict[str, Any]]) -> checking.Generate:
    """Return a route over `eps`, and tables `rho` and `relative_errors` of each depth n up to
    `_MAX_LENGTH`, with the strategies `make_arguments(n)`.
    """

    def make_cases(n: int) -> st.SearchStrategy[dict[str, Any]]:
        """Return a strategy for `rho`, `relative_errors` and `make_arguments(n)`, of depth `n`."""
        tables = [
            strategies.semimeasures(n, denominator=6, positive=True, measure=is_measure)
            for is_measure in (True, False)
        ]
        arguments: dict[str, Any] = {
            "rho": st.one_of(tables),
            "relative_errors": prediction_strategies.tilts(n),
        }
        return st.fixed_dictionaries(arguments | make_arguments(n))

    return checking.Generate(
        f"tables in sixths, up to {_MAX_LENGTH} bits, each with a relative error of up to ε",
        st.one_of(*map(make_cases, range(1, _MAX_LENGTH + 1))),
        eps=prediction_strategies.accuracies(),
    ).examples(50)


def _assert_regret_bound(mu: Semimeasure, estimate: Semimeasure, n: int) -> Lines:
    """Yield that the regret of predicting `n` bits of `mu` by `estimate` is at most 2D + 2√(L·D),
    as in equation 4.4, or at most 0 if the divergence D is not positive.
    """
    D = prediction.divergence(mu, estimate, n)
    informed_loss = prediction.expected_loss(mu, prediction.Lambda(mu), n)
    regret = prediction.regret(mu, estimate, n)
    yield working("D_n(μ‖ρ′)", D)
    yield working("the loss of Λ_μ", informed_loss)
    if D > 0:
        yield le(regret, prediction.regret_bound(informed_loss, D), "regret ≤ 2D + 2√(L·D)")
    else:
        yield le(regret, 0, "regret ≤ 0, as D ≤ 0")


def _normalised_table_meets_regret_bound(
    rho: Semimeasure, eps: Q, relative_errors: Mapping[str, Q], x: str, tie: int
) -> Lines:
    """Yield the near miss that equation 4.4 holds on len(`x`) bits for the normalised `rho`,
    perturbed by `eps`·`relative_errors`. `tie` is unused.
    """
    mu = cache(model.Normalised(rho))
    yield from _assert_regret_bound(mu, _perturb_masses(mu, eps, relative_errors), len(x))


@claim(
    "speed-priors.lem-5.4",
    "An approximation still makes few errors",
    statement="The thesis extends Theorem 4.3 to an ε-approximation of S_Kt, by an invalid proof. "
    "On a deterministic sequence that is computable in polynomial time, the approximation does "
    "make O(log n) errors. For stochastic sequences the lemma is neither shown nor refuted here.",
    formula=r"\left(\frac{2}{1 + \varepsilon}\right)^{\mathrm{errors}} \rho(x) \le 1",
    shadow=True,
    omits="stochastic sequences, and the asymptotic bound for S_Kt itself",
    by=_make_approximation_route(
        lambda n: {"x": strategies.strings(n, n), "tie": prediction_strategies.ties()}
    ),
    near_miss=NearMiss(
        "equation 4.4 holds for the approximation", _normalised_table_meets_regret_bound
    ),
)
def approximation_errors_are_bounded(
    rho: Semimeasure, eps: Q, relative_errors: Mapping[str, Q], x: str, tie: int
) -> Lines:
    """If ρ′ is within ε of a semimeasure ρ, then the prediction errors of ρ′ on any `x` satisfy
    (2/(1 + ε))^errors·ρ(x) ≤ 1.

    ρ′(y) is ρ(y)·(1 + ε·`relative_errors[y]`), and `tie` is its prediction on a tie. This covers
    only deterministic sequences, which is all that Theorem 5.3 needs.
    """
    predictor = prediction.Lambda(_perturb_masses(rho, eps, relative_errors), tie=tie)
    error_count = int(prediction.total_loss(predictor, x))
    yield working("errors", error_count)
    yield le((2 / (1 + eps)) ** error_count * rho(x), 1, "(2/(1 + ε))^errors·ρ(x)")


attach_proof(
    approximation_errors_are_bounded,
    error_counts.state_mass_bounds_error_count,
    NearMiss("the bound is 9/10", bound=Q(9, 10)),
)


@approximation_errors_are_bounded.erratum(
    "proof",
    "The proof of Lemma 5.4 applies equation 4.4 to a function that is not a semimeasure",
    printed="The divergence of an ε-approximation from μ exceeds that of S_Kt by at most a "
    "constant, so equation 4.4 bounds its regret.",
    repair="Equation 4.4 requires a semimeasure. An approximation can reverse every prediction "
    "that is nearly a tie, so its regret grows as n while its divergence is constant. For a "
    "deterministic sequence, count errors directly: that is enough for Theorem 5.3.",
    by=checking.Examples(
        "a Bernoulli measure, with a relative error of ε in each mass",
        mu=[prediction.Bernoulli(Q(3, 5))],
        eps=[Q(1, 4)],
        n=[5],
    ),
    major=True,
)
def approximation_meets_regret_bound(mu: Semimeasure, eps: Q, n: int) -> Lines:
    """The bound 2D + 2√(L·D) of equation 4.4 holds on `n` bits for the ε-approximation of μ that
    favours 0 at every step.
    """
    relative_errors = {x: Q(1 if x.endswith("0") else -1) for x in model.strings_up_to(n)}
    estimate = _perturb_masses(mu, eps, relative_errors)
    yield working("ρ", "μ in place of S_Kt: this step uses only that ρ is a semimeasure near μ.")
    yield working("ρ′(x)", "(1 + ε)·μ(x) if x ends in 0, and (1 − ε)·μ(x) otherwise")
    yield working(
        "each prediction",
        f"ρ′ weighs 0 and 1 as {estimate('0')} to {estimate('1')}, and predicts 0. It errs with "
        f"probability {mu('1')}, and Λ_μ with probability {mu('0')}. So the regret is "
        f"{mu('1') - mu('0')} for each bit.",
    )
    yield working(
        "derivation", f"D_n = −{mu('0')}·ln({1 + eps}) − {mu('1')}·ln({1 - eps}), for any n"
    )
    yield from _assert_regret_bound(mu, estimate, n)


@claim(
    "speed-priors.thm-5.3",
    "S_Kt cannot be approximated in polynomial time",
    statement="For 0 < ε < 1, no ε-approximation of S_Kt takes polynomial time. If one did, the "
    "sequence that always takes its less probable bit would be computable in polynomial time, and "
    "yet the approximation would err on every bit.",
    formula=r"S_{Kt}(z_{1:n}) \le \left(\frac{1 + \varepsilon}{2}\right)^n",
    shadow=True,
    omits="the lower bound on running time itself",
    by=_make_approximation_route(lambda n: {"n": st.just(n)}),
    near_miss=NearMiss("the bound is 2^−n", eps_factor=0),
)
def adversary_mass_is_bounded(
    rho: Semimeasure, eps: Q, relative_errors: Mapping[str, Q], n: int, *, eps_factor: int = 1
) -> Lines:
    """An ε-approximation of a semimeasure ρ makes `n` errors on its adversarial sequence z, and
    ρ(z_1:n) is at most ((1 + ε)/2)^n.

    The approximation is ρ(y)·(1 + ε·`relative_errors[y]`).

    Near miss: `eps_factor` multiplies ε in the bound.
    """
    estimate = _perturb_masses(rho, eps, relative_errors)
    z = prediction.Adversary(estimate)(n)
    yield working("z", z)
    yield eq(prediction.total_loss(prediction.Lambda(estimate), z), n, "errors")
    yield le(rho(z), ((1 + eps_factor * eps) / 2) ** n, "ρ(z)")


adversary_mass_is_bounded.also(
    by=conformance.SEQUENCE_ROUTE, near_miss=conformance.TRUNCATION_NEAR_MISS
)(conformance.error_counts_equal_folds)


attach_proof(
    adversary_mass_is_bounded,
    error_counts.state_adversary_mass_decays_exponentially,
    NearMiss("the bound is 9/10 of that", bound=Q(9, 10)),
)


@adversary_mass_is_bounded.also(
    by=checking.Examples(
        "both stopping rules on two decoders, 4 bits, ε = 9/10",
        machine=[
            model.Decoder(nu, max_read=8) for nu in (prediction.KT(), prediction.Bernoulli(Q(2, 3)))
        ],
        prior=[model.SKt, model.SFast],
        eps=[Q(9, 10)],
        n=[4],
    ),
    near_miss=NearMiss("it errs as often if ties go to 1", tie=1),
    partial_sums=True,
)
def adversary_has_high_cost(
    machine: model.Machine, prior: type[model.Prior], eps: Q, n: int, *, tie: int = 0
) -> Lines:
    """The ε-approximation of the speed `prior` on `machine` makes `n` errors on its adversarial
    sequence z, and each computation of z_1:n has 2^|p|·t ≥ (2/(1 + ε))^n, or 4^|p|·t for S_Fast.

    On a tie, the prediction is 0.

    Near miss: `tie` replaces that 0.
    """
    estimate = cache(approximation.Approximated(machine, prior, eps, max_phases=1000))
    z = prediction.Adversary(estimate)(n)
    yield eq(prediction.total_loss(prediction.Lambda(estimate, tie=tie), z), n, "errors")
    base = 2 if prior is model.SKt else 4
    for program, _, time in model.Fast(machine, None, z).computations(z):
        yield ge(base ** len(program) * time, (2 / (1 + eps)) ** n, f"the cost of {program}")
