import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout, which is no part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        stop = pytest.fail if os.environ.get("CHIME5_REQUIRE_DATA") else pytest.skip
        stop("needs the reference data in ../shared/data")
    return folder


@pytest.fixture
def slurm():
    """Two tasks on the private Slurm of local/slurm.sh. Tests never use a real cluster's queue."""
    from steps_py.jobs import JobSettings, Runner

    if not os.environ.get("CHIME5_TEST_SLURM"):
        stop = pytest.fail if os.environ.get("CHIME5_REQUIRE_SLURM") else pytest.skip
        stop("needs Slurm: run the tests under local/slurm.sh")
    return Runner(2, JobSettings(backend="slurm"))
