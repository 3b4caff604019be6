"""Which files `speedcheck plot` replaces, and saving figures on threads."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import pytest
from matplotlib.figure import Figure

from speedcheck.report.plots.dogma import live, plot_dogma
from speedcheck.report.plots.output_files import save_figure
from speedcheck.report.plots.priors import bound_priors, plot_priors

MACHINE_PATH = Path(__file__).parents[2] / "examples" / "machine.py"
PLOT_COMMAND = "plot", "dogma", "--cycles", 2
UNDATED_METADATA = {"svg": {"Date": None}, "pdf": {"CreationDate": None}, "png": {}}


@pytest.mark.parametrize("data_filename", ["m.py", "link.csv"])
def test_data_does_not_replace_the_machine_file(speedcheck, tmp_path, data_filename):
    shutil.copy(MACHINE_PATH, tmp_path / "m.py")
    (tmp_path / "link.csv").symlink_to("m.py")
    options = "--machine", "m.py:Repeater", "-o", "p.svg", "--data", data_filename
    result = speedcheck("plot", "priors", *options)
    assert result.status == 2
    assert "an input of this command" in result.err
    assert (tmp_path / "m.py").read_bytes() == MACHINE_PATH.read_bytes()
    assert not (tmp_path / "p.svg").exists()


@pytest.mark.parametrize("suffix", UNDATED_METADATA)
def test_rerun_accepts_its_own_files_as_outputs(speedcheck, suffix):
    options = "-o", f"p.{suffix}", "--data", "p.csv"
    assert [speedcheck(*PLOT_COMMAND, *options).status for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("suffix", UNDATED_METADATA)
def test_users_matplotlib_figure_is_kept(speedcheck, tmp_path, suffix):
    figure = Figure()
    figure.subplots().plot([0, 1])
    figure.savefig(tmp_path / f"own.{suffix}", dpi=150, metadata=UNDATED_METADATA[suffix])
    plot_dogma(live(2)).figure.savefig(tmp_path / f"notebook.{suffix}")
    for path in list(tmp_path.iterdir()):
        original_content = path.read_bytes()
        assert speedcheck(*PLOT_COMMAND, "-o", path).status == 2
        assert path.read_bytes() == original_content


@pytest.mark.parametrize("suffix", ["svg", "pdf"])
def test_unsigned_figure_of_the_first_release_is_accepted_as_output(speedcheck, tmp_path, suffix):
    figure = plot_dogma(live(2)).figure
    figure.savefig(tmp_path / f"p.{suffix}", dpi=150, metadata=UNDATED_METADATA[suffix])
    assert speedcheck(*PLOT_COMMAND, "-o", f"p.{suffix}").status == 0


def test_threads_save_identical_files_and_leave_rcparams_unchanged(tmp_path):
    priors = bound_priors(2, work=1000)
    original_settings = matplotlib.rcParams.copy()

    def save_svg(index):
        path = tmp_path / f"{index}.svg"
        save_figure(plot_priors(priors).figure, path, ".svg")
        return path.read_bytes()

    with ThreadPoolExecutor(4) as executor:
        assert set(executor.map(save_svg, range(4))) == {save_svg(4)}
    assert matplotlib.rcParams.copy() == original_settings
