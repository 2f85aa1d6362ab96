"""Non-negative matrix factorisation under the KL divergence: the one core of every NMF method.

Magnitudes V (F, T) are modelled as `H * (Ws Xs) + Wn Xn`, where `*` convolves each band along time.
Without `H` that is plain NMF; with one tap it is R-NMF's frequency envelope; with more it is C-NMF.
Each factor is multiplied by the ratio of the two parts of the cost's gradient (Lee and Seung 2001). For the
plain model M = W X, that is X *= W^T (V / M) / W^T 1 and W *= (V / M) X^T / 1 X^T.
Arrays are NumPy's or torch's. V is positive with a mean near 1, as `normalise` leaves it.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.dsp.backend import Array, namespace
from steps_py.dsp.convolve import RowFilter, lagged_products

# Floors keep denormals out, and let a factor that has fallen come back.
FLOOR_V, FLOOR_X, FLOOR_W = 1e-5, 1e-6, 1e-9
_MOMENTUM_X, _MOMENTUM_W, _STEP_LIMITS = 0.75, 0.875, (0.7, 1.5)
_BATCH_FRAMES = 1200  # in smaller batches the momentum amplifies the noise of the basis updates
_BATCH_FRAMES_PER_BASIS = 6


@dataclass(frozen=True)
class Model:
    W: Array
    """(F, R) bases, those of speech first."""
    X: Array
    """(R, T) activations."""
    speech: int
    """How many of the bases are speech."""
    H: Array | None = None
    """(F, L) the room's response, which acts on the speech alone."""

    @cached_property
    def room(self) -> RowFilter:
        assert self.H is not None
        return RowFilter(self.H)

    def dry_speech(self) -> Array:
        return self.W[:, : self.speech] @ self.X[: self.speech]

    def speech_alone(self) -> Model:
        return replace(self, W=self.W[:, : self.speech], X=self.X[: self.speech])

    def rescaled(self) -> Model:
        """The same model with its scales fixed: each basis sums to 1, and the room keeps the speech's sum."""
        xp, k = namespace(self.W), self.speech
        W, X = unit_sum(self.W), self.X * xp.sum(self.W, axis=0)[:, None]
        if self.H is None:
            return Model(W, X, k)
        spectrum = W[:, :k] @ xp.sum(X[:k], axis=1)
        gain = (spectrum @ xp.sum(self.H, axis=1)) / xp.sum(spectrum)
        X[:k] *= gain
        return Model(W, X, k, self.H / gain)

    def total(self) -> Array:
        if self.H is None:
            return self.W @ self.X
        M = self.room.convolve(self.dry_speech())
        if self.speech < self.W.shape[1]:
            M += self.W[:, self.speech :] @ self.X[self.speech :]
        return M


@dataclass(frozen=True)
class Penalty:
    """What is added to the divergence."""

    speech: float = 0.0
    """Times the sum of the model's speech part, so that noise bases explain whatever they can."""
    pull: float = 0.0
    """Times the squared distance of the speech activations from `anchor`."""
    anchor: Array | None = None


def normalise(magnitudes: NDArray[Any]) -> tuple[NDArray[Any], float]:
    """Scale to a mean of 1 and apply the floor, in place. Also returns the scale that was divided out."""
    scale = float(magnitudes.mean(dtype=np.float64))
    if scale > np.finfo(magnitudes.dtype).tiny:
        magnitudes /= scale
    return np.maximum(magnitudes, FLOOR_V, out=magnitudes), scale


def divergence(V: Array, M: Array) -> float:
    """The generalised KL divergence of the model M from V: the sum of V log(V / M) - V + M."""
    xp = namespace(V)
    return float(xp.sum(V * xp.log(V / M) - V + M, dtype=xp.float64))


def unit_sum(W: Array) -> Array:
    return W / namespace(W).sum(W, axis=0)


def sample_bases(V: Array, count: int, seed: int) -> Array:
    """Bases to start from: frames of V, louder ones more often, blurred with the mean spectrum."""
    xp, rng = namespace(V), np.random.default_rng(seed)
    loudness = xp.cumulative_sum(xp.sum(V, axis=0, dtype=xp.float64) ** 0.5)
    marks = xp.asarray((np.arange(count) + rng.random(count)) / count, device=V.device) * loudness[-1]
    frames = xp.take(V, xp.searchsorted(loudness, marks), axis=1)
    jitter = xp.asarray(rng.uniform(0.03, 0.33, frames.shape), dtype=V.dtype, device=V.device)
    return unit_sum(unit_sum(frames) + jitter * unit_sum(xp.mean(V, axis=1, keepdims=True)))


def start(V: Array, W: Array, speech: int, H: Array | None = None) -> Model:
    """A model in which all bases, each summing to 1, share each frame equally."""
    xp, R = namespace(V), W.shape[1]
    return Model(W, xp.tile(xp.sum(V, axis=0, keepdims=True) / R, (R, 1)), speech, H)


def learn_bases(V: Array, count: int, iterations: int, seed: int = 0, *, accelerate: bool = True) -> Array:
    """(F, count) bases that each sum to 1."""
    model = start(V, sample_bases(V, count, seed), count)
    return unit_sum(fit(V, model, iterations, learn_speech=True, accelerate=accelerate).W)


