"""Serializing a user's objects, if a worker process can reproduce their behaviour.

The user's own functions and classes are sent by value, with the globals that they use, so that
changes made at run time are kept. Installed libraries are imported again by the worker.
"""

import dis
import functools
import io
import os
import sys
import sysconfig
import threading
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, override

import cloudpickle

from speedcheck.testing.adapters.function_cloning import walk_code

MAX_TRANSFER_BYTES = 32 * 2**20

_LIBRARY_DIRECTORIES = sysconfig.get_path("stdlib") + os.sep, f"{Path(__file__).parents[2]}{os.sep}"
_DYNAMIC_LOOKUP_NAMES = {"globals", "eval", "exec"}
_LOCK_CONSTRUCTORS = {
    type(threading.Lock()): threading.Lock,
    type(threading.RLock()): threading.RLock,
}
_CACHED_FUNCTION_TYPE = type(functools.cache(print))
# cloudpickle's registry of modules to send by value is process-wide.
_registry_lock = threading.Lock()


class NotTransferable(Exception):
    """An object cannot be sent to a worker process. The message gives the reason."""


class TooLarge(NotTransferable):
    """An object holds more than `MAX_TRANSFER_BYTES` bytes."""

    def __init__(self) -> None:
        super().__init__(f"it holds more than {MAX_TRANSFER_BYTES >> 20} MB")


def serialize_object(value: Any) -> bytes:
    """Return the pickle of `value`, or raise `NotTransferable`."""
    output = _LimitedBuffer()
    pickler = _Pickler(output)
    with _registry_lock:
        try:
            pickler.dump(value)
        except NotTransferable:
            raise
        except Exception as error:
            raise NotTransferable(f"it cannot be pickled: {error}") from error
        finally:
            for module in pickler.registered_modules:
                cloudpickle.unregister_pickle_by_value(module)
    return output.getvalue()


def is_too_large(value: Any) -> bool:
    """Return True if `value` is known to hold more than `MAX_TRANSFER_BYTES` bytes."""
    try:
        serialize_object(value)
    except NotTransferable as error:
        return isinstance(error, TooLarge)
    return False


class _LimitedBuffer(io.BytesIO):
    """A buffer that raises `TooLarge` instead of growing past `MAX_TRANSFER_BYTES`."""

    @override
    def write(self, data: Any, /) -> int:
        if self.tell() + memoryview(data).nbytes > MAX_TRANSFER_BYTES:
            raise TooLarge
        return super().write(data)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A pickler that sends the user's code by value, and rejects what would behave differently."""

    def __init__(self, output: io.BytesIO) -> None:
        super().__init__(output)
        self.registered_modules: list[ModuleType] = []
        self._inspected_ids: set[int] = set()

    def reducer_override(self, value: Any) -> Any:
        """Return the reduction of `value`, or NotImplemented for the default one.

        A lock is reduced to a new lock, and a user's cached function to one with an empty cache.
        Raise `NotTransferable` if `value` is too large, or depends on state that pickling omits.
        """
        value_type = type(value)
        if value_type in _LOCK_CONSTRUCTORS:
            return _LOCK_CONSTRUCTORS[value_type], ()
        if isinstance(value, type | FunctionType):
            self._inspect_definition(value)
        elif isinstance(value, ModuleType):
            if _is_user_module(value):
                raise NotTransferable(f"it uses the state of the module {value.__name__}")
            self._reject_patches(value)
        elif value_type is _CACHED_FUNCTION_TYPE:
            if _is_user_definition(value):
                return _wrap_with_cache, (value.__wrapped__, value.cache_parameters())
        elif hasattr(value_type, "nbytes") and value.nbytes > MAX_TRANSFER_BYTES:
            raise TooLarge
        return super().reducer_override(value)

    def _inspect_definition(self, definition: type | FunctionType) -> None:
        """Register the module of a user's `definition` to be pickled by value.

        Raise `NotTransferable` if it uses dynamic lookups, or belongs to a patched library.
        """
        module = sys.modules.get(definition.__module__)
        if not _is_user_definition(definition):
            for namespace in module, *getattr(definition, "__mro__", ()):
                self._reject_patches(namespace)
            return
        if isinstance(definition, FunctionType):
            _reject_dynamic_lookups(definition)
        if module and module.__name__ not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.registered_modules.append(module)

    def _reject_patches(self, namespace: Any) -> None:
        """Raise `NotTransferable` if the library's module or class `namespace` is patched.

        A patch is a member that is a mock or a user's function. Each namespace is inspected once.
        """
        if namespace is None or id(namespace) in self._inspected_ids:
            return
        self._inspected_ids.add(id(namespace))
        for name, member in list(vars(namespace).items()):
            is_mock = type(member).__module__ == "unittest.mock"
            is_user_function = type(member) is FunctionType and _has_user_source(member)
            if is_mock or is_user_function:
                raise NotTransferable(f"{namespace.__name__}.{name} is patched in this process")


@functools.cache
def _is_library_path(path: str) -> bool:
    """Return True if `path` is in speedcheck, the standard library or an installed package."""
    return (
        path.startswith(_LIBRARY_DIRECTORIES) or "site-packages" in path or "dist-packages" in path
    )


def _is_user_module(module: ModuleType | None) -> bool:
    """Return True if `module` is the main module, or Python source that is not installed."""
    if module is None:
        return False
    path = vars(module).get("__file__") or ""
    return module.__name__ == "__main__" or (path.endswith(".py") and not _is_library_path(path))


def _is_user_definition(definition: Any) -> bool:
    """Return True if the function or class `definition` belongs to a module of the user's."""
    return _is_user_module(sys.modules.get(definition.__module__))


def _has_user_source(function: FunctionType) -> bool:
    """Return True if the globals of `function` are those of a user's module."""
    return _is_user_module(sys.modules.get(function.__globals__.get("__name__", "")))


def _reject_dynamic_lookups(function: FunctionType) -> None:
    """Raise `NotTransferable` if `function` uses `globals`, `eval`, `exec` or a user's import."""
    for code in walk_code(function.__code__):
        for instruction in dis.get_instructions(code):
            name = instruction.argval
            if instruction.opname == "LOAD_GLOBAL" and name in _DYNAMIC_LOOKUP_NAMES:
                raise NotTransferable(f"{function.__name__} calls {name}()")
            if instruction.opname == "IMPORT_NAME" and _is_user_module(sys.modules.get(name)):
                raise NotTransferable(f"{function.__name__} imports the module {name}")


def _wrap_with_cache(function: Any, cache_parameters: dict[str, Any]) -> Any:
    """Return `function` with an empty `lru_cache` that has `cache_parameters`."""
    return functools.lru_cache(**cache_parameters)(function)
