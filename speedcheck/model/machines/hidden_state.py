"""Mutable data that a standard library object holds but does not expose as attributes."""

import gc
import sys
import threading
from collections.abc import Callable, Container, Iterator
from contextvars import ContextVar
from enum import Enum
from functools import partial
from itertools import islice
from queue import SimpleQueue
from typing import Any

from speedcheck.model.machines.snapshots import ATOMIC_TYPES, get_components

#: The number of entries of each `functools` cache whose results are checked for mutation.
MAX_WATCHED_CACHE_ENTRIES = 64
REFERENTS_PER_ENTRY = 3  # of a bounded cache: the key, the result and the entry's type


def make_state_reader(value: Any) -> Callable[[], Any] | None:
    """Return a function that reads the hidden state of `value`, or None for an unsupported type.

    That is the value of a `ContextVar`, the attributes of a thread-local, the size of a
    `SimpleQueue`, or the position of an open, readable and seekable stream.
    """
    if isinstance(value, ContextVar):
        return partial(value.get, None)
    if isinstance(value, threading.local):
        return partial(vars, value)
    if isinstance(value, SimpleQueue):
        return value.qsize
    is_stream = type(value).__module__ == "_io" and hasattr(value, "tell")
    if is_stream and value not in (sys.stdout, sys.stderr):
        is_input = not value.closed and value.readable() and value.seekable()
        return value.tell if is_input else None
    return None


class CacheScanner:
    """A scanner for the mutable objects among the results in the `functools` cache `wrapper`."""

    def __init__(self, label: str, wrapper: Any) -> None:
        self.label = label
        self._wrapper = wrapper
        self._miss_count = 0

    def has_new_entries(self) -> bool:
        """Return True if the cache's miss count has changed since the last `scan_new_objects`.

        It is always False once a scan has seen `MAX_WATCHED_CACHE_ENTRIES` misses.
        """
        if self._miss_count >= MAX_WATCHED_CACHE_ENTRIES:
            return False
        return bool(self._wrapper.cache_info().misses != self._miss_count)

    def scan_new_objects(self, known_ids: Container[int]) -> list[Any]:
        """Return the mutable objects in the cache's first entries, except those in `known_ids`.

        The result is empty unless `has_new_entries` is True. The scan records the miss count.
        """
        if not self.has_new_entries():
            return []
        self._miss_count = self._wrapper.cache_info().misses
        return list(_iterate_mutable_objects(self._list_results(), known_ids))

    def _list_results(self) -> list[Any]:
        """Return the results in the first entries of the cache, and perhaps their keys."""
        referents = gc.get_referents(self._wrapper)
        # The referents are a bounded cache's keys and results, the dict of entries, the function.
        function = self._wrapper.__wrapped__
        function_index = next(index for index, item in enumerate(referents) if item is function)
        entries_index = function_index - 1
        if self._wrapper.cache_info().maxsize is not None:
            return referents[:entries_index][: REFERENTS_PER_ENTRY * MAX_WATCHED_CACHE_ENTRIES]
        return list(islice(referents[entries_index].values(), MAX_WATCHED_CACHE_ENTRIES))


def _iterate_mutable_objects(values: list[Any], known_ids: Container[int]) -> Iterator[Any]:
    """Yield the outermost mutable objects in `values`, except those in `known_ids`."""
    pending_values = list(values)
    visited_values = {}
    while pending_values:
        value = pending_values.pop()
        is_constant = type(value) in ATOMIC_TYPES or isinstance(value, float | Enum | type)
        if is_constant or id(value) in known_ids or id(value) in visited_values:
            continue
        visited_values[id(value)] = value
        parameters = getattr(type(value), "__dataclass_params__", None)
        if parameters is not None and parameters.frozen:
            pending_values.extend(getattr(value, name, None) for name in value.__dataclass_fields__)
        elif isinstance(value, tuple | frozenset | frozendict):
            pending_values.extend(get_components(value))
        else:
            yield value
