"""From segments, in seconds, to the guide that a separator follows, in samples."""

from collections.abc import Iterable, Mapping

from steps_py.core.audio import Source, Span
from steps_py.core.segment import Segment
from steps_py.frontend.step import Turn


def to_guide(segments: Iterable[Segment], arrays: Mapping[str, Source]) -> list[Turn]:
    turns = []
    for segment in segments:
        times = {name: time for name in arrays if (time := segment.time_on(name))}
        spans = {name: Span.of_seconds(*time, arrays[name].rate) for name, time in times.items()}
        turns.append(Turn(segment.id, segment.speaker, spans))
    return turns
