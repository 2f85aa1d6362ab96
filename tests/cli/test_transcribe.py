"""`chime5 transcribe` and `chime5 diarise` around a recogniser and a diariser that the tests control."""

import json
from decimal import Decimal
from pathlib import Path

import click
import numpy as np
import pytest
import soundfile

from steps_py import api
from steps_py.asr.pretrained import decode
from steps_py.asr.pretrained.words import Word
from steps_py.cli.main import group
from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.core.utterances import resample
from steps_py.recipe.transcription import files
from steps_py.segments.rttm import read_rttm
from tests.sounds import babble

RATE = 16000
TURNS = [("Mary Ann", 0.5, 2.5), ("bob", 2.0, 3.5)]
TRANSCRIPTS = {f"transcript.{ending}" for ending in ("json", "stm", "srt", "txt")}


class Stopwatch:
    """A recogniser whose one word is the length of what it hears, in tenths of a second."""

    def timed_words(self, audio):
        return [[Word(f"é{round(10 * len(x) / RATE)}", 0, len(x) / RATE)] if x.any() else [] for x in audio]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    awkward = tmp_path / "café $HOME 'a\" [b]"
    awkward.mkdir()
    monkeypatch.chdir(awkward)
    soundfile.write("talk.wav", babble(4, channels=3).T, RATE)
    write_rttm("talk.rttm", TURNS)
    return awkward


@pytest.fixture
def stopwatch(monkeypatch):
    monkeypatch.setattr(decode, "_load", lambda *_: Stopwatch())


@pytest.fixture
def diarised(monkeypatch):
    """The turns that the diariser is to find."""
    turns = [Segment("speaker1", 0.5, 2.5), Segment("speaker2", 2.0, 3.5)]
    monkeypatch.setattr(files, "diarise", lambda arrays, settings, runner: turns[: settings.speakers])
    return turns


def write_rttm(path, turns):
    lines = (f"SPEAKER talk 1 {start} {end - start} <NA> <NA> {who} <NA> <NA>\n" for who, start, end in turns)
    Path(path).write_text("".join(lines))


def chime5(line):
    group.main([*line.split(), "--nj=1"] if "--nj" not in line else line.split(), standalone_mode=False)


def transcript(folder="out"):
    rows = json.loads(Path(folder, "transcript.json").read_text())
    return [(row["speaker"], row["start_time"], row["end_time"], row["words"]) for row in rows]


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("options", ["", "--frontend beamformit", "--frontend raw", "--channels 2"])
def test_each_kind_of_front_end_gives_a_transcript_and_full_length_tracks(stopwatch, options):
    chime5(f"transcribe talk.wav --rttm talk.rttm -o out {options}")
    tracks = {"tracks/Mary_Ann.wav", "tracks/bob.wav"}
    assert set(contents("out")) == {*TRANSCRIPTS, *tracks, "speakers.rttm", ".transcribed"}
    assert transcript() == [("Mary_Ann", 0.5, 2.5, "é20"), ("bob", 2.0, 3.5, "é15")]
    track, rate = soundfile.read("out/tracks/bob.wav")
    assert (track.shape, rate) == ((4 * RATE,), RATE)
    assert np.flatnonzero(track)[[0, -1]] / RATE == pytest.approx([2.0, 3.5], abs=0.01)


def test_the_formats_agree_and_meeteval_reads_them(stopwatch):
    chime5("transcribe talk.wav --rttm talk.rttm -o out --frontend raw --session #take")
    assert Path("out/transcript.txt").read_text() == "[0:00:00.50] Mary_Ann: é20\n[0:00:02.00] bob: é15\n"
    assert Path("out/transcript.srt").read_text().endswith("2\n00:00:02,000 --> 00:00:03,500\nbob: é15\n\n")
    assert read_rttm(Path("out/speakers.rttm")) == {
        "take": [Segment("Mary_Ann", 0.5, 2.5), Segment("bob", 2.0, 3.5)]
    }
    meeteval = pytest.importorskip("meeteval")
    seglst = meeteval.io.SegLST(json.loads(Path("out/transcript.json").read_text(), parse_float=Decimal))
    result = meeteval.wer.tcpwer(meeteval.io.STM.load("out/transcript.stm"), seglst, collar=1)["take"]
    assert (result.errors, result.length) == (0, 2)


