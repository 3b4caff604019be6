"""Run `asv continuous` on a user's project, and read its results."""

import json
import os
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import isfinite, isnan
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any

lazy from asv.machine import Machine, MachineCollection
lazy from asv.results import iter_results
lazy from asv.util import UserError, load_json

from speedcheck._shared.extras import require_extra
from speedcheck.model.errors import InputError
from speedcheck.report.gate.changes import Change

CONFIG_NAMES = ("asv.conf.json", "asv.conf.jsonc")


class BenchmarkError(Exception):
    """asv could not build the project or import its benchmarks."""


@dataclass(frozen=True)
class AsvProject:
    """The `directory` that holds an asv configuration, with its parsed `config`."""

    directory: Path
    config: Mapping[str, Any]

    @classmethod
    def load_project(cls, directory: str | Path) -> AsvProject:
        """Read the asv configuration in `directory`. Raise `InputError` if absent or invalid."""
        require_extra("asv", "asv", "The gate")
        project_directory = Path(directory).resolve()
        candidate_paths = (project_directory / name for name in CONFIG_NAMES)
        config_path = next(filter(Path.is_file, candidate_paths), None)
        if config_path is None:
            raise InputError(
                f"{project_directory} has no asv.conf.json: change to the directory that has it, "
                "or create one with `asv quickstart`"
            )
        try:
            config = load_json(str(config_path), js_comments=True)
        except (UserError, ValueError) as error:
            raise InputError(f"{config_path.name} is not valid: {error}") from error
        if not isinstance(config, dict) or not isinstance(config.get("repo"), str):
            raise InputError(f'{config_path.name} must name the repository, as in "repo": "."')
        return cls(project_directory, config)

    @property
    def repository(self) -> Path:
        """The local clone: the configured one, or else the one that holds the configuration."""
        path: Path = self.directory / self.config["repo"]
        return path if path.is_dir() else self.directory

    def resolve_commit(self, name: str) -> str:
        """Return the hash of the commit `name`.

        Raise `InputError` if there is no git repository, or no such commit.
        """
        if not self._run_git("rev-parse", "--git-dir"):
            raise InputError(f"{self.repository} is not in a git repository")
        arguments = "--verify", "--quiet", "--end-of-options", f"{name}^{{commit}}"
        commit_hash = self._run_git("rev-parse", *arguments)
        if not commit_hash:
            raise InputError(
                f"no commit is named {name!r}. In a shallow clone, run `git fetch --unshallow`"
            )
        return commit_hash

    def has_uncommitted_changes(self) -> bool:
        """Return whether a tracked file differs from the last commit."""
        return bool(self._run_git("status", "--porcelain", "--untracked-files=no"))

    def measure_changes(self, base: str, head: str, pattern: str, *options: str) -> list[Change]:
        """Run the benchmarks that match `pattern`, and return their changes from `base` to `head`.

        Both are commit hashes. `options` are passed to `asv continuous`, whose log goes to stderr.
        If asv has no record of this computer, one is created with asv's defaults.
        """
        # The results directory starts empty, so that no stored result stands in for a failed run.
        # asv resolves relative paths against the configuration file, so that stays in the project.
        with (
            TemporaryDirectory() as results_directory,
            NamedTemporaryFile(
                dir=self.directory, prefix=".speedcheck-", suffix=".json", delete_on_close=False
            ) as config_file,
        ):
            config = {**self.config, "results_dir": results_directory}
            config_file.write(json.dumps(config).encode())
            config_file.close()
            asv_command = [sys.executable, "-X", "utf8", "-m", "asv", "--config", config_file.name]
            try:
                MachineCollection.load(Machine.get_unique_machine_name())
            except UserError:
                subprocess.run(
                    [*asv_command, "machine", "--yes"], stdout=subprocess.DEVNULL, check=False
                )
            # asv has one factor for all benchmark types, so its verdict and status are ignored.
            fixed_options = "--show-stderr", "--record-samples", "--factor=inf"
            _run_asv(
                [
                    *asv_command,
                    "continuous",
                    *fixed_options,
                    f"--bench={pattern}",
                    *options,
                    base,
                    head,
                ]
            )
            return list(read_changes(Path(results_directory), base, head))

    def _run_git(self, *arguments: str) -> str:
        """Run git with `arguments` in the repository, and return its stdout, even on failure."""
        command = ["git", "-C", str(self.repository), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()


def read_changes(results_directory: Path, base: str, head: str) -> Iterator[Change]:
    """Yield the change from commit `base` to `head` of every benchmark, in every environment.

    Raises:
        BenchmarkError: If asv wrote no list of benchmarks to `results_directory`.
    """
    index_path = results_directory / "benchmarks.json"
    if not index_path.exists():
        raise BenchmarkError(
            "asv could not build the project or import its benchmarks: see its log"
        )
    benchmarks = json.loads(index_path.read_bytes())
    del benchmarks["version"]
    runs = {(run.env_name, run.commit_hash): run for run in iter_results(str(results_directory))}
    environments = sorted({environment for environment, _ in runs}) or [""]
    for environment, (name, benchmark) in product(environments, benchmarks.items()):
        parameters = benchmark["params"]
        base_values = _read_values(runs.get((environment, base)), name, parameters)
        head_values = _read_values(runs.get((environment, head)), name, parameters)
        for index, arguments in enumerate(product(*parameters)):
            values = base_values[index], head_values[index]
            base_value, head_value = (
                value if value is not None and isfinite(value) else None for value in values
            )
            yield Change(
                name,
                arguments,
                benchmark["type"],
                benchmark["unit"],
                base_value,
                head_value,
                is_skipped=all(value is not None and isnan(value) for value in values),
                environment=environment if len(environments) > 1 else "",
            )


def _read_values(run: Any, name: str, parameters: Sequence[Sequence[str]]) -> list[float | None]:
    """Return the minimum sample of benchmark `name` in `run`, for each combination of `parameters`.

    Without samples, asv's result is used. A value is NaN if asv skipped the benchmark, and None if
    it failed, was not run or is not a number.
    """
    if run is None or name not in run.get_all_result_keys():
        return [None for _ in product(*parameters)]
    results = run.get_result_value(name, parameters)
    all_samples = run.get_result_samples(name, parameters)
    return [
        min((value for value in samples or [result] if type(value) in (int, float)), default=None)
        for result, samples in zip(results, all_samples, strict=True)
    ]


def _run_asv(command: Sequence[str]) -> None:
    """Run `command`, and copy its stdout to stderr, except the lines with asv's own verdict.

    On `KeyboardInterrupt`, the child process is stopped before the exception is raised again.
    """
    with subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            sys.stderr.writelines(
                line for line in process.stdout or () if "SIGNIFICANTLY" not in line
            )
        except KeyboardInterrupt:
            # asv handles SIGINT by ending the benchmark process that it started.
            process.send_signal(signal.SIGINT if os.name == "posix" else signal.SIGTERM)
            process.communicate()
            raise
