"""Section 5.1.2: S_Kt can be approximated in doubly exponential time."""

from collections.abc import Callable
from functools import partial
from typing import override

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, given, gt, holds, le, strategies
from speedcheck.checking.strategies import prediction as prediction_strategies
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import tails
from speedcheck.claims.speed_priors.support import searches, stopping
from speedcheck.model import Q, approximation


def _compute_tail_bound(k: int) -> Q:
    """Return 1/τ(`k`)."""
    return Q(1, model.tau(k))


_PRINTED_TAIL_NEAR_MISS = NearMiss(
    "the tail is at most 2^−k + 1/(k + 1)", tail_bound=lambda k: model.two_to(-k) + Q(1, k + 1)
)


@claim(
    "speed-priors.eq-5.5",
    "The tail of S_Kt",
    statement="Phases after the k-th add at most 2/(k + 1) to S_Kt(x), so 2/(ε·S_Kt(x)) phases "
    "reach a relative error of ε.",
    formula=r"S_{Kt}(x) - S_{Kt}^k(x) \le \frac{1}{\tau(k)} \le \frac{2}{k + 2}",
    omits=searches.LIMIT_OMISSION,
    by=checking.Generate(
        "finite machines with programs of up to 5 bits, after 1 to 8 phases",
        machine=strategies.table_machines() | prediction_strategies.crowded_machines(),
        k=st.integers(1, 8),
        n=st.sampled_from([1, 1, 2, 3]),
    ),
    near_miss=_PRINTED_TAIL_NEAR_MISS,
    partial_sums=True,
)
def s_kt_tail_is_bounded(
    machine: model.Machine, k: int, n: int, *, tail_bound: Callable[[int], Q] = _compute_tail_bound
) -> Lines:
    """Even summed over all strings of `n` bits, the tail of S_Kt after `k` phases is at most
    1/τ(k), where τ(k) is the least t with t·2^t > 2^k.

    Near miss: `tail_bound(k)` replaces 1/τ(k).
    """
    S = model.SKt(model.Fast(machine, None))
    S_k = model.SKt(model.Fast(machine, k))
    tail = sum(S(x) - S_k(x) for x in model.strings_of(n))
    yield le(tail, tail_bound(k), "the tail after k phases")


attach_proof(
    s_kt_tail_is_bounded,
    tails.state_kt_tail_is_at_most_inverse_tau,
    NearMiss("1/τ(k) ≤ 2/(k + 3)", phase_offset=3),
)


@s_kt_tail_is_bounded.also(
    by=checking.Enumerate("1 to 10 phases", k=range(1, 11)),
    near_miss=NearMiss("programs of τ(k) − 1 bits are missed too", length_offset=-1),
    partial_sums=True,
)
def s_kt_tail_bound_is_tight(k: int, *, length_offset: int = 0) -> Lines:
    """If each τ(k)-bit program prints at time τ(k), then `k` phases miss them all, and the tail of
    S_Kt equals its bound 1/τ(k).

    Near miss: `length_offset` is added to the length and to the time.
    """
    length = model.tau(k) + length_offset
    machine = model.TableMachine({program: [("0", length)] for program in model.strings_of(length)})
    S = model.SKt(model.Fast(machine, None))
    S_k = model.SKt(model.Fast(machine, k))
    yield eq(S("0") - S_k("0"), S_k.tail("0"), "the tail after k phases")


@s_kt_tail_is_bounded.also(
    by=checking.Enumerate("1 to 500 phases", k=range(1, 501)),
    near_miss=NearMiss("1/τ(k) ≤ 2/(k + 3)", phase_offset=3),
)
def tau_grows_linearly(k: int, *, phase_offset: int = 2) -> Lines:
    """The model's τ(k) is the least t with t·2^t > 2^k, and 1/τ(k) ≤ 2/(k + 2), which implies the
    thesis's bound 2/(k + 1).

    Near miss: `phase_offset` replaces the 2 in k + 2.
    """
    t = model.tau(k)
    yield holds((t - 1) * 2 ** (t - 1) <= 2**k < t * 2**t, "τ(k) is the least t with t·2^t > 2^k")
    yield le(Q(1, t), Q(2, k + phase_offset), "1/τ(k)")


class _SKtWithExponentialTail(model.SKt):
    """S_Kt with the tail bound of S_Fast."""

    @override
    def tail(self, x: model.Bits) -> Q:
        return model.two_to(-(self.found.phases or 0))


