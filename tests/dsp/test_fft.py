import numpy as np
import scipy.fft

from steps_py.dsp.fft import fast_size, scaled_rfft


def test_sizes_are_those_of_scipy():
    sizes = [*range(1, 1100), 4234, 48001, 2**20 + 1]
    assert [fast_size(n) for n in sizes] == [scipy.fft.next_fast_len(n, real=True) for n in sizes]


def test_single_precision_stays_single():
    x = np.random.default_rng(0).standard_normal((3, 96), np.float32)
    assert scaled_rfft(x).dtype == np.complex64
    np.testing.assert_allclose(96 * scaled_rfft(x), scipy.fft.rfft(x), atol=1e-4)
