"""One statement, run once on symbols, and the queries that decide it."""

from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property, partial
from typing import Any
from urllib.parse import quote

import z3

from speedcheck.checking.evaluation import format_case
from speedcheck.checking.results import Counterexample, UndecidedReason
from speedcheck.checking.routes.base import Trial, UndecidedError
from speedcheck.checking.routes.symbolic_objects import (
    Bool,
    Int,
    Real,
    Sort,
    build_objects,
    fill_template,
)
from speedcheck.checking.smt.queries import evaluate_term, find_model
from speedcheck.checking.smt.symbols import Symbol, Theory
from speedcheck.checking.statements import (
    Case,
    Conclusion,
    Lines,
    Premise,
    Statement,
    iterate_lines,
)
from speedcheck.model.errors import Unsettled
from speedcheck.model.exact import Q, rational

#: A model's reals are rounded to each of these denominators in turn, until the statement fails.
#: Simple fractions are easier to read. None keeps the solver's value.
MAX_DENOMINATORS = (16, 1000, 10**9, None)
#: The reals in the message about a zero divisor are rounded to this denominator.
MAX_MESSAGE_DENOMINATOR = 10**6
#: The decimal digits to which an irrational value in a model is approximated.
ALGEBRAIC_DIGITS = 40

_CONSTRUCTORS = {Real: z3.Real, Int: z3.Int, Bool: z3.Bool}


