"""The built-in claims, with one module for each section of a paper, and the selection of claims.

Every module of this package is searched, so there is no list of claims to update. Claims are
ordered by paper, then by module name, and then by position in the module.
"""

import pkgutil
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

from speedcheck._shared.user_modules import load_module
from speedcheck.checking.definitions import Claim
from speedcheck.checking.registry import get_registry, list_module_claims
from speedcheck.model.errors import InputError, make_unknown_name_error

__all__ = ["PAPERS", "builtin", "defined_in", "named", "not_found", "select"]

#: The citation of each paper, by the prefix of its claims' ids.
PAPERS = {
    "speed-priors": "Daniel Filan, Agents Using Speed Priors (2015)",
    "bad-priors": "Jan Leike and Marcus Hutter, "
    "Bad Universal Priors and Notions of Optimality (2015)",
}


def defined_in(module: ModuleType) -> list[Claim]:
    """Return every claim that `module` defines, including those that no variable refers to.

    A claim that the module only imports is not included.

    Raises:
        InputError: If the module creates a claim decorator and never applies it to a function.
    """
    unapplied_decorators = get_registry(vars(module)).unapplied_decorators
    if unapplied_decorators:
        raise InputError(
            f"{unapplied_decorators[0]}: this decorator is never applied to a function, so its "
            "check would not run. Write it as @claim(...) or @name.also(...) above a function"
        )
    return list_module_claims(module)


@cache
def builtin() -> tuple[Claim, ...]:
    """Return the claims of both papers."""
    module_names = sorted(info.name for info in pkgutil.walk_packages(__path__, f"{__name__}."))
    modules = map(import_module, module_names)
    claims = _remove_duplicates(claim for module in modules for claim in defined_in(module))
    paper_ids = list(PAPERS)
    return tuple(sorted(claims, key=lambda claim: paper_ids.index(claim.id.partition(".")[0])))


def named(name: str, among: Sequence[Claim] | None = None) -> list[Claim]:
    """Return the claims whose id or alias is `name`. An alias may name several.

    Args:
        name: An id or alias, in any letter case, with or without the prefix of its paper.
        among: The claims to search. The default is the built-in ones.
    """
    claims = builtin() if among is None else among
    return [claim for claim in claims if name.lower() in _list_names(claim)]


def select(patterns: Sequence[str] = ()) -> list[Claim]:
    """Return the claims that `patterns` match, or all built-in claims if there is no pattern.

    >>> [claim.id for claim in select(["eq-2.1", "prop-3.3"])]
    ['speed-priors.def-2.6', 'speed-priors.prop-3.3']

    Args:
        patterns: Each is a whole id or alias, a part of one, or the path of a Python file.

    Raises:
        InputError: If `patterns` is a string, a pattern matches no claim, or two claims have the
            same id.
    """
    if isinstance(patterns, str):
        raise InputError(f"patterns must be a list of strings, such as select([{patterns!r}])")
    if not patterns:
        return list(builtin())
    return _remove_duplicates(claim for pattern in patterns for claim in _match_pattern(pattern))


def not_found(name: str, among: Sequence[Claim] | None = None) -> InputError:
    """Return the error for a `name` that no claim of `among` has, suggesting a close name if there
    is one. The default for `among` is the built-in claims.
    """
    claims = builtin() if among is None else among
    known_names = [known_name for claim in claims for known_name in _list_names(claim)]
    return make_unknown_name_error("claim", name, known_names)


def _match_pattern(pattern: str) -> list[Claim]:
    """Return the claims that the Python file `pattern` defines, or else the built-in claims whose
    id or alias equals or, failing that, contains `pattern`. Raise `InputError` if there are none,
    or if `pattern` has the form `file.py:name`.
    """
    lowercase_pattern = pattern.lower()
    if ".py:" in lowercase_pattern:
        path = pattern.rpartition(":")[0]
        raise InputError(f"name only the file, as in {path}: all of its claims are run")
    if lowercase_pattern.endswith(".py"):
        claims = defined_in(load_module(pattern))
        if not claims:
            raise InputError(f"{pattern} defines no claim: put @claim(...) above a function")
        return claims
    claims = named(pattern) or [
        claim
        for claim in builtin()
        if any(lowercase_pattern in name for name in _list_names(claim))
    ]
    if claims:
        return claims
    if Path(f"{pattern}.py").is_file():
        raise InputError(f"unknown claim {pattern!r}: did you mean {pattern + '.py'!r}?")
    raise not_found(pattern)


def _list_names(claim: Claim) -> list[str]:
    """Return the id and aliases of `claim` in lowercase, with and without a paper's prefix."""
    full_names = [name.lower() for name in (claim.id, *claim.aliases)]
    split_names = (name.partition(".") for name in full_names)
    return full_names + [number for paper, _, number in split_names if paper in PAPERS]


def _remove_duplicates(claims: Iterable[Claim]) -> list[Claim]:
    """Return each of `claims` once, or raise `InputError` if two different ones share an id."""
    distinct_claims = list({id(claim): claim for claim in claims}.values())
    for claim_id, claim_count in Counter(claim.id for claim in distinct_claims).items():
        if claim_count > 1:
            raise InputError(f"{claim_count} claims have the id {claim_id!r}")
    return distinct_claims
