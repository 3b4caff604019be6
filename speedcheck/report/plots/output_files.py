"""Saving a figure and its data, and recognising those files afterwards."""

import re
import threading
import zlib
from collections.abc import Sequence
from pathlib import Path

lazy from matplotlib.figure import Figure

from speedcheck._shared.files import (
    FileKind,
    OutputFile,
    format_csv,
    make_csv_kind,
    read_header,
    write_outputs,
)
from speedcheck.model.errors import InputError
lazy from speedcheck.report.plots.style import PlotData

DOTS_PER_INCH = 150
MAX_PDF_STREAM_BYTES = 2**26
# For each format: speedcheck's signature, and no date, so that a rerun gives the same bytes.
_METADATA_BY_SUFFIX: dict[str, dict[str, str | None]] = {
    ".png": {"Software": "speedcheck"},
    ".svg": {"Creator": "speedcheck", "Date": None},
    ".pdf": {"Creator": "speedcheck", "CreationDate": None},
}
# Every figure of version 0.1.0, which has no signature, has one of these captions.
_UNSIGNED_CAPTION = re.compile(
    rb"Budget: a search stops|Dots were run and counted\. Lines are derived"
    rb"|No machine: the honest prior| has no machine: it mixes two bandits"
)
# Matplotlib gives random ids to an SVG's markers, clip paths and hatches.
_RANDOM_SVG_ID = re.compile(rb'(?:(?<=id=")|(?<=#))[mph][0-9a-f]{10}\b')
# Matplotlib's mathtext parser and its cache of fonts are shared by all threads.
_save_lock = threading.Lock()

_DATA_KINDS = [
    make_csv_kind("priors or regret", "prior", "bits", "lower", "upper", "machine", "work"),
    make_csv_kind("cost", "experiment", "machine", "prior", "method", "basis", "log2_steps"),
    make_csv_kind("dogma", "prior", "cycle", "arm", "reward", "mean", "epsilon", "horizon"),
    make_csv_kind("intelligence", "prior", "policy", "score", "exact", "epsilon", "lifetime"),
]


def make_image_output(path: Path, option: str = "--output") -> OutputFile:
    """Return the `OutputFile` for a figure at `path`, which the command's `option` names.

    Raise `InputError` unless `path` ends in .png, .svg or .pdf.
    """
    if path.suffix.lower() not in _METADATA_BY_SUFFIX:
        raise InputError(
            f"{option} must end in {', '.join(_METADATA_BY_SUFFIX)}, got {str(path)!r}"
        )
    return OutputFile(path, FileKind("a figure", _is_speedcheck_figure), option)


def make_data_output(path: Path, option: str = "--output") -> OutputFile:
    """Return the `OutputFile` for a figure's CSV data at `path`, which `option` names."""
    return OutputFile(path, FileKind("a figure's data", _is_figure_data), option)


def write_plot_files(
    figure: Figure | None,
    plot_data: PlotData,
    image_output: OutputFile | None,
    csv_output: OutputFile | None,
) -> None:
    """Write `figure` to `image_output` and `plot_data` to `csv_output`, through `write_outputs`.

    Neither file changes until both are rendered. An output or a `figure` of None is skipped.
    """
    outputs: Sequence[OutputFile] = [
        output for output in (image_output, csv_output) if output is not None
    ]
    with write_outputs(*outputs) as temporary_paths:
        if figure is not None and image_output is not None:
            save_figure(figure, temporary_paths[0], image_output.path.suffix)
        if csv_output is not None:
            save_plot_data(plot_data, temporary_paths[-1])


def save_figure(figure: Figure, path: Path, suffix: str) -> None:
    """Write `figure` to `path` in the format of `suffix`, with the same bytes on every run."""
    suffix = suffix.lower()
    with _save_lock:
        figure.savefig(
            path, format=suffix[1:], dpi=DOTS_PER_INCH, metadata=_METADATA_BY_SUFFIX[suffix]
        )
    if suffix == ".svg":
        path.write_bytes(_renumber_svg_ids(path.read_bytes()))


def save_plot_data(plot_data: PlotData, path: Path) -> None:
    """Write the rows of `plot_data` to `path` as CSV."""
    path.write_text(format_csv(plot_data.rows()), encoding="utf-8", newline="")


def _renumber_svg_ids(svg: bytes) -> bytes:
    """Return `svg` with its random ids replaced by consecutive numbers.

    The setting `svg.hashsalt` would also make them deterministic, but it is process-wide.
    """
    numbers_by_id: dict[bytes, int] = {}
    return _RANDOM_SVG_ID.sub(
        lambda match: b"shape%d" % numbers_by_id.setdefault(match[0], len(numbers_by_id)), svg
    )


def _is_figure_data(path: Path) -> bool:
    """Return True if the file at `path` has the CSV header of any figure's data."""
    return any(kind.matches(path) for kind in _DATA_KINDS)


def _is_speedcheck_figure(path: Path) -> bool:
    """Return True if the PNG, SVG or PDF file at `path` appears to be from a speedcheck command.

    It must have speedcheck's signature, or be an undated Matplotlib SVG or PDF with a caption of
    version 0.1.0. A figure that a user saved from a `plot_` function has the caption too, but it
    has a date.
    """
    header = read_header(path)
    if header.startswith(b"\x89PNG"):
        return b"tEXtSoftware\0speedcheck" in header
    if header.startswith(b"<?xml"):
        if b"<dc:title>speedcheck</dc:title>" in header:
            return True
        is_undated = b"<dc:title>Matplotlib" in header and b"<dc:date>" not in header
        return is_undated and _UNSIGNED_CAPTION.search(path.read_bytes()) is not None
    if header.startswith(b"%PDF"):
        pdf = path.read_bytes()
        if b"/Creator (speedcheck)" in pdf:
            return True
        is_undated = b"/Creator (Matplotlib" in pdf and b"/CreationDate" not in pdf
        return is_undated and _UNSIGNED_CAPTION.search(_extract_pdf_text(pdf)) is not None
    return False


def _extract_pdf_text(pdf: bytes) -> bytes:
    """Return the characters drawn by the first content stream of `pdf`, which Matplotlib wrote.

    The result is empty if that stream cannot be decompressed.
    """
    _, _, stream = pdf.partition(b"stream\n")
    try:
        content = zlib.decompressobj().decompress(stream, max_length=MAX_PDF_STREAM_BYTES)
    except zlib.error:
        return b""
    return b"".join(re.findall(rb"\(([^()]*)\)", content))
