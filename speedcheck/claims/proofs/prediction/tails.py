"""The tails of the priors and the stopping rules (Definitions 2.7, 2.18; equations 5.2, 5.5)."""

from collections.abc import Iterator
from typing import Any

from speedcheck import checking
from speedcheck.checking import Int, ProofLines, Real, eq, ge, given, holds, le, lemma, lt, when
from speedcheck.claims.proofs.prediction import programs, weights
from speedcheck.claims.proofs.prediction.phases import state_step_limit_is_equivalent_to_cost_limit
from speedcheck.claims.proofs.prediction.prefix_free_sets import state_min_time_bounds_speed_weight
from speedcheck.claims.proofs.prediction.programs import ROOT, S_FAST, S_KT, SOLOMONOFF
from speedcheck.claims.proofs.prediction.semimeasures import (
    prove_decreasing,
    state_mass_is_at_least_any_program_term,
    state_solomonoff_mass_is_in_unit_interval,
    state_subtree_mass_is_at_most_root_weight,
)
from speedcheck.claims.proofs.prediction.sums import (
    is_summed,
    make_term_prover,
    prove_sum_comparison,
)
from speedcheck.claims.proofs.templates import make_integers, make_reals
from speedcheck.model import M, Prior, Q, SFast, SKt, first_phase, steps, two_to
from speedcheck.model.approximation import may_stop
from speedcheck.model.exact import ONE

_EVERY_PHASE_COUNT = f"every number of phases on {programs.EVERY_MACHINE}"


@lemma(programs.make_term_route("phases"))
def state_solomonoff_weights_bound_fast_tail_term(
    program_length: Any, step_count: Any, phases: Any
) -> ProofLines:
    """The phases after k = `phases` add to a computation's weight in S_Fast at least 2^−k times its
    weight in M^k, and at most 2^−k times its weight in M.
    """
    computation = program_length, step_count
    compared_weights = (
        S_FAST,
        programs.get_prior_weight(SFast, phases),
        SOLOMONOFF,
        programs.get_prior_weight(M, phases),
    )
    limit_term, partial_term = (weight.get_term(*computation) for weight in compared_weights[:2])
    solomonoff_term, partial_solomonoff_term = (
        weight.get_term(*computation) for weight in compared_weights[2:]
    )
    tail = steps.compute_fast_tail(phases)
    yield given(program_length >= 0, step_count >= 1)
    yield le(partial_term + tail * partial_solomonoff_term, limit_term, "the lower bound")
    yield le(limit_term, partial_term + tail * solomonoff_term, "the upper bound")
    for weight in compared_weights:
        yield weight.unfold(*computation)


@lemma(checking.Deduce(_EVERY_PHASE_COUNT, **make_integers("x phases depth")))
def state_fast_tail_decays_exponentially(
    x: Any, phases: Any, depth: Any, *, tail_factor: Q = ONE
) -> ProofLines:
    """S_Fast^k(x) + 2^−k·M^k(x) ≤ S_Fast(x) ≤ S_Fast^k(x) + 2^−k, for k = `phases` and programs of
    fewer than `depth` bits.

    Proof: the tail is at most 2^−k·M(x), term by term, and M(x) ≤ 1.

    Near miss: `tail_factor` multiplies the last 2^−k.
    """
    partial_weight = programs.get_prior_weight(SFast, phases)
    partial_solomonoff_weight = programs.get_prior_weight(M, phases)
    limit_mass, partial_sum = S_FAST.get_mass(x, depth), partial_weight.get_mass(x, depth)
    tail = steps.compute_fast_tail(phases)
    lower_bound = partial_sum + tail * partial_solomonoff_weight.get_mass(x, depth)
    yield eq(tail, two_to(-phases), "the model's tail bound is 2^−k")
    yield holds((partial_sum <= lower_bound) & (lower_bound <= limit_mass), "the lower bound")
    yield le(limit_mass, partial_sum + tail_factor * tail, "S_Fast ≤ S_Fast^k + 2^−k")
    prove_term = make_term_prover(state_solomonoff_weights_bound_fast_tail_term, x, phases)
    terms = [(1, S_FAST), (-1, partial_weight), (-tail, partial_solomonoff_weight)]
    yield from prove_sum_comparison(x, depth, terms, prove_term)
    terms = [(-1, S_FAST), (1, partial_weight), (tail, SOLOMONOFF)]
    yield from prove_sum_comparison(x, depth, terms, prove_term)
    yield state_solomonoff_mass_is_in_unit_interval.use(x, depth)
    yield from prove_decreasing(M, phases)
    yield state_subtree_mass_is_at_most_root_weight.use(
        partial_solomonoff_weight.id, x, ROOT, ROOT, depth
    )


