import numpy as np
import pytest

from steps_py.core.utterances import resample
from steps_py.dsp.clocks import estimate_clock

RATE = 16000


def noise(seconds, seed):
    return np.random.default_rng(seed).standard_normal(int(seconds * RATE), np.float32)


@pytest.mark.parametrize(("offset", "ppm"), [(300, 47), (-700, -120), (0, 0)])
def test_offset_and_drift_are_found_in_noise(offset, ppm):
    sound = noise(21, 0)
    other = np.roll(resample(sound, RATE, RATE * (1 + ppm * 1e-6)), offset)[: 20 * RATE] + 2 * noise(20, 1)
    clock = estimate_clock(sound[: 20 * RATE], other, RATE)
    assert clock.offset == pytest.approx(offset, abs=3)
    assert clock.drift * 1e6 == pytest.approx(ppm, abs=1)
    assert clock.evidence > 50


@pytest.mark.parametrize(("seconds", "gain"), [(20, 1), (20, 0), (0.3, 1)])
def test_unrelated_silent_or_short_signals_give_no_evidence(seconds, gain):
    assert estimate_clock(noise(seconds, 0), gain * noise(seconds, 1), RATE).evidence < 6
