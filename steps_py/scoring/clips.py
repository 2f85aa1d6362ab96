"""What a system with segments of its own heard of each true utterance, for the report's examples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from steps_py.core.segment import Segment
from steps_py.core.utterances import Utterance
from steps_py.scoring.attribution import Attributed

_MARGIN = 0.25
"""The seconds that are kept on each side of an utterance."""


def heard_clips(
    shares: Iterable[Attributed], transcript: Sequence[Segment], utterances: Sequence[Utterance]
) -> Iterator[tuple[str, Utterance]]:
    """By the id of each true utterance, that part of its speaker's found segment that covers most of it."""
    spoken = defaultdict(list)
    for segment, utterance in zip(transcript, utterances, strict=True):
        spoken[segment.session, segment.speaker].append((segment, utterance))
    for (said, _, _), partner in shares:
        own = spoken[said.session, partner or ""]
        covered = [min(said.end, segment.end) - max(said.start, segment.start) for segment, _ in own]
        if max(covered, default=0) > 0:
            segment, utterance = own[int(np.argmax(covered))]
            offset = utterance.start - segment.start
            start = max(utterance.start, said.start + offset - _MARGIN)
            end = min(utterance.end, said.end + offset + _MARGIN)
            if start < end:
                yield said.id, replace(utterance, start=start, end=end)