@lemma(checking.Deduce(programs.ALL_REALS, **make_reals("partial_sum tail inverse_eps eps")))
def state_small_tail_implies_stopping(
    partial_sum: Any, tail: Any, inverse_eps: Any, eps: Any
) -> ProofLines:
    """`may_stop` holds for ε = `eps` > 0 if `tail` > 0 and
    `partial_sum` + `tail` ≥ `inverse_eps`·`tail`, where `inverse_eps` ≥ 1/ε.
    """
    yield given(tail > 0, eps > 0, eps * inverse_eps >= 1, partial_sum + tail >= inverse_eps * tail)
    yield holds(may_stop(partial_sum, tail, eps), "the rule stops")


def _assume_stopping_phase(
    program_length: Any, step_count: Any, phases: Any, precision: Any
) -> checking.Premise:
    """Return the premise `phases` ≥ i(p) + |p| + `precision` − 1, which is the bound of
    equation 5.2 for ε ≥ 2^−`precision`, and `precision` ≥ 1.
    """
    min_phases = weights.get_phase(program_length, step_count) + program_length + precision - 1
    return given(precision >= 1, phases >= min_phases)


@lemma(programs.make_term_route("phases precision"))
def state_late_phase_weight_reaches_tail_multiple(
    program_length: Any, step_count: Any, phases: Any, precision: Any
) -> ProofLines:
    """After k = `phases` ≥ i(p) + |p| + j − 1 phases, for j = `precision` ≥ 1, a computation's
    weight in S_Fast^k is at least (2^j − 1)·2^−k.
    """
    weight = programs.get_prior_weight(SFast, phases)
    upper_bound = weight.get_term(program_length, step_count) + weights.get_power(-phases)
    yield given(program_length >= 0, step_count >= 1)
    yield _assume_stopping_phase(program_length, step_count, phases, precision)
    yield ge(upper_bound, weights.get_power(precision - phases), "the weight + 2^−k ≥ 2^(j−k)")
    exponent, remainder_exponent = weights.get_fast_exponents(program_length, step_count, phases)
    yield weights.state_fast_weight_equals_closed_form.use(program_length, step_count, phases)
    yield weights.state_power_of_two_is_positive_and_increasing.use(precision - phases, exponent)
    yield weights.state_power_of_two_is_positive_and_increasing.use(remainder_exponent, -phases)


@lemma(
    checking.Deduce(
        _EVERY_PHASE_COUNT, **make_integers("x program phases precision depth"), eps=Real()
    )
)
def state_fast_rule_stops(
    x: Any, program: Any, phases: Any, precision: Any, depth: Any, eps: Any, *, tail_factor: int = 1
) -> ProofLines:
    """If 2^−j ≤ ε for j = `precision` ≥ 1, and p = `program` has fewer than `depth` bits and
    computes x, the stopping rule for S_Fast, summed over programs of fewer than `depth` bits, holds
    after any `phases` ≥ i(p) + |p| + j − 1.

    Near miss: `tail_factor` multiplies the tail bound.
    """
    weight = programs.get_prior_weight(SFast, phases)
    partial_sum = weight.get_mass(x, depth)
    computation = programs.get_computation(x, program)
    tail = steps.compute_fast_tail(phases)
    yield given(is_summed(x, program, depth), eps > 0, eps * two_to(precision) >= 1)
    yield _assume_stopping_phase(*computation, phases, precision)
    yield holds(may_stop(partial_sum, tail_factor * tail, eps), "the rule stops")
    yield state_mass_is_at_least_any_program_term.use(weight.id, x, program, depth)
    yield from prove_decreasing(SFast, phases)
    yield state_late_phase_weight_reaches_tail_multiple.use(*computation, phases, precision)
    yield weights.get_power.unfold(-phases)
    yield weights.get_power.unfold(precision - phases)
    yield state_small_tail_implies_stopping.use(partial_sum, tail, two_to(precision), eps)


