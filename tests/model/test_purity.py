"""Snapshots, state keys and dependencies, on which the rejection of impure machines rests."""

import functools
import io
import logging
import math
import pickle
import queue
import random
import sys
import threading
import time
from collections import OrderedDict, defaultdict, deque
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum, IntEnum
from types import CellType, MappingProxyType, ModuleType, SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest

from speedcheck.model import BitTape, Dispatch, InputError, Step, WithActions
from speedcheck.model.machines import state_keys
from speedcheck.model.machines.dependencies import MachineDependencies
from speedcheck.model.machines.hidden_state import (
    MAX_WATCHED_CACHE_ENTRIES,
    CacheScanner,
    make_state_reader,
)
from speedcheck.model.machines.purity import (
    GuardedMachine,
    guard_machine,
    is_builtin_machine,
)
from speedcheck.model.machines.snapshots import take_snapshot
from speedcheck.model.machines.state_keys import StateKeys


class Colour(Enum):
    RED = 0
    BLUE = 1


class Level(IntEnum):
    LOW = 0


class Pair(NamedTuple):
    first_value: object
    second_value: object


class TupleWithAttributes(tuple):
    pass


class AlwaysEqualTuple(tuple):
    __slots__ = ()
    __hash__ = None

    def __eq__(self, other):
        return True


@dataclass(frozen=True)
class FrozenBox:
    value: object


@dataclass(slots=True)
class SlottedBox:
    value: object


class CallbackMachine:
    """A machine whose `step` calls `callback(state)` and stays in the state."""

    def __init__(self, callback):
        self.callback = callback

    def start(self):
        """Return the initial state, 0."""
        return 0

    def step(self, state):
        """Call `callback(state)`, and return a silent step to `state`."""
        self.callback(state)
        return Step(state)


def make_closure(value):
    """Return a function that returns `value` from a closure cell."""
    return lambda: value


def make_default_reader(value):
    """Return a function that returns `value` from a default argument."""
    return lambda default=value: default


def make_tuple_with_attribute(value):
    """Return an empty tuple whose attribute `value` is `value`."""
    result = TupleWithAttributes()
    result.value = value
    return result


@pytest.mark.parametrize(
    "wrap_value",
    [
        lambda value: value,
        lambda value: (value,),
        lambda value: [[], value],
        lambda value: {"key": value},
        lambda value: {value: 0},
        lambda value: {value},
        lambda value: deque([value]),
        lambda value: deque(maxlen=value),
        lambda value: OrderedDict(key=value),
        lambda value: frozendict(key=value),
        lambda value: MappingProxyType({"key": value}),
        lambda value: defaultdict(make_closure(value)),
        lambda value: bytearray([value]),
        lambda value: np.array([value]),
        lambda value: SimpleNamespace(value=value),
        lambda value: functools.partial(int, value),
        lambda value: [value].copy,
        lambda value: FrozenBox(value).__repr__,
        float,
        Colour,
        CellType,
        FrozenBox,
        SlottedBox,
        make_closure,
        make_default_reader,
        make_tuple_with_attribute,
    ],
)
def test_snapshots_are_equal_only_for_equal_data(wrap_value):
    assert take_snapshot(wrap_value(0)) == take_snapshot(wrap_value(0))
    assert take_snapshot(wrap_value(0)) != take_snapshot(wrap_value(1))


@pytest.mark.parametrize(
    ("first_value", "second_value"),
    [
        ([1], [True]),
        ([1, []], [True, []]),
        ([0.0], [-0.0]),
        ([0], (0,)),
        (Pair(0, 1), (0, 1)),
        ([[0], []], [[], [0]]),
        ({0: 0, 1: 1}, {1: 1, 0: 0}),
        ([[]] * 2, [[], []]),
        (CellType(), CellType(None)),
    ],
)
def test_snapshots_distinguish_type_order_and_aliasing(first_value, second_value):
    assert take_snapshot(first_value) != take_snapshot(second_value)


