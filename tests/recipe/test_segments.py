"""`--segments` and `--uem`, on a corpus of tones whose right answers are known.

Each utterance is a tone, and the recogniser says the word of the pitch that it hears. So a segment that is
cut from the wrong time or the wrong clock loses its word.
"""

import json
import shutil

import numpy as np
import pytest
import soundfile

from steps_py.asr.pretrained import decode
from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.recipe.workspace import Workspace
from steps_py.scoring import meeting
from steps_py.segments import diariser
from tests.recipe.stages import chime5

RATE = 16000
LEADS = {"U01": 7, "U02": 1}
"""How many seconds each array's clock is ahead of the transcriber's. The first is beyond tcpWER's collar."""
WORDS = {"salt": 400, "bread": 600, "soup": 800, "wine": 1000, "chatter": 1200}
TURNS = [("P01", 1, 3, "salt"), ("P02", 4, 6, "bread"), ("P01", 8, 10, "soup"), ("P02", 12, 14, "wine")]
UNTRANSCRIBED = ("P02", 17, 19, "chatter")


class Listener:
    def transcribe(self, utterances):
        pitches = (abs(np.fft.rfft(samples)).argmax() * RATE / len(samples) for samples in utterances)
        return [" ".join(word for word, hz in WORDS.items() if abs(pitch - hz) < 20) for pitch in pitches]


def write_tones(path, lead):
    samples = np.random.default_rng(lead).normal(0, 0.001, ((21 + lead) * RATE, 2))
    for _, start, end, word in [*TURNS, UNTRANSCRIBED]:
        tone = 0.2 * np.sin(2 * np.pi * WORDS[word] * np.arange((end - start) * RATE) / RATE)
        samples[(start + lead) * RATE : (end + lead) * RATE] += tone[:, None]
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, RATE)


def write_transcript(root, turns=TURNS, ref="U02"):
    def on_clocks(time):
        return {"original": time, **{array: time + lead for array, lead in LEADS.items()}}

    rows = [
        {
            "speaker": who,
            "start_time": on_clocks(start),
            "end_time": on_clocks(end),
            "words": word,
            "ref": ref,
        }
        for who, start, end, word in turns
    ]
    (root / "transcriptions/dev").mkdir(parents=True, exist_ok=True)
    (root / "transcriptions/dev/S01.json").write_text(json.dumps(rows))


def write_rttm(path, turns, recording="S01", lead=0):
    lines = (
        f"SPEAKER {recording} 1 {a + lead} {b - a} <NA> <NA> x{who} <NA> <NA>\n" for who, a, b, _ in turns
    )
    path.write_text("".join(lines))
    return f"--segments={path}"


@pytest.fixture
def corpus(tmp_path):
    root = tmp_path / "corpus"
    for device, lead in {**LEADS, "P01": 0, "P02": 0}.items():
        write_tones(root / f"audio/dev/S01_{device}.wav", lead)
    write_transcript(root)
    return root


@pytest.fixture
def work(tmp_path):
    (tmp_path / "work/exp").mkdir(parents=True)
    return tmp_path / "work"


@pytest.fixture
def run(corpus, work, monkeypatch):
    """Gives the rows of results.json, by front end."""

    def run_stages(*options, names=("corpus", "prepare", "decode", "score")):
        common = f"--corpus={corpus}", f"--workdir={work}", "--frontends=raw", "--asr=hf:tones", "--nj=1"
        for name in names:
            chime5("stage", name, *common, "--set=scoring.examples=1", *options)
        results = work / "exp/results.json"
        return {row["frontend"]: row for row in json.loads(results.read_text())} if results.exists() else {}

    monkeypatch.setattr(decode, "_load", lambda *model: Listener())
    return run_stages


@pytest.fixture
def diarised(monkeypatch):
    """A diariser that finds the `turns` of this fixture, and notes the arrays of its `calls`."""

    def diarise(arrays, settings, runner):
        diarise.calls.append(list(arrays))
        found = []
        for who, start, end, _ in diarise.turns:
            times = {name: (start + LEADS[name], end + LEADS[name]) for name in arrays}
            several = {"array_times": times, "reference_array": "U01"} if len(arrays) > 1 else {}
            found.append(Segment(f"speaker{who[-1]}", *times[next(iter(arrays))], **several))
        return found

    diarise.calls, diarise.turns = [], TURNS
    monkeypatch.setattr(diariser, "diarise", diarise)
    return diarise


def scores(row):
    return row["tcpwer"], row["cpwer"], row["der"]