@lemma(checking.Deduce(_EVERY_PHASE_COUNT, **make_integers("x phases depth"), eps=Real()))
def state_fast_stopping_bounds_relative_error(
    x: Any, phases: Any, depth: Any, eps: Any, *, eps_factor: Q = ONE
) -> ProofLines:
    """For 0 < ε < 1: if the stopping rule holds after k = `phases` phases, or 2^−k ≤ ε·S_Fast(x),
    then (1 − ε)·S_Fast(x) ≤ S_Fast^k(x) ≤ S_Fast(x), both summed over programs of fewer than
    `depth` bits.

    Near miss: `eps_factor` multiplies ε in the conclusion.
    """
    limit_mass = S_FAST.get_mass(x, depth)
    partial_sum = programs.get_prior_weight(SFast, phases).get_mass(x, depth)
    tail = steps.compute_fast_tail(phases)
    is_accurate = (limit_mass - partial_sum <= eps_factor * eps * limit_mass) & (
        partial_sum <= limit_mass
    )
    yield given(eps > 0, eps < 1, may_stop(partial_sum, tail, eps) | (tail <= eps * limit_mass))
    yield holds(is_accurate, "(1 − ε)·S_Fast ≤ S_Fast^k ≤ S_Fast")
    yield state_fast_tail_decays_exponentially.use(x, phases, depth)


def is_tau(value: Any, phases: Any) -> Any:
    """Return whether `value` is τ(k) for k = `phases`: the minimum t with t·2^t > 2^k."""
    is_minimal = checking.negation(steps.can_miss_time(value - 1, phases))
    return (value >= 1) & steps.can_miss_time(value, phases) & is_minimal


@lemma(programs.make_term_route("phases tau"))
def state_missed_computation_takes_at_least_tau(
    program_length: Any, step_count: Any, phases: Any, tau: Any
) -> ProofLines:
    """A computation with t ≥ |p| that k = `phases` ≥ 1 phases miss has t ≥ τ(k) = `tau`."""
    is_found = weights.get_phase(program_length, step_count) <= phases
    yield given(program_length >= 0, step_count >= 1, step_count >= program_length)
    yield given(phases >= 1, is_tau(tau, phases))
    yield holds(is_found | (step_count >= tau), "t ≥ τ(k)")
    yield weights.get_phase.unfold(program_length, step_count)
    yield state_step_limit_is_equivalent_to_cost_limit.use(program_length, step_count, phases)


@lemma(programs.make_term_route("phases tau"))
def state_inverse_tau_bounds_kt_tail_term(
    program_length: Any, step_count: Any, phases: Any, tau: Any
) -> ProofLines:
    """For a computation with t ≥ |p|, the phases after k = `phases` ≥ 1 add to its weight in S_Kt
    at most 1/τ(k) times its weight in M, where τ(k) = `tau`.
    """
    computation = program_length, step_count
    compared_weights = S_KT, programs.get_prior_weight(SKt, phases)
    limit_term, partial_term = (weight.get_term(*computation) for weight in compared_weights)
    solomonoff_term = SOLOMONOFF.get_term(*computation)
    yield given(program_length >= 0, step_count >= 1, step_count >= program_length)
    yield given(phases >= 1, is_tau(tau, phases))
    yield le(tau * limit_term, tau * partial_term + solomonoff_term, "τ(k)·(its tail) ≤ 2^−|p|")
    yield state_missed_computation_takes_at_least_tau.use(*computation, phases, tau)
    yield state_min_time_bounds_speed_weight.use(*computation, tau, SKt)
    for prior in (SKt, M):
        yield weights.state_partial_weight_is_zero_or_near_limit.use(*computation, phases, prior)


