"""Worker processes that run the tasks of claims.

A single-threaded process forks its workers, which inherit the claims. A fork of a process with
threads can deadlock, so such a process starts new interpreters, which load the claims again from
their modules. `multiprocessing` cannot do that: it would also rerun the caller's main script.
"""

import gc
import io
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NoReturn, override
lazy import subprocess

from speedcheck._shared.tracebacks import USER_MODULE_PREFIX
from speedcheck._shared.user_modules import load_module
from speedcheck.checking.definitions import Claim
from speedcheck.checking.registry import list_defining_modules, list_module_claims
from speedcheck.checking.runner import list_tasks, run_task
from speedcheck.checking.settings import Setting

#: The interval at which a worker checks that its parent is alive.
PARENT_POLL_SECONDS = 0.5
#: A worker's threshold for the youngest generation. Python's default costs 5% of a run.
GC_THRESHOLD = 50_000

_SPAWN_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from speedcheck.checking.workers import run_spawned_worker; "
    "run_spawned_worker(int(sys.argv[1]))"
)


@dataclass(frozen=True)
class Worker:
    """A process that receives `(claim index, task index)` and replies with a `ClaimResult`.

    It replies None for a claim that it could not load.

    Attributes:
        connection: The parent's end of the pipe.
        pid: The process id.
        wait: Waits for the process to end, and returns its exit code.
    """

    connection: Connection
    pid: int
    wait: Callable[[], int]

    def stop_process(self) -> int:
        """Kill the process unless it has ended, close `connection`, and return the exit code."""
        os.kill(self.pid, signal.SIGKILL)
        exit_code = self.wait()
        self.connection.close()
        return exit_code


@dataclass(frozen=True)
class ClaimReference:
    """What a new interpreter needs to find a claim, and to confirm that it has the same tasks."""

    module_name: str
    claim_id: str
    task_count: int


def is_fork_safe() -> bool:
    """Return whether this process is known to have one thread, counting those of C libraries."""
    task_directory = Path("/proc/self/task")
    return task_directory.is_dir() and len(list(task_directory.iterdir())) == 1


def fork_worker(claims: Sequence[Claim], setting: Setting) -> Worker:
    """Fork a process that inherits `claims` and `setting`, and return its worker."""
    parent_connection, child_connection = Pipe()
    parent_pid = os.getpid()
    _flush_streams()
    pid = os.fork()
    if pid == 0:
        _serve_tasks(child_connection, parent_pid, lambda: (claims, setting))
    child_connection.close()
    return Worker(parent_connection, pid, lambda: os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))


def spawn_worker(references: Sequence[ClaimReference | None], pickled_setting: bytes) -> Worker:
    """Start a new interpreter that loads the claims of `references`, and return its worker."""
    parent_connection, child_connection = Pipe()
    descriptor = child_connection.fileno()
    command = [sys.executable, "-c", _SPAWN_PROGRAM, str(descriptor), *map(str, sys.path)]
    # Standard output goes to standard error, so that it cannot mix with a command's result.
    process = subprocess.Popen(command, pass_fds=[descriptor], stdout=2, process_group=0)
    child_connection.close()
    user_paths = {
        name: module.__file__
        for name, module in sys.modules.copy().items()
        if name.startswith(USER_MODULE_PREFIX)
    }
    with suppress(OSError):  # If the worker has died, its first task reports that.
        parent_connection.send((os.getpid(), user_paths, references, pickled_setting))
    return Worker(parent_connection, process.pid, process.wait)


def make_claim_reference(claim: Claim) -> ClaimReference | None:
    """Return a reference to `claim` if it is built in or from a claim file, and None otherwise."""
    for module in list_defining_modules():
        is_loadable = module.__name__.startswith(("speedcheck.", USER_MODULE_PREFIX))
        if is_loadable and any(claim is candidate for candidate in list_module_claims(module)):
            return ClaimReference(module.__name__, claim.id, len(list_tasks(claim)))
    return None


