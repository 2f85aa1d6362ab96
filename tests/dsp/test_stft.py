import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from steps_py.core.audio import ArraySource, Span
from steps_py.dsp.stft import Stft

WINDOWS = ["hann", "sqrt_hann", "hamming", "blackman"]


@st.composite
def transforms(draw):
    size = draw(st.integers(4, 600))
    return Stft(size, draw(st.integers(max(1, size // 16), size // 2)), draw(st.sampled_from(WINDOWS)))


@settings(derandomize=True, deadline=None, max_examples=150, database=None)
@given(transforms(), st.integers(1, 3), st.integers(-500, 3000), st.integers(1, 3000))
def test_any_span_comes_back(stft, channels, start, size):
    source = ArraySource(np.random.default_rng(size).standard_normal((channels, 4000), np.float32), 16000)
    span = Span(start, start + size)
    framed = Span(*stft.cover(*span))
    back = stft.inverse(stft.forward(source.read(framed)))
    assert back.dtype == np.float32
    np.testing.assert_allclose(back[:, span.within(framed)], source.read(span), atol=2e-5)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(transforms(), st.integers(-500, 3000), st.integers(1, 3000))
def test_cover_takes_exactly_the_frames_that_touch(stft, start, size):
    touching = [t for t in range(-1200, 6100) if start - stft.size < t * stft.hop < start + size]
    assert stft.cover(start, start + size) == (touching[0] * stft.hop, touching[-1] * stft.hop + stft.size)


def test_a_long_signal_matches_the_plain_form_in_double():
    stft, x = Stft(512, 128), np.random.default_rng(0).standard_normal((2, 80000))
    window = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(512) / 512)
    plain = np.array([np.fft.rfft(x[:, t : t + 512] * window) for t in range(0, 80000 - 511, 128)])
    Y = stft.forward(x)
    np.testing.assert_allclose(Y, plain.T, atol=1e-10)
    np.testing.assert_allclose(stft.inverse(Y)[:, 512:-512], x[:, 512:-512], atol=1e-12)


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 48000])
def test_frames_keep_their_duration_at_any_rate(rate):
    stft = Stft.from_ms(32, 8, rate)
    assert (stft.size / rate, stft.hop / rate) == pytest.approx((0.032, 0.008), rel=0.03)


def test_a_tensor_gives_a_tensor():
    stft, x = Stft(64, 16), np.random.default_rng(0).standard_normal((2, 640), np.float32)
    Y = stft.forward(torch.from_numpy(x))
    assert torch.equal(Y, torch.from_numpy(stft.forward(x)))
    torch.testing.assert_close(stft.inverse(Y)[:, 64:-64], torch.from_numpy(x)[:, 64:-64])
