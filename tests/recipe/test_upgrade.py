"""A work folder of format 1, made by the commit that released that format."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from steps_py.core import tools
from steps_py.recipe.upgrade import upgrade_receipts
from steps_py.recipe.workspace import Workspace
from tests.recipe.stages import ROOT, chime5, run_stages

FORMAT_1 = "6b0060d"
OPTIONS = ["--set=sets=dev", "--set=simulation.eval.parties=0", "--frontends=raw,beamformit"]
OPTIONS += [
    "--set=simulation={train: {parties: 1, seconds: 45}, dev: {seconds: 15}}",
    "--set=models.gmm_gss.frontends=beamformit",
    "--set=mixes.gss=[{device: array, ratio: 1, frontend: beamformit}]",
]


def errors(work):
    rows = json.loads((work / "exp/results.json").read_text())
    return {(row["frontend"], row["model"]): row["errors"] for row in rows}


def models(work):
    return {path.parents[1].name: path.stat().st_ino for path in work.glob("exp/models/*/final/final.mdl")}


def upgrade(work, *options, **which):
    upgrade_receipts(Workspace(work))  # as run.sh does first
    return run_stages(work, *OPTIONS, *options, **which)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """The work folder, and a copy from which it can be put back."""
    release = tmp_path_factory.mktemp("format1")
    archive = subprocess.run(["git", "-C", ROOT, "archive", FORMAT_1], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the project's git history")
    subprocess.run(["tar", "-x", "-C", release], input=archive.stdout, check=True)
    (release / "requirements.txt").unlink()  # it then uses the packages that are installed
    tools.require("kaldi")
    tools.require("flite")
    path = f"{ROOT}/.venv/bin:{os.environ['PATH']}"
    environment = os.environ | {"PYTHONPATH": str(release), "CHIME5_PYTHON": sys.executable, "PATH": path}
    command = ["./run.sh", "--config=conf/tiny.yaml", "--workdir=work", *OPTIONS]
    subprocess.run(command, cwd=release, env=environment, check=True, capture_output=True)
    assert (release / "work/exp/.finished").is_dir()
    return release / "work", (release / "work").rename(release / "pristine")


@pytest.fixture
def old(made):
    work, pristine = made
    shutil.rmtree(work, ignore_errors=True)
    return shutil.copytree(pristine, work, symlinks=True)


def test_its_models_are_kept_and_give_the_same_errors_even_after_a_move(old, tmp_path):
    (old / "data/dev_raw/feats.scp").write_text("mine")
    work = old.rename(tmp_path / "moved")
    before = models(work), errors(work)
    results = (work / "exp/results.json").read_text()
    upgrade(work)
    assert (models(work), errors(work)) == before and len(before[0]) == 3
    assert [path.read_text() for path in work.glob("exp/results/*/results.json")] == [results]
    chime5("cache", "--workdir", work, "--prune", "--unused")
    assert [path.read_text() for path in work.glob("data/*/feats.scp")] == ["mine"]
    assert models(work) == before[0] and " makes in " not in upgrade(work, stages=["corpus"])


def test_its_models_are_found_without_their_features(old):
    shutil.rmtree(old / "exp/features")
    printed = upgrade(old, stages=["corpus"])
    assert (
        "stage 4 reuses in exp/models: gmm\n" in printed and "stage 5 reuses in exp/models: tdnn\n" in printed
    )


def test_a_model_that_is_stale_stays_on_disk_and_is_found_later(old):
    before = models(old)
    upgrade(old, "--set=kaldi.gmm.beam=9", stages=["corpus", "gmm"])
    assert models(old)["gmm"] != before["gmm"]
    upgrade(old, stages=["gmm", "tdnn"])
    assert models(old) == before
