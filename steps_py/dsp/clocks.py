"""The offset and drift between two devices' clocks, from what both heard.

Drift turns the phase of the cross-spectrum at a steady rate in each band. The estimate is the drift whose
removal makes the two signals most coherent (Wang and Doclo 2016); one FFT along time tries all of them.
"""

from typing import NamedTuple

import numpy as np

from steps_py.core.audio import Samples
from steps_py.dsp.beamform import TINY, power
from steps_py.dsp.fft import fast_size
from steps_py.dsp.stft import Stft

MAX_DRIFT = 300e-6
MAX_OFFSET_SECONDS = 0.12
_DRIFT_STEP = 0.5e-6
_FRAME_MS = 512
_SPREAD_SECONDS = 0.03
_LOW_HZ, _HIGH_HZ = 100, 3000


class Clock(NamedTuple):
    """Sample n of the reference was heard at the other device's sample `offset + n * (1 + drift)`."""

    offset: float
    drift: float
    evidence: float
    """How far the coherence stands above that of unrelated signals, in standard deviations."""


def estimate_clock(reference: Samples, other: Samples, rate: int) -> Clock:
    """From two signals (N,) that are within `MAX_OFFSET_SECONDS` of each other.

    The offset includes the difference in travel time from the talkers.
    """
    stft = Stft.from_ms(_FRAME_MS, _FRAME_MS / 2, rate)
    if len(reference) < 4 * stft.size:
        return Clock(0.0, 0.0, 0.0)
    bands = np.arange(_LOW_HZ * stft.size // rate, min(stft.bands, _HIGH_HZ * stft.size // rate))
    Y = stft.forward(np.stack([reference, other]))[bands]
    cross = Y[:, 0] * Y[:, 1].conj()
    cross /= abs(cross) + TINY
    turns = fast_size(8 * cross.shape[1])
    turning = np.fft.fft(cross, turns)

    drifts = np.arange(-round(MAX_DRIFT / _DRIFT_STEP), round(MAX_DRIFT / _DRIFT_STEP) + 1) * _DRIFT_STEP
    bins = np.rint(np.outer(bands * (stft.hop / stft.size * turns), drifts)).astype(np.intp)
    coherence = np.take_along_axis(power(turning), bins, axis=1).sum(axis=0)
    best = int(np.argmax(coherence))
    chance = power(cross).sum(axis=1)
    evidence = (coherence[best] - chance.sum()) / (np.linalg.norm(chance) + TINY)

    steady = np.zeros(stft.bands, np.complex64)
    steady[bands] = turning[np.arange(len(bands)), bins[:, best]]
    lags = np.arange(-int(MAX_OFFSET_SECONDS * rate), int(MAX_OFFSET_SECONDS * rate) + 1)
    # In a reverberant room the highest peak is often a stray reflection; the bulk of the energy is steady.
    spread = np.hanning(2 * int(_SPREAD_SECONDS * rate) + 1)
    lag = lags[np.argmax(np.convolve(np.fft.irfft(steady, stft.size)[-lags] ** 2, spread, "same"))]
    return Clock(float(lag - drifts[best] * stft.size / 2), float(drifts[best]), float(evidence))
