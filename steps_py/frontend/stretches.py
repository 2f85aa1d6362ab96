"""Stretches of a recording that a step takes as recordings of their own, and their outputs put back in place.

A step that analyses all of its input would make the steps before it run on the whole recording, where a test
set reads an array only while the party is in its room.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from steps_py.core.audio import Samples, Source, Span, merged, to_samples
from steps_py.core.keys import digest

MARGIN_SECONDS = 2.0
"""Kept around the wanted audio, so that none of it lies at an edge."""
SHORTEST_SECONDS = 60.0
"""An analysis gets at least this much audio, however little is wanted."""
LONGEST_GAP_SECONDS = 120.0
LEAST_SAVING = 0.2
"""The recording is taken whole unless this share of it can be left out."""


def stretches_around(wanted: Iterable[Span], source: Source) -> list[Span]:
    """Stretches that hold all of `wanted`, in order and apart. Their edges are whole seconds if those are."""
    whole = Span(0, source.length)
    seconds = MARGIN_SECONDS, SHORTEST_SECONDS, LONGEST_GAP_SECONDS
    margin, shortest, longest_gap = (to_samples(length, source.rate) for length in seconds)
    stretches = []
    for run in merged(wanted, longest_gap):  # each grows by under half of that gap, so no two meet
        around = max(margin, (shortest - run.size) // (2 * source.rate) * source.rate)
        stretches.append(run.widen(around, around).clip(whole))
    return stretches if sum(s.size for s in stretches) <= (1 - LEAST_SAVING) * whole.size else [whole]


@dataclass(frozen=True)
class Stretch:
    """`span` of another source, on a clock that starts with it."""

    source: Source
    span: Span

    @property
    def rate(self) -> int:
        return self.source.rate

    @property
    def channels(self) -> int:
        return self.source.channels

    @property
    def length(self) -> int:
        return self.span.size

    @property
    def key(self) -> str:
        return digest(self.source.key, "stretch", self.span)

    def origins(self, span: Span) -> Iterator[tuple[Source, Span, slice]]:
        """Where the samples of `span` come from, and where they lie in it."""
        moved = span.widen(-self.span.start, self.span.start)
        if (inside := moved.clip(self.span)).size:
            yield self.source, inside, inside.within(moved)

    def read(self, span: Span) -> Samples:
        return _gathered(self, span)

    def channel_name(self, channel: int) -> str:
        return self.source.channel_name(channel)


@dataclass(frozen=True)
class Rejoined:
    """Each of `parts` at its span of a recording of this `length`, with silence between them."""

    parts: Sequence[tuple[Span, Source]]
    length: int

    @property
    def rate(self) -> int:
        return self.parts[0][1].rate

    @property
    def channels(self) -> int:
        return self.parts[0][1].channels

    @property
    def key(self) -> str:
        return digest([(span, part.key) for span, part in self.parts], self.length)

    def origins(self, span: Span) -> Iterator[tuple[Source, Span, slice]]:
        """Where the samples of `span` come from, and where they lie in it."""
        for place, part in self.parts:
            if (inside := span.clip(place)).size:
                yield part, inside.widen(place.start, -place.start), inside.within(span)

    def read(self, span: Span) -> Samples:
        return _gathered(self, span)

    def channel_name(self, channel: int) -> str:
        return self.parts[0][1].channel_name(channel)


def _gathered(source: Stretch | Rejoined, span: Span) -> Samples:
    out = np.zeros((source.channels, span.size), np.float32)
    for origin, theirs, ours in source.origins(span):
        out[:, ours] = origin.read(theirs)
    return out
