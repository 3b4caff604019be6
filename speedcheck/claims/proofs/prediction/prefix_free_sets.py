"""Kraft's inequality, and the mass of slow strings (Definition 2.18 and Proposition 3.4)."""

from collections.abc import Callable, Iterator
from typing import Any

from speedcheck import checking
from speedcheck.checking import Int, ProofLines, Real, eq, given, holds, implies, le, lemma
from speedcheck.claims.proofs.prediction import programs
from speedcheck.claims.proofs.prediction.programs import ROOT, SOLOMONOFF
from speedcheck.claims.proofs.prediction.semimeasures import (
    is_decreasing,
    prove_decreasing,
    state_solomonoff_mass_is_in_unit_interval,
    state_subtree_mass_is_at_most_root_weight,
)
from speedcheck.claims.proofs.prediction.sums import (
    prove_sum_comparison,
    state_factor_distributes_over_sum,
)
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model import M, Prior, Q, SFast, SKt, select
from speedcheck.model.exact import ONE, ZERO


@checking.declare(Int())
def get_member(value: Any, strings: Any, index: Any) -> None:
    """Declare `value` as the string at `index` in the set `strings`."""


@checking.declare(Int())
def get_union(value: Any, strings: Any, member_count: Any) -> None:
    """Declare `value` as the id of the event that the output begins with one of the first
    `member_count` members of `strings`.
    """


@checking.for_all("index", "other_index", "program")
def is_prefix_free(strings: Any, set_size: Any, index: Any, other_index: Any, program: Any) -> Any:
    """Return whether, if `program` prints the member of `strings` at `index`, it prints no earlier
    member and not the one at `other_index`, and whether `get_union` is their disjoint union, with
    the same times. `strings` has `set_size` members.
    """
    x = get_member(strings, index)
    previous_union = get_union(strings, index)
    next_union = get_union(strings, index + 1)
    prints_member = programs.has_output(x, program)
    prints_previous = programs.has_output(previous_union, program)
    is_other_member = (other_index >= 0) & (other_index < set_size) & (other_index != index)
    prints_other = is_other_member & programs.has_output(get_member(strings, other_index), program)
    conditions = [
        checking.negation(prints_member & (prints_previous | prints_other)),
        programs.has_output(next_union, program) == (prints_member | prints_previous),
        implies(
            prints_member, programs.get_time(next_union, program) == programs.get_time(x, program)
        ),
        implies(
            prints_previous,
            programs.get_time(next_union, program) == programs.get_time(previous_union, program),
        ),
    ]
    return implies((index >= 0) & (index < set_size), checking.all_of(conditions))


@checking.define(Real())
def sum_members(weight: Any, strings: Any, member_count: Any, depth: Any) -> Any:
    """Return the total mass of the first `member_count` members of `strings`, under `weight` summed
    over programs of fewer than `depth` bits.
    """
    last_mass = programs.sum_subtree(weight, get_member(strings, member_count - 1), ROOT, depth)
    return select(
        member_count <= 0, ZERO, sum_members(weight, strings, member_count - 1, depth) + last_mass
    )


@lemma(programs.make_program_induction(**make_integers("weight strings set_size index")))
def state_union_adds_member_mass(
    weight: Any, strings: Any, set_size: Any, index: Any, program: Any, depth: Any
) -> ProofLines:
    """Adding the member at `index` of the prefix-free set `strings` to the union of the earlier
    members adds its mass, under `weight` summed over the `depth` levels from `program`.
    """
    member = get_member(strings, index)
    unions = get_union(strings, index), get_union(strings, index + 1)
    mass = programs.sum_subtree(weight, member, program, depth)
    earlier_mass, union_mass = (
        programs.sum_subtree(weight, union, program, depth) for union in unions
    )
    yield given(is_prefix_free(strings, set_size), index >= 0, index < set_size)
    yield eq(union_mass, earlier_mass + mass, "the masses of disjoint events add up")
    for each_program in (program, programs.get_parent(program)):
        yield is_prefix_free.instantiate(strings, set_size, index, index, each_program)
    for x in (member, *unions):
        yield programs.sum_subtree.unfold(weight, x, program, depth)


@lemma(
    checking.Induct(
        programs.EVERY_MACHINE,
        checking.Integers("member_count"),
        **make_integers("weight strings set_size member_count depth"),
    )
)
def state_member_masses_sum_to_at_most_union_mass(
    weight: Any, strings: Any, set_size: Any, member_count: Any, depth: Any
) -> ProofLines:
    """The masses of the first `member_count` members of the prefix-free set `strings` sum to at
    most the mass of their union, under a decreasing `weight` summed over programs of fewer than
    `depth` bits.
    """
    event = get_union(strings, member_count)
    union_mass = programs.sum_subtree(weight, event, ROOT, depth)
    yield given(is_decreasing(weight), is_prefix_free(strings, set_size), member_count <= set_size)
    yield le(sum_members(weight, strings, member_count, depth), union_mass, "Σ P(x) ≤ P(X)")
    yield sum_members.unfold(weight, strings, member_count, depth)
    yield state_union_adds_member_mass.use(weight, strings, set_size, member_count - 1, ROOT, depth)
    yield state_subtree_mass_is_at_most_root_weight.use(weight, event, ROOT, ROOT, depth)


