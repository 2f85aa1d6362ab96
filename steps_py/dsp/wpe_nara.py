"""nara_wpe's offline and online WPE in double precision, guarded as `dsp.wpe` is."""

from collections.abc import Callable
from typing import Any

import numpy as np
from nara_wpe.wpe import online_wpe_step, wpe_v8
from numpy.typing import NDArray

from steps_py.dsp.channels import distinct, originals
from steps_py.dsp.wpe import live_frames, usable_taps

Spectra = NDArray[Any]
_ONLINE_STATE = 2**17  # values of the inverse covariances that are updated at a time


def _guarded(Y: Spectra, taps: int, solve: Callable[[Spectra, int], Spectra]) -> Spectra:
    """Show the library neither dead nor duplicated channels, which make its equations singular."""
    taps = usable_taps(live_frames(Y), Y.shape[1], taps)
    X = Y.copy()
    if taps < 1:
        return X
    used = distinct(Y)
    X[:, used] = solve(Y[:, used].astype(np.complex128), taps)
    return X[:, originals(Y)] * Y.any(axis=1, keepdims=True)


def offline(Y: Spectra, taps: int = 10, delay: int = 3, iterations: int = 3) -> Spectra:
    """One filter for each band of Y (F, D, T)."""
    return _guarded(Y, taps, lambda Z, usable: wpe_v8(Z, usable, delay, iterations))


def online(Y: Spectra, taps: int = 10, delay: int = 3, forgetting: float = 0.9995) -> Spectra:
    """A filter that starts at zero and is updated after every frame of Y (F, D, T)."""

    def solve(Z: Spectra, usable: int) -> Spectra:
        batch = max(1, _ONLINE_STATE // (usable * Z.shape[1]) ** 2)
        parts = [_recurse(Z[f : f + batch], usable, delay, forgetting) for f in range(0, len(Z), batch)]
        return np.concatenate(parts)

    return _guarded(Y, taps, solve)


def _recurse(Y: Spectra, taps: int, delay: int, forgetting: float) -> Spectra:
    F, D, _ = Y.shape
    frames = np.pad(Y.transpose(2, 0, 1), ((taps + delay - 1, 0), (0, 0), (0, 0)))
    power = np.mean(abs(frames) ** 2, axis=-1)
    inverse = np.tile(np.eye(taps * D, dtype=Y.dtype), (F, 1, 1))
    G = np.zeros((F, taps * D, D), Y.dtype)
    X = np.zeros_like(Y)
    for t in np.flatnonzero(Y.any(axis=(0, 1))):
        recent = slice(t, t + taps + delay)
        # The library's online form counts the frames skipped, one fewer than its offline delay.
        past, level = frames[recent], power[recent].mean(axis=0)
        X[..., t], inverse, G = online_wpe_step(past, level, inverse, G, forgetting, taps, delay - 1)
    return X
