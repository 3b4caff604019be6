"""The entry point: signals, streams, internal errors, option conversion and start-up."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.metadata import version
from pathlib import Path

import pytest
from rich.text import Text

from speedcheck.cli import conversion
from speedcheck.cli.commands import COMMANDS, load_command
from speedcheck.cli.commands import run as run_command
from speedcheck.cli.printing import print_result
from speedcheck.cli.result import CommandResult

EXAMPLES_DIRECTORY = Path(__file__).parents[2] / "examples"
COMMAND = [sys.executable, "-m", "speedcheck"]
HEAVY_MODULES = {"z3", "hypothesis", "numba", "numpy", "matplotlib", "flint", "pydantic", "rich"}


def list_imported_modules(statement):
    """Return the names of the modules that a new Python process has after running `statement`.

    The set also has any words that `statement` prints.
    """
    script = f"import sys; {statement}; print(*sys.modules)"
    process = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    return set(process.stdout.split())


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGHUP])
def test_termination_signal_runs_finally_blocks_and_exits_130(tmp_path, signal_number):
    (tmp_path / "m.py").write_text(
        "import pathlib, time\n"
        "try:\n"
        "    print('ready', flush=True)\n"
        # One long sleep would delay a signal that arrives just before the sleep starts.
        "    for _ in range(6000): time.sleep(0.01)\n"
        "finally:\n"
        "    pathlib.Path('cleaned').touch()\n"
    )
    with subprocess.Popen(
        [*COMMAND, "plot", "priors", "-o", "p.svg", "--machine", "m.py:M", "--json"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal_number, signal.SIG_DFL),
    ) as process:
        assert process.stderr.readline() == "ready\n"
        process.send_signal(signal_number)
        assert process.communicate() == ('{"interrupted": true}\n', "")
    assert process.returncode == 130
    assert {path.name for path in tmp_path.iterdir()} == {"m.py", "cleaned"}


def test_sigterm_handler_is_restored(speedcheck):
    original_handler = signal.getsignal(signal.SIGTERM)
    speedcheck("run", ".")
    assert signal.getsignal(signal.SIGTERM) is original_handler


def test_command_runs_outside_the_main_thread(speedcheck):
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(speedcheck, "run", ".").result().status == 0


@pytest.mark.parametrize("error", [KeyError("x"), EOFError(), SystemExit(0)])
def test_internal_error_exits_70(speedcheck, monkeypatch, error):
    def raise_error(*arguments):
        raise error

    monkeypatch.setattr(run_command, "validate_integer", raise_error)
    result = speedcheck("run", ".", "--json")
    assert result.status == 70
    assert f"internal error in speedcheck: {type(error).__name__}" in result.json["error"]
    assert "Traceback" in result.err


@pytest.mark.parametrize(
    ("closed_descriptors", "arguments", "expected_status"),
    [([1], ["."], 0), ([0, 1, 2], [".", "--json"], 0), ([1, 2], ["hello", "--json"], 2)],
)
def test_closed_streams_do_not_change_the_status(
    speedcheck_subprocess, closed_descriptors, arguments, expected_status
):
    def close_descriptors():
        for descriptor in closed_descriptors:
            os.close(descriptor)

    result = speedcheck_subprocess("run", *arguments, preexec_fn=close_descriptors)
    assert (result.status, result.err) == (expected_status, "")


@pytest.mark.parametrize("arguments", [["run", ".]", "--steps", "300000", "--json"], ["--help"]])
def test_closed_pipe_prints_no_traceback(arguments):
    with subprocess.Popen(
        [*COMMAND, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("wrap_text", [str, Text])
def test_escape_codes_in_a_result_are_printed_as_text(capsys, wrap_text):
    print_result(CommandResult({}, wrap_text("a\x1b[2Jb\x9bc")), as_json=False)
    assert capsys.readouterr().out == "a\\x1b[2Jb\\x9bc\n"


def test_escape_codes_in_an_error_are_printed_as_text(speedcheck, tmp_path):
    (tmp_path / "m.py").write_text("raise ValueError(chr(27) + '[2J')")
    result = speedcheck("plot", "priors", "-o", "p.svg", "--machine", "m.py:M")
    assert "ValueError: \\x1b[2J" in result.err


@pytest.mark.parametrize("steps", ["7", "007", "-1", "+7", "7.0", "1_0", " 7", "x", "", "9" * 30])
def test_plain_integer_conversion_agrees_with_typer(speedcheck, monkeypatch, steps):
    result = speedcheck("run", ".]", "--steps", steps)
    monkeypatch.setattr(conversion, "_install_plain_converters", lambda parameters: None)
    assert speedcheck("run", ".]", "--steps", steps) == result


@pytest.mark.parametrize(
    "statement",
    [
        "import speedcheck.model",
        "from speedcheck.cli import main; main(['--help'])",
        "from speedcheck.cli import main; main(['run', '.]', '--steps', '9'])",
    ],
)
def test_heavy_libraries_are_not_imported_at_start_up(statement):
    assert list_imported_modules(statement) & HEAVY_MODULES == set()


def test_only_the_invoked_command_is_imported():
    modules = list_imported_modules("from speedcheck.cli import main; main(['run', '.'])")
    command_modules = {name for name in modules if name.startswith("speedcheck.cli.commands.")}
    assert command_modules == {"speedcheck.cli.commands.run"}


def test_help_shows_the_whole_summary_of_each_command(speedcheck):
    help_text = " ".join(speedcheck("--help").out.split())
    for name in COMMANDS:
        summary = load_command(name).__doc__.splitlines()[0]
        assert f"{name} {summary}" in help_text


def test_help_does_not_import_the_model():
    modules = list_imported_modules("from speedcheck.cli import main; main(['--help'])")
    assert not {"speedcheck.model", "gmpy2"} & modules


def test_laws_do_not_import_z3():
    statement = "from speedcheck.testing import laws; laws(lambda x: 0.5, 'predictor')"
    assert "z3" not in list_imported_modules(statement)


def test_version_is_the_installed_version(speedcheck):
    result = speedcheck("--version")
    assert (result.status, result.out) == (0, f"speedcheck {version('speedcheck')}\n")


def test_writes_to_the_stdout_descriptor_do_not_corrupt_json(speedcheck_subprocess, tmp_path):
    source = (EXAMPLES_DIRECTORY / "machine.py").read_text("utf-8")
    (tmp_path / "m.py").write_text(f"{source}\nimport os\nos.write(1, b'log line')", "utf-8")
    result = speedcheck_subprocess(
        "prior", "1", "--phases", 4, "--machine", "m.py:Repeater", "--json"
    )
    assert result.json["phases"] == 4
    assert "log line" in result.err
