"""What FAST's phases cost and find (Definitions 2.3 and 2.4, and equation 5.1)."""

from typing import Any

from speedcheck import checking
from speedcheck.checking import Int, ProofLines, Real, eq, given, holds, implies, le, lemma, when
from speedcheck.claims.proofs.prediction import programs
from speedcheck.claims.proofs.prediction.programs import ROOT, SOLOMONOFF
from speedcheck.claims.proofs.prediction.sums import is_summed, prove_sum_comparison
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model import first_phase, select, steps, two_to
from speedcheck.model.exact import ZERO


@checking.define(Real())
def count_phase_steps(phase: Any, max_length: Any) -> Any:
    """Return the steps that `phase` allots to the nonempty programs of up to `max_length` bits."""
    last_term = two_to(max_length) * steps.compute_step_limit(phase, max_length)
    return select(max_length <= 0, ZERO, count_phase_steps(phase, max_length - 1) + last_term)


@checking.define(Real())
def count_total_steps(phases: Any) -> Any:
    """Return the number of steps that the first `phases` phases allot to nonempty programs."""
    return select(
        phases <= 0, ZERO, count_total_steps(phases - 1) + count_phase_steps(phases, phases)
    )


@lemma(
    checking.Induct(
        "every phase", checking.Integers("max_length"), **make_integers("phase max_length")
    )
)
def state_phase_allots_equal_steps_per_length(phase: Any, max_length: Any) -> ProofLines:
    """Phase i = `phase` allots `max_length`·2^i steps to the programs of 1 to `max_length` bits."""
    yield given(max_length >= 0)
    yield eq(
        count_phase_steps(phase, max_length), max_length * two_to(phase), "the steps of one phase"
    )
    yield count_phase_steps.unfold(phase, max_length)


@lemma(checking.Induct("every number of phases", checking.Integers("phases"), phases=Int()))
def state_total_steps_equal_closed_form(phases: Any, *, constant: int = 2) -> ProofLines:
    """The first k = `phases` phases allot (k − 1)·2^(k+1) + 2 steps to nonempty programs.

    Proof: sum the model's step limit over the lengths, and then over the phases.

    Near miss: `constant` replaces the last 2.
    """
    yield given(phases >= 0)
    yield eq(count_total_steps(phases), (phases - 1) * two_to(phases + 1) + constant, "the total")
    yield count_total_steps.unfold(phases)
    yield state_phase_allots_equal_steps_per_length.use(phases, phases)


@lemma(programs.make_term_route("phase"))
def state_step_limit_is_equivalent_to_cost_limit(
    program_length: Any, step_count: Any, phase: Any
) -> ProofLines:
    """A computation is within the model's step limit for phase i = `phase` ≥ 1 if and only if
    2^|p|·t ≤ 2^i, and if and only if its first phase is at most i.
    """
    is_found = step_count <= steps.compute_step_limit(phase, program_length)
    yield given(program_length >= 0, step_count >= 1, phase >= 1)
    yield eq(is_found, two_to(program_length) * step_count <= two_to(phase), "2^|p|·t ≤ 2^i")
    yield eq(is_found, first_phase(program_length, step_count) <= phase, "i(p) ≤ i")


@lemma(programs.make_term_route("other_length other_step_count phase"))
def state_kt_determines_first_printing_phase(
    program_length: Any,
    step_count: Any,
    other_length: Any,
    other_step_count: Any,
    phase: Any,
    *,
    phase_offset: int = 0,
) -> ProofLines:
    """Phase i = `phase` ≥ 1 finds a computation of x of minimum cost 2^|p|·t if and only if
    Kt(x) ≤ i. If it finds another computation, of `other_length` bits and `other_step_count` steps,
    it finds the minimal one too.

    Near miss: Kt(x) is compared with i + `phase_offset`.
    """
    cost = two_to(program_length) * step_count
    is_found = step_count <= steps.compute_step_limit(phase, program_length)
    is_other_found = other_step_count <= steps.compute_step_limit(phase, other_length)
    yield given(program_length >= 0, step_count >= 1, other_length >= 0, other_step_count >= 1)
    yield given(phase >= 1, cost <= two_to(other_length) * other_step_count)
    yield eq(is_found, cost <= two_to(phase + phase_offset), "it is found if and only if Kt ≤ i")
    yield holds(implies(is_other_found, is_found), "no other computation is found earlier")
    yield state_step_limit_is_equivalent_to_cost_limit.use(program_length, step_count, phase)
    yield state_step_limit_is_equivalent_to_cost_limit.use(other_length, other_step_count, phase)


