"""Writing the files of the site."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from speedcheck._shared.files import (
    OutputFile,
    create_directory,
    make_pattern_kind,
    validate_outputs,
    write_outputs,
)
from speedcheck.checking import Claim, ClaimResult, Setting
from speedcheck.report.plots.output_files import (
    make_data_output,
    make_image_output,
    save_figure,
    save_plot_data,
)
from speedcheck.report.site.figures import ReportFigure
from speedcheck.report.site.pages import PAGE_NAMES, render_pages

_PAGE_KIND = make_pattern_kind(
    "a page of a report", rb'(?s).{0,200}<meta name="generator" content="speedcheck">'
)


def has_site(output_directory: str | Path) -> bool:
    """Return True if `output_directory` holds a page of an earlier report."""
    paths = [Path(output_directory, name) for name in PAGE_NAMES]
    return any(path.is_file() and _PAGE_KIND.matches(path) for path in paths)


def prepare_site_directory(
    output_directory: str | Path, figure_names: Iterable[str] = ()
) -> list[OutputFile]:
    """Create `output_directory`, and return the site's output files, validated.

    The files are the pages, followed by the image and the data of each of `figure_names`. Those
    are in the subdirectory `figures`, which is created if there are any.

    Raises:
        InputError: If one of the files is not writable, or exists and is not from speedcheck.
    """
    directory = create_directory(output_directory)
    outputs = [OutputFile(directory / name, _PAGE_KIND) for name in PAGE_NAMES]
    validate_outputs(*outputs)
    for name in figure_names:
        figure_directory = create_directory(directory / "figures")
        outputs.append(make_image_output(figure_directory / f"{name}.svg"))
        outputs.append(make_data_output(figure_directory / f"{name}.csv"))
    validate_outputs(*outputs)
    return outputs


def write_site(
    output_directory: str | Path,
    claims: Sequence[Claim],
    results: Sequence[ClaimResult],
    setting: Setting,
    figures: Sequence[ReportFigure] = (),
) -> Path:
    """Write the report to `output_directory`, and return the path of its index.html.

    `results` has the result of each of `claims`, checked in `setting`. The figures page shows
    `figures`. The directories are created first, and no file changes until all are rendered. The
    files are then renamed one at a time, as in `write_outputs`.

    Raises:
        InputError: If a directory cannot be created, or one of the files is not writable, or exists
            and is not from speedcheck.
    """
    pages = render_pages(claims, results, setting, figures)
    outputs = prepare_site_directory(output_directory, [figure.name for figure in figures])
    with write_outputs(*outputs) as temporary_paths:
        remaining_paths = iter(temporary_paths)
        for name in PAGE_NAMES:
            next(remaining_paths).write_text(pages[name], encoding="utf-8", newline="")
        for figure in figures:
            save_figure(figure.figure, next(remaining_paths), ".svg")
            save_plot_data(figure.data, next(remaining_paths))
    return Path(output_directory, "index.html")
