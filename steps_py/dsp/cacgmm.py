"""The guided mixture of complex angular central Gaussians (Ito et al. 2016; Boeddeker et al. 2018).

In one band, the direction z = y / |y| of a frame's D channels comes from class k with the density

    p(z | k) ~ 1 / (det(B_k) q_k^D),    where q_k = z^H B_k^-1 z is the "quadratic form".

With the guide a_kt (1 if class k may be active in frame t) and the class weights pi_k, EM alternates

    E-step: mask_kt ~ pi_k a_kt p(z_t | k), scaled to sum to one over k;
    M-step: B_k ~ sum_t mask_kt z_t z_t^H / q_kt,    pi_k = mean_t mask_kt.

For speed, a Hermitian matrix is packed as the sum of its real and imaginary parts: D * D real numbers that
keep its inner products. Each step is then one real matrix product. Each band is whitened in double precision
first, which makes single precision safe for the rest. tests/dsp/test_cacgmm.py has both mixtures plainly.

`activity` (K, T) says which classes may be active in each frame. A frame with none has masks of zero.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import prod

from steps_py.dsp.backend import Array, namespace, on_gpu
from steps_py.dsp.beamform import TINY, covariance, diagonal_loading, power

_CACHE_BYTES = 2**21
_SHARED_BYTES = 2**26
_GPU_BYTES = 2**31

# The adaptive mixture's constants were chosen on simulated parties.
SHARED_BANDS = 192
NOISE_QUANTILE = 0.2
HALF_WEIGHT_SNR = 5.0
NOISE_PRIOR, NOISE_PRIOR_SLOPE = 1.5, 0.15
LEAST_PRIOR = 0.03
STATIC_ITERATIONS = 2
DISTANT_WEIGHT = 0.2
ADAPTIVE_LOADING = 0.02
LEAST_SHARE = 1e-4


def posteriors(Y: Array, activity: Array, iterations: int = 20) -> Array:
    """Masks (F, K, T) for spectra (F, D, T), from a mixture of its own in each band, as in pb_chime5.

    The classes start from `activity` and are held to it while they are fitted, but not in the last E-step.
    """
    xp = namespace(Y)
    F, D, _ = Y.shape
    allowed = xp.astype(activity, xp.float32)
    start, heard = _normalised(allowed), xp.max(allowed, axis=0, keepdims=True)
    masks = xp.empty((F, *allowed.shape), dtype=xp.float32, device=Y.device)
    for bands in _chunks(Y, D):
        outer, lengths = outer_products(Y[bands])
        scatter, counts = (start * lengths) @ outer.mT, xp.sum(start, axis=-1)[:, None]
        for left in reversed(range(iterations)):
            # A class's weight goes into the scale of its precision, which spares a pass over the frames.
            model = _precisions(scatter, 1e-5, xp.complex128) * (_normalised(counts) + 1e-10) ** (-1 / D)
            inverse_forms = (allowed if left else heard) / (model @ outer)
            posterior = _normalised(_densities(inverse_forms, D))
            if left:
                posterior *= inverse_forms
                scatter = posterior @ outer.mT
                counts = xp.sum(scatter * model, axis=-1, keepdims=True)
        masks[bands] = posterior
    return masks


def guide_accuracy(Y: Array, activity: Array) -> float:
    """How well a mixture fitted to the guide (K, T) tells who talks from Y alone: 0 is chance, 1 is perfect.

    It is 0 if no frame has both a talker who is active and one who is not.
    """
    xp = namespace(Y)
    masks = posteriors(Y, activity, iterations=1)
    talking = xp.astype(xp.any(activity, axis=0), xp.float32)
    found, silent = xp.mean(masks, axis=0), xp.astype(~activity, xp.float32) * talking
    by_chance = float(xp.sum(_normalised(xp.sum(found, axis=-1, keepdims=True)) * silent))
    return 1 - float(xp.sum(found * silent)) / by_chance if by_chance else 0.0


def adaptive_posteriors(
    Y: Array,
    activity: Array,
    iterations: int = 5,
    segment: int = 32,
    arrays: Sequence[int] = (),
    start: Array | None = None,
) -> Array:
    """Masks (F, K, T) for spectra (F, D, T), from a mixture that follows the talkers. Noise is last.

    It differs from `posteriors` in four ways:
    - pi_kt changes with each frame: it is the mean of the masks over neighbouring bands, plus `LEAST_PRIOR`.
    - The M-step weighs each bin by snr / (snr + `HALF_WEIGHT_SNR`), and low SNR favours the noise class.
    - After the first iterations, each `segment` frames have their own B_k. Segment s takes the M-step's sum
      from segment r with the weight exp(-|s - r|) + `DISTANT_WEIGHT` / segments.
    - `arrays` gives each device's number of channels. Each has its own B_k and they share the masks, since
      the phase between devices changes with every small movement.

    The masks start in proportion to `activity`, or to `start` (K, T) within it.
    """
    xp = namespace(Y)
    F, D, T = Y.shape
    arrays = arrays or (D,)
    segments = -(-T // segment)
    padded = segments * -(-T // segments)
    allowed = xp.zeros((activity.shape[0], padded), dtype=xp.float32, device=Y.device)
    allowed[:, :T] = xp.astype(activity, xp.float32)
    first = xp.asarray(allowed, copy=True)
    if start is not None:
        first[:, :T] *= start
    masks = xp.zeros((F, *activity.shape), dtype=xp.float32, device=Y.device)
    if not xp.any(activity):
        return masks
    count = -(-F // max(1, min(SHARED_BANDS, _SHARED_BYTES // (4 * T * sum(n * n for n in arrays)))))
    for low, high in pairwise(F * n // count for n in range(count + 1)):
        part = xp.concat([Y[low:high], xp.zeros_like(Y[low:high, :, : padded - T])], axis=-1)
        masks[low:high] = _adapt(part, allowed, first, iterations, segments, arrays)[..., :T]
    return masks


def _adapt(
    Y: Array, allowed: Array, start: Array, iterations: int, segments: int, arrays: Sequence[int]
) -> Array:
    """`adaptive_posteriors` for bands that share their weights, and frames that make whole segments."""
    xp = namespace(Y)
    heard = xp.nonzero(xp.max(allowed, axis=0))[0]
    fits = [_Fit(Y[bands], allowed, start, heard, arrays) for bands in _chunks(Y, max(arrays))]
    index = xp.arange(segments, dtype=xp.float32, device=Y.device)
    nearness = xp.exp(-abs(index - index[:, None])) + DISTANT_WEIGHT / segments
    prior = xp.ones_like(allowed)
    for done in range(iterations):
        pooling = nearness if done >= STATIC_ITERATIONS else nearness[:1, :1]
        prior = sum(fit.iterate(prior, pooling) for fit in fits) / Y.shape[0] + LEAST_PRIOR
    return xp.concat([fit.masks for fit in fits])


class _Fit:
    """The adaptive mixture's state in as many bands as fit in the cache."""

    def __init__(self, Y: Array, allowed: Array, start: Array, heard: Array, arrays: Sequence[int]) -> None:
        xp, self.allowed, self.arrays = namespace(Y), allowed, arrays
        level = xp.astype(xp.sum(power(Y), axis=1, keepdims=True), xp.float32)
        sample = xp.sort(xp.take(level, heard[::4], axis=-1), axis=-1, stable=False)
        floor = sample[..., int(NOISE_QUANTILE * sample.shape[-1]), None]
        snr = level / (floor + 1e-12 * sample[..., -1:] + TINY)
        self.snr_weight = snr / (snr + HALF_WEIGHT_SNR)
        self.noise_prior = NOISE_PRIOR * (2 / (1 + snr)) ** NOISE_PRIOR_SLOPE
        self.masks = self._posterior(start * xp.ones_like(level))
        parts = [outer_products(Y[:, a:b]) for a, b in pairwise(accumulate(arrays, initial=0))]
        self.outers, self.inverse_forms = [outer for outer, _ in parts], [lengths for _, lengths in parts]

    def iterate(self, prior: Array, pooling: Array) -> Array:
        """An M-step and an E-step. `pooling` (S, S) mixes the segments. Returns the masks' sum over bands."""
        weights = self.masks * self.snr_weight
        self.inverse_forms = [
            self.allowed / _refitted_forms(outer, weights * inverse_forms, pooling)
            for outer, inverse_forms in zip(self.outers, self.inverse_forms, strict=True)
        ]
        densities = [
            _densities(inverse_forms, D)
            for inverse_forms, D in zip(self.inverse_forms, self.arrays, strict=True)
        ]
        if len(densities) == 1:
            joint = densities[0]
        else:  # the power stops similar arrays counting twice; the floor stops one ruling a class out
            exponent = len(densities) ** -0.5
            joint = self.allowed * prod((_normalised(d) + LEAST_SHARE) ** exponent for d in densities)
        joint *= prior
        self.masks = self._posterior(joint)
        return namespace(prior).sum(self.masks, axis=0)

    def _posterior(self, joint: Array) -> Array:
        joint[:, -1:] *= self.noise_prior
        return _normalised(joint)


