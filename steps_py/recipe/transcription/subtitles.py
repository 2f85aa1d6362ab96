"""A transcript as SubRip subtitles, in cues that are short enough to read."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from steps_py.asr.pretrained.words import Word
from steps_py.core.segment import Segment

LINE_LENGTH, MOST_LINES, MOST_SECONDS = 42, 2, 7.0
_LEAD_SECONDS, _LINGER_SECONDS = 0.2, 1.0  # a cue shows before its first word and after its last
_PAUSE_WORTH = dict.fromkeys(".?!。", 0.6) | dict.fromkeys(",;:", 0.3)
"""As a place to break, punctuation counts as a pause of this many seconds."""


class Cue(NamedTuple):
    start: float
    end: float
    lines: list[str]


def to_srt(segments: Sequence[Segment], words: Mapping[str, Sequence[Word]]) -> str:
    """Each cue names its speaker. Cues of different speakers overlap where the speech does."""
    cues = sorted(cue for segment in segments for cue in _cues(segment, words[segment.id]))
    blocks = (
        [str(number), f"{_timestamp(cue.start)} --> {_timestamp(cue.end)}", *cue.lines, "", ""]
        for number, cue in enumerate(cues, 1)
    )
    return "".join("\n".join(block) for block in blocks)


def _cues(segment: Segment, words: Sequence[Word]) -> Iterator[Cue]:
    groups = _split(segment.speaker, words)
    # A recogniser hears a very short turn with padding, in which it may place a word.
    latest_start = max(segment.start, segment.end - _LEAD_SECONDS)
    starts = [min(max(segment.start, group[0].start - _LEAD_SECONDS), latest_start) for group in groups]
    for group, start, limit in zip(groups, starts, [*starts[1:], segment.end], strict=True):
        end = min(limit, group[-1].end + _LINGER_SECONDS, start + MOST_SECONDS)
        yield Cue(start, end, _lines(segment.speaker, group))


def _lines(speaker: str, words: Sequence[Word]) -> list[str]:
    text = " ".join([f"{speaker}:", *(word.text for word in words)])
    return textwrap.wrap(text, LINE_LENGTH, break_on_hyphens=False)


def _split(speaker: str, words: Sequence[Word]) -> list[Sequence[Word]]:
    """Break in two, at a pause near the middle, until each part fits in a cue."""
    seconds = words[-1].end - words[0].start + _LEAD_SECONDS
    if len(words) == 1 or (len(_lines(speaker, words)) <= MOST_LINES and seconds <= MOST_SECONDS):
        return [words]

    def merit(n: int) -> float:
        pause = words[n].start - words[n - 1].end + _PAUSE_WORTH.get(words[n - 1].text[-1], 0.0)
        return pause - abs(2 * n / len(words) - 1)

    cut = max(range(1, len(words)), key=merit)
    return _split(speaker, words[:cut]) + _split(speaker, words[cut:])


def _timestamp(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds // 1000:02d},{milliseconds % 1000:03d}"
