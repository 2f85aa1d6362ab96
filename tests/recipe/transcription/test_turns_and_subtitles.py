import re
from itertools import pairwise

import numpy as np

from steps_py.asr.pretrained.words import Word
from steps_py.core.audio import ArraySource
from steps_py.core.segment import Segment
from steps_py.recipe.transcription.subtitles import to_srt
from steps_py.recipe.transcription.turns import to_turns


def test_turns_are_joined_trimmed_and_cut_at_pauses():
    rate = 1000
    samples = np.ones((2, 70 * rate), np.float32)
    for pause in (22, 47):
        samples[:, pause * rate : pause * rate + 400] = 0
    given = [("ann", 1, 40), ("ann", 35, 75), ("bob", 3, 4), ("bob", 4, 5), ("bob", 9, 9.00001)]
    turns = to_turns([Segment(*turn) for turn in given], ArraySource(samples, rate))
    assert [(turn.speaker, round(turn.start), round(turn.end)) for turn in turns] == [
        ("ann", 1, 22),
        ("bob", 3, 4),
        ("bob", 4, 5),
        ("ann", 22, 47),
        ("ann", 47, 70),
    ]
    assert turns[0].end == turns[3].start and len({turn.id for turn in turns}) == 5


def cues(srt):
    for block in srt.strip().split("\n\n"):
        _, times, *lines = block.split("\n")
        stamps = re.findall(r"(\d\d):(\d\d):(\d\d),(\d{3})", times)
        start, end = (np.dot(np.array(stamp, int), [3600, 60, 1, 0.001]) for stamp in stamps)
        yield start, end, lines


def test_a_long_turn_becomes_readable_cues_that_keep_every_word():
    starts = [3590 + 0.3 * n + 4 * (n >= 31) for n in range(80)]
    words = [Word(f"word{n}", start, start + 0.25) for n, start in enumerate(starts)]
    found = list(cues(to_srt([Segment("ann", 3589, 3619, id="1")], {"1": words})))
    for start, end, lines in found:
        assert 3589 <= start < end <= min(start + 7, 3619)
        assert len(lines) <= 2 and max(map(len, lines)) <= 42 and lines[0].startswith("ann: ")
    assert all(before[1] <= after[0] for before, after in pairwise(found))
    shown = [" ".join(lines).split()[1:] for _, _, lines in found]
    assert [text for cue in shown for text in cue] == [word.text for word in words]
    assert "word31" in [cue[0] for cue in shown]


def test_a_word_placed_after_its_short_turn_still_gets_a_cue():
    srt = to_srt([Segment("ann", 1, 1.05, id="1")], {"1": [Word("Oh", 1.24, 1.3)]})
    assert srt == "1\n00:00:01,000 --> 00:00:01,050\nann: Oh\n\n"
