"""Section 5.1.1: S_Fast can be approximated in exponential time."""

from collections.abc import Callable
from functools import partial
from typing import override

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, ge, holds, le
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import phases, tails
from speedcheck.claims.speed_priors.support import stopping
from speedcheck.model import Q, approximation, two_to


def compute_total_steps(k: int) -> Q:
    """Return (k − 1)·2^(k+1) + 2, the steps that `k` phases allot to nonempty programs."""
    return (k - 1) * two_to(k + 1) + 2


def _make_literal_phase_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route over each number of phases on `setting.machine`."""
    max_phases = setting.size(quick=5, standard=8, deep=12)
    scope = f"up to {max_phases} literal phases on {setting.machine_name}"
    return checking.Enumerate(scope, k=range(1, max_phases + 1), machine=[setting.machine])


@claim(
    "speed-priors.eq-5.1",
    "The steps of k phases",
    statement="Phase i of FAST allots i·2^i steps, so the first k allot (k − 1)·2^(k+1) + 2.",
    formula=r"\sum_{i=1}^{k} i\,2^i = (k - 1)\,2^{k+1} + 2",
    by=_make_literal_phase_route,
    near_miss=NearMiss("phase i has 2^(i+1) nonempty programs", program_count_offset=0),
)
def literal_phases_allot_steps(
    machine: model.Machine, k: int, *, program_count_offset: int = -2
) -> Lines:
    """The literal algorithm allots (k − 1)·2^(k+1) + 2 steps to nonempty programs in `k` phases,
    and phase k has 2^(k+1) − 2 such programs. With the empty program, the total is k·2^(k+1) steps.

    Near miss: `program_count_offset` replaces the −2.
    """
    program_count = sum(1 for program in model.strings_up_to(k) if program)
    yield eq(program_count, 2 ** (k + 1) + program_count_offset, "nonempty programs")
    allotted_steps = sum(model.phase(machine, i, 0).allotted for i in range(1, k + 1))
    empty_program_steps = sum(2**i for i in range(1, k + 1))
    yield eq(allotted_steps, approximation.allotted_steps(k), "steps of all programs")
    yield eq(
        allotted_steps - empty_program_steps, compute_total_steps(k), "steps of nonempty programs"
    )


attach_proof(
    literal_phases_allot_steps,
    phases.state_total_steps_equal_closed_form,
    NearMiss("the constant is 0", constant=0),
)


class _SFastWithoutTail(model.SFast):
    """S_Fast with a tail bound of 0 as soon as one computation is found."""

    @override
    def tail(self, x: model.Bits) -> Q:
        return Q(0) if self(x) else Q(1)


s_fast_approximation_is_accurate = claim(
    "speed-priors.eq-5.2",
    "When to stop for S_Fast",
    statement="Phases after the k-th add at most 2^−k to S_Fast(x), so about −log(ε·S_Fast(x)) "
    "phases reach a relative error of ε. It is enough to stop once (1 − ε)·2^−k ≤ ε·S_Fast^k(x).",
    formula=r"k \le i(p) + |p| + \lceil \log(1/\varepsilon) \rceil - 1",
    omits="the limit over infinitely many programs",
    parts=["accuracy", "phase bound"],
    by=stopping.FINITE_MACHINE_ROUTE,
    near_miss=NearMiss("the rule may stop at the first computation of x", prior=_SFastWithoutTail),
    partial_sums=True,
)(
    partial(
        stopping.approximation_meets_bounds,
        prior=model.SFast,
        phase_bound=approximation.fast_phase_bound,
    )
)


attach_proof(
    s_fast_approximation_is_accurate,
    tails.state_fast_stopping_bounds_relative_error,
    NearMiss("the relative error is at most ε/2", eps_factor=Q(1, 2)),
    covers="accuracy",
)


attach_proof(
    s_fast_approximation_is_accurate,
    tails.state_fast_rule_stops,
    NearMiss("by then it stops with twice the tail", tail_factor=2),
    covers="phase bound",
)


@claim(
    "speed-priors.eq-5.3",
    "Every string has a fast program",
    aliases=["speed-priors.eq-5.6"],
    statement="Up to polynomial factors, S_Fast(x) ≥ 4^−|x| and S_Kt(x) ≥ 2^−|x|.",
    formula=r"S_{Fast}(x) \ge \frac{4^{-(n+8)}}{3n+7}, \qquad S_{Kt}(x) \ge "
    r"\frac{2^{-(n+8)}}{3n+7}",
    shadow=True,
    bittape=True,
    omits="universal machines other than BitTape",
    by=[
        checking.Enumerate("every string of 1 to 8 bits", x=list(model.strings_up_to(8))[1:]),
        checking.Generate(
            "strings of up to 128 bits", x=st.integers(0, 2**128 - 1).map("{:b}".format)
        ).examples(20),
    ],
    near_miss=NearMiss("the same formulas hold for one bit", one_bit_length_and_time=(9, 10)),
)
def copy_program_bounds_priors(
    x: str, *, one_bit_length_and_time: tuple[int, int] = (7, 8)
) -> Lines:
    """On BitTape, `,.]` computes any `x` of n ≥ 2 bits from n + 8 bits of input at time 3n + 7, and
    one bit from 7 bits at time 8. That computation alone gives S_Fast(x) ≥ 4^−(n+8)/(3n + 7) and
    S_Kt(x) ≥ 2^−(n+8)/(3n + 7).

    Near miss: `one_bit_length_and_time` replaces (7, 8).
    """
    program, _, time = approximation.copying(x)
    n = len(x)
    expected = one_bit_length_and_time if n == 1 else (n + 8, 3 * n + 7)
    yield eq(model.run(model.BitTape(), program, time).output, x, "the output")
    yield eq((len(program), time), expected, "(bits read, time)")
    s_fast_term = model.SFast.weight(len(program), time)
    yield ge(s_fast_term, two_to(-2 * (n + 8)) / (3 * n + 7), "its term in S_Fast(x)")
    s_kt_term = model.SKt.weight(len(program), time)
    yield ge(s_kt_term, two_to(-(n + 8)) / (3 * n + 7), "its term in S_Kt(x)")


def _compute_phase_bound(n: int) -> int:
    """Return 2n + 15 + ⌈log(3n + 7)⌉, the phase bound on BitTape for `n` bits without ε's term."""
    return 2 * n + 15 + model.ceil_log2(3 * n + 7)


