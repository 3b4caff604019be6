"""Templates for the arguments of a solver route: sorts, and objects that are built from them."""

from collections.abc import Callable, Generator, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from speedcheck.checking.statements import Premise, given


@dataclass(frozen=True)
class Real:
    """Any real number. With `key`, it may be part of a dict's key, where it equals only itself."""

    key: bool = False


@dataclass(frozen=True)
class Int:
    """Any integer."""


@dataclass(frozen=True)
class Bool:
    """True or False."""


type Sort = Real | Int | Bool


@dataclass(frozen=True)
class SymbolicObject:
    """Any object `build(*parts)` whose parts satisfy `constraints(*parts)`.

    The statement receives the built object, so the same statement also runs on generated and
    enumerated objects. A counterexample shows the object, and not its parts.

    >>> probability = SymbolicObject(lambda p: p, [Real()], lambda p: [p >= 0, p <= 1])

    Attributes:
        build: Returns the object. It must run on both symbols and exact numbers.
        parts: Sorts, constants, other symbolic objects, or lists, tuples and dicts of them.
        constraints: Returns conditions on the parts, which become premises.
    """

    build: Callable[..., Any]
    parts: list[Any] | tuple[Any, ...]
    constraints: Callable[..., Iterable[Any]] = lambda *parts: ()


def fill_template(template: Any, name: str, get_value: Callable[[str, Sort], Any]) -> Any:
    """Return `template` with each sort replaced by `get_value(path, sort)`.

    The path of a sort is `name`, followed by its index at each level, as in "weights.0".
    """
    if isinstance(template, Real | Int | Bool):
        return get_value(name, template)
    children = [
        fill_template(child, f"{name}.{index}", get_value)
        for index, child in enumerate(_list_children(template))
    ]
    return _replace_children(template, children)


def build_objects(value: Any) -> Generator[Premise, None, Any]:
    """Return the filled template `value` with each `SymbolicObject` built.

    Each object's constraints are yielded before it is built, because `build` may rely on them.
    """
    children = []
    for child in _list_children(value):
        children.append((yield from build_objects(child)))
    if not isinstance(value, SymbolicObject):
        return _replace_children(value, children)
    yield given(*value.constraints(*children))
    return value.build(*children)


def _list_children(template: Any) -> list[Any]:
    """Return the parts, values or items of `template`. Any other object has none."""
    if isinstance(template, SymbolicObject):
        return list(template.parts)
    if isinstance(template, Mapping):
        return list(template.values())
    if isinstance(template, list | tuple):
        return list(template)
    return []


def _replace_children(template: Any, children: list[Any]) -> Any:
    """Return `template` with `children` in place of `_list_children(template)`."""
    if isinstance(template, SymbolicObject):
        return replace(template, parts=children)
    if isinstance(template, Mapping):
        return dict(zip(template, children, strict=True))
    if isinstance(template, list | tuple):
        make_sequence = getattr(template, "_make", type(template))
        return make_sequence(children)
    return template
