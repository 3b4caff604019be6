"""The search from the root that returns dropped programs to a mixture."""

from speedcheck.engine.programs.records import Array
from speedcheck.engine.programs.run_search import RunSearch, concatenate_runs, create_root_runs

#: One search charges every program bit. The other omits this fraction of the code just before
#: each print, and so reaches long programs that print steadily.
CREDIT_RATES = (0.0, 0.6)
INITIAL_LOG2_THRESHOLD = -12


class RecoverySearch:
    """Iterative deepening along the whole history, which is resumed after each bit."""

    def __init__(self, query: Array) -> None:
        self._searches = [RunSearch(query.copy()) for _ in CREDIT_RATES]
        for search, credit_rate in zip(self._searches, CREDIT_RATES, strict=True):
            search.query["credit_rate"] = credit_rate
            search.query["is_threshold_relative"] = True
            search.query["log2_threshold"] = INITIAL_LOG2_THRESHOLD

    def find_runs(self, step_count: int, history: Array, bit_count: int) -> Array:
        """Search for about `step_count` steps, and return the runs found.

        Each of them prints the first `bit_count` bits of `history`.
        """
        batches = []
        for search in self._searches:
            query = search.query
            query["goal"] = query["known_bit_count"] = bit_count
            remaining_steps = step_count // len(self._searches)
            while True:
                if search.is_complete:
                    query["log2_threshold"] += query["log2_z"]  # one more program bit
                    search.restart_search(create_root_runs())
                batches.append(search.advance_search(remaining_steps, history))
                remaining_steps = int(query["remaining_steps"])
                if remaining_steps <= 0:
                    break
        return concatenate_runs(*batches)
