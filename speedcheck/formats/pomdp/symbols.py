"""The values of the tokens of a .POMDP file: names, indices and numbers."""

from collections import Counter
from functools import cached_property

from speedcheck.formats.distributions import SUM_TOLERANCE
from speedcheck.formats.pomdp.tokenizer import TokenError
from speedcheck.model.errors import InputError, make_unknown_name_error
from speedcheck.model.exact import Q, rational
from speedcheck.model.validation import validate_integer

WILDCARD = -1
"""The index of `*`."""

MAX_NAMES = 250_000
MAX_TOKEN_LENGTH = 100  # of an index, or of a name that an error message quotes
_MAX_SUGGESTION_CANDIDATES = 1000


class NameTable(dict[str, int]):
    """The index of each token that denotes a state, an action or an observation.

    Args:
        kind: "state", "action" or "observation".
        tokens: The declaration: a count, or the names.

    Raises:
        InputError: If the count is out of range, or a name is repeated or invalid.
    """

    def __init__(self, kind: str, tokens: list[str]) -> None:
        """Index the names that `tokens` declare, or the numbers from 0 if it is one count.

        Raise `InputError`, which calls each name a `kind`, if the declaration is invalid. `*` maps
        to `WILDCARD`.
        """
        self.kind = kind
        if len(tokens) == 1 and _is_index(tokens[0]):
            name_count = validate_integer(f"the number of {kind}s", int(tokens[0]), 1, MAX_NAMES)
            tokens = [str(index) for index in range(name_count)]
        validate_integer(f"the number of {kind}s", len(tokens), 1, MAX_NAMES)
        for index, token in enumerate(tokens):
            if token in self:
                raise TokenError(index, f"the {kind} {token!r} is declared twice")
            # A numeric name would be ambiguous unless it is its own index.
            if token != str(index) and not (token[0].isalpha() or token[0] == "_"):
                raise TokenError(
                    index,
                    f"'{kind}s:' takes a count, or names that begin with a letter, got {token!r}",
                )
            self[token] = index
        self.names = tuple(tokens)
        self.name_count = len(tokens)
        self["*"] = WILDCARD

    def __missing__(self, token: str) -> int:
        """Return the index of `token`, which is a number or a name in another letter case.

        Raise `InputError` if it is neither, the number is out of range, or several names match.
        """
        if _is_index(token):
            if int(token) >= self.name_count:
                raise InputError(
                    f"there is no {self.kind} {token}: the last is {self.name_count - 1}"
                )
            return int(token)
        if token.lower() in self._indices_by_lower_case:
            return self._indices_by_lower_case[token.lower()]
        token = token[:MAX_TOKEN_LENGTH]
        if self.names[0] == "0" and self.names[-1].isdecimal():
            raise InputError(
                f"unknown {self.kind} {token!r}; expected an index from 0 to {self.name_count - 1}"
            )
        raise make_unknown_name_error(self.kind, token, self.names[:_MAX_SUGGESTION_CANDIDATES])

    @cached_property
    def _indices_by_lower_case(self) -> dict[str, int]:
        """The index of each name whose lower-case form is unambiguous."""
        lower_case_names = [name.lower() for name in self.names]
        counts = Counter(lower_case_names)
        return {name: index for index, name in enumerate(lower_case_names) if counts[name] == 1}


class NumberTable(dict[str, Q]):
    """The exact value of each numeral, parsed once. A large file has few distinct numerals."""

    def __missing__(self, token: str) -> Q:
        """Parse `token`, cache its value and return it."""
        number = self._parse_number(token)
        self[token] = number
        return number

    def _parse_number(self, token: str) -> Q:
        """Return the value of `token`, in which an en dash counts as a minus sign."""
        return rational(token.replace("\N{EN DASH}", "-"))

    def parse_values(self, tokens: list[str], first_index: int, expected_count: int) -> list[Q]:
        """Return the `expected_count` numbers in `tokens[first_index:]`, or raise `InputError`.

        If there are too many tokens, each separate sign is first joined to the next token.
        """
        numerals = tokens[first_index:]
        if len(numerals) > expected_count:
            numerals = _attach_signs(numerals)
        values: list[Q] = []
        try:
            values.extend(map(self.__getitem__, numerals))
        except InputError as error:
            raise TokenError(first_index + len(values), str(error)) from None
        if len(values) != expected_count:
            noun = "number" if expected_count == 1 else "numbers"
            raise InputError(f"expected {expected_count} {noun}, got {len(values)}")
        return values


class ProbabilityTable(NumberTable):
    """A `NumberTable` for numerals that must be probabilities."""

    def _parse_number(self, token: str) -> Q:
        """Return the value of `token`, or raise `InputError` outside [0, 1 + `SUM_TOLERANCE`]."""
        probability = super()._parse_number(token)
        if not 0 <= probability <= 1 + SUM_TOLERANCE:
            raise InputError(f"the probability {token} is not between 0 and 1")
        return probability


def _is_index(token: str) -> bool:
    """Return whether `token` is a non-negative integer shorter than `MAX_TOKEN_LENGTH`."""
    return token.isdecimal() and len(token) < MAX_TOKEN_LENGTH


def _attach_signs(tokens: list[str]) -> list[str]:
    """Return `tokens` with each separate sign joined to the next one, as the grammar allows."""
    text = " ".join(tokens)
    for sign in "+-\N{MINUS SIGN}\N{EN DASH}":
        text = text.replace(f" {sign} ", f" {sign}")
        if text.startswith(f"{sign} "):
            text = sign + text[2:]
    return text.split()
