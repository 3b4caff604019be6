"""Machines given as source code: each side effect is rejected and named, and pure code is not."""

import datetime
import functools
import io
import logging
import os
import queue
import random
import threading
import time
from collections import defaultdict, deque
from contextvars import ContextVar
from dataclasses import dataclass
from enum import Enum
from types import ModuleType, SimpleNamespace

import numpy as np
import pytest

from speedcheck.model import Dispatch, InputError, Step
from speedcheck.model.machines.dependencies import MachineDependencies
from speedcheck.model.machines.hidden_state import CacheScanner, make_state_reader
from speedcheck.model.machines.purity import GuardedMachine, guard_machine
from speedcheck.model.prediction import KT
from tests.model.sizes import LARGE_COUNT

# The global variables of the machines' source code.
GLOBALS = {
    **{module.__name__: module for module in (functools, io, logging, queue, threading)},
    **{
        value.__name__: value
        for value in (ContextVar, Enum, SimpleNamespace, Step, dataclass, defaultdict, deque, KT)
    },
    **{"ModuleType": ModuleType, "np": np, "__name__": "user_machine"},
}
LATE_STEP = 70


def make_machine(setup, statement, first_step=0, **modules):
    """Return a machine that runs `statement` from step `first_step` on, after `setup` has run once.

    Both are source code, in a namespace that has `GLOBALS` and `modules`.
    """
    namespace = GLOBALS | modules
    source = f"""
{setup}
class UserMachine:
    def start(self):
        return 0
    def step(self, state):
        if state >= {first_step}:
            {statement}
        return Step(state + 1)
"""
    exec(source, namespace)
    return namespace["UserMachine"]()


def run_steps(machine, step_count):
    """Take `step_count` steps of `machine` through its guard's `step_with_key`, and return the
    final state.
    """
    guarded_machine = GuardedMachine(machine)
    state = guarded_machine.start()
    for _ in range(step_count):
        state = guarded_machine.step_with_key(state, guarded_machine.compute_key(state)).state
    return state


