"""Data flow between the top-level statements of a user's modules and notebook cells.

A global variable depends on each statement that may assign or mutate it, and a statement depends
on each global variable that it can reach. The order of the statements is ignored.
"""

import ast
import builtins
import dis
import linecache
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from numbers import Number
from types import CodeType, FunctionType, ModuleType
from typing import Any

from speedcheck.checking.reachability import is_from_speedcheck, iterate_code_objects

# A statement that only calls or passes a value of one of these types does not change it.
_CONSTANT_TYPES = (Number, str, bytes, tuple, frozenset, range, FunctionType, ModuleType)
_READING_BUILTINS = frozenset(vars(builtins)) - {"setattr", "delattr", "exec", "eval"}


@dataclass(frozen=True, eq=False)
class TopLevelStatement:
    """A statement of a module or a cell, or all of one whose source is unavailable.

    Attributes:
        code: The statement, compiled alone.
        lines: Its line numbers.
        assigned_names: The globals that it binds, directly or in a function that it defines.
        mutations: Each global whose value it may mutate, likewise, with the name of the function
            that it passes the value to, or None if it uses the value directly.
    """

    code: CodeType
    lines: range
    assigned_names: frozenset[str]
    mutations: frozenset[tuple[str, str | None]]


@dataclass
class TopLevel:
    """The known statements that have run with the globals `namespace`."""

    namespace: dict[str, Any]
    statements: dict[TopLevelStatement, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        filename = self.namespace.get("__file__")
        if isinstance(filename, str):
            self.statements.update(dict.fromkeys(_parse_file(filename)))

    def add_code(self, code: CodeType, line: int) -> list[TopLevelStatement]:
        """Add the file or cell of the top-level `code`, and return its statements on `line`.

        If the source has no statement on `line`, all of `code` is added and returned as one.
        """
        statements = _parse_file(code.co_filename)
        matches = [statement for statement in statements if line in statement.lines]
        if not matches:
            statements = (_analyze_code(code),)
            matches = list(statements)
        self.statements.update(dict.fromkeys(statements))
        return matches

    def list_mutated_names(self, statement: TopLevelStatement) -> list[str]:
        """Return the globals that `statement` may mutate.

        Passing a value to speedcheck, or to one of `_READING_BUILTINS`, does not count.
        """
        return [
            name
            for name, callee_name in statement.mutations
            if callee_name is None
            or not (
                callee_name in _READING_BUILTINS
                or is_from_speedcheck(self.namespace.get(callee_name))
            )
        ]

    def list_writers(self, name: str) -> list[TopLevelStatement]:
        """Return the statements that may assign the global `name` or mutate its value."""
        value = self.namespace.get(name)
        aliases = set()
        if not isinstance(value, _CONSTANT_TYPES):
            aliases = {
                alias for alias, bound_value in list(self.namespace.items()) if bound_value is value
            }
        writers: list[TopLevelStatement] = []
        # A function that writes the variable makes a writer of each statement that names it.
        function_names: set[str] = set()
        candidates = list(self.statements)
        while True:
            new_writers = [
                statement
                for statement in candidates
                if name in statement.assigned_names
                or not aliases.isdisjoint(self.list_mutated_names(statement))
                or not function_names.isdisjoint(_iterate_names(statement.code))
            ]
            if not new_writers:
                return writers
            writers += new_writers
            candidates = [statement for statement in candidates if statement not in new_writers]
            function_names = {
                function_name
                for statement in new_writers
                for function_name in statement.assigned_names - {name}
                if callable(self.namespace.get(function_name))
            }


def _iterate_names(code: CodeType) -> Iterator[str]:
    """Yield each global and attribute name in `code` and in its nested functions."""
    for nested_code in iterate_code_objects(code):
        yield from nested_code.co_names


def _parse_file(filename: str) -> tuple[TopLevelStatement, ...]:
    """Return the statements of the file or cell `filename`, or none if it has no valid source."""
    linecache.checkcache(filename)
    return _parse_source("".join(linecache.getlines(filename)), filename)


@lru_cache(maxsize=256)
def _parse_source(source: str, filename: str) -> tuple[TopLevelStatement, ...]:
    """Return the statements of `source`, or none if it is not valid Python.

    A `from` import gives a separate statement for each name.
    """
    try:
        nodes = _split_imports(ast.parse(source, filename).body)
        return tuple(_analyze_statement(node, filename) for node in nodes)
    except SyntaxError:
        return ()


def _split_imports(nodes: Iterable[ast.stmt]) -> Iterator[ast.stmt]:
    """Yield `nodes`, with a separate statement for each name in a `from` import."""
    for node in nodes:
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                yield ast.copy_location(ast.ImportFrom(node.module, [alias], node.level), node)
        else:
            yield node


def _analyze_statement(node: ast.stmt, filename: str) -> TopLevelStatement:
    """Return the code, lines and effects of the statement `node` of the file `filename`."""
    code = compile(ast.Module([node], []), filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    first_line = min(child.lineno for child in [node, *getattr(node, "decorator_list", ())])
    lines = range(first_line, (node.end_lineno or node.lineno) + 1)
    names = set(_iterate_names(code))
    mutations = frozenset(pair for pair in _iterate_mutations(node) if pair[0] in names)
    return TopLevelStatement(code, lines, _find_assigned_names(code), mutations)


@lru_cache(maxsize=256)
def _analyze_code(code: CodeType) -> TopLevelStatement:
    """Return the top-level `code` as one statement, which may mutate every global that it names."""
    mutations = frozenset((name, None) for name in _iterate_names(code))
    return TopLevelStatement(code, range(0), _find_assigned_names(code), mutations)


def _find_assigned_names(code: CodeType) -> frozenset[str]:
    """Return the globals that the top-level `code`, or a function nested in it, binds."""
    return frozenset(
        instruction.argval
        for nested_code in iterate_code_objects(code)
        for instruction in dis.get_instructions(nested_code)
        if instruction.opname == "STORE_GLOBAL"
        or (instruction.opname == "STORE_NAME" and nested_code is code)
    )


def _iterate_mutations(statement: ast.stmt) -> Iterator[tuple[str, str | None]]:
    """Yield (name, callee) for each name whose value `statement` may mutate.

    The callee is the root name of the function that receives it, or None for a store, a deletion,
    an augmented assignment or a method call.
    Either is "" for an expression that has no root name.
    """
    for node in ast.walk(statement):
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield _get_root_name(node), None
        elif isinstance(node, ast.AugAssign):
            yield _get_root_name(node.target), None
        elif isinstance(node, ast.Call):
            if isinstance(node.func, ast.Attribute):
                yield _get_root_name(node.func), None
            for argument in [*node.args, *(keyword.value for keyword in node.keywords)]:
                yield _get_root_name(argument), _get_root_name(node.func)


def _get_root_name(node: ast.expr) -> str:
    """Return the variable at the start of `node`, as `a` is of `a.b[0]`, or "" if there is none."""
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else ""
