"""./run.sh from end to end, through real Kaldi."""

import fcntl
import json
import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import kaldiio
import pytest
import soundfile

from steps_py.core.errors import UserError
from steps_py.corpus.read import read_corpus
from steps_py.recipe.experiment import Experiment
from steps_py.recipe.pipeline import Pipeline
from steps_py.recipe.workspace import Workspace
from tests.recipe.stages import run_stages

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.usefixtures("warm_chime5")


def command(work, *options):
    return [ROOT / "run.sh", "--config", ROOT / "conf/tiny.yaml", "--workdir", work, *map(str, options)]


def run(work, *options, fails=False):
    result = subprocess.run(command(work, *options), capture_output=True, text=True)
    assert bool(result.returncode) == fails, result.stdout + result.stderr
    assert "Traceback" not in result.stderr and "Warning" not in result.stderr
    return result.stderr if fails else result.stdout


def rows(work):
    found = json.loads((work / "exp/results.json").read_text())
    return {(row["set"], row["frontend"], row["model"]): row | {"cpu_seconds": None} for row in found}


def uncorrected(row):
    """Without what depends on how many rows the table has."""
    if not isinstance(row, dict):
        return row
    return {
        key: uncorrected(value) for key, value in row.items() if key not in ("corrected_p", "significant")
    }


def written(work):
    """When each file of the work was last written, the tables aside."""
    files = (path for top in ("data", "exp") for path in (work / top).glob("[!.]*/**/*"))
    files = (path for path in files if not path.is_relative_to(work / "exp/runs"))
    return {path.relative_to(work): path.stat().st_mtime_ns for path in files if path.is_file()}


