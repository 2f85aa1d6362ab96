"""Audio that breaks other tools, through every step at its defaults."""

import numpy as np
import pytest
from scipy.signal import fftconvolve

from steps_py import api
from steps_py.frontend.registry import BUILT_IN

RATE = 16000
each_step = pytest.mark.parametrize("step", list(BUILT_IN))


def room(seconds=3.0, channels=4, rate=RATE):
    """Bursts of a buzz from one place, with an echo tail and some noise."""
    rng, time = np.random.default_rng(0), np.arange(round(seconds * rate)) / rate
    phase = np.cumsum(140 + 40 * np.sin(2 * np.pi * 1.3 * time)) / rate
    voice = (phase % 1 - 0.5 + 0.1 * rng.standard_normal(len(time))) * (np.sin(2 * np.pi * 1.7 * time) > -0.3)
    responses = rng.standard_normal((channels, rate // 4)) * np.exp(-np.arange(rate // 4) / rate * 25)
    responses *= 0.5 / np.linalg.norm(responses, axis=1, keepdims=True)
    responses[np.arange(channels), np.arange(channels) % 5] += 1
    heard = fftconvolve(voice[None], responses)[:, : len(time)]
    return (0.1 * heard + 0.001 * rng.standard_normal(heard.shape)).astype(np.float32)


def enhance(step, samples, rate=RATE):
    if step == "gss":
        out = api.separate(samples, rate, [("a", 0, samples.shape[1] / rate)])[0][None]
    else:
        out = api.enhance(samples, rate, step)
    assert out.shape[1] == samples.shape[1]
    assert np.isfinite(out).all()
    return out


def level(samples):
    return 10 * np.log10(np.mean(samples.astype(float) ** 2, axis=-1).max())


@each_step
def test_silence_stays_silent(step):
    assert not enhance(step, np.zeros((4, RATE), np.float32)).any()


@each_step
def test_a_redacted_stretch_stays_silent(step):
    samples = room()
    samples[:, RATE : 2 * RATE] = 0
    out = enhance(step, samples)
    assert np.abs(out[:, 20000:28000]).max() < 1e-5
    assert level(out) > level(samples) - 15


@each_step
@pytest.mark.parametrize("fault", ["dead", "duplicated"])
@pytest.mark.parametrize("channel", [0, 2])
def test_a_faulty_channel_leaves_the_level_normal(step, fault, channel):
    samples = room()
    normal = level(enhance(step, samples))
    samples[channel] = 0 if fault == "dead" else samples[1]
    assert level(enhance(step, samples)) == pytest.approx(normal, abs=4)


@each_step
@pytest.mark.parametrize("seconds", [0.3, 0.001])
def test_a_short_clip_keeps_its_length(step, seconds):
    samples = room(seconds)
    out = enhance(step, samples)
    if step == "wpe":
        assert level(out) == pytest.approx(level(samples), abs=3)


@each_step
@pytest.mark.parametrize("rate", [8000, 44100, 48000])
def test_other_rates_give_the_same_level(step, rate):
    samples, usual = room(2, rate=rate), room(2)
    change = level(enhance(step, usual)) - level(usual)
    assert level(enhance(step, samples, rate)) - level(samples) == pytest.approx(change, abs=4)


@each_step
def test_thirty_two_channels(step):
    samples = room(1.5, channels=32)
    assert -15 < level(enhance(step, samples)) - level(samples) < 15


@each_step
def test_one_channel_works_or_is_refused(step):
    samples = room(2, channels=1)
    if step in ("beamformit", "mvdr", "gss"):
        with pytest.raises(api.UserError, match=f"has one channel, and {step} needs two or more"):
            enhance(step, samples)
    else:
        assert level(enhance(step, samples)) > level(samples) - 15


@each_step
def test_a_rerun_gives_the_same_samples(step):
    np.testing.assert_array_equal(enhance(step, room(1)), enhance(step, room(1)))


@pytest.mark.parametrize(
    ("samples", "cause"),
    [
        (np.zeros((100, 2)), r"\(channels, N\)"),
        (np.zeros((2, 0)), r"\(channels, N\)"),
        (np.zeros((2, 100), np.int16), "floats"),
        (np.full((2, 100), np.nan), "NaN"),
        (np.zeros((33, 100)), "limit is 32"),
    ],
)
def test_the_api_refuses_what_it_could_misread(samples, cause):
    with pytest.raises(api.UserError, match=cause):
        api.enhance(samples, RATE, "wpe")
