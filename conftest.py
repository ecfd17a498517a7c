"""Shared by the tests, the examples in docstrings, and the benchmarks."""

import os
import sys

import pytest
from hypothesis import HealthCheck, settings

from tests import vocabularies

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def vocabulary_cache(tmp_path_factory):
    """A temporary cache with every published encoding. Downloads are forbidden."""
    folder = tmp_path_factory.mktemp("vocabularies")
    with pytest.MonkeyPatch.context() as environment:
        vocabularies.seed(folder, environment)
        yield folder


def pytest_runtest_setup(item):
    if item.get_closest_marker("posix") and os.name != "posix":
        pytest.skip("needs POSIX")
    if item.get_closest_marker("linux") and sys.platform != "linux":
        pytest.skip("needs Linux")
