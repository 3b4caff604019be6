"""Every example in the docs and the docstrings runs, and prints what it shows."""

import doctest
import os
import pkgutil
import re
import runpy
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import speedcheck

PROJECT_DIRECTORY = Path(__file__).parents[2]
PAGE_PATHS = [
    *sorted(PROJECT_DIRECTORY.glob("*.md")),
    *sorted((PROJECT_DIRECTORY / "docs").rglob("*.md")),
]
DOCTEST_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
MODULE_NAMES = [module.name for module in pkgutil.walk_packages(speedcheck.__path__, "speedcheck.")]


def find_code_blocks(page_path, language):
    """Return the content of each fenced block of `language` in the page at `page_path`."""
    return re.findall(rf"^```{language}\n(.*?)^```", page_path.read_text("utf-8"), re.S | re.M)


def parametrize_pages(language):
    """Return a decorator that runs a test on each `page_path` with a block of `language`."""
    page_paths = [path for path in PAGE_PATHS if find_code_blocks(path, language)]
    return pytest.mark.parametrize("page_path", page_paths, ids=lambda path: path.name)


@pytest.fixture
def example_directory(tmp_path, monkeypatch):
    """The working directory, with copies of the examples at its top level and in examples/.

    The directory of this Python's scripts is prepended to PATH, for shell examples.
    """
    for directory in tmp_path, tmp_path / "examples":
        shutil.copytree(PROJECT_DIRECTORY / "examples", directory, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


@parametrize_pages("pycon")
def test_python_examples_print_shown_output(page_path, example_directory):
    text = "\n".join(find_code_blocks(page_path, "pycon"))
    page_doctest = doctest.DocTestParser().get_doctest(
        text, {"__name__": "page"}, page_path.name, None, 0
    )
    assert doctest.DocTestRunner(optionflags=DOCTEST_FLAGS).run(page_doctest).failed == 0


@parametrize_pages("console")
def test_shell_examples_print_shown_output(page_path, example_directory):
    text = "".join(find_code_blocks(page_path, "console"))
    for example in re.split(r"^\$ ", text, flags=re.M)[1:]:
        command, _, expected_output = example.partition("\n")
        process = subprocess.run(command, shell=True, capture_output=True, text=True)
        output = process.stdout + process.stderr
        is_match = doctest.OutputChecker().check_output(expected_output, output, DOCTEST_FLAGS)
        assert is_match, f"{command}\n{output}"


def test_docstring_examples_print_shown_output(example_directory):
    results = {
        name: doctest.testmod(import_module(name), optionflags=DOCTEST_FLAGS)
        for name in MODULE_NAMES
    }
    assert [name for name, result in results.items() if result.failed] == []
    assert any(result.attempted for result in results.values())


@pytest.mark.parametrize("page_path", PAGE_PATHS, ids=lambda path: path.name)
def test_relative_links_name_existing_files(page_path):
    prose = re.sub(r"```.*?```|`.*?`", "", page_path.read_text("utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [link for link in links if not (page_path.parent / link).exists()] == []


def test_generated_pages_are_up_to_date():
    pages = runpy.run_path(str(PROJECT_DIRECTORY / "docs" / "generate.py"))["render_pages"]()
    stale_names = [path.name for path, page in pages.items() if path.read_text("utf-8") != page]
    assert (len(pages), stale_names) == (2, []), "run `make docs`"


def test_each_module_in_api_reference_has_explicit_exports():
    index_text = (PROJECT_DIRECTORY / "docs" / "reference" / "api.md").read_text("utf-8")
    module_names = re.findall(r"^\| `(speedcheck[\w.]*)`", index_text, re.M)
    assert "speedcheck.model" in module_names
    assert [name for name in module_names if not hasattr(import_module(name), "__all__")] == []
