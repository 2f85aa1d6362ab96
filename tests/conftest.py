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
