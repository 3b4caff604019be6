"""Finite alphabets. Inside this package, a string is a tuple of symbol indices."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from random import Random
from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray

type String = tuple[int, ...]

_MAX_ENUMERATED_SYMBOLS = 4
_MAX_CELLS = 512


class Alphabet:
    """The symbols that the option `alphabet` declares. By default they are "0" and "1".

    A stored distribution has one entry for each cell. A cell is one symbol, except in an alphabet
    of more than 512 symbols: there, 256 symbols have a cell each, and the others share 256 cells.

    Attributes:
        symbols: Every symbol, as the subject receives it.
        sampled_indices: The symbols that random strings use. Each has a cell of its own.
        enumerated_indices: The symbols over which every short string is tested.
    """

    def __init__(self, symbols_or_size: int | Sequence[Hashable] | None, seed: int) -> None:
        """Create the alphabet `symbols_or_size`. `seed` selects the symbols of large alphabets."""
        self.is_default = symbols_or_size is None
        self.symbols: Sequence[Any]
        if symbols_or_size is None:
            self.symbols = "01"
        elif isinstance(symbols_or_size, int):
            self.symbols = range(symbols_or_size)
        else:
            self.symbols = symbols_or_size
        self.size = len(self.symbols)
        self.unit = "bits" if self.is_default else "symbols"
        rng = Random(seed)
        self.sampled_indices: Sequence[int] = range(self.size)
        if self.size > _MAX_CELLS:
            self.sampled_indices = _sample_with_endpoints(range(self.size), _MAX_CELLS // 2, rng)
        enumerated_count = min(self.size, _MAX_ENUMERATED_SYMBOLS)
        self.enumerated_indices = _sample_with_endpoints(
            self.sampled_indices, enumerated_count, rng
        )
        self._cells = {index: cell for cell, index in enumerate(self.sampled_indices)}

    def decode_string(self, x: String) -> str | tuple[Any, ...]:
        """Return `x` as the subject receives it: a str if `symbols` is one, or else a tuple."""
        symbols = [self.symbols[index] for index in x]
        return "".join(symbols) if isinstance(self.symbols, str) else tuple(symbols)

    def decode_integers(self, x: String) -> list[int]:
        """Return `x` as a row of a batch: the symbols if they are integers, or else the indices."""
        if isinstance(self.symbols[0], int):
            return [self.symbols[index] for index in x]
        return list(x)

    def format_string(self, x: String) -> str:
        """Return `x` as the text of a counterexample's history."""
        return str(self.decode_string(x))

    def format_cell(self, cell: int) -> str:
        """Return the name of the symbol, or group of symbols, in `cell`."""
        if cell < len(self.sampled_indices):
            return self.format_symbol(self.sampled_indices[cell])
        order, starts = self._cell_layout
        indices = np.split(order, starts[1:])[cell]
        return (
            f"any of {len(indices)} symbols from {self.format_symbol(indices[0])}"
            f" to {self.format_symbol(indices[-1])}"
        )

    def format_symbol(self, index: int) -> str:
        """Return the name of the symbol at `index`."""
        return str(index) if self.is_default else repr(self.symbols[index])

    def get_cell(self, index: int) -> int:
        """Return the cell of the symbol at `index`, which is one of `sampled_indices`."""
        return self._cells[index]

    def replace_symbols(self, x: String) -> String:
        """Return a string that differs from `x` at every position."""
        indices = self.sampled_indices
        return tuple(indices[(self._cells[index] + 1) % len(indices)] for index in x)

    def sum_by_cell(self, probabilities: NDArray[Any]) -> NDArray[Any]:
        """Return the total of `probabilities`, which has one entry for each symbol, by cell."""
        if self.size <= _MAX_CELLS:
            return probabilities
        order, starts = self._cell_layout
        return np.add.reduceat(probabilities[order], starts)

    @cached_property
    def _cell_layout(self) -> tuple[NDArray[Any], NDArray[Any]]:
        """The symbol indices in order of cell, and the position at which each cell starts."""
        singleton_cell_count = len(self.sampled_indices)
        grouped_indices = np.setdiff1d(np.arange(self.size), self.sampled_indices)
        group_starts = np.linspace(
            singleton_cell_count, self.size, singleton_cell_count, endpoint=False, dtype=int
        )
        order = np.concatenate([self.sampled_indices, grouped_indices])
        return order, np.concatenate([np.arange(singleton_cell_count), group_starts])


def _sample_with_endpoints(
    indices: Sequence[int], sample_size: int, rng: Random
) -> tuple[int, ...]:
    """Return `sample_size` random `indices` in order, always including the first and the last."""
    return indices[0], *sorted(rng.sample(indices[1:-1], sample_size - 2)), indices[-1]
