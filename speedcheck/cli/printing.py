"""Printing a command's result or error, as text or as JSON."""

import io
import os
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO
lazy import json
lazy from numbers import Rational

lazy from rich.console import Console, RenderableType
lazy from rich.segment import Segment, Segments

from speedcheck._shared.terminal_text import escape_control_characters
from speedcheck.cli.result import CommandResult
lazy from speedcheck.model.exact import rational

#: The line width of tables when stdout is not a terminal.
REDIRECTED_WIDTH = 120


def print_result(result: CommandResult, as_json: bool) -> None:
    """Print `result` on stdout: its data if `as_json`, or else its terminal-safe text."""
    if as_json:
        text = json.dumps(result.data, default=_encode_rational, allow_nan=False)
    elif isinstance(result.text, str):
        text = escape_control_characters(result.text)
    else:
        text = _render_text(result.text)
    _write_line(sys.stdout, text)


def print_error(message: str, as_json: bool, details: str = "") -> None:
    """Print `details` and `message` on stderr, and {"error": message} on stdout if `as_json`.

    Control characters are escaped, and an `OSError` from either stream is suppressed.
    """
    # The exit status still reports the error if the streams cannot.
    with suppress(OSError):
        _write_line(sys.stderr, escape_control_characters(f"{details}error: {message}"))
    if as_json:
        with suppress(OSError):
            _write_line(sys.stdout, json.dumps({"error": message}))


def _render_text(renderable: RenderableType) -> str:
    """Return `renderable` as rich renders it for stdout, without parsing markup.

    Control characters are escaped, and trailing whitespace is removed from each line.
    """
    width = None if sys.stdout.isatty() else REDIRECTED_WIDTH
    console = Console(markup=False, highlight=False, emoji=False, width=width)
    with console.capture() as capture:
        console.print(Segments(_escape_segments(console.render(renderable))), crop=False)
    return "\n".join(line.rstrip() for line in capture.get().splitlines())


def _escape_segments(segments: Iterable[Segment]) -> list[Segment]:
    """Return copies of `segments`, with the same styles and with control characters escaped."""
    return [Segment(escape_control_characters(segment.text), segment.style) for segment in segments]


def _write_line(stream: TextIO, text: str) -> None:
    """Write `text` and a newline to `stream`, and raise any `OSError` except a broken pipe.

    After any `OSError`, the stream's descriptor is redirected to the null device.
    """
    try:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
        print(text, file=stream, flush=True)
    except OSError as error:
        # Python flushes the stream again at exit, which would change the exit status.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if not isinstance(error, BrokenPipeError):
            raise


def _encode_rational(value: object) -> str:
    """Return `value` as a string such as "7/256". Raise `TypeError` if it is not rational."""
    if not isinstance(value, Rational):
        raise TypeError(f"{value!r} has no JSON form")
    return str(rational(value))  # type: ignore[arg-type]
