"""Section 2.2: the complexities K, Km and Kt."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, Relation, claim, eq, given, holds, le, working
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import phases
from speedcheck.claims.speed_priors.support import searches


def _make_halting_route(setting: checking.Setting) -> checking.Enumerate:
    """Return the route over each phase on `setting.machine`. If no program has halted with an
    output of up to `MAX_OUTPUT_LENGTH` bits, it has only the last phase, and passes
    `require_halting=False`.
    """
    search = setting.found(searches.get_max_phases(setting))
    if any(map(search.halting, search.outputs(searches.MAX_OUTPUT_LENGTH))):
        return searches.make_reference_route(setting)
    scope = f"{searches.describe_reference_scope(setting)}: no program halts, so K has no value"
    return checking.Enumerate(scope, search=[search], require_halting=[False])


@claim(
    "speed-priors.def-2.2",
    "Prefix complexity K",
    statement="K(x) is the length of the shortest input on which the machine prints x and halts.",
    formula=r"K(x) = \min \{ |p| : p \to x \text{ and then halts} \}",
    shadow=True,
    omits="the value of K on a universal machine, which is not computable",
    by=[searches.make_limit_route(), _make_halting_route],
    near_miss=NearMiss("K = Km", km_relation=eq),
    partial_sums=True,
)
def prefix_complexity_satisfies_kraft(
    search: model.Fast, require_halting: bool = True, *, km_relation: Relation = le
) -> Lines:
    """The halting programs that a run `search` of FAST has found are prefix-free, Σ 2^−K(x) ≤ 1,
    and Km(x) ≤ K(x).

    On a machine that is not finite, K and Km are the upper bounds that FAST has found. A case in
    which no program halts is trivial if `require_halting`, which is false only for a reference
    machine on which none has halted.

    Near miss: `km_relation` replaces the ≤ in Km(x) ≤ K(x).
    """
    complexities = {}
    for x in search.outputs(searches.MAX_OUTPUT_LENGTH):
        complexity = model.K(search, x)
        if complexity is not None:
            complexities[x] = complexity
    yield given(bool(complexities) or not require_halting)
    programs = [program for x in complexities for program in search.halting(x)]
    yield holds(model.is_prefix_free(programs), "the halting programs are prefix-free")
    total = sum(model.two_to(-len(complexity.program)) for complexity in complexities.values())
    yield le(total, 1, "Σ 2^−K(x) ≤ 1")
    for x, complexity in complexities.items():
        km = model.Km(search, x)
        label = searches.format_string(x)
        km_bits = None if km is None else km.bits
        yield km_relation(km_bits, complexity.bits, f"Km({label}) against K({label})")


@claim(
    "speed-priors.def-2.3",
    "Monotone complexity Km",
    statement="Km(x) is the length of the shortest input after which the output begins with x. It "
    "does not decrease as x is extended, and its program is one term of M(x).",
    formula=r"Km(x) \le Km(xb), \qquad 2^{-Km(x)} \le M(x)",
    omits=searches.LIMIT_OMISSION,
    by=[searches.make_finite_search_route(), searches.make_reference_route],
    near_miss=NearMiss("2^−Km(x) = M(x)", mass_relation=eq),
    partial_sums=True,
)
def monotone_complexity_bounds_prior(search: model.Fast, *, mass_relation: Relation = le) -> Lines:
    """Km(x) ≤ Km(xb) and 2^−Km(x) ≤ M(x), over the computations that FAST has found.

    Near miss: `mass_relation` replaces the ≤ in 2^−Km(x) ≤ M(x).
    """
    M = model.M(search)
    km_by_output = {}
    for x in search.outputs(searches.MAX_OUTPUT_LENGTH):
        complexity = model.Km(search, x)
        if complexity is not None:
            km_by_output[x] = len(complexity.program)
    yield given(len(km_by_output) > 1)
    for x in km_by_output:
        label = searches.format_string(x)
        yield le(
            km_by_output[x[:-1]],
            km_by_output[x],
            f"Km({searches.format_string(x[:-1])}) ≤ Km({label})",
        )
        yield mass_relation(
            model.two_to(-km_by_output[x]), M(x), f"2^−Km({label}) against M({label})"
        )


attach_proof(
    monotone_complexity_bounds_prior,
    phases.state_km_is_monotone_and_bounds_mass,
    NearMiss("2^−Km(x) = M(x)", mass_relation=eq),
)


def _round_log2(cost: int) -> int:
    """Return the integer nearest to log₂ `cost`."""
    return (cost * cost).bit_length() // 2


def _make_new_output_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route over each output of `setting.machine` of up to `MAX_OUTPUT_LENGTH` bits, at
    the phase that first prints it.
    """
    all_searches = [setting.found(0), *searches.list_reference_searches(setting)]
    outputs = {search: set(search.outputs(searches.MAX_OUTPUT_LENGTH)) for search in all_searches}
    cases = [
        {"previous_search": previous, "search": search, "last_search": all_searches[-1], "x": x}
        for previous, search in pairwise(all_searches)
        for x in sorted(outputs[search] - outputs[previous])
    ]
    return checking.Enumerate(searches.describe_reference_scope(setting), cases)


