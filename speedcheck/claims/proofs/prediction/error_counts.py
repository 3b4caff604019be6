"""Error counts on one sequence (Corollary 4.5, Lemma 5.4 and Theorem 5.3)."""

from typing import Any

from speedcheck import checking
from speedcheck.checking import Bool, Int, ProofLines, Real, eq, given, holds, implies, le, lemma
from speedcheck.claims.proofs.prediction import programs
from speedcheck.claims.proofs.prediction.programs import EMPTY, ROOT
from speedcheck.claims.proofs.prediction.semimeasures import (
    is_decreasing,
    prove_decreasing,
    state_decreasing_weight_sums_to_semimeasure,
    state_mass_is_at_least_any_program_term,
)
from speedcheck.claims.proofs.prediction.strings import get_mass, get_next_masses, is_semimeasure
from speedcheck.claims.proofs.prediction.sums import is_summed
from speedcheck.claims.proofs.prediction.weights import (
    compute_cost,
    get_phase,
    state_partial_weight_is_zero_or_near_limit,
    state_weight_is_at_least_inverse_cost,
)
from speedcheck.claims.proofs.templates import make_integers, make_reals
from speedcheck.model import Prior, Q, SFast, SKt, select, steps
from speedcheck.model.exact import ONE, ZERO
from speedcheck.model.prediction import ZERO_ONE

_EVERY_SEQUENCE = "every sequence and length, any ρ and ε, either rule for ties"


@checking.define(Real(), base=Real(), exponent=Real())
def raise_to_power(base: Any, exponent: Any) -> Any:
    """Return `base` to the power of the nonnegative integer `exponent`."""
    return select(exponent <= 0, ONE, base * raise_to_power(base, exponent - 1))


@checking.define(Real(), mass_0=Real(), mass_1=Real(), is_bit_one=Bool())
def compute_step_error(mass_0: Any, mass_1: Any, tie: Any, is_bit_one: Any) -> Any:
    """Return 1 if the prediction from `mass_0` and `mass_1`, or `tie` if they are equal, differs
    from the actual bit, and otherwise 0. The actual bit is 1 if `is_bit_one`.
    """
    prediction = ZERO_ONE.best(mass_0, mass_1, tie)
    return select(is_bit_one, ZERO_ONE(1, prediction), ZERO_ONE(0, prediction))


def _get_prefix(sequence: Any, n: Any) -> Any:
    """Return the string of the first `n` bits of `sequence`."""
    return programs.append_bits(EMPTY, sequence, n)


def _get_step_error_arguments(estimate: Any, tie: Any, sequence: Any, n: Any) -> tuple[Any, ...]:
    """Return the arguments of `compute_step_error` for the `n`-th bit of `sequence`: the masses of
    0 and 1 in `estimate`, `tie`, and whether that bit is 1.
    """
    masses = get_next_masses(estimate, _get_prefix(sequence, n - 1))
    return *masses, tie, programs.is_one(sequence, n - 1)


@checking.define(Real())
def count_errors(estimate: Any, tie: Any, sequence: Any, n: Any) -> Any:
    """Return the number of errors in the first `n` bits of `sequence`, for the predictor that picks
    the bit with more mass in `estimate`, or `tie` if the masses are equal.
    """
    last_error = compute_step_error(*_get_step_error_arguments(estimate, tie, sequence, n))
    return select(n <= 0, ZERO, count_errors(estimate, tie, sequence, n - 1) + last_error)


def _is_within_relative_error(estimated_mass: Any, true_mass: Any, eps: Any) -> Any:
    """Return whether `estimated_mass` is within a relative error of `eps` of `true_mass`."""
    return (estimated_mass >= (1 - eps) * true_mass) & (estimated_mass <= (1 + eps) * true_mass)


@checking.for_all("x", eps=Real())
def is_approximation(estimate: Any, rho: Any, eps: Any, x: Any) -> Any:
    """Return whether `estimate` is within a relative error of `eps` of `rho` at the string `x`."""
    return _is_within_relative_error(get_mass(estimate, x), get_mass(rho, x), eps)


