"""Section 5.3: the cost of the priors along a computable sequence."""

from collections.abc import Callable

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, given, le, lt, working
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import tails
from speedcheck.claims.speed_priors import s5_1_1_fast_upper_bound
from speedcheck.claims.speed_priors.support import stopping
from speedcheck.model import Q, approximation


def _make_short_string_route(setting: checking.Setting) -> checking.Examples:
    """Return a route over two values of `eps` and strings `x` that are cheap at `setting.depth`."""
    strings = setting.size(
        quick=["0", "00"],
        standard=["0", "1", "00", "000", "0000"],
        deep=["0", "1", "01", "00000000"],
    )
    scope = f"{', '.join(strings)} on {setting.machine_name}"
    return checking.Examples(scope, x=strings, eps=[Q(1, 2), Q(9, 10)], machine=[setting.machine])


@claim(
    "speed-priors.thm-5.5",
    "The cost of S_Fast along a computable sequence",
    statement="If a sequence is computable in time f(n), S_Fast of its first n bits and either "
    "next bit can be approximated in time O(n⁴·f(n)).",
    formula=r"2^k < 2 \cdot 4^{|p|}\, t / \varepsilon",
    shadow=True,
    omits="the asymptotic running time, and the program for the next bit that takes O(f(n)) steps",
    by=[stopping.FINITE_MACHINE_ROUTE, _make_short_string_route],
    near_miss=NearMiss(
        "the literal phases take at most 8·2^k steps", literal_step_bound=lambda k: 8 * 2**k
    ),
)
def s_fast_cost_is_linear_in_time(
    machine: model.Machine,
    x: str,
    eps: Q,
    *,
    literal_step_bound: Callable[[int], int] = lambda k: 2 * k * 2**k,
) -> Lines:
    """If p computes x at time t, the stopping rule for S_Fast holds at a phase k with
    2^k < 2·4^|p|·t/ε. That takes k·2^(k+1) steps phase by phase, and at most 2^k in one pass in
    which programs share their prefixes. A program of c + 2·log n bits gives the factor n⁴.

    Theorem 2.1 alone does not give such a program that takes O(f(n)) steps.

    Near miss: `literal_step_bound(k)` replaces k·2^(k+1).
    """
    result = approximation.approximate(machine, model.SFast, x, eps, prune=False)
    k = result.phases
    yield given(result.reached)
    for program, _, time in model.Fast(machine, k, x).computations(x):
        yield lt(2**k, 2 * 4 ** len(program) * time / eps, f"2^k, for the program {program}")
    yield le(result.steps, 2**k, "the steps of one pass")
    literal_steps = approximation.allotted_steps(k)
    yield le(literal_steps, literal_step_bound(k), "the steps of the literal phases")


