"""Weighted prediction error dereverberation (Nakatani et al. 2010), fast and sound in single precision.

In each band, with p_t the stack of the frames y_(t - delay) to y_(t - delay - taps + 1), it repeats

    x_t = y_t - G p_t,    G = P R^-1,    R = sum_t p_t p_t^H / |x_t|^2,    P = sum_t y_t p_t^H / |x_t|^2,

starting from x = y. Nearly all the work is R, the weighted covariance of the past. It is made of real matrix
products that are small enough for the cache, on views that never spell out the (taps * D, T) matrix of that
past. To get such views, frame t = j * L + l is stored at [l, j]: its past then lies in the rows just above
it.

Single precision cannot hold every such covariance. A nearly empty frame (at the end of a recording, or at the
edge of a fade or a zeroed stretch) weighs up to 1e10 times as much as the others, and a DC offset or a hum
makes all past frames nearly equal. The bands in which either has happened are found, and done again in double
precision.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.dsp.backend import Array, namespace, on_gpu, windows
from steps_py.dsp.channels import distinct, originals

Spectra = NDArray[Any]

FRAMES_PER_WEIGHT = 6  # with fewer frames for each filter weight, the filter fits the speech itself
_COLUMNS = 192  # frames in one matrix product, for the smallest filters
_BATCH = 2**16  # values of Y that a CPU takes at a time
_GPU_BATCH = 2**28  # values of the weighted past that a GPU takes at a time
_POWER_FLOOR = 1e-10  # relative to the band's loudest frame
_NULL = 1e-12  # a direction this much weaker than the strongest is a dead or duplicated channel
# A band is redone in double precision if its filter's relative error may pass the first of these, or if the
# filter leaves less of its energy than the second: the output is then a small difference of large numbers.
_MOST_ROUNDING, _LEAST_LEFT = 0.1, 0.1


def usable_taps(frames: int, channels: int, taps: int) -> int:
    """As many of `taps` as this number of frames can determine."""
    return min(taps, frames // (FRAMES_PER_WEIGHT * channels))


def live_frames(Y: Array) -> int:
    """The number of frames that are not digital silence, judged from a few bands."""
    xp = namespace(Y)
    return int(xp.sum(xp.any(Y[:: max(1, len(Y) // 8)] != 0, axis=(0, 1))))


def guarded(Y: Spectra, taps: int, solve: Callable[[Spectra, int], Spectra]) -> Spectra:
    """Run another engine in double precision, and without dead or duplicated channels.

    `solve` takes the spectra and the usable taps. Such channels would make its equations singular.
    """
    taps = usable_taps(live_frames(Y), Y.shape[1], taps)
    X = Y.copy()
    if taps < 1:
        return X
    used = distinct(Y)
    X[:, used] = solve(Y[:, used].astype(np.complex128), taps)
    return X[:, originals(Y)] * Y.any(axis=1, keepdims=True)


def wpe(Y: Array, taps: int = 10, delay: int = 3, iterations: int = 3, *, stride: int = 1) -> Array:
    """Remove from each frame of Y (F, D, T) what the `taps` frames from `delay` back predict of it.

    Precision follows the input. Silent frames stay silent, and a short signal gets only its `usable_taps`.
    The filter is estimated from every `stride`-th frame.
    """
    if delay < 1:
        raise ValueError("a delay under 1 would predict each frame from itself")
    xp = namespace(Y)
    F, D, T = Y.shape
    taps = usable_taps(live_frames(Y) // stride, D, taps)
    if taps < 1 or iterations < 1:
        return xp.asarray(Y, copy=True)
    X = xp.empty_like(Y)
    batch = max(1, _GPU_BATCH // (2 * taps * D * T) if on_gpu(Y) else _BATCH // (D * T))
    for f in range(0, F, batch):
        X[f : f + batch] = _dereverberated(Y[f : f + batch], taps, delay, iterations, stride)
    return X


def _dereverberated(Y: Array, taps: int, delay: int, iterations: int, stride: int) -> Array:
    """`wpe` on a few bands, of which those that single precision cannot hold are done in double."""
    xp, bands = namespace(Y), _Bands(Y, taps, delay, stride)
    G, residual = 0, bands.present
    inexact = xp.zeros(len(Y), dtype=xp.bool, device=Y.device)
    for _ in range(iterations):
        # Fitting the residual gives the same filter as fitting Y, and mends the last fit's rounding.
        correction, rounding = bands.fit(residual)
        G = G + correction
        residual = bands.present - bands.predict(G)
        if Y.dtype != xp.complex128:
            inexact |= ~(rounding < _MOST_ROUNDING)
            if xp.all(inexact):
                break
    X = bands.spectra(residual)[..., : Y.shape[-1]]
    if Y.dtype != xp.complex128:
        inexact |= _energy(X) < _LEAST_LEFT * _energy(Y)
    if xp.any(inexact):
        exact = _dereverberated(xp.astype(Y[inexact], xp.complex128), taps, delay, iterations, stride)
        X[inexact] = xp.astype(exact, X.dtype)
    return X


def _energy(Y: Array) -> Array:
    """(F,), summed over the channels and frames of Y (F, D, T)."""
    xp = namespace(Y)
    return xp.sum(xp.real(xp.vecdot(Y, Y)), axis=1)


def _as_real(M: Array) -> Array:
    """Complex (..., m, n) as the real (..., 2m, 2n) that acts on real parts stacked over imaginary ones."""
    xp = namespace(M)
    re, im = xp.real(M), xp.imag(M)
    return xp.concat([xp.concat([re, -im], axis=-1), xp.concat([im, re], axis=-1)], axis=-2)


def _whitener(Y: Array) -> Array:
    """(F, D, D), in double. A small array's low bands are so near rank one that single precision fails."""
    xp = namespace(Y)
    sample = xp.astype(Y[..., ::3], xp.complex128)
    values, vectors = xp.linalg.eigh(sample @ xp.conj(sample).mT)
    alive = values > _NULL * values[:, -1:]
    return xp.conj(vectors).mT * (alive / xp.sqrt(xp.where(alive, values, 1.0)))[..., None]


