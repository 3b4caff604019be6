"""What a command returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum

lazy from rich.console import RenderableType

# The alias is evaluated on demand. A dataclass would evaluate the name, and so import rich.
type Renderable = RenderableType


class ExitStatus(IntEnum):
    """The exit statuses, which docs/reference/exit-statuses.md defines."""

    DONE = 0
    REFUTED = 1
    BAD_INPUT = 2
    UNDECIDED = 3
    INTERNAL_ERROR = 70
    INTERRUPTED = 130


@dataclass(frozen=True)
class CommandResult:
    """The result of a command.

    Attributes:
        data: The object that `--json` prints. A rational becomes a string such as "7/256".
        text: What is printed without `--json`: a string, or a rich renderable without markup.
        status: The exit status.
    """

    data: Mapping[str, object]
    text: Renderable
    status: ExitStatus = ExitStatus.DONE
