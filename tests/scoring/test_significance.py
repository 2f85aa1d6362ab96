import kaldialign
import numpy as np
import pytest

from steps_py.scoring.significance import interval, paired_test


def sample(rng, size=150):
    """Words, and each utterance's chance of an error: 0.4 on average, but far from the same in all."""
    return rng.integers(0, 15, size), rng.beta(2, 3, size)


def test_the_interval_agrees_with_kaldis_bootstrap():
    rng = np.random.default_rng(0)
    words, chance = sample(rng, 400)
    errors = rng.binomial(words, chance)
    theirs = kaldialign.bootstrap_wer_ci([["a"] * n for n in words], [["a"] * n for n in words - errors])
    assert interval(errors, words) == pytest.approx(
        (100 * theirs["ci95min"], 100 * theirs["ci95max"]), abs=0.25
    )


def test_intervals_cover_the_truth_and_equal_systems_rarely_differ():
    rng = np.random.default_rng(1)
    covered = false_alarms = 0
    for _ in range(600):
        words, chance = sample(rng)
        one, other = rng.binomial(words, chance), rng.binomial(words, chance)
        low, high = interval(one, words)
        covered += low <= 40 <= high
        false_alarms += paired_test(one, other, words).significant
    assert 0.92 <= covered / 600 <= 0.98
    assert 0.02 <= false_alarms / 600 <= 0.08


def test_pairing_finds_a_gain_that_the_intervals_hide():
    rng = np.random.default_rng(2)
    words, chance = sample(rng)
    baseline = rng.binomial(words, chance)
    better = baseline - rng.binomial(baseline, 0.04)
    assert interval(better, words)[1] > interval(baseline, words)[0]
    gain, loss = paired_test(better, baseline, words), paired_test(baseline, better, words)
    assert gain.significant and gain.low < gain.delta < gain.high < 0
    assert (loss.delta, loss.p) == (-gain.delta, gain.p)


def test_no_difference_and_too_few_differences_prove_nothing():
    assert paired_test([1] * 50, [1] * 50, [4] * 50).p == 1
    assert paired_test([0, 0, 0], [3, 3, 3], [4, 4, 4]).p == pytest.approx(2 / 2**3, abs=0.03)


def test_resamples_without_words_are_left_out():
    assert np.isfinite(interval([1, 2, 0], [0, 0, 5])).all()
