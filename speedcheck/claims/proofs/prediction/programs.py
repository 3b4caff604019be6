"""An arbitrary monotone machine, and the model's sums over its tree of programs.

Programs and strings are integer ids. A sum covers the programs of fewer than `depth` bits, for any
`depth`, so the machine need not be finite.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from speedcheck import checking
from speedcheck.checking import Bool, Int, Real, implies
from speedcheck.checking.smt.functions import Function
from speedcheck.claims.proofs.templates import make_integers
from speedcheck.model import M, Prior, SFast, SKt, first_phase, select
from speedcheck.model.exact import ZERO
from speedcheck.model.steps import add_subtree_masses

ALL_REALS = "all reals"
EVERY_MACHINE = "every monotone machine, with programs up to any length"

#: The id of the empty program.
ROOT = 0
#: The id of the empty string.
EMPTY = 0


@checking.declare(Int())
def get_length(value: Any, program: Any) -> Iterator[Any]:
    """Declare `value` as the number of bits in `program`, and yield its axioms."""
    yield value >= 0
    yield (value == 0) == (program == ROOT)


@checking.declare(Int())
def get_parent(value: Any, program: Any) -> Iterator[Any]:
    """Declare `value` as a nonempty `program` without its last bit, and yield its axiom."""
    yield implies(program != ROOT, get_length(value) == get_length(program) - 1)


@checking.declare(Int())
def get_child(value: Any, program: Any, bit: Any) -> Iterator[Any]:
    """Declare `value` as `program` followed by `bit`, and yield its axioms."""
    yield value != ROOT
    yield get_parent(value) == program


@checking.declare(Int())
def append_bit(value: Any, x: Any, bit: Any) -> None:
    """Declare `value` as the string `x` followed by `bit`."""


@checking.declare(Bool())
def is_one(value: Any, sequence: Any, index: Any) -> None:
    """Declare `value` as whether the bit at `index` of the infinite `sequence` is 1."""


@checking.define(Int())
def append_bits(x: Any, sequence: Any, bit_count: Any) -> Any:
    """Return the string `x` followed by the first `bit_count` bits of `sequence`."""
    prefix = append_bits(x, sequence, bit_count - 1)
    extension = select(
        is_one(sequence, bit_count - 1), append_bit(prefix, 1), append_bit(prefix, 0)
    )
    return select(bit_count <= 0, x, extension)


@checking.declare(Bool())
def has_output(value: Any, x: Any, program: Any) -> Iterator[Any]:
    """Declare `value` as whether the output begins with `x` before any bit after `program` is read,
    and yield that a program inherits this from its parent.
    """
    yield implies(had_output(x, program), value)


def had_output(x: Any, program: Any) -> Any:
    """Return whether the output began with `x` before the last bit of `program` was read."""
    return (program != ROOT) & has_output(x, get_parent(program))


@checking.declare(Int())
def get_time(value: Any, x: Any, program: Any) -> Iterator[Any]:
    """Declare `value` as the step in which `program` completes `x`, and yield that it is the
    parent's time if the parent prints `x`, and otherwise at least 1 and the program's length.
    """
    yield value >= 1
    is_inherited = value == get_time(x, get_parent(program))
    yield select(had_output(x, program), is_inherited, value >= get_length(program))


def get_computation(x: Any, program: Any) -> tuple[Any, Any]:
    """Return the length of `program` and the step in which it completes `x`."""
    return get_length(program), get_time(x, program)


def is_computation(x: Any, program: Any) -> Any:
    """Return whether `program` computes `x`: it prints `x`, and no proper prefix of it does."""
    return has_output(x, program) & checking.negation(had_output(x, program))


@checking.for_all("x", "program")
def has_ordered_output(x: Any, program: Any) -> Any:
    """Return whether `program` prints at most one of x0 and x1, and prints `x` no later than
    either, and whether the empty program prints the empty string in step 1.
    """
    x0, x1 = append_bit(x, 0), append_bit(x, 1)
    conditions = [has_output(EMPTY, ROOT), get_time(EMPTY, ROOT) == 1]
    conditions.append(checking.negation(has_output(x0, program) & has_output(x1, program)))
    for extension in (x0, x1):
        is_no_later = get_time(x, program) <= get_time(extension, program)
        is_prefix_earlier = has_output(x, program) & is_no_later
        conditions.append(implies(has_output(extension, program), is_prefix_earlier))
    return checking.all_of(conditions)


@checking.declare(Real())
def evaluate_weight(value: Any, weight: Any, program_length: Any, step_count: Any) -> None:
    """Declare `value` as the function with the id `weight`, at `program_length` and
    `step_count`.
    """


def get_term(weight: Any, x: Any, program: Any) -> Any:
    """Return the value of the function `weight` on the computation of `x` by `program`."""
    return evaluate_weight(weight, *get_computation(x, program))


@checking.define(Real())
def sum_subtree(weight: Any, x: Any, program: Any, depth: Any) -> Any:
    """Return the sum of `weight` over the computations of `x` in `depth` levels from `program`."""
    mass_0, mass_1 = (sum_subtree(weight, x, get_child(program, bit), depth - 1) for bit in (0, 1))
    mass = add_subtree_masses(
        is_computation(x, program), get_term(weight, x, program), mass_0, mass_1
    )
    return select(depth <= 0, ZERO, mass)


@checking.define(Bool())
def is_in_subtree(descendant: Any, program: Any, depth: Any) -> Any:
    """Return whether `descendant` is `program`, or extends it, by fewer than `depth` bits."""
    is_below_0, is_below_1 = (
        is_in_subtree(descendant, get_child(program, bit), depth - 1) for bit in (0, 1)
    )
    return (depth > 0) & ((descendant == program) | is_below_0 | is_below_1)


PROGRAM_TREE = checking.Tree(
    is_leaf=lambda depth: depth <= 0,
    children=lambda program, depth: [
        {"program": get_child(program, bit), "depth": depth - 1} for bit in (0, 1)
    ],
    height=lambda depth: depth,
)


def make_program_induction(**templates: Any) -> checking.Induct:
    """Return the induction over subtrees, with arguments `templates`, `program` and `depth`."""
    return checking.Induct(EVERY_MACHINE, PROGRAM_TREE, **templates, program=Int(), depth=Int())


def make_term_route(integer_names: str = "", **templates: Any) -> checking.Deduce:
    """Return a `Deduce` route over the integers `program_length`, `step_count` and the
    space-separated `integer_names`, and over `templates`.
    """
    integers = make_integers(f"program_length step_count {integer_names}")
    return checking.Deduce("every length and time", **integers, **templates)


@cache
def _declare_weight_id(function: Callable[..., Any], parameter_count: int) -> Function:
    """Return the map from the integer parameters of `function` to the id of that weight."""
    return Function(function.__qualname__, [Int()] * parameter_count, Int())


@dataclass(frozen=True, eq=False)
class Weight:
    """The weight `function(length, time, *parameters)`, as one case of `evaluate_weight`.

    `function` must depend only on its arguments.
    """

    function: Callable[..., Any]
    parameters: tuple[Any, ...] = ()

    @property
    def id(self) -> Any:
        """The first argument of `evaluate_weight` for this weight."""
        return _declare_weight_id(self.function, len(self.parameters))(*self.parameters)

    def _compute_value(self, program_length: Any, step_count: Any) -> Any:
        """Return the weight of a computation of `program_length` and `step_count`."""
        return self.function(program_length, step_count, *self.parameters)

    def unfold(self, program_length: Any, step_count: Any) -> checking.Hint:
        """Return the hint that defines this weight at `program_length` and `step_count`."""
        arguments = program_length, step_count
        return checking.Hint(
            lambda: evaluate_weight(self.id, *arguments) == self._compute_value(*arguments)
        )

    def get_term(self, program_length: Any, step_count: Any) -> Any:
        """Return this weight at `program_length` and `step_count`, as an uninterpreted term."""
        return evaluate_weight(self.id, program_length, step_count)

    def get_mass(self, x: Any, depth: Any) -> Any:
        """Return the total weight of the computations of `x` with fewer than `depth` bits."""
        return sum_subtree(self.id, x, ROOT, depth)


@cache
def _restrict_to_phases(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the weight `function`, changed to 0 on a computation that `phases` phases miss."""

    def compute_partial_weight(program_length: Any, step_count: Any, phases: Any) -> Any:
        is_found = first_phase(program_length, step_count) <= phases
        return select(is_found, function(program_length, step_count, phases), ZERO)

    return compute_partial_weight


def get_weight(function: Callable[..., Any], phases: Any = None) -> Weight:
    """Return `function(length, time, phases)` as a `Weight` that is 0 on a computation that
    `phases` phases miss. If `phases` is None, return the limit `function(length, time)`.
    """
    if phases is None:
        return Weight(function)
    return Weight(_restrict_to_phases(function), (phases,))


def get_prior_weight(prior: type[Prior], phases: Any = None) -> Weight:
    """Return the weight of `prior` after `phases` phases, or in the limit if `phases` is None."""
    return get_weight(prior.weight, phases)


SOLOMONOFF = get_prior_weight(M)
S_FAST = get_prior_weight(SFast)
S_KT = get_prior_weight(SKt)