def recordings(data_dir):
    return [line.split()[0] for line in (data_dir / "wav.scp").read_text().splitlines()]


@pytest.mark.parametrize(("recording", "lead", "array"), [("S01", 0, "U02"), ("S01_U01.ENH", 7, "U01")])
def test_an_rttm_file_may_be_on_the_transcripts_clock_or_an_arrays(run, work, recording, lead, array):
    row = run(write_rttm(work / "my turns.rttm", TURNS, recording, lead))["raw"]
    assert scores(row) == (0, 0, 0) and (row["segments"], row["words"]) == ("rttm", 4)
    assert recordings(work / "data/dev_raw_rttm") == [f"S01_{array}.ENH"]


def test_wrong_turns_are_errors_but_the_worn_row_keeps_the_true_ones(run, work):
    wrong = [TURNS[0], TURNS[1], ("P02", *TURNS[2][1:]), UNTRANSCRIBED]
    rows = run(
        write_rttm(work / "wrong.rttm", wrong), "--set=scoring.stretch_s=4", "--set=scoring.baseline=raw"
    )
    raw, worn = rows["raw"], rows["worn"]
    assert (raw["errors"], raw["wer"], raw["tcpwer"], raw["stretches"]) == (3, 75, 75, 4)
    kinds = [
        raw["der_details"][f"{kind}_seconds"] for kind in ("speech", "missed", "false_alarm", "confusion")
    ]
    assert kinds == [6, 1.5, 2, 1.5] and raw["der"] == pytest.approx(100 * 5 / 6)
    assert scores(worn) == (0, 0, None) and worn["segments"] == "reference"
    assert worn["against_frontend"]["delta"] == worn["cpwer_details"]["against_frontend"]["delta"] == -75
    tables = (work / "exp/RESULTS.md").read_text()
    for words in ("tcpWER on dev", "cpWER on dev", "DER on dev", "stretches of 4 s", "worn row alone keeps"):
        assert words in tables


def test_auto_is_scored_on_the_transcripts_clock_and_learns_nothing_from_it(run, work, corpus, diarised):
    assert scores(run("--segments=auto")["raw"]) == (0, 0, 0)
    data_dir = work / "data/dev_raw_auto"
    assert recordings(data_dir) == ["S01_U01.ENH"] and not (data_dir / "text").exists()

    assert scores(run(f"--segments={work}/exp/diarisation/dev_S01/speakers.rttm")["raw"]) == (0, 0, 0)

    def made():
        folders = "exp/diarisation/dev_S01", "exp/audio/dev_raw_auto", "exp/decode/hf_tones/dev_raw_auto/best"
        return [(work / folder / ".done").stat().st_mtime_ns for folder in folders]

    before = made()
    write_transcript(corpus, [("P01", 2, 15, "salt soup")], ref="U01")
    assert run("--segments=auto")["raw"]["insertions"] == 2
    assert made() == before and diarised.calls == [["U01", "U02"]]


def test_diarisation_is_redone_only_for_other_audio_or_settings(run, work, corpus, diarised, monkeypatch):
    def diarisations(*options):
        run("--segments=auto", *options, names=("corpus", "prepare"))
        return len(diarised.calls)

    with pytest.raises(UserError, match=r"diarisation/dev_S01 has not been made: run from --stage 1"):
        run("--segments=auto", names=["decode"])
    assert [diarisations(), diarisations("--set=diarisation.speakers=2"), diarisations()] == [1, 2, 2]
    assert [folder.parent.name for folder in Workspace(work).unused()] == ["diarisation"]
    write_tones(corpus / "audio/dev/S01_U02.wav", 2)
    assert diarisations() == 3
    monkeypatch.setattr(diariser, "VERSION", diariser.VERSION + 1)
    assert diarisations() == 4


def test_a_local_model_counts_by_its_files_and_not_its_place(run, tmp_path, diarised):
    for folder, weights in [("here", "1"), ("moved", "1"), ("moved", "2")]:
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "model.onnx").write_text(weights)
        run("--segments=auto", f"--set=diarisation.segmentation_model={tmp_path / folder}", names=["prepare"])
        assert len(diarised.calls) == int(weights)


def test_auto_needs_no_reference_array_and_can_be_held_to_one_array(run, corpus, diarised):
    assert scores(run("--segments=auto", "--set=diarisation.arrays=U02")["raw"]) == (0, 0, 0)
    with pytest.raises(UserError, match=r"diarisation\.arrays: 'U03'; did you mean"):
        run("--segments=auto", "--set=diarisation.arrays=U03")
    (corpus / "audio/dev/S01_U02.wav").unlink()
    assert scores(run("--segments=auto")["raw"]) == (0, 0, 0)
    assert diarised.calls == [["U02"], ["U01"]]


