"""Cepstral distance, as defined for the REVERB challenge (Kinoshita et al. 2013)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from steps_py.core.audio import ArraySource, Source, Span, to_samples
from steps_py.core.errors import UserError

_FRAME_S, _HOP_S, _ORDER, _RANGE, _LIMIT_DB = 0.025, 0.010, 24, 1e-5, 10
_FRAMES_AT_A_TIME = 2000


def cepstral_distance(reference: NDArray[Any], test: NDArray[Any], rate: int) -> float:
    """The mean distance in dB between two aligned signals (N,), over the length of the shorter.

    A frame's is 10 / ln 10 * sqrt(d_0^2 + 2 sum_k d_k^2), for the differences d_k of the two cepstra.
    """
    return float(frame_distances(ArraySource(reference[None], rate), ArraySource(test[None], rate)).mean())


def frame_distances(
    reference: Source, test: Source, names: tuple[str, str] = ("reference", "test")
) -> NDArray[np.float64]:
    """The distance in dB for each frame of the first channels. Neither level matters; no lag is sought."""
    if reference.rate != test.rate:
        raise UserError(f"{names[1]}: sampled at {test.rate} Hz, but {names[0]} at {reference.rate} Hz")
    length = min(reference.length, test.length)
    if length < to_samples(_FRAME_S, test.rate):
        short = names[test.length == length]
        raise UserError(f"{short}: shorter than the {_FRAME_S * 1000:g} ms that cepstral distance needs")
    floors = _floor(reference, length, names[0]), _floor(test, length, names[1])

    def differences() -> Iterator[NDArray[np.float64]]:  # made twice, so that no spectra are kept
        for a, b in zip(_magnitudes(reference, length), _magnitudes(test, length), strict=True):
            log_ratio = np.log(np.maximum(a, floors[0]) / np.maximum(b, floors[1]))
            yield scipy.fft.irfft(log_ratio)[:, : _ORDER + 1]

    sums, counts = zip(*((piece.sum(axis=0), len(piece)) for piece in differences()), strict=True)
    mean, weights = sum(sums) / sum(counts), np.array([1] + [2] * _ORDER)
    squares = np.concatenate([(piece - mean) ** 2 @ weights for piece in differences()])
    return np.minimum(10 / np.log(10) * np.sqrt(squares), _LIMIT_DB)


def _magnitudes(source: Source, length: int) -> Iterator[NDArray[np.float64]]:
    size, hop = to_samples(_FRAME_S, source.rate), to_samples(_HOP_S, source.rate)
    window = np.hanning(size + 2)[1:-1]
    for start in range(0, length - size + 1, _FRAMES_AT_A_TIME * hop):
        x = source.read(Span(start, min(length, start + (_FRAMES_AT_A_TIME - 1) * hop + size)))[0]
        frames = np.lib.stride_tricks.sliding_window_view(x, size)[::hop]
        yield abs(scipy.fft.rfft(frames * window, 1 << (size - 1).bit_length()))


def _floor(source: Source, length: int, name: str) -> float:
    floor = _RANGE * max(piece.max() for piece in _magnitudes(source, length))
    if floor == 0:
        raise UserError(f"{name}: silent, so it has no cepstral distance")
    return floor