def test_jobs_and_the_api_give_the_same_tracks_as_separate(stopwatch):
    for nj in (1, 2):
        chime5(f"transcribe talk.wav --rttm talk.rttm -o {nj} --nj {nj}")
    assert contents("1") == contents("2")
    samples = soundfile.read("talk.wav")[0].T
    result = api.transcribe(samples, RATE, TURNS)
    assert [(s.speaker, s.words) for s in result.segments] == [("Mary Ann", "é20"), ("bob", "é15")]
    assert result.words[1] == [Word("é15", 2.0, 3.5)]
    np.testing.assert_allclose(result.tracks["bob"], soundfile.read("1/tracks/bob.wav")[0], atol=2e-5)
    separated = api.separate(samples, RATE, result.turns)[1]
    np.testing.assert_array_equal(result.tracks["bob"][2 * RATE : 7 * RATE // 2], separated)


def test_a_turn_from_another_device_lands_on_the_first_ones_clock(stopwatch):
    sound = babble(10, channels=4)
    devices = {
        "late": sound[:2, 3 * RATE :],
        "early": np.stack([resample(x, RATE, 32000) for x in sound[2:]]),
    }
    turns = [Segment("ann", 1, 3, reference_array="early"), Segment("bob", 4, 6)]
    tracks = api.transcribe(devices, {"late": RATE, "early": 32000}, turns, frontend="raw").tracks
    np.testing.assert_array_equal(tracks["bob"][4 * RATE : 6 * RATE], sound[0, 7 * RATE : 9 * RATE])
    similarity = np.correlate(sound[2, 4 * RATE - 160 : 6 * RATE + 160], tracks["ann"][RATE : 3 * RATE])
    assert similarity.max() > 0.8 * np.square(sound[2, 4 * RATE : 6 * RATE]).sum()


def test_devices_of_one_channel_each_are_combined(stopwatch, caplog):
    sound = babble(8, channels=2)
    soundfile.write("phone1.wav", sound[0, 2 * RATE :], RATE)
    soundfile.write("phone2.wav", sound[1], RATE)
    chime5("transcribe phone1.wav phone2.wav --rttm talk.rttm -o both")
    assert not [record for record in caplog.records if record.levelname == "WARNING"]
    chime5("transcribe phone1.wav phone2.wav --rttm talk.rttm -o first --set gss.arrays=reference")
    assert transcript("both") == transcript("first")
    assert contents("both")["tracks/bob.wav"] != contents("first")["tracks/bob.wav"]


def test_a_rerun_leaves_no_stale_track_and_no_speech_is_no_error(stopwatch, diarised):
    chime5("transcribe talk.wav -o out --frontend raw")
    Path("out/tracks/notes.txt").write_text("mine")
    chime5("transcribe talk.wav -o out --frontend raw --speakers 1")
    assert set(contents("out/tracks")) == {"speaker1.wav", "notes.txt"}
    diarised.clear()
    for options in ("", "--rttm out/speakers.rttm"):
        chime5(f"transcribe talk.wav -o out {options}")
        assert transcript() == [] and set(contents("out/tracks")) == {"notes.txt"}
        assert Path("out/transcript.srt").read_text() == Path("out/speakers.rttm").read_text() == ""


def test_an_edited_rttm_is_used_and_never_replaced(stopwatch, diarised):
    chime5("transcribe talk.wav -o out --frontend raw")
    rttm = Path("out/speakers.rttm")
    rttm.write_text(edited := "; checked\n" + rttm.read_text().replace("speaker2", "Zoë"))
    chime5("transcribe talk.wav -o out --frontend raw --rttm out/speakers.rttm")
    assert set(contents("out/tracks")) == {"speaker1.wav", "Zoë.wav"}
    with pytest.raises(UserError, match="edited since; give it with --rttm"):
        chime5("transcribe talk.wav -o out --frontend raw")
    assert rttm.read_text() == edited


@pytest.mark.parametrize("theirs", ["transcript.stm", "tracks/bob.wav", "tracks/mine.wav"])
def test_the_users_files_and_edits_are_not_replaced(stopwatch, theirs):
    chime5("transcribe talk.wav --rttm talk.rttm -o out --frontend raw")
    Path("out", theirs).write_text("mine")
    before = contents("out")
    with pytest.raises(UserError, match="did not write it, or it was edited"):
        chime5("transcribe talk.wav --rttm talk.rttm -o out")
    assert contents("out") == before


def test_a_track_that_is_the_input_is_not_replaced(stopwatch):
    chime5("transcribe talk.wav --rttm talk.rttm -o out --frontend raw")
    with pytest.raises(UserError, match="would replace an input"):
        chime5("transcribe out/tracks/bob.wav --rttm talk.rttm -o out")


def test_a_crash_in_recognition_keeps_the_diarisation(stopwatch, diarised, monkeypatch):
    with monkeypatch.context() as broken, pytest.raises(ZeroDivisionError):
        broken.setattr(Stopwatch, "timed_words", lambda *_: 1 / 0)
        chime5("transcribe talk.wav -o out --frontend raw")
    assert set(contents("out")) == {"speakers.rttm", ".transcribed"}
    chime5("transcribe talk.wav -o out --frontend raw --rttm out/speakers.rttm")
    assert [row[0] for row in transcript()] == ["speaker1", "speaker2"]


def test_diarise_keeps_the_turns_that_it_replaces(diarised):
    earlier = Path("talk.rttm").read_bytes()
    for _ in range(2):
        chime5("diarise talk.wav -o talk.rttm")
    assert read_rttm(Path("talk.rttm")) == {"talk": diarised}
    assert [path.read_bytes() for path in Path().glob("talk.rttm.*")] == [earlier]


def test_diarise_writes_an_rttm_under_the_recordings_name(diarised):
    for n in (1, 2):
        soundfile.write(f"S02_U01.CH{n}.wav", np.zeros(RATE), RATE)
    chime5("diarise S02_U01.CH1.wav S02_U01.CH2.wav -o new/a.rttm --set diarisation.speakers=1")
    chime5("diarise S02_U01.CH1.wav S02_U01.CH2.wav talk.wav -o new/b.rttm")
    Path("one.yaml").write_text("diarisation: {speakers: 1}")
    chime5("diarise talk.wav -o new/c.rttm --config one.yaml")
    assert read_rttm(Path("new/a.rttm")) == {"S02_U01": diarised[:1]}
    assert read_rttm(Path("new/c.rttm")) == {"talk": diarised[:1]}
    assert read_rttm(Path("new/b.rttm")) == {"S02": diarised}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("transcribe talk.wav -o out --asr kaldi", "expected a pretrained recogniser"),
        ("transcribe talk.wav -o out --asr hf:.", "cannot be loaded"),
        ("transcribe talk.wav -o out --frontend beamformit --channels 1", "has one channel"),
        ("transcribe talk.wav -o out --speakers 9", "diarisation.speakers"),
        ("transcribe talk.wav -o out --speakers 2 --rttm talk.rttm", "would be ignored"),
        ("transcribe talk.wav -o out --rttm escape.rttm", "cannot be part of a file name"),
        ("transcribe talk.wav -o out --rttm alike.rttm", "rename one"),
        ("transcribe talk.wav -o out --rttm late.rttm", "after the audio's 4 s"),
        ("transcribe talk.wav -o talk.rttm", "must be a folder"),
        ("diarise talk.wav -o talk.wav", r"ends in \.rttm"),
        ("diarise talk.wav -o out.rttm --set diarisation.speaker=2", "did you mean 'speakers'"),
    ],
)
def test_a_refusal_comes_before_diarisation_and_changes_nothing(folder, monkeypatch, line, message):
    monkeypatch.setattr(files, "diarise", None)
    write_rttm("escape.rttm", [("../bob", 0, 1)])
    write_rttm("alike.rttm", [("a b", 0, 1), ("a_b", 1, 2)])
    write_rttm("late.rttm", [("bob", 9, 10)])
    before = contents(folder)
    with pytest.raises((UserError, click.UsageError), match=message):
        chime5(line)
    assert contents(folder) == before and not Path("out").exists()
