"""Spatial covariances, the filters made from them, and applying a filter.

Spectra are (F, D, T), masks (F, K, T), covariances (F, K, D, D) and filters (F, K, D). Covariances and
filters are in double precision: the low bands of a small array are too nearly rank one for single.
"""

from steps_py.dsp.backend import Array, namespace, on_gpu

TINY = 1e-30
"""Keeps divisions finite on digital silence, far below the power of any other signal."""
_CACHE_VALUES = 2**15


def hermitian(A: Array) -> Array:
    return namespace(A).conj(A).mT


def trace(A: Array) -> Array:
    """The real trace of (..., D, D)."""
    xp = namespace(A)
    return xp.sum(xp.real(xp.linalg.diagonal(A)), axis=-1)


def power(Y: Array) -> Array:
    return abs(Y) ** 2


def covariance(Y: Array, masks: Array | None = None) -> Array:
    """The mean of y y^H over frames, (F, D, D); with `masks` (F or 1, K, T), weighted means (F, K, D, D)."""
    xp = namespace(Y)
    F, D, T = Y.shape
    if masks is None:
        Y = xp.astype(Y, xp.complex128, copy=False)
        return Y @ hermitian(Y) / max(T, 1)
    masks = xp.astype(masks, xp.float64)
    masks = xp.broadcast_to(masks / (xp.sum(masks, axis=-1, keepdims=True) + TINY), (F, *masks.shape[1:]))
    K = masks.shape[1]
    C = xp.empty((F, K * 2 * D, 2 * D), dtype=xp.float64, device=Y.device)
    step = F if on_gpu(Y) else max(1, _CACHE_VALUES // max(1, K * D * T))
    for f in range(0, F, step):
        Z = xp.astype(xp.concat([xp.real(Y[f : f + step]), xp.imag(Y[f : f + step])], axis=1), xp.float64)
        C[f : f + step] = xp.reshape(masks[f : f + step, :, None] * Z[:, None], (len(Z), K * 2 * D, T)) @ Z.mT
    C = xp.reshape(C, (F, K, 2 * D, 2 * D))
    return C[..., :D, :D] + C[..., D:, D:] + 1j * (C[..., D:, :D] - C[..., :D, D:])


def load(R: Array, loading: float) -> Array:
    """Add `loading` times the mean of the diagonal to the diagonal. Even zeros then have an inverse."""
    xp, D = namespace(R), R.shape[-1]
    identity = xp.eye(D, dtype=R.dtype, device=R.device)
    return R + (trace(R) * (loading / D) + TINY)[..., None, None] * identity


def _quadratic(W: Array, R: Array) -> Array:
    """w^H R w for each row w of W (..., K, D)."""
    xp = namespace(W)
    return xp.sum(xp.real((xp.conj(W) @ R) * W), axis=-1)


def mvdr(steering: Array, noise: Array) -> Array:
    """Filters (F, K, D) that pass each of `steering` (F, K, D) unchanged, given loaded `noise` (F, D, D)."""
    xp = namespace(noise)
    steering = xp.astype(steering, noise.dtype, copy=False)
    W = steering @ xp.linalg.inv(noise).mT
    return W / (xp.sum(xp.real(xp.conj(steering) * W), axis=-1, keepdims=True) + TINY)


def souden(target: Array, noise: Array) -> Array:
    """Souden's MVDR filters (F, D, D), one for each reference microphone, from two (F, D, D) covariances."""
    ratio = namespace(noise).linalg.solve(noise, target)
    return ratio.mT / (abs(trace(ratio)) + TINY)[..., None, None]


def best_reference(W: Array, target: Array, noise: Array) -> Array:
    """Of the filters (F, K, D), the one (F, 1, D) with the best output SNR over all bands."""
    xp = namespace(W)
    snr = xp.sum(_quadratic(W, target), axis=0) / (xp.sum(_quadratic(W, noise), axis=0) + TINY)
    return xp.take(W, xp.argmax(snr, axis=0, keepdims=True), axis=1)


def normalise(W: Array, noise: Array) -> Array:
    """Blind analytic normalisation of filters (F, K, D): unit gain for a talker in a free field."""
    xp = namespace(W)
    squared = xp.sum(power(W @ noise.mT), axis=-1) / W.shape[-1]
    return W * (xp.sqrt(squared) / (abs(_quadratic(W, noise)) + TINY))[..., None]


def apply(W: Array, Y: Array) -> Array:
    """w^H y for filters (F, K, D) and spectra (F, D, T): (F, K, T), in the precision of the spectra."""
    xp = namespace(Y)
    return xp.astype(xp.conj(W), Y.dtype) @ Y
