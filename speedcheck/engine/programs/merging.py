"""Combine the runs that are in the same machine state."""

from math import ceil, exp2, log2

import numpy as np

from speedcheck.engine.jit import compile_kernel
from speedcheck.engine.opcodes import NO_INDEX
from speedcheck.engine.priors.prior_codes import KT
from speedcheck.engine.programs.kernel import compute_log2_weight
from speedcheck.engine.programs.records import RUN, STATE_WORD_COUNT, Array, Record

HASH_MULTIPLIER = 0x2545F4914F6CDD1D


def merge_runs(query: Record, runs: Array, *, are_disjoint: bool) -> Array:
    """Return one run for each state in `runs`, whose contents are overwritten.

    Runs that `are_disjoint` sets of programs are summed. Otherwise two runs in the same state may
    share programs, so only the heavier one is kept.
    """
    words = runs.view(np.int64).reshape(len(runs), RUN.itemsize // 8)
    return runs[: _merge_runs_in_place(query, runs, words, are_disjoint)]


@compile_kernel
def _merge_runs_in_place(query: Record, runs: Array, words: Array, are_disjoint: bool) -> int:
    """Write one run for each state to the front of `runs`, and return the number of states.

    Runs in one state are summed if they `are_disjoint`, and otherwise the heaviest is kept. `words`
    is a view of `runs` as integers, whose state fields key a hash table.
    """
    table_size = 2
    while table_size < 2 * len(runs):
        table_size *= 2
    table = np.full(table_size, NO_INDEX, np.int32)
    merged_count = 0
    for index in range(len(runs)):
        digest = 0
        for column in range(STATE_WORD_COUNT):
            digest = (digest ^ (digest >> 32) ^ words[index, column]) * HASH_MULTIPLIER
        slot = (digest >> 32) & (table_size - 1)
        while table[slot] != NO_INDEX and not _has_same_state(words, table[slot], index):
            slot = (slot + 1) & (table_size - 1)
        if table[slot] == NO_INDEX:
            table[slot] = merged_count
            runs[merged_count] = runs[index]
            merged_count += 1
        elif are_disjoint:
            _add_run(query, runs[table[slot]], runs[index])
        elif runs[index].log2_weight > runs[table[slot]].log2_weight:
            runs[table[slot]] = runs[index]
    return merged_count


@compile_kernel
def _has_same_state(words: Array, first_index: int, second_index: int) -> bool:
    """Return whether two rows of `words` agree on the state fields."""
    column = 0
    while column < STATE_WORD_COUNT and words[first_index, column] == words[second_index, column]:
        column += 1
    return bool(column == STATE_WORD_COUNT)


@compile_kernel
def _add_run(query: Record, merged_run: Record, added_run: Record) -> None:
    """Add the programs of `added_run` to `merged_run`, keeping its weight a lower bound."""
    max_log2_mass = max(merged_run.log2_mass, added_run.log2_mass)
    merged_fraction = exp2(merged_run.log2_mass - max_log2_mass)
    added_fraction = exp2(added_run.log2_mass - max_log2_mass)
    merged_run.log2_mass = max_log2_mass + log2(merged_fraction + added_fraction)
    if query.prior == KT:  # 1/t is convex, so the mean time can only lower the weight.
        merged_run.time += ceil(
            (added_run.time - merged_run.time) * added_fraction / (merged_fraction + added_fraction)
        )
    else:
        merged_run.time = max(merged_run.time, added_run.time)
    merged_run.last_print_time = merged_run.time
    merged_run.log2_weight = compute_log2_weight(query, merged_run)
