"""Validation of arguments. Each `validate_` function raises `InputError` naming the parameter."""

import reprlib
from collections.abc import Iterable, Mapping, Sequence, Set
from fractions import Fraction
from typing import Any
lazy import inspect

from speedcheck.model.errors import InputError
from speedcheck.model.exact import Exact, Q, Term, rational

__all__ = [
    "accepts_arguments",
    "describe_value",
    "is_uninstantiated_class",
    "parse_number",
    "validate_callable",
    "validate_distinct",
    "validate_instance",
    "validate_integer",
    "validate_positive",
    "validate_rational",
    "validate_sequence",
    "validate_unit_interval",
]

_SHORT_REPR = reprlib.Repr(maxstring=60, maxother=60)


def describe_value(value: object) -> str:
    """Return a short description of `value` for an error message."""
    if isinstance(value, type):
        return f"the class {value.__name__}"
    return _SHORT_REPR.repr(value)


def validate_integer(
    name: str, value: int, min_value: int = 0, max_value: int | None = None
) -> int:
    """Return `value` as an `int`, if it is an integer in [`min_value`, `max_value`].

    A `bool` is rejected.

    Raises:
        InputError: Otherwise. The message names the parameter `name`.
    """
    if isinstance(value, bool) or not hasattr(value, "__index__") or getattr(value, "ndim", None):
        raise InputError(f"{name} must be an integer, got {describe_value(value)}")
    if value < min_value:
        raise InputError(f"{name} must be at least {min_value}, got {value}")
    if max_value is not None and value > max_value:
        raise InputError(f"{name} must be at most {max_value:,}, got {int(value):,}")
    return int(value)


def validate_rational(name: str, value: Exact) -> Q:
    """Return `rational(value)`, or raise `InputError` naming the parameter `name`."""
    try:
        return rational(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def parse_number(name: str, value: Exact) -> Q:
    """Return `value`, a tolerance or limit called `name`, as a rational.

    Unlike `rational`, it accepts any finite float, as the decimal that it prints as.
    """
    return validate_rational(name, value if isinstance(value, (Q, Fraction)) else str(value))


def validate_positive(name: str, value: Exact) -> Q:
    """Return `value` as a rational. Raise `InputError` unless it is positive or symbolic."""
    number = validate_rational(name, value)
    if not isinstance(number, Term) and number <= 0:
        raise InputError(f"{name} must be positive, got {number}")
    return number


def validate_unit_interval(name: str, value: Exact) -> Q:
    """Return `value` as a rational. Raise `InputError` unless it is in [0, 1] or symbolic."""
    number = validate_rational(name, value)
    if not isinstance(number, Term) and not 0 <= number <= 1:
        raise InputError(f"{name} must be between 0 and 1, got {number}")
    return number


def validate_distinct(name: str, items: Sequence[Any]) -> tuple[Any, ...]:
    """Return `items` as a tuple. Raise `InputError` if it is empty or has duplicates."""
    if not isinstance(items, Iterable):
        raise InputError(f"{name} must be a sequence, got {describe_value(items)}")
    items = tuple(items)
    try:
        has_duplicates = len(set(items)) < len(items)
    except TypeError, InputError:  # unhashable items, or symbols
        has_duplicates = any(item in items[:index] for index, item in enumerate(items))
    if not items or has_duplicates:
        raise InputError(f"{name} must be nonempty and distinct, got {describe_value(items)}")
    return items


def validate_sequence[T](name: str, items: Iterable[T], example: str) -> tuple[T, ...]:
    """Return `items` as a tuple, if it is an iterable other than a string, a set or a mapping.

    Raises:
        InputError: Otherwise. The message names the parameter `name` and shows a valid `example`.
    """
    if not isinstance(items, Iterable) or isinstance(items, (str, Set, Mapping)):
        raise InputError(f"{name} must be a sequence, as in {example}, got {describe_value(items)}")
    return tuple(items)


def validate_instance[T](name: str, value: T, expected_type: type, example: str) -> T:
    """Return `value`, if it is an instance of `expected_type`.

    Raises:
        InputError: Otherwise. The message names the parameter `name` and shows a valid `example`.
    """
    if not isinstance(value, expected_type):
        raise InputError(
            f"{name} must have type {expected_type.__name__}, as in {example}, "
            f"got {describe_value(value)}"
        )
    return value


def validate_callable[T](name: str, value: T, example: str) -> T:
    """Return `value`, if it is a function or a callable instance.

    Raises:
        InputError: Otherwise. The message names the parameter `name` and shows a valid `example`.
    """
    if is_uninstantiated_class(value) or not callable(value):
        raise InputError(
            f"{name} must be a function or a callable instance, such as {example}, "
            f"got {describe_value(value)}"
        )
    return value


def is_uninstantiated_class(value: object) -> bool:
    """Return whether `value` is a class whose instances are callable, as `KT` is for `KT()`."""
    return isinstance(value, type) and "__call__" in dir(value)


def accepts_arguments(function: Any, positional_count: int, **keywords: Any) -> bool:
    """Return whether `function` accepts `positional_count` arguments and `keywords`.

    A function without a signature is assumed to accept one or more positional arguments only.
    """
    if not callable(function):
        return False
    try:
        inspect.signature(function).bind(*[None] * positional_count, **keywords)
    except TypeError:
        return False
    except ValueError:  # compiled code may have no signature
        return positional_count > 0 and not keywords
    return True
