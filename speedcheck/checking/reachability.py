"""The objects that a user's statement can read: its arguments, closures, globals and caches."""

import gc
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from numbers import Number
from pathlib import Path
from types import CodeType, FrameType, FunctionType, GeneratorType, ModuleType
from typing import Any

from hypothesis.strategies import SearchStrategy

from speedcheck.checking.settings import Setting
from speedcheck.model.fast import Fast
from speedcheck.model.interval import Interval
from speedcheck.model.priors import Prior

#: Objects that store no partial sum, or that notify whenever they return one.
SELF_REPORTING_TYPES = (Fast, Prior, Setting)

_LIBRARY_DIRECTORIES = (
    Path(__file__).parents[1],
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib", "scripts")),
)
_CONTAINER_PACKAGES = frozenset({"builtins", "collections", "functools", "types", "speedcheck"})
_LEAF_TYPES = (Number, Interval, str, bytes, CodeType, FrameType, GeneratorType, ModuleType)


class Opaque:
    """A base class for the checker's own records, whose contents no statement reads."""


@dataclass(frozen=True, eq=False)
class GlobalVariable:
    """The variable `name` in `namespace`, the globals of a user's module."""

    namespace: dict[str, Any]
    name: str

    @property
    def value(self) -> Any:
        """The current value, or None if the variable is unbound."""
        return self.namespace.get(self.name)


@cache
def is_user_file(filename: str) -> bool:
    """Return whether `filename` is outside speedcheck, Python and the installed packages."""
    if filename.startswith("<frozen "):
        return False
    return not any(Path(filename).is_relative_to(path) for path in _LIBRARY_DIRECTORIES)


def is_user_module(module: Any) -> bool:
    """Return whether `module` was loaded from a user's file, or is a `__main__` with no file."""
    if not isinstance(module, ModuleType):
        return False
    filename = vars(module).get("__file__")
    if isinstance(filename, str):
        return is_user_file(filename)
    return vars(module).get("__name__") == "__main__"


def is_from_speedcheck(value: Any) -> bool:
    """Return whether `value` is a module, class or function of speedcheck."""
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] == "speedcheck"
    return isinstance(value, type | FunctionType) and value.__module__.startswith("speedcheck.")


def get_identity(node: Any) -> object:
    """Return a key that identifies `node` for as long as it is alive."""
    if isinstance(node, GlobalVariable):
        return id(node.namespace), node.name
    return id(node)


def iterate_reachable(
    roots: Iterable[Any], *, follow_globals: bool = True, enter_library_objects: bool = True
) -> Iterator[Any]:
    """Yield `roots` and each object that they hold, directly or not, once. See `list_contents`.

    Args:
        roots: The objects to start from.
        follow_globals: Whether a user's function refers to each `GlobalVariable` that it names.
        enter_library_objects: Whether to yield the internals of strategies and model objects.
            If not, only the user's functions inside them are followed.
    """
    visited_nodes: dict[object, Any] = {}
    pending_nodes = list(roots)
    while pending_nodes:
        node = pending_nodes.pop()
        identity = get_identity(node)
        if identity in visited_nodes:
            continue
        visited_nodes[identity] = node
        yield node
        if not enter_library_objects and _is_strategy_or_model_object(node):
            internals = iterate_reachable([node], follow_globals=False)
            pending_nodes.extend(filter(_is_user_function, internals))
            continue
        pending_nodes.extend(list_contents(node))
        if follow_globals and _is_user_function(node):
            pending_nodes.extend(_list_global_variables(node))


def list_contents(node: Any) -> list[Any]:
    """Return the objects that `node` holds: for a dict its values, and for a function no globals.

    The list is empty for a leaf, a self-reporting or `Opaque` object, a class that is not the
    user's, and another library's object that is neither a container nor a strategy.
    """
    if isinstance(node, GlobalVariable):
        return [node.value]
    node_type = type(node)
    if issubclass(node_type, (*_LEAF_TYPES, *SELF_REPORTING_TYPES, Opaque)):
        return []
    if node_type is FunctionType:
        cells = node.__closure__ or ()
        return [*cells, node.__defaults__, node.__kwdefaults__, node.__dict__]
    if issubclass(node_type, type):
        return [*vars(node).values(), *node.__bases__] if _is_user_class(node) else []
    if issubclass(node_type, dict):
        return list(dict.values(node))
    package = node_type.__module__.partition(".")[0]
    if (
        package in _CONTAINER_PACKAGES
        or _is_strategy_or_model_object(node)
        or _is_user_class(node_type)
    ):
        return gc.get_referents(node)
    return []


def iterate_code_objects(code: CodeType) -> Iterator[CodeType]:
    """Yield `code`, and the code of every function that is nested in it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from iterate_code_objects(constant)


def _list_global_variables(function: FunctionType) -> list[GlobalVariable]:
    """Return a variable, bound or not, for each global or attribute name in `function`.

    There is one in the function's own module, and one in each user's module that it names.
    """
    names = {name for code in iterate_code_objects(function.__code__) for name in code.co_names}
    namespaces = [function.__globals__]
    for name in names:
        # The module may be a global, or be imported inside the function.
        for module in (function.__globals__.get(name), sys.modules.get(name)):
            if is_user_module(module):
                namespaces.append(vars(module))
    return [GlobalVariable(namespace, name) for namespace in namespaces for name in sorted(names)]


def _is_user_function(node: Any) -> bool:
    """Return whether `node` is a function that is defined in a user's file."""
    return type(node) is FunctionType and is_user_file(node.__code__.co_filename)


def _is_user_class(node_type: type) -> bool:
    """Return whether `node_type` is defined in a user's module."""
    return is_user_module(sys.modules.get(node_type.__module__))


def _is_strategy_or_model_object(node: Any) -> bool:
    """Return whether `node` is a strategy or a model object."""
    node_type = type(node)
    is_strategy = issubclass(node_type, SearchStrategy)
    return is_strategy or node_type.__module__.startswith("speedcheck.model.")
