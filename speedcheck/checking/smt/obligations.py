"""The base and step obligations of one statement, and the queries that decide them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, override

import z3

from speedcheck.checking.evaluation import format_value, replay_case
from speedcheck.checking.results import Counterexample, UndecidedReason
from speedcheck.checking.routes.base import Trial, UndecidedError
from speedcheck.checking.routes.induction_schemes import Choice, Tree, call_with_case
from speedcheck.checking.routes.symbolic_objects import Bool, Int, Real
from speedcheck.checking.smt.functions import (
    ConcreteInterpretation,
    Hint,
    Interpretation,
    SymbolicInterpretation,
    get_interpretation,
)
from speedcheck.checking.smt.queries import IncrementalSolver, evaluate_term
from speedcheck.checking.smt.session import SolverSession
from speedcheck.checking.statements import (
    Case,
    Conclusion,
    Lines,
    Premise,
    Statement,
    all_of,
    established,
    implies,
    iterate_lines,
    negation,
    when,
    working,
)
from speedcheck.model.errors import InputError

OBLIGATION_NOTE = "this refutes a proof obligation, and not necessarily the statement"


def convert_arguments(
    subject: object, templates: Mapping[str, Any], arguments: Mapping[str, Any]
) -> Case:
    """Return `arguments` converted to their `templates`.

    Raises:
        InputError: If one is outside its template, or its template is missing or a constant. The
            message names `subject`.
    """
    case = {}
    for name, value in arguments.items():
        template = templates.get(name)
        if isinstance(template, Real | Int | Bool):
            case[name] = get_interpretation().convert_value(f"{subject}: {name}", template, value)
        elif isinstance(template, Choice) and value in template.options:
            case[name] = template.options[template.options.index(value)]
        else:
            raise InputError(f"{subject} is not proved for {name} = {value!r}")
    return case


def build_instance(statement: Statement, case: Case) -> Any:
    """Return the condition that the premises of `statement` imply its conclusions on `case`.

    The statement's hints are ignored, and its divisors are not recorded in the theory.
    """
    interpretation = get_interpretation()
    theory = interpretation.theory if isinstance(interpretation, SymbolicInterpretation) else None
    # The statement's own obligations show that its divisors are nonzero under its premises.
    divisors = dict(theory.divisors) if theory else {}
    lines, _ = _split_statement(statement, case)
    if theory:
        theory.divisors = divisors
    premises = all_of(line.condition for line in lines if isinstance(line, Premise))
    return implies(premises, established(line for line in lines if isinstance(line, Conclusion)))


def _split_statement(statement: Statement, case: Case) -> tuple[list[Any], Iterator[Hint]]:
    """Return the lines of `statement` on `case`, and a lazy iterator over the hints after them."""
    items: Iterator[Any] = iter(statement(**case) or ())
    lines = []
    first_hints = []
    for item in items:
        if isinstance(item, Hint):
            first_hints.append(item)
            break
        lines.append(item)

    def iterate_hints() -> Iterator[Hint]:
        """Yield the hints, and raise `InputError` if another line follows one."""
        yield from first_hints
        for item in items:
            if not isinstance(item, Hint):
                raise InputError("a statement must yield its hints after all of its other lines")
            yield item

    return list(iterate_lines(lambda: lines, {})), iterate_hints()


class ObligationSession(SolverSession):
    """The obligations of `trial.statement`, for one option of each `Choice`.

    Args:
        trial: Supplies the statement and the setting, and collects the queries.
        templates: The template of each argument.
        options: The option for each template that is a `Choice`.
        tree: The structure of the induction, or None for a direct proof.
        rlimit: z3's resource units for each query.
        context: The z3 context, which the options of one statement share.
    """

    def __init__(
        self,
        trial: Trial,
        templates: Mapping[str, Any],
        options: Mapping[str, Any],
        tree: Tree | None,
        rlimit: int,
        context: Any,
    ) -> None:
        self.declared_templates = templates
        self.tree = tree
        self._stage_suffix = "".join(f", {name} = {value}" for name, value in options.items())
        statement = self._iterate_symbolic_obligations
        super().__init__(trial, statement, {**templates, **options}, rlimit, context)
        # The bound method forms a reference cycle, which would keep z3's large context alive.
        del self.statement

    @cached_property
    def _solver(self) -> IncrementalSolver:
        """The solver for queries with uninterpreted functions."""
        return IncrementalSolver(self.premises, self.theory.context, self.rlimit, self.trial)

    @override
    def find_abstract_model(self, *facts: Any) -> Any:
        if not self.interpretation.declarations:  # nlsat is stronger on plain polynomials.
            return super().find_abstract_model(*facts)
        return self._solver.find_model(facts)

    def _iterate_symbolic_obligations(self, **case: Any) -> Lines:
        """Yield the obligations on the symbolic `case`. Set `interpretation`, `stages`, `goals`."""
        self.interpretation = SymbolicInterpretation(self.theory)
        lines, self.stages, self.goals = self._build_obligations(self.interpretation, case)
        yield from lines

    def _build_obligations(
        self, interpretation: Interpretation, case: Case
    ) -> tuple[list[Any], dict[str, Any], list[Conclusion]]:
        """Evaluate the statement on `case` under `interpretation`.

        Returns:
            The lines of the obligations, the condition of each stage by name, and the statement's
            own conclusions.
        """
        with interpretation.enter_scope():
            lines, hints = _split_statement(self.trial.statement, case)
            facts = [hint.build_fact() for hint in hints]
            stages = self._build_stages(case)
        goals = [line for line in lines if isinstance(line, Conclusion) and line.guard is not False]
        obligations = [line for line in lines if not isinstance(line, Conclusion)]
        obligations += [Premise(fact) for fact in (*facts, *interpretation.constraints)]
        for stage, condition in stages.items():
            for goal in goals:
                label = f"{stage}{self._stage_suffix}: {goal.label}"
                obligations.append(when(condition, replace(goal, label=label)))
        return obligations, stages, goals

    def _build_stages(self, case: Case) -> dict[str, Any]:
        """Return the condition that each stage, "step", "base" or "goal", may assume on `case`."""
        if self.tree is None:
            return {"goal": True}
        is_leaf = call_with_case(self.tree.is_leaf, case)
        stages = {}
        if is_leaf is not True:
            assumptions = [negation(is_leaf)]
            for changes in call_with_case(self.tree.children, case):
                child = case | convert_arguments("the invariant", self.declared_templates, changes)
                hypothesis = build_instance(self.trial.statement, child)
                assumptions.append(implies(self.tree.is_lower(child, case), hypothesis))
            stages["step"] = all_of(assumptions)
        if is_leaf is not False:
            stages["base"] = is_leaf
        return stages

    @override
    def require_satisfiable_premises(self) -> None:
        """Raise `UndecidedError` unless each stage can occur, and each conclusion in some stage.

        It is also raised if the statement has no conclusion.
        """
        if not self.goals:
            raise UndecidedError(UndecidedReason.FAULT, "vacuous: the statement has no conclusion")
        stages = {name: self.theory.make_term(term) for name, term in self.stages.items()}
        requirements = {f"the {name}": term for name, term in stages.items()}
        for index, goal in enumerate(self.goals, 1):
            if goal.guard is not True:
                guard = z3.And(z3.Or(*stages.values()), self.theory.make_term(goal.guard))
                requirements[f"conclusion {index}, {goal.label!r}"] = guard
        models: list[Any] = []
        for subject, term in requirements.items():
            if any(z3.is_true(evaluate_term(model, term)) for model in models):
                continue
            models.append(self._find_premise_model(term))
            if models[-1] is None:
                reason = f"vacuous: the premises of {subject}{self._stage_suffix} are contradictory"
                raise UndecidedError(UndecidedReason.FAULT, reason)

    def _find_premise_model(self, term: Any) -> Any:
        """Return a model of the premises and `term`, or None if they are unsatisfiable.

        A cheap special case is tried first: the true powers of 2 or, if there are no powers, 0 for
        every real argument.
        """
        constraints = self.power_constraints
        if not self.theory.powers.atomic_powers:
            constraints = [value == 0 for value in self.variables.values() if z3.is_real(value)]
        model = self.find_abstract_model(term, *constraints) if constraints else None
        return self.find_exact_model(term) if model is None else model

    @override
    def refute_conclusion(self, conclusion: Conclusion) -> Counterexample | None:
        """Return a replayed counterexample to the obligation `conclusion`, or None if it holds.

        Raises `UndecidedError` if the query is undecided, or its counterexample does not replay.
        """
        if conclusion.truth is None or conclusion.truth is True:
            return super().refute_conclusion(conclusion)
        guard = self.theory.make_term(conclusion.guard)
        model = self.find_exact_model(guard, z3.Not(self.theory.make_term(conclusion.truth)))
        if model is None:
            return None
        case = self._fill_templates(partial(self._read_value, model, None))
        try:
            counterexample = replay_case(partial(self._iterate_concrete_obligations, model), case)
        except ZeroDivisionError:
            counterexample = None
        if counterexample is None:
            reason = f"{conclusion.label!r} fails, but z3's counterexample does not replay"
            raise UndecidedError(UndecidedReason.FAULT, reason)
        # The case omits the values of the functions, so it cannot be saved and replayed.
        return replace(counterexample, notes=(OBLIGATION_NOTE,), data=None)

    def _iterate_concrete_obligations(self, model: Any, /, **case: Any) -> Lines:
        """Yield the obligations on `case` in exact arithmetic, with the functions of `model`.

        A `working` line for each function application precedes them.
        """
        interpretation = ConcreteInterpretation(self.interpretation, model)
        lines, _, _ = self._build_obligations(interpretation, case)
        for (function, _), (arguments, value) in interpretation.applications.items():
            yield working(f"{function}({', '.join(map(format_value, arguments))})", value)
        yield from lines
