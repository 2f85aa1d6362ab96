import json
import random
import shutil

import numpy as np
import pytest

from benchmarks.standin import write_party, write_sparse_wav
from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.corpus import cuts
from steps_py.corpus.model import SUPPLIED
from steps_py.corpus.read import read_corpus
from steps_py.scoring.normalisers import scored_words, training_text
from steps_py.segments.complete import BACKWARDS, REDACTED, overlap_shares


@pytest.mark.parametrize(
    ("name", "sessions", "utterances", "words"),
    [("dev", ["S02", "S09"], 7437, 58881), ("eval", ["S21"], 5230, 27128)],
)
def test_real_transcripts_give_kaldis_counts(shared, tmp_path, name, sessions, utterances, words):
    for session in sessions:
        rows = json.loads((shared / "transcriptions" / name / f"{session}.json").read_bytes())
        write_party(tmp_path, name, session, rows)
    found = read_corpus(tmp_path).sets[name]
    distant = [s.enhanced(tmp_path) for session in found for s in cuts.reference_cuts(session)]
    worn = [s.recorded() for session in found for s in cuts.worn_cuts(session, test=True)]
    for kind in (distant, worn):
        assert len({u.id for u in kind}) == len(kind) == utterances
        assert sum(len(scored_words(u.text)) for u in kind) == words
    assert not any(cut.is_trimmed for session in found for cut in cuts.reference_cuts(session))


def test_the_time_forms_of_chime_5_6_and_7_give_the_same_segments(chime, row):
    def each(time):
        return dict.fromkeys(["original", "U01", "U02", "P05"], time)

    forms = [
        (each("0:00:01.50"), each("0:00:02.03")),
        ("0:00:01.5", "0:00:2.0300000"),
        ("1.500", "2.030"),
        (1.5, 2.03),
    ]
    for start, end in forms:
        (session,) = read_corpus(chime([row(start, end)], rate=8000)).sets["dev"]
        (segment,) = cuts.reference_cuts(session)
        assert segment.span == (12000, 16240)
        assert segment.enhanced_id == "P05_S02_U02_KITCHEN.ENH-0000150-0000203"


def test_redacted_and_backward_entries_are_skipped_and_counted(chime, row):
    corpus = read_corpus(chime([row(), {"words": "So [redacted]"}, row(3.7, 3.49), row(4, 4)]))
    assert len(corpus.sets["dev"][0].transcript) == 1
    assert corpus.skipped == {REDACTED: 1, BACKWARDS: 2}


def test_it_uses_what_is_on_disk_and_says_so(chime, row):
    chime([row()])
    chime([row()], session="S09", arrays=["U02"])
    root = chime([row()], "eval", "S21", arrays=[], worn=[])
    (root / "audio/dev/S02_U01.CH1.wav").unlink()
    (root / "audio/dev/._S02_U02.CH1.wav").write_text("a companion file of macOS")
    corpus = read_corpus(root)
    assert (corpus.description, corpus.simulated, list(corpus.sets)) == (SUPPLIED, False, ["dev"])
    notes = "\n".join(corpus.notes)
    for note in ("S09 has no audio from U01", "U01 has only 3", "eval is not used", "no train or eval set"):
        assert note in notes
    first = cuts.array_cuts(corpus.sets["dev"][0], "U01")[0].recorded(0)
    assert first.recording == "S02_U01.CH2"


def test_a_test_party_without_a_transcript_is_noted(chime, row):
    chime([row()])
    root = chime([row()], session="S09")
    (root / "transcriptions/dev/S09.json").unlink()
    assert any("want of a transcript" in note and "S09" in note for note in read_corpus(root).notes)


def test_faulty_worn_recordings_are_left_out_unless_the_corpus_is_simulated(chime, row):
    root = chime([row(speaker="P11"), row(speaker="P12")], "train", "S03", worn=["P11", "P12"])
    assert list(read_corpus(root).sets["train"][0].worn) == ["P12"]
    (root / "simulation.json").write_text('{"format": 1, "description": "Made up."}')
    corpus = read_corpus(root)
    assert (list(corpus.sets["train"][0].worn), corpus.description) == (["P11", "P12"], "Made up.")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"start_time": "1,5"}, "S02.json, entry 2: '1,5' is not a time"),
        ({"speaker": None}, "entry 2: lacks 'speaker'"),
        ({"words": 7}, "entry 2: 'words' must be text"),
        (
            {"start_time": {"original": 1}, "end_time": {"original": 2}},
            "no times for its reference array U02",
        ),
    ],
)
def test_a_bad_entry_is_refused_by_its_place(chime, row, change, message):
    with pytest.raises(UserError, match=message):
        read_corpus(chime([row(), row() | change]))


def test_what_is_not_a_corpus_is_refused(chime, row, tmp_path):
    root = chime([row()])
    with pytest.raises(UserError, match="no such folder"):
        read_corpus(tmp_path / "typo")
    with pytest.raises(UserError, match="not a corpus"):
        read_corpus(root / "audio")
    (root / "transcriptions/dev/S02.json").write_text('[{"words": ')
    with pytest.raises(UserError, match=r"S02\.json, line 1: not valid JSON"):
        read_corpus(root)
    shutil.rmtree(root / "audio")
    with pytest.raises(UserError, match="no set has both audio and transcripts"):
        read_corpus(root)


