"""Copying plain functions, which `deepcopy` returns unchanged, with their caches and counters."""

from collections.abc import Iterator
from copy import deepcopy
from functools import partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any


def clone_function(function: FunctionType) -> Any:
    """Return `function` with its own copy of its defaults, its closure and the globals it names.

    The functions that it uses from its own module are cloned with it. Modules and other modules'
    functions are shared.

    Raises:
        TypeError: If it uses anything else from that module, such as a class, whose code would
            keep using the original globals, or if it uses a `partial` or a bound method.
    """
    return _FunctionCloner(function.__globals__).copy_value(function)


def walk_code(code: CodeType) -> Iterator[CodeType]:
    """Yield `code` and every code object that is nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from walk_code(constant)


class _FunctionCloner:
    """Clones the functions whose globals are `source_globals` into one new namespace."""

    def __init__(self, source_globals: dict[str, Any]) -> None:
        self._source_globals = source_globals
        self._new_globals = dict(source_globals)
        self._copied_names: set[str] = set()
        self._memo: dict[int, Any] = {}

    def copy_value(self, value: Any) -> Any:
        """Return a clone of `value` if it is a function of the source module, or else a deep copy.

        Modules and other functions are returned unchanged. Raise `TypeError` if a copy could still
        share state with the original function.
        """
        if id(value) in self._memo:
            return self._memo[id(value)]
        if isinstance(value, FunctionType) and value.__globals__ is self._source_globals:
            return self._copy_function(value)
        is_from_same_module = getattr(value, "__module__", None) == self._source_globals.get(
            "__name__"
        )
        if is_from_same_module or isinstance(value, partial | MethodType):
            raise TypeError(f"{value!r} may share the function's state")
        return value if isinstance(value, ModuleType) else deepcopy(value, self._memo)

    def _copy_function(self, function: FunctionType) -> FunctionType:
        """Return a clone of `function`, and copy the globals it names into the new namespace."""
        old_cells = function.__closure__ or ()
        uncopied_cells = [cell for cell in old_cells if id(cell) not in self._memo]
        new_cells = tuple(self._memo.setdefault(id(cell), CellType()) for cell in old_cells)
        clone = FunctionType(function.__code__, self._new_globals, closure=new_cells)
        self._memo[id(function)] = clone
        for cell in uncopied_cells:
            self._memo[id(cell)].cell_contents = self.copy_value(cell.cell_contents)
        clone.__defaults__ = tuple(map(self.copy_value, function.__defaults__ or ()))
        clone.__kwdefaults__ = self._copy_values(function.__kwdefaults__ or {})
        vars(clone).update(self._copy_values(vars(function)))
        used_names = {name for code in walk_code(function.__code__) for name in code.co_names}
        new_names = (used_names & self._source_globals.keys()) - self._copied_names
        self._copied_names |= new_names
        for name in new_names:
            self._new_globals[name] = self.copy_value(self._source_globals[name])
        return clone

    def _copy_values(self, mapping: dict[str, Any]) -> dict[str, Any]:
        """Return `mapping` with a copy of each value."""
        return {name: self.copy_value(value) for name, value in mapping.items()}
