"""Candidate delays between channels, from GCC-PHAT, as BeamformIt finds them (Anguera et al. 2007).

GCC-PHAT is the inverse transform of X_d conj(X_ref) / |X_d X_ref|, and its peaks are the candidates.
A positive lag means that a channel hears the sound later than the one it is compared with.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from steps_py.dsp.fft import scaled_rfft

_SPACING = 5  # the least distance between two candidates, in samples
_NO_PEAK = -1, 1e-4  # the lag and height that stand for digital silence
_BATCH = 2**18  # samples transformed at a time, to stay in the cache


class Candidates(NamedTuple):
    """Lags in samples and their peak heights, both (..., N), best first."""

    lags: NDArray[np.int16]
    heights: NDArray[np.float32]


def power_of_two(n: int) -> int:
    """The smallest that is at least `n`."""
    return 1 << (n - 1).bit_length()


@lru_cache(maxsize=4)
def _hamming(size: int) -> NDArray[np.float32]:
    return np.hamming(size).astype(np.float32)


def _phases(excerpts: NDArray[np.float32], padded: NDArray[np.float32]) -> NDArray[np.complex64]:
    """Spectra of unit magnitude; a zero bin stays zero. `padded` is a zeroed buffer of the FFT's size."""
    np.multiply(excerpts, _hamming(excerpts.shape[-1]), out=padded[..., : excerpts.shape[-1]])
    spectra = scaled_rfft(padded)
    scale = np.abs(spectra)
    scale += np.float32(1e-30)
    spectra *= np.reciprocal(scale, out=scale)
    return spectra


def gcc_phat(excerpts: NDArray[np.float32], pairs: NDArray[Any], margin: int) -> NDArray[np.float32]:
    """For the channel `pairs` (P, 2) of `excerpts` (T, D, L): (T, P, lags -margin - 1 to margin - 2)."""
    T, D, length = excerpts.shape
    size = 2 * power_of_two(length)
    steps, rows = max(1, _BATCH // (D * size)), max(4, _BATCH // size)
    padded = np.zeros((steps, D, size), np.float32)
    out = np.empty((T, len(pairs), 2 * margin), np.float32)
    for t in range(0, T, steps):
        phases = _phases(excerpts[t : t + steps], padded[: T - t])
        for p in range(0, len(pairs), rows):
            some = pairs[p : p + rows]
            cross = np.empty((len(phases), len(some), phases.shape[2]), np.complex64)
            conjugates = {other: phases[:, other].conj() for other in set(some[:, 1])}
            for row, (channel, other) in enumerate(some):
                np.multiply(phases[:, channel], conjugates[other], out=cross[:, row])
            circular = np.fft.irfft(cross, size)
            out[t : t + steps, p : p + rows, : margin + 1] = circular[..., -margin - 1 :]
            out[t : t + steps, p : p + rows, margin + 1 :] = circular[..., : margin - 1]
    return out


def peaks(correlations: NDArray[np.float32], count: int) -> Candidates:
    """The `count` highest well-spaced maxima of each row from `gcc_phat`. The best fills any gap."""
    rows = correlations.reshape(-1, correlations.shape[-1])
    inner, margin = rows[:, 1:-1], rows.shape[1] // 2
    # Subtracting 4 from all but the local maxima rules those out, several times faster than np.where.
    maxima = inner - np.float32(4) * ((inner <= rows[:, :-2]) | (inner <= rows[:, 2:]))
    lags = np.full((len(rows), count), _NO_PEAK[0], np.int16)
    heights = np.full((len(rows), count), _NO_PEAK[1], np.float32)
    row = np.arange(len(rows))
    for k in range(count):
        best = maxima.argmax(axis=1)
        height = maxima[row, best]
        found = height > -2
        lags[:, k], heights[:, k] = lags[:, 0], heights[:, 0]
        lags[found, k], heights[found, k] = best[found] - margin, height[found]
        near = np.clip(best[:, None] + np.arange(1 - _SPACING, _SPACING), 0, maxima.shape[1] - 1)
        maxima[row[:, None], near] = -4
    shape = (*correlations.shape[:-1], count)
    return Candidates(lags.reshape(shape), heights.reshape(shape))


def candidates(excerpts: NDArray[np.float32], reference: int, margin: int, count: int) -> Candidates:
    """Each channel of `excerpts` (T, D, L) against `reference`: (T, D, count). The reference has lag 0."""
    T, D, _ = excerpts.shape
    others = np.delete(np.arange(D), reference)
    pairs = np.stack([others, np.full(D - 1, reference)], axis=1)
    lags, heights = np.zeros((T, D, count), np.int16), np.zeros((T, D, count), np.float32)
    lags[:, others], heights[:, others] = peaks(gcc_phat(excerpts, pairs, margin), count)
    heights[:, reference, 0] = 1
    return Candidates(lags, heights)


def likeness(excerpts: NDArray[np.float32], margin: int) -> NDArray[np.float64]:
    """How well each channel of `excerpts` (T, D, L) correlates with all others, summed over excerpts."""
    D = excerpts.shape[1]
    pairs = np.stack(np.triu_indices(D, 1)[::-1], axis=1)
    heights = peaks(gcc_phat(excerpts, pairs, margin), 2).heights.sum(axis=(0, 2), dtype=np.float64)
    return np.bincount(pairs.ravel(), np.repeat(heights, 2), D).astype(np.float64)
