"""Compiled context-tree weighting on path-compressed trees.

There is one tree for each percept bit, and tree j has depth `state.depth + j`. A chain of nodes
with one visited child each is stored as its last node, so an update adds at most two nodes. Only a
leaf stores its context. docs/internals/online-models.md derives the formulas.

A kernel receives the address of a `STATE` record, which holds the addresses of the other arrays.
Unboxing one integer is several times faster than unboxing five arrays, and it dominates the cost of
a single update. `ContextTreeStorage` owns the arrays and guarantees their capacity.
"""

import ctypes
import math
from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic, overload
from numpy.typing import NDArray

from speedcheck.engine.jit import compile_kernel, compute_ceil_log2

WORD_BITS, WORD_BYTES = 64, 8
#: The number of words in the context register, which bounds the depth of every tree.
CONTEXT_WORD_COUNT = 7
MAX_TREE_DEPTH = 430
#: The `depth` of a leaf, which is greater than that of every internal node.
LEAF_DEPTH = 1 << 30

# A node's ratio is `ratio * RATIO_RADIX ** exponent`. If `exponent` is not 0, `ratio` is so far
# from 1 that one of the two mixed estimates is lost in rounding, so predictions ignore `exponent`.
RATIO_RADIX = 2.0**50
MAX_RATIO = 2.0**590
#: CHAIN_ODDS[k] is the prior odds, 2^k - 1, that a context ends within a chain of k nodes.
CHAIN_ODDS = 2.0 ** np.arange(MAX_TREE_DEPTH + 1) - 1


def _make_record_type(**fields: Any) -> np.dtype[Any]:
    """Return an aligned record type with the given `fields`."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


NODE = _make_record_type(
    counts=(np.float64, 2),
    ratio=np.float64,  # the KT probability over the product of the children's probabilities
    children=(np.uint32, 2),  # a leaf stores the row of its context in children[0]
    depth=np.int32,  # the index of the context bit that selects the child
    exponent=np.int32,
)
CHECKPOINT = _make_record_type(
    context=(np.uint64, CONTEXT_WORD_COUNT),
    node_count=np.int64,
    journal_length=np.int64,
    bit_index=np.int64,
    percept_prefix=np.int64,
)
STATE = _make_record_type(
    nodes_address=np.int64,
    leaf_contexts_address=np.int64,
    journal_nodes_address=np.int64,
    journal_indices_address=np.int64,
    checkpoints_address=np.int64,
    depth=np.int64,
    word_count=np.int64,
    action_bit_count=np.int64,
    percept_bit_count=np.int64,
    percept_count=np.int64,
    node_count=np.int64,
    node_capacity=np.int64,
    journal_length=np.int64,
    checkpoint_count=np.int64,
    bit_index=np.int64,  # the number of bits of the current percept that are in the context
    percept_prefix=np.int64,  # the value of those bits
    log_probability=np.float64,
    context=(np.uint64, CONTEXT_WORD_COUNT),  # bit 0 of word 0 is the most recent bit
    # `_predict_bit` leaves these fields for `_learn_bit`.
    last_level=np.int64,
    split_depth=np.int64,
    split_ratio=np.float64,
    path=(np.uint32, MAX_TREE_DEPTH + 1),
    kt_probabilities=(np.float64, (MAX_TREE_DEPTH + 1, 2)),
    child_probabilities=(np.float64, (MAX_TREE_DEPTH + 1, 2)),
)
WORD = np.dtype(np.uint64)
NODE_INDEX = np.dtype(np.uint32)


def _view_memory(address: int, length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Return the `length` items of type `dtype` at `address` as an array, without a copy."""
    memory = (ctypes.c_char * (int(length) * dtype.itemsize)).from_address(int(address))
    return np.frombuffer(memory, dtype)


@intrinsic  # type: ignore[untyped-decorator]
def _cast_to_pointer(typing_context: Any, address: Any) -> Any:
    """Return the numba signature and code generator that cast the integer `address` to void*."""

    def generate_code(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(numba.types.voidptr))

    return numba.types.voidptr(address), generate_code


@overload(_view_memory)
def _overload_view_memory(address, length, dtype):  # type: ignore[no-untyped-def]
    """Return the function that numba compiles in place of `_view_memory`."""
    return lambda address, length, dtype: numba.carray(_cast_to_pointer(address), length, dtype)


@compile_kernel
def get_state(address: int) -> Any:
    """Return the `STATE` record at `address`."""
    return _view_memory(address, 1, STATE)[0]


