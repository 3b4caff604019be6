"""Compilation of numba kernels, with a disk cache that is keyed on all that a kernel uses.

numba keys its cache on the kernel's own source file. It freezes callees and constants from other
files into the machine code, and does not detect a change to them. This module adds their digest to
the key. It is the only module that uses numba's private names, and pyproject.toml bounds numba's
version to the tested one.
"""

import hashlib
import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from enum import EnumType
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.cpython.unsafe.numbers import leading_zeros

__all__ = ["compile_kernel", "compute_ceil_log2"]

WORD_BITS = 64

# numba supplies its own implementation of these packages' functions, so their code is irrelevant.
_LIBRARY_PACKAGES = sys.stdlib_module_names | {"numba", "numpy"}


def compile_kernel[F: Callable[..., Any]](function: F) -> F:
    """Return `function` as a kernel, compiled on its first call and run without the GIL.

    The machine code is cached in the first writable directory that numba finds, if any. It is
    recompiled after a change to any function or constant that it uses, in any file. A kernel must
    not be recursive, because a cached recursive kernel can crash the process that loads it. Its
    globals must not be lazy imports, which numba cannot resolve. If the JIT is disabled, `function`
    is returned unchanged.
    """
    kernel = numba.njit(nogil=True, error_model="numpy")(function)
    if not numba.config.DISABLE_JIT:
        with suppress(RuntimeError):  # No directory is writable, so every process compiles.
            kernel._cache = _DependencyKeyedCache(function)
    return cast(F, kernel)


class _DependencyKeyedCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, with a digest of the kernel's dependencies in each key."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        """Return the cached code for `signature`, or None, without importing numba's compiler."""
        # numba would refresh the whole context here, but cached code needs only the runtime.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, str]:
        """Return numba's cache key for `signature`, and the digest of the kernel's dependencies."""
        # numba calls this at the kernel's first call, when every callee exists.
        digest = hashlib.sha256(np.__version__.encode())
        for text in _serialize_dependency(self._py_func, (), set()):
            digest.update(hashlib.sha256(text.encode()).digest())
        return super()._index_key(signature, codegen), digest.hexdigest()


def _serialize_dependency(
    value: Any, names: tuple[str, ...], visited_objects: set[Any]
) -> Iterator[str]:
    """Yield text that determines `value`, following a module's attributes that are in `names`.

    A function of `_LIBRARY_PACKAGES` gives only its name. Any other function, or a module with
    these `names`, is added to `visited_objects` and is expanded only once.
    """
    if numba.extending.is_jitted(value):
        yield repr(sorted(value.targetoptions.items()))
        value = value.py_func
    elif callable(value):
        value = inspect.unwrap(value)  # An intrinsic wraps the function that generates its code.

    if isinstance(value, ModuleType):
        if (value, names) not in visited_objects:
            visited_objects.add((value, names))
            yield from _serialize_namespace(vars(value), names, visited_objects)
    elif isinstance(value, FunctionType):
        yield value.__qualname__
        if (
            value not in visited_objects
            and value.__module__.partition(".")[0] not in _LIBRARY_PACKAGES
        ):
            visited_objects.add(value)
            yield from _serialize_function(value, visited_objects)
    elif isinstance(value, CodeType):
        yield value.co_code.hex()
        yield repr(value.co_names)
        yield from _serialize_dependency(value.co_consts, names, visited_objects)
    elif isinstance(value, np.ndarray | np.generic):
        yield f"{value.dtype!r} {value.shape} {value.tobytes().hex()}"
    elif isinstance(value, tuple):
        yield f"{type(value).__name__} {getattr(value, '_fields', len(value))}"
        for item in value:
            yield from _serialize_dependency(item, names, visited_objects)
    elif isinstance(value, EnumType):
        yield repr(value.__members__)
    elif isinstance(value, type):
        yield repr((value, getattr(value, "_fields", ()), getattr(value, "_field_defaults", ())))
    elif callable(value):
        yield getattr(value, "__name__", None) or repr(value)
    else:
        yield repr(value)


def _serialize_function(function: FunctionType, visited_objects: set[Any]) -> Iterator[str]:
    """Yield text that determines the code, defaults, closure and globals of `function`."""
    names = tuple(_iterate_names(function.__code__))
    closure = tuple(cell.cell_contents for cell in function.__closure__ or ())
    components = (function.__code__, function.__defaults__, closure)
    yield from _serialize_dependency(components, names, visited_objects)
    yield from _serialize_namespace(function.__globals__, names, visited_objects)


def _serialize_namespace(
    namespace: dict[str, Any], names: tuple[str, ...], visited_objects: set[Any]
) -> Iterator[str]:
    """Yield text that determines each entry of `namespace` whose key is in `names`."""
    for name in names:
        if name in namespace:
            yield name
            yield from _serialize_dependency(namespace[name], names, visited_objects)


def _iterate_names(code: CodeType) -> Iterator[str]:
    """Yield the global and attribute names in `code` and in its nested functions."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _iterate_names(constant)


@compile_kernel
def compute_ceil_log2(n: int) -> int:
    """Return ⌈log₂ n⌉ for an integer `n` of at least 1. It is for use in kernels."""
    return WORD_BITS - int(leading_zeros(n - 1))
