"""How a law is declared."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

from speedcheck.testing.options import Options
from speedcheck.testing.outcomes import Comparison, Coverage, Test


class Inputs(Protocol):
    """The inputs on which a law is tested."""

    def search_inputs(self, subject: Any, test: Test) -> Coverage:
        """Apply `test` to inputs of the adapter `subject`, and return what was covered."""


@dataclass(frozen=True)
class LawDefinition:
    """A law, for any subject of one kind.

    Attributes:
        name: The name in reports and test ids.
        statement: The property, from the docstring of the law's function.
        check: Is passed an adapter. It returns the coverage, or raises `Violation`.
        is_listed: Whether reports list the law, given the options.
        get_skip_reason: Why the options rule the law out, or an empty string.
        needs_first_law: Whether the law is skipped unless the first law of its kind holds.
    """

    name: str
    statement: str
    check: Callable[[Any], Coverage]
    is_listed: Callable[[Options], bool]
    get_skip_reason: Callable[[Options], str]
    needs_first_law: bool


def define_law(
    name: str,
    *,
    is_listed: Callable[[Options], bool] = lambda options: True,
    get_skip_reason: Callable[[Options], str] = lambda options: "",
    needs_first_law: bool = True,
) -> Callable[[Callable[[Any], Coverage]], LawDefinition]:
    """Return a decorator that makes the law `name` from a function of an adapter.

    The first paragraph of the function's docstring is the law's statement. The keywords are the
    fields of `LawDefinition`.
    """

    def create_definition(check: Callable[[Any], Coverage]) -> LawDefinition:
        statement, *_ = (check.__doc__ or "").split("\n\n")
        statement = " ".join(statement.split())
        return LawDefinition(name, statement, check, is_listed, get_skip_reason, needs_first_law)

    return create_definition


def quantify_over_inputs(
    inputs: Inputs, setup: Callable[[Any], object] | None = None
) -> Callable[[Callable[[Any, Any], Iterable[Comparison]]], Callable[[Any], Coverage]]:
    """Return a decorator that quantifies a property of one input over `inputs`.

    The decorated function takes an adapter, calls `setup` with it unless that is None, and returns
    the coverage or raises `Violation`.
    """

    def quantify_property(
        test: Callable[[Any, Any], Iterable[Comparison]],
    ) -> Callable[[Any], Coverage]:
        """Return a function that applies `test` to every input, and has its docstring."""

        def check_inputs(subject: Any) -> Coverage:
            if setup is not None:
                setup(subject)
            return inputs.search_inputs(subject, partial(test, subject))

        check_inputs.__doc__ = test.__doc__
        return check_inputs

    return quantify_property


def make_option_requirement(name: str) -> Callable[[Options], str]:
    """Return a function that gives a skip reason if the option `name` is missing, or else ""."""

    def get_skip_reason(options: Options) -> str:
        value = getattr(options, name)
        is_missing = value is None or (isinstance(value, tuple | list) and not value)
        return f"no `{name}` given" if is_missing else ""

    return get_skip_reason
