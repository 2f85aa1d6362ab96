from dataclasses import replace

import numpy as np
import pytest

from steps_py.dsp import nmf
from steps_py.dsp.backend import to_device, to_numpy
from steps_py.dsp.convolve import RowFilter, lagged_products, moving_average


def plain_convolve(H, X):
    return np.array(
        [
            np.convolve(h, x)[: len(x)]
            for h, x in zip(np.broadcast_to(H, (len(X), H.shape[1])), X, strict=True)
        ]
    )


def synthetic(taps=0, bands=40, frames=150, speech=4, noise=2):
    rng = np.random.default_rng(1)
    W = nmf.unit_sum(rng.gamma(0.4, size=(bands, speech + noise)) + 1e-4)
    X = rng.gamma(0.3, 20, (speech + noise, frames)) + 1e-2
    H = rng.uniform(0.3, 2, (bands, taps)) * 0.6 ** np.arange(taps) if taps else None
    truth = nmf.Model(W, X, speech, H)
    return truth, truth.total()


def guess(truth, V):
    W = np.hstack([nmf.sample_bases(V, truth.speech, 0), truth.W[:, truth.speech :]])
    return nmf.start(V, W, truth.speech, None if truth.H is None else np.ones_like(truth.H))


@pytest.mark.parametrize(
    ("filters", "taps", "frames"), [(1, 1, 9), (1, 4, 12), (3, 4, 13), (3, 7, 2), (1, 5, 1)]
)
def test_convolution_matches_the_plain_form(filters, taps, frames):
    rng = np.random.default_rng(0)
    H, (X, Z) = rng.random((filters, taps)), rng.random((2, 3, frames))
    np.testing.assert_allclose(RowFilter(H).convolve(X), plain_convolve(H, X))
    np.testing.assert_allclose(RowFilter(H).correlate(X), plain_convolve(H, X[:, ::-1])[:, ::-1])
    assert (lagged_products(Z, X, taps) * H).sum() == pytest.approx((Z * plain_convolve(H, X)).sum())


def test_moving_average_is_centred():
    np.testing.assert_allclose(moving_average(np.array([[3.0, 0, 0, 6, 0]]), 1), [[2, 1, 2, 2, 2]])


def test_a_plain_iteration_is_lee_and_seungs():
    truth, V = synthetic(noise=0)
    model = guess(truth, V)
    W, X = model.W, model.X
    X = X * (W.T @ (V / (W @ X))) / W.sum(0)[:, None]
    W = W * ((V / (W @ X)) @ X.T) / X.sum(1)
    result = nmf.fit(V, model, 1, learn_speech=True, accelerate=False)
    np.testing.assert_allclose(result.X, X)
    np.testing.assert_allclose(result.W, W)


@pytest.mark.parametrize("taps", [0, 1, 5])
@pytest.mark.parametrize("learn_speech", [False, True])
@pytest.mark.parametrize(("tax", "pull"), [(0, 0), (0.3, 0), (0.1, 0.5)])
def test_every_plain_update_lowers_the_cost(taps, learn_speech, tax, pull):
    truth, V = synthetic(taps)
    V = V * np.random.default_rng(2).gamma(5, 0.2, V.shape)
    model, anchor = guess(truth, V), truth.X[:4]
    penalty = nmf.Penalty(tax, pull, anchor if pull else None)
    costs = []
    for _ in range(25):
        extra = tax * model.speech_alone().total().sum() + pull * ((model.X[:4] - anchor) ** 2).sum()
        costs.append(nmf.divergence(V, model.total()) + extra)
        model = nmf.fit(
            V, model, 1, learn_speech=learn_speech, learn_room=taps > 0, penalty=penalty, accelerate=False
        )
    assert (np.diff(costs) < 0).all()
    np.testing.assert_array_equal(model.W[:, 4:], truth.W[:, 4:])


def test_recovers_known_bases():
    truth, V = synthetic(speech=5, noise=0, frames=400)
    W = nmf.learn_bases(V, 5, 300)
    assert np.corrcoef(truth.W.T, W.T)[:5, 5:].max(axis=1).min() > 0.995


@pytest.mark.parametrize("taps", [1, 3])
def test_recovers_a_known_room_and_activations(taps):
    truth, V = synthetic(taps, frames=400)
    model = nmf.start(V, truth.W, 4, np.ones_like(truth.H) * 0.3 ** np.arange(taps))
    found, truth = nmf.fit(V, model, 400, learn_room=True).rescaled(), truth.rescaled()
    assert np.median(abs(found.H / truth.H - 1)) < 0.1
    assert np.corrcoef(found.X.ravel(), truth.X.ravel())[0, 1] > 0.99
    np.testing.assert_allclose(truth.total(), V)


@pytest.mark.parametrize("frames", [300, 2500])  # one batch, and two
def test_acceleration_beats_twice_the_plain_iterations(frames):
    _, V = synthetic(speech=12, noise=0, frames=frames)
    V, _ = nmf.normalise(V.astype(np.float32))
    model = nmf.start(V, nmf.sample_bases(V, 12, 0), 12)
    before = model.X.copy()
    fast, plain = (nmf.fit(V, model, n, learn_speech=True, accelerate=n == 30) for n in (30, 60))
    assert nmf.divergence(V, fast.total()) < nmf.divergence(V, plain.total())
    assert fast.X.dtype == fast.W.dtype == np.float32
    np.testing.assert_array_equal(model.X, before)


def test_batches_keep_a_sound_that_only_one_of_them_hears():
    _, V = synthetic(speech=3, noise=0, frames=3700)
    V[:, 100] = 1e-3
    V[7, 100] = 300
    V, _ = nmf.normalise(V)
    W = np.hstack([nmf.sample_bases(V, 3, 0), nmf.unit_sum(V[:, 100:101] + 0.1)])
    M = nmf.fit(V, nmf.start(V, W, 4), 60, learn_speech=True).total()
    assert M[7, 100] == pytest.approx(V[7, 100], rel=0.1)


@pytest.mark.parametrize(("taps", "frames"), [(0, 2500), (1, 100), (4, 100)])
def test_torch_gives_the_same(taps, frames):
    truth, V = synthetic(taps, frames=frames)
    model = guess(truth, V)
    moved = replace(
        model, **{n: to_device(a, "torch") for n, a in vars(model).items() if isinstance(a, np.ndarray)}
    )
    ours = nmf.fit(V, model, 8, learn_speech=True, learn_room=taps > 0)
    theirs = nmf.fit(to_device(V, "torch"), moved, 8, learn_speech=True, learn_room=taps > 0)
    np.testing.assert_allclose(to_numpy(theirs.total()), ours.total(), rtol=1e-6)
