"""The structures over which `Induct` proves an invariant."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from speedcheck.checking.routes.symbolic_objects import Int
from speedcheck.checking.smt.functions import get_interpretation
from speedcheck.checking.statements import Case
from speedcheck.model.errors import InputError


class Choice:
    """Any one of the constants `options`. A proof has separate obligations for each."""

    def __init__(self, *options: Any) -> None:
        if not options:
            raise InputError("Choice needs at least one option")
        self.options = options


@dataclass(frozen=True, kw_only=True)
class Tree:
    """A finite tree whose nodes are cases of a statement.

    Each function takes, by name, those arguments of the statement that it needs. A wrong tree can
    make a proof fail, but never pass: the invariant is assumed only at children of smaller height.

    Attributes:
        is_leaf: Returns whether the node is a base case.
        children: Returns, for each child, the arguments in which it differs from the node.
        height: Returns a nonnegative integer, or a tuple of them in lexicographic order.
    """

    is_leaf: Callable[..., Any]
    children: Callable[..., Iterable[Mapping[str, Any]]]
    height: Callable[..., Any]

    def is_lower(self, child: Case, parent: Case) -> Any:
        """Return the condition that `child` precedes `parent` in a well-founded order."""
        child_height = self._compute_height(child)
        parent_height = self._compute_height(parent)
        if len(child_height) != len(parent_height):
            raise InputError("every height of a tree must have the same number of components")
        is_lower: Any = False
        for child_value, parent_value in zip(
            reversed(child_height), reversed(parent_height), strict=True
        ):
            is_decreasing = (child_value >= 0) & (child_value < parent_value)
            is_lower = is_decreasing | ((child_value == parent_value) & is_lower)
        return is_lower

    def _compute_height(self, case: Case) -> list[Any]:
        """Return the components of the height of `case`, which must be integers."""
        height = call_with_case(self.height, case)
        components = height if isinstance(height, tuple) else (height,)
        return get_interpretation().convert_values("height", [Int()] * len(components), components)


class Integers(Tree):
    """The values of the integer argument `name`. The base is `start`, with every smaller value."""

    def __init__(self, name: str, start: int = 0) -> None:
        super().__init__(
            is_leaf=lambda **case: case[name] <= start,
            children=lambda **case: [{name: case[name] - 1}],
            height=lambda **case: case[name] - start,
        )


def call_with_case(function: Callable[..., Any], case: Case) -> Any:
    """Return `function` applied to the arguments in `case` that it names, or all if it has `**`."""
    parameters = inspect.signature(function).parameters
    if any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        return function(**case)
    return function(**{name: case[name] for name in parameters if name in case})
