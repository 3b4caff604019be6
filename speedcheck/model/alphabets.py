"""Finite alphabets other than the default one of binary strings."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from speedcheck.model.errors import InputError
from speedcheck.model.validation import (
    describe_value,
    validate_distinct,
    validate_integer,
    validate_sequence,
)

__all__ = ["Alphabet", "Symbols", "get_alphabet"]

MAX_ALPHABET_SIZE = 10**7

type Symbols = Iterable[Hashable]
"""A history: bits by default, or a sequence of the symbols of an alphabet."""


class Alphabet:
    """A finite ordered set of symbols, which maps histories to sequences of indices.

    Args:
        symbols: A size N, for the symbols 0 to N − 1, or a sequence of distinct hashable symbols.
    """

    def __init__(self, symbols: int | Sequence[Hashable]) -> None:
        self.definition: int | tuple[Hashable, ...]
        self._indices: Mapping[Hashable, int] | None = None
        if not isinstance(symbols, Iterable):
            self.size = validate_integer("alphabet", symbols, 1, MAX_ALPHABET_SIZE)
            self.definition = self.size
            return
        self.definition = validate_distinct("alphabet", _convert_symbols("alphabet", symbols))
        self.size = len(self.definition)
        try:
            self._indices = {symbol: index for index, symbol in enumerate(self.definition)}
        except TypeError as error:
            raise InputError(f"the symbols of alphabet must be hashable: {error}") from None

    @property
    def symbols(self) -> Sequence[Hashable]:
        """The symbols, in order."""
        return range(self.size) if isinstance(self.definition, int) else self.definition

    def get_index(self, symbol: Any) -> int:
        """Return the index of `symbol`, or raise `InputError` if it is not in the alphabet."""
        if self._indices is None:
            if hasattr(symbol, "__index__") and 0 <= symbol < self.size:
                return int(symbol)
        elif isinstance(symbol, Hashable) and symbol in self._indices:
            return self._indices[symbol]
        raise InputError(
            f"{describe_value(symbol)} is not in the alphabet {describe_value(self.symbols)}"
        )

    def encode_history(self, history: Symbols) -> tuple[int, ...]:
        """Return the index of each symbol of `history`."""
        return tuple(map(self.get_index, _convert_symbols("a history", history)))

    def convert_history(self, history: Symbols) -> tuple[Hashable, ...]:
        """Return `history` as a tuple of this alphabet's own symbols."""
        symbols = self.symbols
        return tuple(symbols[index] for index in self.encode_history(history))


def _convert_symbols(name: str, symbols: Any) -> tuple[Hashable, ...]:
    """Return `symbols`, a string, sequence or array, as a tuple. An error names it `name`."""
    if isinstance(symbols, str):
        return tuple(symbols)
    items = symbols.tolist() if hasattr(symbols, "tolist") else symbols
    return validate_sequence(name, items, "(0, 2, 1)")


def get_alphabet(nu: object) -> Alphabet | None:
    """Return the alphabet of the model's semimeasure `nu`, or `None` if it takes binary strings."""
    alphabet = getattr(nu, "_alphabet", None)
    return alphabet if isinstance(alphabet, Alphabet) else None
