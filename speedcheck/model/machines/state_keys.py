"""Hashable keys for the states of a user's machine, and exact comparison of those states."""

from collections.abc import Container, Hashable
from enum import Enum
from typing import Any

from speedcheck.model.machines.snapshots import ATOMIC_TYPES, take_snapshot

#: The initial limit on the total length of the collections that are cached as immutable.
MAX_CACHED_ITEMS = 2**17
#: A flat collection up to this length is faster to check again than to cache.
MAX_UNCACHED_LENGTH = 16

_TUPLE_METHODS = ("__eq__", "__hash__", "__iter__", "__len__")


class StateKeys:
    """Computes keys that are equal for indistinguishable states, and seldom for others.

    The key of an immutable state is the state itself, and that of any other is its snapshot.

    Args:
        constant_ids: The `id` of each object that a snapshot describes by identity alone.
    """

    def __init__(self, constant_ids: Container[int] = ()) -> None:
        self._constant_ids = constant_ids
        self._scalar_types: set[type] = {*ATOMIC_TYPES, float}
        self._collection_types: set[type] = {tuple, frozenset}
        self._mutable_types: set[type] = set()
        self._immutable_collections: dict[int, Any] = {}  # by `id`
        self._cached_item_count = 0
        self._max_cached_items = MAX_CACHED_ITEMS

    def compute_key(self, state: Any) -> Any:
        """Return the hashable key of `state`. Raise `TypeError` if Python cannot read its data."""
        scalar_types = self._scalar_types
        if type(state) in self._collection_types:
            if len(state) > MAX_UNCACHED_LENGTH and scalar_types.issuperset(map(type, state)):
                return state
            for item in state:
                if type(item) in scalar_types or id(item) in self._immutable_collections:
                    continue
                is_short = type(item) in self._collection_types and len(item) <= MAX_UNCACHED_LENGTH
                if is_short and scalar_types.issuperset(map(type, item)):
                    continue
                if not self._is_immutable(item):
                    break
            else:
                return state
        elif type(state) in scalar_types or self._is_immutable(state):
            return state
        return tuple(take_snapshot(state, self._constant_ids))

    def is_same_state(self, first_state: Any, second_state: Any, key: Hashable) -> bool:
        """Return True if two states that both have `key` are indistinguishable.

        Equal snapshots prove that. Equal immutable states may still differ, as 1 and True do,
        or two frozensets that iterate in different orders.
        """
        if key is not first_state:
            return type(first_state) is type(second_state)
        pending_pairs: list[tuple[Any, Any]] = [(first_state, second_state)]
        while pending_pairs:
            first_value, second_value = pending_pairs.pop()
            if first_value is second_value:
                continue
            cls = type(first_value)
            if cls is not type(second_value):
                return False
            if cls in self._collection_types:
                if id(first_value) in self._constant_ids or id(second_value) in self._constant_ids:
                    return False
                pending_pairs += zip(first_value, second_value, strict=False)
            elif first_value != second_value or (
                cls is float and first_value.hex() != second_value.hex()
            ):
                return False
        return True

    def _is_immutable(self, value: Any) -> bool:
        """Return True if `value` consists of scalars, tuples and frozensets.

        In that case its collections are cached.
        """
        if type(value) in self._mutable_types:
            return False
        new_collections = {}
        pending_values = [value]
        while pending_values:
            item = pending_values.pop()
            cls = type(item)
            if cls not in self._collection_types:
                self._classify_type(cls)
                if cls in self._mutable_types:
                    return False
                if cls in self._scalar_types:
                    continue
            if id(item) not in self._immutable_collections and id(item) not in new_collections:
                new_collections[id(item)] = item
                if not self._scalar_types.issuperset(map(type, item)):
                    pending_values += item
        self._cache_collections(new_collections)
        return True

    def _cache_collections(self, collections: dict[int, Any]) -> None:
        """Cache the immutable `collections`, which are ordered from the outermost inward.

        The cache is first cleared if it would exceed its limit, which grows to at least twice their
        total length.
        """
        item_count = 0
        for collection in reversed(collections.values()):
            # Python caches the hash, so hashing a deep state cannot overflow the C stack.
            hash(collection)
            item_count += len(collection)
        self._cached_item_count += item_count
        if self._cached_item_count > self._max_cached_items:
            self._immutable_collections.clear()
            self._cached_item_count = item_count
        # A state that exceeded the limit by itself would be traversed again at every step.
        self._max_cached_items = max(self._max_cached_items, 2 * item_count)
        self._immutable_collections.update(collections)

    def _classify_type(self, cls: Any) -> None:
        """Add `cls` to the scalar, the collection or the mutable types, unless it is in one."""
        if cls in self._scalar_types or cls in self._mutable_types:
            return
        if issubclass(cls, Enum) and _has_builtin_equality(cls):
            self._scalar_types.add(cls)
        elif _is_plain_tuple_class(cls):
            self._collection_types.add(cls)
        else:
            self._mutable_types.add(cls)


def _has_builtin_equality(cls: type[Enum]) -> bool:
    """Return True if `cls` is hashable, and has the `==` and `!=` of `object`, `int` or `str`."""
    return cls.__hash__ is not None and any(
        cls.__eq__ is base.__eq__ and cls.__ne__ is base.__ne__ for base in (object, int, str)
    )


def _is_plain_tuple_class(cls: type) -> bool:
    """Return True if `cls` adds no data, iteration or comparison to `tuple`, like a NamedTuple."""
    if cls.__dictoffset__:
        return False
    return all(getattr(cls, name, None) is getattr(tuple, name) for name in _TUPLE_METHODS)
