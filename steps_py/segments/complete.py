"""Giving a session's segments their order, their ids and their share of overlap."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from steps_py.core.segment import Segment
from steps_py.scoring.normalisers import training_text
from steps_py.segments.times import time_label

REDACTED = "redacted"
UNTRANSCRIBED = "without text"
BACKWARDS = "end not after start"


def as_name(label: object) -> str:
    """A user's label as part of a Kaldi id or a file name."""
    return re.sub(r"[\s/\\]+", "_", str(label).strip())


def numbered(labels: Iterable[str]) -> list[str]:
    """The labels, with `-2`, `-3`, ... added to repeats."""
    seen: Counter[str] = Counter()
    unique = []
    for label in labels:
        seen[label] += 1
        unique.append(label if seen[label] == 1 else f"{label}-{seen[label]}")
    return unique


def overlap_shares(segments: Sequence[Segment]) -> list[float]:
    """For each segment, the share of its time during which another talker speaks."""
    if not segments:
        return []
    times = np.array([segment.time for segment in segments])
    speakers = np.array([segment.speaker for segment in segments])
    edges = np.unique(times)
    starts, ends = np.searchsorted(edges, times).T
    shares = np.zeros(len(segments))
    for speaker in np.unique(speakers):
        own = speakers == speaker
        begun, ended = (np.bincount(index[~own], minlength=len(edges)) for index in (starts, ends))
        others_speak = np.cumsum(begun - ended)[:-1] > 0
        so_far = np.append(0, np.cumsum(np.diff(edges) * others_speak))
        shares[own] = (so_far[ends[own]] - so_far[starts[own]]) / (times[own, 1] - times[own, 0])
    return shares.round(6).tolist()


def complete(session: str, segments: Iterable[Segment], skipped: Counter[str]) -> list[Segment]:
    """Sort the segments and give them ids and overlap. Drop those that do not end after they start."""
    kept = []
    for segment in segments:
        is_timed = not segment.reference_array or segment.time_on(segment.reference_array)
        if segment.end > segment.start and is_timed:
            kept.append(segment)
        else:
            skipped[BACKWARDS] += 1
    kept.sort(key=lambda segment: (segment.time, segment.speaker, training_text(segment.words)))
    ids = numbered(f"{segment.speaker}_{session}-{time_label(segment.time)}" for segment in kept)
    return [
        replace(segment, id=name, session=session, overlap=share)
        for segment, name, share in zip(kept, ids, overlap_shares(kept), strict=True)
    ]
