"""The input and the output of one pass over the tree of programs."""

from dataclasses import dataclass, field
from math import isqrt

import numpy as np

from speedcheck.engine.priors.monte_carlo.confidence_sequence import Sums
from speedcheck.model.exact import Q
from speedcheck.model.interval import Interval
from speedcheck.model.machines.machine import Machine

#: The step limit of a run under M, as a multiple of |x| + √resolution.
SOLOMONOFF_STEP_FACTOR = 64


@dataclass(frozen=True)
class Pass:
    """A task that enumerates the subtrees that could add over 1/resolution, and samples others."""

    machine: Machine
    x: str
    prior: str
    resolution: int  # N, a power of 2
    seed: int
    index: int = 0  # passes with different indices are independent

    def create_rng(self) -> np.random.Generator:
        """Return the random number generator of this pass."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=[self.index]))

    def get_step_limit(self, max_steps: int) -> int:
        """Return the step limit of one run, which is at most `max_steps`.

        M has no time penalty, so Russian roulette never ends its runs, and it gets a lower limit.
        """
        if self.prior == "solomonoff":
            return min(max_steps, SOLOMONOFF_STEP_FACTOR * (len(self.x) + isqrt(self.resolution)))
        return max_steps


@dataclass(frozen=True)
class Tally:
    """The scores of one or more passes, each in units of 1/resolution."""

    resolution: int = 0  # the sum over the passes
    lower_sums: Sums = field(default_factory=Sums)  # of the runs that printed x
    upper_sums: Sums = field(default_factory=Sums)  # of those, and of the runs that were cut off
    sample_count: int = 0
    work: int = 0

    def __add__(self, other: Tally) -> Tally:
        return Tally(
            self.resolution + other.resolution,
            self.lower_sums + other.lower_sums,
            self.upper_sums + other.upper_sums,
            self.sample_count + other.sample_count,
            self.work + other.work,
        )

    def compute_certified_interval(self) -> Interval:
        """Return certified bounds on the prior, which count each sample as 0 and as one unit."""
        upper = self.upper_sums.exact + self.sample_count
        return Interval(self.lower_sums.exact, upper) / self.resolution

    def compute_confidence_interval(self, confidence: Q) -> Interval:
        """Return bounds on the prior that hold after every pass, with probability `confidence`."""
        risk = (1 - confidence) / 2
        lower = self.lower_sums.compute_lower_bound(risk)
        upper = self.upper_sums.compute_upper_bound(risk)
        return Interval(lower, upper) / self.resolution
