import numpy as np
import pytest

from steps_py.dsp import delay_sum

HOP, LEAD = 100, 20


def blocks(x, delays, t):
    return np.array(
        [row[LEAD + t * HOP + d :][: 2 * HOP] for row, d in zip(x, delays[t], strict=True)], float
    )


def audio(D):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((D, 1000)) + np.cumsum(rng.standard_normal(1000)) / 5
    return x.astype(np.float32), rng.integers(-LEAD, LEAD, (8, D)), rng.random((8, D), np.float32)


def test_the_sum_matches_triangles_that_overlap():
    x, delays, weights = audio(3)
    plain = np.zeros(9 * HOP)
    for t in range(8):
        plain[t * HOP :][: 2 * HOP] += weights[t] @ blocks(x, delays, t) * np.bartlett(2 * HOP + 1)[:-1]
    np.testing.assert_allclose(
        delay_sum.delay_and_sum(x, delays, weights, HOP, LEAD), plain[HOP:-HOP], atol=1e-5
    )


@pytest.mark.parametrize("D", [3, 12])
def test_shares_match_the_plain_form(D):
    x, delays, _ = audio(D)
    z = blocks(x, delays, 5)
    sums = [sum(max(0, a @ b / (a @ a) / (b @ b)) for b in np.delete(z, d, 0)) for d, a in enumerate(z)]
    assert delay_sum.correlation_shares(x, delays, HOP, LEAD)[5] == pytest.approx(
        np.array(sums) / sum(sums), rel=1e-4
    )


def test_weights_follow_their_shares_except_in_noise():
    share, noisy = np.float32([[1, 0]] * 3), np.array([[False, False], [True, False], [False, False]])
    weights = delay_sum.running_weights(share, noisy)
    assert weights[:, 0] == pytest.approx([0.525, 0.525, 0.54875])
    assert weights[:, 1] == pytest.approx(0.5 * 0.95 ** np.arange(1, 4))


def test_a_dead_channel_is_a_bad_one():
    x, delays, _ = audio(4)
    x[2] = 0
    bad = delay_sum.bad_frames(delay_sum.correlation_shares(x, 0 * delays, HOP, LEAD), 0, 10)
    assert bad.tolist() == [[False, False, True, False]] * 8