@lemma(
    checking.Deduce(
        f"every prefix-free set on {programs.EVERY_MACHINE}",
        **make_integers("strings set_size depth"),
    )
)
def state_kraft_inequality(
    strings: Any, set_size: Any, depth: Any, *, bound: Q = ONE
) -> ProofLines:
    """Σ M(x) ≤ 1 over a prefix-free set `strings` of any `set_size`, with M summed over programs of
    fewer than `depth` bits.

    Proof: M sums to at most 2^−|p| in the subtree of a program p, and to 0 once a member has been
    printed.

    Near miss: `bound` replaces the 1.
    """
    yield given(is_prefix_free(strings, set_size))
    yield le(sum_members(SOLOMONOFF.id, strings, set_size, depth), bound, "Σ M(x) ≤ 1")
    yield from prove_decreasing(M)
    yield state_member_masses_sum_to_at_most_union_mass.use(
        SOLOMONOFF.id, strings, set_size, set_size, depth
    )
    yield state_solomonoff_mass_is_in_unit_interval.use(get_union(strings, set_size), depth)


@lemma(
    checking.Deduce(
        f"every prefix-free set on {programs.EVERY_MACHINE}",
        **make_integers("strings set_size index other_index program bit other_program depth"),
    )
)
def state_member_programs_are_prefix_free(
    strings: Any,
    set_size: Any,
    index: Any,
    other_index: Any,
    program: Any,
    bit: Any,
    other_program: Any,
    depth: Any,
    *,
    is_excluded: Callable[[Any, Any], Any] = programs.is_computation,
) -> ProofLines:
    """If `program` computes the member at `index` of the prefix-free set `strings`, then no proper
    extension `other_program` of it computes the member at any `other_index`. The extension starts
    with `bit`, and adds at most `depth` bits.

    Near miss: `is_excluded` replaces "computes" in the conclusion.
    """
    x, other_member = get_member(strings, index), get_member(strings, other_index)
    yield given(is_prefix_free(strings, set_size), programs.is_computation(x, program))
    yield given(index >= 0, index < set_size, other_index >= 0, other_index < set_size)
    yield given(programs.is_in_subtree(other_program, programs.get_child(program, bit), depth))
    yield holds(
        checking.negation(is_excluded(other_member, other_program)), "the programs are prefix-free"
    )
    yield from prove_decreasing(M)
    yield state_subtree_mass_is_at_most_root_weight.use(
        SOLOMONOFF.id, x, other_program, programs.get_child(program, bit), depth
    )
    yield is_prefix_free.instantiate(strings, set_size, index, other_index, other_program)


@checking.for_all("index", "program")
def is_slow(strings: Any, set_size: Any, max_time: Any, index: Any, program: Any) -> Any:
    """Return whether `program` takes more than `max_time` steps if it prints the member of
    `strings` at `index`, for 0 ≤ `index` < `set_size`.
    """
    x = get_member(strings, index)
    is_printed = (index >= 0) & (index < set_size) & programs.has_output(x, program)
    return implies(is_printed, programs.get_time(x, program) > max_time)


@checking.for_all("index")
def is_input_required(strings: Any, index: Any) -> Any:
    """Return whether the empty program does not print the member of `strings` at `index`."""
    return checking.negation(programs.has_output(get_member(strings, index), ROOT))


_SPEED_PRIORS = checking.Choice(SFast, SKt)


@lemma(programs.make_term_route("min_time", prior=_SPEED_PRIORS))
def state_min_time_bounds_speed_weight(
    program_length: Any, step_count: Any, min_time: Any, prior: type[Prior]
) -> ProofLines:
    """A computation of at least `min_time` ≥ 1 steps has at most 1/`min_time` of its weight in M as
    its weight in the speed `prior`. For S_Fast, the program must be nonempty.
    """
    computation = program_length, step_count
    weight = programs.get_prior_weight(prior)
    yield given(program_length >= (1 if prior is SFast else 0))
    yield given(step_count >= min_time, min_time >= 1)
    yield le(min_time * weight.get_term(*computation), SOLOMONOFF.get_term(*computation), "t·w")
    yield weight.unfold(*computation)
    yield SOLOMONOFF.unfold(*computation)


def _assume_slow_set(
    prior: type[Prior], strings: Any, set_size: Any, max_time: Any
) -> checking.Premise:
    """Return the premise that each of the `set_size` members of `strings` takes more than
    `max_time` ≥ 0 steps, and, if `prior` is S_Fast, that the empty program prints none.
    """
    has_input = is_input_required(strings) if prior is SFast else True
    return given(is_slow(strings, set_size, max_time), max_time >= 0, has_input)


