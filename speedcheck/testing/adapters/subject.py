"""The object under test, given as a function, an instance, a class, a factory or a file's name."""

import inspect
from collections.abc import Callable
from copy import deepcopy
from functools import cached_property
from typing import Any

from speedcheck._shared.user_modules import (
    call_factory,
    load_anew,
    load_object,
    resolve_instance,
    split_spec,
)
from speedcheck.testing.adapters.function_cloning import clone_function
from speedcheck.testing.execution.serialization import is_too_large
from speedcheck.testing.number_parsing import format_value
from speedcheck.testing.options import FileObject
from speedcheck.testing.reproduction import Code, Import, Variable

_LOAD_ANEW = Import("speedcheck.testing", "load_anew")
_DEEPCOPY = Import("copy", "deepcopy")
_CLONE_FUNCTION = Import(clone_function.__module__, "clone_function")


class Subject:
    """Provides the copies of `user_object` that the laws need, and an expression for each.

    Args:
        user_object: The user's object, or a `FileObject`.
        has_interface: Returns True for an object that can be used as it is.
        expected_interface: Describes that interface, for an error message.
        default_name: The name in expressions of an object that has none.
        is_isolated: Whether `user_object` is already a private copy, in a worker process.

    Attributes:
        inspected_instance: An object with the interface, for inspection only.
    """

    def __init__(
        self,
        user_object: Any,
        has_interface: Callable[[Any], bool],
        expected_interface: str,
        *,
        default_name: str = "subject",
        is_isolated: bool = False,
    ) -> None:
        """Load `user_object` and obtain an instance from it, or raise `InputError`."""
        self.spec = user_object.spec if isinstance(user_object, FileObject) else None
        self.name = get_object_name(user_object, default_name)
        self._user_object = user_object if self.spec is None else load_object(self.spec)
        self._is_isolated = is_isolated
        label = self.spec or get_object_name(user_object, format_value(user_object))
        resolution = resolve_instance(
            self._user_object, has_interface, name=label, expected=expected_interface
        )
        self.inspected_instance = resolution.instance
        self.is_factory = resolution.factory is not None
        self._snapshot: Any = None

    @cached_property
    def primary_object(self) -> Any:
        """The object that the laws call, unless they need a copy that has had no calls.

        For a factory it is `inspected_instance`. A user's instance is copied, so that the user's
        stays unchanged. The original is used if it is a function, a large model, private to a
        worker or impossible to copy. If there are two objects, the unused one is stored as the
        snapshot for `create_fresh_copy`.
        """
        if self.is_factory or (self.spec and self._is_isolated):
            return self.inspected_instance
        copy = _try_copy_object(self._user_object)
        if copy is None:
            return self._user_object
        if self._is_isolated or self._is_large or inspect.isfunction(self._user_object):
            self._snapshot = copy
            return self._user_object
        self._snapshot = self._user_object
        return copy

    def create_fresh_copy(self) -> Any | None:
        """Return a copy of the subject that no law has called, or None if none can be made.

        A large object's only snapshot is returned once, and later calls return None.
        """
        if self.spec:
            reloaded_object = load_anew(self.spec)
            return (
                call_factory(reloaded_object, name=self.spec)
                if self.is_factory
                else reloaded_object
            )
        if self.is_factory:
            return self.create_instance()
        if self.primary_object is None or self._snapshot is None:
            return None
        if not self._is_large:
            return _try_copy_object(self._snapshot)
        last_copy = self._snapshot
        self._snapshot = None
        return last_copy

    def create_instance(self) -> Any:
        """Return a new object from the factory, or a deep copy of the user's instance."""
        if self.is_factory:
            return call_factory(self._user_object, name=self.name)
        return deepcopy(self._user_object)

    def is_copyable(self) -> bool:
        """Return True if a call of the factory gives a new object, or the instance is copyable."""
        if self.is_factory:
            return self.create_instance() is not self.inspected_instance
        return _try_copy_object(self._user_object) is not None

    def build_user_object_expression(self) -> object:
        """Return an expression for the user's object."""
        if self.spec:
            return Variable(self.name, Code("{}({})", _LOAD_ANEW, self.spec))
        return Code(self.name)

    def build_primary_expression(self) -> object:
        """Return an expression for `primary_object`."""
        if self.is_factory or not (self.spec or inspect.isroutine(self._user_object)):
            return Variable("instance", self.build_instance_expression())
        return self.build_user_object_expression()

    def build_instance_expression(self) -> object:
        """Return an expression for a call of the factory, or for a deep copy of the instance.

        If the instance is large or cannot be copied, the expression is for the instance itself.
        """
        if self.is_factory:
            return Code("{}()", self.build_user_object_expression())
        if self._is_large or _try_copy_object(self._user_object) is None:
            return self.build_user_object_expression()
        return Code("{}({})", _DEEPCOPY, self.build_user_object_expression())

    def build_fresh_copy_expression(self) -> object:
        """Return an expression for `create_fresh_copy()`.

        If the instance is large or cannot be copied, the expression is for the instance itself.
        """
        if self.spec:
            return Code("{}({})()" if self.is_factory else "{}({})", _LOAD_ANEW, self.spec)
        if inspect.isfunction(self._user_object) and not self.is_factory:
            return Code("{}({})", _CLONE_FUNCTION, self.build_user_object_expression())
        return self.build_instance_expression()

    @cached_property
    def _is_large(self) -> bool:
        """Whether the user's object is too large to copy repeatedly. False in a worker process."""
        return not self._is_isolated and is_too_large(self._user_object)


def get_object_name(value: Any, default_name: str) -> str:
    """Return the name of the function, class or `FileObject` `value`, or else `default_name`.

    Lambdas and bound methods also get `default_name`.
    """
    if isinstance(value, FileObject):
        _, name = split_spec(value.spec)
        return name
    name = getattr(value, "__name__", "")
    is_usable = isinstance(name, str) and name.isidentifier() and not inspect.ismethod(value)
    return name if is_usable else default_name


def _try_copy_object(value: Any) -> Any | None:
    """Return an independent copy of `value`, or None if copying fails or returns `value` itself."""
    try:
        copy = clone_function(value) if inspect.isfunction(value) else deepcopy(value)
    except Exception:
        return None
    return None if copy is value else copy
