"""Loading a user's Python file, and the object that a spec `FILE.py:NAME` names.

All functions here are thread-safe.
"""

import itertools
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from speedcheck._shared.tracebacks import USER_MODULE_PREFIX, format_error, has_user_module_frame
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.model.validation import accepts_arguments

_modules_by_path: dict[Path, ModuleType] = {}
_module_numbers = itertools.count()
# Reentrant, because a user's file may itself load another.
_load_lock = threading.RLock()


@dataclass(frozen=True)
class ResolvedObject:
    """The result of `resolve_instance`.

    Attributes:
        instance: An object that has the expected interface.
        factory: The class or function that returned `instance`, or None if it was given directly.
    """

    instance: Any
    factory: Callable[[], Any] | None


def load_module(path: str | Path) -> ModuleType:
    """Return the module of the Python file at `path`, executing it unless it is already loaded.

    The file's directory is appended to `sys.path`, so that it may import the files beside it.

    Raises:
        InputError: If the file does not exist, raises or exits.
    """
    source_path = Path(path).resolve()
    with _load_lock:
        if source_path in _modules_by_path:
            return _modules_by_path[source_path]
        if not source_path.is_file():
            raise InputError(f"there is no file {str(path)!r}")
        module = ModuleType(f"{USER_MODULE_PREFIX}{next(_module_numbers)}")
        # dataclasses and pickle look the module up by name.
        sys.modules[module.__name__] = module
        _modules_by_path[source_path] = module
        # The entry stays, because the file's functions may import when they are called.
        if str(source_path.parent) not in sys.path:
            sys.path.append(str(source_path.parent))
        try:
            _execute_file(source_path, module)
        except BaseException:
            del sys.modules[module.__name__]
            del _modules_by_path[source_path]
            raise
        return module


def split_spec(spec: str) -> tuple[str, str]:
    """Return the path and the name in `spec`. Raise `InputError` unless it is `FILE.py:NAME`."""
    path, _, name = spec.rpartition(":")
    if not path or not name.isidentifier():
        raise InputError(f"{spec!r} is not of the form FILE.py:NAME")
    return path, name


def load_spec_module(spec: str) -> ModuleType:
    """Load and return the module of the file in `spec`, which has the form `FILE.py:NAME`."""
    path, _ = split_spec(spec)
    return load_module(path)


def load_object(spec: str) -> Any:
    """Load the file in `spec`, which has the form `FILE.py:NAME`, and return its global NAME.

    Raise `InputError` if `spec` is malformed, the file cannot be loaded, or NAME is undefined.
    """
    return _get_global(load_spec_module(spec), spec)


def load_anew(spec: str) -> Any:
    """Execute the file in `spec`, `FILE.py:NAME`, in a new module, and return its global NAME.

    The file is first loaded with `load_module`, so the first call for a file may execute it twice.
    """
    cached_module = load_spec_module(spec)
    new_module = ModuleType(cached_module.__name__)
    _execute_file(Path(str(cached_module.__file__)), new_module)
    return _get_global(new_module, spec)


def resolve_instance(
    value: Any, has_interface: Callable[[Any], bool], *, name: str, expected: str
) -> ResolvedObject:
    """Return an instance from `value`, which is an instance, a class or a zero-argument factory.

    A callable that has the interface, needs no arguments and has no `predict` attribute is tried as
    a factory. It is used as it is if that call raises or its result lacks the interface.

    Args:
        value: The user's object, for example from `load_object`.
        has_interface: Returns True for an object that can be used as it is.
        name: The name of `value` in error messages, such as its spec.
        expected: Completes "NAME is not ...", such as "a machine: it needs start() and step()".

    Raises:
        InputError: If a class needs arguments, the factory raises, or the interface is missing.
    """
    is_nullary = accepts_arguments(value, 0)
    if isinstance(value, type) or (is_nullary and not has_interface(value)):
        resolved_object = ResolvedObject(call_factory(value, name=name), value)
    else:
        resolved_object = ResolvedObject(value, None)
        if is_nullary and not hasattr(value, "predict"):
            # `make(depth=8)` also has the signature of a function of bits. So try a call.
            with suppress(InputError):
                instance = call_factory(value, name=name)
                if has_interface(instance):
                    resolved_object = ResolvedObject(instance, value)
    if isinstance(resolved_object.instance, type) or not has_interface(resolved_object.instance):
        raise InputError(f"{name} is not {expected}")
    return resolved_object


def call_factory(factory: Callable[[], Any], *, name: str) -> Any:
    """Return `factory()`. `name` identifies the factory in error messages.

    Raises:
        InputError: If `factory` requires arguments, raises or exits.
    """
    if not accepts_arguments(factory, 0):
        class_name = getattr(factory, "__name__", name)
        raise InputError(
            f"the class {class_name} needs arguments: pass an instance,"
            f" or a factory such as `lambda: {class_name}(...)`"
        )
    try:
        return factory()
    except (Exception, SystemExit) as error:
        raise InputError(f"{name}() raised an exception: {format_error(error)}") from error


def format_user_error(error: BaseException) -> str | None:
    """Return `format_error(error)` if its traceback includes a user's module, or else None."""
    return format_error(error) if has_user_module_frame(error) else None


def _execute_file(source_path: Path, module: ModuleType) -> None:
    """Run `source_path` in the namespace of `module`, leaving no `__pycache__` for its imports.

    Raise `InputError`, with the source location, if the file raises or exits.
    """
    module.__file__ = str(source_path)
    loader = SourceFileLoader(module.__name__, str(source_path))
    module.__spec__ = ModuleSpec(module.__name__, loader, origin=str(source_path))
    with _load_lock:
        previous_dont_write_bytecode = sys.dont_write_bytecode
        sys.dont_write_bytecode = True
        try:
            exec(compile(source_path.read_bytes(), source_path, "exec"), vars(module))
        except (Exception, SystemExit) as error:
            cause = format_user_error(error) or f"{source_path.name}: {format_error(error)}"
            raise InputError(cause) from error
        finally:
            sys.dont_write_bytecode = previous_dont_write_bytecode


def _get_global(module: ModuleType, spec: str) -> Any:
    """Return the global NAME of `module`, for `spec` = `FILE.py:NAME`, or raise `InputError`."""
    path, name = split_spec(spec)
    if name not in vars(module):
        known_names = [key for key in vars(module) if not key.startswith("__")]
        raise make_unknown_name_error(f"name in {path}:", name, known_names)
    return getattr(module, name)
