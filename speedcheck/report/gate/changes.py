"""The change of one benchmark, at one combination of its parameters, between two commits."""

from dataclasses import dataclass, replace
from enum import StrEnum
from math import sqrt

#: For each asv benchmark type, the ratio between the commits above which a value has changed.
CHANGE_FACTORS = {"time": 1.5, "peakmemory": 1.25, "memory": 1.05}
#: The same for `track_` benchmarks, which may declare any type.
TRACK_CHANGE_FACTOR = 1.01


class ChangeVerdict(StrEnum):
    """How a benchmark on the head commit compares with the base commit."""

    SAME = "same"
    BETTER = "better"
    WORSE = "worse"
    #: It does not run on the base commit.
    NEW = "new"
    #: It gives no value on the head commit.
    BROKEN = "broken"
    #: Its `setup` skips it on both commits.
    SKIPPED = "skipped"
    #: Its growth may be worse, and it has too few sizes to decide.
    UNDECIDED = "undecided"


@dataclass(frozen=True)
class Change:
    """The values of one benchmark on both commits. A value is None if the run gave none.

    Attributes:
        benchmark: The benchmark's name in asv.
        arguments: The `repr` of the value of each of its parameters.
        type: Its asv type, such as "time" or "track".
        environment: The asv environment, or "" if the project has only one.
    """

    benchmark: str
    arguments: tuple[str, ...]
    type: str
    unit: str
    base: float | None
    head: float | None
    is_skipped: bool = False
    environment: str = ""

    @property
    def asv_name(self) -> str:
        """The name that asv's `--bench` pattern is matched against."""
        return (
            f"{self.benchmark}({', '.join(self.arguments)})" if self.arguments else self.benchmark
        )

    @property
    def name(self) -> str:
        """The name that is printed, which is unique within a comparison."""
        return f"{self.asv_name} [{self.environment}]" if self.environment else self.asv_name

    @property
    def threshold_ratio(self) -> float:
        """The ratio between the commits above which the value has changed."""
        return CHANGE_FACTORS.get(self.type, TRACK_CHANGE_FACTOR)

    @property
    def noise_factor(self) -> float:
        """The ratio by which noise may move one value. It is 1 for a `track_` count."""
        return sqrt(CHANGE_FACTORS.get(self.type, 1))

    @property
    def verdict(self) -> ChangeVerdict:
        """The comparison of the two values, where lower is better, or SAME within the threshold.

        It is instead SKIPPED if `is_skipped`, else BROKEN without `head`, else NEW without `base`.
        """
        if self.is_skipped:
            return ChangeVerdict.SKIPPED
        if self.head is None:
            return ChangeVerdict.BROKEN
        if self.base is None:
            return ChangeVerdict.NEW
        min_magnitude, max_magnitude = sorted((abs(self.base), abs(self.head)))
        if self.base * self.head >= 0 and max_magnitude <= self.threshold_ratio * min_magnitude:
            return ChangeVerdict.SAME
        return ChangeVerdict.WORSE if self.head > self.base else ChangeVerdict.BETTER

    def merge_measurement(self, remeasurement: Change) -> Change:
        """Return this change with each commit's minimum over both runs, as noise only adds cost.

        The head has no value unless both this run and `remeasurement` gave one.
        """
        base_values = [value for value in (self.base, remeasurement.base) if value is not None]
        head = (
            None
            if self.head is None or remeasurement.head is None
            else min(self.head, remeasurement.head)
        )
        return replace(self, base=min(base_values, default=None), head=head)

    def __str__(self) -> str:
        line = f"{self.verdict:6}  {self.name}"
        if self.base is None or self.head is None:
            return line
        ratio = f" ({self.head / self.base:.2f}x)" if self.base > 0 else ""
        return f"{line}: {self.base:,.6g} to {self.head:,.6g} {self.unit}{ratio}"