def test_finding_no_speech_deletes_every_word(run, diarised, caplog):
    diarised.turns = []
    rows = run(
        "--segments=auto", "--frontends=raw,gss", names=("corpus", "prepare", "enhance", "decode", "score")
    )
    assert scores(rows["raw"]) == scores(rows["gss"]) == (100, 100, 100)
    assert "nothing for 1 of 1 sessions" in caplog.text


def test_switching_segments_leaves_the_references_work_and_rows_alone(run, work, diarised):
    def receipts():
        work_alone = (path for path in work.rglob(".done") if path.parent.name != "hypotheses")
        return {path: path.stat().st_mtime_ns for path in work_alone}

    rows, before = run(), receipts()
    found = run("--segments=auto")
    assert rows["raw"].keys() < found["raw"].keys() and "tcpwer" not in rows["raw"]
    run(write_rttm(work / "one.rttm", TURNS[:1]))
    assert before.items() <= receipts().items() and not Workspace(work).unused()
    before = receipts()
    assert run() == rows and run("--segments=auto") == found and receipts() == before


def test_the_corpuss_uem_is_honoured_and_one_that_is_given_outranks_it(run, work, corpus):
    segments = write_rttm(work / "all.rttm", [*TURNS, UNTRANSCRIBED])
    assert run(segments)["raw"]["insertions"] == 1
    (corpus / "uem/dev").mkdir(parents=True)
    (corpus / "uem/dev/all.uem").write_text("S01 1 0 16\nS99 1 0 5\n")
    assert scores(run(segments, names=["score"])["raw"]) == (0, 0, 0)
    assert "Only the regions that the corpus gives" in (work / "exp/RESULTS.md").read_text()

    (work / "late.uem").write_text("S01_U01 1 18 28\n")  # 11 to 21 s on the transcript's clock
    row = run(segments, f"--uem={work}/late.uem", names=["score"])["raw"]
    assert (row["words"], row["errors"], row["der_details"]["false_alarm_seconds"]) == (1, 1, 2)
    (corpus / "uem/dev/all.uem").write_text("broken")
    assert run()["raw"]["words"] == 4 and run(f"--uem={work}/late.uem", names=["score"])["raw"]["words"] == 1


@pytest.mark.parametrize(
    ("name", "text"),
    [("talk.uem", "talk 1 0 16\n"), ("talk.stm", "talk 1 x 16.0 20.0 ignore_time_segment_in_scoring\n")],
)
def test_a_plain_folder_says_what_is_scored_by_uem_or_in_its_stm(run, work, corpus, name, text):
    shutil.rmtree(corpus)
    write_tones(corpus / "talk.wav", 0)
    (corpus / "talk.stm").write_text("".join("talk 1 {} {}.0 {}.0 {}\n".format(*turn) for turn in TURNS))
    with (corpus / name).open("a") as file:
        file.write(text)
    assert scores(run(write_rttm(work / "all.rttm", [*TURNS, UNTRANSCRIBED], "talk"))["raw"]) == (0, 0, 0)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([("S77", 1, "a")], "has no session of the dev set: it names 'S77', and the set has 'S01'"),
        ([("S01_U01", 1, "a"), ("S01_U02", 1, "a")], "'S01_U01' and 'S01_U02' are both S01"),
        ([("S01", 99, "a")], "a turn at 99 s is after the audio's 28 s"),
        ([("S01", 1, n) for n in range(21)], "has 21 speakers"),
    ],
)
def test_an_rttm_file_that_does_not_fit_is_refused_at_stage_0(run, work, lines, message):
    (work / "x.rttm").write_text(
        "".join("SPEAKER {} 1 {} 1 <NA> <NA> s{} <NA> <NA>\n".format(*x) for x in lines)
    )
    with pytest.raises(UserError, match=message):
        run(f"--segments={work}/x.rttm", names=["corpus"])


def test_a_misspelt_source_and_a_missing_meeteval_are_refused_before_any_work(run, monkeypatch):
    with pytest.raises(UserError, match="takes reference, auto or an RTTM file; there is no 'atuo'"):
        run("--segments=atuo", names=["begin"])
    monkeypatch.setattr(meeting, "find_spec", lambda name: None)
    assert run()["raw"]["errors"] == 0
    with pytest.raises(UserError, match="need the 'meeting' extra"):
        run("--segments=auto", names=["scorer"])
