"""The map from one device's clock to another's, and how it is fitted to their audio."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from numpy.typing import NDArray

from steps_py.core.audio import Source, Span
from steps_py.dsp.clocks import MAX_DRIFT
from steps_py.dsp.onsets import FRAME_RATE
from steps_py.segments.matching import WINDOW_SECONDS, Match, OnsetReader, match_windows

_JUMP_SECONDS = 0.025  # a smaller change of offset can come from the talkers' distances to the devices
_STRAY_SECONDS = (0.012, 0.04)  # the least and the most by which a stray match is off
_LEAST_EVIDENCE = 1.0  # for a stretch; a chance match has under 0.3
_AVERAGED_SECONDS = 20
_REACH_SECONDS = 15.0  # how far an offset is trusted beyond the last match that shows it
_SLACK_SECONDS = 0.25  # by how much a stretch may pass the ends of the other device's recording


@dataclass(frozen=True)
class Stretch:
    """A time during which neither device lost audio. All is in seconds, on the first device's clock."""

    start: float
    end: float
    times: tuple[float, ...]
    offsets: tuple[float, ...]
    """What to add to each of `times` to get the other device's time. Drift makes it change."""

    def offset(self, time: float) -> float:
        return float(np.interp(time, self.times, self.offsets))


@dataclass(frozen=True)
class ClockMap:
    """From the first device's clock to another's."""

    stretches: tuple[Stretch, ...]
    """In order of time. Outside them the other device was not recording, or its clock is unknown."""

    def time(self, seconds: float) -> float | None:
        """The other device's time at a moment of the first one's."""
        index = bisect_right(self.stretches, seconds, key=lambda stretch: stretch.start) - 1
        if index < 0 or seconds > self.stretches[index].end:
            return None
        return seconds + self.stretches[index].offset(seconds)


def estimate_clock_map(first: Source, other: Source) -> ClockMap:
    """It has no stretches if the two have too little sound in common."""
    readers = OnsetReader(first), OnsetReader(other)
    runs = _split_at_jumps(_without_strays(match_windows(*readers)))
    certain = (run for run in runs if sum(match.evidence for match in run) >= _LEAST_EVIDENCE)
    runs = _split_at_jumps(match for run in certain for match in run)
    if not runs:
        return ClockMap(())

    # A run of matches becomes a stretch. `edges` holds the start and the end of each in turn.
    edges = [runs[0][0].time - _REACH_SECONDS]
    for before, after in pairwise(runs):
        edges += _locate_jump(*readers, before[-1], after[0])
    edges.append(runs[-1][-1].time + _REACH_SECONDS)
    seconds = other.length / other.rate
    each = zip(runs, edges[::2], edges[1::2], strict=True)
    stretches = (_stretch(run, start, end, seconds) for run, start, end in each)
    return ClockMap(tuple(stretch for stretch in stretches if stretch.end > stretch.start))


def _change(before: Match, after: Match) -> float:
    """How much of the change of offset is more than drift could explain."""
    return abs(after.offset - before.offset) - MAX_DRIFT * (after.time - before.time)


def _without_strays(matches: Sequence[Match]) -> list[Match]:
    """Drop each match that is a little off both neighbours. A window across a small jump gives such a one."""
    least, most = _STRAY_SECONDS
    is_off = [False, *(least < _change(*pair) < most for pair in pairwise(matches)), False]
    return [match for n, match in enumerate(matches) if not (is_off[n] and is_off[n + 1])]


def _split_at_jumps(matches: Iterable[Match]) -> list[list[Match]]:
    runs: list[list[Match]] = []
    for match in matches:
        if not runs or _change(runs[-1][-1], match) > _JUMP_SECONDS:
            runs.append([])
        runs[-1].append(match)
    return runs


def _locate_jump(first: OnsetReader, other: OnsetReader, before: Match, after: Match) -> tuple[float, float]:
    """When the offset of `before` ends, and when that of `after` starts. Between them `other` lost audio."""
    lost = max(0.0, before.offset - after.offset)
    earliest, latest = before.time - WINDOW_SECONDS / 2, after.time + WINDOW_SECONDS / 2 - lost
    if not 0.1 < latest - earliest < 2 * _REACH_SECONDS:  # no shared sound shows where the jump is
        return before.time + WINDOW_SECONDS / 4, after.time - WINDOW_SECONDS / 4

    def similarity(start: float, offset: float) -> NDArray[np.float32]:
        frames, shift = round((latest - earliest) * FRAME_RATE), round(offset * FRAME_RATE)
        span = Span(round(start * FRAME_RATE), round(start * FRAME_RATE) + frames)
        return (first.read(span) * other.read(span.widen(-shift, shift))).sum(axis=0)

    # The jump is where the earlier offset stops fitting the audio better than the later one.
    advantage = similarity(earliest, before.offset) - similarity(earliest + lost, after.offset)
    end = earliest + int(np.argmax(np.cumsum(advantage))) / FRAME_RATE
    return end, end + lost


def _stretch(run: Sequence[Match], start: float, end: float, other_seconds: float) -> Stretch:
    """The matches are averaged over each `_AVERAGED_SECONDS`, which evens out the talkers' distances."""
    cells = (list(cell) for _, cell in groupby(run, lambda match: match.time // _AVERAGED_SECONDS))
    times, offsets, _ = np.array([np.mean(cell, axis=0) for cell in cells]).T.tolist()
    start = max(start, -offsets[0] - _SLACK_SECONDS)
    end = min(end, other_seconds - offsets[-1] + _SLACK_SECONDS)
    return Stretch(start, end, tuple(times), tuple(offsets))
