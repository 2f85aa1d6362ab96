from collections import Counter
from pathlib import Path

import pytest

from steps_py.core.audio import Recording
from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.corpus.model import Session
from steps_py.recipe.datasets import draw
from steps_py.recipe.settings import MixPart


def session(name, arrays):
    """1,000 s, with an utterance every 10 s."""

    def device(channels):
        places = tuple((Path("unused.wav"), n) for n in range(channels))
        return Recording((Path("unused.wav"),), 16000, 16_000_000, places, places)

    segments = [Segment("P01", 10.0 * n, 10.0 * n + 2, "yes", f"{name}-{n}", name) for n in range(100)]
    return Session(name, {array: device(4) for array in arrays}, {"P01": device(2)}, segments, segments)


PARTIES = [session("S01", ["U01", "U06"]), session("S02", ["U01"])]


def drawn(every_channel=False, seed=0, by_block=False, **part):
    picks = draw(MixPart(**part), PARTIES, every_channel, seed, by_block)
    return [(s.segment.session, s.device, s.span.start // 16000, channel) for s, channel in picks]


def test_unenhanced_audio_offers_every_channel_once():
    assert len(set(drawn(True, device="array"))) == 3 * 100 * 4
    assert Counter(pick[3] for pick in drawn(True, device="worn")) == {0: 200, 1: 200}
    assert len(drawn(device="array")) == 300


@pytest.mark.parametrize("start", [600, -400, "60%"])
def test_a_time_range_in_seconds_from_the_end_or_as_a_share(start):
    assert drawn(device="array", arrays="U06", start=start, end="90%") == [
        ("S01", "U06", t, 0) for t in range(600, 900, 10)
    ]


def test_a_count_or_a_ratio_is_a_seeded_draw_without_repeats():
    picks = drawn(True, device="array", count=250)
    assert len(set(picks)) == 250
    assert {pick[3] for pick in picks} == {0, 1, 2, 3}
    assert picks == drawn(True, device="array", ratio=1.25) != drawn(True, 1, device="array", count=250)


def test_a_separator_gets_whole_blocks_from_every_array():
    picks = drawn(by_block=True, device="array", count=90)
    blocks = Counter((session, array, start // 30) for session, array, start, _ in picks)
    assert len(set(picks)) == 90 and len(blocks) <= 33  # three utterances fill a block, and one the last
    assert {block[:2] for block in blocks} == {("S01", "U01"), ("S01", "U06"), ("S02", "U01")}
    assert picks != drawn(seed=1, by_block=True, device="array", count=90)


def test_an_array_that_no_party_has_is_refused():
    with pytest.raises(UserError, match="U6"):
        drawn(device="array", arrays="U6")
