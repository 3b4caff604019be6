"""Lemmas about the sum of any weight over the tree of programs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import batched
from typing import Any

from speedcheck import checking
from speedcheck.checking import Bool, Int, ProofLines, Real, eq, given, holds, implies, lemma
from speedcheck.claims.proofs.prediction import programs
from speedcheck.claims.proofs.prediction.programs import ROOT
from speedcheck.claims.proofs.templates import make_reals
from speedcheck.model.steps import add_subtree_masses

_TERM_COUNT = 3
# The coefficient and the weight id of each term in a linear combination of weights.
_COMBINATION_SORTS: dict[str, Real | Int] = {
    "factor_0": Real(),
    "weight_0": Int(),
    "factor_1": Real(),
    "weight_1": Int(),
    "factor_2": Real(),
    "weight_2": Int(),
}


@checking.for_all("program", is_zero=Bool(), **_COMBINATION_SORTS)
def is_combination_nonnegative(
    factor_0: Any,
    weight_0: Any,
    factor_1: Any,
    weight_1: Any,
    factor_2: Any,
    weight_2: Any,
    x: Any,
    is_zero: Any,
    program: Any,
) -> Any:
    """Return whether the linear combination of the three weights is nonnegative, and 0 if
    `is_zero`, on `program` if it computes `x`.
    """
    total = factor_0 * programs.get_term(weight_0, x, program)
    total += factor_1 * programs.get_term(weight_1, x, program)
    total += factor_2 * programs.get_term(weight_2, x, program)
    return implies(programs.is_computation(x, program), (total >= 0) & implies(is_zero, total == 0))


@lemma(
    checking.Deduce(
        programs.ALL_REALS, computes_x=Bool(), **make_reals("factor total weight mass_0 mass_1")
    )
)
def state_scaling_subtree_terms_scales_total(
    computes_x: Any, factor: Any, total: Any, weight: Any, mass_0: Any, mass_1: Any
) -> ProofLines:
    """If `total` is `add_subtree_masses` of a node's `weight` and its subtrees' `mass_0` and
    `mass_1`, then multiplying those three by `factor` multiplies `total` by `factor`. `weight`
    counts only if the node's program `computes_x`.
    """
    scaled_total = add_subtree_masses(computes_x, factor * weight, factor * mass_0, factor * mass_1)
    yield given(total == add_subtree_masses(computes_x, weight, mass_0, mass_1))
    yield eq(factor * total, scaled_total, "the step is linear")


@lemma(checking.Deduce(programs.ALL_REALS, **make_reals("factor total first_term second_term")))
def state_factor_distributes_over_sum(
    factor: Any, total: Any, first_term: Any, second_term: Any
) -> ProofLines:
    """If `total` = `first_term` + `second_term`, then `factor` distributes over that sum."""
    yield given(total == first_term + second_term)
    yield eq(factor * total, factor * first_term + factor * second_term, "the product of a sum")


def prove_scaled_step(
    factor: Any, weight: Any, x: Any, program: Any, depth: Any
) -> Iterator[checking.Hint]:
    """Yield the hints that unfold one level of `factor`·`sum_subtree(weight, x, …)`."""
    yield programs.sum_subtree.unfold(weight, x, program, depth)
    yield state_scaling_subtree_terms_scales_total.use(
        programs.is_computation(x, program),
        factor,
        programs.sum_subtree(weight, x, program, depth),
        programs.get_term(weight, x, program),
        *(
            programs.sum_subtree(weight, x, programs.get_child(program, bit), depth - 1)
            for bit in (0, 1)
        ),
    )


@lemma(
    programs.make_program_induction(**_COMBINATION_SORTS, x=Int(), is_zero=Bool(), witness=Int())
)
def state_nonnegative_terms_have_nonnegative_sum(
    x: Any, is_zero: Any, witness: Any, program: Any, depth: Any, **terms: Any
) -> ProofLines:
    """If a linear combination of weights is nonnegative on each computation of `x`, its sum over
    the `depth` levels from `program` is nonnegative, and at least its value on any computation
    `witness` there. With `is_zero`, the premise is that each value is 0, and then the sum is 0.
    `terms` maps the names in `_COMBINATION_SORTS`.
    """
    arguments = [terms[name] for name in _COMBINATION_SORTS]
    pairs = list(batched(arguments, 2, strict=True))
    total = sum(
        factor * programs.sum_subtree(weight, x, program, depth) for factor, weight in pairs
    )
    witness_term = sum(factor * programs.get_term(weight, x, witness) for factor, weight in pairs)
    is_descendant = programs.is_in_subtree(witness, program, depth)
    is_witness_summed = is_descendant & programs.is_computation(x, witness)
    bounds = [
        total >= 0,
        implies(is_witness_summed, total >= witness_term),
        implies(is_zero, total == 0),
    ]
    yield given(is_combination_nonnegative(*arguments, x, is_zero))
    yield holds(checking.all_of(bounds), "the sum is at least 0, and at least each term")
    yield is_combination_nonnegative.instantiate(*arguments, x, is_zero, program)
    yield programs.is_in_subtree.unfold(witness, program, depth)
    for factor, weight in pairs:
        yield from prove_scaled_step(factor, weight, x, program, depth)


def prove_sum_comparison(
    x: Any,
    depth: Any,
    terms: Sequence[tuple[Any, programs.Weight]],
    prove_term: Callable[[Any], Iterable[checking.Hint]],
    *,
    witness: Any = ROOT,
    is_zero: Any = False,
) -> Iterator[checking.Hint]:
    """Yield the hints that a combination of sums is nonnegative, because each of its terms is.

    Args:
        x: The string whose computations are summed.
        depth: The bound on their program lengths.
        terms: One to three pairs of a factor and a weight.
        prove_term: Returns the hints that the term of a given program is nonnegative.
        witness: A program whose term is a lower bound on the combination, if it computes `x`.
        is_zero: Whether each term is 0, so that the combination is 0 too.
    """
    _, first_weight = terms[0]
    zero_terms = [(0, first_weight)] * (_TERM_COUNT - len(terms))
    arguments = []
    for factor, weight in [*terms, *zero_terms]:
        arguments += [factor, weight.id]
    arguments += [x, is_zero]
    yield is_combination_nonnegative.generalize(*arguments)
    yield state_nonnegative_terms_have_nonnegative_sum.use(*arguments, witness, ROOT, depth)
    yield from prove_term(*is_combination_nonnegative.get_witness(*arguments))


def make_term_prover(
    term_lemma: checking.Lemma, x: Any, *parameters: Any
) -> Callable[[Any], list[checking.Hint]]:
    """Return a function from a program to the hint that uses `term_lemma` at the program's length,
    its time for `x`, and `parameters`.
    """
    return lambda program: [term_lemma.use(*programs.get_computation(x, program), *parameters)]


def is_summed(x: Any, program: Any, depth: Any) -> Any:
    """Return whether `program` computes `x` and has fewer than `depth` bits."""
    return programs.is_computation(x, program) & programs.is_in_subtree(program, ROOT, depth)