class _Bands:
    """A few bands as real arrays. Frames are (F, L, 2D, J), with real parts over imaginary parts."""

    def __init__(self, Y: Array, taps: int, delay: int, stride: int) -> None:
        xp = namespace(Y)
        F, D, T = Y.shape
        L = stride * (1 if on_gpu(Y) else -(-T // (max(_COLUMNS, 4 * taps * D) * stride)))
        J, lead = -(-T // L), taps + delay - 1
        padded = xp.zeros((F, 2 * D, lead + J * L), dtype=xp.real(Y).dtype, device=Y.device)
        padded[:, :D, lead : lead + T], padded[:, D:, lead : lead + T] = xp.real(Y), xp.imag(Y)
        rows = xp.empty((F, lead + L, 2 * D, J), dtype=padded.dtype, device=Y.device)
        rows[...] = xp.permute_dims(windows(padded, lead + L, L, 2), (0, 3, 1, 2))
        self.xp, self.stride, self.present = xp, stride, rows[:, lead:]
        self.live = xp.astype(xp.any(self.present != 0, axis=2, keepdims=True), rows.dtype)
        # 1 for the frames of Y, and 0 for those that only fill up the last column: (L, 1, J).
        is_given = xp.reshape(xp.arange(J * L, device=Y.device) < T, (J, L))
        self.given = xp.astype(is_given.mT[:, None], rows.dtype)

        whiten = xp.astype(_as_real(_whitener(Y)), rows.dtype)
        white = xp.reshape(whiten, (F, 2, 1, D, 2 * D)) @ rows[:, None, : taps + L - 1]
        white = xp.reshape(white, (F, 2, -1, J))
        turned = xp.empty((F, 2, J, white.shape[2]), dtype=rows.dtype, device=Y.device)
        turned[:, 0], turned[:, 1] = (white[:, 0] - white[:, 1]).mT, (white[:, 0] + white[:, 1]).mT
        # The parts a, b of each frame's past (F, 2, L, taps * D, J), and a - b, a + b transposed.
        self.past = windows(white, taps * D, D, 2).mT
        self.turned = xp.permute_dims(windows(turned, taps * D, D, 3), (0, 1, 3, 2, 4))

    def fit(self, residual: Array) -> tuple[Array, Array]:
        """The filter (F, D, taps * D) that best predicts `residual`, frames weighted by its inverse power.

        Also an estimate (F,) of the filter's relative error, from the rounding of the covariance.
        """
        xp, used = self.xp, slice(None, None, self.stride)
        residual, past, turned = residual[:, used], self.past[:, :, used], self.turned[:, :, used]
        (F, _, L, N, J), D = past.shape, residual.shape[2] // 2
        power = xp.sum(residual * residual, axis=2, keepdims=True)
        peak = xp.max(power, axis=(1, 3), keepdims=True) + xp.finfo(power.dtype).tiny
        weights = self.given[used] / xp.clip(power / peak, min=_POWER_FLOOR)

        # One band at a time on a CPU. The residual is stacked under the past, so one product gives R and P.
        group = F if on_gpu(power) else 1
        weighted = xp.empty((group, L, N + 2 * D, J), dtype=power.dtype, device=power.device)
        sums = xp.empty((F, 2, N + 2 * D, N), dtype=xp.float64, device=power.device)
        for f in (slice(start, start + group) for start in range(0, F, group)):
            xp.multiply(residual[f], weights[f], out=weighted[:, :, N:])
            for part in range(2):
                xp.multiply(past[f, part], weights[f], out=weighted[:, :, :N])
                sums[f, part] = xp.sum(weighted @ turned[f, part], axis=1)

        # a (a - b)' + b (a + b)' has the covariance's real part as its symmetric half, and its imaginary
        # part as the rest: two real products where the complex one takes four.
        both, cross = sums[:, 0, :N] + sums[:, 1, :N], sums[:, 0, N:] - 1j * sums[:, 1, N:]
        R = (0.5 + 0.5j) * both + (0.5 - 0.5j) * both.mT
        P = (0.5 + 0.5j) * (cross[:, :D] + 1j * cross[:, D:])
        loading = xp.finfo(power.dtype).eps * xp.linalg.trace(both) / N + 1e-30
        R = R + loading[:, None, None] * xp.eye(N, dtype=xp.float64, device=power.device)

        # Rounding moves each eigenvalue of R by about `loading`, so the error is loading * trace(R^-1). That
        # trace is estimated as z' R^-1 z, for a z of scattered phases that is zero on dead channels.
        phases = xp.exp(1j * xp.arange(N, dtype=xp.float64, device=power.device) ** 2)
        z = (phases * (xp.linalg.diagonal(both) > 0))[..., None]
        solved = xp.linalg.solve(R.mT, xp.concat([P.mT, z], axis=-1))
        return solved[..., :D].mT, loading * abs(xp.sum(xp.conj(z) * solved[..., D:], axis=(1, 2)))

    def predict(self, G: Array) -> Array:
        xp, N = self.xp, G.shape[-1]
        real = xp.astype(_as_real(G), self.past.dtype)[:, None]
        return real[..., :N] @ self.past[:, 0] + real[..., N:] @ self.past[:, 1]

    def spectra(self, frames: Array) -> Array:
        """Back to complex (F, D, T), with T rounded up."""
        xp, D = self.xp, frames.shape[2] // 2
        frames = frames * self.live
        X = frames[:, :, :D] + 1j * frames[:, :, D:]
        return xp.reshape(xp.permute_dims(X, (0, 2, 3, 1)), (len(X), D, -1))
