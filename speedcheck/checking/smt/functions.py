"""Uninterpreted functions, which stand for objects of any size in a `Deduce` or `Induct` proof.

Every query is quantifier-free: an axiom is instantiated only at the arguments that a proof names.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, override

import z3

from speedcheck.checking.routes.symbolic_objects import Bool, Int, Real, Sort
from speedcheck.checking.smt.queries import evaluate_term
from speedcheck.checking.smt.symbols import Symbol, Theory
from speedcheck.checking.statements import Conclusion, IntermediateValue, Premise, all_of, implies
from speedcheck.model.errors import InputError
from speedcheck.model.exact import rational

_Z3_SORTS = {Real: z3.RealSort, Int: z3.IntSort, Bool: z3.BoolSort}

_active_interpretation: ContextVar[Interpretation] = ContextVar("interpretation")


@dataclass(frozen=True)
class Hint:
    """An instance of a definition or a lemma, which a proof yields after its conclusions."""

    #: Returns the instance as a condition. It is called only when the statement is the goal.
    build_fact: Callable[[], Any]


#: The return type of a statement that ends with hints.
type ProofLines = Iterator[Premise | Conclusion | IntermediateValue | Hint]


class Function:
    """A function whose values the solver chooses, as `declare` returns it."""

    def __init__(
        self,
        name: str,
        parameter_sorts: Sequence[Sort],
        result_sort: Sort,
        constraints: Callable[..., Iterable[Any] | None] | None = None,
    ) -> None:
        self.name = name
        self.parameter_sorts = tuple(parameter_sorts)
        self.result_sort = result_sort
        self.constraints = constraints

    def __repr__(self) -> str:
        return self.name

    def __call__(self, *arguments: Any) -> Any:
        """Return the value at `arguments`, and assume the constraints on that value."""
        return get_interpretation().apply_function(self, arguments)


class Definition(Function):
    """A function that equals `body`, which may be recursive, as `define` returns it."""

    def __init__(
        self, body: Callable[..., Any], parameter_sorts: Sequence[Sort], result_sort: Sort
    ) -> None:
        super().__init__(body.__name__, parameter_sorts, result_sort)
        self.body = body

    def unfold(self, *arguments: Any) -> Hint:
        """Return the hint that the value at `arguments` equals the body at `arguments`."""

        def build_equation() -> Any:
            values = get_interpretation().convert_values(self, self.parameter_sorts, arguments)
            return self(*values) == self.body(*values)

        return Hint(build_equation)


class Universal(Function):
    """The predicate that `body` holds for all values of its bound variables. See `for_all`."""

    def __init__(
        self, body: Callable[..., Any], parameter_sorts: Sequence[Sort], bound_sorts: Sequence[Sort]
    ) -> None:
        super().__init__(body.__name__, parameter_sorts, Bool())
        self.body = body
        self._all_sorts = (*parameter_sorts, *bound_sorts)
        self._skolem_functions = [
            Function(f"{self.name}_witness", parameter_sorts, sort) for sort in bound_sorts
        ]

    def instantiate(self, *arguments: Any) -> Hint:
        """Return the hint that the predicate implies its body. `arguments` are the body's."""

        def build_implication() -> Any:
            values = get_interpretation().convert_values(self, self._all_sorts, arguments)
            return implies(self(*values[: len(self.parameter_sorts)]), self.body(*values))

        return Hint(build_implication)

    def get_witness(self, *arguments: Any) -> list[Any]:
        """Return values of the bound variables at which the body is false, if there are any."""
        return [function(*arguments) for function in self._skolem_functions]

    def generalize(self, *arguments: Any) -> Hint:
        """Return the hint that the predicate holds if its body holds at `get_witness`."""

        def build_implication() -> Any:
            values = get_interpretation().convert_values(self, self.parameter_sorts, arguments)
            return implies(self.body(*values, *self.get_witness(*values)), self(*values))

        return Hint(build_implication)


