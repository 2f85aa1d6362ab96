"""What a rerun makes again, and what it keeps."""

import json
import os
import shutil

import pytest

from steps_py.asr.kaldi import commands, features
from steps_py.core.errors import UserError
from steps_py.core.jobs import Runner
from steps_py.frontend import engine
from tests.recipe.stages import chime5, run_stages

SMALL = ["--set=sets=dev", "--set=models.tdnn=null", "--set=models.gmm_gss=null", "--set=worn=false"]
SMALL += ["--frontends=beamformit,paper_beamformit"]


def run(root, *options, **which):
    return run_stages(root / "work", "--corpus", root / "corpus", *SMALL, *options, **which)


def errors(root):
    return [row["errors"] for row in json.loads((root / "work/exp/results.json").read_text())]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    root = tmp_path_factory.mktemp("reuse")
    sizes = "{train: {parties: 1, seconds: 60}, dev: {seconds: 15}, eval: {parties: 0}}"
    run_stages(root / "simulation", f"--set=simulation={sizes}", stages=["corpus"])
    (root / "simulation/data/corpus").rename(root / "corpus")
    run(root)
    return root


@pytest.fixture
def root(original, tmp_path):
    """A copy of the corpus and the finished work folder, in which every file has a new path and time."""
    return shutil.copytree(original, tmp_path / "moved", symlinks=True, copy_function=shutil.copy)


@pytest.fixture
def jobs(monkeypatch):
    """The folders in which Kaldi ran, and `enhancement` if a step did."""
    ran, run_script, run_job = set(), commands.run_script, engine._run_job
    monkeypatch.setattr(commands, "run_script", lambda *job: ran.add(job[0].name) or run_script(*job))
    monkeypatch.setattr(engine, "_run_job", lambda *job: ran.add("enhancement") or run_job(*job))
    return ran


def test_a_moved_work_folder_and_corpus_with_touched_files_redo_nothing(original, root, jobs):
    printed = run(root)
    assert not jobs and errors(root) == errors(original)
    assert "stage 4 reuses in exp/models: gmm\n" in printed
    assert {line.split(":")[0].split(" in ")[1] for line in printed.splitlines() if " makes in " in line} == {
        "data",
        "data/enhanced_manifests",
    }
    for name in ("dev_beamformit", "train_u01"):
        assert str(root) in (listed := (root / "work/data" / name / "wav.scp").read_text())
        assert str(original) not in listed


def test_a_changed_sample_is_noticed_even_if_its_file_keeps_its_size_and_time(root):
    run(root, stages=["corpus"])
    for path in root.glob("corpus/audio/train/*_P*.wav"):
        status = path.stat()
        path.write_bytes(path.read_bytes()[:-1] + b"\x7f")
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "stage 4 makes in exp/models: gmm\n" in run(root, stages=["corpus"])


def test_chains_with_equal_audio_are_decoded_once(root, jobs):
    shutil.rmtree(root / "work/exp/decode/gmm/dev_paper_beamformit")
    assert "stage 7 makes in exp/decode/gmm: dev_paper_beamformit\n" in run(root)
    assert not jobs and len(set(errors(root))) == 1
    assert (root / "work/exp/decode/gmm/dev_paper_beamformit/lattices/lat.1").exists()


def test_external_models_are_compared_on_a_corpus_without_a_training_set(original, tmp_path):
    shutil.copytree(original / "corpus", tmp_path / "corpus", ignore=shutil.ignore_patterns("train"))
    trained = original / "work/exp/models/gmm/final"
    model = f"kind: external, external: {{folder: '{trained}'}}"
    pair = f"--set=models.first={{{model}}}", f"--set=models.second={{{model}, retrains: first}}"
    run(tmp_path, "--set=models.gmm=null", *pair)
    assert errors(tmp_path) == 2 * errors(original)


def test_a_setting_changed_and_changed_back_finds_its_model_and_results_again(original, root, jobs):
    first, other = (root / "work/exp/results.json").read_text(), "--set=kaldi.gmm.leaves=[100,100,60]"
    run(root, other)
    assert {"tri3", "final", "lattices"} <= jobs and "tri2" not in jobs
    assert (root / "work/exp/runs/1/results.json").read_text() == first

    jobs.clear()
    (kept,) = root.glob("work/exp/models/gmm/final.*")
    run(root, other, f"--set=models.old={{kind: external, external: {{folder: '{kept}'}}}}")
    assert errors(root)[2:] == errors(original)

    jobs.clear()
    assert "stage 4 reuses in exp/models: gmm\n" in run(root)
    assert not jobs and (root / "work/exp/results.json").read_text() == first


def test_only_prune_unused_deletes_what_was_set_aside_and_it_spares_the_users_files(root, jobs):
    work, other = root / "work", "--set=beamformit.scroll_size=200"
    (work / "data/dev_beamformit/feats.scp").write_text("mine")
    run(root, other)
    (theirs,), (audio,) = (
        work.glob("data/dev_beamformit.*/feats.scp"),
        work.glob("exp/audio/dev_beamformit.*"),
    )
    assert f"unused: {audio}" in chime5("cache", "--workdir", work, "--prune") and audio.exists()
    assert "you added or edited feats.scp" in chime5("cache", "--workdir", work, "--prune", "--unused")
    assert (
        theirs.read_text() == "mine" and not audio.exists() and not list(work.glob("exp/decode/*/*/best.*"))
    )
    jobs.clear()
    run(root, other)
    assert not jobs


def test_a_new_version_of_the_features_is_never_decoded_with_an_old_model(root, monkeypatch):
    monkeypatch.setattr(features, "VERSION", features.VERSION + 1)
    with pytest.raises(
        UserError, match="gmm/final was made with other options or inputs: run from --stage 4"
    ):
        run(root, stages=["decode"])
    printed = run(root, stages=["corpus"])
    assert "stage 4 makes in exp/models: gmm\n" in printed and "stage 7 reuses" not in printed


def test_repeats_train_side_by_side_and_differ_even_where_no_step_has_a_seed(root, monkeypatch):
    counts, side_by_side = [], Runner.side_by_side
    monkeypatch.setattr(Runner, "side_by_side", lambda *run: counts.append(len(run[1])) or side_by_side(*run))
    model = "{kind: gmm, mix: baseline, aligner: gmm, seeds: 2}"
    run(root, f"--set=models.again={model}", f"--set=models.twin={model}", "--nj=2", stages=["gmm"])
    again, twin = (
        [path.read_bytes() for path in sorted(root.glob(f"work/exp/models/{name}*/final/final.mdl"))]
        for name in ("again", "twin")
    )
    assert counts == [2] and len(set(again)) == 2 and twin == again
