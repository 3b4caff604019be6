"""A resumable depth-first search, which owns the kernel's query and stack."""

import numpy as np

from speedcheck.engine.programs.kernel import explore_runs
from speedcheck.engine.programs.records import RUN, Array

STACK_CAPACITY = 2048
BATCH_CAPACITY = 4096


def create_root_runs() -> Array:
    """Return an array of the one run that contains every program."""
    return np.zeros(1, RUN)


class RunSearch:
    """The search for the extensions of some runs, with the settings in `query`."""

    def __init__(self, query: Array) -> None:
        self._queries = query
        self._stack = np.zeros(STACK_CAPACITY, RUN)
        self._batch = np.zeros(BATCH_CAPACITY, RUN)
        self._start_runs = create_root_runs()[:0]

    @property
    def query(self) -> np.void:
        """The settings, which may be changed between calls."""
        record: np.void = self._queries[0]
        return record

    @property
    def is_complete(self) -> bool:
        """Whether every extension has been returned or dropped."""
        has_started_all = self.query["start_index"] == len(self._start_runs)
        return bool(has_started_all and self.query["stack_size"] == 0)

    def restart_search(self, start_runs: Array) -> None:
        """Discard the progress, and search from `start_runs`."""
        self._start_runs = start_runs
        self.query["start_index"] = 0
        self.query["stack_size"] = 0

    def advance_search(self, step_count: int, history: Array) -> Array:
        """Search for about `step_count` steps, and return the runs that reach the goal.

        `history` is a one-element `HISTORY` array, with the bits that the runs must print.
        """
        query = self.query
        query["remaining_steps"] = step_count
        batches = []
        while True:
            result_count = explore_runs(
                query, self._start_runs, self._stack, history[0], self._batch
            )
            batches.append(self._batch[:result_count].copy())
            if result_count < BATCH_CAPACITY:
                return concatenate_runs(*batches)


def concatenate_runs(*arrays: Array) -> Array:
    """Return the runs of `arrays` in one array. numpy copies opaque bytes faster than fields."""
    if len(arrays) == 1:
        return arrays[0]
    return np.concatenate([array.view(f"V{RUN.itemsize}") for array in arrays]).view(RUN)
