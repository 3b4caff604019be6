"""A `repr` for the model's dataclasses that reads like the constructor call."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

from speedcheck.model.exact import Q


def format_constructor_call(instance: Any) -> str:
    """Return the text of a call that rebuilds the dataclass `instance`, with rationals as '1/4'."""
    arguments = [
        f"{field.name}={_convert_to_literal(getattr(instance, field.name))!r}"
        for field in fields(instance)
    ]
    return f"{type(instance).__qualname__}({', '.join(arguments)})"


def _convert_to_literal(value: Any) -> Any:
    """Return `value` with each rational as an integer or a string, and each mapping as a `dict`.

    It recurses into mapping values and tuples. A named tuple becomes a plain one.
    """
    if isinstance(value, Q):
        return int(value) if value.denominator == 1 else str(value)
    if isinstance(value, Mapping):
        return {key: _convert_to_literal(item) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(map(_convert_to_literal, value))
    return value
