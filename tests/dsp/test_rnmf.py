import numpy as np
import pytest

from steps_py.dsp import nmf, rnmf
from steps_py.dsp.convolve import RowFilter
from steps_py.dsp.stft import Stft

H2 = rnmf.exponential_envelope(0.4, 0.016, 12)


def activations():
    rng = np.random.default_rng(0)
    Xs = rng.gamma(0.2, 10, (5, 120)) + 1e-3
    return Xs, RowFilter(H2[None]).convolve(Xs)


def second_cost(XR, Xs):
    return ((XR - RowFilter(H2[None]).convolve(Xs)) ** 2).sum()


def test_the_exponential_falls_60_db_in_t60():
    assert rnmf.exponential_envelope(0.5, 0.01, 51)[[0, 50]] == pytest.approx([1, 1e-3])


def test_a_measured_envelope_has_the_rooms_decay_whatever_its_lead_in():
    response = np.random.default_rng(0).standard_normal(12000) * 10 ** (-3 * np.arange(12000) / 8000)
    response[0] = 10
    envelope = rnmf.measured_envelope(response, Stft(1024, 256), 30)
    assert np.polyfit(np.arange(5, 25) * 0.016, np.log10(envelope[5:25]), 1)[0] == pytest.approx(-6, rel=0.05)
    np.testing.assert_allclose(
        rnmf.measured_envelope(np.pad(response, (2100, 0)), Stft(1024, 256), 30), envelope
    )


def test_deconvolution_lowers_its_cost_at_every_update_and_recovers_the_activations():
    Xs, XR = activations()
    assert (np.diff([second_cost(XR, rnmf.deconvolve(XR, H2, n)) for n in range(30)]) < 0).all()
    assert np.linalg.norm(rnmf.deconvolve(XR, H2, 1500) - Xs) < 0.03 * np.linalg.norm(Xs)


def test_coupling_lowers_the_joint_cost_at_every_round():
    rng = np.random.default_rng(1)
    W = nmf.unit_sum(rng.random((30, 5)))
    V = W @ activations()[1] * rng.gamma(5, 0.2, (30, 120))
    model = nmf.start(V, W, 5)
    Xs, costs = model.X, []
    for _ in range(30):
        costs.append(nmf.divergence(V, model.total()) + 2 * second_cost(model.X, Xs))
        model, Xs = rnmf.couple(V, model, Xs, H2, nmf.Penalty(pull=2), 1)
    assert (np.diff(costs) < 0).all()
