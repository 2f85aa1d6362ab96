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


def diagonal_loading(R: Array, loading: float) -> Array:
    """R + loading * trace(R) / D * I, for matrices (..., D, D). Even one of zeros then has an inverse."""
    xp, D = namespace(R), R.shape[-1]
    identity = xp.eye(D, dtype=R.dtype, device=R.device)
    return R + (trace(R) * (loading / D) + TINY)[..., None, None] * identity


def _quadratic(W: Array, R: Array) -> Array:
    """w^H R w for each row w of W (..., K, D)."""
    xp = namespace(W)
    return xp.sum(xp.real((xp.conj(W) @ R) * W), axis=-1)


def mvdr(steering: Array, noise: Array) -> Array:
    """MVDR filters (F, K, D) for steering vectors d (F, K, D) and a noise covariance N (F, D, D).

    w = N^-1 d / (d^H N^-1 d) has the least output power of all filters with w^H d = 1 (Capon 1969).
    """
    xp = namespace(noise)
    steering = xp.astype(steering, noise.dtype, copy=False)
    W = steering @ xp.linalg.inv(noise).mT
    return W / (xp.sum(xp.real(xp.conj(steering) * W), axis=-1, keepdims=True) + TINY)


def mvdr_souden(target_covariance: Array, noise_covariance: Array) -> Array:
    """MVDR filters (F, D, D) from the covariances S and N (F, D, D), with no steering vector.

    Row r is w = N^-1 S e_r / trace(N^-1 S), which gives the target as reference microphone r hears it
    (Souden, Benesty and Affes 2010).
    """
    ratio = namespace(noise_covariance).linalg.solve(noise_covariance, target_covariance)
    return ratio.mT / (abs(trace(ratio)) + TINY)[..., None, None]


def best_reference_microphone(W: Array, target: Array, noise: Array) -> Array:
    """Choose among filters (F, K, D) the one (F, 1, D) of highest sum_f w^H S w / sum_f w^H N w."""
    xp = namespace(W)
    snr = xp.sum(_quadratic(W, target), axis=0) / (xp.sum(_quadratic(W, noise), axis=0) + TINY)
    return xp.take(W, xp.argmax(snr, axis=0, keepdims=True), axis=1)


def blind_analytic_normalisation(W: Array, noise: Array) -> Array:
    """Scale filters (F, K, D) to unit gain for a talker in a free field (Warsitz and Haeb-Umbach 2007).

    Each w is multiplied by sqrt(w^H N N w / D) / (w^H N w), for the noise covariance N (F, D, D).
    """
    xp = namespace(W)
    squared = xp.sum(power(W @ noise.mT), axis=-1) / W.shape[-1]
    return W * (xp.sqrt(squared) / (abs(_quadratic(W, noise)) + TINY))[..., None]


def apply_filters(W: Array, Y: Array) -> Array:
    """w^H y for filters (F, K, D) and spectra (F, D, T): (F, K, T), in the precision of the spectra."""
    xp = namespace(Y)
    return xp.astype(xp.conj(W), Y.dtype) @ Y
