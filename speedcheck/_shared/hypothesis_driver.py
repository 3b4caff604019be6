"""Hypothesis as a seeded, repeatable search that leaves no files.

Hypothesis has no public setting for three of its behaviours, so this module, and no other, patches
its private names. pyproject.toml bounds its version, and a test checks that the names exist.

- It draws constants from the source of whichever local modules are imported, so a seed would give
  different cases in different processes.
- Its garbage collector callback discards a `KeyboardInterrupt` that is raised inside it.
- Its first test scans the whole heap for references to its own random generator, which takes
  longer than most searches, and warns if the heap is frozen. It skips that scan on PyPy.
"""

import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import hypothesis
from hypothesis import HealthCheck, Phase, configuration
from hypothesis.errors import Flaky
from hypothesis.internal import entropy
from hypothesis.internal.conjecture import junkdrawer, providers
from hypothesis.internal.constants_ast import Constants
from hypothesis.strategies import SearchStrategy

# The patches are process-wide, but they change the draws only where this is True.
_is_searching = ContextVar("is_searching", default=False)
# The first search to start applies the patches, and the last one to end removes them.
_patch_lock = threading.Lock()
_patch_stack = ExitStack()
_active_search_count = 0


class _CaseFailed(Exception):
    """Raised to make Hypothesis shrink a failing case."""


class _SearchFinished(BaseException):
    """Raised to stop Hypothesis immediately, without its replay and failure report."""


def find_counterexample[T](
    cases: SearchStrategy[T],
    is_counterexample: Callable[[T], bool],
    *,
    max_examples: int,
    seed: int,
    shrink: bool = True,
) -> T | None:
    """Return a case for which `is_counterexample` is true, or None if none is found.

    The function is thread-safe.

    Args:
        cases: The strategy that generates the cases.
        is_counterexample: The predicate. If it is not deterministic, a case that failed once is
            returned, so the caller must replay the result.
        max_examples: The maximum number of cases to generate.
        seed: The seed, which determines the cases.
        shrink: Whether to simplify the failing case.

    Raises:
        BaseException: The first exception from `is_counterexample`, which is not called again.
    """
    failing_cases: list[T] = []
    errors: list[BaseException] = []

    @hypothesis.seed(seed)
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=max_examples,
        phases=[Phase.generate, Phase.shrink],
        database=None,
        deadline=None,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(cases)
    def check_case(case: T) -> None:
        """If `is_counterexample(case)` is true or raises, record that and raise to Hypothesis."""
        try:
            has_failed = is_counterexample(case)
        except (Exception, SystemExit) as error:
            errors.append(error)
            raise _SearchFinished from None
        if has_failed:
            failing_cases.append(case)
            raise _CaseFailed if shrink else _SearchFinished

    with _isolate_search(), suppress(_CaseFailed, _SearchFinished, Flaky):
        check_case()
    if errors:
        raise errors[0]
    return failing_cases[-1] if failing_cases else None


@contextmanager
def _isolate_search() -> Iterator[None]:
    """Keep the patches applied during the `with` block, and enable them on this thread."""
    global _active_search_count
    with _patch_lock:
        if _active_search_count == 0:
            _apply_patches(_patch_stack)
        _active_search_count += 1
    try:
        with _is_searching.set(True):
            yield
    finally:
        with _patch_lock:
            _active_search_count -= 1
            if _active_search_count == 0:
                _patch_stack.close()


def _apply_patches(stack: ExitStack) -> None:
    """Patch Hypothesis, and register on `stack` the callbacks that restore it.

    Its home directory is also set to a temporary one, which a callback deletes.
    """

    def replace_attribute(module: Any, name: str, value: Any) -> None:
        stack.callback(setattr, module, name, getattr(module, name))
        setattr(module, name, value)

    get_constants = providers._get_local_constants
    get_cache_key = providers.choice_constraints_key  # type: ignore[attr-defined]
    no_constants = Constants()
    replace_attribute(
        providers,
        "_get_local_constants",
        lambda: no_constants if _is_searching.get() else get_constants(),
    )
    # The cache of constants is shared with other Hypothesis tests, so searches get their own keys.
    replace_attribute(
        providers,
        "choice_constraints_key",
        lambda *arguments: (_is_searching.get(), get_cache_key(*arguments)),
    )
    replace_attribute(junkdrawer, "_gc_initialized", True)
    replace_attribute(entropy, "PYPY", True)
    home_directory = configuration.storage_directory(intent_to_write=False).home_directory
    stack.callback(configuration.set_hypothesis_home_dir, home_directory)
    # The directory is not created unless Hypothesis writes to it, so a killed worker leaves none.
    temporary_directory = Path(tempfile.gettempdir(), f"speedcheck-{secrets.token_hex(16)}")
    stack.callback(shutil.rmtree, temporary_directory, ignore_errors=True)
    configuration.set_hypothesis_home_dir(temporary_directory)
