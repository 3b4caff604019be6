"""M as a mixture over headers, and with actions (Theorems 2.9, 2.16; Definition 2.14)."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from speedcheck import checking
from speedcheck.checking import Bool, Int, ProofLines, Real, eq, given, holds, implies, le, lemma
from speedcheck.claims.proofs.prediction import programs
from speedcheck.claims.proofs.prediction.programs import EMPTY, ROOT, SOLOMONOFF
from speedcheck.claims.proofs.prediction.semimeasures import (
    prove_decreasing,
    state_decreasing_weight_sums_to_semimeasure,
)
from speedcheck.claims.proofs.prediction.sums import prove_scaled_step
from speedcheck.claims.proofs.prediction.weights import ANY_PRIOR
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model import Prior, Q, select, two_to
from speedcheck.model.exact import ONE, ZERO


@checking.declare(Int())
def prepend_header(value: Any, header: Any, program: Any) -> Iterator[Any]:
    """Declare `value` as the concatenation of `header` and `program`, and yield its axioms."""
    yield programs.get_length(value) == programs.get_length(header) + programs.get_length(program)
    yield implies(program == ROOT, value == header)
    for bit in (0, 1):
        child = programs.get_child(program, bit)
        yield prepend_header(header, child) == programs.get_child(value, bit)


@checking.declare(Int())
def get_simulated_output(value: Any, header: Any, x: Any) -> None:
    """Declare `value` as the id of `x` as an output of the machine that `header` selects."""


@checking.for_all("program")
def is_simulation(x: Any, header: Any, program: Any) -> Any:
    """Return whether `header` + `program` computes `x` exactly if `program` computes `x` on the
    machine that `header` selects.
    """
    is_simulated = programs.is_computation(get_simulated_output(header, x), program)
    return programs.is_computation(x, prepend_header(header, program)) == is_simulated


@lemma(programs.make_program_induction(**make_integers("x header")))
def state_header_scales_subtree_mass(x: Any, header: Any, program: Any, depth: Any) -> ProofLines:
    """If `header` h selects a machine, the mass in M of `x` in the `depth` levels from
    h + `program` is 2^−|h| times its mass in the `depth` levels from `program` on that machine.
    """
    weight = SOLOMONOFF.id
    output = get_simulated_output(header, x)
    full_program = prepend_header(header, program)
    factor = two_to(-programs.get_length(header))
    mass = programs.sum_subtree(weight, output, program, depth)
    yield given(is_simulation(x, header))
    yield eq(
        programs.sum_subtree(weight, x, full_program, depth), factor * mass, "M below h = 2^−|h|·ν"
    )
    yield is_simulation.instantiate(x, header, program)
    yield programs.sum_subtree.unfold(weight, x, full_program, depth)
    yield from prove_scaled_step(factor, weight, output, program, depth)
    yield state_header_scales_computation_weight.use(
        *programs.get_computation(output, program),
        programs.get_length(header),
        programs.get_time(x, full_program),
    )


@lemma(programs.make_term_route("header_length total_time"))
def state_header_scales_computation_weight(
    program_length: Any, step_count: Any, header_length: Any, total_time: Any
) -> ProofLines:
    """A header h of `header_length` bits multiplies a computation's weight in M by 2^−|h|, for any
    `step_count` without the header and any `total_time` with it.
    """
    full_computation = header_length + program_length, total_time
    scaled_term = two_to(-header_length) * SOLOMONOFF.get_term(program_length, step_count)
    yield eq(SOLOMONOFF.get_term(*full_computation), scaled_term, "2^−|hp| = 2^−|h|·2^−|p|")
    yield SOLOMONOFF.unfold(*full_computation)
    yield SOLOMONOFF.unfold(program_length, step_count)


@checking.declare(Bool())
def is_in_dispatcher(value: Any, program: Any) -> None:
    """Declare `value` as whether no prefix of `program` is a header."""


@checking.for_all("program")
def is_dispatcher(x: Any, program: Any) -> Any:
    """Return whether, if `program` contains no header, it does not print `x`, and each of its two
    children either contains no header or is a header that selects a machine.
    """
    conditions = [checking.negation(programs.has_output(x, program))]
    for bit in (0, 1):
        conditions.append(
            is_in_dispatcher(programs.get_child(program, bit))
            | is_simulation(x, programs.get_child(program, bit))
        )
    return implies(is_in_dispatcher(program), checking.all_of(conditions))


@checking.define(Real())
def sum_headers(x: Any, program: Any, depth: Any) -> Any:
    """Return Σ 2^−|h|·ν_h(`x`) over the headers h in the `depth` levels from `program`."""
    member_mass = SOLOMONOFF.get_mass(get_simulated_output(program, x), depth)
    mass_0, mass_1 = (sum_headers(x, programs.get_child(program, bit), depth - 1) for bit in (0, 1))
    mass = select(
        is_in_dispatcher(program),
        mass_0 + mass_1,
        two_to(-programs.get_length(program)) * member_mass,
    )
    return select(depth <= 0, ZERO, mass)


@lemma(programs.make_program_induction(x=Int()))
def state_solomonoff_prior_equals_header_mixture(
    x: Any, program: Any, depth: Any, *, factor: Q = ONE
) -> ProofLines:
    """Let a machine print nothing until it has read a header h, and then run a machine that
    generates ν_h. Then M(x) = Σ 2^−|h|·ν_h(x). Both sides sum over the extensions by fewer than
    `depth` bits of a `program`, such as the empty one, that does not continue past a header.

    Proof: induct over the tree of programs, for any fixed actions.

    Near miss: `factor` multiplies M(x).
    """
    mass = programs.sum_subtree(SOLOMONOFF.id, x, program, depth)
    yield given(is_dispatcher(x), is_in_dispatcher(program) | is_simulation(x, program))
    yield eq(factor * mass, sum_headers(x, program, depth), "M(x) = Σ 2^−|h|·ν_h(x)")
    yield is_dispatcher.instantiate(x, program)
    yield sum_headers.unfold(x, program, depth)
    yield programs.sum_subtree.unfold(SOLOMONOFF.id, x, program, depth)
    yield state_header_scales_subtree_mass.use(x, program, ROOT, depth)


@checking.for_all("program")
def has_same_computations(x: Any, y: Any, program: Any) -> Any:
    """Return whether `program` computes both `x` and `y` at the same time, or neither."""
    is_simultaneous = implies(
        programs.is_computation(x, program),
        programs.get_time(x, program) == programs.get_time(y, program),
    )
    is_equivalent = programs.is_computation(x, program) == programs.is_computation(y, program)
    return is_equivalent & is_simultaneous


@lemma(programs.make_program_induction(**make_integers("weight x y")))
def state_same_computations_imply_same_mass(
    weight: Any, x: Any, y: Any, program: Any, depth: Any
) -> ProofLines:
    """If `x` and `y` have the same computations, the sums of `weight` over the `depth` levels from
    `program` are equal for both.
    """
    yield given(has_same_computations(x, y))
    x_mass, y_mass = (programs.sum_subtree(weight, z, program, depth) for z in (x, y))
    yield eq(x_mass, y_mass, "the masses")
    yield has_same_computations.instantiate(x, y, program)
    yield programs.sum_subtree.unfold(weight, x, program, depth)
    yield programs.sum_subtree.unfold(weight, y, program, depth)


@lemma(
    checking.Deduce(
        "every mixed-input machine that reads no action before its cycle",
        prior=ANY_PRIOR,
        **make_integers("x other_x depth"),
    )
)
def state_prior_is_chronological_semimeasure(
    prior: type[Prior],
    x: Any,
    other_x: Any,
    depth: Any,
    *,
    extension_relation: checking.Relation = le,
) -> ProofLines:
    """For fixed actions, each `prior` P of M, S_Fast and S_Kt, summed over programs of fewer than
    `depth` ≥ 1 bits, is a chronological semimeasure: P(ε) = 1, P(x) ≥ 0, P(x0) + P(x1) ≤ P(x), and
    P(x) = P(`other_x`) if both have the same computations.

    `other_x` is the percepts x under different later actions. Fixing the actions leaves a monotone
    machine.

    Near miss: `extension_relation` replaces the ≤.
    """
    weight = programs.get_prior_weight(prior)
    P = partial(weight.get_mass, depth=depth)
    is_chronological = implies(has_same_computations(x, other_x), P(x) == P(other_x))
    yield given(programs.has_ordered_output(), depth >= 1)
    yield holds((P(x) >= 0) & (P(EMPTY) == 1) & is_chronological, "the root, and chronology")
    yield extension_relation(
        P(programs.append_bit(x, 0)) + P(programs.append_bit(x, 1)), P(x), "the next percept"
    )
    yield from prove_decreasing(prior)
    yield state_decreasing_weight_sums_to_semimeasure.use(weight.id, x, depth)
    yield state_same_computations_imply_same_mass.use(weight.id, x, other_x, ROOT, depth)
    yield weight.unfold(0, 1)
