"""Binary strings. Programs and outputs are `str`s of "0" and "1", and ε is ""."""

import re
from collections.abc import Iterable, Iterator, Mapping, Set
from itertools import pairwise, product
from typing import Any

from speedcheck.model.errors import InputError
from speedcheck.model.validation import describe_value, validate_instance, validate_integer

__all__ = ["Bits", "bits", "convert_keys", "is_prefix_free", "strings_of", "strings_up_to"]

type Bits = str | Iterable[int | str]
"""Bits in any form that `bits` accepts: a string, a list, a tuple or a one-dimensional array."""

# A list, tuple or array as Python prints it: "[0, 1]", "('0', '1')", "[0 1]".
_PRINTED_SEQUENCE = re.compile(r"[\s\ufeff]*(?:\[[^][()]*\]|\([^][()]*\))\s*")
_QUOTED_BITS = re.compile(r"""(['"])([01]*)\1""")
_INVALID_CHARACTER = re.compile(r"[^01\s,\ufeff]")
_BITTAPE_TEXT = re.compile(r"[][.+><,?01\s]*")
_BIT_CHARACTERS = frozendict({0: "0", 1: "1", "0": "0", "1": "1"})
_USAGE = "write bits as '0110' or [0, 1, 1, 0]"


def bits(value: Bits) -> str:
    """Convert bits to a string of "0" and "1".

    Args:
        value: A string, or an ordered iterable (such as a list, a tuple or a numpy array) of 0 and
            1, `False` and `True`, or "0" and "1". A string may contain whitespace and commas, and
            may be a list or tuple as Python prints it. `bytes` such as b"01" are decoded.

    Raises:
        InputError: If `value` has another type, or an element is not a bit.

    >>> bits("0 1, 1"), bits([0, 1, 1]), bits("('0', '1', '1')")
    ('011', '011', '011')
    """
    if isinstance(value, str):
        if not value.strip("01"):
            return str(value)
        return _parse_bits(value)
    if isinstance(value, (bytes, bytearray)) and not value.strip(b"01"):
        return value.decode()
    is_ordered = isinstance(value, Iterable) and not isinstance(value, (Set, Mapping))
    if not is_ordered or getattr(value, "ndim", 1) != 1:
        raise InputError(f"{describe_value(value)} is not a sequence of bits: {_USAGE}")
    items = value.tolist() if hasattr(value, "tolist") else value
    return "".join([_convert_bit(item, position) for position, item in enumerate(items, 1)])


def _parse_bits(text: str) -> str:
    """Return the bits in `text`, without its separators, enclosing brackets and quotes.

    Raises:
        InputError: If `text` has any other character.
    """
    # Punctuation is replaced by spaces, so that an error gives the position in the original text.
    unquoted_text = _QUOTED_BITS.sub(r" \2 ", text)
    if _PRINTED_SEQUENCE.fullmatch(unquoted_text):
        unquoted_text = re.sub(r"[][()]", " ", unquoted_text)
    invalid_match = _INVALID_CHARACTER.search(unquoted_text)
    if invalid_match:
        message = f"{invalid_match[0]!r} at position {invalid_match.start() + 1} is not a bit"
        if _BITTAPE_TEXT.fullmatch(text):
            message += f": convert BitTape text to bits with assemble({describe_value(text)})"
        raise InputError(message)
    return re.sub("[^01]", "", unquoted_text)


def _convert_bit(item: Any, position: int) -> str:
    """Return `item` as "0" or "1", or raise an error that names its one-based `position`."""
    try:
        return _BIT_CHARACTERS[item]
    except KeyError, TypeError:
        raise InputError(
            f"{describe_value(item)} at position {position} is not a bit: {_USAGE}"
        ) from None


def convert_keys[T](name: str, table: Mapping[str, T], example: str) -> dict[str, T]:
    """Return `table` with `bits` applied to its keys. An error cites its `name` and `example`.

    Raises:
        InputError: If `table` is not a mapping, or two of its keys are the same bits.
    """
    validate_instance(name, table, Mapping, example)
    converted_table: dict[str, T] = {}
    for key, value in table.items():
        x = bits(key)
        if x in converted_table:
            raise InputError(f"{name} has two keys for the bits {x!r}")
        converted_table[x] = value
    return converted_table


def strings_of(length: int) -> Iterator[str]:
    """Iterate over the strings of `length` bits, in lexicographic order."""
    return map("".join, product("01", repeat=validate_integer("length", length)))


def strings_up_to(length: int) -> Iterator[str]:
    """Iterate over the strings of at most `length` bits, shortest first, starting with ε."""
    length = validate_integer("length", length, min_value=-1)  # -1 gives the proper prefixes of ε
    return (x for n in range(length + 1) for x in strings_of(n))


def is_prefix_free(strings: Iterable[Bits]) -> bool:
    """Return whether no element of `strings` is a prefix or a duplicate of another."""
    if isinstance(strings, str) or not isinstance(strings, Iterable):
        raise InputError(
            f"strings must be a collection, such as ['0', '10'], got {describe_value(strings)}"
        )
    return not any(successor.startswith(x) for x, successor in pairwise(sorted(map(bits, strings))))
