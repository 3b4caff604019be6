"""Structural snapshots of arbitrary Python values, which never call their `==` or `hash`."""

from collections import OrderedDict, deque
from collections.abc import Container
from enum import Enum
from fractions import Fraction
from functools import cached_property, lru_cache
from re import Pattern
from struct import Struct
from types import (
    BuiltinMethodType,
    CellType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodDescriptorType,
    MethodType,
    MethodWrapperType,
    ModuleType,
)
from typing import Any

from gmpy2 import mpq, mpz

#: Immutable types for which two equal values of the same type are interchangeable. `float` is not
#: among them, because 0.0 == -0.0.
ATOMIC_TYPES = frozenset({type(None), bool, int, str, bytes, Fraction, mpq, mpz})

_IDENTITY_TYPES = (type, ModuleType, Enum, CodeType, Pattern, MethodDescriptorType)

# OrderedDict precedes dict, because it keeps an order of its own.
_MAPPING_TYPES: tuple[Any, ...] = (OrderedDict, dict, frozendict, MappingProxyType)
_COLLECTION_TYPES: tuple[Any, ...] = (tuple, list, set, frozenset, deque)

_FLOAT_FORMAT = Struct("d")


def get_components(value: Any) -> tuple[Any, ...]:
    """Return the values that, with its type, determine `value`.

    Raises:
        TypeError: If `value` holds data that Python cannot read, as a generator does.
    """
    cls: Any = type(value)
    if cls is tuple or cls is list:
        return tuple(value)
    if cls is dict:
        return (*value, *value.values())
    if cls is float:
        return (_FLOAT_FORMAT.pack(value),)  # The bytes include the sign of a zero or a NaN.
    if cls is FunctionType:
        arguments = (value.__defaults__, value.__kwdefaults__)
        return (value.__code__, *arguments, value.__closure__, value.__dict__)
    if cls is CellType:
        try:
            return (value.cell_contents,)
        except ValueError:  # The variable is unassigned.
            return ()
    if cls is MethodType:
        return (value.__self__, value.__func__)
    if cls is BuiltinMethodType or cls is MethodWrapperType:
        return (value.__self__, value.__name__)

    # Base class methods are used throughout, so that a subclass cannot hide a component.
    attributes = object.__getstate__(value)
    if _is_pure_python_class(cls):
        return (_omit_cached_properties(cls, attributes),)
    if isinstance(value, _MAPPING_TYPES):
        base = next(base for base in _MAPPING_TYPES if isinstance(value, base))
        factory = getattr(value, "default_factory", None)
        return (*base.keys(value), *base.values(value), factory, attributes)
    if isinstance(value, _COLLECTION_TYPES):
        base = next(base for base in _COLLECTION_TYPES if isinstance(value, base))
        max_length = value.maxlen if base is deque else None
        return (*base.__iter__(value), max_length, attributes)
    # The pickle protocol exposes the data of extension types, such as arrays.
    reduction = value.__reduce_ex__(4)
    if isinstance(reduction, str):
        return (reduction, attributes)
    if has_default_pickling(cls):
        return (*reduction[1], _omit_cached_properties(cls, attributes))
    return (*reduction[1:3], attributes)


@lru_cache(maxsize=256)
def _is_identity_class(cls: Any) -> bool:
    """Return True if a snapshot records only the identity of an instance of `cls`."""
    return issubclass(cls, _IDENTITY_TYPES)


@lru_cache(maxsize=256)
def _is_pure_python_class(cls: Any) -> bool:
    """Return True if a `class` statement defines `cls` and each of its bases except `object`."""
    return cls is not object and all("__firstlineno__" in vars(base) for base in cls.__mro__[:-1])


def _omit_cached_properties(cls: Any, attributes: Any) -> Any:
    """Return `attributes`, without the atomic cached properties if `cls` is a frozen dataclass."""
    names = _find_cached_property_names(cls)
    if not names or not isinstance(attributes, dict):
        return attributes
    return {
        name: value
        for name, value in attributes.items()
        if name not in names or type(value) not in ATOMIC_TYPES
    }


@lru_cache(maxsize=256)
def _find_cached_property_names(cls: Any) -> frozenset[str]:
    """Return the names of the cached properties of `cls` if it is a frozen dataclass, or none."""
    parameters = getattr(cls, "__dataclass_params__", None)
    if parameters is None or not parameters.frozen:
        return frozenset()
    return frozenset(
        name for name in dir(cls) if isinstance(getattr(cls, name, None), cached_property)
    )


def has_default_pickling(cls: Any) -> bool:
    """Return True if `cls` pickles its instances as their attributes."""
    return (
        cls.__getstate__ is object.__getstate__
        and cls.__reduce__ is object.__reduce__
        and cls.__reduce_ex__ is object.__reduce_ex__
    )


def take_snapshot(value: Any, constant_ids: Container[int] = ()) -> list[Any]:
    """Return a list of built-in values that describes `value` at every depth.

    Two snapshots are equal only if the values have the same types, data, order and aliasing. An
    object whose `id` is in `constant_ids` is described by its identity alone.

    >>> take_snapshot([1, "a"]) == take_snapshot([1, "a"]), take_snapshot(1) == take_snapshot(True)
    (True, False)

    Raises:
        TypeError: If `value` holds data that Python cannot read, as a generator does.
    """
    snapshot: list[Any] = []
    visit_indices: dict[int, int] = {}
    visited_values: list[Any] = []  # Keeps temporary components alive, so that no id is reused.
    pending_values = [value]
    while pending_values:
        item = pending_values.pop()
        cls: Any = type(item)
        item_id = id(item)
        if item_id in visit_indices:
            snapshot += ("alias", visit_indices[item_id])
        elif item_id in constant_ids or _is_identity_class(cls):
            snapshot += ("identity", item_id)
        elif cls in ATOMIC_TYPES:
            snapshot += (id(cls), item)
        else:
            visit_indices[item_id] = len(visited_values)
            visited_values.append(item)
            components = get_components(item)
            component_types = tuple(map(type, components))
            snapshot += (id(cls), component_types)
            if ATOMIC_TYPES.issuperset(component_types):
                snapshot += components
                continue
            for component in components:
                if type(component) in ATOMIC_TYPES:
                    snapshot.append(component)
                else:
                    pending_values.append(component)
    return snapshot
