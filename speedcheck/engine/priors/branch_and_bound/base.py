"""The interface between a search of the tree of programs and iterative deepening."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from speedcheck.model.exact import Q
from speedcheck.model.interval import Interval
from speedcheck.model.priors import Prior

type Path = bytes
"""An edge of the tree, as the sequence of choices that leads to it from the root."""

type Masses = NDArray[Any]
"""An array whose last axis is indexed by target."""

FIRST_PATH = b"\0"
END_PATH = b""  # follows every edge

MAX_STEM_LENGTH = 100_000
MAX_TARGET_DEPTH = 14


@dataclass(frozen=True)
class Targets:
    """The strings that a search bounds: `stem`, and its extensions by up to `depth` bits.

    They are indexed as in a binary heap: the stem is 1, and the string k followed by the bit b is
    2k + b. The stem's proper prefixes have the indices 0, −1, −2 and so on, longest first.
    """

    stem: str
    depth: int = 0

    @property
    def size(self) -> int:
        """The length of an array that is indexed by target. Index 0 is not a target."""
        return 2 << self.depth

    @property
    def empty_index(self) -> int:
        """The index of the empty string."""
        return 1 - len(self.stem)

    def append_bit(self, index: int, bit: str) -> int | None:
        """Return the index of the string at `index` plus `bit`, or None if it leaves the stem."""
        if index >= 1:
            return 2 * index + int(bit)
        return index + 1 if bit == self.stem[index - 1] else None

    def get_string(self, index: int) -> str:
        """Return the target at `index`, which is at least 1."""
        return self.stem + f"{index:b}"[1:]


class Task(NamedTuple):
    """The range of edges from `start` to `stop`, in depth-first order, at a threshold 2^−level."""

    start: Path
    stop: Path
    level: float
    work_multiplier: int = 1  # scales the work limit of the task's first slice


class Slice(NamedTuple):
    """The result of searching an initial part of a task's range."""

    sums: Masses  # as `build_sums` returns them
    work: int
    resume_path: Path | None  # the first edge that is left, or None if the range is complete


@dataclass
class Search(ABC):
    """A depth-first search that cuts off each subtree that can add less than a threshold.

    The tree must not depend on the threshold, and a lower threshold must cut off nothing that a
    higher one keeps. A path then names the same edge in every pass, so ranges are independent.
    """

    prior: type[Prior]
    targets: Targets
    cancelled: bool = False  # tells a running slice that its result is not needed

    first_level: ClassVar[int] = 12  # of the first pass
    dtype: ClassVar[type]  # of the sums
    max_level: ClassVar[int]  # a lower threshold than 2^−max_level changes nothing
    max_stored_values: ClassVar[int]  # per row of sums, over all ranges
    relative_resolution: ClassVar[float]  # rounding hides a smaller relative width

    @abstractmethod
    def explore_slice(self, task: Task) -> Slice:
        """Search from the start of `task` up to a work limit, and return the resulting `Slice`.

        The limit is about 10 ms per unit of the task's `work_multiplier`.
        """

    def compute_bounds(
        self, resolved_mass: Masses, unresolved_mass: Masses, slice_count: int
    ) -> tuple[Masses, Masses]:
        """Return each target's lower and upper bound, from sums over `slice_count` slices."""
        return resolved_mass, resolved_mass + unresolved_mass

    def make_interval(self, index: int, lower: Any, upper: Any) -> Interval:
        """Return `lower` and `upper`, the bounds on the target at `index`, as an exact interval."""
        return Interval(Q(lower), Q(upper))


def build_sums(resolved_mass: Masses, unresolved_mass: Masses, cut_mass: Masses) -> Masses:
    """Return the sums of a slice.

    Args:
        resolved_mass: The mass that the slice certainly adds to each target.
        unresolved_mass: The additional mass that it may add to that target.
        cut_mass: The mass that it may add to each proper extension of that target. Index 0
            represents all the proper prefixes of the stem.

    Returns:
        Two rows: the resolved mass of each target, and an upper bound on its unresolved mass.
        Index 0 of the second row bounds the sum of the latter over the targets of any one length.
    """
    inherited_mass = np.zeros_like(cut_mass)
    inherited_mass[0] = cut_mass.sum() + unresolved_mass.sum()
    inherited_mass[1] = cut_mass[0]
    first_parent = 1
    while 2 * first_parent < len(cut_mass):
        parents = slice(first_parent, 2 * first_parent)
        children = slice(2 * first_parent, 4 * first_parent)
        inherited_mass[children] = np.repeat(inherited_mass[parents] + cut_mass[parents], 2)
        first_parent *= 2
    return np.array([resolved_mass, unresolved_mass + inherited_mass])
