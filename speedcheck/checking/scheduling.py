"""The assignment of tasks to workers.

A process proves each lemma once, so the proofs that share lemmas go to one worker while the others
have something else to do. The assignment changes no result.
"""

from collections import defaultdict, deque
from collections.abc import Hashable, Iterable, Sequence

from speedcheck.checking.definitions import Claim
from speedcheck.checking.routes.induction import Lemma
from speedcheck.checking.runner import Task, list_tasks
from speedcheck.checking.statements import unwrap_partial

#: The index of a claim, and the index of one of its tasks.
type TaskIndex = tuple[int, int]


class TaskQueue:
    """The pending tasks at `indices` of `claims`, with the proofs grouped by their package."""

    def __init__(self, claims: Sequence[Claim], indices: Iterable[TaskIndex]) -> None:
        tasks = [list_tasks(claim) for claim in claims]
        # The key None holds the tasks that are not lemmas.
        self._groups: dict[str | None, deque[TaskIndex]] = defaultdict(deque)
        self._owners: dict[str, Hashable] = {}
        for claim_index, task_index in indices:
            package = _get_lemma_package(tasks[claim_index][task_index])
            self._groups[package].append((claim_index, task_index))

    def __bool__(self) -> bool:
        return any(self._groups.values())

    def pop_task(self, worker: Hashable) -> TaskIndex:
        """Remove and return the next task for `worker`. The queue must not be empty.

        That is a proof from a package that no other worker owns, which `worker` then owns, or else
        a task that is not a proof, or else the last proof from the package that has the most.
        """
        for package, group in self._groups.items():
            if package is not None and group and self._owners.setdefault(package, worker) == worker:
                return group.popleft()
        if self._groups[None]:
            return self._groups[None].popleft()
        return max(self._groups.values(), key=len).pop()


def _get_lemma_package(task: Task) -> str | None:
    """Return the package that defines the statement of `task`, or None if it is not a lemma."""
    statement = task.subject.statement
    if not isinstance(statement, Lemma):
        return None
    module_name: str = unwrap_partial(statement.statement).__module__
    return module_name.rpartition(".")[0]
