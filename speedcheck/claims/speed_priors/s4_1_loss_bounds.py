"""Section 4.1, from Theorem 4.3: the prediction losses of the speed priors.

ν's decoder runs after a header of c bits, μ ≤ a·ν, and T(x) is the time of x's shortest program.
"""

from collections.abc import Callable
from functools import cache

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, ge, le, lt, strategies
from speedcheck.checking.strategies.prediction import losses, ties
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import error_counts
from speedcheck.claims.speed_priors.support import decoding, searches
from speedcheck.model import Q, ln, log2, prediction

_ASYMPTOTICS = "polynomial running times, the universal machine, and the asymptotic bound"

_OWN_DECODER_ROUTE = checking.Generate(
    "measures in sixths on their own decoders, up to 4 bits",
    mu=strategies.semimeasures(4, denominator=6, measure=True),
    n=st.integers(1, 4),
).examples(30)


@claim(
    "speed-priors.thm-4.3",
    "S_Kt predicts measures that are estimable in polynomial time",
    statement="If a semimeasure estimates μ in polynomial time, the regret of Λ_{S_Kt} is at most "
    "2D + 2√(L·D), where L is the loss of Λ_μ and D = O(log n).",
    formula=r"L_n^{\Lambda_{S_{Kt}}} - L_n^{\Lambda_\mu} \le 2D_n + 2\sqrt{L_n^{\Lambda_\mu} D_n}",
    shadow=True,
    omits=_ASYMPTOTICS,
    by=[
        decoding.make_estimator_route(mu=decoding.MEASURES, loss=losses(), tie=ties()),
        decoding.make_uniform_route(
            mu=[prediction.Bernoulli()], loss=[prediction.ZERO_ONE], tie=[0]
        ),
    ],
    near_miss=NearMiss("D = ln(4·2^c·a), without the time", time_exponent=0),
)
def kt_regret_is_bounded(
    mu: model.Semimeasure,
    nu: model.Semimeasure,
    n: int,
    header: str,
    loss: prediction.Loss,
    tie: int,
    *,
    time_exponent: int = 1,
) -> Lines:
    """For losses in [0, 1], the regret of Λ_{S_Kt} on `n` bits of μ is at most 2D + 2√(L·D), where
    L is the loss of Λ_μ and D = ln(4·2^c·a·E T) ≥ D_n(μ‖S_Kt). Here μ ≤ a·ν, ν's decoder runs after
    a `header` of c bits, and T(x) is the time of x's shortest program.

    `tie` is the decision on a tie.

    Near miss: E T is raised to the power `time_exponent`.
    """
    search = decoding.search_with_header(header, decoding.make_finite_decoder(nu, n))
    a = decoding.compute_max_ratio(mu, nu, n)
    expected_time = decoding.compute_expected_time(mu, search, n)
    divergence_bound = ln(4 * 2 ** len(header) * a * expected_time**time_exponent)
    yield from decoding.iterate_regret_bounds(mu, search, n, loss, tie, divergence_bound)


@kt_regret_is_bounded.also(
    by=_OWN_DECODER_ROUTE, near_miss=NearMiss("D = ln(n + 1)", coefficient=1)
)
def regret_is_bounded_on_own_decoder(
    mu: model.Semimeasure, n: int, *, coefficient: int = 8
) -> Lines:
    """On μ's own decoder, with one step for each read or print, the 0-1 regret of Λ_{S_Kt} on `n`
    bits is at most 2D + 2√(L·D), with D = ln(8n + 8) ≥ D_n(μ‖S_Kt).

    Near miss: `coefficient` replaces the 8.
    """
    search = model.Fast(decoding.make_finite_decoder(mu, n), None)
    divergence_bound = ln(coefficient * (n + 1))
    yield from decoding.iterate_regret_bounds(
        mu, search, n, prediction.ZERO_ONE, 0, divergence_bound
    )