def _refitted_forms(outer: Array, weights: Array, pooling: Array) -> Array:
    """The quadratic forms (F, K, T) under covariances fitted to each segment with `weights` (F, K, T)."""
    xp = namespace(outer)
    (F, K, T), S = weights.shape, pooling.shape[0]

    def segmented(x: Array) -> Array:
        return xp.permute_dims(xp.reshape(x, (F, -1, S, T // S)), (0, 2, 1, 3))

    scatter = segmented(weights) @ segmented(outer).mT
    scatter = xp.reshape(pooling @ xp.reshape(scatter, (F, S, -1)), scatter.shape)
    forms = _precisions(scatter, ADAPTIVE_LOADING, xp.complex64) @ segmented(outer)
    return xp.reshape(xp.permute_dims(forms, (0, 2, 1, 3)), (F, K, T))


def _chunks(Y: Array, D: int) -> list[slice]:
    """Slices of bands, each small enough for the outer products of D channels to stay in the CPU's cache."""
    step = max(1, (_GPU_BYTES if on_gpu(Y) else _CACHE_BYTES) // (4 * D * D * Y.shape[-1]))
    return [slice(f, f + step) for f in range(0, len(Y), step)]


def outer_products(Y: Array) -> tuple[Array, Array]:
    """Packed outer products (F, D * D, T) of the whitened directions, and their former lengths (F, 1, T)."""
    xp = namespace(Y)
    F, D, T = Y.shape
    Y = xp.astype(Y * (xp.sum(power(Y), axis=1, keepdims=True) + TINY) ** -0.5, xp.complex128)
    whitener = xp.linalg.inv(xp.linalg.cholesky(diagonal_loading(covariance(Y), 1e-10)))
    U = xp.astype(whitener @ Y, xp.complex64)
    lengths = xp.sum(power(U), axis=1, keepdims=True) + 1e-12
    scale = lengths**-0.5
    a, b = (xp.real(U) + 1e-6) * scale, xp.imag(U) * scale  # 1e-6 keeps z non-zero in silence
    outer = (a + b)[:, :, None] * a[:, None]
    outer += (b - a)[:, :, None] * b[:, None]
    return xp.reshape(outer, (F, D * D, T)), lengths


def spatial_signatures(Y: Array) -> Array:
    """z z^H - I / D for each bin, packed as (F, D * D, T). Those of diffuse sound average to zero."""
    D = Y.shape[1]
    outer, _ = outer_products(Y)
    outer[:, :: D + 1] -= 1 / D
    return outer


def _precisions(scatter: Array, loading: float, dtype: object) -> Array:
    """The inverses of packed matrices (..., D * D), packed and scaled to a determinant of one.

    Gauss-Jordan elimination on all of them at once: LAPACK spends ten times as long on calls this small.
    """
    xp, D = namespace(scatter), round(scatter.shape[-1] ** 0.5)
    M = xp.empty((D, D, *scatter.shape[:-1]), dtype=scatter.dtype, device=scatter.device)
    M[...] = xp.reshape(xp.moveaxis(scatter, -1, 0), M.shape)
    M *= D / (sum(M[d, d] for d in range(D)) + TINY)
    turned = xp.moveaxis(M, 0, 1)
    B = xp.empty(M.shape, dtype=dtype, device=M.device)
    xp.real(B)[...], xp.imag(B)[...] = M + turned, M - turned
    log_determinant = 0
    for d in range(D):
        pivot = xp.real(B[d, d]) + 2 * loading
        log_determinant = log_determinant + xp.log(pivot)
        column = xp.asarray(B[:, d], copy=True)
        B[:, d] = 0
        B[d, d] = 1
        row = B[d] * (1 / pivot)
        B -= column[:, None] * row
        B[d] = row
    packed = xp.astype((xp.real(B) + xp.imag(B)) * xp.exp(log_determinant / D), xp.float32, copy=False)
    inverses = xp.empty_like(scatter)
    inverses[...] = xp.moveaxis(xp.reshape(packed, (D * D, *scatter.shape[:-1])), 0, -1)
    return inverses


def _densities(inverse_forms: Array, D: int) -> Array:
    """p(z | k) = (1 / q_k)^D for (F, K, T), with det(B_k) = 1, up to a factor that the classes share."""
    xp = namespace(inverse_forms)
    if D > 4:  # higher powers would leave the range of single precision
        inverse_forms = inverse_forms / (xp.max(inverse_forms, axis=1, keepdims=True) + TINY)
        inverse_forms = xp.where(inverse_forms > 1e-20 ** (1 / D), inverse_forms, 0.0)
    result = inverse_forms
    for bit in f"{D:b}"[1:]:
        result = result * result * inverse_forms if bit == "1" else result * result
    return result


def _normalised(x: Array) -> Array:
    """(..., K, T), scaled to sum to one over the classes."""
    return x * (1 / (namespace(x).sum(x, axis=-2, keepdims=True) + TINY))
