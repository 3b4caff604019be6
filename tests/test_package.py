"""The top-level package exports its entry points without importing them."""

import subprocess
import sys

import speedcheck


def test_import_loads_no_other_module_of_the_package():
    script = (
        "import sys, speedcheck\n"
        "print(*(key for key in sys.modules if key.startswith('speedcheck')))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "speedcheck\n"


def test_every_export_except_the_version_is_callable():
    names = set(speedcheck.__all__) - {"__version__"}
    assert [name for name in names if not callable(getattr(speedcheck, name))] == []