def changed(work, *options):
    before = written(work)
    run(work, *options)
    return {path for path, _ in written(work).items() - before.items()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """This run alone starts a new Python for each stage."""
    work = tmp_path_factory.mktemp("run") / "café $HOME 'a\" b"
    printed = run(work, "--nj", 2)
    return work, printed, rows(work)


def test_a_whole_run_prints_a_row_for_each_system(finished):
    work, printed, results = finished
    decoded = {"gmm": ["worn", "raw", "wpe+beamformit", "gss"], "tdnn": ["worn", "gss"], "gmm_gss": ["gss"]}
    assert set(results) == {(s, f, m) for s in ("dev", "eval") for m, names in decoded.items() for f in names}
    for (name, _, _), row in results.items():
        assert row["words"] == results[name, "worn", "gmm"]["words"] > 30
        assert row["wer"] == pytest.approx(100 * row["errors"] / row["words"], abs=0.01)
    assert results["dev", "worn", "gmm"]["errors"] < results["dev", "raw", "gmm"]["errors"]
    assert results["eval", "raw", "gmm"]["lm_weight"] == results["dev", "raw", "gmm"]["lm_weight"]
    for text in (printed, (work / "exp/RESULTS.md").read_text(), (work / "exp/report.html").read_text()):
        assert "not CHiME audio" in text and "On eval, under gmm: " in text
    record = json.loads((work / "exp/runs/1/run.json").read_text())
    assert shlex.split(record["command"])[1:] == [str(word) for word in command(work, "--nj", 2)[1:]]
    assert record["versions"]["kaldi"] and record["settings"]["kaldi"]["tdnn"]["dim"] == 64


@pytest.mark.parametrize("frontend", ["raw", "wpe+beamformit", "gss"])
def test_data_dirs_name_plain_files_that_kaldiio_and_lhotse_load(finished, frontend):
    from lhotse.kaldi import load_kaldi_data_dir

    folder = finished[0] / "data" / f"dev_{frontend}"
    for line in (folder / "wav.scp").read_text().splitlines():
        info = soundfile.info(line.split(" ", 1)[1])
        assert (info.samplerate, info.channels, info.subtype) == (16000, 1, "PCM_16")
    names = [line.split()[0] for line in (folder / "text").read_text().splitlines()]
    segments = None if frontend == "gss" else str(folder / "segments")
    audio = kaldiio.load_scp(str(folder / "wav.scp"), segments=segments)
    assert all(audio[name][1].any() for name in names)
    assert sorted(s.id for s in load_kaldi_data_dir(folder, 16000)[1]) == names


def test_a_rerun_redoes_nothing_even_after_pruning(finished):
    work, _, results = finished
    subprocess.run(
        [ROOT / ".venv/bin/chime5", "cache", "--workdir", work, "--prune", "--keep", "wpe"], check=True
    )
    assert [path.name for path in (work / "exp/cache").iterdir()] == ["wpe"]
    assert changed(work, "--nj", 1) == set()
    assert rows(work) == results


def test_a_new_front_end_or_setting_redoes_only_its_own_rows(finished):
    work, _, results = finished
    options = ["--set", "sets=dev", "--frontends", "raw,wpe+beamformit,gss,mvdr"]
    for extra in ([], ["--set", "mvdr.loading=0.02"]):
        redone = {
            path
            for path in changed(work, *options, *extra)
            if path.parts[1] not in ("features", "hypotheses")
        }
        assert {path.parts[1] for path in redone} == {
            "dev_mvdr",
            "enhanced_manifests",
            "audio",
            "cache",
            "decode",
        }
        assert all("mvdr" in str(path) for path in redone)
    assert all(
        uncorrected(results[key]) == uncorrected(row) for key, row in rows(work).items() if key[1] != "mvdr"
    )


def test_a_later_stage_refuses_missing_or_stale_work(finished, tmp_path):
    assert "has not been made: run from --stage 0" in run(tmp_path, "--stage", 2, fails=True)
    stale = run(finished[0], "--stage", 7, "--set", "wpe.taps=5", fails=True)
    assert "dev_wpe+beamformit was made with other options or inputs: run from --stage 2" in stale
    assert "--stage 4" in run(finished[0], "--stage", 7, "--set", "kaldi.gmm.beam=9", fails=True)
    both = ["--set", "kaldi.gmm.beam=9", "--set", "wpe.taps=5"]
    assert "--stage 2" in run(finished[0], "--stage", 8, *both, fails=True)


@pytest.mark.parametrize(
    ("model", "file", "stage"), [("gmm", "mfcc.conf", 4), ("tdnn", "mfcc_hires.conf", 5)]
)
def test_edited_mfcc_options_make_a_model_stale(finished, tmp_path, monkeypatch, model, file, stage):
    experiment = Experiment.load(ROOT / "conf/tiny.yaml", [], {}, Workspace(finished[0]), 1, None)
    shutil.copytree(ROOT / "conf", tmp_path / "conf")
    monkeypatch.setattr(f"steps_py.asr.kaldi.{model}.packaged", tmp_path.joinpath)
    Pipeline(experiment).models[model].provide()
    with (tmp_path / "conf" / file).open("a") as options:
        options.write("--low-freq=100\n")
    with pytest.raises(UserError, match=f"other options or inputs: run from --stage {stage}"):
        Pipeline(experiment).models[model].provide()


def test_stages_can_be_given_by_name(finished):
    printed = run(finished[0], "--stage", "decode", "--stop-stage", "decode")
    assert printed == "== stage 7: decode\n"


def test_a_plugin_that_prints_skips_no_stage(finished, tmp_path):
    lines = ["print('loading')", "from steps_py.frontend.steps.wpe import Wpe"]
    (tmp_path / "loud.py").write_text("\n".join(lines))
    options = ["--set", f"plugins.loud={tmp_path}/loud.py:Wpe", "--set", "loud.taps=5"]
    assert "== stage 3" in run(finished[0], "--stage", 3, "--stop-stage", 3, *options)


def test_kaldis_models_decode_the_turns_of_an_rttm_file(finished, tmp_path):
    work, _, results = finished
    (session,) = read_corpus(work / "data/corpus").sets["dev"]
    turns = [(s.session, s.start, s.end - s.start, s.speaker) for s in session.transcript]
    lines = ("SPEAKER {} 1 {} {:.2f} <NA> <NA> {} <NA> <NA>\n".format(*turn) for turn in turns)
    (tmp_path / "true.rttm").write_text("".join(lines))
    options = ["--segments", tmp_path / "true.rttm", "--frontends", "gss", "--set", "sets=dev"]
    assert "tcpWER on dev" in run_stages(work, *options, stages=["prepare", "enhance", "decode", "score"])
    found = rows(work)
    assert {model for _, frontend, model in found if frontend == "gss"} == {"gmm", "tdnn", "gmm_gss"}
    for key, row in found.items():
        assert row["words"] == results[key]["words"] and row["der"] == (None if key[1] == "worn" else 0)
        assert row["cpwer"] <= row["tcpwer"] <= results[key]["wer"] + 5

    def audio(name):
        return sorted(soundfile.info(path).frames for path in (work / "exp/audio" / name).rglob("*.wav"))

    assert audio("dev_gss_rttm") == audio("dev_gss")


def test_the_diariser_finds_the_segments_of_a_whole_run(finished):
    work, _, results = finished
    options = ["--segments", "auto", "--frontends", "gss", "--set", "sets=dev", "--set", "models.tdnn=null"]
    printed = run(work, *options)
    assert "diarising dev_S01 from U01, U03, U06" in printed and "found by the diariser" in printed
    row = rows(work)["dev", "gss", "gmm"]
    assert row["segments"] == "auto" and row["words"] == results["dev", "gss", "gmm"]["words"]
    assert row["der"] < 20 and row["cpwer"] <= row["tcpwer"]
    assert row["substitutions"] + row["deletions"] < row["words"]  # some words are right
    assert 'class="turns found"' in (work / "exp/report.html").read_text()


def test_a_factored_tdnn_trains_twice_on_what_clean_up_keeps(finished):
    work, _, results = finished
    model = "{kind: tdnnf, retrains: tdnn, aligner: gmm, clean_up: true, seeds: 2, frontends: [worn]}"
    options = ["--frontends", "raw", "--set", "sets=dev", "--set", f"models.factored={model}"]
    printed = run_stages(work, *options, stages=["tdnn", "decode", "score"])
    assert "range of seeds" in printed and (work / "exp/clean_up/baseline+gmm/pieces.txt").read_text()
    first, second = (path.read_bytes() for path in work.glob("exp/models/factored*/final/final.mdl"))
    assert first != second and b"TdnnComponent" in first
    row = rows(work)["dev", "worn", "factored"]
    assert row["words"] == 2 * results["dev", "worn", "gmm"]["words"]
    assert row["wer"] == pytest.approx(sum(row["wer_by_seed"]) / 2, abs=0.01)


def test_a_second_run_in_one_folder_is_refused(finished):
    with (finished[0] / "exp/.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "another run is using this work folder" in run(finished[0], fails=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--frontends", "wpe,beamformt"], "did you mean 'beamformit'"),
        (["--stage", "two"], "takes a number"),
        (["--stage", 3, "--stop_stage", 2], "comes after"),
        (["--fronted", "wpe"], "--frontends"),
        (["--set", "models.gmm.mix=baselin"], "did you mean 'baseline'"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, options, message):
    (line,) = run(tmp_path, *options, fails=True).splitlines()
    assert message in line
    assert not written(tmp_path)


