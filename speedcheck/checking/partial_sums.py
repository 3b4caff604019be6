"""Detection of checks that depend on a partial sum of a prior.

The model notifies an observer whenever it evaluates a prior on an unfinished FAST. That covers a
check that makes the call itself. The result is a plain rational, though, which the user's code can
store and a later check can read. So this module also records where one may have been stored:

- After a check that evaluated a partial sum, each container that changed during it is tainted.
- After an evaluation outside any check, each user's function and top-level statement that was
  running is a source. The rationals that such a function stores are tainted, and so is each global
  variable that depends on such a statement.

A check that can reach tainted data depends on a partial sum. The analysis errs on that side.
"""

import dis
import sys
import threading
import traceback
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from itertools import takewhile
from numbers import Integral, Number
from pathlib import Path
from types import CellType, CodeType, FrameType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from speedcheck.checking.dataflow import TopLevel, TopLevelStatement
from speedcheck.checking.reachability import (
    SELF_REPORTING_TYPES,
    GlobalVariable,
    Opaque,
    get_identity,
    is_from_speedcheck,
    is_user_file,
    is_user_module,
    iterate_code_objects,
    iterate_reachable,
    list_contents,
)
from speedcheck.model.interval import Interval
from speedcheck.model.partial_sums import (
    has_unobserved_partial_sums,
    observe_partial_sums,
    set_default_observer,
    suppress_partial_sum_notifications,
)

#: Appended to the scope of a check that declares `partial_sums=True`.
PARTIAL_SUM_NOTE = "a prior after finitely many phases is its partial sum"

_ADVICE = (
    "A partial sum is only a lower bound on the prior: use .bounds(x), "
    "or declare partial_sums=True if the check is about partial sums"
)
_TEST_RUNNER_MODULES = ("_pytest.", "unittest.case")
_LRU_CACHE_TYPE: Any = type(cache(len))


class DefinitionSite(Opaque):
    """The user's code that is running while the frame `caller` defines a check."""

    def __init__(self, caller: FrameType) -> None:
        frames = _list_user_frames(caller)
        self.is_user_code = is_user_file(caller.f_code.co_filename)
        # The code that imports a module passes no value to it.
        self.codes = [frame.f_code for frame in takewhile(_is_function_frame, frames)]
        self.top_level_line = None
        if len(frames) > len(self.codes):
            frame = frames[len(self.codes)]
            self.top_level_line = (frame.f_globals, frame.f_code, frame.f_lineno)
        # The line of a call is its first, so a later line that has already run is an argument.
        source = _code_sources.get(id(caller.f_code))
        self.argument_source = None
        if source is not None and source.line >= caller.f_lineno:
            self.argument_source = source.location


@dataclass(frozen=True)
class _CodeSource:
    """A function that evaluated a partial sum outside a check, last on `line`."""

    code: CodeType
    line: int

    @property
    def location(self) -> str:
        """The file and line, for a message."""
        return _format_location(self.code, self.line)


@dataclass
class _ModuleSource:
    """A module or notebook whose top level evaluated a partial sum.

    Attributes:
        top_level: Its statements.
        location: Where the first evaluation was.
        earlier_globals: Its globals before that.
        statement_locations: The location of the evaluation in each statement that made one.
        untraced_globals: Its globals when this module was imported, if an evaluation preceded that.
    """

    top_level: TopLevel
    location: str
    earlier_globals: dict[str, Any]
    statement_locations: dict[TopLevelStatement, str] = field(default_factory=dict)
    untraced_globals: dict[str, Any] = field(default_factory=dict)


# The lock guards these five collections. Each entry keeps alive the object whose id is its key.
_lock = threading.RLock()
_code_sources: dict[int, _CodeSource] = {}
_module_sources: dict[int, _ModuleSource] = {}
_recorded_positions: dict[tuple[int, int], CodeType] = {}
_tainted_containers: dict[object, Any] = {}
_active_monitors: list[PartialSumMonitor] = []