_EXPONENTIAL_TAIL_NEAR_MISS = NearMiss(
    "the tail is at most 2^−k, as for S_Fast", prior=_SKtWithExponentialTail
)

s_kt_approximation_is_accurate = claim(
    "speed-priors.thm-5.2",
    "S_Kt takes doubly exponential time",
    aliases=["speed-priors.eq-5.7"],
    statement="For any ε, S_Kt(x) can be computed to a relative error of ε in time doubly "
    "exponential in |x|. It is enough to stop once (1 − ε)/τ(k) ≤ ε·S_Kt^k(x).",
    formula=r"k \le \lfloor 2^{|p|+1}\, t / \varepsilon \rfloor",
    shadow=True,
    omits="the asymptotic running time, and any run to completion on a universal machine",
    by=stopping.FINITE_MACHINE_ROUTE,
    near_miss=_EXPONENTIAL_TAIL_NEAR_MISS,
    partial_sums=True,
)(
    partial(
        stopping.approximation_meets_bounds,
        prior=model.SKt,
        phase_bound=approximation.kt_phase_bound,
    )
)


attach_proof(
    s_kt_approximation_is_accurate,
    tails.state_kt_rule_stops,
    NearMiss("the relative error is at most ε/2", eps_factor=Q(1, 2)),
)


def _make_later_phase_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route that pairs each earlier phase on `setting.machine` with the last one, for each
    `x` of 1 or 2 bits.
    """
    *earlier_searches, last_search = searches.list_reference_searches(setting)
    return checking.Enumerate(
        f"strings of up to 2 bits on {setting.machine_name}, each earlier phase against phase "
        f"{last_search.phases}",
        search=earlier_searches,
        later_search=[last_search],
        x=["0", "1", "00", "01", "10", "11"],
    )


@s_kt_approximation_is_accurate.also(
    by=_make_later_phase_route, near_miss=_EXPONENTIAL_TAIL_NEAR_MISS
)
def later_phases_are_within_tail(
    search: model.Fast, later_search: model.Fast, x: str, *, prior: type[model.SKt] = model.SKt
) -> Lines:
    """The computations of `x` that a run `later_search` of FAST finds after the k phases of a
    shorter run `search` add at most 1/τ(k) to S_Kt(x).

    Near miss: the tail bound of another `prior` replaces 1/τ(k).
    """
    added_mass = sum(
        model.SKt.weight(len(computation.program), computation.time)
        for computation in later_search.computations(x)
        if computation.phase > (search.phases or 0)
    )
    yield le(added_mass, prior(search).tail(x), "the mass that later phases add")


@s_kt_approximation_is_accurate.also(
    by=stopping.DERIVED_PHASE_ROUTE,
    near_miss=NearMiss("2^(n+6)·(3n + 7)/ε phases are enough", exponent_offset=6),
    bittape=True,
)
def derived_phases_are_exponential(n: int, j: int, *, exponent_offset: int = 9) -> Lines:
    """On BitTape, for `n` bits and ε = 2^−j, the stopping rule for S_Kt holds by phase
    2^(n+9)·(3n + 7)/ε. The phase is derived from equation 5.6, not run.

    Near miss: `exponent_offset` replaces the 9.
    """
    phase_bound = 2 ** (n + exponent_offset) * (3 * n + 7) * 2**j
    yield le(stopping.derive_stopping_phase(model.SKt, n, j), phase_bound, "phases")


@s_kt_approximation_is_accurate.erratum(
    "proof",
    "A costly computation need be neither long nor slow",
    printed="A computation that k phases miss has |p| > k or t > 2^k. So those computations add at "
    "most 2^−k + 1/(k + 1) ≤ 2/(k + 1) to S_Kt(x).",
    repair="Length and time share the cost: all that follows is 2^|p|·t > 2^k, and so t ≥ τ(k). "
    "The tail is at most 1/τ(k) ≤ 2/(k + 2), so the bound 2/(k + 1) and the theorem hold.",
    by=checking.Examples("the first computation of BitTape", x=["0"], k=[2]),
)
def missed_computation_is_long_or_slow(x: str, k: int) -> Lines:
    """If `k` phases miss BitTape's first computation of `x`, it has |p| > k or t > 2^k."""
    computation = model.Fast(model.BitTape(), phases=4).computations(x)[0]
    yield given(computation.phase > k)
    yield checking.working("missed computation", computation)
    larger_factor = max(2 ** len(computation.program), computation.time)
    yield gt(larger_factor, 2**k, "max(2^|p|, t) against 2^k")
