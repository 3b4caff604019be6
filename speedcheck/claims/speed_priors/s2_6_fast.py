"""Section 2.6: Schmidhuber's speed prior."""

from collections.abc import Sequence
from functools import partial
from itertools import count

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, given, le, strategies
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import prefix_free_sets, slow_programs, tails
from speedcheck.claims.speed_priors.support import long_machines, searches, slow_computations
from speedcheck.model import Q, exact


def _make_phase_sequence_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route with one case: every phase on `setting.machine`."""
    scope = searches.describe_reference_scope(setting)
    return checking.Enumerate(scope, phase_searches=[searches.list_reference_searches(setting)])


_PHASE_SEQUENCES = strategies.table_machines().map(
    lambda machine: [model.Fast(machine, phases) for phases in (*range(1, 8), None)]
)
_HALF_TAIL_NEAR_MISS = NearMiss("the tail after k phases is at most 2^−(k+1)", tail_factor=Q(1, 2))


@claim(
    "speed-priors.def-2.18",
    "S_Fast and its tail",
    statement="S_Fast gives the computations in phase i of FAST the weight 2^−i. The first k "
    "phases give it to within 2^−k. If the machine reads a bit before it prints, the strings that "
    "take more than t steps have mass at most 1/t. That it is a semimeasure is checked with "
    "Definition 2.5.",
    formula=r"S_{\mathrm{Fast}}(x) = \sum_{i \ge 1} 2^{-i} \sum_{p \to_i x} 2^{-|p|}",
    omits=searches.LIMIT_OMISSION,
    parts=("tail", "slow strings"),
    covers="tail",
    by=[
        checking.Generate(
            "finite machines, after 1 to 7 phases and in the limit", phase_searches=_PHASE_SEQUENCES
        ).examples(40),
        _make_phase_sequence_route,
    ],
    near_miss=_HALF_TAIL_NEAR_MISS,
    partial_sums=True,
)
def s_fast_tail_is_bounded(phase_searches: Sequence[model.Fast], *, tail_factor: Q = Q(1)) -> Lines:
    """S_Fast^k = Σ_{i≤k} 2^−i·M^i, and S_Fast^k + 2^−k·M^k ≤ S_Fast ≤ S_Fast^k + 2^−k, where a
    superscript k denotes the partial sum after k phases.

    `phase_searches` holds the runs of FAST for k = 1, 2, …, and then the limit. If that cannot be
    computed, the last phase K replaces it, and the lower bound has 2^−k − 2^−K in place of 2^−k.

    Near miss: `tail_factor` multiplies the last 2^−k.
    """
    S = model.SFast(phase_searches[-1])
    last_masses = {x: S(x) for x in phase_searches[-1].outputs(searches.MAX_OUTPUT_LENGTH)}
    literal_sums = dict.fromkeys(last_masses, exact.ZERO)
    for k, search in enumerate(phase_searches[:-1], 1):
        M_k = model.M(search)
        S_k = model.SFast(search)
        for x, last_mass in last_masses.items():
            label = searches.format_string(x)
            partial_sum = S_k(x)
            solomonoff_mass = M_k(x)
            literal_sums[x] += model.two_to(-k) * solomonoff_mass
            lower_bound = partial_sum + (model.two_to(-k) - S.tail(x)) * solomonoff_mass
            upper_bound = partial_sum + tail_factor * S_k.tail(x)
            yield eq(partial_sum, literal_sums[x], f"S_Fast^{k}({label}) = Σ 2^−i·M^i")
            yield le(lower_bound, last_mass, f"the lower bound at {label} after {k} phases")
            yield le(last_mass, upper_bound, f"the upper bound at {label} after {k} phases")


attach_proof(
    s_fast_tail_is_bounded,
    tails.state_fast_tail_decays_exponentially,
    _HALF_TAIL_NEAR_MISS,
    covers="tail",
)


attach_proof(
    s_fast_tail_is_bounded,
    prefix_free_sets.make_slow_set_proof(model.SFast),
    NearMiss("those strings have mass at most 1/(t+2)", time_offset=2),
    covers="slow strings",
)


def _sum_phase_weights(length: int, time: int) -> Q:
    """Return Σ 2^−i·2^−`length` over the phases i that allot at least `time` steps to a program of
    `length` bits.
    """
    first_phase = next(i for i in count(max(length, 1)) if 2 ** (i - length) >= time)
    return Q(2, 2 ** (first_phase + length))


s_fast_tail_is_bounded.also(
    by=long_machines.LONG_MACHINE_ROUTE,
    near_miss=NearMiss("each term is 2·4^−|p|/t", term=lambda length, time: Q(2, 4**length * time)),
)(partial(long_machines.prior_equals_definition, prior=model.SFast, term=_sum_phase_weights))


@s_fast_tail_is_bounded.also(
    by=slow_computations.make_finite_time_route(print_before_read=False),
    near_miss=NearMiss("those strings have mass at most 1/(t+2)", time_offset=2),
    covers="slow strings",
)
def slow_strings_have_little_s_fast(search: model.Fast, t: int, *, time_offset: int = 1) -> Lines:
    """If nothing is printed before a bit is read, S_Fast gives C_t, the minimal strings that no
    program prints within `t` steps, a mass of at most 1/(t+1).

    Near miss: the bound is 1/(t + `time_offset`).
    """
    yield given(not search.root.output)
    total = sum(map(model.SFast(search), slow_computations.list_slow_strings(search, t)))
    yield le(total, Q(1, t + time_offset), "Σ S_Fast over C_t")


@s_fast_tail_is_bounded.also(
    by=slow_computations.make_reference_time_route,
    # On BitTape the mass of C_2 is about 1/31.5, so no smaller offset can be refuted.
    near_miss=NearMiss("those strings have mass at most 1/(t+30)", time_offset=30),
    partial_sums=True,
)
def slow_strings_have_little_partial_s_fast(
    search: model.Fast, t: int, *, time_offset: int = 1
) -> Lines:
    """If nothing is printed before a bit is read, the partial sums of S_Fast in a run `search` of
    FAST give C_t a mass of at most 1/(t+1). That is necessary for the bound on the limit, but not
    sufficient.

    Near miss: the bound is 1/(t + `time_offset`).
    """
    yield from slow_strings_have_little_s_fast(search, t, time_offset=time_offset)


@s_fast_tail_is_bounded.also(
    by=checking.Examples("one program that prints at time 4", program=["0"], t=[3]),
    near_miss=NearMiss("the bound of 1/t holds even if the empty program prints", program=""),
)
def slow_bound_needs_nonempty_program(program: str, t: int) -> Lines:
    """If only a nonempty `program` prints, at time `t` + 1, S_Fast gives C_t a mass of at most 1/t.
    That fails for the empty program, on which BitTape and the machine of Theorem 2.1 print nothing.

    Near miss: `program` is empty.
    """
    search = model.Fast(model.TableMachine({program: [("0", t + 1)]}), None)
    total = sum(map(model.SFast(search), slow_computations.list_slow_strings(search, t)))
    yield le(total, Q(1, t), "Σ S_Fast over C_t ≤ 1/t")


slow_programs_vanish_from_s_fast = claim(
    "speed-priors.thm-2.19",
    "Slow programs vanish from S_Fast",
    statement="If a program p* computes x within f steps, the part of S_Fast(x) from programs that "
    "take at least g > f steps, divided by the part from those that take at most f, is at most "
    "4^|p*|·f/g. So it tends to 0 along a sequence where f/g does.",
    formula=r"\frac{S_{\mathrm{Fast}}^{\ge g}(x)}{S_{\mathrm{Fast}}^{\le f}(x)} "
    r"\le 4^{|p^*|} \frac{f}{g}",
    shadow=True,
    omits="the limit along an infinite sequence",
    by=slow_computations.MASS_RATIO_ROUTE,
    near_miss=NearMiss("the factor is 2^|p*|", length_factor=lambda length: 2**length),
)(
    partial(
        slow_computations.slow_mass_ratio_is_bounded,
        prior=model.SFast,
        length_factor=lambda length: 4**length,
    )
)


attach_proof(
    slow_programs_vanish_from_s_fast,
    slow_programs.make_slow_ratio_proof(model.SFast),
    NearMiss("the bound can be halved", divisor=2),
)