def _assume_approximation(
    estimate: Any, rho: Any, eps: Any, base: Any, tie: Any
) -> checking.Premise:
    """Return the premise that `estimate` is within a relative error of `eps` in [0, 1) of a
    semimeasure `rho`, `base` = 2/(1 + `eps`), and `tie` is a bit.
    """
    is_tie_valid = (tie == 0) | (tie == 1)
    is_valid = is_semimeasure(rho) & is_approximation(estimate, rho, eps) & is_tie_valid
    return given(is_valid, eps >= 0, eps < 1, base * (1 + eps) == 2)


@lemma(
    checking.Deduce(
        programs.ALL_REALS,
        **make_reals(
            "eps base factor next_factor prefix_mass actual_mass opposite_mass"
            " actual_estimate opposite_estimate"
        ),
    )
)
def state_bit_preserves_error_invariant(
    eps: Any,
    base: Any,
    factor: Any,
    next_factor: Any,
    prefix_mass: Any,
    actual_mass: Any,
    opposite_mass: Any,
    actual_estimate: Any,
    opposite_estimate: Any,
) -> ProofLines:
    """One bit preserves the invariant `factor`·ρ(x) ≤ 1 for a semimeasure ρ and `factor` ≥ 0, so
    `next_factor`·ρ(xb) ≤ 1 and `next_factor` ≥ 0.

    `prefix_mass` is ρ(x), `actual_mass` is ρ(xb), and `opposite_mass` is ρ of the other extension.
    Each estimate has a relative error of at most `eps` < 1. `next_factor` is `factor`, or on a
    prediction error may be `factor` times `base` = 2/(1 + ε).
    """
    is_error = actual_estimate <= opposite_estimate
    yield given(eps >= 0, eps < 1, base * (1 + eps) == 2, factor >= 0, factor * prefix_mass <= 1)
    yield given(actual_mass >= 0, opposite_mass >= 0, actual_mass + opposite_mass <= prefix_mass)
    yield given(
        _is_within_relative_error(actual_estimate, actual_mass, eps),
        _is_within_relative_error(opposite_estimate, opposite_mass, eps),
    )
    is_valid_update = (next_factor == factor) | is_error & (next_factor == base * factor)
    yield given(is_valid_update)
    yield holds(
        (next_factor * actual_mass <= 1) & (next_factor >= 0), "the invariant after the bit"
    )


_APPROXIMATION_TEMPLATES = {**make_integers("estimate rho"), **make_reals("eps base"), "tie": Int()}


@lemma(
    checking.Induct(
        _EVERY_SEQUENCE, checking.Integers("n"), **_APPROXIMATION_TEMPLATES, sequence=Int(), n=Int()
    )
)
def state_mass_bounds_error_count(
    estimate: Any, rho: Any, eps: Any, base: Any, tie: Any, sequence: Any, n: Any, *, bound: Q = ONE
) -> ProofLines:
    """(2/(1 + ε))^errors·ρ(x) ≤ 1, where x is the first `n` bits of `sequence`, and the errors are
    those of predicting x by `estimate`, an ε-approximation of the semimeasure ρ with 0 ≤ ε < 1.
    `base` is 2/(1 + ε), and `tie` is the prediction on a tie. The error count and its power are
    nonnegative.

    Proof: induct over the bits. Each error multiplies ρ by at most (1 + ε)/2.

    Near miss: `bound` replaces the 1 on the right side.
    """
    error_count = count_errors(estimate, tie, sequence, n)
    factor = raise_to_power(base, error_count)
    is_bounded = factor * get_mass(rho, _get_prefix(sequence, n)) <= bound
    yield _assume_approximation(estimate, rho, eps, base, tie)
    yield holds(is_bounded & (error_count >= 0) & (factor >= 0), "(2/(1 + ε))^errors·ρ(x) ≤ 1")
    x = _get_prefix(sequence, n - 1)
    yield programs.append_bits.unfold(EMPTY, sequence, n)
    yield count_errors.unfold(estimate, tie, sequence, n)
    yield compute_step_error.unfold(*_get_step_error_arguments(estimate, tie, sequence, n))
    yield raise_to_power.unfold(base, error_count)
    yield is_semimeasure.instantiate(rho, x)
    previous_factor = raise_to_power(base, count_errors(estimate, tie, sequence, n - 1))
    for bit in (0, 1):
        extensions = programs.append_bit(x, bit), programs.append_bit(x, 1 - bit)
        masses = [get_mass(nu, y) for nu in (rho, estimate) for y in extensions]
        yield is_approximation.instantiate(estimate, rho, eps, extensions[0])
        yield state_bit_preserves_error_invariant.use(
            eps, base, previous_factor, factor, get_mass(rho, x), *masses
        )


