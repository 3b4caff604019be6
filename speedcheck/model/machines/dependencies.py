"""The variables and objects outside its state that a user's machine can reach."""

import dis
import gc
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from enum import Enum
from functools import cache, cached_property, partial
from importlib import import_module
from itertools import chain, zip_longest
from operator import call, is_
from types import CellType, CodeType, FunctionType, LazyImportType, MappingProxyType, ModuleType
from typing import Any, NamedTuple

from speedcheck.model.errors import InputError
from speedcheck.model.machines.hidden_state import CacheScanner, make_state_reader
from speedcheck.model.machines.snapshots import (
    ATOMIC_TYPES,
    get_components,
    has_default_pickling,
    take_snapshot,
)

# The functions and classes of these packages are not inspected. Their instances are.
_LIBRARY_PACKAGES = sys.stdlib_module_names | {"gmpy2", "numba", "numpy", "speedcheck"}

# Instances from these packages may change: they are caches, locks or sinks for diagnostics.
_EXEMPT_PACKAGES = {
    "_abc", "_io", "_pytest", "_thread", "abc", "logging", "numba", "pathlib", "re", "typing"
}  # fmt: skip

# Code that reaches one of these modules may read a clock or the system's entropy source.
_ENTROPY_MODULES = {"datetime", "nt", "os", "posix", "random", "secrets", "time", "uuid"}

_STORE_OPERATIONS = {"DELETE_ATTR", "DELETE_GLOBAL", "STORE_ATTR", "STORE_GLOBAL"}

_LRU_CACHE_TYPE = type(cache(len))
_SEPARATOR = (object(),)  # Ends a container's items, so that moving one to the next is a change.

type _Reader = Callable[[], Iterable[Any]]


class _Watch(NamedTuple):
    """The references that `readers` return, which the machine must not reassign."""

    label: str
    readers: tuple[_Reader, ...]
    names: Iterable[str] = ()  # of the references, each to be appended to `label`

    def list_references(self) -> list[Any]:
        """Return the current results of `readers`, concatenated."""
        return [reference for read in self.readers for reference in read()]


class _Baseline:
    """The references that `watches` read at construction."""

    def __init__(self, watches: list[_Watch]) -> None:
        self._watches = watches
        self._references_by_watch = [watch.list_references() for watch in watches]
        # A unique last item reveals a change in the number of references.
        terminator = (object(),)
        self._readers = [read for watch in watches for read in watch.readers]
        self._readers.append(terminator.__iter__)
        self._references = [*chain.from_iterable(self._references_by_watch), *terminator]

    def has_changed(self) -> bool:
        """Return True if a reference has been added, removed or reassigned."""
        references = chain.from_iterable(map(call, self._readers))
        return not all(map(is_, references, self._references))  # noqa: B912

    def describe_change(self) -> str:
        """Return the name of the first reference that has changed, or a generic one if none has."""
        for watch, references in zip(self._watches, self._references_by_watch, strict=True):
            names = iter(list(watch.names))
            for initial_value, current_value in zip_longest(
                references, watch.list_references(), fillvalue=_SEPARATOR
            ):
                name = next(names, "")
                if initial_value is not current_value:
                    return watch.label + name
        return "a variable outside its state"


def _get_package(owner: Any) -> str:
    """Return the top-level package that defines the function or class `owner`."""
    return str(getattr(owner, "__module__", "")).partition(".")[0]