SIDE_EFFECTS = [
    ("", "self.total = 1", "self."),
    ("", "type(self).total = 1", "UserMachine.total"),
    ("class Counter: total = 0", "setattr(Counter, 'to' + 'tal', 1)", "Counter"),
    ("class Counter: pass", "setattr(Counter, 'to' + 'tal', 1)", "Counter"),
    ("total = 0", "global total; total += 1", "total"),
    ("total = 0", "globals()['to' + 'tal'] = 1", "total"),
    ("", "globals()['total'] = 1", "a global variable"),
    ("items = []", "items.append(0)", "items"),
    ("items = [0]", "items[0] += 1", "items"),
    ("items = [0]", "items.clear()", "items"),
    ("items = {0: [0]}", "items[0].append(0)", "items"),
    ("items = {0: 0}", "items[0] += 1", "items"),
    ("items = [1]", "items[0] = True", "items"),
    ("items = {0: 0, 1: 0}", "items[0] = items.pop(0)", "items"),
    ("items = [np.zeros(1)]", "items[0] = -items[0]", "items"),
    ("box = SimpleNamespace(old=0)", "del box.old; box.new = 0", "box."),
    (
        "class Counter: total = 0\nassign = functools.partial(setattr, Counter, 'total')",
        "assign(1)",
        "Counter.total",
    ),
    ("items = set()", "items.add(state)", "items"),
    ("items = deque()", "items.append(state)", "items"),
    ("items = ([],)", "items[0].append(0)", "items"),
    ("items = bytearray(1)", "items[0] += 1", "items"),
    ("items = np.zeros(1)", "items[0] += 1", "items"),
    ("items = np.ones(1)", "items[0] = 0", "items"),
    ("items = [np.zeros(2)]", "items[0] = np.ones(2)", "items"),
    ("box = SimpleNamespace(total=0)", "box.total += 1", "box.total"),
    ("box = SimpleNamespace(items=[])", "box.items.append(0)", "box.items"),
    ("class Box: __slots__ = ('total',)\nbox = Box()", "box.total = state + 1", "box"),
    (
        "class Box: __slots__ = ('items',)\nbox = Box()\nbox.items = []",
        "box.items.append(0)",
        "box.items",
    ),
    ("class Base: items = []\nclass Derived(Base): pass", "Derived.items.append(0)", "Base.items"),
    ("module = ModuleType('tally')\nmodule.total = 0", "module.total += 1", "tally.total"),
    ("module = ModuleType('tally')\nmodule.items = []", "module.items.append(0)", "tally.items"),
    ("def add(items=[]): items.append(0)", "add()", "a default argument of add"),
    ("def add(*, items=[]): items.append(0)", "add()", "a default argument of add"),
    ("def add(): pass\nadd.items = []", "add.items.append(0)", "add.items"),
    ("add = (lambda items: lambda: items.append(0))([])", "add()", "items"),
    (
        "def create(total):\n def add():\n  nonlocal total\n  total += 1\n return add\n"
        "add = create(0)",
        "add()",
        "total",
    ),
    ("items = []", "(lambda: items.append(0))()", "items"),
    (
        "items = []\nclass Box:\n size = property(lambda box: items.append(0))",
        "Box().size",
        "items",
    ),
    (
        "items = []\nclass Box:\n add = classmethod(lambda cls: items.append(0))",
        "Box.add()",
        "items",
    ),
    ("items = []\nclass Box:\n def __init__(self): items.append(0)", "Box()", "items"),
    ("items = []\nadd = functools.cache(lambda key: items.append(key))", "add(state)", "items"),
    (
        "items = []\nadd = functools.singledispatch(lambda key: items.append(key))",
        "add(0)",
        "items",
    ),
    ("add = functools.partial(list.append, [])", "add(0)", "add"),
    ("event = Step([])", "event.state.append(0)", "event"),
    ("class Counter: _items = []", "Counter._items.append(0)", "Counter._items"),
    ("items = []\nclass Box:\n def __add__(self, other): items.append(0)", "Box() + 1", "items"),
    ("items = []\ndef tally(): items.append(0)", "tally()", "items"),
    (
        "items = []\nclass Box:\n add = functools.partialmethod(lambda box: items.append(0))",
        "Box().add()",
        "items",
    ),
    ("class Box: __module__ = 'app'\nbox = Box()", "box.total = 1", "box."),
    ("class Row(list): pass\nrow = Row([[], []])\nrow.tag = 0", "row[1].append(0)", "row"),
    (
        "class Table(defaultdict): pass\ntable = Table([0].pop)\ntable.tag = 0",
        "table.default_factory()",
        "table",
    ),
    ("add = [].append", "add(0)", "add"),
    ("variable = ContextVar('total')", "variable.set(state + 1)", "variable"),
    ("local = threading.local()", "local.total = state + 1", "local"),
    ("items = queue.SimpleQueue()", "items.put(0)", "items"),
    ("stream = io.StringIO('0101')", "stream.read(1)", "stream"),
    ("get = functools.cache(lambda: [])", "get().append(0)", "get(...)"),
    ("get = functools.lru_cache(8)(lambda: [])", "get().append(0)", "get(...)"),
    ("get = functools.cache(lambda: (0, ([],)))", "get()[1][0].append(0)", "get(...)"),
    (
        "@dataclass(frozen=True)\nclass Box: items: list\nget = functools.cache(lambda: Box([]))",
        "get().items.append(0)",
        "get(...)",
    ),
    (
        "@dataclass\nclass Box: total: int\nget = functools.cache(lambda: Box(0))",
        "get().total += 1",
        "get(...)",
    ),
]


@pytest.mark.parametrize("first_step", [0, LATE_STEP])
@pytest.mark.parametrize(("setup", "statement", "name"), SIDE_EFFECTS)
def test_side_effect_is_rejected_in_the_step_that_has_it(setup, statement, name, first_step):
    with pytest.raises(InputError, match="UserMachine is not pure") as raised:
        run_steps(make_machine(setup, statement, first_step), first_step + 1)
    assert f"step changes `{name}" in str(raised.value)


