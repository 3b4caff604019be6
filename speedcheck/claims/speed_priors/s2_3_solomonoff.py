"""Section 2.3, up to Theorem 2.9: semimeasures and Solomonoff's prior."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import pairwise

from hypothesis import strategies as st

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, Relation, claim, eq, ge, given, le, lt, strategies
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.proofs.prediction import conformance, headers, semimeasures, tails
from speedcheck.claims.speed_priors.support import long_machines, searches, semimeasure_axioms
from speedcheck.model import Q

_UNIT_ROOT_NEAR_MISS = NearMiss("partial sums have P(ε) = 1 too", root_relation=eq)

s_fast_is_semimeasure = claim(
    "speed-priors.def-2.5",
    "Semimeasures",
    statement="A semimeasure gives ε mass 1, and the two extensions of a string at most the mass "
    "of the string. S_Fast is one. M and S_Kt are checked with their definitions, 2.6 and 3.1.",
    formula=r"P(\epsilon) = 1, \qquad P(x) \ge P(x0) + P(x1), \qquad P(x) \ge 0",
    omits=searches.LIMIT_OMISSION,
    by=[searches.make_finite_search_route(), searches.make_reference_route],
    near_miss=_UNIT_ROOT_NEAR_MISS,
    partial_sums=True,
)(partial(semimeasure_axioms.prior_is_semimeasure, prior=model.SFast))


attach_proof(
    s_fast_is_semimeasure, semimeasures.make_semimeasure_proof(model.SFast), _UNIT_ROOT_NEAR_MISS
)


@s_fast_is_semimeasure.erratum(
    "loose",
    "Definition 2.5 allows negative mass",
    printed="Any real function with P(ε) = 1 and P(x) ≥ P(x0) + P(x1) is a semimeasure, and its "
    "values are read as probabilities.",
    repair="Require P ≥ 0 as well. Every semimeasure that the thesis constructs satisfies that.",
    by=checking.Examples("one table", P=[{"": 1, "0": 2, "1": -1}]),
)
def mass_is_nonnegative(P: Mapping[str, Q]) -> Lines:
    """For a table `P`, the printed axioms P(ε) = 1 and P(ε) ≥ P(0) + P(1) imply P(1) ≥ 0."""
    yield given(P[""] == 1, P[""] >= P["0"] + P["1"])
    yield ge(P["1"], 0, "P(1) ≥ 0")


def _solomonoff_is_measure(search: model.Fast) -> Lines:
    """Yield the near miss that M can be a measure: after `search`, its deficit at each output x of
    up to one bit is at most its tail bound at x0.
    """
    M = model.M(search)
    for x in search.outputs(1):
        label = f"the deficit at {searches.format_string(x)} ≤ the tail bound"
        yield le(model.deficit(M, x), M.tail(x + "0"), label)


solomonoff_is_semimeasure = claim(
    "speed-priors.def-2.6",
    "M is a semimeasure",
    aliases=["speed-priors.eq-2.1"],
    statement="Solomonoff's prior M(x) sums 2^−|p| over the programs that compute x. It is a "
    "semimeasure, and so is its sum over any number of phases.",
    formula=r"M(x) = \sum_{p \to x} 2^{-|p|} \ge M(x0) + M(x1)",
    omits=searches.LIMIT_OMISSION,
    by=[searches.make_finite_search_route(), searches.make_reference_route],
    near_miss=NearMiss("M is a measure", _solomonoff_is_measure),
    partial_sums=True,
)(partial(semimeasure_axioms.prior_is_semimeasure, prior=model.M))


attach_proof(
    solomonoff_is_semimeasure,
    semimeasures.make_semimeasure_proof(model.M),
    NearMiss("M is a measure", extension_relation=eq),
)


solomonoff_is_semimeasure.also(
    by=long_machines.LONG_MACHINE_ROUTE,
    near_miss=NearMiss(
        "bits after the 32nd do not count in |p|", term=lambda length, _: Q(1, 2 ** min(length, 32))
    ),
)(
    partial(
        long_machines.prior_equals_definition, prior=model.M, term=lambda length, _: Q(1, 2**length)
    )
)


@solomonoff_is_semimeasure.also(
    by=searches.make_limit_route(), near_miss=NearMiss("it is an equality", mass_relation=eq)
)
def extensions_satisfy_kraft(search: model.Fast, *, mass_relation: Relation = le) -> Lines:
    """Equation 2.1: M(x0) + M(x1) is at most Σ 2^−|q| over the programs q of x that are prefixes of
    a program of x0 or x1.

    Near miss: `mass_relation` replaces "at most".
    """
    M = model.M(search)
    for x in search.outputs(searches.MAX_OUTPUT_LENGTH - 1):
        extensions = [*search.computations(x + "0"), *search.computations(x + "1")]
        extended_mass = sum(
            model.two_to(-len(program))
            for program, _, _ in search.computations(x)
            if any(extension.program.startswith(program) for extension in extensions)
        )
        yield mass_relation(M(x + "0") + M(x + "1"), extended_mass, f"M({x}0) + M({x}1)")


def _make_successive_search_route(setting: checking.Setting) -> checking.Enumerate:
    """Return a route over each two consecutive phases on `setting.machine`."""
    pairs = pairwise(searches.list_reference_searches(setting))
    cases = [{"search": search, "later_search": later_search} for search, later_search in pairs]
    return checking.Enumerate(searches.describe_reference_scope(setting), cases)


def _make_search_pair(machine: model.Machine, k: int, extra_phases: int | None) -> checking.Case:
    """Return a case with the `search` of `machine` for `k` phases, and the `later_search` for
    `extra_phases` more, or to the limit if that is None.
    """
    later_phases = None if extra_phases is None else k + extra_phases
    return {"search": model.Fast(machine, k), "later_search": model.Fast(machine, later_phases)}


_SEARCH_PAIRS = st.builds(
    _make_search_pair,
    strategies.table_machines(),
    st.integers(1, 10),
    st.none() | st.integers(1, 3),
)


@claim(
    "speed-priors.def-2.7",
    "Lower semicomputability",
    statement="A function is lower semicomputable if it is the limit of a nondecreasing sequence "
    "of computable approximations. For M, S_Fast and S_Kt, those are the partial sums of FAST.",
    formula=r"P^k(x) \le P^{k+1}(x) \to P(x)",
    shadow=True,
    omits="convergence on a machine that is not finite",
    parts=["monotonicity", "tail of S_Fast", "tail of S_Kt"],
    by=[
        checking.Generate(
            "finite machines, after k phases and later or in the limit", _SEARCH_PAIRS
        ),
        _make_successive_search_route,
    ],
    near_miss=NearMiss(
        "the partial sums of S_Kt increase strictly", priors=[model.SKt], growth_relation=lt
    ),
    partial_sums=True,
)
def partial_sums_are_monotone(
    search: model.Fast,
    later_search: model.Fast,
    *,
    priors: Sequence[type[model.Prior]] = tuple(model.PRIORS.values()),
    growth_relation: Relation = le,
) -> Lines:
    """From a run `search` of FAST to a longer run `later_search`, no partial sum of M, S_Fast or
    S_Kt decreases, and none increases by more than its tail bound.

    The tail bounds of the speed priors tend to 0. That of M is 0 once every run has ended.

    Near miss: `growth_relation` replaces the ≤ between the two partial sums, and only `priors` are
    checked.
    """
    outputs = later_search.outputs(searches.MAX_OUTPUT_LENGTH)
    for prior in priors:
        P = prior(search)
        later_P = prior(later_search)
        for x in reversed(outputs):
            label = f"{prior.symbol}({searches.format_string(x)})"
            mass = P(x)
            later_mass = later_P(x)
            yield growth_relation(mass, later_mass, f"{label} before and after")
            if later_mass > mass:  # Only an increase can exceed the bound, which is costly for M.
                yield le(later_mass, P.bounds(x).upper, f"{label} is within its upper bound")


partial_sums_are_monotone.also(
    by=conformance.PARTIAL_SUM_ROUTE, near_miss=conformance.TRUNCATION_NEAR_MISS, partial_sums=True
)(conformance.partial_sums_equal_folds)


attach_proof(
    partial_sums_are_monotone,
    tails.state_mass_is_nondecreasing_in_phases,
    NearMiss("the partial sums increase strictly", relation=lt),
    covers="monotonicity",
)


attach_proof(
    partial_sums_are_monotone,
    tails.state_fast_tail_decays_exponentially,
    NearMiss("the tail is at most 2^−(k+1)", tail_factor=Q(1, 2)),
    covers="tail of S_Fast",
)


attach_proof(
    partial_sums_are_monotone,
    tails.state_kt_tail_is_at_most_inverse_tau,
    NearMiss("1/τ(k) ≤ 2/(k + 3)", phase_offset=3),
    covers="tail of S_Kt",
)


@claim(
    "speed-priors.thm-2.8",
    "Machines generate semimeasures",
    statement="The lower semicomputable semimeasures are exactly the functions M_T of monotone "
    "machines T.",
    formula=r"\nu(x) = \sum_{p \xrightarrow{T} x} 2^{-|p|}",
    shadow=True,
    omits="lower semicomputability, and semimeasures that are not finite dyadic tables",
    parts=("machine from semimeasure", "semimeasure from machine"),
    covers="machine from semimeasure",
    by=checking.Generate(
        "semimeasures of depth 3, with conditionals in quarters",
        nu=strategies.semimeasures(3, denominator=4),
    ),
    near_miss=NearMiss(
        "finitely many programs generate any rational ν, such as ν(0) = 1/3",
        nu=model.TableSemimeasure({"": Q(1), "0": Q(1, 3)}),
    ),
)
def decoder_generates_semimeasure(nu: model.TableSemimeasure) -> Lines:
    """For a table `nu` whose masses are multiples of 2^−16, M(x) = ν(x) on ν's decoder, for x of up
    to 4 bits.
    """
    max_read = 16  # The generated masses are multiples of 2^−16.
    M = model.M(model.Fast(model.Decoder(nu, max_read=max_read), None))
    for x in model.strings_up_to(4):
        label = searches.format_string(x)
        yield eq(M(x), nu(x), f"M({label}) = ν({label})")


attach_proof(
    decoder_generates_semimeasure,
    semimeasures.make_semimeasure_proof(model.M),
    NearMiss("it generates a measure", extension_relation=eq),
    covers="semimeasure from machine",
)


decoder_generates_semimeasure.also(
    by=searches.make_limit_route(),
    near_miss=NearMiss("every machine generates a measure", extension_relation=eq),
    covers="semimeasure from machine",
)(partial(semimeasure_axioms.prior_is_semimeasure, prior=model.M))

_SMALL_MACHINES = strategies.table_machines(2)
_MACHINES_BY_HEADER = strategies.prefix_free_sets(3, most=3).flatmap(
    lambda headers: st.fixed_dictionaries(dict.fromkeys(headers, _SMALL_MACHINES))
)


@claim(
    "speed-priors.thm-2.9",
    "M is a mixture",
    statement="If U runs the machine T_j after the header h_j, then at every string but ε, M is "
    "the mixture of the semimeasures ν_j that they generate, with weights 2^−|h_j|.",
    formula=r"M(x) = \sum_j 2^{-|h_j|} \nu_j(x) \qquad (x \ne \epsilon)",
    shadow=True,
    omits="the infinite class of all lower semicomputable semimeasures",
    by=checking.Generate(
        "up to 3 finite machines with headers of up to 3 bits", machines=_MACHINES_BY_HEADER
    ),
    near_miss=NearMiss("the equality holds at ε too", min_length=0),
)
def solomonoff_is_mixture(machines: Mapping[str, model.Machine], *, min_length: int = 1) -> Lines:
    """On the machine that runs `machines[h]` after each header h, M(x) = Σ 2^−|h|·ν_h(x) in the
    limit, for each nonempty x. Here ν_h is the semimeasure that `machines[h]` generates.

    Near miss: `min_length`, the minimum length of x, is 0, which includes ε.
    """
    M = model.M(model.Fast(model.Dispatch(machines), None))
    members = {header: model.M(model.Fast(machine, None)) for header, machine in machines.items()}
    outputs: set[str] = set()
    for prior in (M, *members.values()):
        outputs.update(prior.found.outputs(searches.MAX_OUTPUT_LENGTH))
    for x in sorted(x for x in outputs if len(x) >= min_length):
        mixture_mass = sum(model.two_to(-len(header)) * nu(x) for header, nu in members.items())
        label = searches.format_string(x)
        yield eq(M(x), mixture_mass, f"M({label}) = Σ 2^−|h|·ν({label})")


attach_proof(
    solomonoff_is_mixture,
    headers.state_solomonoff_prior_equals_header_mixture,
    NearMiss("the weights are 2^(1−|h|)", factor=Q(1, 2)),
)


@solomonoff_is_mixture.also(
    by=checking.Examples("the headers [.]+] and [+.]+], at their first output bits", x=["0", "1"]),
    near_miss=NearMiss("those headers give all of M", mass_relation=eq),
    bittape=True,
    partial_sums=True,
)
def header_subset_is_lower_bound(x: str, *, mass_relation: Relation = ge) -> Lines:
    """On BitTape, M(x) is at least the mixture over a subset of the headers.

    Near miss: `mass_relation` replaces "at least".
    """
    max_steps = 50
    phase_count = 12  # Both limits suffice for each header to print its first bit.
    header_subset = [model.assemble(source) for source in ("[.]+]", "[+.]+]")]
    subset_mass = sum(
        model.two_to(-len(header))
        for header in header_subset
        if model.run(model.BitTape(), header, max_steps).output.startswith(x)
    )
    M = model.M(model.Fast(model.BitTape(), phase_count, x))
    yield mass_relation(M(x), subset_mass, "M(x) against the mixture over the subset")


solomonoff_is_mixture.erratum(
    "loose",
    "At the empty string, Theorems 2.9 and 2.16 need a complete code",
    printed="M = Σ w_ν·ν, with no condition on the string or on the prefix-free code of the "
    "headers. Theorem 2.16 states the same for environments, also at t = 0.",
    repair="Both hold at every nonempty string. At ε the mixture is Σ w_ν, which is 1 if the code "
    "is complete. Theorem 2.1 allows such a code, but does not require it.",
    by=checking.Examples("one header", machines=[{"0": model.TableMachine({})}]),
)(partial(solomonoff_is_mixture.function, min_length=0))