@checking.for_all("index")
def is_adversarial(sequence: Any, estimate: Any, index: Any) -> Any:
    """Return whether the bit of `sequence` at `index` is the adversarial bit for `estimate`."""
    masses = get_next_masses(estimate, _get_prefix(sequence, index))
    return implies(
        index >= 0, programs.is_one(sequence, index) == (steps.select_adversarial_bit(*masses) == 1)
    )


@lemma(
    checking.Induct(_EVERY_SEQUENCE, checking.Integers("n"), **make_integers("estimate sequence n"))
)
def state_adversary_makes_every_prediction_wrong(
    estimate: Any, sequence: Any, n: Any
) -> ProofLines:
    """If `sequence` is adversarial for `estimate`, then predicting by `estimate`, with ties broken
    towards 0, makes `n` errors in its first `n` bits.
    """
    yield given(is_adversarial(sequence, estimate), n >= 0)
    yield eq(count_errors(estimate, 0, sequence, n), n, "the number of errors")
    yield is_adversarial.instantiate(sequence, estimate, n - 1)
    yield count_errors.unfold(estimate, 0, sequence, n)
    yield compute_step_error.unfold(*_get_step_error_arguments(estimate, 0, sequence, n))


@lemma(
    checking.Deduce(
        "every length, any ρ and ε",
        **make_integers("estimate rho sequence n"),
        **make_reals("eps base"),
    )
)
def state_adversary_mass_decays_exponentially(
    estimate: Any, rho: Any, sequence: Any, n: Any, eps: Any, base: Any, *, bound: Q = ONE
) -> ProofLines:
    """If z = `sequence` is adversarial for `estimate`, an ε-approximation of the semimeasure ρ with
    0 ≤ ε < 1, then `estimate` makes `n` errors on z_1:n if ties go to 0, and c^n·ρ(z_1:n) ≤ 1 for
    c = `base` = 2/(1 + ε).

    Proof: apply Lemma 5.4.

    Near miss: `bound` replaces the 1 on the right side.
    """
    yield _assume_approximation(estimate, rho, eps, base, 0)
    yield given(is_adversarial(sequence, estimate), n >= 0)
    yield eq(count_errors(estimate, 0, sequence, n), n, "the number of errors")
    yield le(
        raise_to_power(base, n) * get_mass(rho, _get_prefix(sequence, n)),
        bound,
        "(2/(1 + ε))^n·ρ(z)",
    )
    yield state_adversary_makes_every_prediction_wrong.use(estimate, sequence, n)
    yield state_mass_bounds_error_count.use(estimate, rho, eps, base, 0, sequence, n)


@checking.for_all("x")
def is_prior(rho: Any, weight: Any, depth: Any, x: Any) -> Any:
    """Return whether `rho`(`x`) is the sum of `weight` over programs of fewer than `depth` bits."""
    return get_mass(rho, x) == programs.sum_subtree(weight, x, ROOT, depth)