@pytest.mark.parametrize(
    ("setup", "statement"),
    [
        ("items = [0, {1: {2}}, 0.5, np.zeros(2), deque()]", "len(items)"),
        ("get = functools.cache(lambda key: [key])", "get(state % 3)[0]"),
        ("get = functools.lru_cache(2)(lambda key: (key, 0.5))", "get(state)"),
        ("get = functools.cache(lambda: KT())", "get()('01')"),
        ("convert = functools.singledispatch(lambda key: key)", "convert(state)"),
        ("class Box:\n size = functools.cached_property(lambda box: 1)\nbox = Box()", "box.size"),
        ("class Box:\n size = functools.cached_property(lambda box: 1 / 0)\nbox = Box()", "box"),
        ("class Colour(Enum): RED = 0", "Colour(0).value"),
        ("logger = logging.getLogger('machine')", "logger.debug('step')"),
        ("lock = threading.Lock()", "lock.acquire(); lock.release()"),
        ("stream = io.StringIO()\nstream.close()", "stream.closed"),
        ("", "print(end='')"),
        ("", "import collections"),
        ("items = [0]\nitems.append(items)", "len(items)"),
        (f"items = list(range({LARGE_COUNT}))", "len(items)"),
        ("view = memoryview(b'01')", "view[0]"),
        ("loggers = (logging.Logger('machine'),)", "loggers[0].isEnabledFor(state)"),
        ("is_enabled = logging.Logger('machine').isEnabledFor", "is_enabled(state)"),
        ("get = functools.cache(lambda: logging.Logger('machine'))", "get().isEnabledFor(state)"),
    ],
)
def test_pure_machine_is_accepted(setup, statement):
    assert run_steps(make_machine(setup, statement), LATE_STEP) == LATE_STEP


@pytest.mark.parametrize("first_step", [0, LATE_STEP])
@pytest.mark.parametrize(
    ("module", "statement", "message_pattern"),
    [
        (time, "time.time()", r"calls time\(\)"),
        (logging, "import time; time.monotonic()", r"calls monotonic\(\)"),
        (time, "time.time_ns()", r"calls time_ns\(\)"),
        (os, "os.urandom(1)", r"calls urandom\(\)"),
        (datetime, "datetime.datetime.now()", r"calls datetime.now\(\)"),
        (random, "random.Random()", "without a seed"),
        (random, "random.random()", "changes `random.random"),
    ],
)
def test_nondeterministic_step_is_rejected(module, statement, message_pattern, first_step):
    machine = make_machine("", statement, first_step, **{module.__name__: module})
    with pytest.raises(InputError, match=message_pattern):
        run_steps(machine, first_step + 1)


@pytest.mark.parametrize(
    "statement", ["time.sleep(0)", "random.Random(0).random()", "time; abs(0); zlib.crc32(b'')"]
)
def test_deterministic_use_of_an_entropy_module_is_accepted(statement):
    machine = make_machine("import zlib", statement, time=time, random=random)
    assert run_steps(machine, 2) == 2


def test_side_effect_of_a_machine_inside_a_builtin_one_is_rejected():
    machine = Dispatch({"": make_machine("items = []", "items.append(0)")})
    with pytest.raises(InputError, match="changes `items`"):
        guard_machine(machine).step(machine.start())


class AlwaysEqualList(list):
    """A list that claims to equal every value."""

    def __eq__(self, other):
        return True

    def __ne__(self, other):
        return False


@pytest.mark.parametrize("state_type", [list, AlwaysEqualList])
@pytest.mark.parametrize("new_cell", [0, 2])
def test_step_that_overwrites_a_cell_of_its_state_is_rejected(state_type, new_cell):
    machine = SimpleNamespace(step=lambda state: state.__setitem__(0, new_cell))
    guarded_machine = GuardedMachine(machine)
    with pytest.raises(InputError, match="mutates its state"):
        guarded_machine.step(state_type([1]))
    state = state_type([1])
    with pytest.raises(InputError, match="mutates its state"):
        guarded_machine.step_with_key(state, guarded_machine.compute_key(state))


def test_step_that_copies_its_mutable_state_is_accepted():
    machine = SimpleNamespace(start=list, step=lambda state: Step([*state, 0]))
    assert run_steps(machine, 2) == [0, 0]


