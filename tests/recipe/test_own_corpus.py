"""Stages 0 to 2 and the scoring of a user's own corpus."""

import json

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner

from benchmarks.standin import write_sparse_wav
from steps_py.asr.pretrained import decode
from steps_py.cli.main import group
from steps_py.core import keys
from steps_py.core.errors import UserError
from steps_py.recipe import experiment

SAMPLES = np.random.default_rng(0).integers(-9000, 9000, (48000, 6)).astype(np.int16)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The stages, in the corpus's own folder, with a recogniser that always says the same."""

    class Parrot:
        def transcribe(self, utterances):
            return ["OK, that's twenty-five dollars."] * len(utterances)

    def stages(*options, last="score"):
        (tmp_path / "exp").mkdir(exist_ok=True)
        (tmp_path / "exp/.lock").touch()
        names, printed = ["corpus", "prepare", "enhance", "decode", "score"], ""
        for name in names[: names.index(last) + 1]:
            experiment._read.cache_clear()  # each stage is a process of its own
            arguments = [
                "stage",
                name,
                "--corpus=.",
                "--frontends=raw",
                "--asr=hf:parrot",
                "--nj=1",
                *options,
            ]
            printed += CliRunner().invoke(group, arguments, catch_exceptions=False).stdout
        return printed

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(decode, "_load", lambda *model: Parrot())
    return stages


@pytest.fixture
def talk(tmp_path):
    soundfile.write(tmp_path / "talk.wav", SAMPLES, 16000)
    (tmp_path / "talk.stm").write_text("talk 1 ann 0.0 2.0 Okay, that is $25.\n")
    return tmp_path


def result(folder):
    (row,) = json.loads((folder / "exp/results.json").read_text())
    return row["norm"], row["errors"], row["words"]


def test_an_edited_transcript_is_read_when_the_work_folder_is_the_corpus(run, talk):
    assert "Text normaliser: english." in run()
    assert result(talk) == ("english", 0, 4)
    (talk / "talk.stm").write_text(
        "talk 1 ann 0.0 2.0 Okay, that is $2.5.\n"
    )  # the same to Kaldi's normaliser
    (talk / "data/dev_raw/feats.scp").touch()  # so the old data dir stays, inside the corpus
    run()
    assert result(talk) == ("english", 1, 4)


@pytest.mark.parametrize(("option", "norm"), [("--norm=kaldi", "kaldi"), ("--language=es", "basic")])
def test_run_and_score_count_alike(run, talk, option, norm):
    run(option)
    (talk / "ref").write_text("u Okay, that is $25.")
    (talk / "hyp").write_text("u OK, that's twenty-five dollars.")
    counts = json.loads(CliRunner().invoke(group, f"score --ref ref --hyp hyp --json --norm {norm}").stdout)
    assert result(talk) == (norm, counts["errors"], counts["words"]) and counts["errors"]


def test_channels_chooses_the_microphones_and_the_table_says_so(run, talk):
    assert "U01: talk.wav (channel 5, 2, 3 of 6)" in run("--channels=5,2-3")
    assert "Microphones used of each array: 5, 2, 3." in (talk / "exp/RESULTS.md").read_text()
    heard = soundfile.read(talk / "exp/audio/dev_raw/talk_U01.wav", dtype="int16")[0]
    np.testing.assert_array_equal(heard[:32000], SAMPLES[:32000, 4])
    with pytest.raises(UserError, match=r"talk\.wav: there is no channel 7, only 6"):
        run("--channels=7")


def chime(root, name, words):
    write_sparse_wav(root / f"audio/{name}/S01_U01.CH1.wav", 30)
    rows = [{"speaker": "P01", "start_time": n, "end_time": n + 1, "words": words} for n in range(3)]
    (root / "transcriptions" / name).mkdir(parents=True)
    (root / f"transcriptions/{name}/S01.json").write_text(json.dumps(rows))


def test_a_corpus_with_only_an_eval_set_is_scored_on_it(run, tmp_path):
    chime(tmp_path, "eval", "hello")
    assert "WER on eval" in run()


def test_a_blank_test_set_is_refused_at_stage_0_unless_it_is_only_enhanced(run, tmp_path):
    chime(tmp_path, "eval", "")
    with pytest.raises(UserError, match="S01 in the eval set holds no words"):
        run(last="corpus")
    run("--stop-stage=2", last="enhance")
    assert (tmp_path / "data/eval_raw/segments").exists()


def test_stage_0_is_brief_and_its_file_has_every_session(run, tmp_path):
    for n in range(30):
        write_sparse_wav(tmp_path / f"talk{n:02d}.wav", 3, 2)
    (tmp_path / "all.stm").write_text("".join(f"talk{n:02d} 1 ann 0.0 2.0 two words\n" for n in range(30)))
    printed = run(last="corpus")
    assert "dev: 30 utterances, 60 scored words (english), in 30 sessions" in printed
    assert "U01: talk00.wav (2 channels)" in printed and "talk29" not in printed
    assert "U01: talk29.wav (2 channels)" in (tmp_path / "exp/corpus.txt").read_text()


def test_stage_0_hashes_no_audio_before_any_is_enhanced(run, talk, monkeypatch):
    monkeypatch.delattr(keys, "hash_file")
    assert "stage 2 makes in exp/audio: dev_wpe dev_gss" in run("--frontends=wpe,gss", last="corpus")