class PartialSumMonitor:
    """The record of whether one check depends on a partial sum. See `monitor_partial_sums`."""

    def __init__(
        self, roots: Sequence[Any], site: DefinitionSite | None, is_declared: bool
    ) -> None:
        self._roots = roots
        self._site = site
        self._is_declared = is_declared
        self._phases: int | None = None
        self._evaluation_location = "it"
        self._nodes: list[Any] = []
        self._initial_contents: list[list[Any]] = []

    def find_violation(self) -> str | None:
        """Return why the check is undecided, or None if it is declared or uses no partial sum.

        Before it searches for stored values, it taints the containers that running checks changed.
        """
        if self._is_declared:
            return None
        if self._phases is not None:
            return (
                f"{self._evaluation_location} evaluates a prior after only {self._phases} phases "
                f"of FAST. {_ADVICE}"
            )
        with _lock:
            _taint_changed_containers()
            if any(get_identity(node) in _tainted_containers for node in self._nodes):
                return f"it reads data in which another check stored a partial sum. {_ADVICE}"
            location = self._find_source_location()
        if location is not None:
            return (
                f"it reads a stored value, which may come from the prior that {location} "
                f"evaluates on an unfinished FAST. {_ADVICE}"
            )
        return None

    def record_evaluation(self, phases: int) -> None:
        """Record `phases` and the user's current line, unless an evaluation is already recorded."""
        if self._phases is not None:
            return
        self._phases = phases
        frames = _list_user_frames(sys._getframe())
        if frames:
            self._evaluation_location = _format_location(frames[0].f_code, frames[0].f_lineno)

    def take_snapshot(self) -> None:
        """Record the objects that the check can reach, and their contents.

        For an undeclared check, first update the tainted containers and empty the reachable tainted
        caches.
        """
        if not self._is_declared:
            _taint_changed_containers()
            for node in self._list_nodes():
                if type(node) is _LRU_CACHE_TYPE and _is_tainted_cache(node):
                    # The check then repeats each call, and is observed if it is a partial sum.
                    node.cache_clear()
                    _tainted_containers.pop(id(node), None)
        self._nodes = self._list_nodes()
        self._initial_contents = [list_contents(node) for node in self._nodes]

    def iterate_changed_containers(self) -> Iterator[Any]:
        """Yield each container in which this check may have stored a partial sum."""
        if not self._is_declared and self._phases is None:
            return
        for node, initial_contents in zip(self._nodes, self._initial_contents, strict=True):
            initial_ids = set(map(id, initial_contents))
            if _is_mutable(node) and any(
                id(item) not in initial_ids and not isinstance(item, SELF_REPORTING_TYPES)
                for item in list_contents(node)
            ):
                yield node

    def may_run_code(self, codes: Sequence[CodeType]) -> bool:
        """Return whether the check may have started a call stack with the user's `codes`.

        That requires the outermost one to be reachable. If `codes` is empty, any check that reaches
        an object may have.
        """
        if not codes:
            return bool(self._nodes)
        reachable_ids = {
            id(code)
            for node in self._nodes
            if type(node) is FunctionType
            for code in iterate_code_objects(node.__code__)
        }
        # A helper that is shared with an unrelated thread does not count: the entry point must.
        return id(codes[-1]) in reachable_ids

    def _list_nodes(self) -> list[Any]:
        """Return the user's objects that the check can reach."""
        return list(iterate_reachable(self._roots, enter_library_objects=False))

    def _find_source_location(self) -> str | None:
        """Return the location of an evaluation outside a check that this one may read, or None."""
        if not self._nodes or not (_code_sources or _module_sources):
            return None
        for node in self._nodes:
            if type(node) is FunctionType:
                code_source = _code_sources.get(id(node.__code__))
                if code_source and _contains_mutable_fraction([node], follow_globals=True):
                    return code_source.location
        search = _SourceSearch()
        site = self._site
        if site is not None:
            if site.argument_source is not None:
                return site.argument_source
            sources = [_code_sources[id(code)] for code in site.codes if id(code) in _code_sources]
            if sources and (
                _contains_fraction(self._roots) or _has_local_data(self._nodes, sources)
            ):
                return sources[0].location
            if not sources and site.top_level_line is not None:
                search.add_line(*site.top_level_line)
        return search.find_location(self._nodes)


