import numpy as np
import pytest
from nara_wpe.wpe import online_wpe_step, wpe_v8

from benchmarks.harness import agreement_db
from steps_py.core.audio import Recording, Span
from steps_py.dsp import wpe as kernel
from steps_py.dsp import wpe_nara
from steps_py.dsp.backend import to_device, to_numpy
from steps_py.dsp.stft import Stft
from steps_py.dsp.wpe import wpe
from steps_py.dsp.wpe_online import online

engines = pytest.mark.parametrize("engine", [wpe, wpe_nara.offline, online])


def reverberant(F=3, D=3, T=900):
    """Spectra with a known dry part, and echoes of the frames 3 and 5 back."""
    rng = np.random.default_rng(0)

    def noise(*shape):
        return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)

    dry, echoes = noise(F, D, T) * np.exp(rng.standard_normal(T)), noise(2, F, D, D) * 0.3 / D**0.5
    Y = dry.copy()
    for t in range(5, T):
        Y[..., t] += (echoes[0] @ Y[..., t - 3, None] + echoes[1] @ Y[..., t - 5, None])[..., 0]
    return Y, dry


def plain_wpe(Y, taps, delay, iterations, stride):
    X = Y.copy()
    for f, y in enumerate(Y):
        past = np.vstack([np.pad(y, ((0, 0), (delay + k, 0)))[:, : y.shape[1]] for k in range(taps)])
        for _ in range(iterations):
            root = np.sqrt(np.mean(abs(X[f]) ** 2, axis=0))
            G = np.linalg.lstsq((past / root).T[::stride], (y / root).T[::stride])[0]
            X[f] = y - G.T @ past
    return X


@pytest.mark.parametrize(
    ("D", "T", "taps", "delay", "iterations", "stride"),
    [
        (4, 1001, 10, 3, 3, 1),
        (1, 300, 5, 1, 1, 1),
        (2, 61, 1, 6, 2, 1),
        (12, 900, 4, 2, 3, 2),
        (3, 777, 6, 3, 2, 3),
    ],
)
@pytest.mark.parametrize(("dtype", "least_db"), [(np.complex64, 70), (np.complex128, 90)])
def test_it_matches_the_plain_form(D, T, taps, delay, iterations, stride, dtype, least_db):
    Y, _ = reverberant(D=D, T=T)
    X = wpe(Y.astype(dtype), taps, delay, iterations, stride=stride)
    assert X.dtype == dtype
    assert agreement_db(X, plain_wpe(Y, taps, delay, iterations, stride)) > least_db


def test_single_precision_matches_nara_wpe_in_double_on_a_real_array(shared):
    recording = Recording.open(sorted(shared.glob("kinect/kinect.CH*.wav")))
    Y = Stft(512, 128, "blackman").forward(recording.read(Span(0, recording.length)))
    expected = wpe_v8(Y.astype(np.complex128))
    assert agreement_db(Y, expected) < 20
    assert agreement_db(wpe(Y), expected) > 80


def nara_online(Y, taps, delay, forgetting):
    """That library, a frame at a time. Its delay counts the frames skipped, which is one fewer than ours."""
    F, D, _ = Y.shape
    frames = np.pad(Y.transpose(2, 0, 1), ((taps + delay - 1, 0), (0, 0), (0, 0)))
    state = np.tile(np.eye(taps * D, dtype=complex), (F, 1, 1)), np.zeros((F, taps * D, D), complex)
    X = np.zeros_like(Y)
    for t in np.flatnonzero(Y.any(axis=(0, 1))):
        recent = frames[t : t + taps + delay]
        power = np.mean(abs(recent) ** 2, axis=(0, 2))
        X[..., t], *state = online_wpe_step(recent, power, *state, forgetting, taps, delay - 1)
    return X


@pytest.mark.parametrize(
    ("D", "taps", "delay", "forgetting"), [(4, 10, 3, 0.9995), (1, 5, 1, 0.998), (2, 2, 6, 1)]
)
def test_online_wpe_matches_nara_wpes(D, taps, delay, forgetting):
    Y, _ = reverberant(D=D)
    Y[..., 400:430] = 0
    assert agreement_db(online(Y, taps, delay, forgetting), nara_online(Y, taps, delay, forgetting)) > 140


def test_online_wpe_stays_bounded_on_minutes_of_a_pure_hum():
    Y = np.exp(0.3j * np.arange(16000) + 1j * np.arange(4)[:, None])[None] * [[1], [0.9], [0.8], [0.7]]
    assert abs(online(Y, forgetting=0.998)).max() < 1.01


@pytest.mark.parametrize("as_on_gpu", [False, True])
def test_tensors_give_what_arrays_do(monkeypatch, as_on_gpu):
    Y = reverberant()[0].astype(np.complex64)
    expected = wpe(Y, stride=2)
    monkeypatch.setattr(kernel, "on_gpu", lambda _: as_on_gpu)
    assert agreement_db(to_numpy(wpe(to_device(Y, "torch"), stride=2)), expected) > 80


@engines
def test_the_echoes_are_removed(engine):
    Y, dry = reverberant()
    assert agreement_db(engine(Y, 3, 3)[..., 450:], dry[..., 450:]) > agreement_db(Y, dry) + 8


@engines
def test_silence_stays_silent(engine):
    Y = reverberant()[0].astype(np.complex64)
    assert not engine(np.zeros_like(Y)).any()
    expected = engine(Y, 3)
    Y[..., 800:850] = 0
    X = engine(Y, 3)
    assert not X[..., 800:850].any()
    assert np.isfinite(X).all()
    if engine is online:  # the offline forms give silent frames the largest weight, as nara_wpe does
        assert agreement_db(X[..., :800], expected[..., :800]) > 25


@engines
@pytest.mark.parametrize("factor", [0, 1])
def test_a_dead_or_duplicated_channel_changes_little(engine, factor):
    Y = reverberant()[0].astype(np.complex64)
    X = engine(np.concatenate([Y, factor * Y[:, :1]], axis=1), 3)
    assert agreement_db(X[:, :3], engine(Y, 3)) > 25
    np.testing.assert_allclose(X[:, 3], factor * X[:, 0], atol=1e-3)


@pytest.mark.parametrize("scale", [1e-9, 32768])
def test_the_level_does_not_matter(scale):
    Y = reverberant()[0].astype(np.complex64)
    assert agreement_db(wpe(Y * scale) / scale, wpe(Y)) > 80


def test_the_input_is_left_alone_even_when_too_short_to_filter():
    Y = reverberant(T=10)[0]
    X = wpe(Y)
    assert np.array_equal(X, Y)
    assert not np.shares_memory(X, Y)
