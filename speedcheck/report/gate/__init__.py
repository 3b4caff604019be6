"""Compare the benchmarks of an asv project on two commits."""

from speedcheck.report.gate.asv_project import BenchmarkError
from speedcheck.report.gate.changes import Change, ChangeVerdict
from speedcheck.report.gate.comparison import Comparison, compare_commits
from speedcheck.report.gate.growth_changes import GrowthChange

__all__ = [
    "BenchmarkError",
    "Change",
    "ChangeVerdict",
    "Comparison",
    "GrowthChange",
    "compare_commits",
]
