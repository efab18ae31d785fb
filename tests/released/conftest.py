import shutil

import pytest

from tests.released.stored import FIXTURES, copy_cases, publish_python_packages


@pytest.fixture
def project(repro, index):
    """A user's folder as the release left it, and an index with the packages that it pins."""
    publish_python_packages(index)
    copy_cases(repro.folder)
    for file in (*FIXTURES.glob("*.json"), FIXTURES / "crash.log"):
        shutil.copy(file, repro.folder)
    return repro.folder


@pytest.fixture
def same_settings(project, in_process):
    """Gives `orchestrator.api` the cache and the index that `repro` has."""
