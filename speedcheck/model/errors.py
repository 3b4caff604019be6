"""The exceptions that speedcheck raises deliberately."""

from collections.abc import Iterable
lazy from difflib import get_close_matches

__all__ = ["InputError", "Unsettled", "make_unknown_name_error"]

_MAX_LISTED_NAMES = 12


class InputError(ValueError):
    """An argument, a file or a user's object is invalid. The message names the cause."""


class Unsettled(ArithmeticError):
    """Certified bounds are too wide to decide a comparison or to reach a requested accuracy."""


def make_unknown_name_error(kind: str, name: str, valid_names: Iterable[str]) -> InputError:
    """Return the error for a `name` that is not in `valid_names`.

    The message suggests a similar name, ignoring letter case. If there is none, and there are at
    most 12 valid names, it lists them.

    Args:
        kind: The category of the name, such as "prior".
        name: The name that was not found.
        valid_names: The names that are accepted.
    """
    names = list(dict.fromkeys(valid_names))
    name_by_folded_name = {candidate.casefold(): candidate for candidate in reversed(names)}
    matches = get_close_matches(name.casefold(), name_by_folded_name)
    message = f"unknown {kind} {name!r}"
    if matches:
        message += f"; did you mean {name_by_folded_name[matches[0]]!r}?"
    elif names and len(names) <= _MAX_LISTED_NAMES:
        message += f"; expected one of {', '.join(map(repr, names))}"
    return InputError(message)
