"""How far a WER can be trusted: intervals from the bootstrap of Bisani and Ney (2004), over utterances,
and p from a permutation test, which holds however few the utterances are.

Utterances are taken as independent. Those of one talker or room are not quite, so the figures describe
these parties, and say nothing of how much another party would differ.

Where a system finds its own segments, a stretch of time takes the place of an utterance.

Errors may have a row for each training of a model. Their mean is then judged, and its uncertainty over the
trainings, by Student's t, is added to that over the utterances.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

RESAMPLES = 2000
LEVEL = 0.05
"""Intervals cover 1 - LEVEL, and a difference with p below LEVEL is significant."""


@dataclass(frozen=True)
class Difference:
    """A system's WER less its baseline's, in points."""

    delta: float
    low: float
    high: float
    p: float
    """Two-sided, for this test alone."""
    corrected_p: float
    """For all the tests of its table, once `corrected` has seen them."""
    least: float = 0
    """A smaller difference could come from training the same model again."""

    @property
    def significant(self) -> bool:
        return self.corrected_p < LEVEL and abs(self.delta) >= self.least

    def as_dict(self) -> dict[str, Any]:
        return {
            "delta": self.delta,
            "interval": [self.low, self.high],
            "p": self.p,
            "corrected_p": self.corrected_p,
            "significant": self.significant,
        }


@lru_cache(maxsize=2)
def _draws(size: int, seed: int) -> NDArray[np.float32]:
    """How often each resample (row) draws each utterance. Sums of counts are exact up to 2**24."""
    rng = np.random.default_rng(seed)
    draws = np.empty((RESAMPLES, size), np.float32)
    for row in draws:
        row[:] = np.bincount(rng.integers(size, size=size), minlength=size)
    return draws


@lru_cache(maxsize=2)
def _swaps(size: int, seed: int) -> NDArray[np.float32]:
    """-1 where a permutation (row) swaps the two systems' results for an utterance, and 1 elsewhere."""
    coins = np.random.default_rng([seed, 1]).integers(2, size=(RESAMPLES, size), dtype=np.int8)
    return (2 * coins - 1).astype(np.float32)


def _rates(errors: ArrayLike, words: ArrayLike, seed: int) -> NDArray[np.float64]:
    """100 errors / words in each resample that drew any words."""
    columns = np.array([errors, words], np.float32).T
    if not columns[:, 1].any():
        raise ValueError("a WER needs at least one reference word")
    sums = (_draws(len(columns), seed) @ columns).astype(np.float64)
    sums = sums[sums[:, 1] > 0]
    return 100 * sums[:, 0] / sums[:, 1]


def _training_noise(
    errors: NDArray[np.float32], spread_of: NDArray[np.float32], stream: int
) -> NDArray[np.float64]:
    """Draws of how far the mean total of `errors` may lie from that of endless trainings.

    The spread of one training is measured on `spread_of`. Both have a row for each training.
    """
    if len(spread_of) == 1:
        return np.zeros(RESAMPLES)
    draws = np.random.default_rng([stream, 2]).standard_t(len(spread_of) - 1, RESAMPLES)
    return draws * spread_of.sum(axis=1, dtype=np.float64).std(ddof=1) / math.sqrt(len(errors))


def _rows(errors: ArrayLike) -> NDArray[np.float32]:
    return np.atleast_2d(np.asarray(errors, np.float32))


def _bounds(
    errors: ArrayLike, words: ArrayLike, noise: NDArray[np.float64], seed: int
) -> tuple[float, float]:
    rates = _rates(errors, words, seed)
    rates += 100 * noise[: len(rates)] / np.asarray(words).sum()
    low, high = np.quantile(rates, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


def interval(errors: ArrayLike, words: ArrayLike, seed: int = 0) -> tuple[float, float]:
    """The 95% interval of the WER in percent, from each utterance's errors and reference words."""
    rows = _rows(errors)
    low, high = _bounds(rows.mean(axis=0), words, _training_noise(rows, rows, 0), seed)
    return max(0.0, low), high


def paired_test(
    errors: ArrayLike, baseline: ArrayLike, words: ArrayLike, seed: int = 0, *, same_model: bool = True
) -> Difference:
    """Compare two systems' errors on the same utterances: how often would swaps at random differ as much?

    With the `same_model`, the two systems' rows are from the same trainings, and are paired too. Otherwise a
    model that was trained once is taken to vary as much as the other.
    """
    own, theirs = _rows(errors), _rows(baseline)
    if same_model:
        noise = _training_noise(own, own - theirs, 0)
    else:
        noise = _training_noise(own, own if len(own) > 1 else theirs, 0)
        noise -= _training_noise(theirs, theirs if len(theirs) > 1 else own, 1)
    extra = own.mean(axis=0) - theirs.mean(axis=0)
    total = float(extra.sum())
    as_large = np.count_nonzero(np.abs(_swaps(len(extra), seed) @ extra + noise) >= abs(total) - 1e-3)
    p = (1 + int(as_large)) / (1 + RESAMPLES)
    if not (as_large or noise.any()):
        # The draws cannot show a smaller p, which a table of many rows needs. Hoeffding's bound can.
        p = min(p, 2 * math.exp(-(total**2) / (2 * float(extra @ extra))))
    points = 100 * total / float(np.asarray(words).sum())
    return Difference(points, *_bounds(extra, words, noise, seed), p, p)


def corrected(tests: Sequence[Difference | None]) -> list[Difference | None]:
    """Holm's correction (1979): the chance that any of these is significant by luck is then below LEVEL."""
    ranked = sorted((test.p, n, test) for n, test in enumerate(tests) if test)
    result, highest = list(tests), 0.0
    for rank, (p, n, test) in enumerate(ranked):
        highest = max(highest, min(1.0, p * (len(ranked) - rank)))
        result[n] = replace(test, corrected_p=highest)
    return result
