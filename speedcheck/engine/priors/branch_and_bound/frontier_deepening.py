"""The search of an interpreted machine: one frontier until memory is full, and then subtrees."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import override

import numpy as np

from speedcheck.engine.priors.branch_and_bound.base import Masses, Slice, Task
from speedcheck.engine.priors.branch_and_bound.frontier import Frontier, Run
from speedcheck.engine.priors.branch_and_bound.generic import (
    SLICE_WORK,
    GenericSearch,
    compute_threshold,
)
from speedcheck.engine.priors.branch_and_bound.iterative_deepening import IterativeDeepening
from speedcheck.engine.scheduler import TaskScheduler
from speedcheck.model.exact import Q

#: The limit on the estimated memory of the first frontier.
MAX_FRONTIER_BYTES = 2**28
#: The corresponding limit for each frontier below it.
MAX_GROUP_BYTES = 2**25
#: The work after which the search moves to the caller's executor, if there is one.
MAX_WORK_BEFORE_EXECUTOR = 2**13

#: The number of consecutive runs whose subtrees are searched, and merged, together.
RUNS_PER_GROUP = 256
PATH_BYTES = 4


@dataclass(kw_only=True)
class SubtreeSearch(GenericSearch):
    """The search below the `runs` of a full frontier. A path is the index of a run.

    Attributes:
        runs: The frontier's unfinished runs.
        resolved_mass: The mass that the frontier had found. It counts in the first slice.
        base_level: The frontier's level, to which each task's level is added.
    """

    runs: list[Run] = field(repr=False)
    resolved_mass: Masses
    base_level: float

    first_level = 2

    @override
    def explore_slice(self, task: Task) -> Slice:
        run_index = int.from_bytes(task.start)
        stop_index = int.from_bytes(task.stop) or len(self.runs)
        threshold = compute_threshold(self.base_level + task.level)
        sums = np.zeros((2, self.targets.size), object)
        if run_index == 0:
            sums[0] = self.resolved_mass
        work = 0
        while run_index < stop_index:
            if work > SLICE_WORK * task.work_multiplier:
                return Slice(sums, work, run_index.to_bytes(PATH_BYTES))
            group = self.runs[run_index : run_index + RUNS_PER_GROUP]
            group_sums, group_work = self._explore_group(group, threshold)
            sums += group_sums
            work += group_work
            run_index += RUNS_PER_GROUP
        return Slice(sums, work, None)

    def _explore_group(self, runs: Sequence[Run], threshold: Q) -> tuple[Masses, int]:
        """Search below `runs` down to `threshold`, and return the sums and the work.

        The runs of a frontier that becomes full are split into groups, which are searched in turn.
        """
        sums = np.zeros((2, self.targets.size), object)
        work = 0
        pending_groups = [runs]
        while pending_groups:
            frontier = Frontier(self, MAX_GROUP_BYTES)
            for run in pending_groups.pop():
                frontier.add_run(run)
            is_complete = True
            for _ in frontier.run_pass(threshold):
                if self.cancelled or frontier.is_full():
                    is_complete = False
                    break
            frontier_sums = frontier.compute_sums()
            work += 1 + frontier.work
            if is_complete or self.cancelled:
                sums += frontier_sums
            else:
                sums[0] += frontier.resolved_mass
                groups = batched(frontier.list_runs(), RUNS_PER_GROUP, strict=False)
                pending_groups += reversed(list(groups))
        return sums, work


class FrontierDeepening(IterativeDeepening):
    """A `Frontier` search, followed by iterative deepening, which can only tighten its bounds.

    The deepening continues below the frontier in this process. On the caller's executor it starts
    from the root, because a state need not be picklable.
    """

    search: GenericSearch

    def __init__(self, search: GenericSearch, scheduler: TaskScheduler) -> None:
        self._frontier_bounds: tuple[Masses, Masses] | None = None
        super().__init__(search, scheduler)

    @override
    def run_passes(self, compute_distance: Callable[[], float], max_work: float) -> Iterator[None]:
        try:
            if compute_distance() <= 0:
                return
            frontier = Frontier(self.search, MAX_FRONTIER_BYTES)
            for _ in self._search_frontier(frontier):
                if self._is_exhausted or self.work >= max_work or compute_distance() <= 0:
                    return
                if self.scheduler.is_report_due():
                    yield
            if self.scheduler.is_stopped() or frontier.level >= self.search.max_level:
                return
            self._frontier_bounds = self.lower, self.upper
            if not self.scheduler.has_executor:
                self.search = SubtreeSearch(
                    self.search.prior,
                    self.search.targets,
                    machine=self.search.machine,
                    runs=frontier.list_runs(),
                    resolved_mass=frontier.resolved_mass,
                    base_level=frontier.level,
                )
            del frontier  # Free its nodes.
            yield from super().run_passes(compute_distance, max_work)
        finally:
            self.search.cancelled = True

    def _search_frontier(self, frontier: Frontier) -> Iterator[None]:
        """Advance `frontier` in this process, and yield after each update of the bounds.

        It ends with the frontier's search, when the scheduler stops, or at
        `MAX_WORK_BEFORE_EXECUTOR` if there is an executor.
        """
        updates = frontier.iterate_sums()
        max_work = MAX_WORK_BEFORE_EXECUTOR if self.scheduler.has_executor else math.inf
        while self.work < max_work:
            sums = self.scheduler.run_local_task(lambda: next(updates, None))
            if sums is None:
                return
            self.work = frontier.work
            self._sums[0] = sums
            self._update_bounds()
            yield

    @override
    def _update_bounds(self) -> None:
        """Recompute the bounds, and intersect them with the frontier's final ones, if any."""
        super()._update_bounds()
        if self._frontier_bounds is not None:
            lower, upper = self._frontier_bounds
            self.lower = np.maximum(self.lower, lower)
            self.upper = np.minimum(self.upper, upper)
