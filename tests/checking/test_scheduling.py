"""The assignment of tasks to workers."""

from itertools import cycle

from speedcheck.checking import Deduce
from speedcheck.checking.runner import list_tasks
from speedcheck.checking.scheduling import TaskQueue
from speedcheck.claims import select


def assign_tasks(worker_count):
    """Assign the built-in tasks to `worker_count` workers in round-robin order.

    Returns:
        The tasks by index, and the (index, worker) pairs in order of assignment.
    """
    claims = select(())
    tasks = {
        (claim_index, task_index): task
        for claim_index, claim in enumerate(claims)
        for task_index, task in enumerate(list_tasks(claim))
    }
    queue = TaskQueue(claims, tasks)
    workers = cycle(range(worker_count))
    assignments = []
    while queue:
        worker = next(workers)
        assignments.append((queue.pop_task(worker), worker))
    return tasks, assignments


def test_each_task_is_assigned_once():
    for worker_count in (1, 2, 64):
        tasks, assignments = assign_tasks(worker_count)
        assert sorted(index for index, _ in assignments) == list(tasks)


def test_two_workers_prove_different_packages():
    tasks, assignments = assign_tasks(2)
    packages = [set(), set()]
    for index, worker in assignments:
        if isinstance(tasks[index].route, Deduce):
            module_name = tasks[index].subject.statement.statement.__module__
            packages[worker].add(module_name.rpartition(".")[0])
    assert all(packages)
    assert packages[0].isdisjoint(packages[1])
