"""Chapter 6, before its first section: the speed mixture."""

from functools import cache

from speedcheck import checking, model
from speedcheck.checking import Lines, NearMiss, claim, eq, ge, le, lt
from speedcheck.checking.strategies import agents as strategies
from speedcheck.claims.proofs.agents.mixtures import state_mixture_is_dominant_environment
from speedcheck.claims.proofs.attachment import attach_proof
from speedcheck.claims.speed_priors.support import environment_laws, regret
from speedcheck.model import Q, agents

_CYCLE_COUNT = 2


def _decreasing_slowdown_gives_semimeasure(S: agents.SpeedMixture) -> Lines:
    """Yield the near miss that the members of `S` mix to a semimeasure with g = 1, 2, 1."""
    xi = environment_laws.make_conditional(agents.BayesMixture(S.environments, S.weights))
    slowdowns = (1, 2, 1)
    yield from environment_laws.iterate_semimeasure_laws(
        lambda percepts, actions: xi(percepts, actions) / slowdowns[len(percepts)],
        _CYCLE_COUNT,
        root_relation=le,
    )


@claim(
    "speed-priors.def-6.1",
    "The speed mixture",
    statement="S is a mixture of measures, each divided by its slowdown g(t). If each g is at "
    "least 1 and non-decreasing, S is an environment, with a root mass of at most 1, that "
    "dominates each member up to its slowdown.",
    formula=r"S(e_{1:t} \| a) = \sum_\nu \frac{w_\nu}{g_\nu(t)} \nu(e_{1:t} \| a) "
    r"\ge \frac{w_\mu}{g_\mu(t)} \mu(e_{1:t} \| a)",
    aliases=["speed-priors.eq-6.1"],
    omits="infinite classes, and equation 6.1 for S_Kt itself, which is equation 4.3",
    by=checking.Generate(
        f"up to 6 measures of {_CYCLE_COUNT} cycles",
        S=strategies.speed_mixtures(_CYCLE_COUNT, most=6),
    ).examples(30),
    near_miss=[
        NearMiss("a slowdown may decrease, as in 1, 2, 1", _decreasing_slowdown_gives_semimeasure),
        NearMiss("the root mass is exactly 1", root_relation=eq),
    ],
)
def speed_mixture_dominates_members(
    S: agents.SpeedMixture, *, root_relation: checking.Relation = le
) -> Lines:
    """The model's speed mixture `S` equals Σ w_ν·ν/g_ν, is at least each term of that sum, and
    satisfies the semimeasure law of Definition 2.13, with a root mass of at most 1.

    Near miss: `root_relation` replaces "at most" for the root mass.
    """
    get_mass = cache(environment_laws.make_conditional(S))
    for length in range(_CYCLE_COUNT + 1):
        weights = regret.compute_slowed_weights(S, length)
        for actions in model.strings_of(length):
            for percepts in model.strings_of(length):
                history = environment_laws.make_history(percepts, actions)
                members = zip(weights, S.environments, strict=True)
                terms = [weight * mu.mass(history) for weight, mu in members]
                label = environment_laws.format_mass(percepts, actions, "S")
                yield eq(get_mass(percepts, actions), sum(terms), f"{label} = Σ w_ν·ν/g_ν")
                yield ge(get_mass(percepts, actions), max(terms), f"{label} ≥ each w_μ·μ/g_μ")
    yield from environment_laws.iterate_semimeasure_laws(
        get_mass, _CYCLE_COUNT, root_relation=root_relation, symbol="S"
    )


def _count_denominator_bits(mass: Q) -> int:
    """Return the number of binary digits in the denominator of `mass`."""
    return int(mass.denominator).bit_length()


@speed_mixture_dominates_members.also(
    by=checking.Enumerate(
        "each fraction in (0, 1] with a denominator of up to 32",
        mass=dict.fromkeys(Q(p, q) for q in range(1, 33) for p in range(1, q + 1)),
    ),
    near_miss=NearMiss("the bound holds with one digit fewer", omitted_digits=1),
)
def code_length_is_below_denominator_length(mass: Q, *, omitted_digits: int = 0) -> Lines:
    """For the footnote to equation 6.1: −log ν is less than the number of binary digits in the
    denominator of ν = `mass`.

    Near miss: `omitted_digits` is subtracted from that number.
    """
    bit_count = _count_denominator_bits(mass) - omitted_digits
    yield lt(-model.log2(mass), bit_count, "−log ν < the length of the denominator")


@speed_mixture_dominates_members.erratum(
    "loose",
    "The footnote to equation 6.1 needs a lower bound on the number of digits",
    printed="The number of digits in the denominator of the fraction ν(x) is bounded by "
    "−2 log ν(x). Read as an upper bound, that fails.",
    repair="The argument needs only a lower bound: the number of binary digits exceeds −log ν(x), "
    "and they are printed in polynomial time. Its conclusion is not affected.",
    by=checking.Examples("one fraction", mass=[Q(513, 1024)]),
)
def _denominator_is_short(mass: Q) -> Lines:
    """The denominator of ν = `mass` has at most −2 log ν binary digits."""
    bound = -2 * model.log2(mass)
    yield le(_count_denominator_bits(mass), bound, "the length of the denominator ≤ −2 log ν")


attach_proof(
    speed_mixture_dominates_members,
    state_mixture_is_dominant_environment,
    NearMiss("S dominates a member without its slowdown", is_slowdown_counted=False),
)
