"""Finding the directions in which one person's voice varies from block to block.

The directions in which people differ are not learnt: ten speakers are too few for those to hold for others.
"""

from collections.abc import Sequence

import numpy as np

from egs.diariser.cases import Case
from steps_py.segments.diariser.evidence import VoiceSpace
from steps_py.segments.diariser.voices import PITCH_BINS, voice_statistics

DIRECTIONS, PITCH_WEIGHT, SHRINK_FROM = 96, 3, 2
"""The last is the variance, as a multiple of the mean, at which a direction's variance is halved."""


def fit_voice_space(cases: Sequence[Case]) -> VoiceSpace:
    talkers = [
        np.stack([appearance.voice for appearance in case.appearances])[case.speakers == speaker]
        for case in cases
        for speaker in np.unique(case.speakers)
    ]
    statistics = [voice_statistics(sums) for sums in talkers]
    scales = np.concatenate(statistics).std(axis=0) + 1e-3
    scales[-PITCH_BINS:] = scales[-PITCH_BINS:].mean() / PITCH_WEIGHT
    deviations = []
    for sums, own in zip(talkers, statistics, strict=True):
        weights = sums[:, 0] / (sums[:, 0] + 1)
        deviations.append(
            (own - np.average(own, axis=0, weights=weights)) / scales * np.sqrt(weights[:, None])
        )
    stacked = np.concatenate(deviations).astype(np.float64)
    variances, directions = np.linalg.eigh(stacked.T @ stacked)
    kept_share = (1 + variances[-DIRECTIONS:].clip(0) / (SHRINK_FROM * variances.mean())) ** -0.5
    return VoiceSpace(scales, (directions[:, -DIRECTIONS:] * np.sqrt(1 - kept_share)).astype(np.float32))