class _SourceSearch:
    """A backward search, from the globals that a check reads, for a statement that is a source."""

    def __init__(self) -> None:
        self._top_levels = {key: source.top_level for key, source in _module_sources.items()}
        self._pending_statements: list[tuple[TopLevelStatement, dict[str, Any]]] = []
        self._visited_keys: set[object] = set()

    def add_line(self, namespace: dict[str, Any], code: CodeType, line: int) -> None:
        """Queue the statements on `line` of `code`, which ran in `namespace`, for the search."""
        statements = self._get_or_create_top_level(namespace).add_code(code, line)
        self._pending_statements += [(statement, namespace) for statement in statements]

    def find_location(self, nodes: Iterable[Any]) -> str | None:
        """Locate a source that `nodes` or a queued statement depends on, or return None."""
        if not _module_sources:
            return None
        location = self._visit_variables(nodes)
        while location is None and self._pending_statements:
            statement, namespace = self._pending_statements.pop()
            source = _module_sources.get(id(namespace))
            if source is not None and statement in source.statement_locations:
                return source.statement_locations[statement]
            if (statement, id(namespace)) not in self._visited_keys:
                self._visited_keys.add((statement, id(namespace)))
                function = FunctionType(statement.code, namespace)
                inputs = iterate_reachable([function], enter_library_objects=False)
                location = self._visit_variables(inputs)
        return location

    def _get_or_create_top_level(self, namespace: dict[str, Any]) -> TopLevel:
        """Return the cached `TopLevel` for the globals `namespace`, creating it if needed."""
        if id(namespace) not in self._top_levels:
            self._top_levels[id(namespace)] = TopLevel(namespace)
        return self._top_levels[id(namespace)]

    def _visit_variables(self, nodes: Iterable[Any]) -> str | None:
        """Queue the writers of each variable in `nodes`.

        A variable is skipped if it was visited, or if its value is None, a module, a definition of
        speedcheck or an instance of `SELF_REPORTING_TYPES`.

        Returns:
            The location of a source whose untraced code may have written one, or None.
        """
        for node in nodes:
            if not isinstance(node, GlobalVariable) or get_identity(node) in self._visited_keys:
                continue
            self._visited_keys.add(get_identity(node))
            value = node.value
            is_code = isinstance(value, ModuleType) or is_from_speedcheck(value)
            if value is None or is_code or isinstance(value, SELF_REPORTING_TYPES):
                continue
            owners = [self._get_or_create_top_level(node.namespace)]
            if not owners[0].list_writers(node.name):
                # `import *` gives a variable the writers that it has in its own module.
                owners += [
                    source.top_level
                    for source in _module_sources.values()
                    if source.top_level.namespace.get(node.name) is value
                ]
            for owner in owners:
                writers = owner.list_writers(node.name)
                self._pending_statements += [(statement, owner.namespace) for statement in writers]
                source = _module_sources.get(id(owner.namespace))
                if source is not None and _is_untraced_variable(node, source, writers):
                    return source.location
        return None


@contextmanager
def monitor_partial_sums(
    roots: Sequence[Any], site: DefinitionSite | None, *, is_declared: bool
) -> Iterator[PartialSumMonitor]:
    """Yield a monitor for the check that runs inside the `with` block.

    On exit, each container in which a running check may have stored a partial sum is tainted.

    Args:
        roots: The check's statement and routes, from which stored values are searched.
        site: Where the check was defined.
        is_declared: Whether the check declares `partial_sums=True`.
    """
    monitor = PartialSumMonitor(roots, site, is_declared)
    with _lock:
        monitor.take_snapshot()
        _active_monitors.append(monitor)
    try:
        if is_declared:
            with suppress_partial_sum_notifications():
                yield monitor
        else:
            with observe_partial_sums(monitor.record_evaluation):
                yield monitor
    finally:
        with _lock:
            _taint_changed_containers()
            _active_monitors.remove(monitor)


def _record_unmonitored_evaluation(phases: int) -> None:
    """Record a partial sum after `phases` phases, on a thread that is not running a check.

    Each running frame of the user's becomes a source, and each active monitor whose check may have
    started this call stack is notified.
    """
    frames = _list_user_frames(sys._getframe())
    with _lock:
        for frame in frames:
            if _is_function_frame(frame):
                _code_sources[id(frame.f_code)] = _CodeSource(frame.f_code, frame.f_lineno)
            else:
                _record_top_level_source(frame)
        for monitor in _active_monitors:
            if monitor.may_run_code([frame.f_code for frame in frames]):
                monitor.record_evaluation(phases)


def _record_top_level_source(frame: FrameType) -> None:
    """Record the module of the top-level `frame`, and its current statement, as sources.

    If that statement is an import, only the module is recorded.
    """
    position = (id(frame.f_code), frame.f_lineno)
    if position in _recorded_positions:
        return
    _recorded_positions[position] = frame.f_code
    namespace = frame.f_globals
    location = _format_location(frame.f_code, frame.f_lineno)
    if id(namespace) not in _module_sources:
        source = _ModuleSource(TopLevel(namespace), location, dict(namespace))
        _module_sources[id(namespace)] = source
    source = _module_sources[id(namespace)]
    if frame.f_code.co_code[frame.f_lasti] == dis.opmap["IMPORT_NAME"]:
        return  # Each imported name is traced to its own statement in the other module.
    for statement in source.top_level.add_code(frame.f_code, frame.f_lineno):
        source.statement_locations[statement] = location


def _format_location(code: CodeType, line: int) -> str:
    """Return the file of `code`, and `line`, for a message."""
    return f"{Path(code.co_filename).name}, line {line}"


def _record_evaluations_before_import() -> None:
    """Record each user's module that uses the model as a source: any may hold a partial sum."""
    for module in list(sys.modules.values()):
        if is_user_module(module) and any(map(is_from_speedcheck, vars(module).values())):
            namespace = vars(module)
            location = Path(namespace.get("__file__") or module.__name__).name
            _module_sources[id(namespace)] = _ModuleSource(
                TopLevel(namespace), location, {}, untraced_globals=dict(namespace)
            )


