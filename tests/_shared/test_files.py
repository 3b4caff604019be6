"""Writing output files without losing data."""

from pathlib import Path

import pytest

from speedcheck._shared.files import (
    OutputFile,
    format_csv,
    make_csv_kind,
    make_json_kind,
    make_pattern_kind,
    validate_outputs,
    write_outputs,
)
from speedcheck._shared.user_modules import load_module
from speedcheck.model import InputError, Q

LOG_KIND = make_pattern_kind("a log", rb"log: ")


def read_directory(directory):
    """Return the text of each file in `directory`, by its name."""
    return {path.name: path.read_text() for path in directory.iterdir()}


def create_log_file(path):
    """Write "log: old" to `path`, and return its `OutputFile`."""
    path.write_text("log: old")
    return OutputFile(path, LOG_KIND)


@pytest.mark.parametrize("content", ["", "log: old"])
def test_empty_file_or_own_output_is_replaced_with_its_permissions(tmp_path, content):
    path = tmp_path / "a"
    path.write_text(content)
    path.chmod(0o640)
    OutputFile(path, LOG_KIND).write_text("log: new")
    assert read_directory(tmp_path) == {"a": "log: new"}
    assert path.stat().st_mode & 0o777 == 0o640


def test_file_of_another_kind_is_kept(tmp_path):
    (tmp_path / "a").write_text("my notes")
    with pytest.raises(InputError, match="not a log written by speedcheck"):
        OutputFile(tmp_path / "a", LOG_KIND).write_text("log: new")
    assert read_directory(tmp_path) == {"a": "my notes"}


def test_file_created_inside_the_write_block_is_not_replaced(tmp_path):
    output = OutputFile(tmp_path / "a", LOG_KIND)
    with pytest.raises(InputError), write_outputs(output) as (temporary_path,):
        temporary_path.write_text("log: new")
        output.path.write_text("my notes")
    assert read_directory(tmp_path) == {"a": "my notes"}


@pytest.mark.parametrize("create_link", [Path.symlink_to, Path.hardlink_to])
def test_link_to_an_input_or_another_output_is_rejected(tmp_path, create_link):
    original_output = create_log_file(tmp_path / "a")
    create_link(tmp_path / "link", original_output.path)
    link_output = OutputFile(tmp_path / "link", LOG_KIND, "--log")
    with pytest.raises(InputError, match="an input of this command"):
        validate_outputs(link_output, inputs=[original_output.path])
    with pytest.raises(InputError, match="--output and --log both name"):
        validate_outputs(original_output, None, link_output)


def test_empty_module_that_a_user_file_imports_is_protected(tmp_path):
    (tmp_path / "empty_neighbour.py").touch()
    (tmp_path / "main.py").write_text("import empty_neighbour")
    load_module(tmp_path / "main.py")
    with pytest.raises(InputError, match="an input of this command"):
        validate_outputs(OutputFile(tmp_path / "empty_neighbour.py", LOG_KIND))


def test_interrupted_block_changes_no_output(tmp_path):
    outputs = create_log_file(tmp_path / "a"), create_log_file(tmp_path / "b")
    with pytest.raises(KeyboardInterrupt), write_outputs(*outputs) as temporary_paths:
        temporary_paths[0].write_text("log: new")
        raise KeyboardInterrupt
    assert read_directory(tmp_path) == {"a": "log: old", "b": "log: old"}


def test_interrupt_between_renames_does_not_mix_old_and_new_outputs(tmp_path, monkeypatch):
    def replace_then_interrupt(source, target):
        monkeypatch.undo()
        source.replace(target)
        raise KeyboardInterrupt

    outputs = create_log_file(tmp_path / "a"), create_log_file(tmp_path / "b")
    monkeypatch.setattr(Path, "replace", replace_then_interrupt)
    with pytest.raises(KeyboardInterrupt), write_outputs(*outputs) as temporary_paths:
        for path in temporary_paths:
            path.write_text("log: new")
    assert read_directory(tmp_path) == {"a": "log: new", "b": "log: new"}


@pytest.mark.parametrize(
    ("kind", "content", "expected"),
    [
        (make_csv_kind("", "x", "y"), '"x","z","y"\n1,2,3', True),
        (make_csv_kind("", "x", "y"), "x,y\n1,2", False),
        (make_csv_kind("", "x", "y"), '"x"\n"y"', False),
        (make_json_kind("", "rows", format="a"), '{"rows": [], "format": "a"}', True),
        (make_json_kind("", "rows", format="a"), '{"rows": [], "format": "b"}', False),
        (make_json_kind("", "rows"), '["rows"]', False),
        (make_json_kind("", "rows"), '{"rows"', False),
    ],
)
def test_kind_is_recognised_by_content(tmp_path, kind, content, expected):
    (tmp_path / "a").write_text(content)
    assert kind.matches(tmp_path / "a") is expected


def test_csv_text_is_quoted_and_a_formula_gets_an_apostrophe():
    rows = [{"x": x} for x in ("=1+1", "01", -1, Q(1, 3))]
    assert format_csv(rows) == '"x"\n"\'=1+1"\n"01"\n-1\n"1/3"\n'
