"""Audio that breaks other tools, through every step at its defaults."""

from functools import cache

import numpy as np
import pytest

from steps_py import api
from steps_py.frontend.chain import FrontendOptions, split_options
from steps_py.frontend.registry import BUILT_IN
from tests.sounds import room

RATE = 16000
STEPS = [step for step in BUILT_IN if step != "neural"]  # that one does what its model does
each_step = pytest.mark.parametrize("step", STEPS)


def enhance(step, samples, rate=RATE, settings=None):
    if step == "gss":
        out = api.separate(samples, rate, [("a", 0, samples.shape[1] / rate)], step, settings)[0][None]
    else:
        out = api.enhance(samples, rate, step, settings)
    assert out.shape[1] == samples.shape[1]
    assert np.isfinite(out).all()
    return out


def level(samples):
    return 10 * np.log10(np.mean(samples.astype(float) ** 2, axis=-1).max())


@cache
def usual(step, seconds, gain=1):
    """What the step makes of audio with nothing wrong, which several cases are compared with."""
    return enhance(step, room(seconds) * gain)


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
    normal = level(usual(step, 3))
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
    samples, change = room(2, rate=rate), level(usual(step, 2)) - level(room(2))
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


@pytest.mark.parametrize("step", STEPS[1:])
@pytest.mark.parametrize("offsets", [[0.2] * 4, [0.05, 0, -0.03, 0.01]])
def test_a_dc_offset_leaves_the_sound_as_it_was(step, offsets):
    outputs = usual(step, 4, 0.2), enhance(step, room(4) * 0.2 + np.float32(offsets)[:, None])
    plain, shifted = (np.diff(out)[:, 4000:-4000] for out in outputs)
    assert level(shifted) == pytest.approx(level(plain), abs=0.5)
    assert level(shifted - plain) < level(plain) - 12


@each_step
@pytest.mark.parametrize("gain", [1e-3, 4])
def test_the_output_follows_the_level_of_the_input(step, gain):
    samples = room(2) / 4
    change = 0 if step == "beamformit" else 20 * np.log10(gain)  # it sets a level of its own
    assert level(enhance(step, samples * gain)) - level(usual(step, 2, 1 / 4)) == pytest.approx(
        change, abs=0.1
    )


@each_step
def test_a_few_samples_more_leave_the_level_alone(step):
    samples, whole_hops = room(2.5), 24 * 1536
    levels = [level(enhance(step, samples[:, : whole_hops + extra])) for extra in (0, 1, 2, 6)]
    assert np.ptp(levels) < 0.5


def test_a_redacted_stretch_stays_silent_beside_a_dc_offset():
    samples = room() + np.float32(0.2)
    samples[:, RATE : 2 * RATE] = 0
    assert np.abs(enhance("mvdr", samples)[:, 20000:28000]).max() < 1e-5


@pytest.mark.parametrize("step", ["beamformit", "mvdr", "nmf", "gss"])
def test_a_mean_that_wanders_is_no_offset(step):
    samples = room(4) + np.float32(0.03) * (np.arange(4 * RATE) // 6000 % 2)
    kept = enhance(step, samples, settings={step: {"dc_offset": "keep"}})
    np.testing.assert_array_equal(enhance(step, samples), kept)


def test_published_systems_keep_offsets_and_faulty_channels():
    catalogue = split_options(FrontendOptions, {}, {})[1]
    steps = [link.step for name in catalogue.presets for link in catalogue.chain(name).links]
    settings = {getattr(step, name, "keep") for step in steps for name in ("dc_offset", "faulty_channels")}
    assert settings == {"keep"}