@lemma(checking.Deduce("every number of phases", **make_integers("phases tau")))
def state_tau_grows_at_least_linearly(phases: Any, tau: Any) -> ProofLines:
    """τ(k) ≥ (k + 2)/2, for k = `phases` ≥ 1 and τ(k) = `tau`."""
    yield given(phases >= 1, is_tau(tau, phases))
    yield ge(2 * tau, phases + 2, "2·τ(k) ≥ k + 2")
    yield state_power_of_two_is_at_least_twice_exponent.use(tau)


@lemma(checking.Induct("every n", checking.Integers("n", start=1), n=Int()))
def state_power_of_two_is_at_least_twice_exponent(n: Any) -> ProofLines:
    """2^(n−1) ≥ n for each integer `n` ≥ 1."""
    yield given(n >= 1)
    yield ge(two_to(n - 1), n, "2^(n−1) ≥ n")


@lemma(checking.Deduce(programs.ALL_REALS, **make_reals("phases tau limit_mass partial_sum eps")))
def state_tau_growth_implies_error_bounds(
    phases: Any, tau: Any, limit_mass: Any, partial_sum: Any, eps: Any
) -> ProofLines:
    """If τ·(S − S^k) ≤ 1 and 2τ ≥ k + 2, then S − S^k ≤ 1/τ ≤ 2/(k + 2), and S − S^k ≤ ε·S if
    (k + 1)·ε·S ≥ 2. S is `limit_mass`, S^k is `partial_sum`, and k is `phases` ≥ 1.
    """
    yield given(phases >= 1, 2 * tau >= phases + 2, tau * limit_mass <= tau * partial_sum + 1)
    yield from _assert_kt_tail(phases, tau, limit_mass - partial_sum, eps * limit_mass)


def _assert_kt_tail(
    phases: Any, tau: Any, tail: Any, tolerance: Any, phase_offset: int = 2
) -> Iterator[checking.Conclusion]:
    """Yield `tail` ≤ 1/`tau` ≤ 2/(k + `phase_offset`) for k = `phases`, and that
    `tail` ≤ `tolerance` if (k + 1)·`tolerance` ≥ 2.
    """
    bound = steps.compute_kt_tail(tau)
    yield le(tail, bound, "S_Kt − S_Kt^k ≤ 1/τ(k)")
    yield le((phases + phase_offset) * bound, 2, "1/τ(k) ≤ 2/(k + 2)")
    yield when((phases + 1) * tolerance >= 2, le(tail, tolerance, "the relative error ≤ ε"))


@lemma(checking.Deduce(_EVERY_PHASE_COUNT, **make_integers("x phases tau depth"), eps=Real()))
def state_kt_tail_is_at_most_inverse_tau(
    x: Any, phases: Any, tau: Any, depth: Any, eps: Any, *, phase_offset: int = 2
) -> ProofLines:
    """S_Kt(x) − S_Kt^k(x) ≤ 1/τ(k) ≤ 2/(k + 2), for k = `phases` ≥ 1 and sums over programs of
    fewer than `depth` bits. τ(k) = `tau` is the least t with t·2^t > 2^k. The relative error is at
    most ε if k + 1 ≥ 2/(ε·S_Kt(x)).

    Proof: a missed computation has t·2^t ≥ t·2^|p| > 2^k, so t ≥ τ(k), and t ≤ 2^(t−1) gives
    2·τ(k) ≥ k + 2.

    Near miss: `phase_offset` replaces the 2 in k + 2.
    """
    partial_weight = programs.get_prior_weight(SKt, phases)
    limit_mass, partial_sum = S_KT.get_mass(x, depth), partial_weight.get_mass(x, depth)
    yield given(phases >= 1, is_tau(tau, phases))
    yield from _assert_kt_tail(
        phases, tau, limit_mass - partial_sum, eps * limit_mass, phase_offset
    )
    prove_term = make_term_prover(state_inverse_tau_bounds_kt_tail_term, x, phases, tau)
    terms = [(-tau, S_KT), (tau, partial_weight), (1, SOLOMONOFF)]
    yield from prove_sum_comparison(x, depth, terms, prove_term)
    yield state_solomonoff_mass_is_in_unit_interval.use(x, depth)
    yield state_tau_grows_at_least_linearly.use(phases, tau)
    yield state_tau_growth_implies_error_bounds.use(phases, tau, limit_mass, partial_sum, eps)


