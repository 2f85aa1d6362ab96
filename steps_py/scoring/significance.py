"""How far a WER can be trusted: the bootstrap of Bisani and Ney (2004), over utterances.

Utterances are taken as independent. Those of one talker or room are not quite, so the figures describe
these parties, and say nothing of how much another party would differ.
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
    """Two-sided; never below 2 / (RESAMPLES + 1)."""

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
    """Compare two systems' errors on the same utterances, resampling both together."""
    extra = np.asarray(errors) - np.asarray(baseline)
    rates = _rates(extra, words, seed)
    if np.count_nonzero(extra) < 6:  # even if all favour one side, a fair coin does that over 5% of the time
        p = 1.0
    else:
        p = min(1.0, 2 * (1 + int(min((rates <= 0).sum(), (rates >= 0).sum()))) / (1 + len(rates)))
    return Difference(float(100 * extra.sum() / np.sum(words)), *_bounds(rates), p)
