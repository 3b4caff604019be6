"""A Monte Carlo pass on any machine, through `start` and `step` alone, in exact arithmetic."""

from collections import Counter
from functools import cache
from typing import NamedTuple

from speedcheck.engine.priors.monte_carlo.base import Pass, Tally
from speedcheck.engine.priors.monte_carlo.confidence_sequence import Sums
from speedcheck.engine.priors.segments import FIRST_SEGMENT_STEPS, make_keyed_machine, run_segment
from speedcheck.model.exact import ZERO, Q
from speedcheck.model.machines.machine import Step, Stop, get_printed_bit
from speedcheck.model.priors import PRIORS

PASS_WORK = 1 << 14  # the number of steps that a pass should take
MAX_RUN_STEPS = 1 << 16
ROULETTE_INTERVAL_STEPS = 16  # the minimum, for a run that does not fork


class _Edge(NamedTuple):
    """A run that has just taken `step`."""

    step: Step
    time: int = 0
    program_length: int = 0
    output_length: int = 0  # before `step`
    forced_bits: int = 0  # reads whose only viable branch printed; they do not lower importance


def explore_pass(task: Pass) -> Tally:
    """Run the pass `task`, and return its scores."""
    return _PassExplorer(task).explore_tree()


class _PassExplorer:
    """The state of the pass `task`."""

    def __init__(self, task: Pass) -> None:
        self.task = task
        self.draw_uniform = task.create_rng().random
        self.get_weight = cache(PRIORS[task.prior].weight)
        self.max_steps = task.get_step_limit(MAX_RUN_STEPS)
        self.machine = make_keyed_machine(task.machine)
        self.pending_edges = [_Edge(Step(self.machine.start()))]
        # The key is (whether the run printed x, whether it is a sample, its score).
        self.score_counts: Counter[tuple[bool, bool, Q]] = Counter()
        self.sample_count = 0
        self.work = 0

    def explore_tree(self) -> Tally:
        """Advance every pending run to its end, and return the tally of the scores."""
        while self.pending_edges:
            self.advance_run(self.pending_edges.pop())
        lower_sums = upper_sums = Sums()
        for (is_completed, is_sample, score), run_count in self.score_counts.items():
            total_score = run_count * score
            sums = Sums(ZERO, total_score, total_score * score) if is_sample else Sums(total_score)
            upper_sums += sums
            if is_completed:
                lower_sums += sums
        return Tally(self.task.resolution, lower_sums, upper_sums, self.sample_count, self.work)

    def advance_run(self, edge: _Edge) -> None:
        """Execute from `edge` until the run ends, and count any score in `score_counts`.

        At a fork that is to be enumerated, both branches are added to `pending_edges` instead.
        """
        step, time, program_length, output_length, forced_bits = edge
        target_length = len(self.task.x)
        scale = self.task.resolution
        is_sample = False
        segment_steps = FIRST_SEGMENT_STEPS
        next_roulette_time = time + ROULETTE_INTERVAL_STEPS
        while self.is_viable(step, output_length):
            if step.prints:
                output_length += 1
                segment_steps = FIRST_SEGMENT_STEPS
            remaining_prints = target_length - output_length
            if not remaining_prints or time >= self.max_steps:
                score = scale * self.get_weight(program_length, time + remaining_prints)
                self.score_counts[not remaining_prints, is_sample, score] += 1
                return

            key = self.machine.compute_key(step.state)
            step_limit = min(segment_steps, self.max_steps - time)
            step_count, last_steps = run_segment(self.machine, step.state, key, step_limit)
            time += step_count
            self.work += step_count
            segment_steps *= 2
            branches = [branch for branch in last_steps if self.is_viable(branch, output_length)]
            if not branches:
                return
            is_fork = len(branches) == 2

            if is_fork or time >= next_roulette_time:
                next_roulette_time = time + ROULETTE_INTERVAL_STEPS
                min_time = time + remaining_prints - 1  # The last step may have printed.
                importance = scale * self.get_weight(program_length - forced_bits, min_time)
                if is_fork and not is_sample and importance > 1:
                    for branch in branches:
                        self.pending_edges.append(
                            _Edge(branch, time, program_length + 1, output_length, forced_bits)
                        )
                    self.work += 1
                    return
                if not is_sample and (is_fork or 2 * importance <= 1):
                    is_sample = True
                    self.sample_count += 1
                while 2 * importance <= 1:  # Russian roulette
                    if self.draw_uniform() < 0.5:
                        return
                    scale *= 2
                    importance *= 2

            step = branches[0]
            if is_fork:
                if self.draw_uniform() < 0.5:
                    step = branches[1]
                scale *= 2
            if len(last_steps) == 2:
                program_length += 1
                if step.prints and not is_fork:
                    forced_bits += 1
                segment_steps = FIRST_SEGMENT_STEPS

    def is_viable(self, step: Step, output_length: int) -> bool:
        """Return False if `step`, after `output_length` bits, deviates from x or stops early."""
        x = self.task.x
        if step.prints != "" and get_printed_bit(step) != x[output_length]:
            return False
        return not isinstance(step.state, Stop) or output_length + len(step.prints) == len(x)
