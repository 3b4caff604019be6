"""Removal of the alpha vectors that the policy does not need."""

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.jit import compile_kernel
from speedcheck.engine.planning.discounted.point_kernels.tables import (
    FloatArray,
    Tables,
)


@compile_kernel
def garbage_collect_vectors(tables: Tables) -> None:
    """Garbage-collect the vectors of `tables` in place, and renumber every reference to them.

    A vector is kept if it is the best at some node, is in `default_links`, or is a continuation of
    a kept vector. A continuation is replaced by the best vector of its owner node, if that one
    dominates it.
    """
    counters = tables.counters[0]
    vector_count = counters["vector_count"]
    nodes = tables.nodes[: counters["node_count"]]
    # The kept vectors in order of discovery, and the position of each vector in that list.
    kept_indices = np.empty(vector_count, np.int64)
    positions = np.full(vector_count, -1, np.int64)
    kept_count = 0
    for i in range(len(nodes) + len(tables.default_links)):
        vector_index = (
            nodes[i]["best_vector"] if i < len(nodes) else tables.default_links[i - len(nodes)]
        )
        if positions[vector_index] < 0:
            positions[vector_index] = kept_count
            kept_indices[kept_count] = vector_index
            kept_count += 1
    active_count = kept_count
    position = 0
    while position < kept_count:
        for vector_index in tables.links[kept_indices[position]]:
            if positions[vector_index] < 0:
                replacement = nodes[tables.owner_nodes[vector_index]]["best_vector"]
                if _dominates_vector(tables.vectors, replacement, vector_index):
                    positions[vector_index] = positions[replacement]
                else:
                    positions[vector_index] = kept_count
                    kept_indices[kept_count] = vector_index
                    kept_count += 1
        position += 1

    # The order is reversed, so that the active vectors come last and new ones follow them.
    last_position = kept_count - 1
    scratch_values = np.empty(kept_count)
    for state in range(len(tables.corner_bounds)):
        _permute_row(tables.vectors[state], kept_indices, scratch_values)
    scratch_indices = np.empty(kept_count, np.int32)
    _permute_row(tables.actions, kept_indices, scratch_indices)
    _permute_row(tables.owner_nodes, kept_indices, scratch_indices)
    for observation in range(len(tables.default_links)):
        for position in range(kept_count):
            scratch_indices[last_position - position] = (
                last_position - positions[tables.links[kept_indices[position], observation]]
            )
        for position in range(kept_count):
            tables.links[position, observation] = scratch_indices[position]
        tables.default_links[observation] = (
            last_position - positions[tables.default_links[observation]]
        )
    for node_index in range(len(nodes)):
        node = nodes[node_index]
        node["best_vector"] = last_position - positions[node["best_vector"]]
        node["compared_vector_count"] = kept_count
        for branch in tables.branches[node_index]:
            branch["compared_vector_count"] = 0
    counters["vector_count"] = kept_count
    counters["first_active"] = kept_count - active_count


@compile_kernel
def _dominates_vector(vectors: FloatArray, first_index: int, second_index: int) -> bool:
    """Return True if column `first_index` of `vectors` is ≥ column `second_index` in each row."""
    for state in range(len(vectors)):
        if vectors[state, first_index] < vectors[state, second_index]:
            return False
    return True


@compile_kernel
def _permute_row[T: np.generic](
    row: NDArray[T], kept_indices: NDArray[np.int64], scratch: NDArray[T]
) -> None:
    """Move `row[kept_indices[:len(scratch)]]` to the start of `row`, in reverse order."""
    for position in range(len(scratch)):
        scratch[position] = row[kept_indices[position]]
    for position in range(len(scratch)):
        row[len(scratch) - 1 - position] = scratch[position]
