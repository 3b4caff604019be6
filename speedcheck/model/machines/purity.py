"""Enforcement of the assumption behind every search: that `step` is a function of the state.

A search steps states in its own order, reuses the results, and drops a run whose state repeats.
docs/internals/branch-and-bound.md has the argument that the checks here make that sound.
"""

import sys
from collections.abc import Callable, Hashable, Mapping
from types import FrameType
from typing import Any

from speedcheck.model.errors import InputError
from speedcheck.model.machines.machine import Machine, Read, Step, validate_machine
lazy from speedcheck.model.machines.dependencies import MachineDependencies
lazy from speedcheck.model.machines.state_keys import StateKeys

_ENTROPY_FUNCTIONS = frozenset(
    {"urandom", "getrandom", "getpid", "times", "datetime.now", "datetime.utcnow", "date.today"}
)


def is_builtin_machine(machine: Any) -> bool:
    """Return True if speedcheck defines the methods of `machine` and of each machine inside it."""
    if not type(machine).__module__.startswith("speedcheck."):
        return False
    if "start" in vars(machine) or "step" in vars(machine):
        return False
    for attribute in vars(machine).values():
        members = attribute.values() if isinstance(attribute, Mapping) else (attribute,)
        for member in members:
            if hasattr(member, "step") and not is_builtin_machine(member):
                return False
    return True


def guard_machine(machine: Machine) -> Machine:
    """Return `machine` if it is built in or guarded, and otherwise a `GuardedMachine` of it."""
    validate_machine(machine)
    if isinstance(machine, GuardedMachine) or is_builtin_machine(machine):
        return machine
    return GuardedMachine(machine)


class GuardedMachine:
    """A wrapper of a user's `machine` that raises `InputError` from a call that is not pure."""

    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._dependencies = MachineDependencies(machine)
        self._state_keys = StateKeys(self._dependencies.objects)
        self._entropy_source: str | None = None

    def __reduce__(self) -> tuple[type, tuple[Machine]]:
        """Return a reduction to the machine alone, since each process has its own dependencies."""
        return GuardedMachine, (self.machine,)

    def start(self) -> Any:
        """Return the machine's initial state. Raise `InputError` if the call is not pure."""
        return self._call_method("start", self.machine.start)

    def step(self, state: Any, /) -> Step | Read:
        """Return the machine's event in `state`. Raise `InputError` if the call is not pure."""
        return self.step_with_key(state, self.compute_key(state))

    def step_with_key(self, state: Any, key: Hashable) -> Step | Read:
        """Return the machine's event in `state`, for which `compute_key` has returned `key`.

        It raises `InputError` if the call reads entropy, or changes `state` or a dependency.
        """
        dependencies = self._dependencies
        if dependencies.may_read_entropy:
            event = self._call_method("step", self.machine.step, state)
        else:
            event = self.machine.step(state)
            if dependencies.may_have_changed():
                self._validate_call("step", self.machine.step, state)
        if key is not state:
            self._validate_state(state, key)
        return event

    def compute_key(self, state: Any) -> Hashable:
        """Return the key of `state`, as `StateKeys` defines it, or raise `InputError`."""
        try:
            key: Hashable = self._state_keys.compute_key(state)
        except TypeError as error:
            raise InputError(
                f"a state of the machine {type(self.machine).__name__} cannot be checked for "
                f"mutation: {error}. Build states from numbers, strings, containers and dataclasses"
            ) from error
        return key

    def is_same_state(self, first_state: Any, second_state: Any, key: Hashable) -> bool:
        """Return True if two states are indistinguishable, given that their keys are equal.

        Args:
            first_state: A state.
            second_state: A state whose key equals `key`.
            key: The key of `first_state`.
        """
        return self._state_keys.is_same_state(first_state, second_state, key)

    def _validate_dependencies(self, method_name: str) -> None:
        """Raise `InputError`, naming `method_name`, if a watched dependency has changed."""
        changed_name = self._dependencies.find_change()
        if changed_name is not None:
            raise self._make_error(
                f"{method_name} changes `{changed_name}`, which is outside its state. Keep all "
                "that changes in the state that step returns, use functools.cache for a cache and "
                ".get() on a defaultdict, and take random bits from the input, with Read"
            )

    def _validate_state(self, state: Any, key: Hashable) -> None:
        """Raise `InputError` if the mutable `state` has changed since it had `key`."""
        if self.compute_key(state) != key:
            raise self._make_error(
                f"step mutates its state, a {type(state).__name__}. Return a changed copy instead"
            )

    def _make_error(self, cause: str) -> InputError:
        """Return the error that rejects the machine for `cause`."""
        return InputError(f"the machine {type(self.machine).__name__} is not pure: {cause}")

    def _call_method[T](self, name: str, method: Callable[..., T], *arguments: Any) -> T:
        """Return `method(*arguments)`, which `_validate_call` may call a second time.

        It raises `InputError`, naming the method `name`, on randomness or a changed dependency.
        """
        if self._dependencies.may_read_entropy:
            previous_profiler = sys.getprofile()
            sys.setprofile(self._record_entropy_source)
            try:
                result = method(*arguments)
            finally:
                sys.setprofile(previous_profiler)
            if self._entropy_source is not None:
                raise self._make_error(
                    f"{name} calls {self._entropy_source}, so it is not deterministic. "
                    "Take random bits from the input, with Read"
                )
        else:
            result = method(*arguments)
        self._validate_call(name, method, *arguments)
        return result

    def _validate_call(self, name: str, method: Callable[..., Any], *arguments: Any) -> None:
        """Raise `InputError` if the completed call `method(*arguments)` changed a dependency.

        A call that added a mutable result to a `functools` cache is repeated.
        """
        self._validate_dependencies(name)
        if self._dependencies.watch_cached_results():
            # The call may have mutated the result that it cached. A second call would do so again.
            method(*arguments)
            self._validate_dependencies(name)

    def _record_entropy_source(self, frame: FrameType, event: str, function: Any) -> None:
        """Set `_entropy_source` if the profiler `event` calls a clock or an entropy source.

        `getpid` and a `Random` without a seed count as entropy sources.
        """
        match event:
            case "c_call":
                is_clock = function.__module__ == "time" and function.__name__ != "sleep"
                if is_clock or function.__qualname__ in _ENTROPY_FUNCTIONS:
                    self._entropy_source = f"{function.__qualname__}()"
            case "call" if frame.f_code.co_qualname == "Random.seed":
                seed = frame.f_locals.get("a")
                if seed is None:
                    self._entropy_source = "Random() without a seed"
