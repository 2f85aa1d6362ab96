"""What the word metrics of whole sessions share: normalising, and reading the reference's markup.

A stream is all that a hypothesis gives to one of its speakers, in order of time. The metrics differ in how
they assign the reference's segments to streams.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate

import kaldialign

from steps_py.core.segment import Segment
from steps_py.scoring.alternatives import Reading, Words, best_reading, default_reading, has_choices
from steps_py.scoring.normalisers import Norm, scored_words
from steps_py.scoring.wer import Counts

_BLOCK_SECONDS = 600
"""Readings are chosen for this much of a stream at a time, as an alignment's memory is quadratic."""

Streams = list[str | None]
"""For each segment of a reference, the speaker of the hypothesis that it is compared with, if any."""
Assign = Callable[[list[Segment], list[Segment]], tuple[Counts, Streams]]
"""A metric, on one session's normalised reference and hypothesis. Both have words."""


@dataclass(frozen=True)
class Match:
    """One session, scored. Its segments hold the words that counted."""

    reference: list[Segment]
    hypothesis: list[Segment]
    streams: Streams
    omitted: list[int]
    """For each segment of the reference, the optional words that the hypothesis leaves out."""
    counts: Counts


def words_of(segments: Iterable[Segment]) -> list[str]:
    return [word for segment in segments for word in segment.words.split()]


def _saying(segment: Segment, words: Words) -> Segment:
    return replace(segment, words=" ".join(words))


def match(reference: Sequence[Segment], hypothesis: Sequence[Segment], norm: Norm, assign: Assign) -> Match:
    """Score one session, whose segments are in order of their start.

    A reference with alternations or optional words is scored twice: the first pass shows which words of the
    hypothesis belong to each segment, and the second uses the readings that suit those words best.
    """
    heard = [
        _saying(segment, words) for segment in hypothesis if (words := scored_words(segment.words, norm))
    ]

    def scored(readings: Sequence[Reading]) -> Match:
        said = [_saying(segment, reading.words) for segment, reading in zip(reference, readings, strict=True)]
        size, omitted = len(words_of(said)), [reading.omitted for reading in readings]
        streams: Streams = [None] * len(said)
        counts = Counts(size, deletions=size, insertions=len(words_of(heard)))
        if size and heard:
            counts, streams = assign(said, heard)
        return Match(said, heard, streams, omitted, counts + Counts(words=sum(omitted)))

    first = scored([default_reading(segment.words, norm) for segment in reference])
    if not any(has_choices(segment.words, norm) for segment in reference):
        return first
    aligned = dict(_aligned_words(first))
    return scored([best_reading(segment.words, aligned[n], norm) for n, segment in enumerate(reference)])


def _aligned_words(found: Match) -> Iterator[tuple[int, list[str]]]:
    """The index of each segment of the reference, with the words of its stream that are aligned with it."""
    blocks = defaultdict(list)
    for n, (segment, stream) in enumerate(zip(found.reference, found.streams, strict=True)):
        blocks[stream, segment.start // _BLOCK_SECONDS].append(n)
    for (stream, block), members in blocks.items():
        said = [found.reference[n] for n in members]
        heard = [segment for segment in found.hypothesis if segment.speaker == stream]
        if (stream, block - 1) in blocks:
            heard = [segment for segment in heard if segment.end > said[0].start]
        if (stream, block + 1) in blocks:
            end = max(segment.end for segment in said)
            heard = [segment for segment in heard if segment.start < end]
        yield from zip(members, _shares(said, heard), strict=True)


def _shares(said: Sequence[Segment], heard: Sequence[Segment]) -> Iterator[list[str]]:
    """The words heard for each segment said. Those inserted between two segments are offered to both."""
    pairs = kaldialign.align(words_of(said), words_of(heard), "")
    places = [-1, *(n for n, (word, _) in enumerate(pairs) if word), len(pairs)]
    ends = list(accumulate(len(segment.words.split()) for segment in said))
    for start, end in zip([0, *ends], ends, strict=False):
        previous_word, next_word = places[start], places[end + 1]
        yield [word for _, word in pairs[previous_word + 1 : next_word] if word]