def test_a_run_killed_again_and_again_ends_with_the_same_results(finished, tmp_path):
    moments = [
        "data/corpus/audio/*/*.wav",
        "exp/cache/wpe/*/*.npy",
        "exp/audio/dev_gss/.started",
        "exp/models/gmm/*/log/*",
        "exp/models/gmm/final/.started",
        "exp/models/tdnn/*/log/*",
        "exp/models/tdnn/*/*.raw",
        "exp/decode/gmm/dev_raw/lattices/log/*",
    ]
    for moment in moments:
        process = subprocess.Popen(command(tmp_path, "--nj", 3), stdout=subprocess.DEVNULL, process_group=0)
        while not any(tmp_path.glob(moment)):
            assert process.poll() is None, f"the run ended before {moment}"
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
        with (tmp_path / "exp/.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # until its last worker has gone
    run(tmp_path, "--nj", 1)
    assert rows(tmp_path) == finished[2]


@pytest.fixture
def dev_only(finished, tmp_path):
    for part in ("audio", "transcriptions"):
        shutil.copytree(finished[0] / "data/corpus" / part / "dev", tmp_path / "corpus" / part / "dev")
    return tmp_path / "corpus"


def test_shards_fill_the_cache_from_which_a_plain_run_gives_the_same_audio(finished, dev_only, tmp_path):
    work = tmp_path / "work"
    run(work, "--corpus", dev_only, "--stop-stage", 1)
    shards = [command(work, "--corpus", dev_only, "--stage", 2, "--shard", f"{j}/2") for j in (1, 2)]
    assert [process.wait() for process in [subprocess.Popen(shard) for shard in shards]] == [0, 0]
    assert "cache" not in {path.parts[1] for path in changed(work, "--corpus", dev_only, "--stop-stage", 2)}
    files = [path.relative_to(work) for path in (work / "exp/audio").rglob("*.wav")]
    assert files and all((work / path).read_bytes() == (finished[0] / path).read_bytes() for path in files)
    for stage in (3, 4, 6, 8):
        assert "no training set" in run(work, "--corpus", dev_only, "--stage", stage, fails=True)


def test_a_pretrained_recogniser_needs_no_training_set(dev_only, tmp_path):
    options = ["--frontends", "raw", "--asr", "hf:facebook/wav2vec2-base-960h"]
    run(tmp_path / "work", "--corpus", dev_only, *options)
    results = {key[1]: row for key, row in rows(tmp_path / "work").items()}
    assert results["worn"]["wer"] < min(50, results["raw"]["wer"])


def test_missing_test_audio_is_refused_by_name(dev_only, tmp_path):
    lost = sorted(dev_only.glob("audio/dev/*_U06.CH*.wav"))
    for path in lost:
        path.unlink()
    assert lost[0].name in run(tmp_path / "work", "--corpus", dev_only, "--stop-stage", 2, fails=True)
