"""Noise: a steady source, a clattering one, and the background that an empty room has."""

from pathlib import Path

import numpy as np
from scipy import fft

from steps_py.core.audio import Samples
from steps_py.core.errors import UserError
from steps_py.core.utterances import RATE
from steps_py.simulate.acoustics import Listener
from steps_py.simulate.librispeech import read_mono
from steps_py.simulate.measured import MeasuredRoom
from steps_py.simulate.room import Room

BACKGROUND_DB, SENSOR_DB = -28, -45
"""The levels of the room's background and of the microphones' own noise, relative to a talker."""
_LOOP = 2**18
_BACKGROUND_SOURCES = 4


def _unit(samples: Samples) -> Samples:
    return samples / (samples.std() or np.float32(1))


def _rumble(rng: np.random.Generator, length: int, corner: float) -> Samples:
    """Noise that falls by 6 dB an octave above `corner` Hz."""
    size = fft.next_fast_len(length, real=True)
    hertz = fft.rfftfreq(size, 1 / RATE).astype(np.float32)
    shape = hertz / (hertz + 60) / np.hypot(1, hertz / np.float32(corner))
    return _unit(fft.irfft(fft.rfft(rng.standard_normal(size, np.float32)) * shape, size)[:length])


def steady(rng: np.random.Generator, length: int) -> Samples:
    """A fan's rush with a motor's hum."""
    period = int(rng.integers(RATE // 130, RATE // 90))
    cycle = sum(np.sin(2 * np.pi * n * np.arange(period) / period) / n for n in range(1, 5))
    hum = np.resize(np.asarray(cycle, np.float32), length)
    return _unit(_rumble(rng, length, rng.uniform(300, 1500)) + np.float32(0.3) * hum)


def clatter(rng: np.random.Generator, length: int) -> Samples:
    """About one knock a second, each a few ringing modes of a plate, a glass or a pan."""
    times = np.arange(RATE // 4, dtype=np.float32) / RATE
    out = np.zeros(length + len(times), np.float32)
    for start in rng.integers(length, size=length // RATE + 1):
        hertz, decay = rng.uniform((500, 25), (6500, 150), (6, 2)).astype(np.float32).T[..., None]
        ring = (np.sin(2 * np.pi * hertz * times) * np.exp(-decay * times)).sum(axis=0)
        click = rng.standard_normal(len(times), np.float32) * np.exp(-400 * times)
        out[start : start + len(times)] += rng.lognormal(0, 0.6) * (ring + 2 * click)
    return _unit(out[:length])


def recorded(rng: np.random.Generator, length: int, path: Path) -> Samples:
    """A stretch of a recording, which starts again when it ends."""
    samples = read_mono(path)
    if not samples.any():
        raise UserError(f"{path}: holds only silence, so it cannot serve as noise")
    return _unit(np.resize(np.roll(samples, -rng.integers(len(samples))), length))


def background(
    rng: np.random.Generator, room: Room | MeasuredRoom, listener: Listener, length: int
) -> Samples:
    """Diffuse noise and the microphones' own, (microphones, length). It repeats every 16 s."""
    spectra = sum(
        fft.rfft(_rumble(rng, _LOOP, 250)) * fft.rfft(listener.tail(room.spot(rng, [])), _LOOP)
        for _ in range(_BACKGROUND_SOURCES)
    )
    loop = _unit(fft.irfft(spectra)) * np.float32(10 ** (BACKGROUND_DB / 20))
    loop += rng.standard_normal(loop.shape, np.float32) * np.float32(10 ** (SENSOR_DB / 20))
    return np.tile(loop, length // _LOOP + 1)[:, :length]
