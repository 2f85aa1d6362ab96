"""The parts of each session that are scored, as a UEM file gives them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from steps_py.core.segment import Segment
from steps_py.scoring.sessions import SessionPair

Interval = tuple[float, float]
Regions = Mapping[str, Sequence[Interval]]
"""By session, in seconds. A session that is not listed is scored whole."""
WHOLE = ((-math.inf, math.inf),)


def is_scored(segment: Segment, regions: Regions) -> bool:
    """Words have no times of their own, so a segment counts whole if any of it lies in a region."""
    return any(
        start < segment.end and segment.start < end for start, end in regions.get(segment.session, WHOLE)
    )


def scored_parts(sessions: Iterable[SessionPair], regions: Regions) -> tuple[list[Segment], list[Segment]]:
    """The segments of the reference and of the hypothesis that are scored."""
    reference, hypothesis = [], []
    for name, said, heard in sessions:
        kept = [segment for segment in said if is_scored(segment, regions)]
        reference += kept or [replace(said[0], words="")]  # words heard in this session are then insertions
        named = (replace(segment, session=name) for segment in heard)
        hypothesis += [segment for segment in named if is_scored(segment, regions)]
    return reference, hypothesis


def merged(intervals: Iterable[Interval]) -> list[Interval]:
    """In order, with those that overlap joined.

    >>> merged([(4, 5), (0, 2), (1, 4)])
    [(0, 4), (4, 5)]
    """
    joined: list[Interval] = []
    for start, end in sorted(intervals):
        if joined and start < joined[-1][1]:
            joined[-1] = joined[-1][0], max(end, joined[-1][1])
        else:
            joined.append((start, end))
    return joined


def without(regions: Regions, gaps: Regions) -> Regions:
    """
    >>> without({"S02": [(0, 60)]}, {"S02": [(10, 20), (50, 70)]})
    {'S02': [(0, 10), (20, 50)]}
    """
    remaining = dict(regions)
    for session, own_gaps in gaps.items():
        kept = regions.get(session, WHOLE)
        for gap_start, gap_end in own_gaps:
            before = [(start, min(end, gap_start)) for start, end in kept]
            after = [(max(start, gap_end), end) for start, end in kept]
            kept = sorted((start, end) for start, end in before + after if start < end)
        remaining[session] = kept
    return remaining
