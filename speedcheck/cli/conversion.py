"""Conversion of plain option values without pydantic.

Typer imports pydantic to convert the first value of any command, which takes about as long as the
rest of the start-up. `FastCommand` converts well-formed strings, numbers and paths itself. It
leaves every other value, and so every error message, to Typer.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, override

from typer.core import TyperCommand, TyperGroup
from typer.models import ParameterInfo

_PATTERNS = {
    str: re.compile(r".*", re.DOTALL),
    Path: re.compile(r".+"),
    int: re.compile(r"-?[0-9]{1,18}"),
    float: re.compile(r"-?[0-9]+(\.[0-9]+)?"),
}
# The settings of an option that make Typer validate or transform its value.
_CONSTRAINT_SETTINGS = (
    *("parser", "min", "max", "gt", "lt", "min_length", "max_length", "pattern"),
    *("exists", "file_okay", "dir_okay", "writable", "resolve_path", "path_type"),
)


class FastCommand(TyperCommand):
    """A Typer command that imports pydantic only for a value that is not plain."""

    @override
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse `args` into `ctx` with the plain converters, and return the unparsed arguments."""
        _install_plain_converters(self.get_params(ctx))
        return super().parse_args(ctx, args)


class FastGroup(TyperGroup):
    """A Typer group that imports pydantic only for a value that is not plain."""

    @override
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Parse `args` into `ctx` with the plain converters, and return the unparsed arguments."""
        _install_plain_converters(self.get_params(ctx))
        return super().parse_args(ctx, args)


@dataclass(frozen=True)
class _PlainConverter:
    """Converts a value to `annotation`, or else uses the converter from `get_typer_converter`."""

    annotation: Any
    get_typer_converter: Callable[[], Any]

    def coerce(self, value: Any, **context: Any) -> Any:
        """Return `value` converted to `annotation`, or None for None. Typer calls this by name.

        For `list[str]`, a list or tuple is copied to a list. Any other value that does not match
        `_PATTERNS` is passed to Typer's converter, with `context`.
        """
        if value is None:
            return None
        if self.annotation == list[str] and isinstance(value, list | tuple):
            return list(value)
        pattern = _PATTERNS.get(self.annotation)
        if pattern is not None and pattern.fullmatch(str(value)):
            return self.annotation(value)
        return self.get_typer_converter().coerce(value, **context)


def _install_plain_converters(parameters: Iterable[Any]) -> None:
    """Make each of `parameters` that has no constraints try `_PlainConverter` first."""
    for parameter in parameters:
        descriptor = parameter.type_descriptor
        if not _has_constraints(descriptor.parameter_info):
            parameter.get_runtime_param = partial(
                _PlainConverter, descriptor.validation_annotation, parameter.get_runtime_param
            )


def _has_constraints(parameter_info: ParameterInfo) -> bool:
    """Return True if any of `_CONSTRAINT_SETTINGS` in `parameter_info` is not at its default."""
    default_info = ParameterInfo()
    return any(
        getattr(parameter_info, name) != getattr(default_info, name)
        for name in _CONSTRAINT_SETTINGS
    )