def _iterate_instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Yield the instructions of `code` and of its nested functions."""
    yield from dis.get_instructions(code)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_instructions(constant)


def _list_class_attributes(cls: type) -> list[Any]:
    """Return the values of the attributes of `cls` whose names do not start with `__`."""
    return [value for name, value in vars(cls).items() if not name.startswith("__")]


class MachineDependencies:
    """All that a machine's code can reach: attributes, closures, defaults, globals and modules.

    Attributes:
        objects: Each such object by `id`. A machine can tell these apart by identity.
        may_read_entropy: Whether the code can reach a clock or a source of random numbers.
    """

    def __init__(self, machine: Any) -> None:
        self.objects: dict[int, Any] = {}
        self.may_read_entropy = False
        self._machine_classes = type(machine).__mro__
        self._pending_values: deque[tuple[str, Any]] = deque([("self", machine)])
        self._loaded_names: set[str] = set()
        self._stored_names: set[str] = set()
        self._modules: list[ModuleType] = []
        self._namespaces: dict[int, tuple[str, Mapping[str, Any], set[str]]] = {}
        self._watches: list[_Watch] = []
        self._snapshots: list[tuple[str, Callable[[], Any], list[Any]]] = []
        self._cache_scanners: list[CacheScanner] = []
        self._cached_objects: dict[int, Any] = {}
        self._classes: list[type] = []

        while self._pending_values:
            while self._pending_values:
                self._visit_value(*self._pending_values.popleft())
            for module in self._modules:
                self._visit_module_attributes(module)
        if "setattr" in self._loaded_names:
            for cls in self._classes:
                list_attributes = partial(_list_class_attributes, cls)
                self._watches.append(_Watch(cls.__name__, (list_attributes,)))
        self.watch_cached_results()
        self._baseline = _Baseline(self._watches + self._make_namespace_watches())

    def find_change(self) -> str | None:
        """Return the name of a dependency that has changed since construction, or None."""
        if self._baseline.has_changed():
            return self._baseline.describe_change()
        return self._find_changed_snapshot()

    def may_have_changed(self) -> bool:
        """Return True if `find_change` would find a change, or a cache scanner has new entries."""
        if self._baseline.has_changed():
            return True
        for scanner in self._cache_scanners:
            if scanner.has_new_entries():
                return True
        return bool(self._snapshots) and self._find_changed_snapshot() is not None

    def _find_changed_snapshot(self) -> str | None:
        """Return the label of the first watched value whose data has changed, or None."""
        for label, read, snapshot in self._snapshots:
            if take_snapshot(read()) != snapshot:
                return label
        return None

    def _make_namespace_watches(self) -> list[_Watch]:
        """Return a watch for each namespace, on the names that the code loads or may assign."""
        watches = []
        for label, namespace, loaded_names in self._namespaces.values():
            names = sorted(self._stored_names | loaded_names)
            if names:
                watches.append(_Watch(label, (partial(map, namespace.get, names),), names))
        return watches

    def watch_cached_results(self) -> bool:
        """Snapshot the new mutable results in `functools` caches. Return True if there is one.

        Only the first entries of a cache are scanned. Instances from speedcheck or from
        `_EXEMPT_PACKAGES`, and unreadable values, are skipped.
        """
        watched_count = len(self._snapshots)
        for scanner in self._cache_scanners:
            for value in scanner.scan_new_objects(self.objects):
                is_exempt = _get_package(type(value)) in _EXEMPT_PACKAGES | {"speedcheck"}
                if not is_exempt and id(value) not in self._cached_objects:
                    self._cached_objects[id(value)] = value
                    self._watch_value(f"{scanner.label}(...)", value)
        return len(self._snapshots) > watched_count

    def _watch_value(self, label: str, value: Any) -> None:
        """Snapshot `value` at every depth as `label`, unless Python cannot read its data."""
        self._watch_result(label, lambda: value)

    def _watch_result(self, label: str, read: Callable[[], Any]) -> None:
        """Snapshot the result of `read()` as `label`, unless Python cannot read its data."""
        with suppress(TypeError):
            self._snapshots.append((label, read, take_snapshot(read())))

    def _visit_value(self, label: str, value: Any) -> None:
        """Record `value` in `objects`, watch it as `label`, and queue the values that it refers to.

        A scalar or a visited value is skipped. An instance from an exempt package has only its
        hidden state watched, and one from speedcheck is traversed only if it is a machine or a
        tuple. A value from a clock or random module sets `may_read_entropy`.
        """
        if type(value) in ATOMIC_TYPES or type(value) is float or id(value) in self.objects:
            return
        self.objects[id(value)] = value
        is_module = isinstance(value, ModuleType)
        origin = value.__name__ if is_module else str(getattr(value, "__module__", ""))
        if origin in _ENTROPY_MODULES or origin.startswith("numpy.random"):
            self.may_read_entropy = True

        read_hidden_state = make_state_reader(value)
        if read_hidden_state is not None:
            self._watch_result(label, read_hidden_state)

        if is_module:
            self._modules.append(value)
        elif isinstance(value, type):
            self._visit_class(value)
        elif isinstance(value, FunctionType):
            self._visit_function(value)
        elif _get_package(type(value)) == "speedcheck" and not isinstance(value, tuple):
            if hasattr(value, "step"):  # A built-in machine may wrap a user's.
                self._queue_attributes(f"{label}.", vars(value))
        elif _get_package(type(value)) not in _EXEMPT_PACKAGES:
            self._visit_instance(label, value)

    def _queue_attributes(self, prefix: str, attributes: Mapping[str, Any]) -> None:
        """Queue each value in `attributes`, labelled with `prefix` and its name."""
        self._pending_values.extend(
            (f"{prefix}{name}", value) for name, value in attributes.items()
        )

    def _watch_names(self, prefix: str, namespace: Any, names: Iterable[str], owner: Any) -> None:
        """Watch and queue `names` in the `namespace` of `owner`, each labelled with `prefix`.

        Absent names are skipped, and lazy imports are resolved in `namespace`.
        """
        entry = self._namespaces.setdefault(id(owner), (prefix, namespace, set()))
        watched_names = entry[2]
        for name in sorted(set(names) - watched_names):
            if name in namespace:
                if isinstance(namespace[name], LazyImportType):
                    namespace[name] = namespace[name].resolve()
                watched_names.add(name)
                self._pending_values.append((prefix + name, namespace[name]))

    def _visit_module_attributes(self, module: ModuleType) -> None:
        """Load, watch and queue the attributes of `module` that any visited code names."""
        names = {name for name in dir(module) if name in self._loaded_names}
        names -= {"__builtins__", "__loader__", "__spec__"}
        for name in names:
            getattr(module, name, None)  # Load a submodule that is imported on first use.
        self._watch_names(f"{module.__name__}.", vars(module), names, vars(module))

    def _visit_class(self, cls: type) -> None:
        """Watch the attributes of a user's class `cls`, and queue its methods and bases.

        A library's class is skipped. Reserved names are not watched, and the machine's own
        constructors are not queued.
        """
        if _get_package(cls) in _LIBRARY_PACKAGES:
            return
        self._classes.append(cls)
        attributes = vars(cls)
        reserved_prefix = "_" if issubclass(cls, Enum) else "__"
        names = [name for name in attributes if not name.startswith(reserved_prefix)]
        self._watch_names(f"{cls.__name__}.", attributes, names, cls)
        for name, method in attributes.items():
            is_constructor = cls in self._machine_classes and name in ("__init__", "__post_init__")
            if callable(method) and not is_constructor and name != "__annotate_func__":
                self._pending_values.append((f"{cls.__name__}.{name}", method))
        self._pending_values.extend((base.__name__, base) for base in cls.__bases__)

    def _visit_function(self, function: FunctionType) -> None:
        """Queue the defaults and closure of `function`, and watch its attributes and globals.

        The names that its code loads and stores are recorded, and its imports are executed. A
        library's function only has its defaults and closure queued, and a `singledispatch` wrapper
        only its overloads.
        """
        name = function.__name__
        code = function.__code__
        if code.co_qualname == "singledispatch.<locals>.wrapper":  # Its dispatch cache may fill.
            self._pending_values.extend(
                (name, overload) for overload in vars(function)["registry"].values()
            )
            return
        self._pending_values.append((f"a default argument of {name}", function.__defaults__))
        self._pending_values.append((f"a default argument of {name}", function.__kwdefaults__))
        self._pending_values.extend(zip(code.co_freevars, function.__closure__ or (), strict=True))
        if _get_package(function) in _LIBRARY_PACKAGES:
            return
        self._watch_names(f"{name}.", vars(function), vars(function), function)
        global_names = set()
        for instruction in _iterate_instructions(code):
            if instruction.opcode not in dis.hasname:
                continue
            self._loaded_names.add(instruction.argval)
            if instruction.opname in _STORE_OPERATIONS:
                self._stored_names.add(instruction.argval)
            if instruction.opname.endswith("_GLOBAL"):
                global_names.add(instruction.argval)
            elif instruction.opname == "IMPORT_NAME":
                with suppress(ImportError, ValueError):
                    self._pending_values.append(
                        (instruction.argval, import_module(instruction.argval))
                    )
        namespace = function.__globals__
        if "globals" in global_names:
            global_names.update(name for name in namespace if not name.startswith("__"))
            self._watches.append(_Watch("a global variable", (namespace.keys,)))
        self._watch_names("", namespace, global_names, namespace)

    def _visit_instance(self, label: str, value: Any) -> None:
        """Watch the attributes and the contents of the instance `value` as `label`, and queue them.

        Its class is queued, and its cached properties are evaluated. A property or a library's
        wrapper is replaced by its functions, and an `lru_cache` gets a scanner. A library's field
        descriptor, and contents that Python cannot read, are skipped. Contents with custom pickling
        are snapshotted instead of queued.

        Raises:
            InputError: If `value` is a library's iterator, which cannot be used without mutation.
        """
        cls = type(value)
        self._pending_values.append((cls.__name__, cls))
        if isinstance(value, property):
            self._pending_values.extend((label, accessor) for accessor in (value.fget, value.fset))
            return
        if callable(value) or isinstance(value, classmethod):
            wrapped = getattr(value, "__wrapped__", None)
            if wrapped is not None and _get_package(cls) in _LIBRARY_PACKAGES:
                self._pending_values.append((label, wrapped))  # A functools cache may fill.
                if cls is _LRU_CACHE_TYPE:
                    self._cache_scanners.append(CacheScanner(label, value))
                return
        is_field_descriptor = hasattr(cls, "__get__") and not (
            callable(value) or cls.__dictoffset__
        )
        if is_field_descriptor and _get_package(cls) in _LIBRARY_PACKAGES:
            return
        if isinstance(value, Iterator) and _get_package(cls) in _LIBRARY_PACKAGES:
            raise InputError(
                f"the machine uses the iterator `{label}`, which keeps state outside the "
                "machine's. Keep all that changes in the state that step returns"
            )

        if cls.__dictoffset__ and _get_package(cls) != "builtins":
            self._fill_cached_properties(value)
            attributes = vars(value)
            readers = (attributes.values, attributes.keys)
            self._watches.append(_Watch(f"{label}.", readers, attributes.keys()))
            self._queue_attributes(f"{label}.", attributes)
        try:
            components = get_components(value)
        except TypeError:  # It is opaque, as an open connection is.
            return
        is_immutable = isinstance(value, tuple | frozenset | frozendict | Enum)
        if isinstance(value, dict | MappingProxyType):
            self._watches.append(_Watch(label, (value.keys, value.values)))
        elif isinstance(value, list | set | deque):
            self._watches.append(_Watch(label, (value.__iter__, _SEPARATOR.__iter__)))
        elif cls is CellType or (hasattr(cls, "__slots__") and not is_immutable):
            self._watches.append(_Watch(label, (partial(gc.get_referents, value, _SEPARATOR),)))
        elif not (is_immutable or callable(value) or has_default_pickling(cls)):
            self._watch_value(label, value)
            return
        self._queue_components(label, value, components)

    def _queue_components(self, label: str, value: Any, components: tuple[Any, ...]) -> None:
        """Queue the `components` and slot values of `value`, except the copy of its attributes."""
        attributes = object.__getstate__(value)
        if attributes is not None and type(value).__module__ != "builtins":
            components = components[:-1]
        if isinstance(attributes, tuple):
            self._queue_attributes(f"{label}.", attributes[1])  # the values of its __slots__
        self._pending_values.extend((label, component) for component in components)

    @staticmethod
    def _fill_cached_properties(value: Any) -> None:
        """Evaluate each `cached_property` of `value`, so that its first use is not a change."""
        for cls in type(value).__mro__:
            for name, attribute in vars(cls).items():
                if isinstance(attribute, cached_property):
                    with suppress(Exception):  # The machine gets the error if it uses the property.
                        getattr(value, name)
