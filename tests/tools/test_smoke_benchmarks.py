"""The smoke run reports each benchmark that fails, is skipped or returns an untrackable value."""

import subprocess
import sys
from pathlib import Path

SCRIPT_PATH = Path(__file__).parents[2] / "tools" / "smoke_benchmarks.py"
BENCHMARK_SOURCE = """
params = [["a", "b"], [1, 2]]
def track_valid(kind, size): return 1 / (2 - size)  # only the larger size fails
def track_infinite(kind, size): return float("inf")
def time_raises(kind, size): assert kind == "a"
class NoParameters:
    params = []
    def track_one(self): return 1
class Skipped:
    def setup(self, kind, size): raise NotImplementedError
    def time_it(self, kind, size): pass
"""


def test_smoke_run_names_broken_benchmarks(tmp_path):
    benchmark_directory = tmp_path / "suite"
    benchmark_directory.mkdir()
    (benchmark_directory / "__init__.py").touch()
    (benchmark_directory / "m.py").write_text(BENCHMARK_SOURCE)
    command = [sys.executable, SCRIPT_PATH, benchmark_directory]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 1
    expected_summary = "5 benchmarks. Broken: m.track_infinite, m.time_raises, m.Skipped.time_it."
    assert process.stdout.splitlines()[-1] == expected_summary
