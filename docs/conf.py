"""The Sphinx configuration. `make docs` builds the manual in docs/_build."""

import re
import shutil

from sphinx.application import Sphinx

import speedcheck

project = "speedcheck"
release = speedcheck.__version__
copyright = "the speedcheck authors"

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
html_theme = "furo"
html_title = project

# Docstrings mark code with single backticks, and use |x| for the length of a string.
default_role = "code"
myst_heading_anchors = 4
autodoc_default_options = {"members": True, "undoc-members": True}
autodoc_member_order = "bysource"
napoleon_use_ivar = True
add_module_names = False
toc_object_entries_show_parents = "hide"

# These modules export names that other pages define.
AUTOMODULE_OPTIONS = {
    "speedcheck": "   :no-index:\n",
    "speedcheck.testing": "   :exclude-members: Verdict\n",
}


def escape_vertical_bars(
    app: Sphinx, kind: str, name: str, value: object, options: object, lines: list[str]
) -> None:
    """Escape each | in the docstring `lines`, in place, outside code spans and doctests.

    reStructuredText reads |x| as a substitution. The other parameters are unused: Sphinx passes
    them to every handler of `autodoc-process-docstring`.
    """
    is_in_doctest = False
    for index, line in enumerate(lines):
        is_in_doctest = line.lstrip().startswith(">>>") or (is_in_doctest and bool(line.strip()))
        if not is_in_doctest:
            lines[index] = re.sub(
                r"`.*?`|(\|)", lambda match: r"\|" if match[1] else match[0], line
            )


def write_api_pages(app: Sphinx) -> None:
    """Recreate reference/api in the sources of `app`, with a page for each module in api.md."""
    reference_directory = app.srcdir / "reference"
    index_text = (reference_directory / "api.md").read_text("utf-8")
    shutil.rmtree(reference_directory / "api", ignore_errors=True)
    (reference_directory / "api").mkdir()
    for module_name in re.findall(r"^\| `(speedcheck[\w.]*)`", index_text, re.MULTILINE):
        page_text = f"{module_name}\n{'=' * len(module_name)}\n\n.. automodule:: {module_name}\n"
        options = AUTOMODULE_OPTIONS.get(module_name, "")
        (reference_directory / "api" / f"{module_name}.rst").write_text(
            page_text + options, "utf-8"
        )


def setup(app: Sphinx) -> None:
    """Connect `write_api_pages` and `escape_vertical_bars`, which precedes napoleon, to `app`."""
    app.connect("builder-inited", write_api_pages)
    app.connect("autodoc-process-docstring", escape_vertical_bars, priority=100)
