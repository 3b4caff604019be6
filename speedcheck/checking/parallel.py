"""Checking of many claims, with their tasks distributed over worker processes."""

import os
import signal
from collections.abc import Callable, Generator, Sequence
from contextlib import closing, suppress
from functools import partial
from multiprocessing.connection import wait

from speedcheck.checking.definitions import Claim
from speedcheck.checking.results import ClaimResult, UndecidedReason
from speedcheck.checking.runner import (
    is_interrupted,
    list_tasks,
    make_unfinished_result,
    merge_results,
    run_task,
    validate_claim,
)
from speedcheck.checking.scheduling import TaskIndex, TaskQueue
from speedcheck.checking.settings import Setting
from speedcheck.checking.workers import (
    Worker,
    fork_worker,
    is_fork_safe,
    make_claim_reference,
    pickle_setting,
    spawn_worker,
)
from speedcheck.model.validation import validate_integer

#: Yields each task with its result. If the result is None, the caller must run the task.
type TaskResults = Generator[tuple[TaskIndex, ClaimResult | None]]


def verify(
    claims: Sequence[Claim],
    setting: Setting | None = None,
    *,
    workers: int | None = None,
    on_result: Callable[[ClaimResult], object] = lambda result: None,
) -> list[ClaimResult]:
    """Check `claims` in parallel. It is safe to call from a process that has threads.

    Args:
        claims: The claims to check.
        setting: The depth, seed and machine. The default is `Setting()`.
        workers: The maximum number of worker processes. The default is the number of cores.
        on_result: Called with the result of each claim as it finishes.

    Returns:
        The result of each claim, in order. After Ctrl-C, the unfinished claims are undecided.
    """
    claims = list(claims)
    for claim in claims:
        validate_claim(claim)
    if workers is None:
        workers = os.process_cpu_count() or 1
    validate_integer("workers", workers, 1)
    task_counts = [len(list_tasks(claim)) for claim in claims]
    results_by_claim: list[dict[int, ClaimResult]] = [{} for _ in claims]

    def build_result(index: int) -> ClaimResult:
        """Return the result of the claim at `index`, undecided if a task has not finished."""
        results = [result for _, result in sorted(results_by_claim[index].items())]
        if len(results) < task_counts[index]:
            results.append(
                make_unfinished_result(claims[index], UndecidedReason.INTERRUPTED, "interrupted")
            )
        return merge_results(claims[index], results)

    try:
        with closing(_run_tasks(claims, setting or Setting(), workers)) as task_results:
            for (claim_index, task_index), result in task_results:
                results_by_claim[claim_index][task_index] = result
                if len(results_by_claim[claim_index]) == task_counts[claim_index]:
                    on_result(build_result(claim_index))
                if is_interrupted(result):
                    break
    except KeyboardInterrupt:
        pass
    return [build_result(index) for index in range(len(claims))]


def _run_tasks(
    claims: Sequence[Claim], setting: Setting, max_workers: int
) -> Generator[tuple[TaskIndex, ClaimResult]]:
    """Yield each task of `claims` with its result, from a worker or else from this process."""
    tasks = [list_tasks(claim) for claim in claims]
    with closing(_delegate_tasks(claims, setting, max_workers)) as task_results:
        for (claim_index, task_index), result in task_results:
            if result is None:
                result = run_task(claims[claim_index], tasks[claim_index][task_index], setting)
            yield (claim_index, task_index), result


def _delegate_tasks(claims: Sequence[Claim], setting: Setting, max_workers: int) -> TaskResults:
    """Yield each task of `claims` with its result from one of up to `max_workers` workers.

    The result is None if the caller must run the task. A user's code may exit its process, so it
    runs in a worker even if `max_workers` is 1, provided that a worker can inherit or load it.
    """
    indices = [
        (claim_index, task_index)
        for claim_index, claim in enumerate(claims)
        for task_index in range(len(list_tasks(claim)))
    ]
    is_builtin = setting.on_bittape and all(
        claim.module.startswith("speedcheck.") for claim in claims
    )
    if is_fork_safe() and (max_workers > 1 or not is_builtin):
        yield from _run_pool(partial(fork_worker, claims, setting), claims, indices, max_workers)
        return
    # A new interpreter takes longer to start than most claims take to check.
    max_workers = min(max_workers, len(claims))
    pickled_setting = pickle_setting(setting)
    if os.name == "posix" and pickled_setting is not None and (max_workers > 1 or not is_builtin):
        references = [make_claim_reference(claim) for claim in claims]
        remote_indices = [index for index in indices if references[index[0]] is not None]
        indices = [index for index in indices if references[index[0]] is None]
        start_worker = partial(spawn_worker, references, pickled_setting)
        yield from _run_pool(start_worker, claims, remote_indices, max_workers)
    for index in indices:
        yield index, None


def _run_pool(
    start_worker: Callable[[], Worker],
    claims: Sequence[Claim],
    indices: Sequence[TaskIndex],
    max_workers: int,
) -> TaskResults:
    """Yield each task at `indices` of `claims` with its result, as it finishes.

    `start_worker` starts up to `max_workers` workers, and a replacement for any that dies. The
    result is None if the worker could not load the claim, and undecided if the worker died. All
    workers are stopped when the generator ends.
    """
    pending_tasks = TaskQueue(claims, indices)
    workers: list[Worker] = []
    assignments: dict[Worker, TaskIndex] = {}
    try:
        while pending_tasks or assignments:
            while pending_tasks and len(assignments) < max_workers:
                if len(workers) == len(assignments):
                    workers.append(start_worker())
                worker = next(worker for worker in workers if worker not in assignments)
                assignments[worker] = pending_tasks.pop_task(worker)
                with suppress(OSError):  # If the worker has died, `recv` reports that.
                    worker.connection.send(assignments[worker])
            ready_connections = wait([worker.connection for worker in assignments])
            ready_workers = [
                worker for worker in assignments if worker.connection in ready_connections
            ]
            for worker in ready_workers:
                index = assignments.pop(worker)
                try:
                    result = worker.connection.recv()
                except EOFError, OSError:
                    workers.remove(worker)
                    result = _make_exit_result(claims[index[0]], worker.stop_process())
                yield index, result
    finally:
        for worker in workers:
            worker.stop_process()


def _make_exit_result(claim: Claim, exit_code: int) -> ClaimResult:
    """Return the result of a task of `claim` whose worker ended with `exit_code`."""
    if exit_code >= 0:
        reason = f"the process exited with status {exit_code} during a check"
        return make_unfinished_result(claim, UndecidedReason.ERROR, reason)
    reason = f"the worker process was terminated by a signal ({signal.strsignal(-exit_code)})"
    if exit_code == -signal.SIGKILL:
        reason += ", perhaps because it ran out of memory"
    return make_unfinished_result(claim, UndecidedReason.BUDGET, reason)
