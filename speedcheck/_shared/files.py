"""Safe writing of output files.

An `OutputFile` is a path together with the kind of file that is written there. A command calls
`validate_outputs` before its long work, and writes with `write_outputs` or `OutputFile.write_text`:

    output = OutputFile(path, make_csv_kind("a prior table", "bits", "lower", "upper"), "--output")
    validate_outputs(output, inputs=[problem_path])
    output.write_text(format_csv(compute_rows()))

An existing file is replaced only if it is empty or its content is of the output's kind. An input
or an imported module is never replaced. Outputs are written to temporary files, then renamed.
"""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
lazy import csv
lazy import io
lazy import json
lazy import re
lazy import shutil
lazy import tempfile

lazy from speedcheck.model.errors import InputError

#: How much of a file `read_header` returns.
HEADER_BYTES = 2**16
#: A spreadsheet evaluates a cell that starts with one of these characters.
FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class FileKind:
    """A kind of output file, recognised by its content.

    Attributes:
        description: A noun phrase for error messages, such as "a saved refutation".
        matches: Returns True if the nonempty regular file at a path is of this kind.
    """

    description: str
    matches: Callable[[Path], bool]


@dataclass(frozen=True)
class OutputFile:
    """A file that a command writes.

    Attributes:
        path: The destination. A symbolic link is followed.
        kind: The kind of file that is written, and so the only kind that may be replaced.
        option: The option that named the file, for error messages.
    """

    path: Path
    kind: FileKind
    option: str = "--output"

    def write_text(self, text: str) -> None:
        """Write `text` atomically, as UTF-8. Raise `InputError` if `validate_outputs` does."""
        with write_outputs(self) as (temporary_path,):
            temporary_path.write_text(text, encoding="utf-8", newline="")


def read_header(path: Path) -> bytes:
    """Return the first `HEADER_BYTES` bytes of the file at `path`."""
    with path.open("rb") as file:
        return file.read(HEADER_BYTES)


def make_pattern_kind(description: str, pattern: bytes) -> FileKind:
    """Return a `FileKind` that matches a file whose header starts with the regex `pattern`."""
    return FileKind(description, lambda path: re.match(pattern, read_header(path)) is not None)


def make_csv_kind(description: str, *columns: str) -> FileKind:
    """Return a `FileKind` that matches a `format_csv` table with at least these `columns`."""

    def has_columns(path: Path) -> bool:
        """Return True if the first line of the file at `path` has each of `columns`, quoted."""
        first_line = read_header(path).partition(b"\n")[0].removesuffix(b"\r")
        fields = first_line.decode(errors="replace").split(",")
        return all(f'"{column}"' in fields for column in columns)

    return FileKind(description, has_columns)


def make_json_kind(description: str, *keys: str, **values: object) -> FileKind:
    """Return a `FileKind` that matches a JSON object with these `keys` and these `values`."""

    def has_members(path: Path) -> bool:
        """Return True if the file at `path` holds a JSON object with `keys` and `values`."""
        header = read_header(path)
        if not header.lstrip().startswith(b"{"):
            return False
        try:
            members = json.loads(path.read_bytes())
        except ValueError, RecursionError:
            return False
        has_keys = all(key in members for key in keys)
        return has_keys and all(members.get(key) == value for key, value in values.items())

    return FileKind(description, has_members)


def validate_outputs(*outputs: OutputFile | None, inputs: Iterable[str | Path] = ()) -> None:
    """Check that `outputs` can be written without losing data. An entry of None is ignored.

    Args:
        outputs: All files that one command writes.
        inputs: The data files that the command reads. Imported modules, including the user's,
            are always protected, so load those before this call.

    Raises:
        InputError: If an output is not writable, is an input, is the same file as another output,
            or holds content of another kind.
    """
    protected_file_ids: set[tuple[int, int]] | None = None
    options_by_file: dict[object, str] = {}
    for output in outputs:
        if output is None:
            continue
        target_path = _resolve_writable_path(output.path)
        file_id = _get_file_id(target_path)
        file_key = file_id or target_path
        if file_key in options_by_file:
            raise InputError(
                f"{options_by_file[file_key]} and {output.option} both name {str(output.path)!r}"
            )
        options_by_file[file_key] = output.option
        if file_id is None:
            continue
        if protected_file_ids is None:
            protected_file_ids = _collect_protected_file_ids(inputs)
        if file_id in protected_file_ids:
            raise InputError(
                f"{output.option} would replace {str(output.path)!r}, an input of this command"
            )
        if target_path.stat().st_size > 0 and not output.kind.matches(target_path):
            raise InputError(
                f"{output.option} would replace {str(output.path)!r}, which is not "
                f"{output.kind.description} written by speedcheck. "
                "Choose another path, or delete the file"
            )


