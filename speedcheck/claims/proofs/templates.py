"""Templates for the symbolic arguments of a lemma."""

from typing import Any

from speedcheck.checking import Int, Real


def make_integers(names: str) -> dict[str, Any]:
    """Return an `Int()` template for each of the space-separated `names`."""
    return {name: Int() for name in names.split()}


def make_reals(names: str) -> dict[str, Any]:
    """Return a `Real()` template for each of the space-separated `names`."""
    return {name: Real() for name in names.split()}
