"""Claims, with their checks, near misses and errata."""

import inspect
import sys
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field
from types import FrameType
from typing import Any, Self

from speedcheck.checking.partial_sums import DefinitionSite
from speedcheck.checking.registry import find_module_frame, get_registry
from speedcheck.checking.results import ERRATUM_KINDS, ErratumKind
from speedcheck.checking.routes.base import Route
from speedcheck.checking.settings import Setting
from speedcheck.checking.statements import Statement, unwrap_partial
from speedcheck.model.errors import InputError, make_unknown_name_error

#: A route, or a function that returns one for the depth and machine of a run.
type RouteSpec = Route | Callable[[Setting], Route]

#: What a check covers: the whole statement (True), named parts of it, or nothing (False).
type Coverage = bool | str | Sequence[str]


class NearMiss:
    """A false variant of a statement, which the statement's routes must refute.

    Args:
        text: The variant, in words.
        statement: A function that replaces the statement, and takes the same arguments.
        overrides: Values that replace arguments of the statement.

    Raises:
        InputError: If there is neither a `statement` nor an override.
    """

    def __init__(self, text: str, statement: Statement | None = None, /, **overrides: Any) -> None:
        if statement is None and not overrides:
            raise InputError(f"near miss {text!r} changes nothing: override an argument")
        self.text = text
        self.statement = statement
        self.overrides = overrides
        self.route_types: tuple[type[Route], ...] = (Route,)

    def only(self, *routes: type[Route]) -> Self:
        """Return a copy that applies only to these types of route, such as `Generate`."""
        restricted_copy = copy(self)
        restricted_copy.route_types = routes
        return restricted_copy

    def of(self, statement: Statement) -> Statement:
        """Return the false variant of `statement`."""
        return lambda **case: (self.statement or statement)(**case | self.overrides)


@dataclass(frozen=True)
class Check:
    """One statement of a claim, with its routes and near misses. See `Claim.also`."""

    statement: Statement
    routes: tuple[RouteSpec, ...]
    near_misses: tuple[NearMiss, ...]
    bittape: bool
    is_support: bool = False
    parts: tuple[str, ...] = ()
    partial_sums: bool = False
    site: DefinitionSite | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True)
class Erratum:
    """A statement as a paper prints it, with the route that refutes it. See `Claim.erratum`."""

    kind: ErratumKind
    title: str
    printed: str
    repair: str
    statement: Statement
    route: RouteSpec
    major: bool = False
    partial_sums: bool = False
    site: DefinitionSite | None = field(default=None, repr=False, compare=False)


@dataclass
class Claim:
    """One statement of a paper, or a conjecture. The `claim` decorator creates it.

    Attributes:
        id: The unique name by which commands select the claim.
        title: A short title.
        statement: What the paper states, in plain text.
        formula: The central formula, in LaTeX.
        aliases: Other ids that select the claim.
        shadow: Whether only a finite consequence of the statement is checked.
        module: The name of the defining module.
        source: The location of the definition, as FILE:LINE.
        checks: The checks, starting with the decorated function.
        errata: The errata.
        omits: What the checks leave out of `statement`, or "".
        parts: The names of the parts of `statement`, if they are checked separately.
    """

    id: str
    title: str
    statement: str
    formula: str
    aliases: tuple[str, ...]
    shadow: bool
    module: str = field(repr=False)
    source: str = field(repr=False)
    checks: list[Check] = field(default_factory=list, repr=False)
    errata: list[Erratum] = field(default_factory=list, repr=False)
    omits: str = field(default="", kw_only=True, repr=False)
    parts: tuple[str, ...] = field(default=(), kw_only=True, repr=False)

    @property
    def function(self) -> Statement:
        """The function that `claim` decorated."""
        return self.checks[0].statement

    @property
    def finite_form(self) -> str:
        """What is checked: the docstrings of the statements, without "Near miss:" paragraphs."""
        docstrings = (inspect.getdoc(unwrap_partial(check.statement)) for check in self.checks)
        distinct_docstrings = dict.fromkeys(filter(None, docstrings))
        paragraphs = "\n\n".join(distinct_docstrings).split("\n\n")
        return "\n\n".join(text for text in paragraphs if not text.startswith("Near miss:"))

    def also[S: Statement](
        self,
        *,
        by: RouteSpec | Sequence[RouteSpec],
        near_miss: NearMiss | Sequence[NearMiss],
        bittape: bool = False,
        covers: Coverage = False,
        partial_sums: bool = False,
    ) -> Callable[[S], S]:
        """Return a decorator that adds another statement to the claim.

        Args:
            by: The routes that check the statement.
            near_miss: The false variants that those routes must refute.
            bittape: Whether the statement is about BitTape, so that another machine skips it.
            covers: True if the statement is the claim's whole finite form, or the names of the
                claim's `parts` that it is. By default it is support, such as a lemma or an
                example: it must pass, but it never raises the claim's verdict.
            partial_sums: Whether the statement is about priors after finitely many phases.

        Raises:
            InputError: If `by` has no route, `near_miss` has no near miss, or a part is unknown.
        """
        return self._make_check_decorator(
            sys._getframe(1), by, near_miss, bittape, covers, partial_sums
        )

    def erratum[S: Statement](
        self,
        kind: ErratumKind,
        title: str,
        *,
        printed: str,
        repair: str,
        by: RouteSpec,
        major: bool = False,
        partial_sums: bool = False,
    ) -> Callable[[S], S]:
        """Return a decorator for the statement as the paper prints it. The claim is its repair.

        Args:
            kind: "false" if the statement is false, "proof" if only its proof is, or "loose" if
                only its wording is.
            title: A short title.
            printed: The printed statement, in plain text.
            repair: The correction, in plain text.
            by: The route that must refute the printed statement.
            major: Whether the erratum changes a result. Lists show these first.
            partial_sums: Whether the statement is about priors after finitely many phases.

        Raises:
            InputError: If `kind` is unknown.
        """
        if kind not in ERRATUM_KINDS:
            raise make_unknown_name_error("kind of erratum", kind, ERRATUM_KINDS)
        caller = sys._getframe(1)
        site = DefinitionSite(caller)

        def add_erratum(statement: Statement) -> None:
            self.errata.append(
                Erratum(kind, title, printed, repair, statement, by, major, partial_sums, site)
            )

        return _make_decorator(caller, add_erratum)

    def _make_check_decorator[S: Statement](
        self,
        caller: FrameType,
        by: RouteSpec | Sequence[RouteSpec],
        near_miss: NearMiss | Sequence[NearMiss],
        bittape: bool,
        covers: Coverage,
        partial_sums: bool,
    ) -> Callable[[S], S]:
        """Validate the arguments of `also`, and return its decorator for the frame `caller`."""
        routes = _convert_to_tuple(by)
        if not routes or not all(isinstance(route, Route) or callable(route) for route in routes):
            raise InputError(f"{self.id}: `by` takes routes, such as Generate(...), got {by!r}")
        near_misses = _convert_to_tuple(near_miss)
        if not near_misses or not all(isinstance(item, NearMiss) for item in near_misses):
            raise InputError(f"{self.id}: a check needs a NearMiss, to show that it can fail")
        parts = () if isinstance(covers, bool) else _convert_to_tuple(covers)
        for part in parts:
            if part not in self.parts:
                raise InputError(
                    f"{self.id}: `covers` names {part!r}, which is not in `parts`, {self.parts}"
                )
        is_support = not covers
        site = DefinitionSite(caller)

        def add_check(statement: Statement) -> None:
            self.checks.append(
                Check(
                    statement, routes, near_misses, bittape, is_support, parts, partial_sums, site
                )
            )

        return _make_decorator(caller, add_check)


