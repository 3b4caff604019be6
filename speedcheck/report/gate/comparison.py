"""Measure two commits, and measure again every benchmark that appears to have changed."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from speedcheck.model.errors import InputError
from speedcheck.report.gate.asv_project import AsvProject
from speedcheck.report.gate.changes import Change, ChangeVerdict
from speedcheck.report.gate.growth_changes import GrowthChange, find_growth_changes

MAX_REMEASUREMENTS = 3
# One core of a shared computer can be 1.7 times slower for seconds at a time, even in processor
# time, and a process tends to stay on its core. So a remeasurement uses five processes of 1 s each.
REMEASUREMENT_OPTIONS = (
    "--attribute=rounds=5",
    "--attribute=repeat=(2,1000,1)",
    "--no-interleave-rounds",
)


@dataclass(frozen=True)
class Comparison:
    """The result of `compare_commits`.

    Attributes:
        changes: Every benchmark, at every combination of its parameters.
        growth_changes: The benchmarks whose growth is worse, or may be.
        has_uncommitted_changes: Whether the working tree has edits, which were not measured.
    """

    changes: tuple[Change, ...]
    growth_changes: tuple[GrowthChange, ...]
    has_uncommitted_changes: bool = False

    @property
    def verdict_counts(self) -> Counter[ChangeVerdict]:
        """The number of changes and growth changes with each verdict."""
        verdicts = [change.verdict for change in self.changes]
        return Counter(verdicts + [change.verdict for change in self.growth_changes])

    def __str__(self) -> str:
        lines = [str(change) for change in self.changes if change.verdict is not ChangeVerdict.SAME]
        lines += map(str, self.growth_changes)
        verdict_counts = self.verdict_counts
        optional_verdicts = ChangeVerdict.SKIPPED, ChangeVerdict.UNDECIDED
        summary = ", ".join(
            f"{verdict_counts[verdict]} {verdict}"
            for verdict in ChangeVerdict
            if verdict_counts[verdict] or verdict not in optional_verdicts
        )
        lines.append(f"Gate: {summary}.")
        if self.has_uncommitted_changes:
            lines.append("Uncommitted edits to the project were not measured.")
        return "\n".join(lines)


def compare_commits(
    base: str = "HEAD~1", head: str = "HEAD", *, pattern: str = ".", directory: str | Path = "."
) -> Comparison:
    """Compare two commits with the working tree's asv benchmarks. asv's log goes to stderr.

    Args:
        base: The commit to compare against, as git names it.
        head: The commit to judge.
        pattern: A regular expression that selects benchmarks by name.
        directory: The directory of `asv.conf.json`.

    Raises:
        InputError: If an argument is invalid, or no selected benchmark runs on both commits.
        BenchmarkError: If asv cannot build the project or import its benchmarks.
    """
    try:
        re.compile(pattern)
    except re.error as error:
        raise InputError(f"{pattern!r} is not a regular expression: {error}") from None
    project = AsvProject.load_project(directory)
    commit_hashes = project.resolve_commit(base), project.resolve_commit(head)
    if commit_hashes[0] == commit_hashes[1]:
        raise InputError(f"{base} and {head} are the same commit: commit the change first")
    changes = measure_until_confirmed(partial(project.measure_changes, *commit_hashes), pattern)
    if not changes:
        raise InputError(f"no benchmark matches {pattern!r}")
    if {change.verdict for change in changes} <= {ChangeVerdict.NEW, ChangeVerdict.SKIPPED}:
        raise InputError("no selected benchmark runs on the base commit: choose a later commit")
    growth_changes = find_growth_changes(changes)
    return Comparison(tuple(changes), tuple(growth_changes), project.has_uncommitted_changes())


def measure_until_confirmed(
    measure_changes: Callable[..., list[Change]], pattern: str
) -> list[Change]:
    """Return the changes of `measure_changes` that match `pattern`, remeasuring those that differ.

    A benchmark that is better or worse, or belongs to a growth change, is remeasured up to
    `MAX_REMEASUREMENTS` times, and each commit's minimum is kept. Values that repeat exactly are
    confirmed by one remeasurement.
    """
    changes = {
        change.name: change
        for change in measure_changes(pattern)
        if re.search(pattern, change.asv_name)
    }
    confirmed_names: set[str] = set()
    for _ in range(MAX_REMEASUREMENTS):
        changed_verdicts = ChangeVerdict.WORSE, ChangeVerdict.BETTER
        pending_names = {
            name for name, change in changes.items() if change.verdict in changed_verdicts
        }
        for growth_change in find_growth_changes(changes.values()):
            pending_names.update(change.name for change in growth_change.changes)
        pending_names -= confirmed_names
        if not pending_names:
            break
        asv_names = sorted({changes[name].asv_name for name in pending_names})
        exact_pattern = "|".join(f"^{re.escape(name)}$" for name in asv_names)
        for change in measure_changes(exact_pattern, *REMEASUREMENT_OPTIONS):
            if change.name in pending_names:
                if change == changes[change.name]:
                    confirmed_names.add(change.name)
                changes[change.name] = changes[change.name].merge_measurement(change)
    return list(changes.values())
