"""Online WPE: recursive least squares, which updates the filter after every frame.

In each band, with p_t the row of past frames as in `dsp.wpe`, and r_t their power:

    x_t = y_t - p_t G,    then    R = forgetting * R + p_t^H p_t / r_t,    G += R^-1 p_t^H x_t / r_t.

Many frames go through this at once, with the same result. For their pasts P, the Cholesky factor of
P R^-1 P^H + diag(r) takes out of each frame's error what the filter would have learnt from the frames before.
R itself is kept, and not its inverse as is usual, since a hum or a DC offset makes the inverse diverge.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import blas

from steps_py.dsp.wpe import Spectra, guarded

_FRAMES_AT_ONCE = 48
_POWER_FLOOR = 1e-30
_LOADING = 1e-12  # of the trace of R


def online(Y: Spectra, taps: int = 10, delay: int = 3, forgetting: float = 0.9995) -> Spectra:
    """A filter for each band of Y (F, D, T) that starts at zero. Silent frames leave it as it is."""

    def solve(Z: Spectra, usable: int) -> Spectra:
        X, live = np.zeros_like(Z), np.flatnonzero(Z.any(axis=(0, 1)))
        for f, band in enumerate(Z):
            X[f][:, live] = _recurse(band, live, usable, delay, forgetting).T
        return X

    return guarded(Y, taps, solve)


def _recurse(y: Spectra, live: Spectra, taps: int, delay: int, forgetting: float) -> Spectra:
    """The output (frames, D) for the `live` frames of one band (D, T). Here a frame is a row."""
    D = len(y)
    padded = np.pad(y.T, ((taps + delay - 1, 0), (0, 0)))
    recent = sliding_window_view(padded, taps + delay, axis=0)
    power = sliding_window_view(np.mean(abs(padded) ** 2, axis=1), taps + delay).mean(axis=1) + _POWER_FLOOR
    identity = np.eye(taps * D, dtype=y.dtype)
    R, G, outputs = identity, np.zeros((taps * D, D), y.dtype), []
    for frames in np.split(live, range(_FRAMES_AT_ONCE, len(live), _FRAMES_AT_ONCE)):
        past = recent[frames, :, :taps].reshape(len(frames), -1)
        faded = forgetting ** np.arange(1, len(frames) + 1)  # a later frame weighs as a weaker one would
        powers = power[frames] * faded
        root = np.linalg.cholesky(R + _LOADING * R.trace() * identity)
        white = _solve(root, past.conj().T)
        factor = np.linalg.cholesky(white.conj().T @ white + np.diag(powers))
        errors = _solve(factor, recent[frames, :, -1] - past @ G)
        outputs.append(errors * factor.diagonal()[:, None])
        G += _solve(root, white @ _solve(factor, errors, adjoint=True), adjoint=True)
        R = faded[-1] * (R + (past.conj().T / powers) @ past)
    return np.concatenate(outputs)


def _solve(lower: Spectra, right: Spectra, adjoint: bool = False) -> Spectra:
    """The inverse of a lower triangular matrix, or of its adjoint, times `right`."""
    return blas.ztrsm(1, lower, right, lower=True, trans_a=2 * adjoint)
