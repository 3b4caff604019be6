"""The validation helpers, the conversion of numbers and bits, and their error messages."""

import re
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest

from speedcheck.model import (
    InputError,
    Q,
    bits,
    ceil_log2,
    first_phase,
    rational,
    strings_up_to,
    two_to,
)
from speedcheck.model.alphabets import Alphabet
from speedcheck.model.errors import make_unknown_name_error
from speedcheck.model.validation import (
    accepts_arguments,
    describe_value,
    parse_number,
    validate_distinct,
    validate_integer,
    validate_positive,
    validate_unit_interval,
)
from tests.model.sizes import LARGE_COUNT
from tests.model.symbols import Symbol


@pytest.mark.parametrize("name_count", [1, 11, 12])
def test_unknown_name_error_lists_up_to_12_names(name_count):
    names = list("abcdefghijkl"[:name_count])
    expected = f"unknown key '0'; expected one of {str(names).strip('[]')}"
    assert str(make_unknown_name_error("key", "0", names)) == expected


@pytest.mark.parametrize("names", ["", "abcdefghijklm"])
def test_unknown_name_error_omits_an_empty_or_long_list(names):
    assert str(make_unknown_name_error("key", "0", names)) == "unknown key '0'"


def test_unknown_name_error_suggests_the_most_similar_name():
    error = make_unknown_name_error("key", "value", ["valve_s", "values", "valued_at"])
    assert str(error) == "unknown key 'value'; did you mean 'values'?"


@pytest.mark.parametrize(
    ("float_type", "longest_text"),
    [(np.float16, "0.37"), (np.float32, "0.12347"), (float, "0.123456789123")],
)
def test_float_is_a_decimal_up_to_the_digit_limit_of_its_type(float_type, longest_text):
    assert rational(float_type(longest_text)) == Fraction(longest_text)
    with pytest.raises(InputError, match="not exact"):
        rational(float_type(longest_text + "1"))


def test_extended_float_has_the_digit_limit_of_a_double():
    assert rational(np.longdouble("0.123456789123")) == Fraction("0.123456789123")


def test_float_is_a_binary_fraction_up_to_16_significant_bits():
    assert rational((2**16 - 1) * 2.0**-60) == Q(2**16 - 1, 2**60)
    with pytest.raises(InputError, match="not exact"):
        rational((2**17 - 1) * 2.0**-60)


@pytest.mark.parametrize(
    ("number", "example"),
    [(2 / 7, "2/7"), (7 / 1000 + 1e-15, "7/1000"), (1 / 1001, "1/1000"), (1 + 1e-15, "1/3")],
)
def test_inexact_float_error_suggests_a_nearby_fraction(number, example):
    with pytest.raises(InputError, match=f"or '{example}'$"):
        rational(number)


def test_decimal_is_converted_exactly():
    assert rational(Decimal("0.1")) == Q(1, 10)


def test_parse_number_reads_any_float_as_its_printed_decimal():
    assert parse_number("eps", 1 / 3) == Q(3333333333333333, 10**16)
    assert parse_number("eps", Q(1, 10**5000)) == Q(1, 10**5000)


def test_ceil_log2_accepts_a_numpy_integer():
    assert ceil_log2(np.int64(5)) == 3


@pytest.mark.parametrize(("length", "time", "expected"), [(0, 1, 1), (3, 1, 3), (3, 5, 6)])
def test_first_phase_accepts_a_symbolic_length_or_time(length, time, expected):
    assert first_phase(length, time) == expected
    assert first_phase(Symbol(length), time).value == expected
    assert first_phase(length, Symbol(time)).value == expected


def test_symbol_passes_a_range_check():
    symbol = Symbol(Q(-1))
    assert validate_positive("x", symbol) is validate_unit_interval("x", symbol) is symbol


def test_alphabet_may_have_from_one_to_ten_million_symbols():
    assert (Alphabet(1).size, Alphabet(10**7).size) == (1, 10**7)


@pytest.mark.parametrize("items", [[[0], [1]], range(LARGE_COUNT)])
def test_items_that_differ_are_distinct(items):
    assert validate_distinct("items", items) == tuple(items)


def test_bits_may_be_bytes():
    assert bits(b"011") == bits(bytes([0, 1, 1])) == "011"


@pytest.mark.parametrize("value", ["x" * 100, KeyError("x" * 100)])
def test_long_value_is_described_in_60_characters(value):
    assert len(describe_value(value)) == 60


@pytest.mark.parametrize(
    ("function", "positional_count", "keywords", "expected"),
    [
        (0, 0, {}, False),
        (lambda x: 0, 1, {}, True),
        (lambda x: 0, 2, {}, False),
        (lambda x: 0, 0, {"x": 0}, True),
        # `min` has no signature.
        (min, 0, {}, False),
        (min, 1, {}, True),
        (min, 2, {}, True),
        (min, 1, {"key": None}, False),
    ],
)
def test_accepts_arguments_follows_the_signature(function, positional_count, keywords, expected):
    assert accepts_arguments(function, positional_count, **keywords) is expected


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: two_to(0.5), "n must be an integer, got 0.5"),
        (lambda: ceil_log2(0.5), "t must be an integer, got 0.5"),
        (lambda: rational(float("nan")), "expected a finite number"),
        (lambda: rational("one"), "'one' is not a number"),
        (lambda: rational(None), "None is not a number"),
        (lambda: validate_positive("eps", "x"), "eps: 'x' is not a number"),
        (lambda: validate_positive("eps", -1), "eps must be positive, got -1"),
        (lambda: validate_integer("n", True), "n must be an integer, got True"),
        (lambda: validate_integer("n", np.arange(2)), "n must be an integer"),
        (lambda: validate_distinct("items", 3), "items must be a sequence"),
        (lambda: validate_distinct("items", [[0], [1], [0]]), "nonempty and distinct"),
        (lambda: Alphabet(0), "alphabet must be at least 1"),
        (lambda: Alphabet(10**7 + 1), "alphabet must be at most 10,000,000,"),
        (lambda: Alphabet([[0], [1]]), "must be hashable"),
        (lambda: Alphabet(3).get_index(-1), "-1 is not in the alphabet"),
        (lambda: Alphabet(3).get_index(4), "4 is not in the alphabet"),
        (lambda: Alphabet("ab").get_index("c"), "'c' is not in the alphabet"),
        (lambda: Alphabet("ab").get_index([]), "[] is not in the alphabet"),
        (lambda: bits("x"), "'x' at position 1 is not a bit"),
        (lambda: bits("0x"), "'x' at position 2 is not a bit"),
        (lambda: bits([0, [1]]), "[1] at position 2 is not a bit"),
        (lambda: bits(np.array(1)), "is not a sequence of bits"),
        (lambda: bits(np.zeros((0, 2))), "is not a sequence of bits"),
    ],
)
def test_invalid_value_error_names_cause(call, message):
    with pytest.raises(InputError, match=re.escape(message)):
        call()


def test_strings_up_to_accepts_minus_one_and_no_smaller_length():
    assert list(strings_up_to(-1)) == []
    with pytest.raises(InputError, match="at least -1"):
        strings_up_to(-2)
