"""Which files `speedcheck report` writes, and which it keeps."""

from dataclasses import replace

import pytest

from speedcheck.report.plots import registry
from speedcheck.report.site import figures, writer

REPORT_COMMAND = "report", "eq-5.1", "--depth", "quick", "--workers", 1, "-o", "a/site"


@pytest.fixture(autouse=True)
def small_figure_specs(monkeypatch):
    """`FIGURE_SPECS`, patched to hold only a two-cycle dogma figure, so that reports are quick."""
    spec = replace(figures.FIGURE_SPECS["dogma"], options={"cycles": 2})
    monkeypatch.setattr(figures, "FIGURE_SPECS", {"dogma": spec})
    return figures.FIGURE_SPECS


def read_files(directory):
    """Return the content of every file under `directory`, by its path."""
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def raise_interrupt(*arguments, **options):
    """Raise `KeyboardInterrupt` for any arguments, to simulate Ctrl-C in a patched function."""
    raise KeyboardInterrupt


def test_rerun_replaces_the_report_and_keeps_other_files(speedcheck, tmp_path):
    assert speedcheck(*REPORT_COMMAND).status == 0
    (tmp_path / "a/site/figures/mine.svg").write_text("my figure")
    result = speedcheck(*REPORT_COMMAND, "--seed", 5, "--json")
    assert (result.status, result.json["index"]) == (0, "a/site/index.html")
    assert "seed 5" in (tmp_path / "a/site/index.html").read_text("utf-8")
    assert (tmp_path / "a/site/figures/mine.svg").read_text() == "my figure"


@pytest.mark.parametrize("name", ["index.html", "figures/dogma.svg", "figures/dogma.csv"])
def test_users_file_with_the_name_of_an_output_is_kept(speedcheck, tmp_path, name):
    path = tmp_path / "a/site" / name
    path.parent.mkdir(parents=True)
    path.write_text("my content")
    result = speedcheck(*REPORT_COMMAND)
    assert result.status == 2
    assert f"would replace 'a/site/{name}'" in result.err
    assert read_files(tmp_path) == {path: b"my content"}


@pytest.mark.parametrize(
    ("module", "function_name"), [(registry, "draw_plot"), (writer, "save_plot_data")]
)
def test_interrupt_keeps_the_whole_old_report(
    speedcheck, tmp_path, monkeypatch, module, function_name
):
    speedcheck(*REPORT_COMMAND)
    old_files = read_files(tmp_path)
    monkeypatch.setattr(module, function_name, raise_interrupt)
    assert speedcheck(*REPORT_COMMAND, "--seed", 5).status == 130
    assert read_files(tmp_path) == old_files


def test_interrupt_returns_an_index_path_if_there_is_no_old_report(speedcheck, monkeypatch):
    monkeypatch.setattr(registry, "draw_plot", raise_interrupt)
    result = speedcheck(*REPORT_COMMAND, "--json")
    assert (result.status, result.json["index"]) == (130, "a/site/index.html")


@pytest.mark.parametrize("arguments", [["no-such-claim"], ["--depth", "bottomless"]])
def test_bad_input_creates_no_directory(speedcheck, tmp_path, arguments):
    assert speedcheck("report", "-o", "site", *arguments).status == 2
    assert list(tmp_path.iterdir()) == []
