import json

import pytest

from benchmarks.standin import write_sparse_wav
from steps_py.corpus import select
from steps_py.corpus.read import read_corpus
from steps_py.corpus.rttm import read_rttm
from steps_py.errors import UserError

STM = """;; a comment
talk 1 ann 0.5 2.03 <o,f0,female> Hello, there.
talk 1 inter_segment_gap 2.03 3 <o,,unknown>
talk 1 bob 1.5 4 <unk> too
talk 1 bob 5 6
"""
ENTRIES = [("ann", (0.5, 2.03), "hello there"), ("bob", (1.5, 4), "<unk> too"), ("bob", (5, 6), "")]
RTTM = """SPKR-INFO talk 1 <NA> <NA> <NA> unknown ann <NA> <NA>
SPEAKER talk 1 1.1 2.2 <NA> <NA> bob <NA> <NA>
SPEAKER talk 1 0.5 1.53 <NA> <NA> ann <NA>
SPEAKER talk 1 7 0 <NA> <NA> ann <NA> <NA>
"""


def untidy(text):
    return ("\ufeff" + text.replace("\n", " \r\n\r\n").replace(" 1 ", "\t1\t")).encode()


def folder(root, files, stm=STM):
    for name, channels in files.items():
        write_sparse_wav(root / name, 10, channels)
    (root / "ref.stm").write_text(stm)
    return root


def entries(path):
    return [(e.speaker, e.time, e.text) for e in read_corpus(path).sets["dev"][0].entries]


def test_stm_and_seglst_give_the_same_entries(tmp_path):
    assert entries(folder(tmp_path, {"talk.wav": 4})) == ENTRIES
    (tmp_path / "ref.stm").write_bytes(untidy(STM))
    assert entries(tmp_path) == ENTRIES
    rows = [
        {
            "session_id": "talk.wav",
            "speaker": speaker,
            "start_time": start,
            "end_time": str(end),
            "words": text,
        }
        for speaker, (start, end), text in reversed(ENTRIES)
    ]
    (tmp_path / "ref.seglst.json").write_text(json.dumps(rows))
    assert entries(tmp_path / "ref.seglst.json") == ENTRIES
    with pytest.raises(UserError, match="both transcribe 'talk'"):
        read_corpus(tmp_path)


@pytest.mark.parametrize(
    "pattern",
    ["talk.CH{}.wav", "talk_ch{}.WAV", "talk-{}.wav", "talk/mic{}.wav", "audio/talk/talk.Array1-{}.wav"],
)
def test_a_file_for_each_channel_is_ordered_by_number(tmp_path, pattern):
    names = [pattern.format(n) for n in range(1, 12)]
    (party,) = read_corpus(folder(tmp_path, dict.fromkeys(names, 1))).sets["dev"]
    assert {name: audio.paths for name, audio in party.arrays.items()} == {
        "U01": tuple(tmp_path / name for name in names)
    }


def test_arrays_worn_microphones_and_other_recordings_are_told_apart(tmp_path):
    files = {"talk_U02.wav": 4, "talk_U05.wav": 6, "talk_ann.wav": 1, "talk_bob.wav": 1}
    files |= {"talk_2.wav": 2, "talks.wav": 1}
    corpus = read_corpus(folder(tmp_path, files, STM + "talk_2 1 ann 0 1 again\n"))
    talk, second = corpus.sets["dev"]
    assert {name: audio.channels for name, audio in talk.arrays.items()} == {"U02": 4, "U05": 6}
    assert (list(talk.worn), second.arrays["U01"].channels) == (["ann", "bob"], 2)
    utterance = select.reference_segments(talk)[0].channel(3)
    assert (utterance.id, utterance.channel) == ("ann_talk_U02_NOLOCATION.CH4-0000050-0000203", 3)
    assert any("talks.wav" in note for note in corpus.notes)


def test_a_transcribed_recording_without_audio_is_refused(tmp_path):
    (party,) = read_corpus(folder(tmp_path, {"other.wav": 2})).sets["dev"]
    with pytest.raises(UserError, match=r"missing: .*talk\.wav"):
        select.reference_segments(party)


@pytest.mark.parametrize("line", ["talk 1 ann 1,5 2 hi", "talk ann 1.5 2 hi", "talk ann"])
def test_a_bad_stm_line_is_refused_by_number(tmp_path, line):
    with pytest.raises(UserError, match=r"ref\.stm, line 6: "):
        read_corpus(folder(tmp_path, {"talk.wav": 2}, STM + line))


@pytest.mark.parametrize("content", [RTTM.encode(), untidy(RTTM), (RTTM * 2).encode()])
def test_rttm(tmp_path, content):
    (tmp_path / "a.rttm").write_bytes(content)
    assert read_rttm(tmp_path / "a.rttm") == {"talk": [("ann", 0.5, 2.03), ("bob", 1.1, 3.3)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no turns"),
        (STM, "line 2: expected SPEAKER"),
        (RTTM.replace("2.2", "-2.2"), "line 2: '-2.2' is not a time"),
        (RTTM.replace("bob", "bob b"), "line 2: expected SPEAKER"),
    ],
)
def test_a_bad_rttm_is_refused(tmp_path, text, message):
    (tmp_path / "a.rttm").write_text(text)
    with pytest.raises(UserError, match=message):
        read_rttm(tmp_path / "a.rttm")
