"""Passes over the tree of programs, until the confidence interval is narrow enough."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from speedcheck.engine.priors.compiled_machines import is_bittape
from speedcheck.engine.priors.monte_carlo import generic
from speedcheck.engine.priors.monte_carlo.base import Pass, Tally
from speedcheck.engine.priors.results import is_within_tolerance
from speedcheck.engine.scheduler import TaskScheduler
from speedcheck.model.exact import ONE, ZERO, Q
from speedcheck.model.interval import Interval
from speedcheck.model.machines.bittape import BitTape
from speedcheck.model.machines.machine import Machine
from speedcheck.model.machines.purity import guard_machine
lazy from speedcheck.engine.priors.monte_carlo import bittape

REQUIRED_FULL_PASSES = 2


@dataclass
class _PassSequence:
    """The sequence of passes, which depends on neither the time nor the number of workers.

    The resolution doubles, one pass at a time, until `REQUIRED_FULL_PASSES` consecutive passes each
    take `pass_work` steps. It then stays fixed, and any number of passes may run concurrently.
    """

    next_pass: Pass
    pass_work: int
    max_run_steps: int
    full_pass_count: int = 0
    is_awaiting_result: bool = False

    def take_next_pass(self) -> Pass | None:
        """Return the next pass and advance, or None if a result is awaited or no pass is left."""
        if self.is_awaiting_result:
            return None
        task = self.next_pass
        self.is_awaiting_result = self.full_pass_count < REQUIRED_FULL_PASSES
        self.next_pass = replace(task, index=task.index + 1)
        return task

    def record_result(self, task: Pass, tally: Tally) -> None:
        """Double or keep the resolution, or end the sequence, given the `tally` of `task`."""
        if not self.is_awaiting_result:
            return
        has_max_step_limit = task.get_step_limit(self.max_run_steps) == self.max_run_steps
        if not tally.sample_count and has_max_step_limit:
            return  # Every later pass would give the same result, so the sequence ends.
        self.is_awaiting_result = False
        if tally.sample_count and tally.work >= self.pass_work:
            self.full_pass_count += 1
        else:
            self.full_pass_count = 0
            self.next_pass = replace(self.next_pass, resolution=2 * task.resolution)


class MonteCarloEstimator:
    """A confidence interval for `prior` at `x`, which is not empty.

    With probability `confidence`, every value that `interval` takes contains the prior, so the last
    one does whatever ends the search. One `seed` always gives the same sequence of intervals.

    Attributes:
        interval: The current interval.
        work: The number of steps so far.
    """

    def __init__(
        self,
        machine: Machine,
        prior: str,
        x: str,
        confidence: Q,
        seed: int,
        scheduler: TaskScheduler,
    ) -> None:
        self.confidence = confidence
        self.scheduler = scheduler
        self.interval = Interval(ZERO, ONE)
        self.work = 0
        has_kernel = is_bittape(machine)
        backend = bittape if has_kernel else generic
        machine = BitTape() if has_kernel else guard_machine(machine)
        first_pass = Pass(machine, x, prior, resolution=1, seed=seed)
        self._explore_pass = backend.explore_pass
        self._passes = _PassSequence(first_pass, backend.PASS_WORK, backend.MAX_RUN_STEPS)
        if has_kernel:
            try:  # Compile the kernel before the timer starts.
                backend.explore_pass(replace(first_pass, x="0"))
            except KeyboardInterrupt:
                scheduler.interrupted = True

    def run_passes(self, eps: Q, max_work: float) -> Iterator[None]:
        """Update `interval` until it is within `eps`, `max_work` is done or the scheduler stops.

        It also ends once no pass can narrow the interval. It yields whenever a progress report is
        due.
        """
        total_tally = Tally()
        certified_interval = self.interval
        for task, tally in self.scheduler.run_tasks(
            self._explore_pass, self._passes.take_next_pass
        ):
            self._passes.record_result(task, tally)
            total_tally += tally
            self.work = total_tally.work
            certified_interval = _clip_interval(
                tally.compute_certified_interval(), certified_interval
            )
            self.interval = _clip_interval(
                total_tally.compute_confidence_interval(self.confidence), certified_interval
            )
            if is_within_tolerance(self.interval, eps) or self.work >= max_work:
                return
            if self.scheduler.is_report_due():
                yield


def _clip_interval(interval: Interval, limits: Interval) -> Interval:
    """Return the part of `interval` within `limits`, or else the nearest point of `limits`."""
    lower = min(max(interval.lower, limits.lower), limits.upper)
    upper = min(max(interval.upper, limits.lower), limits.upper)
    return Interval(lower, upper)