def pickle_setting(setting: Setting) -> bytes | None:
    """Return `setting` pickled without its cache, or None if its machine cannot be pickled."""
    try:
        return pickle.dumps(replace(setting, _search_cache={}))
    except pickle.PicklingError, AttributeError, TypeError:
        return None


def run_spawned_worker(descriptor: int) -> NoReturn:
    """Serve tasks on the pipe `descriptor`. This is the entry point of a new interpreter."""
    connection = Connection(descriptor)
    parent_pid, user_paths, references, pickled_setting = connection.recv()

    def load_job() -> tuple[Sequence[Claim | None], Setting]:
        """Return the claims, with None for each that cannot be loaded, and the setting.

        If the setting cannot be unpickled, every claim is None and the setting is the default.
        """
        try:
            setting = _SettingUnpickler(pickled_setting, user_paths).load()
        except AttributeError, ImportError:  # The machine's class is in the parent's `__main__`.
            return [None] * len(references), Setting()
        return _load_claims(references, user_paths), setting

    _serve_tasks(connection, parent_pid, load_job)


class _SettingUnpickler(pickle.Unpickler):
    """An unpickler that loads each module in `user_paths` from its file."""

    def __init__(self, data: bytes, user_paths: dict[str, str]) -> None:
        super().__init__(io.BytesIO(data))
        self.user_paths = user_paths

    @override
    def find_class(self, module_name: str, name: str) -> Any:
        return super().find_class(_load_module(module_name, self.user_paths).__name__, name)


def _load_module(name: str, user_paths: dict[str, str]) -> Any:
    """Return the module that the parent calls `name`, where `user_paths` locates users' files."""
    return load_module(user_paths[name]) if name in user_paths else import_module(name)


def _load_claims(
    references: Sequence[ClaimReference | None], user_paths: dict[str, str]
) -> list[Claim | None]:
    """Return the claim of each of `references`, or None where it differs from the parent's.

    A reference that is None gives None.
    """
    # One module may add checks to the claims of another, so all are loaded first.
    modules = {
        reference.module_name: _load_module(reference.module_name, user_paths)
        for reference in references
        if reference is not None
    }
    claims_by_reference = {
        ClaimReference(name, claim.id, len(list_tasks(claim))): claim
        for name, module in modules.items()
        for claim in list_module_claims(module)
    }
    return [claims_by_reference.get(reference) if reference else None for reference in references]


def _serve_tasks(
    connection: Connection,
    parent_pid: int,
    load_job: Callable[[], tuple[Sequence[Claim | None], Setting]],
) -> NoReturn:
    """Run each task that arrives on `connection`, with the claims and setting of `load_job`.

    The reply is the task's result, or None if its claim is None. The process ignores Ctrl-C, and
    exits when the connection closes, on an uncaught exception, or when its parent `parent_pid`
    ends.
    """
    try:
        # The parent receives Ctrl-C too, and stops its workers.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)
        threading.Thread(target=_exit_with_parent, args=(parent_pid,), daemon=True).start()
        claims, setting = load_job()
        gc.freeze()  # A collection would copy every page that a fork shares with its parent.
        gc.set_threshold(GC_THRESHOLD)
        while True:
            claim_index, task_index = connection.recv()
            claim = claims[claim_index]
            result = claim and run_task(claim, list_tasks(claim)[task_index], setting)
            _flush_streams()
            connection.send(result)
    except EOFError, ConnectionError:
        pass
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _exit_with_parent(parent_pid: int) -> None:
    """End this process once the process `parent_pid` is no longer its parent."""
    while os.getppid() == parent_pid:
        time.sleep(PARENT_POLL_SECONDS)
    os._exit(1)


def _flush_streams() -> None:
    """Flush standard output and standard error, if they are open."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(AttributeError, OSError, ValueError):
            stream.flush()