@claim(
    "speed-priors.def-2.4",
    "Levin's complexity Kt",
    statement="Kt(x) is the minimum of |p| + log t over the computations of x. FAST computes it: x "
    "is first printed in phase ⌈Kt(x)⌉.",
    formula=r"Kt(x) = \min_{p \to x} \; |p| + \log t(p, x)",
    by=_make_new_output_route,
    near_miss=NearMiss("that phase is Kt rounded to the nearest integer", round_log=_round_log2),
)
def first_phase_is_kt(
    previous_search: model.Fast,
    search: model.Fast,
    last_search: model.Fast,
    x: str,
    *,
    round_log: Callable[[int], int] = model.ceil_log2,
) -> Lines:
    """The first phase that prints x is ⌈Kt(x)⌉, or 1 if Kt(x) = 0, and no later phase finds a lower
    cost.

    Of the three runs of FAST, `search` ends in that phase, `previous_search` one phase earlier, and
    `last_search` in the last phase of the scope.

    Near miss: `round_log` replaces ⌈log⌉ as the function from 2^Kt(x) to the phase.
    """
    yield given(not previous_search.computations(x))
    cost = min(computation.cost for computation in last_search.computations(x))
    log_cost = model.log2(cost)
    kt = model.Kt(search, x)
    yield working("2^Kt(x)", cost)
    yield working("Kt(x)", log_cost)
    yield eq(search.phases, max(1, round_log(cost)), "the first phase that prints x, against Kt(x)")
    yield holds(kt is not None and kt.bits == log_cost, "that phase finds the minimum cost")


attach_proof(
    first_phase_is_kt,
    phases.state_kt_determines_first_printing_phase,
    NearMiss("x is first printed one phase earlier", phase_offset=1),
)


@first_phase_is_kt.also(
    by=checking.Examples(
        "four short strings",
        [{"x": x, "cost": cost} for x, cost in {"0": 12, "1": 224, "00": 96, "01": 1280}.items()],
    ),
    near_miss=NearMiss("time is rounded up to a power of 2, so 2^Kt(0) = 16", x="0", cost=16),
    bittape=True,
)
def kt_has_known_values(x: str, cost: int) -> Lines:
    """On BitTape, 2^Kt(`x`) = `cost`: 12, 224, 96 and 1280 for 0, 1, 00 and 01."""
    phase_count = 11  # ⌈log 1280⌉
    computations = model.Fast(model.BitTape(), phase_count, x).computations(x)
    yield eq(min(computation.cost for computation in computations), cost, "2^Kt(x)")


first_phase_is_kt.erratum(
    "loose",
    "FAST rounds Kt up",
    printed="A footnote to Section 2.6 says that FAST gives Kt(x) to the nearest integer.",
    repair="It gives ⌈Kt(x)⌉, which is within 1. No result depends on the difference.",
    by=_make_new_output_route,
)(partial(first_phase_is_kt.function, round_log=_round_log2))
