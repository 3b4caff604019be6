"""A user's code that ends the process never gives exit status 0."""

import pytest

MACHINE_SOURCE = """\
import os

class Exiting:
    def start(self):
        os._exit(0)

    def step(self, state):
        raise NotImplementedError
"""


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        ("from os import _exit\n_exit(0)\n", ["verify", "mine.py"]),
        (MACHINE_SOURCE, ["prior", "1", "--machine", "mine.py:Exiting"]),
    ],
    ids=["claim file", "machine"],
)
def test_process_exit_is_reported_as_bad_input(speedcheck_subprocess, tmp_path, source, arguments):
    (tmp_path / "mine.py").write_text(source)
    result = speedcheck_subprocess(*arguments)
    assert result.status == 2
    assert "_exit(0)" in result.err
