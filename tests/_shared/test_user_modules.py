"""Loading users' files, resolving their objects, and locating their errors."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from speedcheck._shared.tracebacks import format_error
from speedcheck._shared.user_modules import load_module, load_object, resolve_instance
from speedcheck.model import InputError


class Counter:
    count = 0


class SizedCounter(Counter):
    def __init__(self, size):
        self.size = size


def resolve_counter(value):
    """Return `resolve_instance` of `value`, where the expected interface is a `Counter`."""

    def is_counter(candidate):
        return isinstance(candidate, Counter)

    return resolve_instance(value, is_counter, name="mine", expected="a counter")


def test_loading_restores_the_bytecode_flag_and_writes_no_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    (tmp_path / "value_neighbour.py").write_text("VALUE = 3")
    (tmp_path / "m.py").write_text("from value_neighbour import VALUE")
    assert load_object(f"{tmp_path / 'm.py'}:VALUE") == 3
    assert sys.dont_write_bytecode is False
    assert not (tmp_path / "__pycache__").exists()


def test_threads_share_one_fully_loaded_module(tmp_path):
    (tmp_path / "m.py").write_text("import time\ntime.sleep(0.05)\nVALUE = object()")
    with ThreadPoolExecutor(4) as executor:
        values = list(executor.map(load_object, [f"{tmp_path / 'm.py'}:VALUE"] * 4))
    assert len(set(values)) == 1


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import json\njson.loads('')", r"m.py, line 2, `json.loads\(''\)`: JSONDecodeError"),
        ("raise SystemExit(0)", "m.py, line 1.*SystemExit"),
        ("from speedcheck.model import *\nFast(BitTape(), 40)", "m.py, line 2.*40 phases"),
        ("def f(:", "m.py: SyntaxError"),
    ],
)
def test_failed_load_names_the_cause_and_can_be_retried(tmp_path, source, message):
    (tmp_path / "m.py").write_text(source)
    with pytest.raises(InputError, match=message):
        load_module(tmp_path / "m.py")
    (tmp_path / "m.py").write_text("VALUE = 1")
    assert load_module(tmp_path / "m.py").VALUE == 1


@pytest.mark.parametrize("factory", [Counter, lambda: SizedCounter(3)])
def test_class_or_factory_is_called_to_create_the_instance(factory):
    resolved_object = resolve_counter(factory)
    assert isinstance(resolved_object.instance, Counter)
    assert resolved_object.factory is factory


def test_instance_is_returned_without_a_factory():
    counter = Counter()
    resolved_object = resolve_counter(counter)
    assert (resolved_object.instance, resolved_object.factory) == (counter, None)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (3, "mine is not a counter"),
        (lambda: 3, "mine is not a counter"),
        (SizedCounter, "the class SizedCounter needs arguments"),
        (lambda: 1 / 0, "test_user_modules.py, line .*ZeroDivisionError"),
    ],
)
def test_unusable_object_is_rejected_with_the_cause(value, message):
    with pytest.raises(InputError, match=message):
        resolve_counter(value)


def test_error_without_a_traceback_has_no_location():
    assert format_error(KeyError("x")) == "KeyError: 'x'"
