"""R-NMF's second stage: the room's envelope in time, H2 (L,), and its removal from the activations.

The reverberant activations are XR = Xs * H2, a convolution along time (Mohanan, Velmurugan and Rao 2018).
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.dsp.backend import Array, namespace
from steps_py.dsp.convolve import RowFilter
from steps_py.dsp.nmf import FLOOR_X, Model, Penalty, fit
from steps_py.dsp.stft import Stft


def exponential_envelope(t60: float, hop_seconds: float, taps: int) -> NDArray[np.float64]:
    """Magnitudes that fall from 1 by 60 dB in `t60` seconds."""
    return np.maximum(10 ** (-3 * hop_seconds / t60 * np.arange(taps)), FLOOR_X)


def direct_path(response: NDArray[Any]) -> int:
    """The first sample of an impulse response that reaches half of its peak."""
    return int(np.argmax(abs(response) >= abs(response).max() / 2))


def response_spectrogram(response: NDArray[Any], stft: Stft, taps: int) -> NDArray[np.float64]:
    """(F, taps) magnitudes, with the first frame centred on the direct path."""
    padded = np.pad(response.astype(np.float64), (stft.size // 2, stft.size + taps * stft.hop))
    start = direct_path(response)
    return abs(stft.forward(padded[None, start : start + stft.size + (taps - 1) * stft.hop])[:, 0])


def measured_envelope(response: NDArray[Any], stft: Stft, taps: int) -> NDArray[np.float64]:
    """The mean over bands of a response's spectrogram, after each band is scaled to a maximum of 1."""
    H = np.maximum(response_spectrogram(response, stft, taps), FLOOR_X * abs(response).max())
    return (H / H.max(axis=1, keepdims=True)).mean(axis=0)


def deconvolve(XR: Array, H2: Array, iterations: int, start: Array | None = None) -> Array:
    """Lower the sum of (XR - Xs * H2)^2 over non-negative Xs (R, T), from `start` or else from XR."""
    xp, room = namespace(XR), RowFilter(H2[None])
    Xs, target = XR if start is None else start, room.correlate(XR)
    for _ in range(iterations):
        Xs = xp.clip(Xs * (target / room.correlate(room.convolve(Xs))), min=FLOOR_X)
    return Xs


def couple(
    V: Array, model: Model, Xs: Array, H2: Array, penalty: Penalty, rounds: int
) -> tuple[Model, Array]:
    """Lower the divergence plus `penalty.pull` times the second stage's cost, over both sets of activations.

    The bases stay fixed: if they could grow, the activations would escape the penalty by shrinking.
    """
    room = RowFilter(H2[None])
    for _ in range(rounds):
        model = fit(V, model, 1, penalty=replace(penalty, anchor=room.convolve(Xs)), accelerate=False)
        Xs = deconvolve(model.X[: model.speech], H2, 1, Xs)
    return model, Xs
