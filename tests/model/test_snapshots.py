"""Snapshots and keys of states with unusual classes, and the caches that make them fast."""

from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from types import SimpleNamespace

import numpy as np
import pytest

from speedcheck.model.machines import snapshots, state_keys
from speedcheck.model.machines.dependencies import MachineDependencies
from speedcheck.model.machines.snapshots import get_components, has_default_pickling, take_snapshot
from speedcheck.model.machines.state_keys import StateKeys
from tests.model.spies import record_calls


class Box:
    """A mutable object with one attribute."""

    def __init__(self, content):
        self.content = content

    def get_content(self):
        """Return `content`."""
        return self.content

    @cached_property
    def size(self):
        """A number that is stored on first use."""
        return 1


@dataclass(frozen=True)
class FrozenBox:
    """An immutable object with an atomic and a mutable cached property."""

    content: object

    @cached_property
    def size(self):
        """A number that is stored on first use."""
        return 1

    @cached_property
    def cells(self):
        """A list that is stored on first use."""
        return []


@dataclass
class MutableBox(Box):
    """A dataclass that is not frozen."""

    content: object


class TaggedList(list):
    """A list with an attribute, which hides its items from iteration."""

    def __init__(self, items, tag):
        super().__init__(items)
        self.tag = tag

    def __iter__(self):
        return iter(())


class TaggedInteger(int):
    """An integer that can have attributes."""


class AlwaysEqualType(type):
    """A metaclass whose classes claim to equal every value."""

    __hash__ = type.__hash__

    def __eq__(cls, other):
        return True

    def __ne__(cls, other):
        return False


class Colour(Enum):
    """An enumeration that compares by identity."""

    RED = 0
    BLUE = 1


def make_tagged_integer(tag):
    """Return the integer 0 with the attribute `tag`."""
    integer = TaggedInteger(0)
    integer.tag = tag
    return integer


@pytest.mark.parametrize(
    "make_value",
    [
        lambda n: complex(n, 0),
        lambda n: TaggedList([n], 0),
        lambda n: TaggedList([], n),
        lambda n: Box(n).get_content,
        lambda n: [Ellipsis, NotImplemented][n],
        lambda n: [Box, FrozenBox][n],
        *(Box, TaggedInteger, make_tagged_integer),
    ],
)
def test_snapshot_reads_the_data_of_subclasses_methods_and_singletons(make_value):
    snapshot = take_snapshot(make_value(0))
    assert take_snapshot(make_value(0)) == snapshot != take_snapshot(make_value(1))


@pytest.mark.parametrize(
    ("box_type", "name", "is_omitted"),
    [
        (FrozenBox, "size", True),
        (FrozenBox, "cells", False),
        (Box, "size", False),
        (MutableBox, "size", False),
    ],
)
def test_snapshot_omits_only_an_atomic_cached_property_of_a_frozen_dataclass(
    box_type, name, is_omitted
):
    box = box_type(0)
    getattr(box, name)
    assert (take_snapshot(box) == take_snapshot(box_type(0))) is is_omitted


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ((1, 2), (1, 2)),
        ([1, 2], (1, 2)),
        ({1: 2}, (1, 2)),
        (Box(1), ({"content": 1},)),
        (Ellipsis, ("Ellipsis", None)),
        ("a".upper, ("a", "upper")),
        ("a".__len__, ("a", "__len__")),
    ],
)
def test_components_are_the_items_or_the_attributes(value, expected):
    assert get_components(value) == expected


@pytest.mark.parametrize("method_name", ["__getstate__", "__reduce__", "__reduce_ex__"])
def test_class_that_overrides_a_pickle_method_has_no_default_pickling(method_name):
    assert has_default_pickling(Box)
    assert not has_default_pickling(type("Custom", (), {method_name: lambda *arguments: None}))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda cells: cells,
        lambda cells: (0, cells),
        lambda cells: ((0,), cells),
        lambda cells: ((cells,),),
        lambda cells: (((cells, Colour.RED),),),
        lambda cells: (*range(20), cells),
        lambda cells: ((*range(20), cells),),
    ],
)
def test_key_changes_when_a_nested_list_is_mutated(wrap):
    keys = StateKeys()
    cells = []
    state = wrap(cells)
    key = keys.compute_key(state)
    assert keys.compute_key(state) == key
    cells.append(0)
    assert keys.compute_key(state) != key
    assert isinstance(hash(key), int)


@pytest.mark.parametrize(
    "members",
    [
        {},
        {"__slots__": (), "__eq__": lambda self, other: True, "__hash__": tuple.__hash__},
        {"__slots__": (), "__iter__": lambda self: iter(())},
    ],
)
def test_tuple_subclass_with_attributes_or_overrides_is_not_its_own_key(members):
    state = type("Custom", (tuple,), members)([0])
    assert StateKeys().compute_key(state) is not state


