"""Every array step finds faulty channels, names them, and does as well as on the good ones alone."""

import numpy as np
import pytest

from benchmarks import faults as made
from benchmarks.harness import agreement_db, samples
from steps_py import api
from steps_py.core.audio import Recording, Span
from steps_py.dsp import faults
from tests.sounds import babble

RATE = 8000
CAUSES = {
    made.bursts: {faults.BURSTS},
    made.clicks: {faults.GAIN, faults.BURSTS},
    made.dropouts: {faults.DROPOUTS},
    made.noise: {faults.UNRELATED},
    made.dead: {faults.UNRELATED},
    made.processed: {faults.OUT_OF_STEP, faults.COPY},
    made.playback: {faults.UNRELATED},
}
STEPS = ["wpe", "beamformit", "mvdr", "gss"]


def found(x, rate=RATE):
    return faults.find_faults(faults.Profile.of([x], rate))


def enhance(step, x, rate=RATE):
    if step in ("gss", "pb_chime5"):
        return api.separate(x, rate, [("a", 0, x.shape[1] / rate), ("b", 1, 2)], step)[0][None]
    return api.enhance(x, rate, step)


@pytest.mark.parametrize("fault", made.FAULTS)
@pytest.mark.parametrize(("count", "faulty"), [(5, [0]), (5, [1, 4]), (4, [1, 2]), (3, [2]), (12, [0, 5])])
def test_each_fault_is_found_with_its_cause(fault, count, faulty):
    causes = found(made.with_faults(babble(12, count, RATE), dict.fromkeys(faulty, fault), rate=RATE))
    assert list(causes) == faulty
    assert set(causes.values()) <= CAUSES[fault]


@pytest.mark.parametrize("fault", [made.bursts, made.clicks, made.noise, made.dead])
@pytest.mark.parametrize("faulty", [0, 1])
def test_one_of_two_channels_is_judged_by_itself(fault, faulty):
    assert list(found(made.with_faults(babble(12, 2, RATE), {faulty: fault}, rate=RATE))) == [faulty]


def test_silent_copied_and_mixed_channels():
    x = babble(3, 4, RATE)
    mix = np.round(x.mean(axis=0) * 32768) / 32768
    assert found(np.stack([mix, *x, x[1], 0 * mix])) == {0: faults.COPY, 5: faults.COPY, 6: faults.SILENT}


def test_playback_that_the_microphones_hear_is_still_no_microphone():
    played, response = babble(12, 1, RATE, seed=1), np.exp(-np.arange(1500) / 500) / 30
    rng = np.random.default_rng(0)
    echoes = [np.convolve(played[0], response * rng.standard_normal(1500))[: 12 * RATE] for _ in range(4)]
    assert list(found(np.vstack([babble(12, 4, RATE) + echoes, played]))) == [4]


@pytest.mark.parametrize("seconds", [0.001, 0.5, 1.5, 10])
@pytest.mark.parametrize("channels", [2, 4, 16])
def test_healthy_channels_are_kept_at_unequal_gains(seconds, channels):
    gains = 10 ** np.random.default_rng(0).uniform(-0.3, 0.3, (channels, 1))
    assert found(babble(seconds, channels, RATE) * gains) == {}


def test_two_arrays_in_different_rooms_are_both_kept():
    assert found(np.vstack([babble(10, 4, RATE), babble(10, 3, RATE, seed=1)])) == {}


@pytest.mark.parametrize(
    "pattern", ["kinect/kinect.CH*", "beamformit/party.input.*", *(f"aira/*{n}s*/array.*" for n in "1234")]
)
def test_real_healthy_arrays_lose_no_channel(shared, pattern):
    recording = Recording.open(sorted(shared.glob(pattern)))
    for start in range(0, recording.length - 48000, 40000):
        assert found(recording.read(Span(start, start + 48000)), 16000) == {}


@pytest.mark.parametrize("step", STEPS)
def test_a_step_gives_what_the_good_channels_alone_give(step, caplog):
    x = babble(6, 5, RATE)
    out = enhance(step, made.with_faults(x, {0: made.processed, 3: made.bursts}, rate=RATE))
    assert agreement_db(out[[1, 2, 4]] if step == "wpe" else out, enhance(step, x[[1, 2, 4]])) > 80
    assert f"{step}: channel 1 is left out where it {faults.OUT_OF_STEP}" in caplog.text
    assert f"{step}: channel 4 is left out where it {faults.BURSTS}" in caplog.text


@pytest.mark.parametrize("step", ["mvdr", "gss"])
def test_the_loose_contacts_of_a_real_recording(shared, step):
    x = samples(shared / "field/crackle_on_channels_2_and_3.flac")
    assert agreement_db(enhance(step, x, 16000), enhance(step, x[[0, 3]], 16000)) > 80


@pytest.mark.parametrize("step", ["beamformit", "mvdr"])
def test_a_channel_is_left_out_only_of_the_blocks_in_which_it_fails(step):
    rate, x = 4000, babble(90, 4, 4000)
    faulty, settings = x.copy(), {step: {"do_compute_reference": 0, "reference_channel": 0}}
    faulty[:, 33 * rate : 57 * rate] = made.with_faults(
        x[:, 33 * rate : 57 * rate], {2: made.bursts}, rate=rate
    )
    out, healthy, without = (api.enhance(y, rate, step, settings)[0] for y in (faulty, x, x[[0, 1, 3]]))
    for seconds, expected, other in ((10, healthy, without), (40, without, healthy), (75, healthy, without)):
        part = slice(seconds * rate, (seconds + 10) * rate)
        likeness = [np.corrcoef(out[part], signal[part])[0, 1] for signal in (expected, other)]
        assert likeness[0] > 0.999 > likeness[1]


@pytest.mark.parametrize("step", STEPS)
def test_one_good_channel_is_enough(step):
    x = made.with_faults(babble(4, 2, RATE), {0: made.noise}, rate=RATE)
    assert np.corrcoef(enhance(step, x)[-1], x[1])[0, 1] > 0.6


@pytest.mark.parametrize("preset", ["paper_wpe", "paper_beamformit", "paper_mvdr", "pb_chime5"])
def test_published_systems_use_every_channel(preset, caplog):
    x = made.with_faults(babble(3, 4, RATE), {3: made.noise}, rate=RATE)
    assert not np.allclose(enhance(preset, x)[0], enhance(preset, x[:3])[0], atol=1e-5)
    assert "left out" not in caplog.text
