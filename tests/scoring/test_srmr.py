import tracemalloc

import numpy as np
import pytest
import soundfile
from scipy.signal import resample

from steps_py.core.errors import UserError
from steps_py.scoring import srmr as module
from steps_py.scoring.srmr import srmr


def syllables(seconds):
    time = np.arange(seconds * 16000) / 16000
    return (
        np.random.default_rng(0).standard_normal(len(time)) * np.sin(2 * np.pi * (2 + time / 20) * time) ** 4
    )


@pytest.mark.parametrize(("normalised", "expected"), [(False, 6.116784), (True, 2.300403)])
def test_matches_the_toolbox(shared, normalised, expected):
    value = srmr(*soundfile.read(shared / "metrics/srmr_test.wav"), normalised=normalised)
    assert value == pytest.approx(expected, abs=1e-3)


def test_reverberation_lowers_it(shared):
    values = [
        srmr(*soundfile.read(shared / f"metrics/{n}.flac")) for n in ("clean", "room1_near", "room3_far")
    ]
    assert values == sorted(values, reverse=True)


@pytest.mark.parametrize("normalised", [False, True])
def test_level_rate_and_the_size_of_the_pieces_do_not_matter(monkeypatch, normalised):
    x = syllables(4)
    whole = srmr(x, 16000, normalised=normalised)
    assert srmr(1e-20 * x, 16000, normalised=normalised) == pytest.approx(whole, rel=1e-4)
    assert srmr(resample(x, 4 * 44100), 44100, normalised=normalised) == pytest.approx(whole, rel=1e-3)
    monkeypatch.setattr(module, "_SIZES", (40,))
    assert srmr(x, 16000, normalised=normalised) == pytest.approx(whole, rel=1e-3)


def test_memory_does_not_grow_with_length():
    peaks = []
    for x in (syllables(22), syllables(55)):
        tracemalloc.start()
        srmr(x, 16000)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.1 * peaks[0] < 300e6


@pytest.mark.parametrize(("samples", "cause"), [(np.zeros(16000), "silent"), (np.ones(1000), "shorter")])
def test_refuses_what_has_no_ratio(samples, cause):
    with pytest.raises(UserError, match=cause):
        srmr(samples, 16000)
