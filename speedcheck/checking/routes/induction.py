"""The routes that prove a statement from definitions and lemmas, directly or by induction."""

from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import product
from typing import Any, override

import z3

from speedcheck.checking.results import Counterexample, Query, UndecidedReason
from speedcheck.checking.routes.base import Trial, UndecidedError
from speedcheck.checking.routes.induction_schemes import Choice, Tree
from speedcheck.checking.routes.solver import Prove
from speedcheck.checking.routes.symbolic_objects import Bool, Int, Real, SymbolicObject
from speedcheck.checking.settings import Setting
from speedcheck.checking.smt.functions import Hint
from speedcheck.checking.smt.obligations import (
    ObligationSession,
    build_instance,
    convert_arguments,
)
from speedcheck.checking.statements import Statement, get_statement_name
from speedcheck.model.errors import InputError

#: The number of arguments and function values in the message about a failed obligation.
MAX_REPORTED_VALUES = 12

# The lemmas that the statement being built has used, in order.
_used_lemmas: ContextVar[list[Lemma]] = ContextVar("used_lemmas")


@dataclass
class _ProofRecord:
    """The result of the obligations of one statement, without those of the lemmas that it uses."""

    lemmas: list[Lemma] = field(default_factory=list)
    queries: list[Query] = field(default_factory=list)
    counterexample: Counterexample | None = None
    error: UndecidedError | None = None


class Deduce(Prove):
    """Prove a statement from the hints that it yields last. The verdict is `proved`.

    If an obligation fails, the statement may still be true, so the verdict is `undecided`.

    Args:
        scope: The instances, in words.
        templates: For each argument, `Real()`, `Int()`, `Bool()`, a `Choice` or a constant.

    Raises:
        InputError: If a template is a container or a `SymbolicObject`.
    """

    #: The structure of the induction, or None for a direct proof.
    tree: Tree | None = None

    def __init__(self, scope: str, /, **templates: Any) -> None:
        super().__init__(scope, **templates)
        for name, template in templates.items():
            if isinstance(template, list | tuple | dict | SymbolicObject):
                raise InputError(
                    f"{name} must be Real(), Int(), Bool(), a Choice or a constant:"
                    " for a collection, use a function from `declare`"
                )

    @override
    def find_counterexample(self, trial: Trial) -> Counterexample | None:
        statement = trial.statement
        if isinstance(statement, Lemma) and statement.route is self and not trial.expects_failure:
            _require_lemma(statement, trial, [], set())
            return None
        record = self.check_obligations(statement, trial.setting, trial.expects_failure)
        trial.queries += record.queries
        if trial.expects_failure and record.counterexample is not None:
            return record.counterexample
        _require_passed(record, "the proof")
        proved_lemmas: set[Lemma] = set()
        for used_lemma in record.lemmas:
            _require_lemma(used_lemma, trial, [], proved_lemmas)
        return None

    def check_obligations(
        self, statement: Statement, setting: Setting, expects_failure: bool
    ) -> _ProofRecord:
        """Decide the obligations of `statement`, assuming the lemmas that it uses.

        Returns:
            The record of those lemmas, the queries, and any counterexample or error.
        """
        record = _ProofRecord()
        trial = Trial(statement, setting, expects_failure, queries=record.queries)
        choices = {
            name: template.options
            for name, template in self.templates.items()
            if isinstance(template, Choice)
        }
        context = z3.Context()
        # z3 reuses the ids of freed terms, and its search depends on ids. Keeping each option's
        # terms alive makes the later options independent of when the garbage collector runs.
        theories = []
        token = _used_lemmas.set(record.lemmas)
        try:
            is_symbolic = False
            for values in product(*choices.values()):
                options = dict(zip(choices, values, strict=True))
                session = ObligationSession(
                    trial, self.templates, options, self.tree, self.rlimit, context
                )
                theories.append(session.theory)
                is_symbolic |= session.has_symbolic_conclusion()
                record.counterexample = session.find_counterexample()
                if record.counterexample is not None:
                    return record
            if not is_symbolic:
                reason = "no conclusion depends on a symbol, so only one instance was checked"
                raise UndecidedError(UndecidedReason.FAULT, reason)
        except UndecidedError as error:
            record.error = error
        finally:
            _used_lemmas.reset(token)
        return record