@lemma(
    checking.Deduce(
        programs.EVERY_MACHINE, **make_integers("rho weight depth tie sequence n program")
    )
)
def state_program_weight_bounds_error_count(
    rho: Any, weight: Any, depth: Any, tie: Any, sequence: Any, n: Any, program: Any
) -> ProofLines:
    """If `rho` is the sum of a decreasing `weight` ≤ 1 over programs of fewer than `depth` bits,
    and one such `program` computes the first `n` bits of `sequence` with the weight w, then Λ_ρ's
    errors on those bits satisfy 2^errors·w ≤ 1. `tie` is the prediction on a tie.
    """
    x = _get_prefix(sequence, n)
    factor = raise_to_power(2, count_errors(rho, tie, sequence, n))
    yield given(
        is_prior(rho, weight, depth),
        is_decreasing(weight),
        programs.evaluate_weight(weight, 0, 1) <= 1,
    )
    yield given(
        programs.has_ordered_output(),
        depth >= 1,
        is_summed(x, program, depth),
        (tie == 0) | (tie == 1),
    )
    yield holds(
        (factor >= 0) & (factor * programs.get_term(weight, x, program) <= 1), "2^errors·w ≤ 1"
    )
    yield is_approximation.generalize(rho, rho, 0)
    yield is_semimeasure.generalize(rho)
    [witness] = is_semimeasure.get_witness(rho)
    yield state_decreasing_weight_sums_to_semimeasure.use(weight, witness, depth)
    for y in (EMPTY, x, witness, programs.append_bit(witness, 0), programs.append_bit(witness, 1)):
        yield is_prior.instantiate(rho, weight, depth, y)
    yield state_mass_is_at_least_any_program_term.use(weight, x, program, depth)
    yield state_mass_bounds_error_count.use(rho, rho, 0, 2, tie, sequence, n)


_PRIOR_CHOICES = {"prior": checking.Choice(SFast, SKt), "is_limit": checking.Choice(True, False)}


@lemma(checking.Deduce(programs.ALL_REALS, **make_reals("factor weight cost bound")))
def state_weight_bound_implies_cost_bound(
    factor: Any, weight: Any, cost: Any, bound: Any
) -> ProofLines:
    """If `factor` and `cost` are nonnegative, `factor`·`weight` ≤ `bound` and `cost`·`weight` ≥ 1,
    then `factor` ≤ `bound`·`cost`.
    """
    yield given(factor >= 0, cost >= 0, factor * weight <= bound, cost * weight >= 1)
    yield le(factor, bound * cost, "the factor against the cost")


@lemma(
    checking.Deduce(
        f"every sequence on {programs.EVERY_MACHINE}, with any number of phases or with all",
        **_PRIOR_CHOICES,
        **make_integers("phases rho depth tie sequence n program"),
    )
)
def state_program_cost_bounds_error_count(
    prior: type[Prior],
    is_limit: bool,
    phases: Any,
    rho: Any,
    depth: Any,
    tie: Any,
    sequence: Any,
    n: Any,
    program: Any,
    *,
    error_factor: int = 1,
) -> ProofLines:
    """If a `program` of fewer than `depth` bits computes the first `n` bits of `sequence` at time
    t, then the errors of Λ_ρ on them satisfy 2^errors ≤ 2^|p|·t for S_Kt, and ≤ 4^|p|·t for S_Fast.

    `rho` is `prior` summed over programs of fewer than `depth` bits, in the limit if `is_limit`,
    and otherwise after `phases` phases that find p, which doubles the bound for S_Fast. `tie` is
    the prediction on a tie.

    Proof: each error at least halves ρ, which is at least the weight of p.

    Near miss: `error_factor` multiplies the left side.
    """
    phase_count = None if is_limit else phases
    weight = programs.get_prior_weight(prior, phase_count)
    x = _get_prefix(sequence, n)
    computation = programs.get_computation(x, program)
    factor = raise_to_power(2, count_errors(rho, tie, sequence, n))
    cost = compute_cost(prior, *computation)
    partial_sum_factor = 2 if prior is SFast and not is_limit else 1
    yield given(
        is_prior(rho, weight.id, depth), programs.has_ordered_output(), (tie == 0) | (tie == 1)
    )
    yield given(depth >= 1, is_summed(x, program, depth))
    yield given(True if is_limit else get_phase(*computation) <= phases)
    yield le(error_factor * factor, partial_sum_factor * cost, "2^errors ≤ the cost")
    yield from prove_decreasing(prior, phase_count)
    yield weight.unfold(0, 1)
    yield state_program_weight_bounds_error_count.use(
        rho, weight.id, depth, tie, sequence, n, program
    )
    yield state_partial_weight_is_zero_or_near_limit.use(*computation, phases, prior)
    yield programs.get_prior_weight(prior).unfold(*computation)
    yield state_weight_is_at_least_inverse_cost.use(*computation, prior)
    yield state_weight_bound_implies_cost_bound.use(
        factor, prior.weight(*computation), cost, partial_sum_factor
    )