def declare(result_sort: Sort, /, **sorts: Sort) -> Callable[[Callable[..., Any]], Function]:
    """Return a decorator that declares an arbitrary function, subject to constraints.

    The decorated function takes the value and then the arguments, and yields conditions on them,
    if there are any. They are assumed wherever the function is applied.

    Args:
        result_sort: `Real()`, `Int()` or `Bool()`.
        sorts: The sort of each parameter that is not an `Int()`.
    """

    def make_function(constraints: Callable[..., Any]) -> Function:
        parameter_sorts = _list_parameter_sorts(constraints, sorts)[1:]
        return Function(constraints.__name__, parameter_sorts, result_sort, constraints)

    return make_function


def define(result_sort: Sort, /, **sorts: Sort) -> Callable[[Callable[..., Any]], Definition]:
    """Return a decorator that defines a function by its body. A recursive body must terminate.

    A call does not run the body. A proof yields `function.unfold(*arguments)` where it needs it.

    Args:
        result_sort: `Real()`, `Int()` or `Bool()`.
        sorts: The sort of each parameter that is not an `Int()`.
    """
    return lambda body: Definition(body, _list_parameter_sorts(body, sorts), result_sort)


def for_all(*bound_names: str, **sorts: Sort) -> Callable[[Callable[..., Any]], Universal]:
    """Return a decorator for the predicate that a condition holds for all values of `bound_names`.

    Args:
        bound_names: The last parameters of the decorated function. The predicate takes the others.
        sorts: The sort of each parameter that is not an `Int()`.
    """

    def make_predicate(body: Callable[..., Any]) -> Universal:
        names = tuple(inspect.signature(body).parameters)
        free_count = len(names) - len(bound_names)
        if names[free_count:] != bound_names:
            raise InputError(f"the last parameters of {body.__name__} must be {bound_names}")
        all_sorts = _list_parameter_sorts(body, sorts)
        return Universal(body, all_sorts[:free_count], all_sorts[free_count:])

    return make_predicate


def _list_parameter_sorts(function: Callable[..., Any], sorts: dict[str, Sort]) -> list[Sort]:
    """Return the sort in `sorts` of each parameter of `function`, or by default `Int()`."""
    names = inspect.signature(function).parameters
    for name in sorts:
        if name not in names:
            raise InputError(f"{function.__name__} has no parameter {name!r}")
    return [sorts.get(name, Int()) for name in names]


def get_interpretation() -> Interpretation:
    """Return the interpretation of the running proof, or raise `InputError` if there is none."""
    try:
        return _active_interpretation.get()
    except LookupError:
        raise InputError(
            "a function from declare, define or for_all has a value only under Deduce or Induct"
        ) from None


class Interpretation(ABC):
    """The values of the uninterpreted functions during one evaluation of a proof obligation."""

    def __init__(self) -> None:
        #: The instances of the functions' constraints.
        self.constraints: list[Any] = []
        #: The arguments and the value of each application.
        self.applications: dict[tuple[Function, tuple[Any, ...]], tuple[list[Any], Any]] = {}
        self._constrained_keys: set[tuple[Function, tuple[Any, ...]]] = set()
        self._pending_functions: set[Function] = set()

    @contextmanager
    def enter_scope(self) -> Iterator[None]:
        """Make this the interpretation that `Function` calls use."""
        token = _active_interpretation.set(self)
        try:
            yield
        finally:
            _active_interpretation.reset(token)

    def apply_function(self, function: Function, arguments: Sequence[Any]) -> Any:
        """Return the value of `function` at `arguments`, and record its constraints.

        They are not recorded for an application inside that function's own constraints.
        """
        values = self.convert_values(function, function.parameter_sorts, arguments)
        key = function, tuple(map(self._get_key, values))
        if key not in self.applications:
            self.applications[key] = values, self._evaluate_application(function, values)
        _, result = self.applications[key]
        # A constraint that applies its own function would otherwise be instantiated without end.
        is_new = key not in self._constrained_keys and function not in self._pending_functions
        if function.constraints is not None and is_new:
            self._constrained_keys.add(key)
            self._pending_functions.add(function)
            conditions = function.constraints(result, *values)
            if conditions is not None:
                self.constraints.append(all_of(conditions))
            self._pending_functions.remove(function)
        return result

    def convert_values(
        self, subject: object, sorts: Sequence[Sort], values: Sequence[Any]
    ) -> list[Any]:
        """Return the arguments `values` of `subject`, converted to `sorts`."""
        if len(values) != len(sorts):
            raise InputError(f"{subject} takes {len(sorts)} arguments, got {len(values)}")
        return [self.convert_value(subject, *pair) for pair in zip(sorts, values, strict=True)]

    @abstractmethod
    def convert_value(self, subject: object, sort: Sort, value: Any) -> Any:
        """Return the argument `value` of `subject` as a `sort`, or raise `InputError`."""

    @abstractmethod
    def _get_key(self, value: Any) -> Any:
        """Return a hashable key that identifies the converted `value`."""

    @abstractmethod
    def _evaluate_application(self, function: Function, values: Sequence[Any]) -> Any:
        """Return the value of `function` at the converted `values`."""