class SolverSession:
    """The premises and conclusions of `statement` on the symbols that `templates` declare.

    Args:
        trial: Supplies the setting, and collects the queries. One trial may have many sessions.
        statement: The statement to decide. A counterexample is replayed on it.
        templates: The template of each of its arguments, as `Solve` takes them.
        rlimit: z3's resource units for each query.
        context: The z3 context for the terms. The default is a new one.
    """

    def __init__(
        self,
        trial: Trial,
        statement: Statement,
        templates: Mapping[str, Any],
        rlimit: int,
        context: Any = None,
    ) -> None:
        self.trial = trial
        self.statement = statement
        self.templates = templates
        self.rlimit = rlimit
        self.theory = Theory(context)
        self.variables: dict[str, Any] = {}
        try:
            lines = list(self._iterate_symbolic_lines())
        except Unsettled as error:
            reason = f"the intervals are too wide to decide a comparison: {error}"
            raise UndecidedError(UndecidedReason.BUDGET, reason) from error
        self.conclusions = [
            line for line in lines if isinstance(line, Conclusion) and line.guard is not False
        ]
        self.premises = [
            self.theory.make_term(line.condition) for line in lines if isinstance(line, Premise)
        ]
        self.premises += self.theory.powers.build_axioms()

    @cached_property
    def power_constraints(self) -> list[Any]:
        """The constraints that give each power of 2 its true value."""
        return self.theory.powers.build_value_constraints()

    def find_counterexample(self) -> Counterexample | None:
        """Return a replayed counterexample, or None if every conclusion follows from the premises.

        Raises:
            UndecidedError: If the premises are unsatisfiable, a divisor can be 0, a query exceeds
                its budget, or a counterexample does not replay.
        """
        self.require_nonzero_divisors()
        errors = []
        for conclusion in self.conclusions:
            try:
                counterexample = self.refute_conclusion(conclusion)
            except UndecidedError as error:  # A later conclusion may still be refuted.
                errors.append(error)
                continue
            if counterexample is not None:
                return counterexample
        # A counterexample satisfies the premises, so only a pass can be vacuous.
        self.require_satisfiable_premises()
        if errors:
            raise errors[0]
        return None

    def has_symbolic_conclusion(self) -> bool:
        """Return whether the truth of some conclusion depends on a symbol."""
        return any(isinstance(conclusion.truth, Symbol) for conclusion in self.conclusions)

    def require_satisfiable_premises(self) -> None:
        """Raise `UndecidedError` unless the premises can hold with each conclusion's guard.

        It is also raised if the statement has no conclusion.
        """
        if not self.conclusions:
            raise UndecidedError(UndecidedReason.FAULT, "vacuous: the statement has no conclusion")
        guards: dict[int, tuple[Any, str]] = {}
        for conclusion in self.conclusions:
            guard = self.theory.make_term(conclusion.guard)
            guards.setdefault(guard.get_id(), (guard, conclusion.label))
        for guard, label in guards.values():
            if self.find_exact_model(guard) is None:
                subject = "the premises"
                if self.find_abstract_model() is not None:
                    subject += f" of {label!r}"
                reason = f"vacuous: {subject} contradict each other"
                raise UndecidedError(UndecidedReason.FAULT, reason)

    def require_nonzero_divisors(self) -> None:
        """Raise `UndecidedError` if the premises allow a symbolic divisor to be 0."""
        for divisor, location in self.theory.divisors.values():
            model = self.find_exact_model(divisor == 0)
            if model is not None:
                case = self._fill_templates(
                    partial(self._read_value, model, MAX_MESSAGE_DENOMINATOR)
                )
                raise UndecidedError(
                    UndecidedReason.ERROR,
                    f"{location} divides by zero on {format_case(case)}: add a premise",
                )

    def refute_conclusion(self, conclusion: Conclusion) -> Counterexample | None:
        """Return a replayed counterexample if `conclusion` can fail, and None otherwise.

        Raises:
            UndecidedError: If the query is undecided, or its counterexample does not replay.
        """
        if conclusion.truth is None:
            reason = f"the intervals are too wide to decide {conclusion.label!r}"
            raise UndecidedError(UndecidedReason.BUDGET, reason)
        if conclusion.truth is True:
            return None
        guard = self.theory.make_term(conclusion.guard)
        truth = self.theory.make_term(conclusion.truth)
        model = self.find_exact_model(guard, z3.Not(truth))
        if model is None:
            return None
        cases = [
            self._build_concrete_case(model, max_denominator)
            for max_denominator in MAX_DENOMINATORS
        ]
        valid_cases = [case for case in cases if case is not None]
        if not valid_cases:
            reason = "a counterexample does not replay: z3's values are irrational"
            raise UndecidedError(UndecidedReason.FAULT, reason)
        return self.trial.confirm_counterexample(*valid_cases, statement=self.statement)

    def find_abstract_model(self, *facts: Any) -> Any:
        """Return a model of the premises and `facts`, or None if they are unsatisfiable.

        Its powers of 2 satisfy their axioms, but may not have their true values.
        """
        return find_model([*self.premises, *facts], self.theory.context, self.rlimit, self.trial)

    def find_exact_model(self, *facts: Any) -> Any:
        """Return a model of the premises and `facts` with true powers of 2, or None if unsat.

        Raises:
            UndecidedError: If there is a model, but none with exponents in `CONCRETE_EXPONENTS`.
        """
        model = self.find_abstract_model(*facts)
        if model is None:
            return None
        if not self.power_constraints:
            return model
        model = self.find_abstract_model(*facts, *self.power_constraints)
        if model is None:
            reason = "the axioms for powers of 2 do not decide a query"
            raise UndecidedError(UndecidedReason.BUDGET, reason)
        return model

    def _iterate_symbolic_lines(self) -> Lines:
        """Yield the constraints of the symbolic objects, and then the lines of the statement."""
        case = yield from build_objects(self._fill_templates(self._declare_symbol))
        yield from iterate_lines(self.statement, case)

    def _build_concrete_case(self, model: Any, max_denominator: int | None) -> Case | None:
        """Return the case in `model`, with its reals rounded to `max_denominator`, if given.

        The result is None if the rounded values violate an object's constraints.
        """
        values = self._fill_templates(partial(self._read_value, model, max_denominator))
        case: Case = {}

        def iterate_constraints() -> Any:
            """Yield the objects' constraints, and then store the built objects in `case`."""
            case.update((yield from build_objects(values)))

        return case if all(premise.condition for premise in iterate_constraints()) else None

    def _fill_templates(self, get_value: Callable[[str, Sort], Any]) -> Case:
        """Return the arguments, with each sort replaced by `get_value(path, sort)`."""
        return {
            name: fill_template(template, name, get_value)
            for name, template in self.templates.items()
        }

    def _declare_symbol(self, path: str, sort: Sort) -> Symbol:
        """Return a new symbol of `sort` for the argument at `path`, and add it to `variables`."""
        if path in self.variables:
            raise UndecidedError(UndecidedReason.ERROR, f"two symbols are named {path!r}")
        # Percent-encoding is injective, and leaves only characters that SMT-LIB allows. The
        # prefix and suffix avoid its reserved names.
        name = quote(path, safe="") + "!"
        if not name[0].isalpha():
            name = "$" + name
        self.variables[path] = _CONSTRUCTORS[type(sort)](name, self.theory.context)
        is_hashable = isinstance(sort, Real) and sort.key
        return Symbol(self.variables[path], self.theory, is_hashable=is_hashable)

    def _read_value(
        self, model: Any, max_denominator: int | None, path: str, sort: Sort
    ) -> Q | int | bool:
        """Return the value in `model` of the symbol of `sort` at `path`.

        An irrational value is approximated. A real is then rounded to a denominator of at most
        `max_denominator`, unless that is None.
        """
        value = evaluate_term(model, self.variables[path])
        if isinstance(sort, Bool):
            return bool(z3.is_true(value))
        if isinstance(sort, Int):
            return int(value.as_long())
        if z3.is_algebraic_value(value):
            value = value.approx(ALGEBRAIC_DIGITS)
        fraction: Fraction = value.as_fraction()
        if max_denominator is not None:
            fraction = fraction.limit_denominator(max_denominator)
        return rational(fraction)
