"""Fixtures that run the command line in an empty directory, and a local dask cluster."""

import json
import subprocess
import sys
from dataclasses import dataclass

import pytest

from speedcheck.cli import main


@dataclass
class CompletedCommand:
    """The exit status, stdout and stderr of a command."""

    status: int
    out: str
    err: str

    @property
    def json(self):
        """The JSON value on stdout."""
        return json.loads(self.out)


@pytest.fixture
def speedcheck(capsys, tmp_path, monkeypatch):
    """A function that runs a command in this process, in `tmp_path`, and captures its output."""
    monkeypatch.chdir(tmp_path)

    def run_in_process(*arguments):
        status = main([str(argument) for argument in arguments])
        return CompletedCommand(status, *capsys.readouterr())

    return run_in_process


@pytest.fixture
def scheduler_address(tmp_path):
    """The address of a local dask cluster with one single-threaded worker."""
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        host="127.0.0.1",
        local_directory=tmp_path,
        dashboard_address=None,
        # The HTTP server starts even without a dashboard, and its default port may be in use.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def speedcheck_subprocess(tmp_path):
    """A function that runs a command in a subprocess, with keywords for `subprocess.run`."""

    def run_in_subprocess(*arguments, **options):
        command = [sys.executable, "-m", "speedcheck", *map(str, arguments)]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        return CompletedCommand(process.returncode, process.stdout, process.stderr)

    return run_in_subprocess
