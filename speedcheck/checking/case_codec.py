"""Encoding of a case as JSON data, and decoding that never imports a user's code.

docs/reference/refutation-format.md defines the encoding.
"""

import dataclasses
import pkgutil
from collections.abc import Mapping, Sequence
from enum import Enum
from functools import cache
from importlib import import_module
from numbers import Rational
from typing import Any

from speedcheck import model
from speedcheck.model.errors import InputError
from speedcheck.model.exact import rational

#: The globals of the modules that define the classes and functions outside the model.
type Namespaces = Sequence[Mapping[str, Any]]

_MODEL_PREFIX = model.__name__ + "."


def encode_value(value: Any) -> Any:
    """Return `value` as JSON data, or raise `InputError` if it is not plain data."""
    if value is None or (isinstance(value, bool | int | str) and not isinstance(value, Enum)):
        return value
    if isinstance(value, Rational):
        return {"rational": str(rational(value))}  # type: ignore[arg-type]
    if isinstance(value, list):
        return list(map(encode_value, value))
    if isinstance(value, Mapping):
        return {"dict": [[encode_value(key), encode_value(item)] for key, item in value.items()]}
    if isinstance(value, set | frozenset):
        return {"set": sorted(map(encode_value, value), key=repr)}
    field_names = _get_field_names(type(value))
    if field_names is not None:
        fields = {name: encode_value(getattr(value, name)) for name in field_names}
        return {"object": [_format_reference(type(value)), fields]}
    if isinstance(value, tuple | range):
        return {"tuple": list(map(encode_value, value))}
    if getattr(value, "__qualname__", "").isidentifier():
        return {"name": _format_reference(value)}
    if _has_default_constructor(type(value)) and getattr(value, "__dict__", None) == {}:
        return {"object": [_format_reference(type(value)), {}]}
    raise InputError(f"{value!r} is not plain data: make its class a dataclass")


def decode_value(data: Any, namespaces: Namespaces) -> Any:
    """Return the value that `data` encodes. `namespaces` define the names outside the model.

    Raises:
        InputError: If `data` is not an encoded value, or names an unavailable definition.
    """
    match data:
        case None | bool() | int() | str():
            return data
        case list():
            return [decode_value(item, namespaces) for item in data]
        case {"rational": str(text)}:
            return rational(text)
        case {"tuple": list(items)}:
            return tuple(decode_value(items, namespaces))
        case {"set": list(items)}:
            return frozenset(decode_value(items, namespaces))
        case {"dict": list(pairs)}:
            return dict(decode_value(pairs, namespaces))
        case {"name": str(reference)}:
            return _resolve_reference(reference, namespaces)
        case {"object": [str(reference), dict(fields)]}:
            value_type = _resolve_reference(reference, namespaces)
            if not (_is_record_class(value_type) or _has_default_constructor(value_type)):
                raise InputError(f"{reference!r} is not a class of plain data")
            arguments = {name: decode_value(item, namespaces) for name, item in fields.items()}
            return value_type(**arguments)
    raise InputError(f"{str(data)[:80]} is not a stored value")


def _get_field_names(value_type: type) -> list[str] | None:
    """Return the init fields of `value_type`, or None unless it is a dataclass or named tuple."""
    if dataclasses.is_dataclass(value_type):
        return [field.name for field in dataclasses.fields(value_type) if field.init]
    if issubclass(value_type, tuple) and hasattr(value_type, "_fields"):
        return list(value_type._fields)
    return None


def _is_record_class(value: Any) -> bool:
    """Return whether `value` is a dataclass or a named tuple class."""
    return isinstance(value, type) and _get_field_names(value) is not None


def _has_default_constructor(value: Any) -> bool:
    """Return whether `value` is a class that inherits `__init__` from `object`."""
    return isinstance(value, type) and value.__init__ is object.__init__  # type: ignore[misc]


def _format_reference(definition: Any) -> str:
    """Return "module:Name" for `definition`. The module is empty outside the model."""
    module_name = definition.__module__ if definition.__module__.startswith(_MODEL_PREFIX) else ""
    return f"{module_name}:{definition.__qualname__}"


@cache
def _list_model_modules() -> frozenset[str]:
    """Return the names of the model's modules."""
    return frozenset(info.name for info in pkgutil.walk_packages(model.__path__, _MODEL_PREFIX))


def _resolve_reference(reference: str, namespaces: Namespaces) -> Any:
    """Return the class or function that `reference` names, in the model or in `namespaces`.

    An imported name is accepted only for a dataclass or named tuple class in `namespaces`.

    Raises:
        InputError: If it is not defined there.
    """
    module_name, _, name = reference.partition(":")
    if module_name:
        if module_name not in _list_model_modules():
            raise InputError(f"{module_name!r} is not part of the model")
        namespaces = [vars(import_module(module_name))]
    for namespace in namespaces:
        definition = namespace.get(name)
        # An imported function is rejected: the statement might call it, and it may be `os.system`.
        if getattr(definition, "__module__", None) == namespace["__name__"]:
            return definition
        if not module_name and _is_record_class(definition):
            return definition
    location = module_name or "the Python files that were named"
    raise InputError(f"{name!r} is not defined in {location}")