def test_snapshot_describes_a_constant_by_identity():
    constant = [0]
    snapshot = take_snapshot([constant], {id(constant)})
    assert take_snapshot([[0]], {id(constant)}) != snapshot
    constant.append(1)
    assert take_snapshot([constant], {id(constant)}) == snapshot


def test_snapshot_of_a_cyclic_list_is_finite():
    first_value, second_value = [], []
    first_value.append(first_value)
    second_value.append(second_value)
    assert take_snapshot(first_value) == take_snapshot(second_value)


@pytest.mark.parametrize(
    "state",
    [0, 0.5, "a", Colour.RED, (Level.LOW,), Pair(0, (1, (2,))), (frozenset({(0,)}),), (0,) * 99],
)
def test_scalar_or_immutable_collection_is_its_own_key(state):
    keys = StateKeys()
    assert keys.compute_key(state) is state
    assert keys.compute_key(state) is state  # The second call uses the caches.


@pytest.mark.parametrize(
    "state",
    [
        [],
        ([],),
        (0, (0, ((), []))),
        (0,) * 99 + ([],),
        frozenset({FrozenBox(0)}),
        TupleWithAttributes(),
        AlwaysEqualTuple(),
    ],
)
def test_key_of_any_other_state_is_its_snapshot(state):
    keys = StateKeys()
    assert keys.compute_key(state) == tuple(take_snapshot(state))
    assert keys.compute_key(state) is not state


def test_cache_of_immutable_collections_releases_old_entries(monkeypatch):
    monkeypatch.setattr(state_keys, "MAX_CACHED_ITEMS", 100)
    keys = StateKeys()
    tape = tuple(range(40))
    reference_count = sys.getrefcount(tape)
    keys.compute_key((tape,))
    assert sys.getrefcount(tape) == reference_count + 1
    for start in range(1, 4):
        keys.compute_key((tuple(range(start, start + 40)),))
    assert sys.getrefcount(tape) == reference_count


@pytest.mark.parametrize(
    ("first_value", "second_value", "expected"),
    [
        ((0, (1, 0.5)), (0, (1, float("0.5"))), True),
        ([0, [1]], [0, [1]], True),
        (1, True, False),
        ((0, (1,)), (0, (True,)), False),
        ((0.0,), (-0.0,), False),
        (Pair(0, 1), (0, 1), False),
        ((Level.LOW,), (0,), False),
        (frozenset([0, 8]), frozenset([8, 0]), False),
    ],
)
def test_states_with_equal_keys_are_compared_by_type_and_order(first_value, second_value, expected):
    keys = StateKeys()
    key = keys.compute_key(first_value)
    assert keys.compute_key(second_value) == key
    assert keys.is_same_state(first_value, second_value, key) == expected


def test_constant_tuple_is_distinguished_from_its_copy():
    constant = (0, 1)
    equal_copy = (*constant,)
    keys = StateKeys({id(constant)})
    assert keys.is_same_state(constant, constant, constant)
    assert not keys.is_same_state(constant, equal_copy, constant)
    assert not keys.is_same_state(equal_copy, constant, equal_copy)


def increment_value(holder):
    """Add 1 to the attribute `value` of `holder`."""
    holder.value += 1


def increment_by_name(holder):
    """Add 1 to the attribute `value` of `holder`, without an assignment statement."""
    name = "value"
    setattr(holder, name, getattr(holder, name) + 1)


def make_module():
    """Return a new module whose attribute `value` is 0."""
    module = ModuleType("example")
    module.value = 0
    return module


def make_class():
    """Return a new class whose attribute `value` is 0."""

    class Holder:
        value = 0

    return Holder


def make_function():
    """Return a new function whose attribute `value` is 0."""
    function = make_closure(None)
    function.value = 0
    return function


