"""Our single-precision WPE against nara_wpe in double, on the inputs that single precision cannot hold."""

import numpy as np
import pytest
from nara_wpe.wpe import wpe_v8

from benchmarks.harness import agreement_db, samples
from steps_py import api
from steps_py.core.audio import ArraySource, Span
from steps_py.frontend.steps.gss import Gss
from steps_py.frontend.steps.wpe import Wpe
from tests.sounds import babble

RATE = 4000  # few bands, so that every length can be tried
HOP = Wpe().stft(RATE).hop


def awkward(seed, length, rate=RATE):
    """A random level, and on some seeds a DC offset, a zeroed stretch or a fade."""
    rng = np.random.default_rng(seed)
    x = babble(length / rate, int(rng.integers(1, 5)), rate, seed)
    if rng.random() < 0.4:
        x += rng.choice([0.2, -0.01]) * rng.uniform(0.5, 1, (len(x), 1))
    start = rng.integers(length // 2)
    stop = start + rng.integers(1, length // 4)
    if rng.random() < 0.4:
        x[:, start:stop] = 0
    if rng.random() < 0.3:
        x[:, -length // 8 :] *= np.linspace(1, 0, -(-length // 8)) ** 4
    return x * np.float32(10 ** rng.uniform(-4, 0.5))


def least_squares(Y, taps=10, delay=3, iterations=3):
    """nara_wpe's equations, solved without forming the covariance, which squares their condition number."""
    X = Y.copy()
    for f, y in enumerate(Y):
        past = np.vstack([np.pad(y, ((0, 0), (delay + k, 0)))[:, : y.shape[1]] for k in range(taps)])
        for _ in range(iterations):
            power = np.mean(abs(X[f]) ** 2, axis=0)
            root = np.sqrt(np.maximum(power, 1e-10 * power.max()))
            X[f] = y - np.linalg.lstsq((past / root).T, (y / root).T, rcond=1e-15)[0].T @ past
    return X


def agreement(ours, step, x, rate, *settings):
    """In dB, with nara_wpe on the step's own frames.

    A DC offset together with a nearly empty frame can be too much for double precision too. Where nara_wpe is
    itself not within 33 dB of the solution of its equations, the agreement is with that solution.
    """
    whole = Span(0, x.shape[1])
    Y = step.spectra(ArraySource(x, rate), whole).astype(np.complex128)
    expected = step.waveform(wpe_v8(Y, *settings), whole, rate)
    if agreement_db(ours, expected) <= 30:
        exact = step.waveform(least_squares(Y, *settings), whole, rate)
        expected = exact if agreement_db(expected, exact) < 33 else expected
    return agreement_db(ours, expected)


@pytest.mark.parametrize("extra", range(HOP))
def test_wpe_at_every_length_level_and_offset(extra):
    for seed in range(4 * extra, 4 * extra + 4):
        x = awkward(seed, 500 * HOP + extra)
        ours = api.enhance(x, RATE, "wpe", {"wpe": {"faulty_channels": "keep"}})
        assert agreement(ours, Wpe(), x, RATE) > 30, seed


@pytest.mark.parametrize("extra", [0, 1, 2, 3, 6, 20, 95])
def test_the_wpe_inside_gss(extra):
    step = Gss()
    for seed in range(4 * extra, 4 * extra + 4):
        x = awkward(seed, 300 * step.stft(RATE).hop + extra)
        ours = step.waveform(step.dereverberated(x, RATE), Span(0, x.shape[1]), RATE)
        assert agreement(ours, step, x, RATE, step.wpe_taps, step.wpe_delay, step.wpe_iterations) > 30, seed


def test_tensors_are_redone_in_double_too():
    x = babble((500 * HOP + 2) / RATE, 3, RATE) + np.float32(0.2)
    assert agreement(api.enhance(x, RATE, "wpe", {"device": "torch"}), Wpe(), x, RATE) > 30


@pytest.mark.parametrize(
    ("file", "offset"), [("field/wpe_96002_samples.flac", 0), ("aira/noisy-1source/array.flac", 0.2)]
)
def test_recordings_on_which_single_precision_alone_fails(shared, file, offset):
    x = samples(shared / file)[:, :96002] + np.float32(offset)
    assert agreement(api.enhance(x, 16000, "wpe"), Wpe(), x, 16000) > 30
