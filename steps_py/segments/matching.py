"""Finding the moments at which two devices heard the same sound.

A fixed number of excerpts of the shorter recording are sought in all of the longer one. From the offsets
that they give, each window of the first device is then sought nearby. Both passes take linear time.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steps_py.core.audio import Source, Span, pick
from steps_py.dsp import onsets
from steps_py.dsp.clocks import MAX_DRIFT
from steps_py.dsp.onsets import FRAME_RATE, Correlator, Onsets
from steps_py.segments.resampled import at_rate

WINDOW_SECONDS = 4
"""The audio behind each match of `match_windows`."""
_EXCERPTS, _EXCERPT_SECONDS = 32, 10
_NEARBY_SECONDS = 2.0
_CHANNELS = 4  # more would add time, and little evidence
_BLOCK = 10 * FRAME_RATE
_STARTS_AT_A_TIME = 30 * FRAME_RATE
_PEAK_FRAMES = 15  # on each side of a peak, these belong to it
_CHANCE_SCORE = 1.0  # a rival counts as at least this, since silence has no rivals
_LEAST_RATIO = 1.6  # of a peak to its best rival; unrelated sound seldom passes 1.5


class Match(NamedTuple):
    """What the first device heard around `time`, the other heard at `time + offset`. Both are in seconds."""

    time: float
    offset: float
    evidence: float
    """By how much the ratio of its peak to the best rival exceeds the least that counts."""


class OnsetReader:
    """The onset features of a recording, computed as they are read. Spans are in frames."""

    def __init__(self, source: Source) -> None:
        spread = np.linspace(0, source.channels - 1, min(_CHANNELS, source.channels))
        self._audio = at_rate(pick(source, spread.round().astype(int).tolist()), onsets.RATE)
        self._block = lru_cache(maxsize=16)(self._compute_block)
        self.frames = self._audio.length // onsets.HOP

    def read(self, span: Span) -> Onsets:
        """(BANDS, span.size), with zeros outside the recording."""
        out = np.zeros((onsets.BANDS, span.size), np.float32)
        inside = span.clip(Span(0, self.frames))
        for start in range(inside.start // _BLOCK * _BLOCK, inside.stop if inside.size else 0, _BLOCK):
            block = Span(start, start + _BLOCK)
            part = inside.clip(block)
            out[:, part.within(span)] = self._block(block)[:, part.within(block)]
        return out

    def _compute_block(self, block: Span) -> Onsets:
        samples = Span(block.start * onsets.HOP, block.stop * onsets.HOP)
        return onsets.onsets(self._audio.read(samples.widen(onsets.CONTEXT, onsets.CONTEXT)))


def match_windows(first: OnsetReader, other: OnsetReader) -> list[Match]:
    """In order of time, a match for each window of `first` that is found in `other`. A few may be chance."""
    anchors, matches = _anchors(first, other), list[Match]()
    size = min(WINDOW_SECONDS * FRAME_RATE, first.frames)
    for window in _spread(first.frames, size, most=first.frames) if anchors else ():
        for starts in _likely_starts(window, matches, anchors):
            if found := _seek(first, [window], other, starts):
                matches += found
                break
    return matches


def _anchors(first: OnsetReader, other: OnsetReader) -> list[Match]:
    """A few matches in order of time, found with no idea of the offset."""
    shorter, longer = (first, other) if first.frames <= other.frames else (other, first)
    size = min(_EXCERPT_SECONDS * FRAME_RATE, shorter.frames)
    if size == 0:
        return []
    excerpts = _spread(shorter.frames, size, most=_EXCERPTS)
    found = _seek(shorter, excerpts, longer, Span(-size, longer.frames))
    if shorter is first:
        return found
    return sorted(Match(match.time + match.offset, -match.offset, match.evidence) for match in found)


def _spread(frames: int, size: int, most: int) -> list[Span]:
    """Spans of `size` from the first frame to the last: enough to cover all, or else the `most` allowed."""
    starts = np.linspace(0, frames - size, min(most, -(-frames // size))).astype(int).tolist()
    return [Span(start, start + size) for start in starts]


def _middle(span: Span) -> float:
    return (span.start + span.stop) / 2 / FRAME_RATE


def _likely_starts(window: Span, matches: Sequence[Match], anchors: Sequence[Match]) -> Iterator[Span]:
    """Where the other device may have `window`: as the last match says, or an anchor on either side.

    The anchors find the device again after one of the two was paused.
    """
    time = _middle(window)
    earlier = [anchor for anchor in anchors if anchor.time <= time]
    later = anchors[len(earlier) :]
    tried: list[float] = []
    for known in (*matches[-1:], *later[:1], *earlier[-1:]):
        if all(abs(known.offset - offset) > _NEARBY_SECONDS / 2 for offset in tried):
            tried.append(known.offset)
            expected = window.start + round(known.offset * FRAME_RATE)
            radius = round((_NEARBY_SECONDS + MAX_DRIFT * abs(time - known.time)) * FRAME_RATE)
            yield Span(expected - radius, expected + radius)


def _seek(origin: OnsetReader, excerpts: Sequence[Span], target: OnsetReader, starts: Span) -> list[Match]:
    """A match for each excerpt that clearly begins at one of `target`'s `starts`. All are of one size."""
    size, step = excerpts[0].size, min(_STARTS_AT_A_TIME, starts.size)
    correlator = Correlator(np.stack([origin.read(span) for span in excerpts]), size + step)
    # Only the highest scores are kept: enough to hold a whole peak and its best rival.
    scores, places = np.zeros((len(excerpts), 0), np.float32), np.zeros((len(excerpts), 0), np.int64)
    for start in range(starts.start, starts.stop, step):
        new_scores = correlator.scores(target.read(Span(start, start + step + size - 1)))
        new_places = np.broadcast_to(np.arange(start, start + step), new_scores.shape)
        scores, places = np.hstack([scores, new_scores]), np.hstack([places, new_places])
        highest = np.argsort(-scores, axis=1)[:, : 2 * _PEAK_FRAMES + 2]
        scores, places = np.take_along_axis(scores, highest, 1), np.take_along_axis(places, highest, 1)

    matches = []
    for span, excerpt_scores, excerpt_places in zip(excerpts, scores, places, strict=True):
        if (evidence := _peak_ratio(excerpt_scores, excerpt_places) - _LEAST_RATIO) > 0:
            offset = (_peak_centre(excerpt_scores, excerpt_places) - span.start) / FRAME_RATE
            matches.append(Match(_middle(span), offset, evidence))
    return matches


def _peak_ratio(scores: NDArray[np.float32], places: NDArray[np.int64]) -> float:
    """The first score, which is the highest, over the highest elsewhere. Sound that repeats gives about 1."""
    rivals = scores[abs(places - places[0]) > _PEAK_FRAMES]
    return float(scores[0] / rivals.max(initial=_CHANCE_SCORE))


def _peak_centre(scores: NDArray[np.float32], places: NDArray[np.int64]) -> float:
    """The centre of gravity of the top third of the peak, which is finer than a frame."""
    return float(np.average(places, weights=np.maximum(0, scores - scores[0] * 2 / 3)))
