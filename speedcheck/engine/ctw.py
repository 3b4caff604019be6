"""Context-tree weighting for long bit sequences, in floating point."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.jit import compile_kernel
from speedcheck.engine.online import context_tree_kernel as kernel
from speedcheck.engine.online.context_tree_storage import ContextTreeStorage
from speedcheck.engine.online.protocol import Encoding
from speedcheck.model.errors import InputError
from speedcheck.model.prediction import CTW
from speedcheck.model.strings import Bits, bits

__all__ = ["ContextTree"]

# The number of bits in one kernel call. Ctrl-C takes effect between calls.
BATCH_SIZE = 1 << 16
BIT_VALUES: dict[int | str, int] = {0: 0, 1: 1, "0": 0, "1": 1}


class ContextTree:
    """`speedcheck.model.prediction.CTW` as an online predictor, in O(depth) time for each bit.

    Its results are floats within rounding error of the exact values. They are not certified.

    Args:
        depth: The maximum length of a context.
        past: The bits before the sequence, which are preceded by zeros.

    >>> import math
    >>> tree = ContextTree(depth=3, past="010")
    >>> _ = tree.extend("011010"), tree.update(0)
    >>> round(math.exp(tree.log_probability) * 32768, 9)
    95.0
    """

    def __init__(self, depth: int, past: Bits = "") -> None:
        definition = CTW(depth, past)
        self.depth = definition.depth
        self._storage = ContextTreeStorage(
            definition.depth, Encoding(), initial_context=definition.past
        )
        self._update_bit = _compile_update()

    @property
    def log_probability(self) -> float:
        """The natural logarithm of the probability of all bits so far."""
        return float(self._storage.state.log_probability)

    def predict(self) -> float:
        """Return the probability that the next bit is 1."""
        return kernel.predict_next_bit(self._storage.address, 0)

    def update(self, bit: int | str) -> float:
        """Update the tree with `bit`, and return the probability that was predicted for it.

        Raises:
            InputError: If `bit` is not 0 or 1.
        """
        try:
            value = BIT_VALUES[bit]
        except KeyError, TypeError:
            raise InputError(f"{bit!r} is not a bit") from None
        probability = self._update_bit(self._storage.address, value)
        if not probability:  # the node array is full
            self._storage.reserve_updates(1)
            probability = self._update_bit(self._storage.address, value)
        return probability

    def extend(self, x: Bits) -> NDArray[np.float64]:
        """Update the tree with each bit of `x`, and return the probability predicted for each.

        Args:
            x: A string, list, tuple, array or other iterable of bits.
        """
        values = _convert_to_array(x)
        probabilities = np.empty(len(values))
        for start in range(0, len(values), BATCH_SIZE):
            batch = slice(start, start + BATCH_SIZE)
            self._storage.reserve_updates(len(values[batch]))
            kernel.update_sequence(self._storage.address, values[batch], probabilities[batch])
        return probabilities

    def __getstate__(self) -> tuple[int, ContextTreeStorage]:
        return self.depth, self._storage

    def __setstate__(self, state: tuple[int, ContextTreeStorage]) -> None:
        self.depth, self._storage = state
        self._update_bit = _compile_update()


@cache
def _compile_update() -> Callable[[int, int], float]:
    """Return the entry point of the update kernel, without type dispatch or release of the GIL.

    Dispatch and release would take longer than the update of a shallow tree. If the JIT is
    disabled, the result is the Python function `_update_bit`.
    """
    if numba.config.DISABLE_JIT:
        return _update_bit
    dispatcher: Any = compile_kernel(_update_bit)
    dispatcher.targetoptions["nogil"] = False
    return dispatcher.compile((numba.int64, numba.int64))  # type: ignore[no-any-return]


def _update_bit(address: int, bit: int) -> float:
    """Update the tree at `address` with `bit`. Return its probability, or 0 if the tree is full."""
    return kernel.update_sequence_bit(address, bit)


def _convert_to_array(x: Bits) -> NDArray[np.uint8]:
    """Return the bits of `x` as an array, or raise `InputError` at the first invalid item."""
    values = x
    if isinstance(x, list | tuple):
        with suppress(TypeError, ValueError):  # `bits` handles items that are not small integers.
            values = np.frombuffer(bytearray(x), np.uint8)
    if type(values) is np.ndarray and values.ndim == 1 and ((values == 0) | (values == 1)).all():
        return values.astype(np.uint8)
    return np.frombuffer(bits(x).encode(), np.uint8) - np.uint8(ord("0"))