def fit(
    V: Array,
    model: Model,
    iterations: int,
    *,
    learn_speech: bool = False,
    learn_room: bool = False,
    penalty: Penalty = Penalty(),
    accelerate: bool = True,
) -> Model:
    """Update the activations, and the speech bases and the room where asked. Noise bases stay as they are.

    Plain updates lower the cost at every step. Accelerated ones reach the same cost in far fewer passes, with
    no such promise: they start each step from a point extrapolated in the log domain, and update the bases
    after each of a few interleaved batches of frames.
    """
    xp, k, T = namespace(V), model.speech, V.shape[1]
    batches = 1
    if accelerate and (model.H is None or model.H.shape[1] == 1):
        batches = max(1, T // max(_BATCH_FRAMES, _BATCH_FRAMES_PER_BASIS * k))

    def split(A: Array) -> list[Array]:
        return [xp.concat([A[:, b::batches]]) for b in range(batches)]  # contiguous copies

    Vs, Xs = split(V) if batches > 1 else [V], split(model.X)
    anchors = [None] * batches if penalty.anchor is None else split(penalty.anchor)
    W, H = xp.asarray(model.W, copy=True), model.H
    activations = [_Momentum(X, FLOOR_X, _MOMENTUM_X if accelerate else 0) for X in Xs]
    bases = _Momentum(W[:, :k], FLOOR_W, _MOMENTUM_W if accelerate else 0)
    use = [xp.sum(X[:k], axis=1) for X in Xs]
    for _ in range(iterations):
        for b, (part, X) in enumerate(zip(Vs, Xs, strict=True)):
            activations[b].look_ahead()
            bases.look_ahead()
            now = Model(W, X, k, H)
            activations[b].step(_activation_ratio(part, now, replace(penalty, anchor=anchors[b])))
            if learn_speech:
                ratio = _basis_ratio(part, now) / (1 + penalty.speech)
                if batches > 1:  # damp the step of a basis that this batch hardly uses
                    use[b] = xp.sum(X[:k], axis=1)
                    ratio = 1 + (ratio - 1) * xp.clip(batches * use[b] / sum(use), max=1)
                bases.step(ratio)
            if learn_room:
                H = xp.clip(H * _room_ratio(part, now) / (1 + penalty.speech), min=FLOOR_W)
    X = xp.empty_like(model.X)
    for b in range(batches):
        X[:, b::batches] = Xs[b]
    return Model(W, X, k, H)


class _Momentum:
    """Multiplicative steps on one factor, in place, with Nesterov's extrapolation of its logarithm."""

    def __init__(self, factor: Array, floor: float, weight: float) -> None:
        self.factor, self.floor, self.weight = factor, floor, weight
        self.velocity: Array | None = None

    def look_ahead(self) -> None:
        if self.velocity is not None:
            self.factor *= self.velocity

    def step(self, ratio: Array) -> None:
        xp = namespace(ratio)
        self.factor *= ratio
        xp.clip(self.factor, self.floor, None, out=self.factor)
        if self.weight:
            if self.velocity is not None:
                ratio *= self.velocity
            self.velocity = xp.clip(ratio, *_STEP_LIMITS, out=ratio)
            self.velocity **= self.weight


def _quotient(V: Array, model: Model) -> Array:
    M = model.total()
    return namespace(V).divide(V, M, out=M)


def _inside(model: Model) -> Array:
    """(L, T): 1 where the tap l carries frame t to a frame that is still observed."""
    assert model.H is not None
    xp, T, device = namespace(model.X), model.X.shape[1], model.X.device
    lags = xp.arange(model.H.shape[1], device=device)
    return xp.astype(lags[:, None] + xp.arange(T, device=device) < T, model.X.dtype)


def _activation_ratio(V: Array, model: Model, penalty: Penalty) -> Array:
    xp, Q, W, k = namespace(V), _quotient(V, model), model.W, model.speech
    sums = xp.sum(W, axis=0)[:, None]
    if model.H is None:
        ratio, mass = W.T @ Q, sums[:k]
    else:
        ratio = xp.concat([W[:, :k].T @ model.room.correlate(Q), W[:, k:].T @ Q])
        mass = (W[:, :k].T @ model.H) @ _inside(model)
    ratio[k:] /= sums[k:]
    mass = mass * (1 + penalty.speech)
    if penalty.anchor is None:
        ratio[:k] /= mass
        return ratio
    # The majoriser is least at the root of 2 pull x^2 + slope x - X ratio, here in forms that cancel nothing.
    X, slope = model.X[:k], mass - 2 * penalty.pull * penalty.anchor
    spread = xp.abs(slope) + xp.sqrt(slope**2 + 8 * penalty.pull * X * ratio[:k])
    ratio[:k] = xp.where(slope > 0, 2 * ratio[:k] / spread, spread / (4 * penalty.pull * X))
    return ratio


def _basis_ratio(V: Array, model: Model) -> Array:
    Q, X = _quotient(V, model), model.X[: model.speech]
    if model.H is None:
        return (Q @ X.T) / namespace(V).sum(X, axis=1)
    return (model.room.correlate(Q) @ X.T) / (model.H @ (_inside(model) @ X.T))


def _room_ratio(V: Array, model: Model) -> Array:
    k, inside = model.speech, _inside(model)
    mass = model.W[:, :k] @ (model.X[:k] @ inside.T)
    products = lagged_products(_quotient(V, model), model.dry_speech(), inside.shape[0])
    return products / namespace(V).clip(mass, min=FLOOR_W * FLOOR_X)