def test_overlap_shares_match_counting_on_a_grid():
    rng = random.Random(0)
    turns = [
        (rng.choice("abcd"), start := rng.randrange(900), start + rng.randrange(1, 40)) for _ in range(60)
    ]
    active = {speaker: np.zeros(1000, bool) for speaker in "abcd"}
    for speaker, start, end in turns:
        active[speaker][start:end] = True
    plain = [np.any([active[o][a:b] for o in active if o != own], axis=0).mean() for own, a, b in turns]
    shares = overlap_shares([Segment(speaker, a / 10, b / 10) for speaker, a, b in turns])
    assert shares == pytest.approx(plain, abs=1e-6)
    assert {0, 1} < set(shares)


def as_on_openslr(root):
    """Each archive unpacks into a tree of its own."""
    for folder in list((root / "audio").iterdir()):
        (root / f"CHiME6_{folder.name}/CHiME6/audio").mkdir(parents=True)
        folder.rename(root / f"CHiME6_{folder.name}/CHiME6/audio" / folder.name)
    (root / "audio").rmdir()
    (root / "transcriptions").rename(root / "inner")
    (root / "transcriptions").mkdir()
    (root / "inner").rename(root / "transcriptions/transcriptions")


def test_chime6_as_openslr_unpacks_it_has_three_sets(chime, row):
    for name, session in (("train", "S04"), ("dev", "S02"), ("eval", "S21")):
        root = chime([row(session_id=session)], name, session)
    as_on_openslr(root)
    sets = read_corpus(root).sets
    assert {name: [p.name for p in sessions] for name, sessions in sets.items()} == {
        "train": ["S04"],
        "dev": ["S02"],
        "eval": ["S21"],
    }
    assert sets["dev"][0].transcript[0].reference_array == "U02" and list(sets["dev"][0].worn) == [
        "P05",
        "P06",
    ]
    shutil.copytree(root / "CHiME6_dev", root / "CHiME6_dev copy")
    with pytest.raises(UserError, match="cannot tell which transcripts go with which audio"):
        read_corpus(root)


def test_two_corpora_side_by_side_are_kept_apart(chime, row, tmp_path):
    for name in ("chime6", "dipco"):
        (tmp_path / "both").mkdir(exist_ok=True)
        chime([row(words=name)]).rename(tmp_path / "both" / name)
    sessions = read_corpus(tmp_path / "both").sets["dev"]
    assert [(p.name, training_text(p.transcript[0].words)) for p in sessions] == [
        ("chime6-S02", "chime6"),
        ("dipco-S02", "dipco"),
    ]
    assert "dipco" in sessions[1].arrays["U01"].paths[0].parts


def test_the_transcript_with_words_replaces_the_blank_one(chime, row):
    root = chime([row(words="")], "eval", "S01")
    (root / "transcriptions/eval/S01.withwords.json").write_text(json.dumps([row()]))
    (session,) = read_corpus(root).sets["eval"]
    assert (session.name, training_text(session.transcript[0].words)) == ("S01", "pass the salt")
    (root / "transcriptions/eval/S01.other.json").write_text(json.dumps([row()]))
    with pytest.raises(UserError, match="both transcribe S01"):
        read_corpus(root)


def test_dipco_as_it_is_distributed(chime):
    start, end = (dict.fromkeys(["U01", "U02", "close-talk"], t) for t in ("00:00:01.50", "00:00:02.03"))
    segment = {"start_time": start, "end_time": end, "speaker_id": "P05", "ref": "close-talk", "words": "Hi."}
    corpus = read_corpus(chime([segment]))
    (found,) = corpus.sets["dev"][0].transcript
    assert (found.speaker, found.time, found.reference_array) == ("P05", (1.5, 2.03), "U01")
    assert corpus.without_reference == {"dev": ["S02"]}


@pytest.mark.parametrize("listed", [True, False])
def test_mixer6s_first_three_channels_are_worn(chime, row, listed):
    session = "20090714_134807_LDC_120290"
    root = chime([row(speaker="P57", ref=None)], session=session, arrays=[], worn=[])
    for n in range(1, 14):
        write_sparse_wav(root / f"audio/dev/{session}_CH{n:02d}.wav", 10)
    if listed:
        devices = {f"{session}_CH{n:02d}": {"is_close_talk": n == 2, "speaker": "P57"} for n in (2, 4)}
        (root / "devices/dev").mkdir(parents=True)
        (root / f"devices/dev/{session}.json").write_text(json.dumps(devices))
    (session,) = read_corpus(root).sets["dev"]
    assert [path.stem[-2:] for path in session.arrays["U01"].paths] == [f"{n:02d}" for n in range(4, 14)]
    assert [audio.paths[0].stem[-4:] for audio in session.worn.values()] == ["CH02"] * listed
