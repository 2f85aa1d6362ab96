from pathlib import Path

import pytest

from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.segments.rttm import read_rttm, recording_of, within

RTTM = """SPKR-INFO talk 1 <NA> <NA> <NA> unknown ann <NA> <NA>
SPEAKER talk 1 1.1 2.2 <NA> <NA> bob <NA> <NA>
SPEAKER talk 1 0.5 1.53 <NA> <NA> ann <NA>
SPEAKER talk 1 7 0 <NA> <NA> ann <NA> <NA>
"""
UNTIDY = "\ufeff" + RTTM.replace("\n", " \r\n\r\n").replace(" 1 ", "\t1\t")


@pytest.fixture
def read(tmp_path):
    def parse(text):
        (tmp_path / "a.rttm").write_bytes(text.encode())
        return read_rttm(tmp_path / "a.rttm")

    return parse


@pytest.mark.parametrize("text", [RTTM, UNTIDY, RTTM * 2, RTTM.replace("bob <NA>", "bob 0.87")])
def test_rttm(read, text):
    assert read(text) == {"talk": [Segment("ann", 0.5, 2.03), Segment("bob", 1.1, 3.3)]}


@pytest.mark.parametrize("recording", ["team talk", "talk 2"])
@pytest.mark.parametrize("speaker", ["Mary Ann", "Speaker 1", "7"])
def test_names_may_hold_spaces(read, recording, speaker):
    line = f"SPEAKER {recording} 1 0.5 1 <NA> <NA> {speaker} <NA> <NA>"
    assert read(line) == {recording: [Segment(speaker, 0.5, 1.5)]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no turns"),
        ("talk 1 ann 0.5 2.03 Hello, there.", "line 1: expected SPEAKER"),
        (RTTM.replace("2.2", "-2.2"), "line 2: '-2.2' is not a time"),
        (RTTM.replace("1.1", "-1.1"), "line 2: '-1.1' is not a time"),
        (RTTM.replace("bob", "<NA>"), "line 2: expected SPEAKER"),
        (
            "".join(f"SPEAKER talk 1 {n} 1 <NA> <NA> Speaker {n} <NA>\n" for n in (1, 2)),
            "line 2: are 'Speaker 1' and 'Speaker 2' two speakers",
        ),
    ],
)
def test_a_bad_rttm_is_refused(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


def test_rounded_edges_are_trimmed_or_skipped_and_counted(read, caplog):
    times = ["-0.01 1", "1.5 0.6", "2.01 0.2"]
    turns = read("".join(f"SPEAKER talk 1 {time} <NA> <NA> a <NA> <NA>\n" for time in times))["talk"]
    assert within(turns, 2.0, "talk") == [Segment("a", 0, 0.99), Segment("a", 1.5, 2.1)]
    assert "1 turns start just before 0 s" in caplog.text
    assert "1 turns are trimmed and 1 skipped" in caplog.text
    with pytest.raises(UserError, match="a turn at 60 s is after the audio's 2 s"):
        within([*turns, Segment("a", 60, 61)], 2.0, "talk")


@pytest.mark.parametrize(
    ("files", "recordings", "found"),
    [
        ("S02_U06.CH1", "S02_U06.ENH S09_U06.ENH", "S02_U06.ENH"),
        ("S02_U06.CH1", "S02_U06.CH1 S02_U06.CH2", "S02_U06.CH1"),
        ("S02_U06.CH1", "S02 S09", "S02"),
        ("S02_U05.CH1", "S02_U06.ENH S09_U06.ENH", None),
        ("meeting_left", "meeting other", "meeting"),
        ("meeting_1 meeting_2", "meeting other", "meeting"),
        ("interview_2", "interview interview_1", None),
        ("interview_2", "interview other", None),
        ("interview_b", "interview interview_a", None),
        ("anything", "talk", "talk"),
    ],
)
def test_the_files_pick_their_recording(files, recordings, found):
    assert recording_of([Path(f"{name}.wav") for name in files.split()], recordings.split()) == found
