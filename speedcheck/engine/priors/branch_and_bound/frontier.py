"""Best-first search on any machine, which steps each state once and merges equivalent runs."""

import heapq
import math
import sys
from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from speedcheck.engine.priors.branch_and_bound.base import Masses, Targets, build_sums
from speedcheck.engine.priors.branch_and_bound.generic import (
    GenericSearch,
    compute_threshold,
    round_time,
)
from speedcheck.engine.priors.segments import (
    FIRST_SEGMENT_STEPS,
    estimate_segment_cost,
    run_segment,
)
from speedcheck.model.exact import ONE, ZERO, Q
from speedcheck.model.machines.machine import Stop, get_printed_bit

# The terms of the estimate of a frontier's memory.
NODE_BYTES = 450  # for a node and its edges, without its state
RUN_BYTES = 150  # for one entry of a layer

# The bounds are updated each time that the work has grown by this fraction, within these limits.
UPDATE_WORK_FRACTION = 1 / 8
MIN_UPDATE_WORK = 64
MAX_UPDATE_WORK = 2**17

# The level step adapts so that a pass adds between these fractions to the total work.
MIN_PASS_WORK_FRACTION = 1 / 8
MAX_PASS_WORK_FRACTION = 1 / 2
MIN_LEVEL_STEP = 0.5
MAX_LEVEL_GROWTH = 1 / 16  # per pass, as a fraction of the level

STEPS_PER_PRINT_AT_THRESHOLD = 64  # A slower run needs a proportionally higher bound.

type Layer = dict[_Node, Q]
"""The total weight of the runs in each node, among those with one time and one output."""


class Run(NamedTuple):
    """A set of programs that reach `state` at `time` with one output, and their total `weight`."""

    state: Any
    weight: Q
    time: int
    output_index: int
    max_steps: int = FIRST_SEGMENT_STEPS  # of its next segment


class _Node:
    """A `state` with its `key`, and the segment of at most `max_steps` that starts there.

    Attributes:
        cost: The result of `estimate_segment_cost`.
        step_count: The length of the segment, or 0 until it has been executed.
        branches: The bit that each branch prints, and its next node, or None if it stops.
    """

    __slots__ = ("branches", "cost", "key", "max_steps", "state", "step_count")

    def __init__(self, state: Any, key: Hashable, max_steps: int) -> None:
        self.state = state
        self.key = key
        self.max_steps = max_steps
        self.cost = estimate_segment_cost(key, max_steps)
        self.step_count = 0
        self.branches: list[tuple[str, _Node | None]] = []


