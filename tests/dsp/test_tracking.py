import numpy as np
import pytest

from steps_py.dsp import tracking
from steps_py.dsp.tdoa import Candidates


def two_talkers(D, T=60):
    """True delays that change half way, among far candidates of which some are higher."""
    rng = np.random.default_rng(D)
    truth = np.repeat(rng.integers(-8, 8, (2, D)), T // 2, axis=0)
    lags = np.zeros((T, D, 4), np.int16)
    heights = np.tile(np.float32([0.3, 0.25, 0.02, 0.01]), (T, D, 1))
    slot = np.zeros((T, D), int)
    slot[5::7, :-1] = 1  # the last channel has no continuity in the joint pass
    lags[..., 2:] = -400, 400
    lags[..., :2] = np.where(np.arange(T)[:, None, None] % 2, 390, -390)
    np.put_along_axis(lags, slot[..., None], truth[..., None], axis=2)
    return Candidates(lags, heights), truth


@pytest.mark.parametrize("D", [2, 4, 5, 6, 8, 11, 19, 32])
def test_stray_peaks_are_passed_over_with_any_number_of_channels(D):
    found, truth = two_talkers(D)
    assert (found.lags[..., 0] != truth).any()
    chosen = tracking.track(found, 25, 25)
    np.testing.assert_array_equal(np.take_along_axis(found.lags, chosen[..., None], axis=2)[..., 0], truth)


def test_a_later_group_does_not_overwrite_an_earlier_one():
    """Channel 0 takes its second-best path at one step, which BeamformIt would lose."""
    found, _ = two_talkers(8)
    chosen = tracking.track(found, 0, 25)
    assert chosen[5, 0] == 1
    assert chosen[-1, 0] == 0


def test_the_batch_size_does_not_change_the_path(monkeypatch):
    rng = np.random.default_rng(0)
    found = Candidates(rng.integers(-40, 40, (90, 4, 4), np.int16), rng.random((90, 4, 4), np.float32))
    expected = tracking.track(found, 25, 25)
    monkeypatch.setattr(tracking, "_BATCH", 500)
    np.testing.assert_array_equal(tracking.track(found, 25, 25), expected)


def test_noisy_steps_keep_the_lags_before_them():
    lags = np.arange(10, dtype=np.int16).reshape(5, 1, 2) + 1
    found = Candidates(lags, np.float32([0.01, 0.01, 0.5, 0.01, 0.5]).repeat(2).reshape(5, 1, 2))
    noisy = tracking.hold_through_noise(found, 0.1, margin=99)
    assert noisy[:, 0].tolist() == [True, True, False, True, False]
    assert found.lags[:, 0].tolist() == [[0, 99], [0, 99], [5, 6], [5, 6], [9, 10]]