def test_external_assignment_to_a_loaded_global_is_a_change():
    machine = make_machine("total = 0", "total")
    dependencies = MachineDependencies(machine)
    machine.step.__globals__["total"] = 1
    assert dependencies.find_change() == "total"
    assert dependencies.may_have_changed()


def test_unchanged_dependencies_need_no_further_check():
    dependencies = MachineDependencies(make_machine("cells = np.zeros(1)", "cells"))
    assert not dependencies.may_have_changed()
    assert not dependencies.watch_cached_results()


@pytest.mark.parametrize("statement", ["self.second = 0", "del self.first"])
def test_added_or_deleted_attribute_of_the_machine_is_a_change(statement):
    machine = make_machine("", "pass")
    machine.first = 0
    dependencies = MachineDependencies(machine)
    exec(statement, {"self": machine})
    assert dependencies.find_change().startswith("self.")


def test_attribute_that_a_module_loads_on_first_use_is_watched():
    module = ModuleType("lazy_tally")
    module.__dir__ = lambda: ["items"]
    module.__getattr__ = lambda name: vars(module).setdefault(name, [])
    with pytest.raises(InputError, match=r"changes `lazy_tally\.items`"):
        run_steps(make_machine("", "module.items.append(0)", module=module), 1)


def test_dependencies_omit_numbers_library_code_and_temporary_objects():
    setup = "class Box: pass\nbox = Box()\nbox.ratio = 0.5"
    objects = MachineDependencies(make_machine(setup, "box, KT")).objects
    assert id(KT) in objects
    assert id(KT.__base__) not in objects
    assert {float, dict}.isdisjoint(map(type, objects.values()))


class TimestampedMachine:
    """A machine that uses the module `time` only in its constructor and in an annotation."""

    timestamp: time.struct_time

    def __init__(self):
        self.time = time.time()

    def step(self, state):
        """Use attributes that have the name of the module `time`, and return a step to `state`."""
        del SimpleNamespace(time=self.time).time
        return Step(state)


def test_code_that_a_step_cannot_run_is_not_a_source_of_entropy():
    assert not MachineDependencies(TimestampedMachine()).may_read_entropy


@pytest.mark.parametrize("max_size", [None, 1000])
def test_cache_scanner_lists_the_mutable_results_of_the_first_64_entries(max_size):
    make_list = functools.lru_cache(max_size)(lambda key: [key])
    results = [make_list(key) for key in range(100)]
    scanner = CacheScanner("make_list", make_list)
    assert sorted(scanner.scan_new_objects(())) == results[:64]


def test_cache_scanner_reports_new_entries_until_it_has_seen_64():
    make_list = functools.cache(lambda key: [key])
    scanner = CacheScanner("make_list", make_list)
    reports = [scanner.has_new_entries()]
    for entry_count in 1, 1, 63, 64, 65:
        for key in range(entry_count):
            make_list(key)
        reports.append(scanner.has_new_entries())
        scanner.scan_new_objects(())
    assert reports == [False, True, False, True, True, False]


def test_cache_scanner_skips_constants_and_known_or_repeated_objects():
    known_list, new_list = ["known"], ["new"]
    get_result = functools.cache(lambda: (1, 0.5, int, known_list, new_list, new_list))
    get_result()
    assert CacheScanner("get_result", get_result).scan_new_objects({id(known_list)}) == [new_list]


@pytest.mark.parametrize("module_name", ["__main__", "user_machine"])
def test_user_object_with_a_tell_method_is_not_a_stream(module_name):
    assert make_state_reader(type("Teller", (), {"__module__": module_name, "tell": 0})()) is None


def test_cache_scanner_reports_entries_after_the_cache_is_cleared():
    make_list = functools.cache(lambda key: [key])
    scanner = CacheScanner("make_list", make_list)
    for key in range(3):
        make_list(key)
    scanner.scan_new_objects(())
    make_list.cache_clear()
    make_list(0)
    assert scanner.has_new_entries()


def test_deleting_the_last_watched_reference_is_a_change():
    machine = SimpleNamespace(total=0)
    dependencies = MachineDependencies(machine)
    del machine.total
    assert dependencies.find_change() is not None
