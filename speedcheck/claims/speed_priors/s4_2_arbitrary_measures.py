"""Section 4.2: measures of arbitrary time complexity."""

from hypothesis import strategies as st

from speedcheck import model
from speedcheck.checking import Lines, NearMiss, claim, le
from speedcheck.checking.strategies.prediction import losses, ties
from speedcheck.claims.speed_priors.support import decoding
from speedcheck.model import prediction


@claim(
    "speed-priors.thm-4.7",
    "S_Kt's regret grows with the logarithm of the time to estimate μ",
    statement="If a semimeasure estimates μ in time f(n), Theorem 4.3 holds with D of the order of "
    "log n + log f(n).",
    formula=r"D_n = O(\log n + \log f(n))",
    shadow=True,
    omits="times f that are not polynomials, the universal machine, and the asymptotic bound",
    by=decoding.make_estimator_route(
        mu=decoding.MEASURES, loss=losses(), tie=ties(), degree=st.integers(0, 3)
    ),
    near_miss=NearMiss("one evaluation of ν for each bit is sufficient", evaluations_per_bit=1),
)
def regret_is_bounded_with_evaluation_time(
    mu: model.Semimeasure,
    nu: model.Semimeasure,
    n: int,
    header: str,
    loss: prediction.Loss,
    tie: int,
    degree: int,
    *,
    evaluations_per_bit: int = 2,
) -> Lines:
    """On a decoder that spends f(i) = i^d steps, for d = `degree`, on each of two evaluations of ν
    for bit i, the regret of Λ_{S_Kt} on `n` bits of μ is at most 2D + 2√(L·D), with
    D = ln(4·2^c·a·(E T + 2n·f(n))) ≥ D_n(μ‖S_Kt). The expected time with the evaluations is at most
    E T + 2n·f(n).

    Here L is the loss of Λ_μ, μ ≤ a·ν, c is the length of `header`, T is the time without the
    evaluations, and `tie` is the decision on a tie.

    Near miss: `evaluations_per_bit` replaces the 2 in 2n·f(n).
    """
    decoder = decoding.make_finite_decoder(nu, n)
    undelayed_search = decoding.search_with_header(header, decoder)
    search = decoding.search_with_header(header, decoding.DelayedDecoder(decoder, degree))
    evaluation_time = evaluations_per_bit * n * n**degree
    time_bound = decoding.compute_expected_time(mu, undelayed_search, n) + evaluation_time
    a = decoding.compute_max_ratio(mu, nu, n)
    divergence_bound = model.ln(4 * 2 ** len(header) * a * time_bound)
    yield from decoding.iterate_regret_bounds(mu, search, n, loss, tie, divergence_bound)
    expected_time = decoding.compute_expected_time(mu, search, n)
    yield le(expected_time, time_bound, "E T, including the evaluations")
