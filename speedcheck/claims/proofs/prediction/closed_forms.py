"""The speed priors as sums over first phases and costs (equation 3.1, Propositions 3.2, 3.3)."""

from collections.abc import Iterator
from typing import Any

from speedcheck import checking
from speedcheck.checking import ProofLines, Real, eq, given, holds, le, lemma, when
from speedcheck.claims.proofs.prediction import programs
from speedcheck.claims.proofs.prediction.sums import (
    is_summed,
    make_term_prover,
    prove_sum_comparison,
)
from speedcheck.claims.proofs.prediction.weights import (
    get_phase,
    state_partial_weight_is_zero_or_near_limit,
)
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model import M, Prior, Q, SFast, SKt, first_phase, select, two_to
from speedcheck.model.exact import HALF, ONE, ZERO

_EVERY_PHASE_COUNT = f"{programs.EVERY_MACHINE}, with any number of phases or with all"


@lemma(programs.make_term_route("phases"))
def state_phase_adds_weight_only_if_found(
    program_length: Any, step_count: Any, phases: Any
) -> ProofLines:
    """Phase k = `phases` adds 2^−k·2^−|p| to the weight in S_Fast of a computation that it finds,
    and 0 to any other. The weight is 0 for k ≤ 0.
    """
    computation = program_length, step_count
    weights = [
        programs.get_prior_weight(SFast, phases),
        programs.get_prior_weight(SFast, phases - 1),
        programs.get_prior_weight(M, phases),
    ]
    current_term, previous_term, solomonoff_term = (
        weight.get_term(*computation) for weight in weights
    )
    yield given(program_length >= 0, step_count >= 1)
    yield eq(
        current_term, previous_term + two_to(-phases) * solomonoff_term, "phase k adds 2^−k·2^−|p|"
    )
    yield when(phases <= 0, eq(current_term, 0, "nothing is found before phase 1"))
    for weight in weights:
        yield weight.unfold(*computation)


@checking.define(Real())
def sum_phases(x: Any, phases: Any, depth: Any) -> Any:
    """Return Σ 2^−i·M^i(`x`) for i from 1 to `phases`, over programs of fewer than `depth` bits."""
    last_term = two_to(-phases) * programs.get_prior_weight(M, phases).get_mass(x, depth)
    return select(phases <= 0, ZERO, sum_phases(x, phases - 1, depth) + last_term)


@lemma(
    checking.Induct(
        _EVERY_PHASE_COUNT, checking.Integers("phases"), **make_integers("x phases depth")
    )
)
def state_closed_form_equals_phase_sum(
    x: Any, phases: Any, depth: Any, *, factor: Q = ONE
) -> ProofLines:
    """The model's closed form S_Fast^k(x) equals Σ_{i≤k} 2^−i·M^i(x), for k = `phases` and programs
    of fewer than `depth` bits.

    Proof: induct over k.

    Near miss: `factor` multiplies the closed form.
    """
    weight = programs.get_prior_weight(SFast, phases)
    yield eq(factor * weight.get_mass(x, depth), sum_phases(x, phases, depth), "S_Fast^k(x)")
    yield sum_phases.unfold(x, phases, depth)
    prove_term = make_term_prover(state_phase_adds_weight_only_if_found, x, phases)
    terms: list[tuple[Any, programs.Weight]] = [
        (-1, weight),
        (1, programs.get_prior_weight(SFast, phases - 1)),
        (two_to(-phases), programs.get_prior_weight(M, phases)),
    ]
    yield from prove_sum_comparison(x, depth, terms, prove_term, is_zero=True)
    yield from prove_sum_comparison(x, depth, [(1, weight)], prove_term, is_zero=True)


@lemma(programs.make_term_route("phases"))
def state_first_phase_determines_fast_weight(
    program_length: Any, step_count: Any, phases: Any, *, exponent_offset: int = 1
) -> ProofLines:
    """A computation that FAST first finds in phase i has the weight 2^−|p|·2^(1−i) in S_Fast, and
    2^−|p|·2^−k less after k = `phases` ≥ i phases.

    Near miss: `exponent_offset` replaces the 1 in the exponent.
    """
    phase = first_phase(program_length, step_count)
    limit_weight = two_to(-program_length) * two_to(exponent_offset - phase)
    remainder = two_to(-program_length) * two_to(-phases)
    yield given(program_length >= 0, step_count >= 1)
    yield eq(SFast.weight(program_length, step_count), limit_weight, "the weight in the limit")
    yield eq(
        SFast.weight(program_length, step_count, phases), limit_weight - remainder, "after k phases"
    )


def compute_cost_weight(program_length: Any, step_count: Any, phases: Any = None) -> Any:
    """Return 4^−`program_length`/`step_count`, the term of A(x) in Proposition 3.2.

    `phases` is unused. It matches the signature of `Prior.weight`.
    """
    return two_to(-2 * program_length) / step_count


def compute_phase_weight(program_length: Any, step_count: Any, phases: Any = None) -> Any:
    """Return 2^−i for the first phase i of a computation, its term of N(x) in Proposition 3.3.

    `phases` is unused. It matches the signature of `Prior.weight`.
    """
    return two_to(-first_phase(program_length, step_count))


def has_unit_cost(program_length: Any, step_count: Any) -> Any:
    """Return whether 2^`program_length`·`step_count` is 1, as for the empty program at time 1."""
    return (program_length == 0) & (step_count == 1)


#: For each speed prior, the weight whose sums are within a factor of 2 of it.
_APPROXIMATE_WEIGHTS = frozendict({SFast: compute_cost_weight, SKt: compute_phase_weight})


