"""Passes of a search at decreasing thresholds, shared among workers, until a goal is met."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from speedcheck.engine.priors.branch_and_bound.base import (
    END_PATH,
    FIRST_PATH,
    Masses,
    Path,
    Search,
    Slice,
    Task,
)
from speedcheck.engine.scheduler import TaskScheduler
from speedcheck.model.interval import Interval

COST_GROWTH = 5  # the intended ratio of one pass's work to the previous pass's
# A safety margin, in log₂ of the interval's width. Without it, a pass that narrowly misses the
# goal forces a whole extra pass.
GOAL_MARGIN = 0.4
MIN_RANGES = 4
MAX_RANGES = 4096
# The branching factor may rise, so a level step is at most the larger of these two limits.
MAX_LEVEL_STEP = 8
MAX_LEVEL_STEP_FRACTION = 1 / 8  # of the level
# The cost ratio that is assumed for the first pass, which makes the second level step small.
FIRST_COST_RATIO = COST_GROWTH**4
PASS_COUNT_BIAS = 0.25  # favours rounding the number of remaining passes up
SLICES_PER_MULTIPLIER = 8  # per worker, before slices grow by one more unit of work
# A longer slice would be slow to cancel, and exceed the rounding error that BitTape allows for.
MAX_WORK_MULTIPLIER = 16


@dataclass
class _Replacement:
    """The new results for a range that is being searched again. They apply once it is complete."""

    row: int
    stop: Path
    subranges: list[tuple[Path, Masses]]  # the start and the sums of each new range


class IterativeDeepening:
    """The tree as consecutive ranges of edges, each with its own sums.

    Every edge is in exactly one range at all times, so the bounds always hold.

    Attributes:
        lower: The lower bound of each target, starting with the stem.
        upper: The corresponding upper bounds.
        total_width: An upper bound on the sum, over the targets of any one length, of the prior
            minus the lower bound, apart from the relative rounding error of each.
        work: The number of steps so far.
    """

    def __init__(self, search: Search, scheduler: TaskScheduler) -> None:
        self.search = search
        self.scheduler = scheduler
        self.work = 0
        self._slice_count = 0
        target_count = search.targets.size
        self._max_range_count = min(
            MAX_RANGES, max(MIN_RANGES, search.max_stored_values // target_count)
        )
        self._ranges = [(FIRST_PATH, END_PATH)]
        self._reserved_range_count = 1  # includes the ranges of incomplete replacements
        self._sums: Masses = np.zeros((self._max_range_count, 2, target_count), search.dtype)
        self._sums[0, 1] = 1
        self._update_bounds()

    def get_interval(self, index: int) -> Interval:
        """Return the current bounds on the target at `index`."""
        return self.search.make_interval(index, self.lower[index - 1], self.upper[index - 1])

    def get_intervals(self) -> dict[str, Interval]:
        """Return the current bounds on each target, shortest first."""
        targets = self.search.targets
        bounds = zip(self.lower.tolist(), self.upper.tolist(), strict=True)
        return {
            targets.get_string(index): self.search.make_interval(index, lower, upper)
            for index, (lower, upper) in enumerate(bounds, 1)
        }

    def run_passes(self, compute_distance: Callable[[], float], max_work: float) -> Iterator[None]:
        """Search until the goal is met or the scheduler stops. Yield when a progress report is due.

        It also ends at `search.max_level`, or once no pass can narrow the bounds. On exit it sets
        `search.cancelled`.

        Args:
            compute_distance: Returns how many more times the current widths must halve to meet
                the goal. It is infinite if unknown, and at most 0 if the goal is met.
            max_work: The search also ends at the first update of the bounds after this much work.
        """
        level = 0.0
        level_step = float(self.search.first_level)
        previous_cost = 0
        distance = compute_distance()
        try:
            while distance > 0 and level < self.search.max_level:
                level = min(level + level_step, self.search.max_level)
                work_before = self.work
                for has_new_bounds in self._run_pass(level):
                    if has_new_bounds and (self.work >= max_work or compute_distance() <= 0):
                        return
                    if self.scheduler.is_report_due():
                        yield
                if self._is_exhausted or self.scheduler.is_stopped():
                    return
                cost = self.work - work_before
                cost_ratio = cost / previous_cost if previous_cost else FIRST_COST_RATIO
                previous_cost = cost
                previous_distance = distance
                distance = compute_distance()
                gain = previous_distance - distance
                level_step = _compute_level_step(level_step, cost_ratio, gain, distance)
                level_step = min(level_step, max(MAX_LEVEL_STEP, MAX_LEVEL_STEP_FRACTION * level))
        finally:
            self.search.cancelled = True

    def _run_pass(self, level: float) -> Iterator[bool]:
        """Search every range at `level`, until the scheduler stops.

        After each slice, yield whether it completed a range and so updated the bounds.
        """
        ready_tasks = deque(Task(start, stop, level) for start, stop in self._ranges)
        replacements = {
            stop: _Replacement(row, stop, []) for row, (_, stop) in enumerate(self._ranges)
        }

        def pop_next_task() -> Task | None:
            """Pop the first ready task, and return it with the current multiplier, or None."""
            if not ready_tasks:
                return None
            # Once there are enough ranges to share, longer slices reduce a cluster's overhead.
            multiplier = 1 + self._slice_count // (
                SLICES_PER_MULTIPLIER * self.scheduler.worker_count
            )
            task = ready_tasks.popleft()
            return task._replace(work_multiplier=min(multiplier, MAX_WORK_MULTIPLIER))

        for task, result in self.scheduler.run_tasks(self.search.explore_slice, pop_next_task):
            self._record_slice(replacements[task.stop], task.start, result)
            if result.resume_path is None:
                self._apply_replacement(replacements.pop(task.stop))
            else:
                ready_tasks.appendleft(task._replace(start=result.resume_path))
            yield result.resume_path is None

    def _record_slice(self, replacement: _Replacement, start: Path, result: Slice) -> None:
        """Add `result` to `replacement` as a new range, or to its last range if memory is full.

        Its work is added to `work`.
        """
        self.work += result.work
        self._slice_count += 1
        subranges = replacement.subranges
        if not subranges:
            subranges.append((start, result.sums))
        elif self._reserved_range_count < self._max_range_count:
            self._reserved_range_count += 1
            subranges.append((start, result.sums))
        else:
            last_start, last_sums = subranges[-1]
            subranges[-1] = (last_start, last_sums + result.sums)

    def _apply_replacement(self, replacement: _Replacement) -> None:
        """Replace a range by the subranges of the complete `replacement`, and update the bounds."""
        starts, sums = zip(*replacement.subranges, strict=True)
        new_ranges = list(zip(starts, [*starts[1:], replacement.stop], strict=True))
        appended_rows = range(len(self._ranges), len(self._ranges) + len(new_ranges) - 1)
        self._sums[[replacement.row, *appended_rows]] = sums
        self._ranges[replacement.row] = new_ranges[0]
        self._ranges += new_ranges[1:]
        self._update_bounds()

    def _update_bounds(self) -> None:
        """Recompute the bounds, `total_width` and `_is_exhausted` from the sums of all ranges."""
        search = self.search
        resolved_mass, unresolved_mass = self._sums[: len(self._ranges)].sum(axis=0)
        lower, upper = search.compute_bounds(resolved_mass, unresolved_mass, self._slice_count)
        self.total_width = upper[0]
        self.lower = lower[1:]
        self.upper = np.minimum(upper[1:], 1)
        resolution = resolved_mass[1:] * search.relative_resolution
        self._is_exhausted = np.all(unresolved_mass[1:] <= resolution)
        if not search.targets.stem:  # Every prior is 1 at the empty string.
            self.lower[0] = self.upper[0] = 1


def _compute_level_step(step: float, cost_ratio: float, gain: float, distance: float) -> float:
    """Return the next increase in level, at least 1, by extrapolation from the last pass.

    Cost and width both follow powers of the threshold, so the goal is approached in equal steps.

    Args:
        step: The last increase in level.
        cost_ratio: The ratio of the last pass's work to the previous pass's.
        gain: The decrease in `distance` during the last pass.
        distance: How many more times the widths must halve.
    """
    cost_ratio = max(cost_ratio, math.sqrt(COST_GROWTH))
    next_step = step * math.log(COST_GROWTH) / math.log(cost_ratio)
    if 0 < gain < math.inf and distance < math.inf:
        remaining_levels = (distance + GOAL_MARGIN) * step / gain
        pass_count = max(1, round(remaining_levels / next_step + PASS_COUNT_BIAS))
        next_step = remaining_levels / pass_count
    return max(1, next_step)