def _make_single_pass_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route over each number of phases on `setting.machine`."""
    max_phases = setting.size(quick=6, standard=10, deep=13)
    scope = f"1 to {max_phases} phases on {setting.machine_name}"
    return checking.Enumerate(scope, k=range(1, max_phases + 1), machine=[setting.machine])


@s_fast_cost_is_linear_in_time.also(
    by=_make_single_pass_route,
    near_miss=NearMiss("one pass takes at most 2^k/4 steps", step_factor=Q(1, 4)),
)
def single_pass_equals_last_phase(
    machine: model.Machine, k: int, *, step_factor: Q = Q(1)
) -> Lines:
    """One pass, in which programs share their prefixes, finds the same computations of up to 8 bits
    as the `k`-th literal phase, in at most 2^k steps.

    Near miss: `step_factor` multiplies 2^k.
    """
    search = model.Fast(machine, k)
    max_output_length = 8
    expected = model.phase(machine, k, max_output_length).computations
    yield eq(set(search.all_computations(max_output_length)), expected, "computations")
    yield le(search.steps, step_factor * 2**k, "steps")


@s_fast_cost_is_linear_in_time.also(
    by=checking.Examples(
        "one fast and one slow program",
        machine=[model.TableMachine({"0": [("0", 3)], "1": [("0", 17)]})],
        eps=[Q(1, 5)],
    ),
    near_miss=NearMiss("⌊log(4^|p|·t/ε)⌋ phases are enough", extra_phases=0),
    partial_sums=True,
)
def rounded_phase_count_suffices(machine: model.Machine, eps: Q, *, extra_phases: int = 1) -> Lines:
    """If p computes x = 0 at time t, then ⌊log(4^|p|·t/ε)⌋ + 1 phases give S_Fast(x) to a relative
    error of ε. The last of those phases can be necessary.

    Near miss: `extra_phases` replaces the 1.
    """
    limit_search = model.Fast(machine, None)
    program, x, time = limit_search.computations("0")[0]
    k = int(4 ** len(program) * time // eps).bit_length() - 1 + extra_phases
    partial_sum = model.SFast(model.Fast(machine, k))(x)
    yield le((1 - eps) * model.SFast(limit_search)(x), partial_sum, "(1 − ε)·S ≤ S^k")


@s_fast_cost_is_linear_in_time.also(
    by=checking.Enumerate("the integers up to 2^j, for j ≤ 10", max_n=[2**j for j in range(11)]),
    near_miss=NearMiss("2·⌊log n⌋ bits are enough", extra_bits=0),
)
def integer_code_satisfies_kraft(max_n: int, *, extra_bits: int = 1) -> Lines:
    """Code lengths of 2·⌊log n⌋ + 1 bits, for n from 1 to `max_n`, satisfy Kraft's inequality.

    Near miss: `extra_bits` replaces the last 1.
    """
    lengths = [2 * (n.bit_length() - 1) + extra_bits for n in range(1, max_n + 1)]
    yield le(sum(model.two_to(-length) for length in lengths), 1, "Σ 2^−length")


@s_fast_cost_is_linear_in_time.erratum(
    "proof",
    "The proof of Theorem 5.5 drops a logarithm",
    printed="With 2^k of the order of f(n), equation 5.1 gives O(f(n)) steps.",
    repair="It gives about 2k·2^k, which exceeds any constant times 2^k, so the proof shows only "
    "O(n⁴·f·log f). One pass with shared prefixes removes the logarithm, in simulated steps.",
    by=checking.Examples("the constant 100", constant=[100], k=[51]),
    major=True,
)
def total_steps_are_proportional(constant: int, k: int) -> Lines:
    """The steps of `k` phases, by equation 5.1, are at most `constant`·2^k."""
    yield le(s5_1_1_fast_upper_bound.compute_total_steps(k) / 2**k, constant, "equation 5.1 / 2^k")


@claim(
    "speed-priors.thm-5.6",
    "The cost of S_Kt along a computable sequence",
    statement="If a sequence is computable in time f(n), S_Kt of its first n bits and either next "
    "bit can be approximated in time 2^O(n²·f(n)).",
    formula=r"k \le \lfloor 2^{|p|+1}\, t / \varepsilon \rfloor",
    shadow=True,
    omits="the asymptotic running time, and the program of c + 2·log n bits for the next bit",
    by=stopping.FINITE_MACHINE_ROUTE,
    near_miss=NearMiss(
        "the logarithm of that many phases is enough",
        transform_phase_count=lambda k: k.bit_length() - 1,
    ),
    partial_sums=True,
)
def s_kt_phases_are_linear_in_time(
    machine: model.Machine,
    x: str,
    eps: Q,
    *,
    transform_phase_count: Callable[[int], int] = lambda k: k,
) -> Lines:
    """If p computes x at time t, k = ⌊2^(|p|+1)·t/ε⌋ phases give S_Kt(x) to a relative error of ε,
    and the stopping rule holds by then.

    Near miss: only `transform_phase_count(k)` phases run.
    """
    limit_search = model.Fast(machine, None, x)
    cheapest_computation = min(
        limit_search.computations(x), key=lambda computation: computation.cost
    )
    k = approximation.kt_phase_bound(
        len(cheapest_computation.program), cheapest_computation.time, eps
    )
    partial_sum = model.SKt(model.Fast(machine, transform_phase_count(k), x))(x)
    yield working("the computation of minimum cost", cheapest_computation)
    yield le((1 - eps) * model.SKt(limit_search)(x), partial_sum, "(1 − ε)·S ≤ S^k")
    stopping_phase = approximation.prescribed_phases(model.SKt, [cheapest_computation], eps)
    yield le(stopping_phase, k, "the phase at which the rule stops")


attach_proof(
    s_kt_phases_are_linear_in_time,
    tails.state_kt_rule_stops,
    NearMiss("the relative error is at most ε/2", eps_factor=Q(1, 2)),
)
