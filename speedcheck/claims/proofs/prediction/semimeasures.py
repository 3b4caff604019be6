"""Kraft's inequality, and that the priors are semimeasures (Definitions 2.5, 2.6 and 3.1)."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from speedcheck import checking
from speedcheck.checking import ProofLines, eq, ge, given, holds, implies, le, lemma, when
from speedcheck.claims.proofs.prediction import programs, weights
from speedcheck.claims.proofs.prediction.programs import EMPTY, ROOT, SOLOMONOFF
from speedcheck.claims.proofs.prediction.sums import (
    is_combination_nonnegative,
    is_summed,
    state_nonnegative_terms_have_nonnegative_sum,
)
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model import M, Prior, SFast, select
from speedcheck.model.exact import ZERO


def _assert_decreasing(
    weight: Any, program_length: Any, step_count: Any, later_time: Any
) -> Iterator[checking.Conclusion]:
    """Yield that `weight` is nonnegative at `program_length` and `step_count`, is no larger at
    `later_time`, and is at most half as large for one more bit.
    """
    value = programs.evaluate_weight(weight, program_length, step_count)
    yield ge(value, 0, "the weight ≥ 0")
    yield le(
        programs.evaluate_weight(weight, program_length, later_time),
        value,
        "the weight does not grow with time",
    )
    yield le(
        2 * programs.evaluate_weight(weight, program_length + 1, step_count),
        value,
        "each bit halves the weight",
    )


@checking.for_all("program_length", "step_count", "later_time")
def is_decreasing(weight: Any, program_length: Any, step_count: Any, later_time: Any) -> Any:
    """Return whether `weight` is nonnegative at `program_length` and `step_count`, is no larger at
    `later_time` ≥ `step_count`, and is at most half as large for one more bit.
    """
    conclusions = _assert_decreasing(weight, program_length, step_count, later_time)
    is_valid = (program_length >= 0) & (step_count >= 1) & (later_time >= step_count)
    return implies(is_valid, checking.established(conclusions))


@lemma(programs.make_term_route("later_time", prior=weights.ANY_PRIOR))
def state_limit_weight_is_decreasing(
    program_length: Any, step_count: Any, later_time: Any, prior: type[Prior]
) -> ProofLines:
    """In the limit, a computation's weight in `prior` is nonnegative, is no larger at
    `later_time` ≥ `step_count`, and is at most half as large for one more bit.
    """
    weight = programs.get_prior_weight(prior)
    computation = program_length, step_count
    yield given(program_length >= 0, step_count >= 1, later_time >= step_count)
    yield from _assert_decreasing(weight.id, *computation, later_time)
    for each_computation in _list_computations(*computation, later_time):
        if prior is SFast:
            exponents = (
                weights.get_fast_exponents(*pair, 0)[0] for pair in (each_computation, computation)
            )
            yield weights.state_fast_weight_equals_closed_form.use(*each_computation, 0)
            yield weights.state_first_phase_is_nondecreasing.use(*computation, *each_computation)
            yield weights.state_power_of_two_is_positive_and_increasing.use(*exponents)
        else:
            yield weight.unfold(*each_computation)


def _list_computations(
    program_length: Any, step_count: Any, later_time: Any
) -> list[tuple[Any, Any]]:
    """Return the lengths and times that `_assert_decreasing` compares for these arguments."""
    return [
        (program_length, step_count),
        (program_length, later_time),
        (program_length + 1, step_count),
    ]


@lemma(programs.make_term_route("later_time phases", prior=weights.ANY_PRIOR))
def state_partial_weight_is_decreasing(
    program_length: Any, step_count: Any, later_time: Any, phases: Any, prior: type[Prior]
) -> ProofLines:
    """After `phases` phases, a computation's weight in `prior` is nonnegative, is no larger at
    `later_time` ≥ `step_count`, and is at most half as large for one more bit.
    """
    computation = program_length, step_count
    yield given(program_length >= 0, step_count >= 1, later_time >= step_count)
    yield from _assert_decreasing(
        programs.get_prior_weight(prior, phases).id, *computation, later_time
    )
    yield state_limit_weight_is_decreasing.use(*computation, later_time, prior)
    for each_computation in _list_computations(*computation, later_time):
        yield weights.state_partial_weight_is_zero_or_near_limit.use(
            *each_computation, phases, prior
        )
        yield weights.state_first_phase_is_nondecreasing.use(*computation, *each_computation)
        if prior is SFast:
            yield weights.state_fast_weight_equals_closed_form.use(*each_computation, phases)
    if prior is SFast:
        _, exponent = weights.get_fast_exponents(*computation, phases)
        yield weights.state_power_of_two_is_positive_and_increasing.use(exponent - 1, exponent)


def prove_decreasing(prior: type[Prior], phases: Any = None) -> Iterator[checking.Hint]:
    """Yield the hints that `prior`'s weight is decreasing after `phases`, or in the limit if
    None.
    """
    weight = programs.get_prior_weight(prior, phases).id
    yield is_decreasing.generalize(weight)
    witness = is_decreasing.get_witness(weight)
    if phases is None:
        yield state_limit_weight_is_decreasing.use(*witness, prior)
    else:
        yield state_partial_weight_is_decreasing.use(*witness, phases, prior)


@lemma(programs.make_program_induction(**make_integers("weight x witness")))
def state_subtree_mass_is_at_most_root_weight(
    weight: Any, x: Any, witness: Any, program: Any, depth: Any
) -> ProofLines:
    """The mass of `x` in the `depth` levels from `program`, under a decreasing `weight`, lies
    between 0 and the weight of `program` at time 1. If the parent of `program` prints `x`, the mass
    is 0, and the parent of each program `witness` in the subtree prints `x` too.
    """
    mass = programs.sum_subtree(weight, x, program, depth)
    bound = select(
        programs.had_output(x, program),
        ZERO,
        programs.evaluate_weight(weight, programs.get_length(program), 1),
    )
    is_descendant = programs.is_in_subtree(witness, program, depth)
    is_below_output = programs.had_output(x, program) & is_descendant
    yield given(is_decreasing(weight))
    yield holds((mass >= 0) & (mass <= bound), "0 ≤ the mass ≤ the root's weight")
    yield when(is_below_output, holds(programs.had_output(x, witness), "the output persists"))
    yield programs.sum_subtree.unfold(weight, x, program, depth)
    yield programs.is_in_subtree.unfold(witness, program, depth)
    yield is_decreasing.instantiate(
        weight, programs.get_length(program), 1, programs.get_time(x, program)
    )
    yield is_decreasing.instantiate(
        weight, *programs.get_computation(x, program), programs.get_time(x, program)
    )


@lemma(programs.make_program_induction(**make_integers("weight x")))
def state_subtree_mass_bounds_extension_masses(
    weight: Any, x: Any, program: Any, depth: Any
) -> ProofLines:
    """In the `depth` levels from `program`, P(x0) + P(x1) ≤ P(x), where P sums a decreasing
    `weight`. If the parent of `program` prints x but no further bit, the bound also includes the
    weight of `program` at the time of x.
    """
    x0, x1 = programs.append_bit(x, 0), programs.append_bit(x, 1)
    mass = programs.sum_subtree(weight, x, program, depth)
    mass_0, mass_1 = (programs.sum_subtree(weight, y, program, depth) for y in (x0, x1))
    had_next_bit = programs.had_output(x0, program) | programs.had_output(x1, program)
    is_pending = programs.had_output(x, program) & checking.negation(had_next_bit)
    bound = mass + select(is_pending, programs.get_term(weight, x, program), ZERO)
    yield given(is_decreasing(weight), programs.has_ordered_output())
    yield le(mass_0 + mass_1, bound, "P(x0) + P(x1) ≤ P(x)")
    yield programs.has_ordered_output.instantiate(x, program)
    yield programs.has_ordered_output.instantiate(x, programs.get_parent(program))
    for y in (x, x0, x1):
        yield programs.sum_subtree.unfold(weight, y, program, depth)
        yield is_decreasing.instantiate(
            weight, *programs.get_computation(x, program), programs.get_time(y, program)
        )


@lemma(checking.Deduce(programs.EVERY_MACHINE, **make_integers("weight x depth")))
def state_decreasing_weight_sums_to_semimeasure(weight: Any, x: Any, depth: Any) -> ProofLines:
    """The sum P of a decreasing `weight` over programs of fewer than `depth` ≥ 1 bits satisfies
    P(x) ≥ 0 and P(x0) + P(x1) ≤ P(x), and P(ε) is the weight of the empty program at time 1.
    """
    mass = programs.sum_subtree(weight, x, ROOT, depth)
    mass_0, mass_1 = (
        programs.sum_subtree(weight, programs.append_bit(x, bit), ROOT, depth) for bit in (0, 1)
    )
    root_mass = programs.sum_subtree(weight, EMPTY, ROOT, depth)
    laws = [mass >= 0, mass_0 + mass_1 <= mass, root_mass == programs.evaluate_weight(weight, 0, 1)]
    yield given(is_decreasing(weight), programs.has_ordered_output(), depth >= 1)
    yield holds(checking.all_of(laws), "the sums are a semimeasure")
    yield state_subtree_mass_is_at_most_root_weight.use(weight, x, ROOT, ROOT, depth)
    yield state_subtree_mass_bounds_extension_masses.use(weight, x, ROOT, depth)
    yield programs.has_ordered_output.instantiate(x, ROOT)
    yield programs.sum_subtree.unfold(weight, EMPTY, ROOT, depth)
    for bit in (0, 1):
        yield state_subtree_mass_is_at_most_root_weight.use(
            weight, EMPTY, ROOT, programs.get_child(ROOT, bit), depth - 1
        )


def make_semimeasure_proof(prior: type[Prior]) -> checking.Lemma:
    """Return the lemma `state_prior_is_semimeasure` for `prior`."""
    scope = f"{prior.symbol} on {programs.EVERY_MACHINE}, with any number of phases or with all"
    route = checking.Deduce(scope, prior=prior, **make_integers("phases x depth"))
    return lemma(route)(state_prior_is_semimeasure)


def state_prior_is_semimeasure(
    prior: type[Prior],
    phases: Any,
    x: Any,
    depth: Any,
    *,
    root_relation: checking.Relation = le,
    extension_relation: checking.Relation = le,
) -> ProofLines:
    """The claim's `prior` P, summed over programs of fewer than `depth` ≥ 1 bits, satisfies
    P(x) ≥ 0 and P(x0) + P(x1) ≤ P(x). P(ε) = 1 in the limit, and P(ε) ≤ 1 after `phases` phases.

    Proof: induct over the tree of programs.

    Near miss: `extension_relation` replaces the first ≤, or `root_relation` the second.
    """
    yield given(programs.has_ordered_output(), depth >= 1)
    for phase_count, relation in ((None, eq), (phases, root_relation)):
        P = partial(programs.get_prior_weight(prior, phase_count).get_mass, depth=depth)
        extension_mass = P(programs.append_bit(x, 0)) + P(programs.append_bit(x, 1))
        yield ge(P(x), 0, "P(x) ≥ 0")
        yield extension_relation(extension_mass, P(x), "P(x0) + P(x1) against P(x)")
        yield relation(P(EMPTY), 1, "P(ε) against 1")
    for phase_count in (None, phases):
        weight = programs.get_prior_weight(prior, phase_count)
        yield from prove_decreasing(prior, phase_count)
        yield state_decreasing_weight_sums_to_semimeasure.use(weight.id, x, depth)
        yield weight.unfold(0, 1)


@lemma(checking.Deduce(programs.EVERY_MACHINE, **make_integers("x depth")))
def state_solomonoff_mass_is_in_unit_interval(x: Any, depth: Any) -> ProofLines:
    """0 ≤ M(`x`) ≤ 1, where M is summed over programs of fewer than `depth` bits."""
    mass = SOLOMONOFF.get_mass(x, depth)
    yield holds((mass >= 0) & (mass <= 1), "0 ≤ M(x) ≤ 1")
    yield from prove_decreasing(M)
    yield state_subtree_mass_is_at_most_root_weight.use(SOLOMONOFF.id, x, ROOT, ROOT, depth)
    yield SOLOMONOFF.unfold(0, 1)


@lemma(checking.Deduce(programs.EVERY_MACHINE, **make_integers("weight x program depth")))
def state_mass_is_at_least_any_program_term(
    weight: Any, x: Any, program: Any, depth: Any
) -> ProofLines:
    """The sum of a decreasing `weight` over the computations of `x` of fewer than `depth` bits is
    at least the term of any one `program` among them.
    """
    yield given(is_decreasing(weight), is_summed(x, program, depth))
    yield ge(
        programs.sum_subtree(weight, x, ROOT, depth),
        programs.get_term(weight, x, program),
        "P(x) ≥ a term",
    )
    combination = 1, weight, 0, weight, 0, weight  # 1·weight, padded to three terms
    is_zero = False
    arguments = *combination, x, is_zero
    [witness] = is_combination_nonnegative.get_witness(*arguments)
    yield is_decreasing.instantiate(
        weight, *programs.get_computation(x, witness), programs.get_time(x, witness)
    )
    yield is_combination_nonnegative.generalize(*arguments)
    yield state_nonnegative_terms_have_nonnegative_sum.use(*arguments, program, ROOT, depth)
