"""The arrays on which the context-tree kernels operate."""

from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.online import context_tree_kernel as kernel
from speedcheck.engine.online.protocol import Encoding

MAX_NODE_COUNT = 2**32 - 1


class ContextTreeStorage:
    """Owns the memory of one context tree for each percept bit.

    Args:
        depth: The depth of the first tree.
        encoding: The widths of an action and a percept.
        max_bytes: The limit on the memory of the nodes and their contexts, if any.
        initial_context: The bits before the first update, which are preceded by zeros.

    Attributes:
        address: The first argument of every kernel.
        state: The `STATE` record at that address.
    """

    def __init__(
        self,
        depth: int,
        encoding: Encoding,
        max_bytes: int | None = None,
        initial_context: str = "",
    ) -> None:
        tree_count = encoding.percept_bit_count
        word_count = ceil((depth + tree_count) / kernel.WORD_BITS)
        self._max_path_length = depth + tree_count
        self._max_node_count = MAX_NODE_COUNT
        if max_bytes is not None:
            # Half of the nodes are leaves, and each leaf stores a context.
            bytes_per_node = kernel.NODE.itemsize + kernel.WORD_BYTES * word_count // 2
            self._max_node_count = min(max(max_bytes // bytes_per_node, tree_count), MAX_NODE_COUNT)
        self._state_array = np.zeros(1, kernel.STATE)
        # Each root starts as a leaf without counts, whose context is row 0: all zeros.
        roots = np.zeros(tree_count, kernel.NODE)
        roots["depth"] = kernel.LEAF_DEPTH
        self._arrays: dict[str, NDArray[Any]] = {
            "nodes": roots,
            "leaf_contexts": np.zeros(tree_count * word_count, kernel.WORD),
            "journal_nodes": np.zeros(0, kernel.NODE),
            "journal_indices": np.zeros(0, kernel.NODE_INDEX),
            "checkpoints": np.zeros(1, kernel.CHECKPOINT),
        }
        self._bind_addresses()
        self.state.depth = depth
        self.state.word_count = word_count
        self.state.action_bit_count = encoding.action_bit_count
        self.state.percept_bit_count = tree_count
        self.state.percept_count = encoding.percept_count
        self.state.node_count = tree_count
        context = int("0" + initial_context[-kernel.WORD_BITS * word_count :], 2)
        self.state.context[:word_count] = [
            (context >> (kernel.WORD_BITS * index)) % 2**kernel.WORD_BITS
            for index in range(word_count)
        ]

    def reserve_updates(self, bit_count: int, *, simulated: bool = False) -> None:
        """Grow the arrays for `bit_count` more updates, and for their undo if `simulated`.

        The node array does not grow beyond its memory limit.
        """
        state = self.state
        self._grow_array("nodes", state.node_count + 2 * bit_count, self._max_node_count)
        row_count = len(self._arrays["nodes"]) // 2 + state.percept_bit_count
        self._grow_array("leaf_contexts", row_count * state.word_count)
        if simulated:
            journal_length = state.journal_length + bit_count * self._max_path_length
            self._grow_array("journal_nodes", journal_length)
            self._grow_array("journal_indices", journal_length)
            self._grow_array("checkpoints", state.checkpoint_count + bit_count + 1)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "state"}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        # A deserialized array may be a read-only or unaligned view of a network buffer.
        self._state_array = self._state_array.copy()
        self._arrays = {name: array.copy() for name, array in self._arrays.items()}
        self._bind_addresses()

    def _grow_array(self, name: str, min_length: int, max_length: int = 2**62) -> None:
        """Grow the array `name` geometrically to at least `min_length`, capped at `max_length`."""
        array = self._arrays[name]
        if len(array) < min(min_length, max_length):
            larger_array = np.zeros(min(max(min_length, 2 * len(array)), max_length), array.dtype)
            larger_array.view(np.uint8)[: array.nbytes] = array.view(np.uint8)
            self._arrays[name] = larger_array
            self._bind_addresses()

    def _bind_addresses(self) -> None:
        """Set `address` and `state`, and store each array's address and the node capacity."""
        self.address: int = self._state_array.ctypes.data
        self.state: Any = self._state_array[0]
        for name, array in self._arrays.items():
            self.state[f"{name}_address"] = array.ctypes.data
        self.state.node_capacity = len(self._arrays["nodes"])
