"""Branch and bound on BitTape: the kernel's arguments, and outward rounding of its sums."""

import sys
from dataclasses import dataclass
from functools import cached_property
from typing import Any, override

import numpy as np
from numpy.typing import NDArray

from speedcheck.engine.priors.branch_and_bound import bittape_kernel
from speedcheck.engine.priors.branch_and_bound.base import Masses, Search, Slice, Task, build_sums
from speedcheck.engine.priors.branch_and_bound.weight_tables import compute_weights
from speedcheck.model.exact import ZERO, Q
from speedcheck.model.interval import Interval
from speedcheck.model.machines.bittape import assemble
from speedcheck.model.machines.mixed import WithActions

# More than the relative error of the 2^25 + 2^18 roundings that a slice can make.
ROUNDING_ERROR = 2.0**-27
# More than the sum of all the terms that are too small for a double.
UNDERFLOW_ERROR = 2.0**-900

UNLIMITED = 2**62
COPY_PROGRAM = ",.]"  # prints its data


@dataclass
class BitTapeSearch(Search):
    """The compiled search. A path is a sequence of opcodes and of observed bits.

    Attributes:
        mixed_machine: Mixed-input BitTape with its actions, or None for BitTape itself.
        time_limit: For M only. A computation that takes more steps adds nothing.
        phases: If not 0, the lower bound counts only what that many phases of FAST find.
        slice_work: The number of steps in a slice whose `work_multiplier` is 1.
    """

    mixed_machine: WithActions | None = None
    time_limit: int = UNLIMITED
    phases: int = 0
    slice_work: int = 2**20

    dtype = float
    max_level = 400
    max_stored_values = 2**21
    relative_resolution = ROUNDING_ERROR / 4

    @override
    def explore_slice(self, task: Task) -> Slice:
        query = self.build_query(task.level)
        work, resume_path = bittape_kernel.explore_range(
            compute_weights(self.prior.name, self.mixed_machine is not None)[0],
            query,
            np.zeros(1, bittape_kernel.CODE)[0],
            _convert_to_array(task.start),
            _convert_to_array(task.stop),
            self.slice_work * task.work_multiplier,
        )
        target_count = self.targets.size
        sums = build_sums(
            query["resolved_mass"][:target_count],
            query["unresolved_mass"][:target_count],
            query["cut_mass"][:target_count],
        )
        return Slice(sums, work, resume_path.tobytes() or None)

    def build_query(self, level: float) -> Any:
        """Return the kernel's `QUERY` record for a threshold of 2^−`level`."""
        query = np.zeros(1, bittape_kernel.QUERY)[0]
        query["threshold"] = 2.0**-level
        query["phases"] = self.phases
        query["time_limit"] = self.time_limit
        query["empty_index"] = self.targets.empty_index
        query["target_count"] = self.targets.size
        stem = self.targets.stem
        query["stem"][: len(stem)] = _convert_to_array(stem.encode()) - ord("0")
        machine = self.mixed_machine
        if machine is not None:
            query["action_count"] = len(machine.actions)
            query["action_bits"] = UNLIMITED if machine.clairvoyant else machine.action_bits
            query["percept_bits"] = machine.percept_bits
            actions = _convert_to_array(machine.actions.encode()) - ord("0")
            query["actions"][: len(actions)] = actions
        return query

    @override
    def compute_bounds(
        self, resolved_mass: Masses, unresolved_mass: Masses, slice_count: int
    ) -> tuple[Masses, Masses]:
        """Return each target's bounds, widened by the rounding error of `slice_count` slices."""
        relative_error = ROUNDING_ERROR + slice_count * sys.float_info.epsilon
        lower = resolved_mass * (1 - relative_error) - UNDERFLOW_ERROR
        upper = (resolved_mass + unresolved_mass) * (1 + relative_error) + UNDERFLOW_ERROR
        return np.maximum(lower, 0), upper

    @override
    def make_interval(self, index: int, lower: Any, upper: Any) -> Interval:
        """Return the exact interval at `index`, with `lower` at least the copy program's mass."""
        copy_mass = self._copy_masses[index.bit_length() - 1]
        return Interval(max(Q(lower), copy_mass), Q(upper))

    @cached_property
    def _copy_masses(self) -> list[Q]:
        """For each target depth, the mass that `COPY_PROGRAM` adds to a target of that depth.

        It is a lower bound that no search reaches on a long random string.
        """
        code_length = len(assemble(COPY_PROGRAM, mixed=self.mixed_machine is not None))
        masses = []
        for depth in range(self.targets.depth + 1):
            output_length = len(self.targets.stem) + depth
            time = code_length + len(COPY_PROGRAM) * output_length - 1  # The last `]` is omitted.
            mass = self.prior.weight(code_length + output_length, time)
            masses.append(mass if time <= self.time_limit else ZERO)
        return masses


def _convert_to_array(data: bytes) -> NDArray[np.uint8]:
    """Return a read-only array that shares the memory of `data`."""
    return np.frombuffer(data, np.uint8)