def _make_short_string_route(setting: checking.Setting) -> checking.Examples:
    """Return a route with ε = 2^−j = 1/2, over strings `x` that are cheap at `setting.depth`."""
    standard_strings = ["0", "1", "00", "01", "0" * 4, "0" * 16]
    strings = setting.size(
        quick=["0", "1"], standard=standard_strings, deep=[*standard_strings, "10", "11", "0" * 64]
    )
    return checking.Examples(f"the strings {', '.join(strings)} at ε = 1/2, run", x=strings, j=[1])


_PHASE_PER_BIT_NEAR_MISS = NearMiss(
    "n + 8 + log(1/ε) phases are enough", phase_bound=lambda n: n + 8
)


@claim(
    "speed-priors.thm-5.1",
    "S_Fast takes exponential time",
    aliases=["speed-priors.eq-5.4"],
    statement="For any ε, S_Fast(x) can be computed to a relative error of ε in time exponential "
    "in |x|.",
    formula=r"k \le 2n + 15 + \lceil \log(3n + 7) \rceil + \lceil \log(1/\varepsilon) \rceil",
    shadow=True,
    bittape=True,
    omits="the asymptotic running time, and universal machines other than BitTape",
    by=_make_short_string_route,
    near_miss=_PHASE_PER_BIT_NEAR_MISS,
)
def s_fast_stops_in_linear_phases(
    x: str, j: int, *, phase_bound: Callable[[int], int] = _compute_phase_bound
) -> Lines:
    """On BitTape, for `x` of n bits and ε = 2^−j, the stopping rule for S_Fast holds by phase
    k = 2n + 15 + ⌈log(3n + 7)⌉ + j, within the k·2^(k+1) steps that those phases allot.

    Near miss: `phase_bound(n)` + j replaces k.
    """
    k = phase_bound(len(x)) + j
    result = approximation.approximate(
        model.BitTape(), model.SFast, x, two_to(-j), max_phases=k, prune=False
    )
    yield holds(result.reached, f"the rule has stopped by phase {k}")
    yield le(result.steps, approximation.allotted_steps(result.phases), "steps")


@s_fast_stops_in_linear_phases.also(
    by=stopping.DERIVED_PHASE_ROUTE,
    near_miss=_PHASE_PER_BIT_NEAR_MISS,
    bittape=True,
)
def derived_phases_are_linear(
    n: int, j: int, *, phase_bound: Callable[[int], int] = _compute_phase_bound
) -> Lines:
    """On BitTape, for `n` bits and ε = 2^−j, the stopping rule for S_Fast holds by phase
    k = 2n + 15 + ⌈log(3n + 7)⌉ + j. The phase is derived from the computation of equation 5.3, not
    run.

    Near miss: `phase_bound(n)` + j replaces k.
    """
    yield le(stopping.derive_stopping_phase(model.SFast, n, j), phase_bound(n) + j, "phases")
