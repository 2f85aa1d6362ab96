import numpy as np
import pytest

from steps_py.dsp import tdoa


def delayed(delays, steps=3, length=2000):
    rng = np.random.default_rng(0)
    sound = rng.standard_normal((steps, length + 200))
    heard = np.stack([sound[:, 100 - delay :][:, :length] for delay in delays], axis=1)
    return (heard + 0.3 * rng.standard_normal(heard.shape)).astype(np.float32)


def test_a_later_channel_has_a_positive_lag():
    found = tdoa.candidates(delayed([7, 2, -30]), reference=1, margin=50, count=4)
    assert found.lags[..., 0].tolist() == [[5, 0, -32]] * 3
    assert found.heights[0, 1].tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(("length", "margin"), [(8000, 480), (2000, 50), (1024, 1000), (320, 16)])
def test_correlations_match_the_plain_form(length, margin):
    x, pairs = delayed([0, 3, 9, -4, 1], steps=5, length=length), np.argwhere(np.ones((5, 5)))
    spectra = np.fft.rfft(x * np.hamming(length), 2 * tdoa.power_of_two(length))
    cross = spectra[:, pairs[:, 0]] * spectra[:, pairs[:, 1]].conj()
    plain = np.fft.irfft(cross / abs(cross))[..., np.arange(-margin - 1, margin - 1)]
    np.testing.assert_allclose(tdoa.gcc_phat(x, pairs, margin), plain, atol=2e-5)


def test_peaks_keep_their_distance_and_the_best_fills_any_gap():
    row = np.zeros(40, np.float32)
    row[[10, 14, 19]] = 0.9, 0.8, 0.5
    found = tdoa.peaks(row, 3)
    assert found.lags.tolist() == [-11, -2, -11]
    assert found.heights == pytest.approx([0.9, 0.5, 0.9])


def test_silence_has_one_faint_candidate():
    found = tdoa.candidates(np.zeros((1, 2, 500), np.float32), 0, 20, 2)
    assert found.lags[0, 1].tolist() == [-1, -1]
    assert found.heights[0, 1] == pytest.approx(1e-4)


def test_the_cleanest_channel_is_most_like_the_others():
    x = delayed([0, 3, 9, -4])
    x[:, [0, 1, 3]] += np.random.default_rng(1).standard_normal(x[:, :3].shape)
    assert tdoa.likeness(x, 30).argmax() == 2
