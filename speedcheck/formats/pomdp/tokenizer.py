"""Splitting of a .POMDP file into entries.

An entry has the form `keyword : field : … : field value …`, and line breaks are insignificant. A
token that is alone between two colons is therefore a field, and any other token before a colon is
the keyword of the next entry. No token is reserved: a state may be named `start` or `R`.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from speedcheck.model.errors import InputError

type SourcePosition = tuple[int, int]
"""A character offset, and a number of tokens after it. Later positions compare greater."""

_MAX_MESSAGE_LENGTH = 400
# A longer message is shortened to this many characters from each end.
_EXCERPT_LENGTH = 100


class Entry(NamedTuple):
    """One declaration or table entry."""

    keyword: str
    """In lower case. It is empty for text that precedes the first keyword."""
    fields: list[str]
    """The tokens that are between two colons."""
    tokens: list[str]
    """The tokens after the last colon: the last field, if there is one, and then the values."""
    offset: int
    """The character offset just after the last colon."""


class TokenError(InputError):
    """An error in the token at `token_index` of an entry, which may span many lines."""

    def __init__(self, token_index: int, message: str) -> None:
        super().__init__(message)
        self.token_index = token_index


class Source:
    """The `text` of a file, without comments and with normalised line endings.

    Raises:
        InputError: If `text` has a NUL character, or invalid UTF-8 outside a comment.
    """

    def __init__(self, text: str) -> None:
        """Store `text` without comments; raise `InputError` if it is not plain UTF-8 text.

        It also removes a byte order mark, normalises line endings, and adds a space after each `*`.
        """
        if "\0" in text:
            raise InputError("the file is not plain text: decompress it, or save it as UTF-8")
        text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self.text = re.sub("#.*", "", text).replace("*", "* ")
        # Decoding maps all invalid bytes to one character, which would make distinct names equal.
        invalid_offset = self.text.find("\N{REPLACEMENT CHARACTER}")
        if invalid_offset >= 0:
            raise self.make_error(
                (invalid_offset, 0), "invalid bytes outside a comment: save the file as UTF-8"
            )

    def iterate_entries(self) -> Iterator[Entry]:
        """Yield the entries in order. Raise `InputError` at a colon with no token before it."""
        text = self.text
        keyword = ""
        fields: list[str] = []
        offset = 0
        while (colon_offset := text.find(":", offset)) >= 0:
            tokens = text[offset:colon_offset].split()
            if not tokens:
                raise self.make_error((colon_offset, 0), "expected a keyword or a name before ':'")
            if keyword and len(tokens) == 1:
                fields += tokens
            else:
                next_keyword = tokens.pop().lower()
                if next_keyword in ("include", "exclude") and tokens:
                    next_keyword = f"{tokens.pop().lower()} {next_keyword}"
                if keyword or tokens:
                    yield Entry(keyword, fields, tokens, offset)
                keyword = next_keyword
                fields = []
            offset = colon_offset + 1
        tokens = text[offset:].split()
        if keyword or tokens:
            yield Entry(keyword, fields, tokens, offset)

    def iterate_continuation_lines(self, entry: Entry) -> Iterator[tuple[int, list[str]]]:
        """Yield (index in `entry.tokens`, tokens) for each line of those tokens but the first."""
        colon_offset = self.text.find(":", entry.offset)
        end_offset = colon_offset if colon_offset >= 0 else len(self.text)
        start_index = 0
        for line in self.text[entry.offset : end_offset].split("\n"):
            # The slice omits the keyword of the next entry.
            line_tokens = entry.tokens[start_index : start_index + len(line.split())]
            if line_tokens and start_index > 0:
                yield start_index, line_tokens
            start_index += len(line_tokens)

    def make_error(self, position: SourcePosition, message: str) -> InputError:
        """Return an error that prefixes `message` with the line number of `position`.

        A `message` longer than `_MAX_MESSAGE_LENGTH` is shortened to its start and end.
        """
        offset, token_index = position
        matches = re.compile(r"[^\s:]+|:").finditer(self.text, offset)
        match = next(islice(matches, token_index, None), None)
        line_number = self.text.count("\n", 0, match.start() if match else offset) + 1
        if len(message) > _MAX_MESSAGE_LENGTH:
            message = f"{message[:_EXCERPT_LENGTH]} … {message[-_EXCERPT_LENGTH:]}"
        return InputError(f"line {line_number}: {message}")

    def locate_error(self, entry: Entry, error: InputError) -> InputError:
        """Return an `InputError` that prefixes `error` with its line number within `entry`."""
        token_index = error.token_index if isinstance(error, TokenError) else 0
        return self.make_error((entry.offset, token_index), str(error))
