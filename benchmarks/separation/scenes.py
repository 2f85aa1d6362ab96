"""A simulated visit to one room, with the parts of its sound that a recording does not give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from steps_py.core.audio import Samples, Span, to_samples
from steps_py.core.utterances import RATE
from steps_py.frontend.step import Turn
from steps_py.simulate import noise
from steps_py.simulate.acoustics import Listener
from steps_py.simulate.conversation import Speech
from steps_py.simulate.room import Points
from steps_py.simulate.session import ARRAY_GAIN, Visit

ARRAY = "array"
EARLY_SECONDS = (0.04, 0.06)
"""Between these times an impulse response turns from early sound into reverberation."""
MOST_WIDENING_SECONDS, MISSED_SHARE = 0.6, 0.2


@dataclass(frozen=True)
class _Early(Listener):
    whole: Listener

    def response(self, source: Points, directivity: float = 0) -> Samples:
        start = self.whole.response(source, directivity)[:, : to_samples(EARLY_SECONDS[1], RATE)]
        return start * np.interp(np.arange(start.shape[1]) / RATE, EARLY_SECONDS, (1, 0)).astype(np.float32)

    def tail(self, source: Points) -> Samples:
        return np.zeros_like(self.response(source))


@dataclass(frozen=True)
class Scene:
    """All sound is (microphones, samples), at the room's reference array."""

    mixture: Samples
    early: list[Samples]
    """Each talker's direct sound and first reflections."""
    noise: Samples
    speeches: list[Speech]

    @classmethod
    def of(cls, visit: Visit, rng: np.random.Generator) -> Scene:
        listener, heard = visit.acoustics[visit.reference], visit.heard[visit.reference]
        noises = noise.background(rng, visit.room, listener, visit.span.size)
        mixture = heard + noises
        listener.add(noises, [sound for sound in visit.sounds if sound.talker is None])
        early = [np.zeros_like(heard) for _ in range(1 + max(speech.talker for speech in visit.speeches))]
        for talker, image in enumerate(early):
            _Early(listener).add(image, [sound for sound in visit.sounds if sound.talker == talker])
        gain = np.float32(ARRAY_GAIN)
        return cls(gain * mixture, [gain * image for image in early], gain * noises, visit.speeches)

    @property
    def turns(self) -> list[Turn]:
        """The true guide. A turn's id is its place in `speeches`, and its speaker's name that in `early`."""
        spans = (Span(speech.start, speech.start + len(speech.samples)) for speech in self.speeches)
        return [Turn(str(n), str(self.speeches[n].talker), {ARRAY: span}) for n, span in enumerate(spans)]


def widened(turns: list[Turn], rng: np.random.Generator) -> Iterator[Turn]:
    for turn in turns:
        before, after = rng.integers(to_samples(MOST_WIDENING_SECONDS, RATE), size=2).tolist()
        yield Turn(turn.id, turn.speaker, {ARRAY: turn.spans[ARRAY].widen(before, after)})


def thinned(turns: list[Turn], rng: np.random.Generator) -> Iterator[Turn]:
    return (turn for turn in turns if rng.uniform() >= MISSED_SHARE)
