import os
import shutil
import subprocess

import pytest

from steps_py.core import tools
from steps_py.core.errors import UserError


def fake(folder, programs):
    folder.mkdir(parents=True, exist_ok=True)
    for name in programs:
        (folder / name).touch(0o755)
    return folder


@pytest.fixture(autouse=True)
def installs(tmp_path, monkeypatch):
    """A bare machine, whose installer puts the programs in place and exits with the codes in this list."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("CHIME5_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("KALDI_ROOT", raising=False)
    codes = []

    def install(command, **_):
        fake(tmp_path / "cache/kaldi/env/bin", tools.TOOLS["kaldi"].programs)
        return subprocess.CompletedProcess(command, codes.pop(0))

    monkeypatch.setattr(subprocess, "run", install)
    return codes


def test_a_kaldi_on_the_path_wins(tmp_path):
    fake(tmp_path / "bin", tools.TOOLS["kaldi"].programs)
    tools.require("kaldi")
    assert os.environ["PATH"] == str(tmp_path / "bin") and not (tmp_path / "cache").exists()


def test_a_source_tree_is_used_if_it_is_built(tmp_path, monkeypatch):
    monkeypatch.setenv("KALDI_ROOT", str(tmp_path))
    folder = fake(tmp_path / "src/gmmbin", tools.TOOLS["kaldi"].programs[:-1])
    with pytest.raises(UserError, match="has no fstcompile"):
        tools.require("kaldi")
    fake(tmp_path / "tools/openfst/bin", ["fstcompile"])
    tools.require("kaldi")
    assert shutil.which("gmm-est") == str(folder / "gmm-est")


def test_a_broken_installation_is_not_used_and_a_whole_one_is_not_repeated(tmp_path, monkeypatch, installs):
    installs += [1, 0]
    with pytest.raises(UserError, match=r"could not install kaldi.*install\.log"):
        tools.require("kaldi")
    assert tools.bin_folders() == []
    tools.require("kaldi")
    monkeypatch.setenv("PATH", "")
    tools.require("kaldi")
    assert not installs and shutil.which("gmm-est") == str(tmp_path / "cache/kaldi/env/bin/gmm-est")


@pytest.mark.parametrize("how", ["KALDI_ROOT", "PATH"])
def test_the_users_kaldi_wins_over_ours_that_is_already_on_the_path(how, tmp_path, monkeypatch, installs):
    installs.append(0)
    tools.require("kaldi")
    assert not tools.is_users("kaldi")
    theirs = fake(tmp_path / "theirs/bin", tools.TOOLS["kaldi"].programs)
    monkeypatch.setenv(how, f"{os.environ['PATH']}:{theirs}" if how == "PATH" else str(theirs.parent))
    tools.require("kaldi")
    assert shutil.which("gmm-est") == str(theirs / "gmm-est") and tools.is_users("kaldi")
    path = os.environ["PATH"]
    tools.require("kaldi")
    assert os.environ["PATH"] == path and "cache" not in path
