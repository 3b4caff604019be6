"""The disk cache of compiled kernels."""

import os
import subprocess
import sys

import pytest

from speedcheck.engine.jit import compute_ceil_log2

DEPENDENCY_SOURCE = """
from enum import IntEnum
import numpy as np
from speedcheck.engine.jit import compile_kernel

IMPORTED = 1
ATTRIBUTE = 1
TABLE = np.ones(2000, np.int64)
TABLE[1000] = 1
CALLEE_CONSTANT = 1

class Code(IntEnum):
    MEMBER = 1

@compile_kernel
def get_literal():
    return 1

@compile_kernel
def get_constant():
    return CALLEE_CONSTANT
"""

# Each kernel has one dependency, so that one run tests all of them independently.
KERNEL_SOURCE = """
import dependency
from dependency import IMPORTED, TABLE, Code, get_literal
from speedcheck.engine.jit import compile_kernel

def read_imported(): return IMPORTED
def read_attribute(): return dependency.ATTRIBUTE
def read_table(): return TABLE[1000]
def read_member(): return Code.MEMBER.value
def call_imported(): return get_literal()
def call_attribute(): return dependency.get_constant()

kernels = list(map(compile_kernel, [
    read_imported, read_attribute, read_table, read_member, call_imported, call_attribute
]))
print(*[kernel() for kernel in kernels], sum(len(k.stats.cache_hits) for k in kernels))
"""


def run_script(path, **environment_variables):
    """Return the stripped output of the script at `path`, run with `environment_variables`.

    The JIT is enabled by default.
    """
    environment = os.environ | {"NUMBA_DISABLE_JIT": "0"} | environment_variables
    command = [sys.executable, "-B", str(path)]
    return subprocess.check_output(command, env=environment, text=True).strip()


def test_cache_is_used_until_a_dependency_in_another_file_changes(tmp_path):
    script = tmp_path / "kernels.py"
    script.write_text(KERNEL_SOURCE)
    dependency = tmp_path / "dependency.py"
    dependency.write_text(DEPENDENCY_SOURCE)
    assert run_script(script) == "1 1 1 1 1 1 0"
    assert run_script(script) == "1 1 1 1 1 1 6"
    dependency.write_text(DEPENDENCY_SOURCE.replace(" 1\n", " 2\n"))
    assert run_script(script) == "2 2 2 2 2 2 0"


def test_kernel_runs_when_no_cache_directory_is_writable(tmp_path):
    script = tmp_path / "double.py"
    script.write_text(
        "from speedcheck.engine.jit import compile_kernel\n"
        "@compile_kernel\ndef double(n): return 2 * n\n"
        "print(double(21), double.stats.cache_path)"
    )
    (tmp_path / "__pycache__").touch()  # A file in place of the directory blocks even root.
    invalid_path = str(script / "cache")
    output = run_script(script, NUMBA_CACHE_DIR=invalid_path, XDG_CACHE_HOME=invalid_path)
    assert output == "42 None"


@pytest.mark.parametrize("n", [1, 2, 3, 4, 5, 2**22, 2**22 + 1, 2**62 + 1])
def test_ceil_log2_is_exact(n):
    assert compute_ceil_log2(n) == (n - 1).bit_length()
