"""Section 3.3: S_Kt is a speed prior."""

from functools import partial
from itertools import combinations

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, holds, le, working
from speedcheck.checking.strategies import prediction as prediction_strategies
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import prefix_free_sets, slow_programs
from speedcheck.claims.speed_priors.support import searches, slow_computations
from speedcheck.model import Q, exact


@claim(
    "speed-priors.prop-3.4",
    "Slow strings have little S_Kt",
    statement="C_t, the set of minimal strings that no program prints within t steps, is "
    "prefix-free, and S_Kt gives it mass at most 1/t.",
    formula=r"\sum_{x \in C_t} S_{Kt}(x) \le \frac{1}{t + 1}",
    omits=searches.LIMIT_OMISSION,
    parts=["prefix-free", "mass"],
    by=slow_computations.make_finite_time_route(),
    near_miss=NearMiss("the bound is 1/(t+2)", time_offset=2),
)
def slow_strings_have_little_s_kt(search: model.Fast, t: int, *, time_offset: int = 1) -> Lines:
    """C_t, the set of minimal strings that no program prints within `t` steps, is finite and
    prefix-free, and S_Kt gives it a mass of at most 1/(t+1), which is tight.

    Near miss: the bound is 1/(t + `time_offset`).
    """
    slow_strings = slow_computations.list_slow_strings(search, t)
    yield working("C_t", slow_strings)
    yield holds(model.is_prefix_free(slow_strings), "C_t is prefix-free")
    yield le(sum(map(model.SKt(search), slow_strings)), Q(1, t + time_offset), "Σ S_Kt over C_t")


attach_proof(
    slow_strings_have_little_s_kt,
    prefix_free_sets.state_prefix_is_printed_no_later,
    NearMiss("every prefix takes fewer than t steps", time_offset=1),
    covers="prefix-free",
)


attach_proof(
    slow_strings_have_little_s_kt,
    prefix_free_sets.make_slow_set_proof(model.SKt),
    NearMiss("the bound is 1/(t+2)", time_offset=2),
    covers="mass",
)


@slow_strings_have_little_s_kt.also(
    by=slow_computations.make_reference_time_route,
    # On BitTape the mass of C_2 is about 1/10.2, so no smaller offset can be refuted.
    near_miss=NearMiss("the bound is 1/(t+9)", time_offset=9),
    partial_sums=True,
)
def slow_strings_have_little_partial_s_kt(
    search: model.Fast, t: int, *, time_offset: int = 1
) -> Lines:
    """The partial sums of S_Kt in a run `search` of FAST give C_t a mass of at most 1/(t+1). That
    is necessary for the bound on the limit, but not sufficient.

    Near miss: the bound is 1/(t + `time_offset`).
    """
    yield from slow_strings_have_little_s_kt.function(search, t, time_offset=time_offset)


@slow_strings_have_little_s_kt.also(
    by=checking.Examples("t = 3", t=[3]), near_miss=NearMiss("C_2 is the same", t=2), bittape=True
)
def slow_strings_have_known_value(t: int) -> Lines:
    """On BitTape, C_t = {00, 01, 1} for `t` = 3."""
    search = model.Fast(model.BitTape(), phases=6)
    yield eq(slow_computations.list_slow_strings(search, t), ["00", "01", "1"], "C_t")


slow_programs_vanish_from_s_kt = claim(
    "speed-priors.thm-3.5",
    "Slow programs vanish from S_Kt",
    aliases=["speed-priors.eq-3.3", "speed-priors.eq-3.4", "speed-priors.eq-3.5"],
    statement="If a program p* computes x within f steps, the part of S_Kt(x) from programs that "
    "take at least g > f steps, divided by the part from those that take at most f, is at most "
    "(2^|p*| − 1)·f/g. So it tends to 0 along a sequence where f/g does.",
    formula=r"\frac{S_{Kt}^{\ge g}(x)}{S_{Kt}^{\le f}(x)} "
    r"\le \left(2^{|p^*|} - 1\right) \frac{f}{g}",
    shadow=True,
    omits="the limit along an infinite sequence",
    by=slow_computations.MASS_RATIO_ROUTE,
    near_miss=NearMiss("the bound is f/g", length_factor=lambda length: 1),
)(
    partial(
        slow_computations.slow_mass_ratio_is_bounded,
        prior=model.SKt,
        length_factor=lambda length: 2**length - 1,
    )
)


attach_proof(
    slow_programs_vanish_from_s_kt,
    slow_programs.make_slow_ratio_proof(model.SKt),
    NearMiss("the bound can be halved", divisor=2),
)


@slow_programs_vanish_from_s_kt.also(
    by=checking.Generate(
        "finite machines with programs of up to 5 bits that print 0 at two times",
        machine=prediction_strategies.crowded_machines(),
    ).examples(30),
    near_miss=NearMiss("equation 3.3 is an equality", first_relation=eq),
)
def slow_mass_ratio_bounds_hold(
    machine: model.Machine, *, first_relation: checking.Relation = le
) -> Lines:
    """Equations 3.3 to 3.5 at x = 0: the ratio is at most the M-mass of the slow programs over g,
    divided by 2^−|p*|/f, which is at most 2^|p*|·M(x)·f/g, which is at most 2^|p*|·f/g.

    Near miss: `first_relation` replaces the ≤ in equation 3.3.
    """
    search = model.Fast(machine, None)
    computations = search.computations("0")
    solomonoff_mass = model.M(search)("0")

    def sum_weights(prior: type[model.Prior], min_time: int, max_time: int) -> Q:
        """Return the mass in `prior` of the computations with times from `min_time` to
        `max_time`.
        """
        terms = (prior.weight(len(p), t) for p, _, t in computations if min_time <= t <= max_time)
        return sum(terms, exact.ZERO)

    times = sorted({computation.time for computation in computations})
    for f, g in combinations(times, 2):
        best_fast_weight = max(model.two_to(-len(p)) for p, _, t in computations if t <= f)
        ratio = sum_weights(model.SKt, g, times[-1]) / sum_weights(model.SKt, 1, f)
        first_bound = (sum_weights(model.M, g, times[-1]) / g) / (best_fast_weight / f)
        second_bound = Q(f, g) * solomonoff_mass / best_fast_weight
        yield first_relation(ratio, first_bound, "equation 3.3")
        yield le(first_bound, second_bound, "equation 3.4")
        yield le(second_bound, Q(f, g) / best_fast_weight, "equation 3.5")
