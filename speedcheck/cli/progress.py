"""The progress bar. It is drawn on stderr, and only if stderr is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from speedcheck._shared.terminal_text import escape_control_characters


@contextmanager
def show_progress(total: float = 1) -> Iterator[Callable[[float, str], None]]:
    """Show a progress bar during the `with` block, if stderr is a terminal.

    Yield a function `update_progress(completed, caption)`, where `completed` is out of `total`.
    """
    if not sys.stderr.isatty():
        yield lambda completed, caption: None
        return
    # No automatic refresh: its thread would make it unsafe to fork.
    progress = Progress(
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.description}", markup=False),
        console=Console(stderr=True),
        transient=True,
        auto_refresh=False,
    )
    with progress:
        task_id = progress.add_task("", total=total)

        def update_progress(completed: float, caption: str) -> None:
            description = escape_control_characters(caption)
            progress.update(task_id, completed=completed, description=description, refresh=True)

        yield update_progress