@lemma(programs.make_term_route("phases later_phases", prior=weights.ANY_PRIOR))
def state_weight_is_nondecreasing_in_phases(
    program_length: Any, step_count: Any, phases: Any, later_phases: Any, prior: type[Prior]
) -> ProofLines:
    """A computation's weight in `prior` after `phases` is at most that after
    `later_phases` ≥ `phases`, which is at most its limit. In M it equals its limit once the
    computation is found.
    """
    computation = program_length, step_count
    compared_weights = [programs.get_prior_weight(prior, k) for k in (phases, later_phases, None)]
    earlier_term, later_term = (weight.get_term(*computation) for weight in compared_weights[:2])
    limit_term = compared_weights[2].get_term(*computation)
    yield given(program_length >= 0, step_count >= 1, phases <= later_phases)
    yield holds(
        (earlier_term <= later_term) & (later_term <= limit_term),
        "the weight grows towards its limit",
    )
    if prior is M:
        yield when(
            first_phase(*computation) <= later_phases, eq(later_term, limit_term, "M's is complete")
        )
    for weight in compared_weights:
        yield weight.unfold(*computation)


@checking.for_all("program")
def is_search_complete(x: Any, phases: Any, program: Any) -> Any:
    """Return whether `phases` phases find `program`, if it computes `x`."""
    is_found = first_phase(*programs.get_computation(x, program)) <= phases
    return checking.implies(programs.is_computation(x, program), is_found)


@lemma(
    checking.Deduce(
        _EVERY_PHASE_COUNT, prior=weights.ANY_PRIOR, **make_integers("x phases later_phases depth")
    )
)
def state_mass_is_nondecreasing_in_phases(
    prior: type[Prior],
    x: Any,
    phases: Any,
    later_phases: Any,
    depth: Any,
    *,
    relation: checking.Relation = le,
) -> ProofLines:
    """The mass of x in each `prior` of M, S_Fast and S_Kt, summed over programs of fewer than
    `depth` bits, does not decrease from `phases` to `later_phases` ≥ `phases` phases, and never
    exceeds its limit. M equals its limit once every computation is found.

    Proof: compare the sums term by term.

    Near miss: `relation` replaces the ≤ between the two partial sums.
    """
    earlier_weight, later_weight = (
        programs.get_prior_weight(prior, k) for k in (phases, later_phases)
    )
    limit_weight = programs.get_prior_weight(prior)
    is_complete = is_search_complete(x, later_phases) if prior is M else False
    later_mass, limit_mass = later_weight.get_mass(x, depth), limit_weight.get_mass(x, depth)
    is_exact_if_complete = checking.implies(is_complete, later_mass == limit_mass)
    is_bounded = (later_mass <= limit_mass) & is_exact_if_complete
    yield given(phases <= later_phases)
    yield relation(earlier_weight.get_mass(x, depth), later_mass, "P(x) before and after")
    yield holds(is_bounded, "P(x) against its limit")

    def prove_term(program: Any) -> Iterator[checking.Hint]:
        """Yield the hints that the term of `program` grows towards its limit."""
        yield state_weight_is_nondecreasing_in_phases.use(
            *programs.get_computation(x, program), phases, later_phases, prior
        )
        if prior is M:
            yield is_search_complete.instantiate(x, later_phases, program)

    yield from prove_sum_comparison(x, depth, [(1, later_weight), (-1, earlier_weight)], prove_term)
    yield from prove_sum_comparison(
        x, depth, [(1, limit_weight), (-1, later_weight)], prove_term, is_zero=is_complete
    )