@checking.define(Int())
def find_shortest_prefix(x: Any, program: Any) -> Any:
    """Return the shortest prefix of `program` that prints `x`, or `program` if none does."""
    return select(
        programs.had_output(x, program),
        find_shortest_prefix(x, programs.get_parent(program)),
        program,
    )


_ANCESTORS = checking.Tree(
    is_leaf=lambda program: program == ROOT,
    children=lambda program: [{"program": programs.get_parent(program)}],
    height=lambda program: programs.get_length(program),
)


@lemma(checking.Induct(programs.EVERY_MACHINE, _ANCESTORS, **make_integers("x program")))
def state_printing_program_has_computing_prefix(x: Any, program: Any) -> ProofLines:
    """If `program` prints `x`, a prefix of it computes `x`. If the empty program prints `x`, so
    does `program`.
    """
    prefix = find_shortest_prefix(x, program)
    is_no_longer = programs.get_length(prefix) <= programs.get_length(program)
    is_computing_prefix = programs.is_computation(x, prefix) & is_no_longer
    yield when(programs.has_output(x, program), holds(is_computing_prefix, "a prefix computes x"))
    yield when(
        programs.has_output(x, ROOT), holds(programs.has_output(x, program), "the output persists")
    )
    yield find_shortest_prefix.unfold(x, program)


@checking.for_all("other_program")
def has_min_length(x: Any, program: Any, other_program: Any) -> Any:
    """Return whether `other_program`, if it computes `x`, is at least as long as `program`."""
    return implies(
        programs.is_computation(x, other_program),
        programs.get_length(program) <= programs.get_length(other_program),
    )


@lemma(checking.Deduce(programs.EVERY_MACHINE, **make_integers("x program other_program depth")))
def state_km_is_monotone_and_bounds_mass(
    x: Any, program: Any, other_program: Any, depth: Any, *, mass_relation: checking.Relation = le
) -> ProofLines:
    """If `program` is a shortest computation of x, and has fewer than `depth` bits, then any
    `other_program` that prints x0 or x1 is at least as long, so Km(x) ≤ Km(xb). Also
    2^−Km(x) ≤ M(x), summed over programs of fewer than `depth` bits.

    Proof: a prefix of any program for xb computes x, and each term of M is positive.

    Near miss: `mass_relation` replaces the ≤ in 2^−Km(x) ≤ M(x).
    """
    yield given(
        programs.has_ordered_output(), is_summed(x, program, depth), has_min_length(x, program)
    )
    for bit in (0, 1):
        prints_extension = programs.has_output(programs.append_bit(x, bit), other_program)
        yield when(
            prints_extension,
            le(
                programs.get_length(program),
                programs.get_length(other_program),
                f"Km(x) ≤ Km(x{bit})",
            ),
        )
    yield mass_relation(
        two_to(-programs.get_length(program)), SOLOMONOFF.get_mass(x, depth), "2^−Km(x), M(x)"
    )
    yield programs.has_ordered_output.instantiate(x, other_program)
    yield state_printing_program_has_computing_prefix.use(x, other_program)
    yield has_min_length.instantiate(x, program, find_shortest_prefix(x, other_program))

    def prove_term(each_program: Any) -> list[checking.Hint]:
        return [SOLOMONOFF.unfold(*programs.get_computation(x, each_program))]

    yield from prove_term(program)
    yield from prove_sum_comparison(x, depth, [(1, SOLOMONOFF)], prove_term, witness=program)
