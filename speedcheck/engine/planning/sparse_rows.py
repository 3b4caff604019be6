"""A table of a POMDP as floats in compressed sparse rows."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.planning.budget import Budget
from speedcheck.model.pomdp import Row

#: One nonzero entry of a sparse row.
ENTRY = np.dtype([("index", "i8"), ("probability", "f8")])
#: The memory of the offsets and of the temporary lists, for each row.
ROW_OVERHEAD_BYTES = 64


def compress_rows(
    table: Sequence[Sequence[Row]], budget: Budget
) -> tuple[NDArray[np.int64], NDArray[np.void]]:
    """Return `table[action][state]` in compressed sparse rows, as `starts` and `entries`.

    The row of an action and a state is `entries[starts[action, state]:starts[action, state + 1]]`.
    """
    rows = [*action_rows for action_rows in table]
    offsets = np.array([0, *accumulate(map(len, rows))])
    budget.allocate_bytes(int(offsets[-1]) * ENTRY.itemsize + ROW_OVERHEAD_BYTES * len(rows))
    entries = np.empty(offsets[-1], ENTRY)
    slice_by_row_id: dict[int, slice] = {}
    for row, start in zip(rows, offsets.tolist(), strict=False):
        target_slice = slice(start, start + len(row))
        source_slice = slice_by_row_id.setdefault(id(row), target_slice)
        if source_slice is target_slice:
            budget.check_limits()
            entries[target_slice] = [(index, float(probability)) for index, probability in row]
        else:
            entries[target_slice] = entries[source_slice]
    state_count = len(table[0])
    starts = [offsets[i : i + state_count + 1] for i in range(0, len(rows), state_count)]
    return np.array(starts), entries
