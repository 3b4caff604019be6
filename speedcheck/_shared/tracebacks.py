"""Locating the line of a user's code that raised an exception."""

import sysconfig
import traceback
from pathlib import Path
from types import FrameType

from speedcheck.model.errors import InputError

#: The start of the name of every module that `user_modules.load_module` creates.
USER_MODULE_PREFIX = "speedcheck_user_"

_PACKAGE_DIRECTORY = Path(__file__).parents[1]


def has_user_module_frame(error: BaseException) -> bool:
    """Return True if the traceback of `error` passes through a file that `load_module` ran."""
    return any(
        str(frame.f_globals.get("__name__")).startswith(USER_MODULE_PREFIX)
        for frame, _ in traceback.walk_tb(error.__traceback__)
    )


def find_user_frame(error: BaseException) -> traceback.FrameSummary | None:
    """Return the innermost frame of `error` that is in the user's code, ignoring generated code.

    The user's code is outside speedcheck, the standard library and installed packages. Without such
    a frame, the result is the innermost frame outside speedcheck, or else None.
    """
    source_frames = traceback.StackSummary.extract(
        (frame, line_number)
        for frame, line_number in traceback.walk_tb(error.__traceback__)
        if not _is_generated_code(frame)
    )
    external_frames = [
        frame
        for frame in source_frames
        if not Path(frame.filename).is_relative_to(_PACKAGE_DIRECTORY)
    ]
    user_frames = [frame for frame in external_frames if not _is_library_file(frame.filename)]
    candidate_frames = user_frames or external_frames
    return candidate_frames[-1] if candidate_frames else None


def format_error(error: BaseException) -> str:
    """Return `error` as "m.py, line 3, `1 / 0`: ZeroDivisionError: division by zero".

    The location is that of `find_user_frame`, and is omitted if there is none. The type name is
    omitted for an `InputError`.
    """
    message = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
    frame = find_user_frame(error)
    if frame is None:
        return message
    location = f"{Path(frame.filename).name}, line {frame.lineno}"
    if frame.line:
        location += f", `{frame.line}`"
    return f"{location}: {message}"


def _is_generated_code(frame: FrameType) -> bool:
    """Return True if `frame` runs code that a module generated, such as a dataclass method."""
    return frame.f_code.co_filename == "<string>" and "__file__" in frame.f_globals


def _is_library_file(filename: str) -> bool:
    """Return True if `filename` belongs to the standard library or to an installed package."""
    path = Path(filename)
    return (
        filename.startswith("<frozen ")
        or "site-packages" in path.parts
        or path.is_relative_to(sysconfig.get_path("stdlib"))
    )