@compile_kernel
def _push_bits(state: Any, value: int, width: int) -> None:
    """Append the `width` bits of `value` to `state.context`, most significant first."""
    if width == 0:
        return
    carry = np.uint64(value)
    for word_index in range(state.word_count):
        word = state.context[word_index]
        state.context[word_index] = (word << np.uint64(width)) | carry
        carry = word >> np.uint64(WORD_BITS - width)


@compile_kernel
def _get_context_bit(state: Any, depth: int) -> np.uint64:
    """Return bit `depth` of `state.context`, where bit 0 is the most recent."""
    index = np.uint64(depth)
    word: np.uint64 = state.context[index // np.uint64(WORD_BITS)]
    return (word >> (index % np.uint64(WORD_BITS))) & np.uint64(1)


@compile_kernel
def _get_leaf_context(state: Any, row: int) -> NDArray[np.uint64]:
    """Return a view of the words in `row` of the leaf contexts of `state`."""
    address = state.leaf_contexts_address + WORD_BYTES * state.word_count * np.int64(row)
    return _view_memory(address, state.word_count, WORD)


@compile_kernel
def _find_split_depth(state: Any, row: int) -> int:
    """Return the first index at which `state.context` differs from the leaf context in `row`.

    The result is `LEAF_DEPTH` if they agree down to the depth of the current tree.
    """
    leaf_context = _get_leaf_context(state, row)
    for word_index in range(state.word_count):
        difference = leaf_context[word_index] ^ state.context[word_index]
        if difference:
            lowest_bit = difference & ~(difference - np.uint64(1))
            depth = WORD_BITS * word_index + compute_ceil_log2(np.int64(lowest_bit))  # type: ignore[arg-type]
            return depth if depth < state.depth + state.bit_index else LEAF_DEPTH
    return LEAF_DEPTH


@compile_kernel
def _predict_bit(state: Any) -> tuple[float, float]:
    """Return the probabilities of 0 and 1 in `state.context`.

    The path to that context, and the probabilities along it, are written to `state` for
    `_learn_bit`.
    """
    nodes = _view_memory(state.nodes_address, state.node_capacity, NODE)
    path = state.path
    level = 0
    path[0] = state.bit_index
    node = nodes[path[0]]
    while node.depth != LEAF_DEPTH:
        child_index = node.children[_get_context_bit(state, node.depth)]
        level += 1
        path[level] = child_index
        node = nodes[child_index]

    # An unseen context leaves the tree at `depth`, where an update inserts a node with `ratio`.
    depth = _find_split_depth(state, node.children[0])
    ratio = 1.0
    while level > 0 and nodes[path[level - 1]].depth > depth:
        level -= 1
    node = nodes[path[level]]
    if node.depth != LEAF_DEPTH:
        chain_odds = CHAIN_ODDS[node.depth - depth]
        ratio = (chain_odds + 1) / (chain_odds + 1 / node.ratio)
    state.last_level = level
    state.split_depth = depth
    state.split_ratio = ratio

    probability_0 = probability_1 = 0.5
    while True:
        inverse_total = 1 / (node.counts[0] + node.counts[1] + 1)
        kt_0 = (node.counts[0] + 0.5) * inverse_total
        kt_1 = (node.counts[1] + 0.5) * inverse_total
        parent = nodes[path[max(level - 1, 0)]]
        if depth == LEAF_DEPTH:
            probability_0, probability_1 = kt_0, kt_1
        else:
            state.kt_probabilities[level, 0] = kt_0
            state.kt_probabilities[level, 1] = kt_1
            state.child_probabilities[level, 0] = probability_0
            state.child_probabilities[level, 1] = probability_1
            chain_length = depth - parent.depth if level else depth + 1
            odds = CHAIN_ODDS[np.uint64(chain_length)] * ratio
            child_weight = 1 / (1 + odds)
            kt_weight = odds * child_weight
            probability_0 = kt_weight * kt_0 + child_weight * probability_0
            probability_1 = kt_weight * kt_1 + child_weight * probability_1
        if level == 0:
            return probability_0, probability_1
        level -= 1
        node = parent
        depth = node.depth
        ratio = node.ratio


@compile_kernel
def _normalize_ratio(node: Any) -> None:
    """Move factors of `RATIO_RADIX` between `node.ratio` and `node.exponent`.

    The ratio ends within a factor of `MAX_RATIO` of 1, with the exponent as near 0 as that allows.
    """
    while node.ratio > MAX_RATIO or (node.exponent < 0 and node.ratio > RATIO_RADIX / MAX_RATIO):
        node.ratio /= RATIO_RADIX
        node.exponent += 1
    while node.ratio < 1 / MAX_RATIO or (
        node.exponent > 0 and node.ratio < MAX_RATIO / RATIO_RADIX
    ):
        node.ratio *= RATIO_RADIX
        node.exponent -= 1


@compile_kernel
def _insert_context(state: Any, bit: int) -> None:
    """Split the last edge of `state.path`, and add a leaf with one count of `bit`."""
    nodes = _view_memory(state.nodes_address, state.node_capacity, NODE)
    moved_index = state.node_count
    leaf_index = moved_index + 1
    row = (moved_index + state.percept_bit_count) >> 1  # one row for each pair of nodes
    state.node_count += 2

    leaf = nodes[leaf_index]
    leaf.counts[bit] = 1
    leaf.counts[1 - bit] = 0
    leaf.children[0] = row
    leaf.depth = LEAF_DEPTH
    leaf.exponent = 0
    leaf_context = _get_leaf_context(state, row)
    for word_index in range(state.word_count):
        leaf_context[word_index] = state.context[word_index]

    # The new internal node takes the old node's slot, so that the parent does not change.
    node = nodes[state.path[state.last_level]]
    nodes[moved_index] = node
    branch = np.int64(_get_context_bit(state, state.split_depth))
    node.children[branch] = leaf_index
    node.children[1 - branch] = moved_index
    node.depth = state.split_depth
    node.ratio = state.split_ratio
    node.exponent = min(node.exponent, 0)


@compile_kernel
def _learn_bit(state: Any, bit: int) -> None:
    """Update the nodes of `state.path`, which `_predict_bit` recorded, with `bit`.

    They are first journaled if there is a checkpoint. An unseen context is inserted, unless the
    node array is full.
    """
    nodes = _view_memory(state.nodes_address, state.node_capacity, NODE)
    level_count = state.last_level + 1
    if state.checkpoint_count:
        journal_start = state.journal_length
        state.journal_length += level_count
        saved_nodes = _view_memory(state.journal_nodes_address, state.journal_length, NODE)
        saved_indices = _view_memory(
            state.journal_indices_address, state.journal_length, NODE_INDEX
        )
        for level in range(level_count):
            saved_indices[journal_start + level] = state.path[level]
            saved_nodes[journal_start + level] = nodes[state.path[level]]

    if state.split_depth == LEAF_DEPTH:
        level_count -= 1
        nodes[state.path[level_count]].counts[bit] += 1
    elif state.node_count + 2 <= state.node_capacity:
        _insert_context(state, bit)
    else:
        level_count -= 1
    for level in range(level_count):
        node = nodes[state.path[level]]
        node.counts[bit] += 1
        node.ratio *= state.kt_probabilities[level, bit] / state.child_probabilities[level, bit]
        if node.exponent or not 1 / MAX_RATIO <= node.ratio <= MAX_RATIO:
            _normalize_ratio(node)


@compile_kernel
def _can_next_bit_be_one(state: Any) -> bool:
    """Return whether the code of some percept continues `state.percept_prefix` with a 1."""
    remaining_bit_count = state.percept_bit_count - state.bit_index - 1
    return bool((2 * state.percept_prefix + 1) << remaining_bit_count < state.percept_count)


@compile_kernel
def _append_bit(state: Any, bit: int) -> None:
    """Append the percept bit `bit` to `state.context`, and select the next tree."""
    _push_bits(state, bit, 1)
    state.bit_index += 1
    state.percept_prefix = 2 * state.percept_prefix + bit
    if state.bit_index == state.percept_bit_count:
        state.bit_index = 0
        state.percept_prefix = 0


@compile_kernel
def save_checkpoint(address: int) -> None:
    """Push a checkpoint of the state at `address`. Updates are journaled while there is one."""
    state = get_state(address)
    state.checkpoint_count += 1
    checkpoint = _view_memory(state.checkpoints_address, state.checkpoint_count, CHECKPOINT)[-1]
    for word_index in range(CONTEXT_WORD_COUNT):
        checkpoint.context[word_index] = state.context[word_index]
    checkpoint.node_count = state.node_count
    checkpoint.journal_length = state.journal_length
    checkpoint.bit_index = state.bit_index
    checkpoint.percept_prefix = state.percept_prefix


@compile_kernel
def restore_checkpoint(address: int) -> None:
    """Pop the last checkpoint of the state at `address`, and restore its trees and context."""
    state = get_state(address)
    checkpoint = _view_memory(state.checkpoints_address, state.checkpoint_count, CHECKPOINT)[-1]
    state.checkpoint_count -= 1
    nodes = _view_memory(state.nodes_address, state.node_capacity, NODE)
    saved_nodes = _view_memory(state.journal_nodes_address, state.journal_length, NODE)
    saved_indices = _view_memory(state.journal_indices_address, state.journal_length, NODE_INDEX)
    for journal_index in range(state.journal_length - 1, checkpoint.journal_length - 1, -1):
        nodes[saved_indices[journal_index]] = saved_nodes[journal_index]
    for word_index in range(CONTEXT_WORD_COUNT):
        state.context[word_index] = checkpoint.context[word_index]
    state.node_count = checkpoint.node_count
    state.journal_length = checkpoint.journal_length
    state.bit_index = checkpoint.bit_index
    state.percept_prefix = checkpoint.percept_prefix


@compile_kernel
def predict_next_bit(address: int, action: int) -> float:
    """Return the probability of a 1 as the next percept bit at `address`, given `action`."""
    state = get_state(address)
    if not _can_next_bit_be_one(state):
        return 0.0
    save_checkpoint(address)
    if state.bit_index == 0:
        _push_bits(state, action, state.action_bit_count)
    probability = _predict_bit(state)[1]
    restore_checkpoint(address)
    return probability


@compile_kernel
def update_bit(address: int, action: int, bit: int) -> float:
    """Learn the percept bit `bit`, given `action`, and return its predicted probability.

    The bit is appended to the context, after `action` if it starts a percept. Where only a 0 is
    possible, nothing is learnt and the result is 1.
    """
    state = get_state(address)
    if state.bit_index == 0:
        _push_bits(state, action, state.action_bit_count)
    probability = 1.0
    if _can_next_bit_be_one(state):
        probability_0, probability_1 = _predict_bit(state)
        probability = probability_1 if bit else probability_0
        _learn_bit(state, bit)
    _append_bit(state, bit)
    return probability


@compile_kernel
def update_sequence_bit(address: int, bit: int) -> float:
    """Learn `bit`, add to `state.log_probability`, and return its predicted probability.

    If the tree of the state at `address` is full, nothing changes and the result is 0.
    """
    state = get_state(address)
    if state.node_count + 2 > state.node_capacity:
        return 0.0
    probability = update_bit(address, 0, bit)
    state.log_probability += math.log(probability)
    return probability


@compile_kernel
def update_sequence(
    address: int, bits: NDArray[np.uint8], probabilities: NDArray[np.float64]
) -> None:
    """Learn `bits`, and write the predicted probability of each to `probabilities`.

    Their logarithms are added to `state.log_probability`. The tree of the state at `address` must
    have capacity for them.
    """
    for index in range(len(bits)):
        probabilities[index] = update_sequence_bit(address, int(bits[index]))


@compile_kernel
def update_percept(address: int, action: int, percept: int) -> None:
    """Learn `percept`, given `action`, and append both to the context at `address`."""
    for shift in range(get_state(address).percept_bit_count - 1, -1, -1):
        update_bit(address, action, (percept >> shift) & 1)


@compile_kernel
def sample_percept(address: int, action: int, quantile: float, should_learn: bool) -> int:
    """Return the percept at `quantile`, given `action`, and append both to the context.

    If `should_learn`, the trees of the state at `address` are updated with the percept too.
    """
    state = get_state(address)
    _push_bits(state, action, state.action_bit_count)
    percept = 0
    for _ in range(state.percept_bit_count):
        bit = 0
        if _can_next_bit_be_one(state):
            probability_0, probability_1 = _predict_bit(state)
            if quantile < probability_0:
                quantile /= probability_0
            else:
                bit = 1
                quantile = (quantile - probability_0) / probability_1
            if should_learn:
                _learn_bit(state, bit)
        _append_bit(state, bit)
        percept = 2 * percept + bit
    return percept


@compile_kernel
def predict_percepts(address: int, action: int, probabilities: NDArray[np.float64]) -> None:
    """Write the probability of each percept, given `action`, to `probabilities`.

    Each bit of a percept has its own tree, so no bit has to be learnt to predict the next.
    """
    state = get_state(address)
    width = state.percept_bit_count
    probabilities[0] = 1.0
    for bit_index in range(width):
        # The probability of a prefix is stored at the first percept that starts with it.
        stride = 1 << (width - bit_index - 1)
        for percept in range(0, state.percept_count - stride, 2 * stride):
            save_checkpoint(address)
            _push_bits(state, action, state.action_bit_count)
            _push_bits(state, percept >> (width - bit_index), bit_index)
            state.bit_index = bit_index
            probability_0, probability_1 = _predict_bit(state)
            restore_checkpoint(address)
            probabilities[percept + stride] = probabilities[percept] * probability_1
            probabilities[percept] *= probability_0
