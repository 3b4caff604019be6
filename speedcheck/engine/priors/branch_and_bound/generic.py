"""Depth-first branch and bound on any machine, in exact arithmetic."""

import math
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple, override

import numpy as np

from speedcheck.engine.priors.branch_and_bound.base import Masses, Search, Slice, Task, build_sums
from speedcheck.engine.priors.segments import (
    FIRST_SEGMENT_STEPS,
    KeyedMachine,
    estimate_segment_cost,
    run_segment,
)
from speedcheck.model.exact import Q, two_to
from speedcheck.model.machines.machine import Step, Stop, get_printed_bit

SLICE_WORK = 4096  # steps
MAX_PROGRAM_LENGTH = 2**14
TIME_SIGNIFICANT_BITS = 6  # of the time in an upper bound, which keeps denominators small

type TermCounts = Counter[tuple[int, int, int]]
"""How often each (target index, program length, time) occurs in a sum."""


class _Edge(NamedTuple):
    """The step that reads the last bit of a program. The root's edge leads to the initial state."""

    step: Step
    bit: int
    program_length: int
    time: int
    output_index: int  # the output before `step`, indexed as in `Targets`


@dataclass
class GenericSearch(Search):
    """The interpreted search. A path is a 0, for the root, followed by the bits of a program."""

    machine: KeyedMachine = field(kw_only=True)

    dtype = object
    max_level = 2 * MAX_PROGRAM_LENGTH + 64
    max_stored_values = 2**14
    relative_resolution = 0

    @override
    def explore_slice(self, task: Task) -> Slice:
        return _SliceExplorer(self, task.level).explore_range(task)


class _SliceExplorer:
    """The state of one slice of a `GenericSearch`, at a threshold of 2^−`level`."""

    def __init__(self, search: GenericSearch, level: float) -> None:
        self.search = search
        self.threshold = compute_threshold(level)
        self.get_weight = cache(search.prior.weight)
        self.pending_edges = [
            _Edge(Step(search.machine.start()), 0, 0, 0, search.targets.empty_index)
        ]
        self.resolved_terms: TermCounts = Counter()
        self.cut_terms: TermCounts = Counter()

    def explore_range(self, task: Task) -> Slice:
        """Search from the start of `task` to its stop or the work limit, and return the `Slice`.

        Cancellation of the search also ends the slice.
        """
        path = bytearray()
        work = 0
        max_work = None  # It is set when the start is reached.
        resume_path = None
        while self.pending_edges:
            edge = self.pending_edges.pop()
            path[edge.program_length :] = [edge.bit]
            if max_work is None:
                if edge.bit < task.start[edge.program_length]:
                    continue
                if len(path) == len(task.start):  # Its ancestors belong to another slice.
                    self.resolved_terms.clear()
                    self.cut_terms.clear()
                    max_work = 2 * work + SLICE_WORK * task.work_multiplier
            elif path == task.stop:
                break
            elif work > max_work or self.search.cancelled:
                resume_path = bytes(path)
                break
            work += 1 + self.advance_run(edge)
        resolved_mass = self.sum_terms(self.resolved_terms)
        cut_mass = self.sum_terms(self.cut_terms)
        sums = build_sums(resolved_mass, np.zeros_like(resolved_mass), cut_mass)
        return Slice(sums, work, resume_path)

    def advance_run(self, edge: _Edge) -> int:
        """Execute from `edge` until the run reads, ends or is cut off. Return the step count.

        A read adds two edges to `pending_edges`. A printed target and a cut each add a term.
        """
        step, _, program_length, time, output_index = edge
        search = self.search
        max_steps = FIRST_SEGMENT_STEPS
        while True:
            if step.prints != "":
                next_index = search.targets.append_bit(output_index, get_printed_bit(step))
                if next_index is None:
                    break
                output_index = next_index
                if output_index >= 1:
                    self.resolved_terms[output_index, program_length, time] += 1
                if 2 * output_index >= search.targets.size:
                    break
                max_steps = FIRST_SEGMENT_STEPS
            if type(step.state) is Stop:
                break
            min_time = round_time(time + max(1, 1 - output_index))
            key = search.machine.compute_key(step.state)
            if search.cancelled or self.is_below_threshold(
                program_length, min_time, key, max_steps
            ):
                self.cut_terms[max(output_index, 0), program_length, min_time] += 1
                break
            step_count, branches = run_segment(search.machine, step.state, key, max_steps, search)
            time += step_count
            if len(branches) == 2:
                self.pending_edges.append(
                    _Edge(branches[1], 1, program_length + 1, time, output_index)
                )
                self.pending_edges.append(
                    _Edge(branches[0], 0, program_length + 1, time, output_index)
                )
            if len(branches) != 1:
                break
            step = branches[0]
            max_steps *= 2
        return time - edge.time

    def is_below_threshold(
        self, program_length: int, min_time: int, key: Hashable, max_steps: int
    ) -> bool:
        """Return True if a run's bound does not justify `max_steps` from the state with `key`.

        The bound is the weight of `program_length` and `min_time`. The result is also True if
        `program_length` exceeds `MAX_PROGRAM_LENGTH`.
        """
        upper_bound = self.get_weight(program_length, min_time)
        if upper_bound < self.threshold or program_length > MAX_PROGRAM_LENGTH:
            return True
        return bool(upper_bound < self.threshold * estimate_segment_cost(key, max_steps))

    def sum_terms(self, term_counts: TermCounts) -> Masses:
        """Return, for each target index, the total weight of its terms in `term_counts`."""
        masses = np.zeros(self.search.targets.size, object)
        for (index, program_length, time), term_count in term_counts.items():
            masses[index] += term_count * self.get_weight(program_length, time)
        return masses


def compute_threshold(level: float) -> Q:
    """Return a rational that is close to 2^−`level`, even below the range of a double."""
    return two_to(-math.ceil(level)) * Q(2 ** (math.ceil(level) - level))


def round_time(time: int) -> int:
    """Return `time` rounded down to `TIME_SIGNIFICANT_BITS` bits, which only raises a bound."""
    dropped_bits = time.bit_length() - TIME_SIGNIFICANT_BITS
    return time if dropped_bits <= 0 else (time >> dropped_bits) << dropped_bits
