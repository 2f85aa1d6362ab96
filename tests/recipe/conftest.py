import pytest

from steps_py.asr.pretrained import decode
from tests.recipe import toy_run


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """Enters a folder that is ready for `toy_run.run`."""
    toy_run.write_corpus(tmp_path / "corpus")
    (tmp_path / "gain.py").write_text(toy_run.PLUGIN)
    (tmp_path / "toy.yaml").write_text(toy_run.CONFIG)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(decode, "_load", lambda *model: toy_run.Meter())
    return tmp_path
