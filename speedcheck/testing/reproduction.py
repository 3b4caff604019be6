"""Rendering recorded calls as the line of Python that reproduces a counterexample.

An expression is a `Code`, an `Import`, a `Variable` or any other value, which is a literal.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

# The modules from which a literal's class can be imported under the name that its repr uses.
_LITERAL_MODULES = ("speedcheck.", "gmpy2", "fractions", "decimal")


class RecordedCall(NamedTuple):
    """A call to the subject. `build_expression(*arguments)` returns an expression for it."""

    build_expression: Callable[..., object]
    arguments: tuple[Any, ...]


class Code:
    """Source text in which each `{}` stands for one of the expressions in `operands`."""

    def __init__(self, template: str, *operands: object) -> None:
        self.template = template
        self.operands = operands


@dataclass(frozen=True)
class Import:
    """The attribute `name` of `module`."""

    module: str
    name: str


@dataclass(frozen=True)
class Variable:
    """An expression that is evaluated once, before the calls, for each distinct `identity`."""

    name: str
    value: object
    identity: int = 0


def join_expressions(expressions: Sequence[object]) -> Code:
    """Return the code for `expressions`, separated by commas."""
    return Code(", ".join(["{}"] * len(expressions)), *expressions)


def render_reproduction(calls: Iterable[RecordedCall], subject_name: str) -> str:
    """Return a line that prints the results of `calls`. No import in it rebinds `subject_name`."""
    renderer = _Renderer(subject_name)
    call_sources = [
        renderer.render_expression(call.build_expression(*call.arguments)) for call in calls
    ]
    return "; ".join(
        [*renderer.imports, *renderer.assignments, f"print({', '.join(call_sources)})"]
    )


class _Renderer:
    """Collects the imports and assignments that rendered expressions need."""

    def __init__(self, subject_name: str) -> None:
        self.imports: dict[str, None] = {}
        self.assignments: list[str] = []
        self._subject_name = subject_name
        self._variable_names: dict[tuple[str, int], str] = {}

    def render_expression(self, expression: object) -> str:
        """Return the source of `expression`, and collect the imports and assignments it needs."""
        match expression:
            case Code():
                return expression.template.format(*map(self.render_expression, expression.operands))
            case Import():
                return self._add_import(expression)
            case Variable():
                return self._add_variable(expression)
        self._import_literal_classes(expression)
        return repr(expression)

    def _add_import(self, expression: Import) -> str:
        """Add the import statement for `expression`, and return the local name that it binds."""
        statement = f"from {expression.module} import {expression.name}"
        local_name = expression.name
        if local_name == self._subject_name:
            local_name += "_"
            statement += f" as {local_name}"
        self.imports[statement] = None
        return local_name

    def _add_variable(self, variable: Variable) -> str:
        """Add the assignment for `variable` unless it exists, and return its unique name."""
        source = self.render_expression(variable.value)
        key = source, variable.identity
        if key not in self._variable_names:
            name = variable.name
            while name in self._variable_names.values():
                name += "_"
            self._variable_names[key] = name
            self.assignments.append(f"{name} = {source}")
        return self._variable_names[key]

    def _import_literal_classes(self, value: object) -> None:
        """Add an import for the class of `value` if it is from `_LITERAL_MODULES` or numpy.

        The items of a tuple or a list are handled recursively.
        """
        module_name = type(value).__module__
        if module_name.startswith(_LITERAL_MODULES):
            self._add_import(Import(module_name, type(value).__name__))
        elif module_name == "numpy":
            self.imports["import numpy as np"] = None
        if isinstance(value, tuple | list):
            for item in value:
                self._import_literal_classes(item)