def _list_form_weights(prior: type[Prior], phases: Any) -> list[programs.Weight]:
    """Return the weights of `prior` and its approximation in the limit, then both after
    `phases`.
    """
    functions = prior.weight, _APPROXIMATE_WEIGHTS[prior]
    return [programs.get_weight(function, k) for k in (None, phases) for function in functions]


def _get_partial_factor(prior: type[Prior]) -> Q:
    """Return the lower bound on the ratio of a partial sum of `prior` to its approximation."""
    return HALF if prior is SFast else ONE


def _assert_limit_bounds(
    prior: type[Prior], prior_value: Any, approximation: Any, is_unit_cost: Any
) -> Iterator[checking.Conclusion]:
    """Yield `approximation` ≤ `prior_value` ≤ 2·`approximation`.

    Unless `is_unit_cost`, the lower bound is strict for S_Fast and the upper bound for S_Kt.
    """
    yield le(approximation, prior_value, "the lower bound")
    yield le(prior_value, 2 * approximation, "the upper bound")
    is_strict = approximation < prior_value if prior is SFast else prior_value < 2 * approximation
    yield holds(is_strict | is_unit_cost, "the strict bound")


@lemma(programs.make_term_route(prior=checking.Choice(SFast, SKt)))
def state_limit_weight_is_within_twice_form(
    program_length: Any, step_count: Any, prior: type[Prior]
) -> ProofLines:
    """A computation's weight w in `prior` satisfies v ≤ w ≤ 2v, where v is 4^−|p|/t for S_Fast and
    2^−i(p) for S_Kt. Unless 2^|p|·t = 1, also v < w for S_Fast, and w < 2v for S_Kt.
    """
    computation = program_length, step_count
    prior_weight = prior.weight(*computation)
    approximation = _APPROXIMATE_WEIGHTS[prior](*computation)
    yield given(program_length >= 0, step_count >= 1)
    yield from _assert_limit_bounds(prior, prior_weight, approximation, has_unit_cost(*computation))


@lemma(programs.make_term_route("phases", prior=checking.Choice(SFast, SKt)))
def state_weight_is_within_factor_two_of_form(
    program_length: Any, step_count: Any, phases: Any, prior: type[Prior]
) -> ProofLines:
    """A computation's weight w in `prior` and its approximation v satisfy v ≤ w ≤ 2v in the limit,
    strictly as in `state_limit_weight_is_within_twice_form`. After `phases` phases, c·v ≤ w ≤ 2v,
    where c is 1/2 for S_Fast and 1 for S_Kt.
    """
    computation = program_length, step_count
    weights = _list_form_weights(prior, phases)
    prior_term, approximation = (weight.get_term(*computation) for weight in weights[:2])
    partial_term, partial_approximation = (weight.get_term(*computation) for weight in weights[2:])
    yield given(program_length >= 0, step_count >= 1)
    yield from _assert_limit_bounds(prior, prior_term, approximation, has_unit_cost(*computation))
    yield le(
        _get_partial_factor(prior) * partial_approximation, partial_term, "the partial lower bound"
    )
    yield le(partial_term, 2 * partial_approximation, "the partial upper bound")
    yield state_limit_weight_is_within_twice_form.use(*computation, prior)
    yield state_partial_weight_is_zero_or_near_limit.use(*computation, phases, prior)
    yield get_phase.unfold(*computation)
    for weight in (weights[0], weights[1], weights[3]):
        yield weight.unfold(*computation)


def make_form_proof(prior: type[Prior]) -> checking.Lemma:
    """Return the lemma `state_prior_is_within_factor_two_of_form` for `prior`."""
    route = checking.Deduce(
        _EVERY_PHASE_COUNT, prior=prior, **make_integers("x phases depth witness")
    )
    return lemma(route)(state_prior_is_within_factor_two_of_form)


def state_prior_is_within_factor_two_of_form(
    prior: type[Prior], x: Any, phases: Any, depth: Any, witness: Any, *, upper_factor: Q = Q(2)
) -> ProofLines:
    """V(x) ≤ P(x) ≤ 2·V(x), where P is the speed `prior`, and V is A = Σ 4^−|p|/t for S_Fast and
    N = Σ 2^−i(p) for S_Kt. If a program `witness` of fewer than `depth` bits computes x with
    2^|p|·t > 1, then A < S_Fast and S_Kt < 2N. After `phases` phases the bounds hold too, with A/2
    as the lower bound for S_Fast.

    Proof: sum the bounds on each computation, over programs of fewer than `depth` bits.

    Near miss: `upper_factor` replaces the 2 in 2·V(x).
    """
    weights = _list_form_weights(prior, phases)
    mass, approximation = (weight.get_mass(x, depth) for weight in weights[:2])
    partial_mass, partial_approximation = (weight.get_mass(x, depth) for weight in weights[2:])
    partial_factor = _get_partial_factor(prior)
    is_strict = approximation < mass if prior is SFast else mass < 2 * approximation
    is_unit_cost = has_unit_cost(*programs.get_computation(x, witness))
    yield holds((approximation <= mass) & (mass <= upper_factor * approximation), "the bounds")
    yield when(is_summed(x, witness, depth), holds(is_strict | is_unit_cost, "the strict bound"))
    meets_lower_bound = partial_factor * partial_approximation <= partial_mass
    is_bounded = meets_lower_bound & (partial_mass <= 2 * partial_approximation)
    yield holds(is_bounded, "the bounds after k phases")
    prove_term = make_term_prover(state_weight_is_within_factor_two_of_form, x, phases, prior)
    yield from prove_term(witness)
    for weight_pair, lower_factor in ((weights[:2], ONE), (weights[2:], partial_factor)):
        for coefficients in ((1, -lower_factor), (-1, 2)):
            terms = list(zip(coefficients, weight_pair, strict=True))
            yield from prove_sum_comparison(x, depth, terms, prove_term, witness=witness)
