"""The cues to whether two cells of a block hold the same talker. None of them needs the array's geometry.

A cell's spatial signature is the weighted sum of z z^H - I / D over its bins, where z is a bin's direction
after whitening. Signatures from long frames hold the whole room response: they tell apart places in one
direction, but change when a head turns. Those from short frames, summed over neighbouring bands, keep little
but the direct sound, which is coarser and lasts. Pitch, timbre and pyannote's opinion are the other cues.
"""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter1d

from steps_py.core.audio import Samples
from steps_py.core.utterances import RATE
from steps_py.dsp.beamform import TINY, power
from steps_py.dsp.cacgmm import spatial_signatures
from steps_py.dsp.stft import Stft
from steps_py.segments.diariser.grid import CELL, Floats
from steps_py.segments.diariser.segmentation import Segmentation

LONG, SHORT = Stft(2048, 1024), Stft(512, 256)
LONG_EDGES_HZ = (90, 300, 500, 750, 1050, 1450, 2000, 2700, 3600, 5000, 7000)
SHORT_EDGES_HZ = (250, 2500, 7500)
POOLED_BANDS = 8
"""The short frames' bands that are summed for the direct sound: 250 Hz."""
PITCHES_HZ = np.geomspace(65, 400, 64)
_HARMONICS = slice(50 * LONG.size // RATE, 1300 * LONG.size // RATE)


class Cues(NamedTuple):
    pairs: Floats
    """(cues, cells, cells)"""
    singles: Floats
    """(cues, cells)"""


def centred_spectra(stft: Stft, samples: Samples) -> NDArray[np.complex64]:
    """(F, D, T) of samples (D, T * hop), with each frame centred on its hop."""
    margin = (stft.size - stft.hop) // 2
    return stft.forward(np.pad(samples, ((0, 0), (margin, margin))))


def signal_to_noise(level: Floats) -> Floats:
    """Each bin's power (F, T) over its band's noise floor. Digital silence is no part of that floor."""
    sounding = level[:, level.any(axis=0)]
    if not sounding.size:
        return level
    quiet, loud = np.quantile(sounding, [0.15, 0.95], axis=1, keepdims=True).astype(np.float32)
    return level / (quiet + 1e-4 * loud + 1e-8 * loud.max() + TINY)


def onset_weights(snr: Floats, earlier: Floats, strictness: float) -> Floats:
    """Near 1 for bins well above the noise, and above what sounded `earlier` and is still reverberating."""
    return np.multiply(snr / (snr + 15), snr / (snr + strictness * earlier + TINY))


def delayed(x: Floats, frames: int) -> Floats:
    return np.pad(x, ((0, 0), (frames, 0)))[:, :-frames]


def _bands(stft: Stft, edges_hz: Sequence[int]) -> list[slice]:
    return [slice(low * stft.size // RATE, high * stft.size // RATE) for low, high in pairwise(edges_hz)]


def _per_cell(x: Floats, cells: int) -> Floats:
    """Sum the last axis over each cell's frames."""
    frames = x.shape[-1] // cells
    return (x.reshape(-1, frames) @ np.ones(frames, np.float32)).reshape(*x.shape[:-1], cells)


def cosines(vectors: Floats) -> Floats:
    """(n, n) between the vectors (..., n)."""
    flat = vectors.reshape(-1, vectors.shape[-1])
    products = flat.T @ flat
    lengths = np.sqrt(products.diagonal()) + 1e-10
    return products / lengths / lengths[:, None]


def _spatial(
    long: NDArray[np.complex64], long_weights: Floats, short: NDArray[np.complex64], cells: int
) -> Iterator[Floats]:
    for band in _bands(LONG, LONG_EDGES_HZ):
        yield cosines(_per_cell(spatial_signatures(long[band]) * long_weights[band, None], cells))
    snr = signal_to_noise(power(short).mean(axis=1))
    earlier = uniform_filter1d(delayed(snr, 2) + delayed(snr, 3) + delayed(snr, 5), 3, axis=0) / 3
    for band in _bands(SHORT, SHORT_EDGES_HZ):
        directions = spatial_signatures(short[band])
        for strictness in (1, 12):
            weights = onset_weights(snr[band], earlier[band], strictness)
            signatures = _per_cell(directions * weights[:, None], cells)
            if strictness == 1:
                yield cosines(signatures)
            pooled = signatures.reshape(-1, POOLED_BANDS, *signatures.shape[1:]).sum(axis=1)
            yield cosines(pooled / (np.linalg.norm(pooled, axis=1, keepdims=True) + 1e-10) ** 0.5)


def _unmixed(similarities: Floats) -> Floats:
    """The similarities with their strong components evened out, so that a weak talker shows as well."""
    values, vectors = np.linalg.eigh(similarities)
    return cosines((vectors * (values**2 / (values**2 + 6)) ** 0.5).T)


@cache
def _combs() -> Floats:
    """(pitches, bands of `_HARMONICS`) Positive at a pitch's harmonics, and negative between them."""
    hertz = np.arange(_HARMONICS.start, _HARMONICS.stop) * RATE / LONG.size
    combs = np.cos(2 * np.pi * hertz / PITCHES_HZ[:, None]) * (hertz > PITCHES_HZ[:, None] / 4) / hertz**0.5
    return combs.astype(np.float32)


def pitch_salience(snr: Floats) -> Floats:
    """How well each of `PITCHES_HZ` explains the harmonics of long frames (F, T): (pitches, T)."""
    height = np.log1p(snr[_HARMONICS] / 4)
    ripple = height - uniform_filter1d(height, 41, axis=0)
    return np.maximum(_combs() @ ripple, 0)


def find_cues(groups: Sequence[Samples], segmentation: Segmentation) -> Cues:
    """From groups of channels (D, cells * CELL) of one array. The spatial cues are their mean."""
    cells = groups[0].shape[1] // CELL
    longs = [centred_spectra(LONG, group) for group in groups]
    snr = signal_to_noise(np.mean([power(long).mean(axis=1) for long in longs], axis=0))
    weights = onset_weights(snr, delayed(snr, 1), 2)
    shorts = (centred_spectra(SHORT, group) for group in groups)
    each = [[*_spatial(long, weights, short, cells)] for long, short in zip(longs, shorts, strict=True)]
    spatial = np.mean(each, axis=0)

    bands = _bands(LONG, LONG_EDGES_HZ)
    cell_weights, cell_snr = _per_cell(weights, cells), _per_cell(snr, cells) / 2
    salience = _per_cell(pitch_salience(snr), cells)
    edges = np.geomspace(12, 960, 25).astype(int)
    timbre = np.log1p(np.add.reduceat(cell_snr, edges)[:-1] / np.diff(edges)[:, None].astype(np.float32))
    timbre -= timbre.mean(axis=1, keepdims=True)
    pairs = [
        *spatial,
        _unmixed(spatial[: len(bands)].mean(axis=0)),
        _unmixed(spatial[len(bands) :].mean(axis=0)),
        *(cosines(cell_weights[band]) for band in _bands(LONG, (90, 1300, 6000))),
        cosines(salience**2),
        cosines(uniform_filter1d(salience**3, 11, axis=0)),
        cosines(timbre - timbre.mean(axis=0)),
        segmentation.same_talker,
        segmentation.compared,
    ]
    singles = [
        *(2 * cell_weights[band].mean(axis=0) for band in bands),
        *(np.log1p(cell_snr[band]).mean(axis=0) / 2 for band in bands),
        np.log1p(salience.max(axis=0)),
        salience.argmax(axis=0) / len(PITCHES_HZ),
        *segmentation.counts,
        np.full(cells, 1 / len(groups[0])),
    ]
    return Cues(np.stack(pairs).astype(np.float32), np.stack(singles).astype(np.float32))