class Induct(Deduce):
    """Prove by induction that a statement holds at every node of `tree`. See `Deduce`.

    The base is the statement at a leaf. The step is the statement at any other node, given the
    statement at its children.

    Args:
        scope: The instances, in words.
        tree: `Integers(name)`, or a `Tree`.
        templates: For each argument, `Real()`, `Int()`, `Bool()`, a `Choice` or a constant.

    Raises:
        InputError: If `tree` is not a `Tree`, or a template is invalid.
    """

    def __init__(self, scope: str, tree: Tree, /, **templates: Any) -> None:
        super().__init__(scope, **templates)
        if not isinstance(tree, Tree):
            raise InputError(f'the second argument must be Integers("n") or a Tree, got {tree!r}')
        self.tree = tree


class Lemma:
    """A statement with the route that proves it, as `lemma` returns it.

    It is itself a statement, so a claim can check it with `by=the_lemma.route`.
    """

    def __init__(self, statement: Statement, route: Deduce) -> None:
        self.statement = statement
        self.route = route
        self.__name__ = get_statement_name(statement)
        self.__doc__ = statement.__doc__
        self.__wrapped__ = statement
        # The record for each combination of the options that change its queries.
        self._records: dict[tuple[bool, bool], _ProofRecord] = {}

    def __repr__(self) -> str:
        return f"the lemma {self.__name__}"

    def __call__(self, **case: Any) -> Any:
        """Return the lines of the statement on `case`."""
        return self.statement(**case)

    def use(self, *values: Any, **named_values: Any) -> Hint:
        """Return the hint that the lemma's premises imply its conclusions at these arguments.

        The arguments are the route's templates other than constants, in order or by name. A proof
        that yields the hint passes only if the lemma is proved.
        """
        templates = self.route.templates
        names = [
            name
            for name, template in templates.items()
            if isinstance(template, Real | Int | Bool | Choice)
        ]
        arguments = dict(zip(names, values, strict=False), **named_values)
        if len(values) + len(named_values) != len(names) or arguments.keys() != set(names):
            raise InputError(f"{self} takes the arguments {', '.join(names)}")

        def build_fact() -> Any:
            """Record the use of the lemma, and return its instance as a condition."""
            _used_lemmas.get().append(self)
            case = templates | convert_arguments(self, templates, arguments)
            return build_instance(self.statement, case)

        return Hint(build_fact)

    def check_own_obligations(self, setting: Setting) -> _ProofRecord:
        """Return the record of the lemma's own obligations under `setting`.

        They are decided once for each combination of `setting.smt2` and `setting.recheck`.
        """
        key = setting.smt2, setting.recheck
        if key not in self._records:
            self._records[key] = self.route.check_obligations(self.statement, setting, False)
        return self._records[key]


def lemma(by: Deduce) -> Callable[[Callable[..., Iterable[Any]]], Lemma]:
    """Return a decorator that makes a statement a `Lemma`, which the route `by` proves.

    Raises:
        InputError: If `by` is not a `Deduce` or an `Induct`.
    """
    if not isinstance(by, Deduce):
        raise InputError(f"a lemma's route must be Deduce(...) or Induct(...), got {by!r}")
    return lambda statement: Lemma(statement, by)


def _require_lemma(
    required_lemma: Lemma, trial: Trial, dependents: list[Lemma], proved_lemmas: set[Lemma]
) -> None:
    """Raise `UndecidedError` unless `required_lemma` is proved without any of its `dependents`.

    Its queries are added to `trial`, and it and the lemmas that it uses to `proved_lemmas`.
    """
    if required_lemma in proved_lemmas:
        return
    if required_lemma in dependents:
        cycle = [*dependents[dependents.index(required_lemma) :], required_lemma]
        names = " uses ".join(cycle_lemma.__name__ for cycle_lemma in cycle)
        raise UndecidedError(UndecidedReason.FAULT, f"the proof is circular: {names}")
    record = required_lemma.check_own_obligations(trial.setting)
    trial.queries += record.queries
    _require_passed(record, repr(required_lemma))
    for used_lemma in record.lemmas:
        _require_lemma(used_lemma, trial, [*dependents, required_lemma], proved_lemmas)
    proved_lemmas.add(required_lemma)


def _require_passed(record: _ProofRecord, subject: str) -> None:
    """Raise `UndecidedError` unless every obligation in the `record` of `subject` holds."""
    if record.error is not None:
        raise UndecidedError(record.error.cause, f"{subject}: {record.error}")
    counterexample = record.counterexample
    if counterexample is not None:
        values = [*counterexample.case.items(), *counterexample.working]
        case = ", ".join(f"{name} = {value}" for name, value in values[:MAX_REPORTED_VALUES])
        if len(values) > MAX_REPORTED_VALUES:
            case += ", …"
        raise UndecidedError(
            UndecidedReason.FAULT,
            f"{subject} fails at {counterexample.label!r}: it is false that"
            f" {counterexample.left} {counterexample.relation} {counterexample.right}, with {case}",
        )
