"""What goes into a recogniser, and what comes out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from steps_py.core.audio import Recording, Samples, Span
from steps_py.core.keys import content, digest
from steps_py.core.segment import Segment

RATE = 16000
"""Recognisers get audio at this rate."""
Weights = tuple[float, float]
"""An LM weight and a word insertion penalty."""


@dataclass(frozen=True)
class Utterance:
    """The audio of one segment, ready for a recogniser: a stretch of one channel of one file."""

    id: str
    speaker: str
    """Kaldi's speaker: utterances that share one are normalised and adapted together."""
    text: str
    """The words to train on, as `training_text` gives them."""
    recording: str
    """Kaldi's recording id; the same as `id` where the file holds this utterance alone."""
    path: str
    channel: int
    start: float
    end: float
    """In seconds from the start of the file."""
    segment: Segment | None = None
    """Its place in a session, if it was cut from one."""

    def read(self) -> Samples:
        """The samples (N,), at `RATE`."""
        audio = _recording(self.path, Path(self.path).stat().st_ctime_ns)
        samples = audio.read(Span.of_seconds(self.start, self.end, audio.rate))
        return resample(samples[self.channel], audio.rate, RATE)


@dataclass(frozen=True)
class Hypotheses:
    """What a recogniser made of some utterances."""

    utterances: Sequence[Utterance]
    words: Mapping[Weights | None, Sequence[str]]
    """For each utterance, under each choice of weights. A recogniser with none has the one key None."""

    def transcript(self, weights: Weights | None = None) -> list[Segment]:
        """Who said what, and when. An utterance that belongs to no session has the times of its file."""
        heard = (u.segment or Segment(u.speaker, u.start, u.end, id=u.id) for u in self.utterances)
        return [replace(s, words=words) for s, words in zip(heard, self.words[weights], strict=True)]


@lru_cache(maxsize=256)
def _recording(path: str, changed: int) -> Recording:
    """`changed` is there to make the cache miss when the file has been written again."""
    return Recording.open([Path(path)])


def resample(samples: Samples, old: float, new: float) -> Samples:
    """Resample (N,) samples."""
    if old == new:
        return samples
    import soxr

    return soxr.resample(np.ascontiguousarray(samples), old, new)


def audio_key(utterances: Sequence[Utterance]) -> str:
    """Stands for all that a recogniser hears of them, wherever their files are."""
    contents = {path: content(Path(path)) for path in {u.path for u in utterances}}
    return digest([(u.id, u.speaker, contents[u.path], u.channel, u.start, u.end) for u in utterances])
