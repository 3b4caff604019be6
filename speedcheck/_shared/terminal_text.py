"""Making users' text safe to print on a terminal."""

import re

# The C0 and C1 control characters, except tab and newline.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def escape_control_characters(text: str) -> str:
    r"""Return `text` with each control character, except tab and newline, escaped as in \x1b."""
    return _CONTROL_CHARACTER.sub(lambda match: f"\\x{ord(match[0]):02x}", text)
