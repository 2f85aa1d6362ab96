"""A talker's place, as spatial covariances that can be compared between blocks."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from steps_py.dsp.beamform import TINY, covariance, diagonal_loading, hermitian, power, trace
from steps_py.segments.diariser.cues import delayed, onset_weights, signal_to_noise
from steps_py.segments.diariser.grid import Floats

_FINE_EDGES = (10, 40, 96, 200, 336)
"""Bands of a 96 ms frame that are kept singly: 100 Hz to 3.5 kHz. They hold the whole room response."""
_POOLED = 24
"""All bands are also summed in groups of 250 Hz, which leaves mostly the direct sound."""
_PARTS = [*pairwise(_FINE_EDGES), (337, 346), (346, 366)]
PLACE_PARTS, FINE_PARTS = len(_PARTS), len(_FINE_EDGES) - 1


def place_covariances(Y: NDArray[np.complex64], masks: Floats) -> Floats:
    """(bands, K + 1, D, D) for spectra (F, D, T) and masks (F, K, T). The last is that of all bins.

    Each Hermitian matrix is packed as the sum of its real and imaginary parts.
    """
    level = power(Y).mean(axis=1)
    snr = signal_to_noise(level)
    weights = masks * onset_weights(snr, delayed(snr, 2), 3)[:, None]
    weights = np.concatenate([weights, np.ones_like(weights[:, :1])], axis=1)
    sums = covariance(Y / np.sqrt(level + TINY)[:, None], weights) * weights.mean(axis=-1)[..., None, None]
    pooled = sums[: len(sums) // _POOLED * _POOLED].reshape(-1, _POOLED, *sums.shape[1:]).mean(axis=1)
    kept = np.concatenate([sums[: _FINE_EDGES[-1]], pooled])
    return (kept.real + kept.imag).astype(np.float32)


def _unpacked(packed: Floats) -> NDArray[np.complex128]:
    return ((0.5 + 0.5j) * packed + (0.5 - 0.5j) * packed.mT).astype(np.complex128)


def find_whitener(overall: Floats) -> NDArray[np.complex128]:
    """(bands, 1, D, D) from the packed covariances (bands, D, D) of the whole recording.

    It takes out what all places share, such as the like phase of close microphones at low frequencies.
    """
    factor = np.linalg.cholesky(diagonal_loading(_unpacked(overall), 1e-4))
    return np.linalg.inv(factor).astype(np.complex128)[:, None]


def signatures(covariances: Floats, whitener: NDArray[np.complex128]) -> list[Floats]:
    """For each part of the spectrum, a unit vector for each talker: (K, values)."""
    white = whitener @ _unpacked(covariances[:, :-1]) @ hermitian(whitener)
    D, weight = white.shape[-1], trace(white)[..., None, None]
    centred = (white - weight * np.eye(D) / D) / np.sqrt(weight + TINY)
    packed = (centred.real + centred.imag).astype(np.float32).swapaxes(0, 1)
    parts = [packed[:, low:high].reshape(len(packed), -1) for low, high in _PARTS]
    return [part / (np.linalg.norm(part, axis=1, keepdims=True) + 1e-10) for part in parts]
