"""An MVDR beamformer that is steered anew at each step of a delay track.

A step is a run of frames; `counts` (S,) holds the length of each. Steering vectors are (F, S, D).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.dsp import beamform
from steps_py.dsp.beamform import TINY
from steps_py.dsp.channels import distinct

Complex = NDArray[Any]
_FAINT = 0.01  # a channel with this share of the median channel's power in a band counts as dead there
_BATCH = 2**16  # values of Y taken at a time, to stay in the cache


def steering_vectors(delays: NDArray[Any], frequencies: NDArray[Any]) -> Complex:
    """exp(-2 pi i f delay), for `delays` (S, D) in samples and `frequencies` (F,) in cycles a sample."""
    values, index = np.unique(delays, return_inverse=True)
    return np.exp(-2j * np.pi * frequencies[:, None] * values).astype(np.complex64)[:, index]


def noise_covariance(Y: Complex, silence: NDArray[np.bool_], speech_share: float = 0) -> Complex:
    """(F, D, D) with a trace of 1, from the frames in `silence` (T,).

    The part `speech_share` comes from all frames instead, each scaled to the same power so that the loud
    ones, which hold the talker, do not dominate. That adds the reverberation and the other talkers.
    """

    def unit(R: Complex) -> Complex:
        return R / (beamform.trace(R) + TINY)[:, None, None]

    noise = unit(beamform.covariance(Y[..., silence]))
    if not speech_share:
        return noise
    levelled = Y * (1 / np.sqrt(beamform.power(Y).sum(axis=1, keepdims=True) + np.float32(TINY)))
    return (1 - speech_share) * noise + speech_share * unit(beamform.covariance(levelled))


def apply(W: Complex, Y: Complex, counts: NDArray[Any]) -> Complex:
    """Filter each frame of Y (F, D, T) with its step's row of W (F, S, D): (F, 1, T)."""
    frames = np.repeat(W.conj().mT.astype(Y.dtype, order="C"), counts, axis=2)
    frames *= Y
    return frames.sum(axis=1, keepdims=True)


def refine(prior: Complex, Y: Complex, X: Complex, counts: NDArray[Any], smoothing: NDArray[Any]) -> Complex:
    """Steering vectors from how each channel correlates with the output X (F, 1, T) around each step.

    They take in what whole-sample delays lack: fractions, microphone gains and early reflections.
    `smoothing` (S, S) pools steps. Length and overall phase are the `prior`'s, which also fills any silence.
    """
    sums = np.add.reduceat(Y * X.conj(), np.cumsum(counts) - counts, axis=2)
    sums *= 1 / (abs(sums).max(axis=(1, 2), keepdims=True) + np.float32(TINY))
    pooled = (sums.real.copy() @ smoothing + 1j * (sums.imag.copy() @ smoothing)).astype(np.complex128)
    before = prior.mT
    overlap = np.sum(pooled.conj() * before, axis=1, keepdims=True)
    lengths = [beamform.power(vectors).sum(axis=1, keepdims=True) for vectors in (before, pooled)]
    scale = np.sqrt(lengths[0] / (lengths[1] + TINY)) / (abs(overlap) + TINY)
    return np.where(abs(overlap) > 1e-12, pooled * (overlap * scale), before).mT


def mvdr(
    Y: Complex,
    steering: Complex,
    counts: NDArray[Any],
    silence: NDArray[np.bool_],
    *,
    loading: float,
    speech_share: float = 0,
    refinements: int = 0,
    memory: float = 2,
) -> Complex:
    """Y (F, D, T) to (F, 1, T). Refinement looks `memory` steps each way, as a time constant."""
    F, D, T = Y.shape
    distance = abs(np.subtract.outer(*[np.arange(len(counts))] * 2)) / memory
    smoothing = np.where(distance < 20, np.exp(-distance), 0).astype(np.float32)
    X, usable, batch = np.empty((F, 1, T), Y.dtype), distinct(Y), max(1, _BATCH // (D * T))
    for bands in (slice(f, f + batch) for f in range(0, F, batch)):
        # A dead channel has no noise, so it would be given all the weight.
        level = np.vecdot(Y[bands], Y[bands]).real
        alive = usable & (level > _FAINT * np.median(level, axis=1, keepdims=True))
        part, prior = Y[bands] * alive[..., None].astype(np.float32), steering[bands] * alive[:, None]
        noise = beamform.diagonal_loading(noise_covariance(part, silence, speech_share), loading)
        X[bands] = apply(beamform.mvdr(prior, noise), part, counts)
        for _ in range(refinements):
            refined = refine(prior, part, X[bands], counts, smoothing)
            X[bands] = apply(beamform.mvdr(refined, noise), part, counts)
    return X