@lemma(checking.Deduce(programs.ALL_REALS, **make_reals("phases tau cost weight partial_sum eps")))
def state_phase_threshold_implies_stopping(
    phases: Any, tau: Any, cost: Any, weight: Any, partial_sum: Any, eps: Any
) -> ProofLines:
    """If k + 1 > 2·`cost`/ε for k = `phases` ≥ 1, 0 < ε < 1 and `cost` > 0, and
    τ(k) = `tau` ≥ (k + 2)/2, then `cost` < k + 1, and the stopping rule holds for any
    `partial_sum` ≥ `weight` ≥ 1/`cost`.
    """
    yield given(phases >= 1, 2 * tau >= phases + 2, eps > 0, eps < 1, cost > 0, cost * weight >= 1)
    yield given((phases + 1) * eps > 2 * cost)
    yield lt(cost, phases + 1, "the cost < k + 1")
    can_stop = may_stop(partial_sum, steps.compute_kt_tail(tau), eps)
    yield holds(checking.implies(partial_sum >= weight, can_stop), "the rule stops")


@lemma(
    checking.Deduce(_EVERY_PHASE_COUNT, **make_integers("x program phases tau depth"), eps=Real())
)
def state_kt_rule_stops(
    x: Any, program: Any, phases: Any, tau: Any, depth: Any, eps: Any, *, eps_factor: Q = ONE
) -> ProofLines:
    """If p = `program` has fewer than `depth` bits and computes x at time t, and 0 < ε < 1, the
    stopping rule for S_Kt holds after any k = `phases` ≥ ⌊2^(|p|+1)·t/ε⌋. Whenever it holds,
    (1 − ε)·S_Kt(x) ≤ S_Kt^k(x) ≤ S_Kt(x). `tau` is τ(k), and the sums are over programs of fewer
    than `depth` bits.

    Proof: the weight of p alone satisfies the rule, and equation 5.5 bounds the error.

    Near miss: `eps_factor` multiplies ε in (1 − ε)·S_Kt(x).
    """
    weight = programs.get_prior_weight(SKt, phases)
    limit_mass, partial_sum = S_KT.get_mass(x, depth), weight.get_mass(x, depth)
    computation = programs.get_computation(x, program)
    cost = weights.compute_cost(SKt, *computation)
    can_stop = may_stop(partial_sum, steps.compute_kt_tail(tau), eps)
    has_enough_phases = is_summed(x, program, depth) & ((phases + 1) * eps > 2 * cost)
    is_accurate = (limit_mass - partial_sum <= eps_factor * eps * limit_mass) & (
        partial_sum <= limit_mass
    )
    yield given(eps > 0, eps < 1, phases >= 1, is_tau(tau, phases))
    yield holds(checking.implies(can_stop, is_accurate), "(1 − ε)·S_Kt ≤ S_Kt^k ≤ S_Kt")
    yield when(has_enough_phases, holds(can_stop, "the rule stops"))
    yield state_kt_tail_is_at_most_inverse_tau.use(x, phases, tau, depth, eps)
    yield state_mass_is_nondecreasing_in_phases.use(SKt, x, phases, phases, depth)
    yield state_tau_grows_at_least_linearly.use(phases, tau)
    yield state_low_cost_computation_has_full_weight.use(*computation, phases)
    yield state_mass_is_at_least_any_program_term.use(weight.id, x, program, depth)
    yield from prove_decreasing(SKt, phases)
    yield weights.state_weight_is_at_least_inverse_cost.use(*computation, SKt)
    yield state_phase_threshold_implies_stopping.use(
        phases, tau, cost, SKt.weight(*computation), partial_sum, eps
    )


@lemma(programs.make_term_route("phases"))
def state_low_cost_computation_has_full_weight(
    program_length: Any, step_count: Any, phases: Any
) -> ProofLines:
    """After k = `phases` ≥ 1 phases, a computation with 2^|p|·t ≤ k + 1 has its full S_Kt
    weight.
    """
    computation = program_length, step_count
    weight = programs.get_prior_weight(SKt, phases)
    yield given(program_length >= 0, step_count >= 1, phases >= 1)
    yield given(weights.compute_cost(SKt, *computation) <= phases + 1)
    yield eq(weight.get_term(*computation), SKt.weight(*computation), "the weight after k phases")
    yield state_power_of_two_is_at_least_twice_exponent.use(phases + 1)
    yield state_step_limit_is_equivalent_to_cost_limit.use(*computation, phases)
    yield weight.unfold(*computation)
