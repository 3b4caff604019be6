"""Bits on the command line, as users paste them from Python or from speedcheck's output."""

import re

_BIT_LIST = r"""\s*(?:[01]|'[01]'|"[01]")(?:[\s,]+(?:[01]|'[01]'|"[01]"))*"""
# A trailing comma is allowed only in a tuple: "[0,]" is BitTape text.
_WRAPPED_BITS = re.compile(
    rf"""\[{_BIT_LIST}\s*\] | \({_BIT_LIST}[\s,]*\) | array\(\[{_BIT_LIST}\s*\]\)
    | ['"‘“][01\s,]*['"’”]""",
    re.VERBOSE,
)


def unwrap_bits(text: str | None) -> str | None:
    """Return the bits in a printed list, tuple, array or string, and "" for "ε".

    Any other `text`, such as a BitTape program, is returned unchanged.

    >>> [unwrap_bits(text) for text in ("(0, 1)", "['0', '1']", "'01'", "ε", "[.]")]
    ['01', '01', '01', '', '[.]']
    """
    if text is None:
        return None
    stripped_text = text.strip()
    if stripped_text == "ε" or _WRAPPED_BITS.fullmatch(stripped_text):
        return re.sub("[^01]", "", stripped_text)
    return text
