"""Sharing out a session's cpWER or tcpWER errors among the utterances of its reference.

The shares add up to meeteval's counts. They allow intervals, paired tests, and splits by room and overlap.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from steps_py.core.segment import Segment
from steps_py.scoring.meeting import assign_speakers, meeteval_wer, seglst
from steps_py.scoring.normalisers import Norm
from steps_py.scoring.sessions import paired_sessions
from steps_py.scoring.streams import Match, match
from steps_py.scoring.wer import Counts, Scored

_NO_COLLAR = 1e9
_OTHER_SPEAKER_SECONDS = 1.0
"""An inserted word goes to the nearest utterance. Those of other speakers count as this much further away."""

Word = dict[str, Any]
"""A segment of SegLST that holds one word."""


class Attributed(NamedTuple):
    scored: Scored
    partner: str | None
    """The speaker of the hypothesis who is paired with this utterance's."""


def attribute_errors(
    reference: Sequence[Segment], hypothesis: Sequence[Segment], norm: Norm, collar: float | None
) -> Iterator[Attributed]:
    """For each segment of the reference. The errors are tcpWER's with a collar, and cpWER's without.

    >>> said = [Segment("ann", 0, 2, "pass the salt"), Segment("bob", 2, 3, "here")]
    >>> shares = attribute_errors(said, [Segment("1", 0, 2, "pass a salt")], "kaldi", 5)
    >>> [(share.partner, share.scored.hypothesis, share.scored.counts.errors) for share in shares]
    [('1', 'pass a salt', 1), (None, '', 1)]
    """
    for _, said, heard in paired_sessions(reference, hypothesis):
        found = match(said, heard, norm, partial(assign_speakers, collar=collar))
        counts = [Counts(words=omitted) for omitted in found.omitted]
        words: list[list[Word]] = [[] for _ in said]
        for n, true_word, word in _aligned(found, _NO_COLLAR if collar is None else collar):
            counts[n] += _edit(true_word, word)
            if word:
                words[n].append(word)
        for n, segment in enumerate(said):
            text = " ".join(word["words"] for word in sorted(words[n], key=lambda word: word["start_time"]))
            yield Attributed(Scored(segment, text, counts[n]), found.streams[n])


def _edit(true_word: Word | None, word: Word | None) -> Counts:
    if true_word is None:
        return Counts(insertions=1)
    if word is None:
        return Counts(words=1, deletions=1)
    return Counts(words=1, substitutions=int(true_word["words"] != word["words"]))


def _aligned(found: Match, collar: float) -> Iterator[tuple[int, Word | None, Word | None]]:
    """Each pair of words, after the index of the reference's segment that it belongs to."""
    said, heard = defaultdict(list), defaultdict(list)
    for n, (row, stream) in enumerate(zip(seglst(found.reference), found.streams, strict=True)):
        said[stream].append(row | {"index": n})
    for row in seglst(found.hypothesis):
        heard[row["speaker"]].append(row)
    starts, ends = np.array([segment.time for segment in found.reference]).T
    for stream in dict.fromkeys([*said, *heard]):
        extra_distance = _OTHER_SPEAKER_SECONDS * np.array([own != stream for own in found.streams])
        pairs = meeteval_wer().time_constrained.align(
            said[stream], heard[stream], collar=collar, style="seglst"
        )
        for true_word, word in pairs:
            if true_word:
                yield true_word["index"], true_word, word
            else:
                time = word["start_time"]
                distances = np.maximum(starts - time, time - ends).clip(0) + extra_distance
                yield int(distances.argmin()), None, word
