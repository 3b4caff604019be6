"""Shared test configuration: a seeded Hypothesis profile, and the `--depth` option for claims."""

import pytest
from hypothesis import settings

from speedcheck.checking import Setting

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")


def pytest_addoption(parser):
    """Add the `--depth` option to pytest's `parser`."""
    parser.addoption("--depth", default="standard", help="quick, standard or deep, for claims")


@pytest.fixture(scope="session")
def setting(request):
    """The `Setting` for checking claims, at the depth that `--depth` selects."""
    return Setting(request.config.getoption("--depth"))
