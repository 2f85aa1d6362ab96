"""How far a WER can be trusted: intervals from the bootstrap of Bisani and Ney (2004), over utterances,
and p from a permutation test, which holds however few the utterances are.

Utterances are taken as independent. Those of one talker or room are not quite, so the figures describe
these parties, and say nothing of how much another party would differ.

Where a system finds its own segments, a stretch of time takes the place of an utterance.
"""

from dataclasses import dataclass
from functools import lru_cache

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
    """Two-sided; never below 1 / (RESAMPLES + 1)."""

    @property
    def significant(self) -> bool:
        return self.p < LEVEL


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


def _bounds(rates: NDArray[np.float64]) -> tuple[float, float]:
    low, high = np.quantile(rates, [LEVEL / 2, 1 - LEVEL / 2])
    return float(low), float(high)


def interval(errors: ArrayLike, words: ArrayLike, seed: int = 0) -> tuple[float, float]:
    """The 95% interval of the WER in percent, from each utterance's errors and reference words."""
    return _bounds(_rates(errors, words, seed))


def paired_test(errors: ArrayLike, baseline: ArrayLike, words: ArrayLike, seed: int = 0) -> Difference:
    """Compare two systems' errors on the same utterances: how often would swaps at random differ as much?"""
    extra = np.subtract(errors, baseline, dtype=np.float32)
    bounds, total = _bounds(_rates(extra, words, seed)), float(extra.sum())
    as_large = np.count_nonzero(np.abs(_swaps(len(extra), seed) @ extra) >= abs(total))
    return Difference(100 * total / float(np.sum(words)), *bounds, (1 + int(as_large)) / (1 + RESAMPLES))
