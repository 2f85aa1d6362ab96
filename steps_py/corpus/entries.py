"""From the lines of a transcript, in any format, to a party's entries."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from steps_py.corpus.model import Entry
from steps_py.corpus.times import time_label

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


def overlap_shares(entries: Sequence[Entry]) -> list[float]:
    """For each entry, the share of its time during which another talker speaks."""
    if not entries:
        return []
    times = np.array([entry.time for entry in entries])
    speakers = np.array([entry.speaker for entry in entries])
    edges = np.unique(times)
    starts, ends = np.searchsorted(edges, times).T
    shares = np.zeros(len(entries))
    for speaker in np.unique(speakers):
        own = speakers == speaker
        begun, ended = (np.bincount(index[~own], minlength=len(edges)) for index in (starts, ends))
        others_speak = np.cumsum(begun - ended)[:-1] > 0
        so_far = np.append(0, np.cumsum(np.diff(edges) * others_speak))
        shares[own] = (so_far[ends[own]] - so_far[starts[own]]) / (times[own, 1] - times[own, 0])
    return shares.round(6).tolist()


def complete(party: str, entries: Iterable[Entry], skipped: Counter[str]) -> list[Entry]:
    """In order of time, with ids and overlap; without those that do not end after they start."""
    kept = []
    for entry in entries:
        if entry.time[1] > entry.time[0] and (entry.ref is None or entry.ref in entry.array_times):
            kept.append(entry)
        else:
            skipped[BACKWARDS] += 1
    kept.sort(key=lambda entry: (entry.time, entry.speaker, entry.text))
    ids = numbered(f"{entry.speaker}_{party}-{time_label(entry.time)}" for entry in kept)
    return [
        replace(entry, id=name, overlap=share)
        for entry, name, share in zip(kept, ids, overlap_shares(kept), strict=True)
    ]