def _list_user_frames(innermost_frame: FrameType) -> list[FrameType]:
    """Return the user's frames, from `innermost_frame` outwards, up to a test runner.

    The script that started the runner exchanges no value with the tests.
    """
    frames = []
    for frame, _ in traceback.walk_stack(innermost_frame):
        if str(frame.f_globals.get("__name__")).startswith(_TEST_RUNNER_MODULES):
            break
        if is_user_file(frame.f_code.co_filename):
            frames.append(frame)
    return frames


def _is_function_frame(frame: FrameType) -> bool:
    """Return whether `frame` runs anything but the top level of a module or a notebook cell."""
    return frame.f_code.co_name != "<module>"


def _taint_changed_containers() -> None:
    """Taint each container in which a running check may have stored a partial sum."""
    for monitor in _active_monitors:
        for node in monitor.iterate_changed_containers():
            _tainted_containers[get_identity(node)] = node


def _is_tainted_cache(wrapper: Any) -> bool:
    """Return whether the `functools.cache` function `wrapper` may hold a partial sum."""
    if id(wrapper) in _tainted_containers:
        return True
    code = getattr(wrapper.__wrapped__, "__code__", None)
    is_user_function = code is not None and is_user_file(code.co_filename)
    # A cache around a model object, as in `cache(SKt(found))`, has no frame to be recorded by.
    if is_user_function:
        return id(code) in _code_sources
    return code is None and bool(_code_sources or _module_sources)


def _is_untraced_variable(
    variable: GlobalVariable, source: _ModuleSource, writers: Sequence[TopLevelStatement]
) -> bool:
    """Return whether code that was not traced may have stored a partial sum in `variable`.

    Such code ran before this module was imported, or is a notebook cell that neither evaluated a
    partial sum nor defined a check. `writers` are the known statements that write `variable`.
    """
    value = variable.value
    if source.untraced_globals.get(variable.name) is not value:
        is_result_stored = bool(source.untraced_globals) or any(
            statement.assigned_names or source.top_level.list_mutated_names(statement)
            for statement in source.statement_locations
        )
        if writers or not is_result_stored:
            return False
        if source.earlier_globals.get(variable.name) is value:
            return _contains_mutable_fraction([value], follow_globals=False)
    return isinstance(value, Number) or _contains_fraction([value])


def _has_local_data(nodes: Iterable[Any], sources: Iterable[_CodeSource]) -> bool:
    """Return whether a function among `nodes` closes over data of a function in `sources`."""
    nested_ids = {id(code) for source in sources for code in iterate_code_objects(source.code)}
    return any(
        not (callable(value) or isinstance(value, (ModuleType, *SELF_REPORTING_TYPES)))
        for node in nodes
        if type(node) is FunctionType and id(node.__code__) in nested_ids
        for cell in node.__closure__ or ()
        for value in list_contents(cell)
    )


def _contains_fraction(roots: Iterable[Any]) -> bool:
    """Return whether `roots` store an interval, or a number whose type is not an integer type.

    A root that is a module, class or function of speedcheck is ignored.
    """
    data = (root for root in roots if not is_from_speedcheck(root))
    return any(
        isinstance(node, Number | Interval) and not isinstance(node, Integral)
        for node in iterate_reachable(data, follow_globals=False)
    )


def _contains_mutable_fraction(roots: Iterable[Any], *, follow_globals: bool) -> bool:
    """Return whether `roots` reach a mutable container that holds an interval or a fraction.

    With `follow_globals`, a user's function also reaches the globals that it names. A global
    variable is not itself counted as a container.
    """
    nodes = iterate_reachable(roots, follow_globals=follow_globals, enter_library_objects=False)
    return _contains_fraction(
        node for node in nodes if _is_mutable(node) and not isinstance(node, GlobalVariable)
    )


def _is_mutable(node: Any) -> bool:
    """Return whether `node` is treated as a container that can store a new value.

    Those are global variables, cells, caches, simple namespaces, dicts, lists, sets, deques, and
    the user's classes and their instances.
    """
    node_type = type(node)
    if node_type in (GlobalVariable, CellType, _LRU_CACHE_TYPE, SimpleNamespace):
        return True
    if issubclass(node_type, dict | list | set | deque):
        return True
    owner = node if issubclass(node_type, type) else node_type
    return is_user_module(sys.modules.get(owner.__module__))


set_default_observer(_record_unmonitored_evaluation)
if has_unobserved_partial_sums():
    _record_evaluations_before_import()
