import numpy as np
import pytest

from steps_py.dsp import beamform, extract
from steps_py.dsp.backend import to_device, to_numpy


def gaussian(*shape, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal(shape) + 1j * rng.standard_normal(shape)


@pytest.mark.parametrize("bands", [1, 70])
def test_masked_covariances_equal_the_plain_sum(bands):
    Y, masks = gaussian(70, 4, 200), np.random.default_rng(1).random((bands, 3, 200))
    plain = np.einsum("fkt,fdt,fet->fkde", masks / masks.sum(-1, keepdims=True), Y, Y.conj())
    np.testing.assert_allclose(beamform.covariance(Y, masks), plain, atol=1e-12)
    np.testing.assert_allclose(beamform.covariance(Y), np.einsum("fdt,fet->fde", Y, Y.conj()) / 200)


def test_mvdr_passes_its_direction_and_nulls_the_noise():
    steering, jammer = gaussian(5, 1, 4), gaussian(5, 4, 1, seed=1)
    W = beamform.mvdr(steering, beamform.diagonal_loading(beamform.covariance(jammer), 1e-6))
    np.testing.assert_allclose(beamform.apply_filters(W, steering.mT), 1, atol=1e-8)
    assert abs(beamform.apply_filters(W, jammer)).max() < 1e-4


def test_souden_gives_the_talker_as_each_microphone_hears_it():
    talker, noise = gaussian(5, 4, 1), beamform.covariance(gaussian(5, 4, 50, seed=1))
    W = beamform.mvdr_souden(beamform.covariance(talker), noise)
    np.testing.assert_allclose(beamform.apply_filters(W, talker), talker, atol=1e-10)


def test_the_reference_is_the_filter_of_best_snr():
    W = np.broadcast_to(np.eye(3, dtype=complex), (4, 3, 3))
    best = beamform.best_reference_microphone(W, W * [5, 4, 1], W * [5, 1, 1])
    np.testing.assert_array_equal(best, W[:, 1:2])


def test_normalisation_gives_unit_gain_in_a_free_field():
    talker = np.exp(1j * gaussian(5, 4, 1).real)
    noise = beamform.covariance(gaussian(5, 4, 50, seed=1))
    W = beamform.blind_analytic_normalisation(7 * beamform.mvdr(talker.mT, noise), noise)
    np.testing.assert_allclose(abs(beamform.apply_filters(W, talker)), 1)


@pytest.mark.parametrize("scale", [1, 0])
def test_torch_gives_the_same_output_and_silence_stays_finite(scale):
    Y = scale * gaussian(6, 4, 80).astype(np.complex64)
    inputs = Y, np.random.default_rng(1).random((6, 1, 80), np.float32), np.ones(80, np.float32)

    def output(Y, mask, weights):
        return extract.beam(Y, *extract.covariances(Y, mask, weights, 0.5), 1e-8).output

    plain, tensor = output(*inputs), output(*(to_device(x, "torch") for x in inputs))
    assert np.isfinite(plain).all()
    np.testing.assert_allclose(to_numpy(tensor), plain, atol=1e-5)


def test_the_gain_has_a_floor_for_each_kind_of_interference():
    _, own, noise = np.eye(3)
    np.testing.assert_allclose(extract.mask_gain(own, noise, 0.1, 0.4), [0.1, 1, 0.4])


def test_the_leak_is_the_power_that_the_rest_has_in_the_output_however_loud_the_talker():
    mixing, steering = gaussian(6, 4, 4), gaussian(6, 4, 1)
    rest, talker = mixing @ gaussian(6, 4, 4000), 30 * steering * gaussian(6, 1, 4000)
    beam = extract.beam(rest + talker, beamform.covariance(talker), beamform.covariance(rest), 1e-12)
    passed = beamform.power(beamform.apply_filters(beam.filter, rest))[:, 0]
    np.testing.assert_allclose(beam.leak(rest + talker).mean(axis=1), passed.mean(axis=1), rtol=1e-3)
