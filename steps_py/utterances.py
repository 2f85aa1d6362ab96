"""Utterances ready for a recogniser: one channel of one file, a stretch of it, and the words."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from steps_py.audio import Recording, Samples, Span, to_samples
from steps_py.files import digest, fingerprint, read_text, write_text

RATE = 16000
"""Recognisers get audio at this rate."""


@dataclass(frozen=True)
class Utterance:
    id: str
    speaker: str
    """Whose audio adaptation may pool; `id` begins with the talker."""
    text: str
    """Normalised, with its tags."""
    recording: str
    """Kaldi's recording id; the same as `id` where the file holds this utterance alone."""
    path: str
    channel: int
    start: float
    end: float

    def read(self) -> Samples:
        """The samples (N,), at `RATE`."""
        audio = _recording(*fingerprint(Path(self.path)))
        span = Span(to_samples(self.start, audio.rate), to_samples(self.end, audio.rate))
        return resample(audio.read(span)[self.channel], audio.rate, RATE)


@lru_cache(maxsize=256)
def _recording(path: str, size: int, modified: int) -> Recording:
    return Recording.open([Path(path)])


def resample(samples: Samples, old: float, new: float) -> Samples:
    """Resample (N,) samples."""
    if old == new:
        return samples
    import soxr

    return soxr.resample(np.ascontiguousarray(samples), old, new)


def utterances_key(utterances: Sequence[Utterance]) -> str:
    """Changes whenever the list or any of its audio does."""
    return digest(utterances, [fingerprint(Path(path)) for path in sorted({u.path for u in utterances})])


def save_utterances(path: Path, utterances: Iterable[Utterance]) -> None:
    write_text(path, "".join(json.dumps(vars(u)) + "\n" for u in utterances))


def load_utterances(path: Path) -> list[Utterance]:
    return [Utterance(**json.loads(line)) for line in read_text(path).splitlines()]
