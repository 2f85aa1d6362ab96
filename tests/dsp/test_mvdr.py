import numpy as np
import pytest

from benchmarks.harness import agreement_db
from steps_py.dsp.mvdr import mvdr, steering_vectors

FREQUENCIES, COUNTS = np.linspace(0.05, 0.45, 12), np.full(40, 10)
TALKER, SILENCE = np.array([0, 3, 4, 6]), np.arange(400) < 100


def noise(seed, *shape):
    rng = np.random.default_rng(seed)
    return ((rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / 2**0.5).astype(np.complex64)


def heard(sound, delays):
    return np.exp(-2j * np.pi * FREQUENCIES[:, None] * delays)[..., None].astype(np.complex64) * sound


SPEECH = noise(0, 12, 1, 400) * ~SILENCE
STEERING = steering_vectors(np.tile(TALKER, (40, 1)), FREQUENCIES)
POINT_NOISE = heard(noise(1, 12, 1, 400), np.array([0, -2.5, -4.2, -5.3])) + 0.01 * noise(2, 12, 4, 400)


@pytest.mark.parametrize("loading", [1e-6, 0.01, 100])
def test_the_target_passes_undistorted_whatever_the_noise(loading):
    Y = heard(SPEECH, TALKER) + POINT_NOISE * SILENCE
    X = mvdr(Y, STEERING, COUNTS, SILENCE, loading=loading)
    assert agreement_db(X[..., ~SILENCE], SPEECH[..., ~SILENCE]) > 100


def test_it_follows_a_change_of_delays():
    other = np.array([0, -1, -2, -7])
    Y = np.where(np.arange(400) < 250, heard(SPEECH, TALKER), heard(SPEECH, other)) + POINT_NOISE * SILENCE
    steering = steering_vectors(np.repeat([TALKER, other], [25, 15], axis=0), FREQUENCIES)
    X = mvdr(Y, steering, COUNTS, SILENCE, loading=1e-3)
    assert agreement_db(X[..., ~SILENCE], SPEECH[..., ~SILENCE]) > 100


@pytest.mark.parametrize("options", [{}, {"refinements": 3}, {"refinements": 3, "speech_share": 0.5}])
def test_a_point_noise_is_rejected_where_delay_and_sum_lets_it_in(options):
    Y = heard(SPEECH, TALKER) + POINT_NOISE
    late = slice(150, None)
    summed = agreement_db(mvdr(Y, STEERING, COUNTS, SILENCE, loading=1000)[..., late], SPEECH[..., late])
    X = mvdr(Y, STEERING, COUNTS, SILENCE, loading=1e-3, **options)
    assert summed < 9
    assert agreement_db(X[..., late], SPEECH[..., late]) > summed + 8


def test_refinement_mends_delays_that_were_rounded():
    Y = heard(SPEECH, TALKER + np.array([0.45, -0.45, 0.45, -0.45])) + 0.01 * POINT_NOISE

    def fidelity(refinements):
        X = mvdr(Y, STEERING, COUNTS, SILENCE, loading=0.01, refinements=refinements)
        return agreement_db(X[..., 150:], SPEECH[..., 150:])

    assert fidelity(0) < 12
    assert fidelity(3) > 30


@pytest.mark.parametrize("refinements", [0, 2])
@pytest.mark.parametrize("fault", ["dead", "faint", "duplicated"])
def test_a_faulty_channel_is_left_out(fault, refinements):
    Y = heard(SPEECH, TALKER) + 0.1 * POINT_NOISE
    Y[:, 3] = {"dead": 0, "faint": 1e-4 * noise(3, 12, 400), "duplicated": Y[:, 0]}[fault]
    X = mvdr(Y, STEERING, COUNTS, SILENCE, loading=1e-6, refinements=refinements)
    assert agreement_db(X, SPEECH) > 20