@claim(
    "speed-priors.eq-4.3",
    "S_Kt dominates ν, up to the running time",
    statement="If ν is computable in polynomial time, S_Kt(x) is at least ν(x) over a polynomial "
    "in |x| and −log ν(x).",
    formula=r"S_{Kt}(x) \ge \frac{2^{-c}\,\nu(x)}{4\,T(x)}",
    shadow=True,
    omits="the time to evaluate ν, and the universal machine",
    by=[decoding.make_estimator_route(), decoding.make_uniform_route()],
    near_miss=NearMiss("the bound holds without the factor T(x)", time_exponent=0),
)
def kt_dominance_holds(
    nu: model.Semimeasure, n: int, header: str, *, time_exponent: int = 1
) -> Lines:
    """For each x of `n` bits, S_Kt(x) ≥ 2^−c·ν(x)/(4·T(x)), where ν's decoder runs after a `header`
    of c bits. The shortest program for x takes one step for each read or print, so its time T(x) is
    below c + |x| + 2 − log ν(x).

    Near miss: T(x) is raised to the power `time_exponent`.
    """
    search = decoding.search_with_header(header, decoding.make_finite_decoder(nu, n))
    prior = model.SKt(search)
    c = len(header)
    for x in model.strings_of(n):
        program, _, time = decoding.find_shortest_computation(search, x)
        yield eq(time, len(program) + n, f"T({x}) = |p| + |x|")
        yield lt(time, c + n + 2 - log2(nu(x)), f"T({x}) < c + |x| + 2 − log ν({x})")
        yield ge(prior(x), nu(x) / (4 * 2**c * time**time_exponent), f"S_Kt({x})")


@claim(
    "speed-priors.eq-4.5",
    "The expected logarithm of the time is O(log n)",
    aliases=["speed-priors.eq-4.6"],
    statement="By Jensen's inequality, E ln T ≤ ln E T. That is O(log n), because the entropy H "
    "of n bits is at most n.",
    formula=r"\mathbb{E} \ln T \le \ln \mathbb{E}\,T \le \ln(n + 2 + H)",
    shadow=True,
    omits=_ASYMPTOTICS,
    by=_OWN_DECODER_ROUTE,
    near_miss=[
        NearMiss("Jensen's inequality is an equality", jensen_relation=eq),
        NearMiss("E T ≤ n + H + 1/2", rounding_bits=Q(1, 2)),
    ],
)
def expected_log_time_is_bounded(
    mu: model.Semimeasure,
    n: int,
    *,
    jensen_relation: checking.Relation = le,
    rounding_bits: Q = Q(2),
) -> Lines:
    """On μ's own decoder, E ln T ≤ ln E T and E T ≤ n + 2 + H, where T(x) is the time of x's
    shortest program, and the entropy H of `n` bits lies in [0, n].

    Near miss: `jensen_relation` replaces the first ≤, or `rounding_bits` replaces the 2.
    """
    search = model.Fast(decoding.make_finite_decoder(mu, n), None)
    entropy = prediction.entropy(mu, n)
    expected_time = decoding.compute_expected_time(mu, search, n)
    expected_log_ratio = prediction.expectation(
        mu, n, lambda x: ln(decoding.find_shortest_computation(search, x).time / expected_time)
    )
    yield jensen_relation(expected_log_ratio, 0, "E ln(T / E T) against 0")
    yield ge(entropy, 0, "H ≥ 0")
    yield le(entropy, n, "H ≤ n")
    yield le(expected_time, n + rounding_bits + entropy, f"E T ≤ n + {rounding_bits} + H")


