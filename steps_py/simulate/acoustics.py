"""Impulse responses: image sources for the early part, and a diffuse field for the tail."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyroomacoustics
from numpy.typing import NDArray
from scipy import fft, signal

from steps_py.core.audio import Samples
from steps_py.core.utterances import RATE
from steps_py.simulate.room import Points, Room

SOUND_SPEED = 343.0
DECAY = np.log(1e6)
"""Energy falls as exp(-DECAY * t / T60)."""
HANDOVER = (0.025, 0.040)
"""Between these times the tail takes over from the image sources."""
IMAGE_ORDER = 6
WAVES = 32


class Sound(NamedTuple):
    start: int
    position: Points
    samples: Samples
    directivity: float = 0
    talker: int | None = None
    """None for noise."""


def _directions(count: int) -> Points:
    """Unit vectors spread evenly over the sphere, on a Fibonacci spiral."""
    height = 1 - (2 * np.arange(count) + 1) / count
    angle = np.arange(count) * np.pi * (3 - np.sqrt(5))
    radius = np.sqrt(1 - height**2)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), height], axis=1)


class Listener(ABC):
    """How one array hears its room."""

    @abstractmethod
    def response(self, source: Points, directivity: float = 0) -> Samples:
        """(microphones, length), with the direct path raised by `directivity` dB."""

    @abstractmethod
    def tail(self, source: Points) -> Samples:
        """The late, diffuse part of `response`."""

    def add(self, out: Samples, sounds: Iterable[Sound]) -> None:
        """Add what the microphones hear of the sounds to `out`, (microphones, N)."""
        for start, position, samples, directivity, _ in sounds:
            heard = signal.oaconvolve(samples[None], self.response(position, directivity), axes=1)
            stretch = out[:, start : start + heard.shape[1]]
            stretch += heard[:, : stretch.shape[1]]


class Acoustics(Listener):
    """An array in a simulated room. A source 1 m away has a direct path of gain 1.

    The tail is a sum of plane waves of noise, each leaving the source in one direction and reaching the
    array from another. So it has a diffuse field's coherence between microphones, and changes with the
    source's position as a real tail does: slowly at low frequencies, within centimetres at high ones.
    """

    def __init__(self, rng: np.random.Generator, room: Room, microphones: Points) -> None:
        self.room, self.microphones = room, microphones
        self.length = fft.next_fast_len(int(room.t60 * RATE), real=True)
        self._wavenumbers = (2 * np.pi * fft.rfftfreq(self.length, 1 / RATE) / SOUND_SPEED).astype(np.float32)
        arriving = _directions(WAVES)
        self._leaving = rng.permutation(arriving)
        noise = fft.rfft(rng.standard_normal((WAVES, self.length), np.float32) / np.float32(np.sqrt(WAVES)))
        self._field = noise * self._phases((microphones - microphones.mean(0)) @ arriving.T)

        times = np.arange(self.length) / RATE
        handover = np.interp(times, HANDOVER, (0, np.pi / 2))
        density = 4 * np.pi * SOUND_SPEED / room.size.prod()  # image sources' energy for each second
        envelope = np.sqrt(density / RATE * np.exp(-DECAY * times / room.t60))
        self._tail_gain = (envelope * np.sin(handover)).astype(np.float32)
        self._early_gain = np.cos(handover[times < HANDOVER[1]]).astype(np.float32)

    def _phases(self, metres: NDArray[np.float64]) -> NDArray[np.complex64]:
        angles = metres.astype(np.float32)[..., None] * self._wavenumbers
        phases = np.empty(angles.shape, np.complex64)
        phases.real, phases.imag = np.cos(angles), np.sin(angles)
        return phases

    def tail(self, source: Points) -> Samples:
        spectra = (self._field * self._phases(self._leaving @ source)).sum(axis=1)
        return fft.irfft(spectra, self.length) * self._tail_gain

    def _images(self, source: Points, order: int) -> list[Samples]:
        size = self.room.size
        free_path = 2 * size.prod() / (size @ np.roll(size, 1))
        absorption = 1 - np.exp(-DECAY * free_path / SOUND_SPEED / self.room.t60)  # Eyring's formula
        pyroomacoustics.constants.set("num_threads", 1)  # the sums' rounding must not depend on the machine
        pyroomacoustics.constants.set("rir_hpf_enable", False)
        material = pyroomacoustics.Material(float(absorption))
        box = pyroomacoustics.ShoeBox(size, RATE, materials=material, max_order=order)
        box.add_microphone_array(self.microphones.T).add_source(source).compute_rir()
        return [response for (response,) in box.rir]

    def response(self, source: Points, directivity: float = 0) -> Samples:
        response = self.tail(source)
        for row, early in zip(response, self._images(source, IMAGE_ORDER), strict=True):
            count = min(len(early), len(self._early_gain))
            row[:count] += early[:count] * self._early_gain[:count]
        if directivity:
            for row, direct in zip(response, self._images(source, 0), strict=True):
                row[: len(direct)] += (10 ** (directivity / 20) - 1) * direct
        return response
