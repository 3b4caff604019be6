"""Caches of bounded size that give the same results on any number of threads.

Each operation reads or replaces a whole entry, so a race only repeats a computation.
"""

from collections.abc import Callable

from speedcheck.model.agents.protocols import History
from speedcheck.model.partial_sums import call_recording_phases, notify_partial_sum

RETAINED_PREFIX_COUNT = 320
"""The number of states that a `PrefixStateCache` keeps. It exceeds the maximum lookahead."""


class BoundedCache[K, V](dict[K, V]):
    """A dictionary that is cleared when the total size of its entries would exceed `capacity`."""

    def __init__(self, capacity: int) -> None:
        self.capacity = capacity
        self.total_size = 0

    def store_entry(self, key: K, value: V, entry_size: int = 1) -> None:
        """Map `key` to `value`, first clearing the cache if `entry_size` would overflow it."""
        if self.total_size + entry_size > self.capacity:
            self.clear()
            self.total_size = 0
        self.total_size += entry_size
        self[key] = value


class PrefixStateCache[S]:
    """A left fold over histories that resumes from a prefix shared with the previous history.

    Args:
        initial_state: The state of the empty history.
        advance_state: Maps the state of `history[:index]`, `history` and `index` to the next one.
        tracks_partial_sums: Whether `advance_state` may evaluate a prior. If so, a cached state
            that depends on a partial sum repeats the notification.
    """

    def __init__(
        self,
        initial_state: S,
        advance_state: Callable[[S, History, int], S],
        *,
        tracks_partial_sums: bool = True,
    ) -> None:
        self._advance_state = advance_state
        self._tracks_partial_sums = tracks_partial_sums
        # An entry is a state, and the phase count of a partial sum that it depends on.
        self._initial_entry: tuple[S, int | None] = (initial_state, None)
        # The previous history, and the entries of its longest prefixes in order of length.
        self._snapshot: tuple[History, list[tuple[S, int | None]]] = ((), [self._initial_entry])

    def get_state(self, history: History) -> S:
        """Return the state after `history`, computing and caching the states that are missing.

        Observers are notified if the state depends on a partial sum.
        """
        previous_history, entries = self._snapshot
        if history is not previous_history:
            shared_length = _find_shared_prefix_length(history, previous_history)
            retained_count = len(entries) - (len(previous_history) - shared_length)
            if retained_count > 0:
                entries = entries[:retained_count]
            else:
                shared_length = 0
                entries = [self._initial_entry]
            state, phases = entries[-1]
            for index in range(shared_length, len(history)):
                if self._tracks_partial_sums:
                    state, new_phases = call_recording_phases(
                        self._advance_state, state, history, index
                    )
                    phases = phases if new_phases is None else new_phases
                else:
                    state = self._advance_state(state, history, index)
                entries.append((state, phases))
                if len(entries) > RETAINED_PREFIX_COUNT:
                    del entries[0]
            self._snapshot = (history, entries)
        state, phases = entries[-1]
        if phases is not None:
            notify_partial_sum(phases)
        return state


def _find_shared_prefix_length(history: History, previous_history: History) -> int:
    """Return the length of a common prefix of the two histories, not necessarily the longest.

    Each comparison that fails shortens the prefix by an exponentially growing amount.
    """
    length = min(len(history), len(previous_history))
    backoff = 1
    while history[:length] != previous_history[:length]:
        length = max(length - backoff, 0)
        backoff *= 2
    return length
