"""The speech-to-reverberation modulation energy ratio (Falk, Zheng and Chan 2010), gammatone form.

Both filterbanks are applied as their exact frequency responses, a stretch of audio at a time. That gives each
band's analytic signal from one inverse FFT, and lets the modulation bands be sampled at 2 kHz.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from steps_py.core.audio import ArraySource, Source, Span, to_samples
from steps_py.core.errors import UserError

_BANDS, _LOWEST_HZ, _EAR_Q, _NARROWEST_HZ = 23, 125, 9.26449, 24.7
_MODULATION_BANDS, _SLOWEST_HZ, _Q = 8, 4, 2
_HOP_S, _HOPS_IN_FRAME, _POINTS_IN_HOP = 0.064, 4, 128
_LEAD_IN, _LEAD_OUT = 22, 1  # hops: the slowest filter rings for 1.4 s, and the Hilbert transform looks ahead
_SIZES = (40, 48, 64, 80, 96, 128, 160, 192)  # hops in a transform: few, so that their filters can be kept
_RANGE = 1e-3


def srmr(samples: NDArray[Any], rate: int, *, normalised: bool = False) -> float:
    """A signal's (N,) modulation energy in the four slowest bands over that in the rest. Higher is drier.

    `normalised` is the form of Santos, Senoussaoui and Falk (2014).
    """
    return srmr_of(ArraySource(samples[None], rate), normalised=normalised)


def srmr_of(source: Source, name: str = "samples", *, normalised: bool = False) -> float:
    """The SRMR of the first channel, taken at 16 kHz, or at 8 kHz if its own rate is under 16."""
    rate = 16000 if source.rate >= 16000 else 8000
    fastest = 30 if normalised else 128
    frames = -(-source.length * 1000 // (source.rate * round(1000 * _HOP_S)))
    if frames < _HOPS_IN_FRAME:
        raise UserError(f"{name}: shorter than the {_HOPS_IN_FRAME * _HOP_S:g} s that SRMR needs")
    low, high = 0.0, np.inf
    if normalised:
        high = max(piece.mean(axis=0).max() for piece in _energies(source, frames, rate, fastest))
        low = _RANGE * high
    pieces = _energies(source, frames, rate, fastest)
    energy = np.sum([piece.clip(low, high).sum(axis=2) for piece in pieces], 0)
    if not energy.any():
        raise UserError(f"{name}: silent, so it has no SRMR")
    # Modulation bands count up to the width of the acoustic band in which 90% of the energy is reached.
    bandwidth = _erb(_centres(rate))[np.argmax(energy.sum(axis=1).cumsum() > 0.9 * energy.sum())]
    centres = _modulation_centres(fastest)
    lower_edges = centres - np.tan(np.pi * centres / rate) / _Q * rate / (2 * np.pi)
    return float(energy[:, :4].sum() / energy[:, 4 : np.sum(lower_edges < bandwidth)].sum())


def _energies(source: Source, frames: int, rate: int, fastest: int) -> Iterator[NDArray[np.float64]]:
    """Consecutive pieces of the modulation energy (acoustic band, modulation band, frame).

    As in the SRMR toolbox, frame n ends with hop n, so the first frames begin before the signal does.
    """
    spare = _LEAD_IN + _HOPS_IN_FRAME - 1 + _LEAD_OUT
    hops = next((size for size in _SIZES if size - spare >= frames), _SIZES[-1])
    gammatones, modulations = _responses(rate, fastest, hops)
    window = np.hamming(_HOPS_IN_FRAME * _POINTS_IN_HOP + 1)[:-1].astype(np.float32)
    weights = (window**2).reshape(_HOPS_IN_FRAME, -1).T
    for first in range(0, frames, hops - spare):
        count = min(hops - spare, frames - first)
        start = to_samples((first - _LEAD_IN - _HOPS_IN_FRAME + 1) * _HOP_S, source.rate)
        x = source.read(Span(start, start + to_samples(hops * _HOP_S, source.rate)))[0]
        peak = float(abs(x).max()) or 1.0  # squares of very quiet audio would underflow
        spectrum = scipy.fft.rfft(x / peak)[: gammatones.shape[1]]
        analytic = scipy.fft.ifft(gammatones[:, : len(spectrum)] * spectrum, to_samples(hops * _HOP_S, rate))
        envelopes = scipy.fft.rfft(abs(analytic), overwrite_x=True)[:, None, : modulations.shape[1]]
        bands = scipy.fft.irfft(envelopes * modulations, overwrite_x=True)
        bands[:, :, to_samples((source.length - start) / source.rate / _HOP_S, _POINTS_IN_HOP) :] = 0
        parts = np.square(bands, out=bands).reshape(-1, _POINTS_IN_HOP) @ weights
        parts = parts.reshape(_BANDS, _MODULATION_BANDS, hops, _HOPS_IN_FRAME)[:, :, _LEAD_IN:]
        quarters = np.array([parts[:, :, n : n + count, n] for n in range(_HOPS_IN_FRAME)], np.float64)
        yield peak**2 * quarters.sum(axis=0)


def _erb(hertz: NDArray[np.float64]) -> NDArray[np.float64]:
    """Glasberg and Moore's equivalent rectangular bandwidth."""
    return hertz / _EAR_Q + _NARROWEST_HZ


def _centres(rate: int) -> NDArray[np.float64]:
    """Evenly spaced on the ERB scale, from the lowest up to one step short of half the rate."""
    shift = _EAR_Q * _NARROWEST_HZ
    return np.geomspace(_LOWEST_HZ + shift, rate / 2 + shift, _BANDS, endpoint=False) - shift


def _modulation_centres(fastest: int) -> NDArray[np.float64]:
    return np.geomspace(_SLOWEST_HZ, fastest, _MODULATION_BANDS)


def _gammatone(centre: float, rate: int, delay: Any) -> Any:
    """Slaney's fourth-order gammatone filter at `delay` = 1/z: four zeros over a fourfold pair of poles."""
    radius = np.exp(-1.019 * 2 * np.pi * _erb(np.array(centre)) / rate)
    angle = 2 * np.pi * centre / rate
    a, b = (1 - radius * np.cos(angle) * delay) ** 2, (radius * np.sin(angle) * delay) ** 2
    return (a * a - 6 * a * b + b * b) / ((a + b) ** 2) ** 2


@lru_cache(maxsize=len(_SIZES))
def _responses(rate: int, fastest: int, hops: int) -> tuple[NDArray[np.complex64], NDArray[np.complex64]]:
    """The acoustic and the modulation filters, on the bins of a transform that is `hops` long."""
    hertz = scipy.fft.rfftfreq(to_samples(hops * _HOP_S, rate), 1 / rate)
    delay = np.exp(-2j * np.pi * hertz / rate)
    gammatones = np.empty((_BANDS, len(hertz)), np.complex64)
    for band, centre in enumerate(_centres(rate)):
        at_centre = _gammatone(centre, rate, np.exp(-2j * np.pi * centre / rate))
        gammatones[band] = _gammatone(centre, rate, delay) / abs(at_centre)
    gammatones[:, [0, -1]] /= 2  # the analytic signal doubles every other bin
    # Second-order band-pass filters by the bilinear transform.
    s = 1j * np.tan(np.pi * hertz[: hops * _POINTS_IN_HOP // 2 + 1] / rate)
    w = np.tan(np.pi * _modulation_centres(fastest) / rate)[:, None]
    return gammatones, (s * w / _Q / (s**2 + s * w / _Q + w**2)).astype(np.complex64)
