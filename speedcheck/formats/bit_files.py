"""Text files of bits."""

import re
from pathlib import Path

from speedcheck.model.errors import InputError
from speedcheck.model.strings import bits

MAX_FILE_BYTES = 2**25

# A bit as numpy or a spreadsheet writes a float: "1.0", "0.000000000000000000e+00".
_FLOAT_BIT = re.compile(r"(?<![\w.+-])[01](?:\.0+(?:[eE][+-]?0+)?|[eE][+-]?0+)(?![\w.])")
_EMPTY_CELL = re.compile(r"(?:^|,)[ \t]*+,[ \t]*+[01]", re.MULTILINE)


def is_bit_file(argument: str) -> bool:
    """Return whether the command-line `argument` is a path, as opposed to bits or a generator.

    A path has a dot, a slash or a backslash, or names an existing file.
    """
    if re.fullmatch(r"[01\s,]*", argument) or re.match(r"[\w-]{2,}:", argument):
        return False
    return re.search(r"[./\\]", argument) is not None or Path(argument).is_file()


def read_bit_file(path: str | Path) -> str:
    """Return the bits in the UTF-8 file at `path`.

    White space, commas and semicolons may separate them, and a bit may be written as a float.

    Raises:
        InputError: If the file is unreadable, too large, or has other text or an empty cell.
    """
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_FILE_BYTES:,} bytes")
    try:
        return _parse_bit_text(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _parse_bit_text(text: str) -> str:
    """Return the bits in `text`, or raise `InputError` for other text or an empty cell."""
    # Each replacement keeps the length, so that an error gives the position in the file.
    text = _FLOAT_BIT.sub(lambda match: match[0][0].ljust(len(match[0])), text).replace(";", ",")
    if empty_cell := _EMPTY_CELL.search(text):
        line_number = text.count("\n", 0, empty_cell.start()) + 1
        raise InputError(f"line {line_number} has an empty cell, expected 0 or 1")
    return bits(text)