MUTATIONS = [
    (list, lambda items: items.append(0)),
    (set, lambda items: items.add(0)),
    (deque, lambda items: items.append(0)),
    (dict, lambda items: items.setdefault(0)),
    (lambda: defaultdict(int), lambda items: items[0]),
    (lambda: {"key": 0}, lambda items: items.update(key=1)),
    (lambda: {"key": 0}, lambda items: items.update(renamed=items.pop("key"))),
    (lambda: OrderedDict(a=0, b=0), lambda items: items.move_to_end("a")),
    (lambda: ([0], []), lambda lists: lists[1].append(lists[0].pop())),
    (lambda: FrozenBox([]), lambda box: box.value.append(0)),
    (lambda: [np.zeros(2)], lambda items: items.__setitem__(0, np.ones(2))),
    (lambda: np.zeros(2), lambda array: array.fill(1)),
    (bytearray, lambda data: data.append(0)),
    (lambda: SlottedBox(0), increment_value),
    (lambda: SimpleNamespace(value=0), increment_value),
    (make_class, increment_value),
    (make_class, increment_by_name),
    (make_module, increment_value),
    (make_function, increment_value),
    (make_function, increment_by_name),
    (threading.local, lambda local: setattr(local, "value", 0)),
    (lambda: ContextVar("value"), lambda variable: variable.set(0)),
    (queue.SimpleQueue, lambda items: items.put(0)),
    (lambda: io.StringIO("12"), lambda stream: stream.read(1)),
]


@pytest.mark.parametrize(("make_value", "mutate_value"), MUTATIONS)
def test_change_to_a_dependency_is_detected(make_value, mutate_value):
    value = make_value()
    dependencies = MachineDependencies(CallbackMachine(lambda _: mutate_value(value)))
    assert dependencies.find_change() is None
    assert not dependencies.may_have_changed()
    mutate_value(value)
    assert dependencies.find_change() is not None
    assert dependencies.may_have_changed()


def test_changed_attribute_is_named_by_its_path():
    machine = CallbackMachine(None)
    machine.options = SimpleNamespace(first_value=0, second_value=0)
    dependencies = MachineDependencies(machine)
    machine.options.second_value = 1
    assert dependencies.find_change() == "self.options.second_value"


LAST_STATE = 128


def step_all_states(guarded_machine, make_state=int):
    """Step `guarded_machine` from `make_state(n)` for each n up to `LAST_STATE`."""
    for index in range(LAST_STATE + 1):
        guarded_machine.step(make_state(index))


is_toggled = False


def toggle_global(state):
    """Negate the global `is_toggled` if `state` is at least `LAST_STATE` − 1."""
    global is_toggled
    if state >= LAST_STATE - 1:
        is_toggled = not is_toggled


def test_late_change_to_a_global_is_rejected_before_it_is_undone():
    with pytest.raises(InputError, match="step changes `is_toggled`"):
        step_all_states(GuardedMachine(CallbackMachine(toggle_global)))


@pytest.mark.parametrize("method_name", ["start", "step"])
def test_builtin_machine_with_a_replaced_method_is_not_builtin(method_name):
    machine = BitTape()
    object.__setattr__(machine, method_name, lambda *arguments: 0)
    assert not is_builtin_machine(machine)


def test_snapshots_of_nans_with_opposite_signs_differ():
    assert take_snapshot([math.nan]) != take_snapshot([-math.nan])


def test_late_mutation_of_the_state_is_rejected():
    machine = CallbackMachine(lambda state: state == [LAST_STATE] and state.clear())
    with pytest.raises(InputError, match="CallbackMachine is not pure: step mutates its state"):
        step_all_states(GuardedMachine(machine), lambda index: [index])


def test_late_read_of_a_clock_is_rejected():
    machine = CallbackMachine(lambda state: state == LAST_STATE and time.monotonic())
    with pytest.raises(InputError, match=r"step calls monotonic\(\)"):
        step_all_states(GuardedMachine(machine))


