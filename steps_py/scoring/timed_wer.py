"""The plain WER between transcripts whose segments have times in place of ids."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from steps_py.core.segment import Segment
from steps_py.scoring.normalisers import Norm
from steps_py.scoring.sessions import paired_sessions
from steps_py.scoring.streams import Streams, match, words_of
from steps_py.scoring.wer import Counts, count, edits

log = logging.getLogger(__name__)


def _by_utterance(said: Sequence[Segment], heard: Sequence[Segment], norm: Norm) -> Counts | None:
    """None unless every segment heard has the times of one that was said, to 10 ms."""

    def time(segment: Segment) -> tuple[float, float]:
        return round(segment.start, 2), round(segment.end, 2)

    waiting = defaultdict(list)
    for segment in said:
        waiting[time(segment)].append(segment)
    counts = Counts()
    for segment in heard:
        candidates = waiting[time(segment)]
        if not candidates or segment.start == segment.end:
            return None
        partner = min(candidates, key=lambda candidate: candidate.speaker != segment.speaker)
        candidates.remove(partner)
        counts += count(partner.words, segment.words, norm)
    return sum((count(segment.words, "", norm) for rest in waiting.values() for segment in rest), counts)


def _one_stream(said: list[Segment], heard: list[Segment]) -> tuple[Counts, Streams]:
    return edits(words_of(said), words_of(heard)), [heard[0].speaker] * len(said)


def _has_overlap(segments: Sequence[Segment]) -> bool:
    return any(later.start < earlier.end for earlier, later in pairwise(segments))


def timed_wer(reference: Sequence[Segment], hypothesis: Sequence[Segment], norm: Norm = "kaldi") -> Counts:
    """Speakers do not count. Where the hypothesis has the reference's segments, each is scored by itself.
    Otherwise a session's words are joined in order of time.

    >>> said = [Segment("ann", 0, 2, "pass the salt"), Segment("bob", 2, 3, "here")]
    >>> timed_wer(said, [Segment("1", 0, 1, "pass"), Segment("1", 1, 3, "a salt here")]).wer
    25.0
    """
    total, is_order_unsure = Counts(), False
    for _, said, heard in paired_sessions(reference, hypothesis):
        counts = _by_utterance(said, heard, norm)
        if counts is None:
            counts = match(
                said, [replace(segment, speaker="") for segment in heard], norm, _one_stream
            ).counts
            is_order_unsure |= _has_overlap(said)
        total += counts
    if is_order_unsure:
        log.warning("talkers overlap, so WER also counts words that are only out of order; ORC-WER does not")
    return total
