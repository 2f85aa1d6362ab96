"""From who speaks when to the turns that are enhanced and recognised."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from steps_py.asr.pretrained.model import LONGEST
from steps_py.core.audio import Source, Span
from steps_py.core.segment import Segment
from steps_py.core.utterances import RATE
from steps_py.dsp.pauses import quietest_moment

LONGEST_SECONDS = LONGEST / RATE
"""A recogniser hears no more at a time. Cutting before the front end also bounds that one's memory."""
_SHORTEST_SECONDS = 0.005
_LEAST_REST_SECONDS = 2.0


def to_turns(segments: Iterable[Segment], audio: Source) -> list[Segment]:
    """Turns within `audio`, in order of time, with ids. None is too long, or overlaps one of its speaker."""
    seconds = audio.length / audio.rate
    inside = (replace(segment, end=min(segment.end, seconds)) for segment in _joined(segments))
    audible = (segment for segment in inside if segment.end - segment.start > _SHORTEST_SECONDS)
    turns = [piece for segment in audible for piece in _cut_at_pauses(segment, audio)]
    turns.sort(key=lambda turn: (turn.time, turn.speaker))
    return [replace(turn, id=str(number)) for number, turn in enumerate(turns, 1)]


def _joined(segments: Iterable[Segment]) -> list[Segment]:
    """Where segments of one speaker overlap, the words would be written twice."""
    joined: list[Segment] = []
    for segment in sorted(segments, key=lambda segment: (segment.speaker, segment.time)):
        if joined and joined[-1].speaker == segment.speaker and segment.start < joined[-1].end:
            joined[-1] = replace(joined[-1], end=max(joined[-1].end, segment.end))
        else:
            joined.append(segment)
    return joined


def _cut_at_pauses(segment: Segment, audio: Source) -> Iterator[Segment]:
    start = segment.start
    while segment.end - start > LONGEST_SECONDS:
        latest = min(start + LONGEST_SECONDS, segment.end - _LEAST_REST_SECONDS)
        search = Span.of_seconds(start + LONGEST_SECONDS / 2, latest, audio.rate)
        pause = search.start + quietest_moment(audio.read(search), audio.rate)
        cut = round(pause / audio.rate, 2)
        yield replace(segment, start=start, end=cut)
        start = cut
    yield replace(segment, start=start)