class SymbolicInterpretation(Interpretation):
    """The interpretation in which each application is a term of `theory`."""

    def __init__(self, theory: Theory) -> None:
        super().__init__()
        self.theory = theory
        self.declarations: dict[Function, Any] = {}
        self._sorts = {sort: make_sort(theory.context) for sort, make_sort in _Z3_SORTS.items()}

    @override
    def convert_value(self, subject: object, sort: Sort, value: Any) -> Any:
        term = self.theory.make_term(value)
        is_arithmetic = isinstance(term, z3.ArithRef)
        is_integer = is_arithmetic and self.theory.has_integer_sort(term)
        if isinstance(sort, Real) and is_integer:
            term = self.theory.convert_to_real(term)
        elif is_arithmetic == isinstance(sort, Bool) or is_integer != isinstance(sort, Int):
            raise InputError(f"{subject} expects the sort {type(sort).__name__}, got {value!r}")
        return Symbol(term, self.theory)

    @override
    def _get_key(self, value: Any) -> Any:
        return value.term.ast.value  # z3 shares equal terms, and `applications` keeps them alive.

    @override
    def _evaluate_application(self, function: Function, values: Sequence[Any]) -> Any:
        if function not in self.declarations:
            # The index distinguishes functions that have the same name.
            name = f"{function.name.encode('ascii', 'replace').decode()}!f{len(self.declarations)}"
            sorts = [*function.parameter_sorts, function.result_sort]
            self.declarations[function] = z3.Function(
                name, *(self._sorts[type(sort)] for sort in sorts)
            )
        context = self.theory.context
        operands = (z3.Ast * len(values))(*(value.term.ast for value in values))
        ast = z3.Z3_mk_app(context.ref(), self.declarations[function].ast, len(values), operands)
        term_type = z3.BoolRef if isinstance(function.result_sort, Bool) else z3.ArithRef
        return Symbol(term_type(ast, context), self.theory)


class ConcreteInterpretation(Interpretation):
    """The interpretation in which each function has its values in the solver's `model`.

    An irrational value is approximated by a rational.
    """

    def __init__(self, symbolic: SymbolicInterpretation, model: Any) -> None:
        super().__init__()
        self.symbolic = symbolic
        self.model = model

    @override
    def convert_value(self, subject: object, sort: Sort, value: Any) -> Any:
        return rational(value) if isinstance(sort, Real) else value

    @override
    def _get_key(self, value: Any) -> Any:
        return value

    @override
    def _evaluate_application(self, function: Function, values: Sequence[Any]) -> Any:
        symbols = self.symbolic.convert_values(function, function.parameter_sorts, values)
        term = self.symbolic._evaluate_application(function, symbols).term
        value = evaluate_term(self.model, term)
        if isinstance(function.result_sort, Bool):
            return bool(z3.is_true(value))
        if isinstance(function.result_sort, Int):
            return value.as_long()
        if z3.is_algebraic_value(value):
            value = value.approx()
        return rational(value.as_fraction())
