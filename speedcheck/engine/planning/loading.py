"""Loading of numpy and of the compiled kernels, which small problems never need.

Code counts towards the memory of the process only, and never towards the time limit.
"""

import sys
from collections.abc import Callable
from importlib import import_module

lazy from numba.core import event

from speedcheck.engine.planning.budget import Budget, Exhausted
from speedcheck.engine.planning.interrupts import defer_interrupts

#: The memory that each library adds to a process, including its first use.
NUMPY_MEGABYTES = 20
NUMBA_MEGABYTES = 115
#: The memory that loading one module of cached kernels adds, and that compiling one kernel adds.
CACHED_KERNEL_MEGABYTES = 15
COMPILATION_MEGABYTES = 60

#: Takes the name of a module, and a function that raises a deferred `KeyboardInterrupt`.
type _Loader = Callable[[str, Callable[[], None]], object]

_loaded_modules: set[str] = set()


def load_numpy(budget: Budget) -> bool:
    """Import the modules that use numpy. Return False if `budget` has too little memory."""
    return _load_once(
        "batched_search", lambda name, _: import_module(name), NUMPY_MEGABYTES, budget
    )


def load_kernels(module_name: str, budget: Budget, reserved_megabytes: float = 0) -> bool:
    """Load the compiled kernels of the planning module `module_name`, and return True.

    It loads numpy first. Return False if `budget` measures the process, and loading would leave
    less than `reserved_megabytes` or a compilation does not fit.
    """

    def load_module(name: str, raise_pending_interrupt: Callable[[], None]) -> None:
        """Call `load_kernels` of the module `name`, with checks before each compilation."""
        listener = _create_compilation_listener(budget, raise_pending_interrupt)
        with event.install_listener("numba:compile", listener):
            import_module(name).load_kernels()

    megabytes: float = CACHED_KERNEL_MEGABYTES if "numba" in sys.modules else NUMBA_MEGABYTES
    megabytes += reserved_megabytes
    return load_numpy(budget) and _load_once(module_name, load_module, megabytes, budget)


def load_pruning(budget: Budget, reserved_megabytes: float = 0) -> None:
    """Load the pruning kernels, or set `budget.excludes_kernels` so that numpy prunes instead.

    They are excluded if loading them would leave less than `reserved_megabytes` of memory.
    """
    if not budget.excludes_kernels:
        budget.excludes_kernels = not load_kernels("pruned_backup", budget, reserved_megabytes)


def is_loaded(module_name: str) -> bool:
    """Return True if `load_numpy` or `load_kernels` has loaded the module `module_name`."""
    return module_name in _loaded_modules


def _load_once(
    module_name: str, loader: _Loader, required_megabytes: float, budget: Budget
) -> bool:
    """Call `loader` for `module_name` unless it is loaded; return True if it is loaded afterwards.

    The result is False if `budget` measures the process and has less than `required_megabytes`, or
    is exhausted in `loader`. Loading defers interrupts, and is excluded from the time limit.
    """
    if not is_loaded(module_name):
        try:
            with budget.exclude_time(), defer_interrupts() as raise_pending_interrupt:
                budget.check_process_memory(required_megabytes)
                loader(f"{__package__}.{module_name}", raise_pending_interrupt)
                _loaded_modules.add(module_name)
        except Exhausted:
            return False
    return True


def _create_compilation_listener(
    budget: Budget, raise_pending_interrupt: Callable[[], None]
) -> object:
    """Return a numba event listener that runs two checks before each compilation.

    It calls `raise_pending_interrupt`, and raises `Exhausted` if `budget` has too little memory.
    """

    class CompilationListener(event.Listener):  # type: ignore[misc]
        def on_start(self, compile_event: object) -> None:
            """Raise a pending interrupt, or `Exhausted` if compilation cannot fit in memory."""
            raise_pending_interrupt()
            budget.check_process_memory(COMPILATION_MEGABYTES)

        def on_end(self, compile_event: object) -> None:
            """Do nothing. numba requires this method."""

    return CompilationListener()
