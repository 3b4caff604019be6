"""The relative mass of slow programs in a speed prior (Theorems 2.19 and 3.5)."""

from collections.abc import Callable
from functools import cache
from typing import Any

from speedcheck import checking
from speedcheck.checking import ProofLines, ge, given, gt, holds, implies, le, lemma, when
from speedcheck.claims.proofs.prediction import programs
from speedcheck.claims.proofs.prediction.phases import state_printing_program_has_computing_prefix
from speedcheck.claims.proofs.prediction.programs import SOLOMONOFF
from speedcheck.claims.proofs.prediction.semimeasures import (
    state_solomonoff_mass_is_in_unit_interval,
)
from speedcheck.claims.proofs.prediction.sums import (
    is_summed,
    make_term_prover,
    prove_sum_comparison,
)
from speedcheck.claims.proofs.prediction.weights import compute_cost
from speedcheck.claims.proofs.templates import make_integers, make_reals
from speedcheck.model import Prior, SFast, SKt, select, two_to
from speedcheck.model.exact import ZERO


@cache
def _restrict_to_times(prior: type[Prior], *, is_slow: bool) -> Callable[..., Any]:
    """Return the weight of `prior` as a function of length, time and `threshold`. It is 0 on times
    below the threshold if `is_slow`, and otherwise on times above it.
    """

    def compute_restricted_weight(program_length: Any, step_count: Any, threshold: Any) -> Any:
        is_included = step_count >= threshold if is_slow else step_count <= threshold
        return select(is_included, prior.weight(program_length, step_count), ZERO)

    return compute_restricted_weight


def _get_weights(prior: type[Prior], f: Any, g: Any) -> tuple[programs.Weight, programs.Weight]:
    """Return the weights of `prior` on the times up to `f`, and on those from `g`."""
    fast_weight = programs.Weight(_restrict_to_times(prior, is_slow=False), (f,))
    slow_weight = programs.Weight(_restrict_to_times(prior, is_slow=True), (g,))
    return fast_weight, slow_weight


@lemma(programs.make_term_route("f g", prior=checking.Choice(SFast, SKt)))
def state_time_limits_bound_fast_and_slow_terms(
    program_length: Any, step_count: Any, f: Any, g: Any, prior: type[Prior]
) -> ProofLines:
    """For times 1 ≤ `f` < `g`, restrict a computation's weight in the speed `prior` to t ≤ f (fast)
    and to t ≥ g (slow). Both terms are nonnegative, and g·slow ≤ 2^−|p|, except for the empty
    program in S_Fast. If t ≤ f, then slow = 0, and fast ≥ 1/(f·2^|p|), or 1/(f·4^|p|) for S_Fast.
    """
    computation = program_length, step_count
    weights = _get_weights(prior, f, g)
    fast_term, slow_term = (weight.get_term(*computation) for weight in weights)
    solomonoff_term = SOLOMONOFF.get_term(*computation)
    has_input = program_length >= 1 if prior is SFast else True
    length_cost = compute_cost(prior, program_length, 1)
    yield given(program_length >= 0, step_count >= 1, f >= 1, f < g)
    yield holds(
        (fast_term >= 0) & (slow_term >= 0) & implies(step_count <= f, slow_term == 0), "the signs"
    )
    yield when(
        has_input | (step_count <= f),
        le(g * slow_term, solomonoff_term, "g·(slow weight) ≤ 2^−|p|"),
    )
    yield when(step_count <= f, ge(f * length_cost * fast_term, 1, "the fast weight"))
    for weight in (*weights, SOLOMONOFF):
        yield weight.unfold(*computation)


@lemma(
    checking.Deduce(
        programs.ALL_REALS,
        **make_reals("fast_mass slow_mass fast_term f g length_cost solomonoff_term"),
    )
)
def state_mass_bounds_imply_ratio_bound(
    fast_mass: Any,
    slow_mass: Any,
    fast_term: Any,
    f: Any,
    g: Any,
    length_cost: Any,
    solomonoff_term: Any,
) -> ProofLines:
    """For positive `f`, `g` and `length_cost`, and `solomonoff_term` ≤ 1: if
    `fast_mass` ≥ `fast_term` ≥ 1/(f·`length_cost`) and g·`slow_mass` ≤ 1 − `solomonoff_term`, then
    `fast_mass` > 0 and `slow_mass`/`fast_mass` ≤ `length_cost`·(1 − `solomonoff_term`)·f/g.
    """
    yield given(f > 0, length_cost > 0, fast_mass >= fast_term, f * length_cost * fast_term >= 1)
    yield given(solomonoff_term <= 1, g * slow_mass <= 1 - solomonoff_term)
    yield gt(fast_mass, 0, "the fast mass is positive")
    yield le(
        g * slow_mass, (length_cost - length_cost * solomonoff_term) * f * fast_mass, "the ratio"
    )


def make_slow_ratio_proof(prior: type[Prior]) -> checking.Lemma:
    """Return the lemma `state_time_ratio_bounds_slow_mass_ratio` for `prior`."""
    integers = make_integers("x program f g depth")
    route = checking.Deduce(f"every f and g on {programs.EVERY_MACHINE}", prior=prior, **integers)
    return lemma(route)(state_time_ratio_bounds_slow_mass_ratio)


def state_time_ratio_bounds_slow_mass_ratio(
    prior: type[Prior], x: Any, program: Any, f: Any, g: Any, depth: Any, *, divisor: int = 1
) -> ProofLines:
    """If p* = `program` has fewer than `depth` bits and computes x within `f` steps, the mass of x
    in the speed `prior` from times ≥ `g` > `f`, over that from times ≤ `f`, is at most 4^|p*|·f/g
    for S_Fast, and (2^|p*| − 1)·f/g for S_Kt. Both are summed over programs of fewer than `depth`
    bits, and the mass from times ≤ `f` is positive.

    Proof: the slow mass is at most 1/g of the mass in M of the programs other than p*, and the fast
    mass is at least the term of p*.

    Near miss: the bound is divided by `divisor`.
    """
    fast_weight, slow_weight = _get_weights(prior, f, g)
    fast_mass, slow_mass = fast_weight.get_mass(x, depth), slow_weight.get_mass(x, depth)
    computation = programs.get_computation(x, program)
    length_cost = compute_cost(prior, programs.get_length(program), 1)
    factor = length_cost if prior is SFast else length_cost - 1
    yield given(is_summed(x, program, depth), programs.get_time(x, program) <= f, f < g)
    yield holds((fast_mass > 0) & (divisor * g * slow_mass <= factor * f * fast_mass), "the ratio")
    yield state_solomonoff_mass_is_in_unit_interval.use(x, depth)
    yield SOLOMONOFF.unfold(*computation)
    yield state_printing_program_has_computing_prefix.use(x, programs.get_parent(program))
    prove_term = make_term_prover(state_time_limits_bound_fast_and_slow_terms, x, f, g, prior)
    yield from prove_term(program)
    for terms in ([(1, fast_weight)], [(1, SOLOMONOFF), (-g, slow_weight)]):
        yield from prove_sum_comparison(x, depth, terms, prove_term, witness=program)
    excluded_mass = 0 if prior is SFast else two_to(-programs.get_length(program))
    fast_term = fast_weight.get_term(*computation)
    yield state_mass_bounds_imply_ratio_bound.use(
        fast_mass, slow_mass, fast_term, f, g, length_cost, excluded_mass
    )
