"""Finding the directions in which one person's voice varies from block to block.

The directions in which people differ are not learnt: ten speakers are too few for those to hold for others.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from egs.diariser.examples import truth
from egs.diariser.scenes import draw_scene
from steps_py.segments.diariser.evidence import VoiceSpace
from steps_py.segments.diariser.grid import BLOCK_CELLS, CELL, Floats
from steps_py.segments.diariser.local_talkers import LocalTalker
from steps_py.segments.diariser.separation import separate
from steps_py.segments.diariser.voices import PITCH_BINS, voice_statistics, voice_sums

BLOCKS, DIRECTIONS, PITCH_WEIGHT = 3, 96, 3


def scene_voices(data: Path, filters: Path, seed: int) -> list[Floats]:
    """For each talker of a scene, the `voice_sums` of each block in which they talk, by the true turns."""
    scene, voices = draw_scene(seed, data, BLOCKS * BLOCK_CELLS * CELL), defaultdict(list)
    blocks = zip(
        np.split(scene.mixture, BLOCKS, axis=1), np.split(truth(scene)[0], BLOCKS, axis=1), strict=True
    )
    for samples, talking in blocks:
        if present := np.flatnonzero(talking.sum(axis=1) > 3).tolist():
            talkers = [LocalTalker(talking[n], talking[n], talking[n]) for n in present]
            for n, speech in zip(present, separate(samples, talkers).speech, strict=True):
                voices[n].append(voice_sums(filters, speech))
    return [np.stack(sums) for sums in voices.values()]


def fit_voice_space(talkers: Sequence[Floats]) -> VoiceSpace:
    statistics = [voice_statistics(sums) for sums in talkers]
    scales = np.concatenate(statistics).std(axis=0) + 1e-3
    scales[-PITCH_BINS:] = scales[-PITCH_BINS:].mean() / PITCH_WEIGHT
    deviations = []
    for sums, own in zip(talkers, statistics, strict=True):
        weights = sums[:, 0] / (sums[:, 0] + 2)
        deviations.append(
            (own - np.average(own, axis=0, weights=weights)) / scales * np.sqrt(weights[:, None])
        )
    stacked = np.concatenate(deviations).astype(np.float64)
    variances, directions = np.linalg.eigh(stacked.T @ stacked)
    kept_share = (1 + variances[-DIRECTIONS:].clip(0) / (2 * variances.mean())) ** -0.5
    return VoiceSpace(scales, (directions[:, -DIRECTIONS:] * np.sqrt(1 - kept_share)).astype(np.float32))