def claim(
    id: str,
    title: str,
    *,
    statement: str,
    by: RouteSpec | Sequence[RouteSpec],
    near_miss: NearMiss | Sequence[NearMiss],
    formula: str = "",
    aliases: Sequence[str] = (),
    shadow: bool = False,
    bittape: bool = False,
    omits: str = "",
    parts: Sequence[str] = (),
    covers: Coverage = True,
    partial_sums: bool = False,
) -> Callable[[Statement], Claim]:
    """Return a decorator that makes a claim of a function that yields premises and conclusions.

    The function's docstring says what is checked. The claim is registered in the running module.

    Args:
        id: The unique name by which commands select the claim.
        title: A short title.
        statement: What the paper states, in plain text.
        by: The routes that check the function.
        near_miss: The false variants that those routes must refute.
        formula: The central formula, in LaTeX.
        aliases: Other ids that select the claim.
        shadow: Whether the function is only a finite consequence of a statement that is
            asymptotic or about computability.
        bittape: Whether the function is about BitTape, so that another machine skips it.
        omits: What the checks leave out of `statement`, such as "infinite lifetimes". It is shown
            with the verdict.
        parts: Names for the parts of `statement`, if different functions check them. The claim
            has the verdict of its weakest part.
        covers: True if the function is the whole finite form of `statement`, the names of the
            `parts` that it is, or False if it is only support.
        partial_sums: Whether the function is about priors after finitely many phases of FAST.
            Without this, a check that evaluates such a partial sum is undecided.

    Raises:
        InputError: If `by` has no route, `near_miss` has no near miss, or a part is unknown.
    """
    caller = sys._getframe(1)
    template = Claim(
        id,
        title,
        statement,
        formula,
        _convert_to_tuple(aliases),
        shadow,
        module=caller.f_globals.get("__name__", ""),
        source=_format_location(caller),
        omits=omits,
        parts=_convert_to_tuple(parts),
    )
    add_check: Callable[[Statement], Statement] = template._make_check_decorator(
        caller, by, near_miss, bittape, covers, partial_sums
    )
    module_frame = find_module_frame(caller)
    registry = get_registry(module_frame.f_globals)
    module_code = module_frame.f_code

    def make_claim(function: Statement) -> Claim:
        """Register and return a new claim whose first check is `function`."""
        add_check(function)
        # A decorator that is applied twice makes two claims, which share no list.
        new_claim = copy(template)
        new_claim.checks = [template.checks.pop()]
        new_claim.errata = []
        registry.add_claim(new_claim, module_code)
        return new_claim

    return make_claim


def _make_decorator[S: Statement](
    caller: FrameType, add_statement: Callable[[Statement], None]
) -> Callable[[S], S]:
    """Return a decorator that calls `add_statement` on its function.

    Until then, the module of the frame `caller` lists the decorator as unapplied.
    """
    location = _format_location(caller)
    unapplied_decorators = get_registry(find_module_frame(caller).f_globals).unapplied_decorators
    unapplied_decorators.append(location)

    def decorate_statement(statement: S) -> S:
        """Add `statement`, mark the decorator as applied, and return `statement`."""
        if not callable(statement):
            raise InputError(f"{location}: the decorator takes a function, got {statement!r}")
        add_statement(statement)
        if location in unapplied_decorators:
            unapplied_decorators.remove(location)
        return statement

    return decorate_statement


def _format_location(frame: FrameType) -> str:
    """Return the current position of `frame` as FILE:LINE."""
    return f"{frame.f_code.co_filename}:{frame.f_lineno}"


def _convert_to_tuple(value: Any) -> tuple[Any, ...]:
    """Return the items of `value` if it is a list or a tuple, and `(value,)` otherwise."""
    return tuple(value) if isinstance(value, list | tuple) else (value,)