@lemma(
    checking.Induct(
        programs.EVERY_MACHINE,
        checking.Integers("member_count"),
        prior=_SPEED_PRIORS,
        **make_integers("strings set_size max_time member_count depth"),
    )
)
def state_solomonoff_mass_bounds_slow_members(
    prior: type[Prior], strings: Any, set_size: Any, max_time: Any, member_count: Any, depth: Any
) -> ProofLines:
    """If each member of `strings` takes more than t = `max_time` ≥ 0 steps, then
    (t + 1)·Σ P(x) ≤ Σ M(x) over the first `member_count` members, where P is the speed `prior` and
    both are summed over programs of fewer than `depth` bits. For S_Fast, the empty program must
    print no member.
    """
    weight = programs.get_prior_weight(prior)
    mass, solomonoff_mass = (
        sum_members(each_weight.id, strings, member_count, depth)
        for each_weight in (weight, SOLOMONOFF)
    )
    yield _assume_slow_set(prior, strings, set_size, max_time)
    yield given(member_count <= set_size)
    yield le((max_time + 1) * mass, solomonoff_mass, "(t + 1)·Σ P(x) ≤ Σ M(x)")
    x = get_member(strings, member_count - 1)

    def prove_term(program: Any) -> Iterator[checking.Hint]:
        yield is_slow.instantiate(strings, set_size, max_time, member_count - 1, program)
        yield state_min_time_bounds_speed_weight.use(
            *programs.get_computation(x, program), max_time + 1, prior
        )

    yield is_input_required.instantiate(strings, member_count - 1)
    yield from prove_sum_comparison(
        x, depth, [(1, SOLOMONOFF), (-(max_time + 1), weight)], prove_term
    )
    for each_weight in (weight, SOLOMONOFF):
        yield sum_members.unfold(each_weight.id, strings, member_count, depth)
    previous_mass = sum_members(weight.id, strings, member_count - 1, depth)
    yield state_factor_distributes_over_sum.use(
        max_time + 1, mass, previous_mass, weight.get_mass(x, depth)
    )


def make_slow_set_proof(prior: type[Prior]) -> checking.Lemma:
    """Return the lemma `state_slow_set_mass_is_at_most_inverse_time` for `prior`."""
    integers = make_integers("strings set_size max_time depth")
    route = checking.Deduce(f"every t on {programs.EVERY_MACHINE}", prior=prior, **integers)
    return lemma(route)(state_slow_set_mass_is_at_most_inverse_time)


def state_slow_set_mass_is_at_most_inverse_time(
    prior: type[Prior],
    strings: Any,
    set_size: Any,
    max_time: Any,
    depth: Any,
    *,
    time_offset: int = 1,
) -> ProofLines:
    """A prefix-free set `strings` that no program prints within t = `max_time` ≥ 0 steps has a mass
    of at most 1/(t + 1) in the speed `prior`, summed over programs of fewer than `depth` bits. For
    S_Fast, the empty program must print no member.

    Proof: each member has at most 1/(t + 1) of its mass in M, and Kraft's inequality bounds the
    total.

    Near miss: the bound is 1/(t + `time_offset`).
    """
    mass = sum_members(programs.get_prior_weight(prior).id, strings, set_size, depth)
    yield _assume_slow_set(prior, strings, set_size, max_time)
    yield given(is_prefix_free(strings, set_size))
    yield le((max_time + time_offset) * mass, 1, "(t + 1)·Σ P(x) ≤ 1")
    yield state_solomonoff_mass_bounds_slow_members.use(
        prior, strings, set_size, max_time, set_size, depth
    )
    yield state_kraft_inequality.use(strings, set_size, depth)


@lemma(
    checking.Induct(
        f"strings of every length on {programs.EVERY_MACHINE}",
        checking.Integers("bit_count"),
        **make_integers("x sequence bit_count program max_time"),
    )
)
def state_prefix_is_printed_no_later(
    x: Any, sequence: Any, bit_count: Any, program: Any, max_time: Any, *, time_offset: int = 0
) -> ProofLines:
    """If `program` prints x followed by `bit_count` bits of `sequence` within t = `max_time` steps,
    it prints x within t steps. So no member of C_t is a proper prefix of another.

    Near miss: x must be printed `time_offset` steps earlier.
    """
    extension = programs.append_bits(x, sequence, bit_count)
    is_within_time = programs.get_time(x, program) + time_offset <= max_time
    is_prefix_printed = programs.has_output(x, program) & is_within_time
    yield given(
        programs.has_ordered_output(),
        programs.has_output(extension, program),
        programs.get_time(extension, program) <= max_time,
    )
    yield holds(is_prefix_printed, "the prefix is printed within t steps")
    yield programs.append_bits.unfold(x, sequence, bit_count)
    yield programs.has_ordered_output.instantiate(
        programs.append_bits(x, sequence, bit_count - 1), program
    )
