import kaldialign
import numpy as np
import pytest

from steps_py.scoring.significance import Difference, corrected, interval, paired_test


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


def test_holms_correction_of_a_worked_example():
    tests = [p and Difference(1, 0, 2, p, p) for p in (0.01, 0.04, None, 0.03, 0.005)]
    found = [test and test.corrected_p for test in corrected(tests)]
    assert found == pytest.approx([0.03, 0.06, None, 0.06, 0.02])


def test_a_plain_difference_stays_significant_among_hundreds_of_tests():
    test = paired_test([1] * 50, [2] * 50, [4] * 50)
    assert 2**-49 <= test.p < 1e-9 and corrected([test] * 500)[0].significant


@pytest.mark.parametrize(("same_model", "seeds"), [(True, (3, 3)), (False, (3, 3)), (False, (1, 5))])
def test_chance_in_training_is_rarely_taken_for_a_difference(same_model, seeds):
    """Each training is better or worse on all utterances, by 3 points as a rule."""
    rng, alarms = np.random.default_rng(3), np.zeros(2)
    for _ in range(300):
        words, chance = sample(rng, 300)
        one, other = (rng.binomial(words, (chance + rng.normal(0, 0.03, (n, 1))).clip(0, 1)) for n in seeds)
        alarms[0] += paired_test(one, other, words, same_model=same_model).significant
        alarms[1] += paired_test(one[0], other[0], words).significant
    assert alarms[0] / 300 <= 0.07 and alarms[1] / 300 > 0.3


def test_the_spread_of_trainings_widens_the_interval():
    alike, apart = [[2] * 100] * 3, [[1] * 100, [2] * 100, [3] * 100]
    assert interval(alike, [10] * 100) == pytest.approx((20, 20))
    assert interval(apart, [10] * 100)[1] == pytest.approx(20 + 4.303 * 10 / 3**0.5, rel=0.1)
