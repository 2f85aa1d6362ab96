import numpy as np
import pytest

from steps_py.dsp import extract, postfilter
from steps_py.dsp.backend import to_device, to_numpy


@pytest.mark.parametrize(("size", "rate", "count"), [(1536, 16000, 64), (768, 8000, 48), (4608, 48000, 64)])
def test_bands_lie_at_the_same_frequencies_at_any_rate_and_cover_every_bin(size, rate, count):
    gather, spread = postfilter.mel_bands(size, rate)
    assert gather.shape == (count, size // 2 + 1)
    np.testing.assert_allclose(spread.sum(axis=1), 1, rtol=1e-6)
    np.testing.assert_allclose(
        gather[:47, :385], postfilter.mel_bands(1536, 16000).gather[:47, :385], atol=1e-5
    )
    assert not gather[:, 769:].any()


def test_the_parts_share_out_each_bin():
    rng = np.random.default_rng(0)
    Y, own = rng.standard_normal((129, 3, 50, 2)) @ [1, 1j], rng.random((129, 50))
    beam = extract.beam(Y, *extract.covariances(Y, own[:, None], np.ones(50), 0), 1e-8)
    parts = np.array(postfilter.examine(Y, beam, own, 1 - own, postfilter.mel_bands(256, 16000))[1])
    assert parts.min() >= 0
    np.testing.assert_allclose(parts.sum(axis=0), 1)


def test_the_network_is_the_same_in_training_and_hears_under_half_a_second_each_way():
    weights = postfilter.learnt_weights()
    x = np.random.default_rng(0).standard_normal((2, 60, 64, len(weights["input"])), np.float32)
    x[1, :59] = x[0, :59]
    gains = np.stack([postfilter.network(one, weights) for one in x])
    tensors = {name: to_device(values, "torch") for name, values in weights.items()}
    np.testing.assert_allclose(to_numpy(postfilter.network(to_device(x, "torch"), tensors)), gains, atol=1e-3)
    assert gains.min() >= 0 and gains.max() <= 1
    assert np.flatnonzero(abs(gains[0] - gains[1]).max(axis=(1, 2)) > 0)[0] >= 59 - 18