class Frontier:
    """A set of unfinished runs, initially empty, for the machine, prior and targets of `search`.

    Attributes:
        work: The number of machine steps and of expanded runs so far.
        level: The level of the current pass, whose threshold is 2^−level.
        resolved_mass: The mass of each target that the last update of the sums had found.
    """

    def __init__(self, search: GenericSearch, max_bytes: int) -> None:
        self.work = 0
        self.level = 0.0
        self.resolved_mass: Masses = np.zeros(search.targets.size, object)
        self._search = search
        self._max_bytes = max_bytes
        self._machine = search.machine
        self._targets: Targets = search.targets
        self._bit_weight = search.prior.weight(2, 1) / search.prior.weight(1, 1)
        self._get_time_factor = cache(self._compute_time_factor)
        self._nodes: dict[Hashable, _Node] = {}
        self._node_bytes = 0  # an estimate of the total
        self._bytes_per_node = 0
        self._next_measurement_bytes = 0
        self._run_count = 0
        # Both are keyed by time and output index.
        self._layers: dict[tuple[int, int], Layer] = {}
        self._printed_weights: defaultdict[tuple[int, int], Q] = defaultdict(Q)
        self._layer_queue: list[tuple[int, int]] = []

    def is_full(self) -> bool:
        """Return True if the estimated memory exceeds `max_bytes`."""
        return self._node_bytes + RUN_BYTES * self._run_count > self._max_bytes

    def add_run(self, run: Run) -> None:
        """Add `run` to its layer in a new node, without merging it."""
        node = self._create_node(run.state, self._machine.compute_key(run.state), run.max_steps)
        self._layers.setdefault((run.time, run.output_index), {})[node] = run.weight
        self._run_count += 1

    def list_runs(self) -> list[Run]:
        """Return the unfinished runs, ordered by time."""
        return [
            Run(node.state, weight, time, output_index, node.max_steps)
            for time, output_index in sorted(self._layers)
            for node, weight in self._layers[time, output_index].items()
        ]

    def iterate_sums(self) -> Iterator[Masses]:
        """Search from the machine's initial state, and yield `compute_sums()` at each update.

        Iteration ends when no run is left, at `max_level`, on cancellation or once `is_full()`.
        """
        self.add_run(Run(self._machine.start(), ONE, 0, self._targets.empty_index))
        min_update_work = max(MIN_UPDATE_WORK, self._targets.size // 4)
        next_update_work = 1
        for _ in self._run_passes():
            if self._search.cancelled or self.is_full():
                break
            if self.work >= next_update_work:
                yield self.compute_sums()
                update_work = min(UPDATE_WORK_FRACTION * self.work, MAX_UPDATE_WORK)
                next_update_work = self.work + max(min_update_work, int(update_work))
        if not self._search.cancelled:
            yield self.compute_sums()

    def _run_passes(self) -> Iterator[None]:
        """Run passes at decreasing thresholds, and yield after each expanded run."""
        level_step = 1.0
        while self._layers and self.level < self._search.max_level and not self._search.cancelled:
            previous_work = self.work
            self.level += level_step
            yield from self.run_pass(compute_threshold(self.level))
            pass_work = self.work - previous_work
            if pass_work <= MIN_PASS_WORK_FRACTION * previous_work:
                level_step = min(2 * level_step, 1 + math.ceil(MAX_LEVEL_GROWTH * self.level))
            elif pass_work > MAX_PASS_WORK_FRACTION * previous_work:
                level_step = max(level_step / 2, MIN_LEVEL_STEP)

    def run_pass(self, threshold: Q) -> Iterator[None]:
        """Expand each run whose bound, divided by its cost, reaches `threshold`.

        The cost is that of its node, and at least `_compute_min_cost`. It yields after each run.
        Layers are visited in order of time, so runs merge first.
        """
        queue = self._layer_queue = sorted(self._layers)
        while queue:
            time, output_index = heapq.heappop(queue)
            layer = self._layers[time, output_index]
            threshold_weight = threshold / self._compute_factor_bound(time, output_index)
            min_weight = threshold_weight * self._compute_min_cost(time, output_index)
            for node in [node for node, weight in layer.items() if weight >= min_weight]:
                if node.cost == 1 or layer[node] >= threshold_weight * node.cost:
                    self._expand_run(node, layer.pop(node), time, output_index)
                    yield
            if not layer:
                del self._layers[time, output_index]

    def _compute_min_cost(self, time: int, output_index: int) -> int:
        """Return the minimum cost of a run at `time` and `output_index`, from its steps per print.

        A run that reads forever keeps its weight if its branches merge, so this cost ends its pass.
        """
        printed_stem_length = min(output_index, 1) - self._targets.empty_index
        return 1 + time // (STEPS_PER_PRINT_AT_THRESHOLD * (1 + printed_stem_length))

    def _expand_run(self, node: _Node, weight: Q, time: int, output_index: int) -> None:
        """Add the successors of the run in `node` to their layers, and record printed targets.

        The run has the total `weight`, and is at `time` with the output at `output_index`. A
        successor that has stopped, or can print no further target, is dropped.
        """
        if not node.step_count:
            self._execute_segment(node)
        self.work += 1
        self._run_count -= 1
        time += node.step_count
        if len(node.branches) == 2:
            weight *= self._bit_weight
        for bit, next_node in node.branches:
            next_index = output_index
            if bit:
                appended_index = self._targets.append_bit(output_index, bit)
                if appended_index is None:
                    continue
                next_index = appended_index
                if next_index >= 1:
                    self._printed_weights[time, next_index] += weight
                    if 2 * next_index >= self._targets.size:
                        continue
            if next_node is None:
                continue
            layer = self._layers.get((time, next_index))
            if layer is None:
                layer = self._layers[time, next_index] = {}
                heapq.heappush(self._layer_queue, (time, next_index))
            if next_node in layer:
                layer[next_node] += weight
            else:
                layer[next_node] = weight
                self._run_count += 1

    def _execute_segment(self, node: _Node) -> None:
        """Run the machine from `node`, and store the segment's length and branches in it."""
        step_count, steps = run_segment(
            self._machine, node.state, node.key, node.max_steps, self._search
        )
        self.work += step_count
        node.step_count = step_count
        for step in steps:
            state = step.state
            bit = "" if step.prints == "" else get_printed_bit(step)
            if type(state) is Stop:
                node.branches.append((bit, None))
            elif bit or len(steps) == 2:
                node.branches.append((bit, self._intern_state(state)))
            else:  # A shared node would have a lower step limit, which could hide a long cycle.
                key = self._machine.compute_key(state)
                node.branches.append((bit, self._create_node(state, key, 2 * node.max_steps)))

    def _intern_state(self, state: Any) -> _Node:
        """Return the stored node for `state`, creating it if no stored state is the same.

        If its key is too deep to compare, the result is a new node that is not stored.
        """
        key = self._machine.compute_key(state)
        try:
            node = self._nodes.get(key)
        except RecursionError:  # The keys are too deep for ==. Omitting a merge is sound.
            return self._create_node(state, key, FIRST_SEGMENT_STEPS)
        if node is None or not self._machine.is_same_state(node.state, state, node.key):
            node = self._create_node(state, key, FIRST_SEGMENT_STEPS)
            self._nodes[key] = node
        return node

    def _create_node(self, state: Any, key: Hashable, max_steps: int) -> _Node:
        """Return a new node for `state`, and add its estimated size to the frontier's memory."""
        if self._node_bytes >= self._next_measurement_bytes:
            copy_count = 1 if key is state else 2  # A snapshot duplicates the data of its state.
            self._bytes_per_node = NODE_BYTES + copy_count * _measure_key_bytes(key)
            self._next_measurement_bytes = self._node_bytes + self._node_bytes // 4
        self._node_bytes += self._bytes_per_node
        return _Node(state, key, max_steps)

    def compute_sums(self) -> Masses:
        """Update `resolved_mass`, and return the sums of all runs in the form of `build_sums`."""
        for (time, index), weight in self._printed_weights.items():
            if weight == 1:  # In S_Fast, the empty program is the one exception to z^|p| · h(t).
                self.resolved_mass[index] += self._search.prior.weight(0, time)
            else:
                self.resolved_mass[index] += weight * self._get_time_factor(time)
        self._printed_weights.clear()
        cut_mass = np.zeros_like(self.resolved_mass)
        for (time, index), layer in self._layers.items():
            weight = sum(layer.values(), ZERO)
            cut_mass[max(index, 0)] += weight * self._compute_factor_bound(time, index)
        return build_sums(self.resolved_mass, np.zeros_like(cut_mass), cut_mass)

    def _compute_factor_bound(self, time: int, output_index: int) -> Q:
        """Return an upper bound on h when a run at `time` and `output_index` prints a target."""
        return self._get_time_factor(round_time(time + max(1, 1 - output_index)))

    def _compute_time_factor(self, time: int) -> Q:
        """Return h(`time`), the ratio of a computation's term to its program's weight."""
        return self._search.prior.weight(1, time) / self._bit_weight


def _measure_key_bytes(key: Hashable) -> int:
    """Return the size of `key` and of the values in it, including those that other keys share."""
    sizes = {}
    pending_values: list[Any] = [key]
    while pending_values:
        value = pending_values.pop()
        if id(value) not in sizes and not isinstance(value, type):
            sizes[id(value)] = sys.getsizeof(value)
            if isinstance(value, tuple | frozenset):
                pending_values += value
    return sum(sizes.values())