@contextmanager
def write_outputs(*outputs: OutputFile, inputs: Iterable[str | Path] = ()) -> Iterator[list[Path]]:
    """Yield one temporary path for each output, and rename each to its output after the block.

    If the block raises, no output changes. Each rename is atomic, but an `OSError` in one does not
    undo the earlier ones. After Ctrl-C during the renames, they are completed. An output whose
    temporary file the block does not create is left as it is.

    `validate_outputs` checks `outputs` against `inputs` before and after the block, and raises
    `InputError` for an invalid one.
    """
    inputs = tuple(inputs)
    validate_outputs(*outputs, inputs=inputs)
    targets = [Path(output.path).resolve() for output in outputs]
    with ExitStack() as stack:
        temporary_directories = {
            parent: stack.enter_context(_create_temporary_directory(parent))
            for parent in {target.parent for target in targets}
        }
        temporary_paths = [Path(temporary_directories[path.parent], path.name) for path in targets]
        yield temporary_paths
        validate_outputs(*outputs, inputs=inputs)
        try:
            _move_files(temporary_paths, targets)
        except KeyboardInterrupt:
            # Finish the renames, so that old and new outputs are never mixed.
            _move_files(temporary_paths, targets)
            raise


def create_directory(path: str | Path) -> Path:
    """Create the output directory `path` and its parents, unless it exists, and return it.

    Raises:
        InputError: If the directory cannot be created.
    """
    try:
        Path(path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot create the directory {str(path)!r}: {error.strerror}") from error
    return Path(path)


def format_csv(rows: Sequence[Mapping[str, object]]) -> str:
    """Return one or more `rows`, which all have the same keys, as CSV text with a header.

    Text is quoted. Text that a spreadsheet would evaluate as a formula gets a leading apostrophe.
    """
    buffer = io.StringIO()
    writer = csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(map(_format_cell, rows[0]))
    writer.writerows(map(_format_cell, row.values()) for row in rows)
    return buffer.getvalue()


def _format_cell(value: object) -> object:
    """Return `value` as a CSV cell, with an apostrophe before a string that starts a formula.

    An integer, a float or None is unchanged, and any other value becomes a string.
    """
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, str) and value.startswith(FORMULA_PREFIXES):
        return f"'{value}"
    return str(value)


def _resolve_writable_path(path: str | Path) -> Path:
    """Return the absolute `path` without links, or raise `InputError` if it is not writable."""
    resolved_path = Path(path).resolve()
    if not resolved_path.parent.is_dir():
        cause = "its directory does not exist"
    elif os.path.lexists(resolved_path) and not resolved_path.is_file():
        cause = "it is not a regular file"
    elif not os.access(resolved_path.parent, os.W_OK | os.X_OK):
        cause = "its directory is not writable"
    elif resolved_path.exists() and not os.access(resolved_path, os.W_OK):
        cause = "it is read-only"
    else:
        return resolved_path
    raise InputError(f"cannot write {str(path)!r}: {cause}")


def _get_file_id(path: str | Path) -> tuple[int, int] | None:
    """Return the device and inode of `path`, or None if there is no such file."""
    try:
        file_stat = Path(path).stat()
    except FileNotFoundError, NotADirectoryError:
        return None
    return file_stat.st_dev, file_stat.st_ino


def _collect_protected_file_ids(inputs: Iterable[str | Path]) -> set[tuple[int, int]]:
    """Return the file ids of `inputs` and of the source of every imported module."""
    # vars() avoids a module's own __getattr__, which may import or warn.
    modules = [module for module in sys.modules.copy().values() if hasattr(module, "__dict__")]
    module_paths = [vars(module).get("__file__") for module in modules]
    paths = [*inputs, *(path for path in module_paths if isinstance(path, str))]
    return {file_id for file_id in map(_get_file_id, paths) if file_id is not None}


def _create_temporary_directory(parent: Path) -> tempfile.TemporaryDirectory[str]:
    """Return a new hidden directory in `parent`, from which a rename into `parent` is atomic.

    Raise `InputError` if it cannot be created.
    """
    try:
        return tempfile.TemporaryDirectory(prefix=".speedcheck-", dir=parent)
    except OSError as error:
        raise InputError(f"cannot write in {str(parent)!r}: {error.strerror}") from error


def _move_files(sources: Sequence[Path], targets: Sequence[Path]) -> None:
    """Rename each of `sources` that exists to its target, keeping the target's permissions."""
    for source, target in zip(sources, targets, strict=True):
        if source.exists():
            if target.exists():
                shutil.copymode(target, source)
            source.replace(target)
