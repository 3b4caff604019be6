"""The lines that a statement yields: premises, conclusions and intermediate values.

Every function here accepts exact numbers, certified intervals and symbols.
"""

import numbers
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

from speedcheck.model.errors import InputError, Unsettled
from speedcheck.model.exact import Q, Term
from speedcheck.model.interval import Interval


@dataclass(frozen=True, slots=True)
class Premise:
    """An assumption of a statement, as `given` returns it."""

    condition: Any


@dataclass(frozen=True, slots=True)
class Conclusion:
    """A relation that a statement asserts, as `le`, `eq` and `holds` return it.

    Attributes:
        left: The left side.
        relation: The relation's symbol, such as "≤".
        right: The right side.
        label: A description of the two sides.
        truth: Whether the relation holds: a bool, a symbol, or None if two intervals overlap.
        guard: The condition under which the relation is asserted.
    """

    left: Any
    relation: str
    right: Any
    label: str
    truth: Any
    guard: Any = True

    def __bool__(self) -> bool:
        raise InputError("a conclusion must be yielded, and cannot be used as a condition")


@dataclass(frozen=True, slots=True)
class IntermediateValue:
    """A labelled value that is shown with a counterexample, as `working` returns it."""

    label: str
    value: Any


#: The return type of a statement.
type Lines = Iterator[Premise | Conclusion | IntermediateValue]

#: A function that takes a case as keyword arguments and yields its lines.
type Statement = Callable[..., Iterable[Premise | Conclusion | IntermediateValue]]

#: The type of `le`, `lt`, `ge`, `gt` and `eq`. A near miss often replaces one by another.
type Relation = Callable[..., Conclusion]

#: The arguments of a statement, by name.
type Case = dict[str, Any]

_COMMON_EXACT_TYPES = frozenset({int, bool, str, Q, Interval})


def le(left: Any, right: Any, label: str = "") -> Conclusion:
    """Conclude that `left` ≤ `right`. `label` names the sides, as in "M(x0) + M(x1) ≤ M(x)"."""
    return _make_conclusion(left, "≤", right, label, operator.le)


def lt(left: Any, right: Any, label: str = "") -> Conclusion:
    """Conclude that `left` < `right`."""
    return _make_conclusion(left, "<", right, label, operator.lt)


def ge(left: Any, right: Any, label: str = "") -> Conclusion:
    """Conclude that `left` ≥ `right`."""
    return _make_conclusion(left, "≥", right, label, operator.ge)


def gt(left: Any, right: Any, label: str = "") -> Conclusion:
    """Conclude that `left` > `right`."""
    return _make_conclusion(left, ">", right, label, operator.gt)


def eq(left: Any, right: Any, label: str = "") -> Conclusion:
    """Conclude that `left` = `right`."""
    return _make_conclusion(left, "=", right, label, operator.eq)


def holds(condition: Any, label: str) -> Conclusion:
    """Conclude that `condition` is true. Use it for an assertion that has no two sides."""
    return Conclusion(condition, "=", True, label, _validate_condition(condition))


def given(*conditions: Any) -> Premise:
    """Assume `conditions`. A statement yields its premises before its first conclusion."""
    return Premise(all_of(conditions))


def when(condition: Any, conclusion: Conclusion) -> Conclusion:
    """Assert `conclusion` only where `condition` is true."""
    return replace(conclusion, guard=all_of((condition, conclusion.guard)))


def working(label: str, value: Any) -> IntermediateValue:
    """Show `value` with a counterexample, so that a reader can check it by hand."""
    return IntermediateValue(label, value)


def all_of(conditions: Iterable[Any]) -> Any:
    """Return the conjunction of `conditions`, which may be symbolic."""
    return reduce(operator.and_, map(_validate_condition, conditions), True)


def any_of(conditions: Iterable[Any]) -> Any:
    """Return the disjunction of `conditions`, which may be symbolic."""
    return reduce(operator.or_, map(_validate_condition, conditions), False)


def negation(condition: Any) -> Any:
    """Return the negation of `condition`, which may be symbolic."""
    return _validate_condition(condition) ^ True


def implies(condition: Any, consequence: Any) -> Any:
    """Return the implication from `condition` to `consequence`, which may be symbolic."""
    return negation(condition) | _validate_condition(consequence)


def established(conclusions: Iterable[Conclusion]) -> Any:
    """Return the condition that all `conclusions` hold, such as an induction hypothesis.

    Each is required only where its guard is true.

    Raises:
        Unsettled: If a conclusion compares overlapping intervals.
    """
    implications = []
    for conclusion in conclusions:
        if conclusion.truth is None:
            raise Unsettled(f"{conclusion.left} and {conclusion.right} overlap")
        implications.append(implies(conclusion.guard, conclusion.truth))
    return all_of(implications)


def unwrap_partial(statement: Statement) -> Any:
    """Return the function that `statement` wraps if it is a `partial`, or else `statement`."""
    while isinstance(statement, partial):
        statement = statement.func
    return statement


def get_statement_name(statement: Statement) -> str:
    """Return the name under which a saved refutation stores `statement`."""
    function = unwrap_partial(statement)
    return str(getattr(function, "__name__", type(function).__name__))


def iterate_lines(statement: Statement, case: Case) -> Lines:
    """Yield the lines of `statement` on `case`, and raise `InputError` if one is malformed."""
    lines = statement(**case)
    if not isinstance(lines, Iterable):
        raise InputError("a statement must yield its conclusions, as in `yield le(a, b)`")
    has_conclusion = False
    for line in lines:
        if isinstance(line, Conclusion):
            has_conclusion = True
        elif isinstance(line, Premise):
            if has_conclusion:
                raise InputError(
                    "given(...) must come before every conclusion; or use when(c, ...)"
                )
        elif not isinstance(line, IntermediateValue):
            raise InputError(
                f"a statement yields le(a, b), given(c) and similar lines, got {line!r}"
            )
        yield line


def _validate_condition(value: Any) -> Any:
    """Return `value` if it is a bool or a symbol, and raise `InputError` otherwise."""
    if not isinstance(value, (bool, Term)):
        raise InputError(f"a condition must be True, False or a comparison, got {value!r}")
    return value


def _validate_exact(side: Any) -> None:
    """Raise `InputError` if `side` is a number of a non-rational type, such as a float.

    The items of a list or tuple are validated recursively.
    """
    if type(side) in _COMMON_EXACT_TYPES or isinstance(side, Term):
        return
    if isinstance(side, (list, tuple)):
        for item in side:
            _validate_exact(item)
    elif isinstance(side, numbers.Number) and not isinstance(side, numbers.Rational):
        raise InputError(f"{side} is a float, and so not exact: write Q(1, 3), not 1/3")


def _make_conclusion(
    left: Any, relation: str, right: Any, label: str, compare: Callable[[Any, Any], Any]
) -> Conclusion:
    """Return the conclusion whose truth is `compare(left, right)`.

    The truth is None if intervals overlap. A side that is inexact raises `InputError`.
    """
    _validate_exact(left)
    _validate_exact(right)
    try:
        truth = _validate_condition(compare(left, right))
    except Unsettled:
        truth = None
    return Conclusion(left, relation, right, label, truth)