def _make_reference_machine_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route with the deepest search of the reference machine that `setting` allows."""
    phase_count = searches.get_max_phases(setting)
    scope = (
        f"every computation of up to {searches.MAX_OUTPUT_LENGTH} bits in {phase_count} phases "
        f"on {setting.machine_name}"
    )
    return checking.Enumerate(scope, search=[setting.found(phase_count)], tie=[0, 1])


@claim(
    "speed-priors.cor-4.5",
    "Few errors on a sequence that is computable in polynomial time",
    statement="If correct predictions have loss 0, Λ_{S_Kt} loses O(log n) on the first n bits of "
    "a sequence that is computable in polynomial time.",
    formula=r"2^{\mathrm{errors}} \le 2^{|p|}\, t",
    shadow=True,
    omits=_ASYMPTOTICS,
    by=[
        searches.make_finite_search_route(tie=ties()).examples(30),
        _make_reference_machine_route,
    ],
    near_miss=NearMiss("a computed string has at most one error", cost_limit=2),
    partial_sums=True,
)
def errors_are_bounded_by_cost(
    search: model.Fast, tie: int, *, cost_limit: int | None = None
) -> Lines:
    """If p computes x at time t, then the prediction errors on x satisfy 2^errors ≤ 2^|p|·t under
    S_Kt, and 2^errors ≤ 4^|p|·t under S_Fast. The same holds for partial sums that include p, with
    a factor 2 for S_Fast.

    `tie` is the prediction on a tie.

    Near miss: `cost_limit` replaces each bound.
    """
    kt_predictor = cache(prediction.Lambda(model.SKt(search), tie=tie))
    fast_predictor = cache(prediction.Lambda(model.SFast(search), tie=tie))
    partial_sum_factor = 1 if search.phases is None else 2
    kt_costs: dict[str, int] = {}
    fast_costs: dict[str, int] = {}
    for computation in search.all_computations(searches.MAX_OUTPUT_LENGTH):
        x = computation.output
        fast_cost = partial_sum_factor * computation.cost * 2 ** len(computation.program)
        kt_costs[x] = min(computation.cost, kt_costs.get(x, computation.cost))
        fast_costs[x] = min(fast_cost, fast_costs.get(x, fast_cost))
    for x in kt_costs:
        kt_error_count = prediction.total_loss(kt_predictor, x).numerator
        fast_error_count = prediction.total_loss(fast_predictor, x).numerator
        kt_bound = kt_costs[x] if cost_limit is None else cost_limit
        fast_bound = fast_costs[x] if cost_limit is None else cost_limit
        yield le(2**kt_error_count, kt_bound, f"2^errors of S_Kt on {x}")
        yield le(2**fast_error_count, fast_bound, f"2^errors of S_Fast on {x}")


attach_proof(
    errors_are_bounded_by_cost,
    error_counts.state_program_cost_bounds_error_count,
    NearMiss("there is one error fewer", error_factor=2),
)


@errors_are_bounded_by_cost.also(
    by=checking.Generate(
        "tables in sixths, strings of up to 5 bits",
        rho=strategies.semimeasures(5, denominator=6, positive=True),
        x=strategies.strings(5, 1),
        loss=losses(free=True),
        tie=ties(),
    ),
    near_miss=NearMiss("the loss is at most −ln ρ(x)", logarithm=ln),
)
def loss_is_bounded_by_code_length(
    rho: model.Semimeasure,
    x: str,
    loss: prediction.Loss,
    tie: int,
    *,
    logarithm: Callable[[Q], model.Interval] = log2,
) -> Lines:
    """For losses in [0, 1] that are 0 on correct predictions, Λ_ρ loses at most −log ρ(x) on x, if
    ρ is a semimeasure.

    `tie` is the decision on a tie.

    Near miss: `logarithm` replaces the binary logarithm.
    """
    total_loss = prediction.total_loss(prediction.Lambda(rho, loss, tie), x, loss)
    yield le(total_loss, -logarithm(rho(x)), "L ≤ −log ρ(x)")


def _compute_fast_divergence_bound(
    mu: model.Semimeasure, search: model.Fast, n: int, c: int, a: Q, entropy_weight: int = 1
) -> model.Interval:
    """Return the bound ln(16·4^c·a²·E T) + `entropy_weight`·H·ln 2 on D_n(μ‖S_Fast).

    `c` is the length of the header, `a` satisfies μ ≤ a·ν, T is the time of a string's shortest
    program in `search`, and H is the entropy of `n` bits of `mu`.
    """
    expected_time = decoding.compute_expected_time(mu, search, n)
    entropy_nats = prediction.entropy(mu, n) * ln(2)
    return ln(16 * 4**c * a * a * expected_time) + entropy_weight * entropy_nats


@claim(
    "speed-priors.eq-4.7",
    "S_Fast dominates the square of ν",
    statement="S_Fast(x) is at least ν(x)² over a polynomial, so its divergence from μ is at most "
    "O(log n) plus the entropy H of n bits, which may grow linearly in n.",
    formula=r"S_{Fast}(x) \ge \frac{4^{-c}\,\nu(x)^2}{16\,T(x)}",
    shadow=True,
    omits=_ASYMPTOTICS,
    by=[
        decoding.make_estimator_route(mu=decoding.MEASURES),
        decoding.make_uniform_route(mu=[prediction.Bernoulli()]),
    ],
    near_miss=[
        NearMiss("the bound holds with ν instead of ν²", mass_exponent=1),
        NearMiss("the bound holds without the entropy", entropy_weight=0).only(checking.Enumerate),
    ],
)
def fast_dominance_holds(
    mu: model.Semimeasure,
    nu: model.Semimeasure,
    n: int,
    header: str,
    *,
    mass_exponent: int = 2,
    entropy_weight: int = 1,
) -> Lines:
    """For each x of `n` bits, S_Fast(x) ≥ 4^−c·ν(x)²/(16·T(x)), and so
    D_n(μ‖S_Fast) ≤ ln(16·4^c·a²·E T) + H·ln 2. Here μ ≤ a·ν, ν's decoder runs after a `header` of c
    bits, T(x) is the time of x's shortest program, and H is the entropy of μ.

    Near miss: `mass_exponent` replaces the 2 in ν(x)², or `entropy_weight` multiplies H.
    """
    search = decoding.search_with_header(header, decoding.make_finite_decoder(nu, n))
    prior = model.SFast(search)
    c = len(header)
    for x in model.strings_of(n):
        time = decoding.find_shortest_computation(search, x).time
        yield ge(prior(x), nu(x) ** mass_exponent / (16 * 4**c * time), f"S_Fast({x})")
    a = decoding.compute_max_ratio(mu, nu, n)
    divergence_bound = _compute_fast_divergence_bound(mu, search, n, c, a, entropy_weight)
    yield le(prediction.divergence(mu, prior, n), divergence_bound, "D_n(μ‖S_Fast)")


@fast_dominance_holds.also(
    by=checking.Examples("a periodic sequence, with a competing one", period=["110"], n=[64]),
    near_miss=NearMiss("the bound is below n for n = 16 too", n=16),
    partial_sums=True,
)
def fast_error_bound_is_nontrivial(period: str, n: int) -> Lines:
    """On `n` bits of the sequence that repeats `period`, S_Fast makes at most 2D < n errors, where
    D is the bound of equation 4.7.

    A deterministic μ has H = 0, so that equation bounds S_Fast's errors by O(log n), and
    Theorem 5.3's argument excludes polynomial time for S_Fast too. The thesis leaves both open.
    Filan, Leike and Hutter prove them in Loss Bounds and Time Complexity for Speed Priors (2016).
    """
    mu = prediction.Deterministic(prediction.Periodic(period))
    competitor = prediction.Deterministic(prediction.Periodic("1"))
    machine = model.Dispatch({"0": model.Decoder(competitor), "10": model.Decoder(mu)})
    search = model.Fast(machine, phases=10)
    divergence_bound = _compute_fast_divergence_bound(mu, search, n, c=2, a=Q(1))
    error_bound = prediction.regret_bound(0, divergence_bound)
    error_count = prediction.expected_loss(mu, prediction.Lambda(model.SFast(search)), n)
    yield le(error_count, error_bound, "the errors of S_Fast after 10 phases ≤ 2D")
    yield lt(error_bound, n, "2D < n")
