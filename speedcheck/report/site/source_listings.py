"""The source code of a claim, with that of the helpers that it calls."""

import ast
import inspect
import linecache
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from speedcheck.checking.definitions import Claim
from speedcheck.checking.routes.induction import Lemma
from speedcheck.checking.statements import Statement, unwrap_partial

_PACKAGE_DIRECTORY = Path(__file__).parents[2]


class Listing(NamedTuple):
    """One top-level statement of a Python file, with syntax highlighting."""

    file: str
    line: int
    html: Markup


def list_claim_code(claim: Claim) -> list[Listing]:
    """Return the code of `claim`, of its checks and near misses, and of their helpers."""
    filename, _, line_number = claim.source.rpartition(":")
    statements = [check.statement for check in claim.checks]
    for check in claim.checks:
        statements += [
            near_miss.statement
            for near_miss in check.near_misses
            if near_miss.statement is not None
        ]
    listings = [_read_listing(filename, int(line_number)), *list_statement_code(*statements)]
    return list(dict.fromkeys(filter(None, listings)))


def list_statement_code(*statements: Statement) -> list[Listing]:
    """Return the code of `statements`, followed by that of the helpers that they refer to.

    A helper is a function in the built-in claims, or in the same file as the function that uses it.
    """
    # A lemma is listed if it is a check itself. The lemmas that it uses are omitted, for brevity.
    plain_statements = [
        statement.statement if isinstance(statement, Lemma) else statement
        for statement in statements
    ]
    functions = list(dict.fromkeys(_unwrap_functions(plain_statements)))
    for function in functions:  # The list grows during the loop, so the search is transitive.
        for helper in _unwrap_functions(_find_referenced_values(function)):
            is_in_same_file = helper.__code__.co_filename == function.__code__.co_filename
            is_in_claims = str(helper.__module__).startswith("speedcheck.claims.")
            if (is_in_same_file or is_in_claims) and helper not in functions:
                functions.append(helper)
    code_objects = [function.__code__ for function in functions]
    listings = [_read_listing(code.co_filename, code.co_firstlineno) for code in code_objects]
    return list(dict.fromkeys(filter(None, listings)))


def _unwrap_functions(values: Iterable[Any]) -> Iterator[FunctionType]:
    """Yield the plain function behind each claim, partial or decorated function in `values`.

    A plain function is yielded as it is, and a value with no Python function is skipped.
    """
    for value in values:
        function = unwrap_partial(value.function if isinstance(value, Claim) else value)
        if inspect.isroutine(function):
            function = inspect.unwrap(function)
        if isinstance(function, FunctionType):
            yield function


def _find_referenced_values(function: FunctionType) -> list[Any]:
    """Return the globals, module attributes, defaults and closure values that `function` uses.

    Globals and attributes are matched by name alone, so some may be unused.
    """
    names = _collect_names(function.__code__)
    global_values = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [value for value in global_values if isinstance(value, ModuleType)]
    return [
        *global_values,
        *(vars(module)[name] for module in modules for name in names if name in vars(module)),
        *(function.__defaults__ or ()),
        *(function.__kwdefaults__ or {}).values(),
        *inspect.getclosurevars(function).nonlocals.values(),
    ]


def _collect_names(code: CodeType) -> list[str]:
    """Return the global and attribute names in `code`, and in the functions nested in it."""
    names = list(code.co_names)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names += _collect_names(constant)
    return names


@cache
def _read_listing(filename: str, line_number: int) -> Listing | None:
    """Return the top-level statement at `line_number` of `filename`, or None if there is none."""
    for line_range in _list_statement_ranges(filename):
        if line_number in line_range:
            source = "".join(linecache.getline(filename, number) for number in line_range)
            html = highlight(source, PythonLexer(), HtmlFormatter(nowrap=True))
            return Listing(_format_public_path(Path(filename)), line_range.start, Markup(html))
    return None


@cache
def _list_statement_ranges(filename: str) -> list[range]:
    """Return the line numbers of each top-level statement in `filename`, with its decorators."""
    line_ranges = []
    for node in ast.parse("".join(linecache.getlines(filename))).body:
        first_line = min(
            ast_node.lineno for ast_node in (node, *getattr(node, "decorator_list", ()))
        )
        line_ranges.append(range(first_line, (node.end_lineno or first_line) + 1))
    return line_ranges


def _format_public_path(path: Path) -> str:
    """Return `path` as "speedcheck/..." if it is in the package, or else only its file name."""
    if path.is_relative_to(_PACKAGE_DIRECTORY):
        return path.relative_to(_PACKAGE_DIRECTORY.parent).as_posix()
    return path.name
