"""A device's own clock: it starts early, runs fast or slow, and loses frames."""

from dataclasses import dataclass

import numpy as np

from steps_py.core.audio import Samples, Span, to_samples
from steps_py.core.utterances import RATE, resample

FRAME = 256
"""Audio is lost in runs of 1 to 8 frames of this many samples."""


@dataclass(frozen=True)
class DeviceClock:
    lead: int
    """The samples that it records before the session's time 0."""
    speed: float = 1.0
    drops: tuple[Span, ...] = ()
    """What it loses, counted in the samples that it would otherwise have."""

    @classmethod
    def draw(
        cls, rng: np.random.Generator, seconds: float, offset: float, ppm: float = 0, drops: float = 0
    ) -> DeviceClock:
        """`drops` is the mean number in a minute."""
        lead, speed = to_samples(rng.uniform(0, offset), RATE), 1 + rng.uniform(-ppm, ppm) * 1e-6
        slot = 8 * FRAME
        slots = np.unique(rng.integers(int(seconds * RATE) // slot, size=rng.poisson(drops * seconds / 60)))
        lost = (Span(n * slot, n * slot + FRAME * int(rng.integers(1, 9))) for n in slots.tolist())
        return cls(lead, speed, tuple(lost))

    def time(self, seconds: float) -> float:
        """Where a moment of the session lies in the device's file."""
        sample = round((seconds * RATE + self.lead) * self.speed)
        return (sample - sum(drop.clip(Span(0, sample)).size for drop in self.drops)) / RATE

    def record(self, samples: Samples) -> Samples:
        """The device's file, from one channel (N,) of the sound that begins `lead` samples before time 0."""
        samples = resample(samples, RATE, RATE * self.speed)
        pieces = np.split(samples, [edge for drop in self.drops for edge in drop])
        return np.concatenate(pieces[::2])