@pytest.mark.parametrize(
    "members",
    [
        {"__eq__": lambda self, other: True, "__hash__": lambda self: 0},
        {"__ne__": lambda self, other: False},
        {"__hash__": None},
    ],
)
def test_enum_with_custom_equality_is_not_its_own_key(members):
    enum_type = Enum("Custom", "FIRST")
    for name, method in members.items():
        setattr(enum_type, name, method)
    assert StateKeys().compute_key(enum_type.FIRST) is not enum_type.FIRST


@pytest.mark.parametrize(
    ("first_state", "second_state"), [(1, 2), (2, 1), (-0.0, 0.0), ((1, None), (True, None))]
)
def test_states_with_a_different_scalar_are_not_the_same_state(first_state, second_state):
    assert not StateKeys().is_same_state(first_state, second_state, first_state)


def test_state_is_not_the_same_as_its_own_snapshot():
    keys = StateKeys()
    key = keys.compute_key([0])
    assert keys.is_same_state([0], [0], key)
    assert not keys.is_same_state([0], key, key)


def test_snapshot_does_not_compare_classes_by_equality():
    box_type = AlwaysEqualType("AlwaysEqualBox", (Box,), {})
    assert take_snapshot(box_type(0)) == take_snapshot(box_type(0)) != take_snapshot(box_type(1))


def test_arrays_with_equal_keys_are_the_same_state():
    keys = StateKeys()
    assert keys.is_same_state(np.zeros(2), np.zeros(2), keys.compute_key(np.zeros(2)))


@pytest.mark.parametrize(
    "name", ["_is_identity_class", "_is_pure_python_class", "_find_cached_property_names"]
)
def test_class_is_inspected_once(name):
    inspect_class = getattr(snapshots, name)
    inspect_class.cache_clear()
    take_snapshot([Box(0), Box(1)])
    miss_count = inspect_class.cache_info().misses
    take_snapshot([Box(2)])
    assert inspect_class.cache_info().misses == miss_count


@pytest.mark.parametrize(("length", "expected"), [(15, 0), (16, 0), (17, 1), (20, 1)])
def test_only_a_flat_item_longer_than_16_is_cached(monkeypatch, length, expected):
    calls = record_calls(monkeypatch, StateKeys, "_is_immutable")
    keys = StateKeys()
    state = (0, tuple(range(length)))
    for _ in range(3):
        keys.compute_key(state)
    assert len(calls) == expected


@pytest.mark.parametrize(("length", "expected"), [(15, 15), (16, 16), (17, 0), (20, 0)])
def test_only_a_flat_state_longer_than_16_is_checked_without_a_loop(length, expected):
    lookups = []

    class RecordingSet(set):
        def __contains__(self, item):
            lookups.append(item)
            return super().__contains__(item)

    keys = StateKeys()
    keys._scalar_types = RecordingSet(keys._scalar_types)
    keys.compute_key(tuple(range(length)))
    assert len(lookups) == expected


def test_shared_items_are_traversed_once():
    state = (0,)
    for _ in range(100):
        state = (state, state)
    assert StateKeys().compute_key(state) is state


def list_cache_sizes(lengths):
    """Return the number of cached collections after a state with a tuple of each of `lengths`."""
    keys = StateKeys()
    cache_sizes = []
    for length in lengths:
        keys.compute_key((tuple(range(length)),))
        cache_sizes.append(len(keys._immutable_collections))
    return cache_sizes


@pytest.mark.parametrize(
    ("lengths", "expected"),
    [
        pytest.param([20, 20, 20, 20], [1, 2, 3, 1], id="at the limit"),
        pytest.param([20, 20, 21], [1, 2, 1], id="above the limit"),
        pytest.param([70, 35, 35, 17], [1, 2, 3, 1], id="at twice the largest state"),
        pytest.param([70, 35, 36], [1, 2, 1], id="above twice the largest state"),
    ],
)
def test_cache_is_cleared_when_its_items_exceed_the_limit(monkeypatch, lengths, expected):
    monkeypatch.setattr(state_keys, "MAX_CACHED_ITEMS", 60)
    assert list_cache_sizes(lengths) == expected


def test_cache_holds_about_130_000_items_by_default():
    assert list_cache_sizes([30_000] * 5) == [1, 2, 3, 4, 1]


@pytest.mark.parametrize("base", [tuple, list])
def test_states_of_classes_that_claim_equality_are_not_the_same(base):
    state, other_state = (AlwaysEqualType("State", (base,), {"__slots__": ()})() for _ in range(2))
    keys = StateKeys()
    assert not keys.is_same_state(state, other_state, keys.compute_key(state))


def test_dependency_whose_class_claims_equality_is_watched():
    box = AlwaysEqualType("Box", (), {})()
    dependencies = MachineDependencies(SimpleNamespace(box=box))
    box.total = 1
    assert dependencies.find_change() is not None


def test_snapshot_reads_a_frozen_dataclass_without_stored_attributes():
    empty_box = object.__new__(FrozenBox)
    assert get_components(empty_box) == (None,)