def test_late_mutation_of_a_cached_result_is_rejected():
    get_items = functools.cache(lambda: [])
    machine = CallbackMachine(lambda state: state == LAST_STATE and get_items().append(0))
    with pytest.raises(InputError, match=r"changes `get_items\(\.\.\.\)`"):
        step_all_states(GuardedMachine(machine))


@pytest.mark.parametrize(
    "callback",
    [
        lambda state: time.sleep(0),
        lambda state: random.Random(state).random(),
        lambda state: logging.getLogger("example").debug(state),
        functools.cache(lambda state: [state]),
    ],
)
def test_pure_machine_passes_every_check(callback):
    guarded_machine = GuardedMachine(CallbackMachine(callback))
    step_all_states(guarded_machine)
    assert guarded_machine.step(guarded_machine.start()) == Step(0)


def test_side_effect_of_start_is_rejected():
    calls = []
    machine = CallbackMachine(None)
    machine.start = lambda: calls.append(0)
    with pytest.raises(InputError, match="start changes `calls`"):
        GuardedMachine(machine).start()


def test_iterator_dependency_is_rejected():
    numbers = iter(range(9))
    with pytest.raises(InputError, match="uses the iterator `numbers`"):
        GuardedMachine(CallbackMachine(lambda _: next(numbers)))


def test_unreadable_state_is_rejected():
    with pytest.raises(InputError, match="cannot be checked for mutation"):
        GuardedMachine(CallbackMachine(None)).step(bit for bit in "01")


def test_profiler_is_restored_after_a_call():
    profiler = sys.getprofile()
    GuardedMachine(CallbackMachine(lambda _: time.sleep(0))).step(0)
    assert sys.getprofile() is profiler


def test_machine_is_built_in_only_if_each_machine_inside_it_is():
    user_machine = CallbackMachine(None)
    assert is_builtin_machine(Dispatch({"0": WithActions(BitTape(), "")}))
    assert not is_builtin_machine(user_machine)
    assert not is_builtin_machine(Dispatch({"0": BitTape(), "1": user_machine}))
    assert not is_builtin_machine(WithActions(user_machine, ""))


def test_only_an_unguarded_user_machine_is_wrapped():
    builtin_machine = BitTape()
    guarded_machine = guard_machine(CallbackMachine(None))
    assert isinstance(guarded_machine, GuardedMachine)
    assert guard_machine(guarded_machine) is guarded_machine
    assert guard_machine(builtin_machine) is builtin_machine


def test_guarded_machine_is_picklable():
    equal_copy = pickle.loads(pickle.dumps(GuardedMachine(CallbackMachine(abs))))
    assert isinstance(equal_copy, GuardedMachine)
    assert equal_copy.step(3) == Step(3)


def test_closed_or_output_stream_has_no_state_reader(tmp_path):
    with (tmp_path / "log.txt").open("w", encoding="utf-8") as stream:
        assert make_state_reader(stream) is None
    assert make_state_reader(stream) is None
    assert make_state_reader([]) is None


@pytest.mark.parametrize("decorator", [functools.cache, functools.lru_cache(1000)])
def test_cache_scanner_lists_the_outermost_mutable_results(decorator):
    constant = []
    get_result = decorator(lambda n: (n, 0.5, Colour.RED, constant, FrozenBox([[n]])))
    scanner = CacheScanner("get_result", get_result)
    assert not scanner.has_new_entries()
    get_result(7)
    assert scanner.scan_new_objects({id(constant)}) == [[[7]]]
    assert scanner.scan_new_objects({id(constant)}) == []


def test_cache_scanner_stops_after_its_maximum_number_of_entries():
    get_result = functools.cache(lambda n: [n])
    scanner = CacheScanner("get_result", get_result)
    for n in range(MAX_WATCHED_CACHE_ENTRIES + 1):
        get_result(n)
    assert len(scanner.scan_new_objects(())) == MAX_WATCHED_CACHE_ENTRIES
    get_result(-1)
    assert not scanner.has_new_entries()
