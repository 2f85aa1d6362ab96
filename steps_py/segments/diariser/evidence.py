"""The evidence that two clusters of appearances are one speaker: from voices, places and times."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low
from typing import Self

import numpy as np
from numpy.typing import NDArray

from steps_py.segments.diariser.appearances import Appearance, agreement, continuity
from steps_py.segments.diariser.blocks import Findings
from steps_py.segments.diariser.cues import cosines
from steps_py.segments.diariser.grid import Floats
from steps_py.segments.diariser.places import FINE_PARTS, PLACE_PARTS
from steps_py.segments.diariser.voices import PITCH_BINS, voice_statistics

MEMORY_SECONDS = (12.0, 80.0)
"""Two places say less about who is there as time passes between them: with each of these time constants."""
VOICE_DIMENSIONS = 48
REACH = 64
"""Times and places are compared between appearances that are up to so many apart."""
SUMS_SHAPE, MAXIMA = (2 + len(MEMORY_SECONDS), 1 + PLACE_PARTS), 4


@dataclass(frozen=True)
class VoiceSpace:
    """Where voices are compared. The directions in which one person's speech varies are shrunk."""

    scales: Floats
    """(values,) of `voice_statistics`."""
    nuisance: Floats
    """(values, directions) Each direction is scaled by the root of the share of it that is taken out."""

    def embed(self, statistics: Floats, weights: Floats) -> Floats:
        """(n, at most `VOICE_DIMENSIONS`), on the principal axes of this recording's voices."""
        centred = (statistics - np.average(statistics, axis=0, weights=weights)) / self.scales
        white = centred - centred @ self.nuisance @ self.nuisance.T
        axes = np.linalg.svd(white * weights[:, None], full_matrices=False)[2][:VOICE_DIMENSIONS]
        return white @ axes.T / np.float32(np.sqrt(white.shape[1]))


def voice_totals(appearances: Sequence[Appearance], space: VoiceSpace) -> Floats:
    """(n, values) What each adds to its cluster's voice: a weight, and the pitch and embedding times that."""
    sums = np.stack([appearance.voice for appearance in appearances])
    weights = np.array([appearance.weight for appearance in appearances], np.float32)
    statistics = voice_statistics(sums).astype(np.float32)
    voices = np.hstack([statistics[:, -PITCH_BINS:], space.embed(statistics, weights)])
    return np.column_stack([weights, voices * weights[:, None]])


def pair_evidence(
    findings: Sequence[Findings], earlier: Appearance, later: Appearance
) -> tuple[Floats, Floats]:
    """What two appearances add to the sums of their two clusters, and to their maxima.

    Each row of the sums is a weight, followed by values times that weight. The rows are for a shared block,
    for neighbouring blocks, and for the likeness of places under each of `MEMORY_SECONDS`. That for
    neighbouring blocks also holds the pair's own weight.
    """
    sums = np.zeros(SUMS_SHAPE, np.float32)
    weight = np.sqrt(earlier.weight * later.weight)
    gap = max(0, later.start - earlier.end, earlier.start - later.end)
    bridged = likeness = 0.0
    if earlier.block == later.block:
        cells = findings[later.block].block.cells
        same = agreement(cells, earlier.talker, cells, later.talker)[0]
        talks = np.stack([earlier.talker.talks, later.talker.talks]) > 0.5
        at_once = talks.all(axis=0).sum() / (talks.sum(axis=1).min() + 1)
        sums[0, :3] = weight * np.array([1, np.sqrt(same), at_once])
    elif later.block - earlier.block == 2:
        same, cells_led = continuity(findings, earlier, later)
        sums[1, :3] = cells_led / 16, cells_led / 16 * same, weight
        bridged = same * np.sqrt(min(cells_led / 8, 1))
    if later.place and earlier.microphones == later.microphones:
        parts = np.array([a @ b for a, b in zip(earlier.place, later.place, strict=True)])
        if earlier.block != later.block:
            likeness = parts[:FINE_PARTS].mean()
            sums[2:] = np.outer(weight * np.exp(-gap / np.array(MEMORY_SECONDS)), [1, *parts])
    return sums, np.array([bridged, likeness, likeness * np.exp(-gap / 60), np.exp(-gap / 30)], np.float32)


@dataclass(frozen=True)
class Evidence:
    """All that is known about who a recording's appearances are."""

    voices: Floats
    """From `voice_totals`."""
    main_blocks: NDArray[np.intp]
    """The number of each appearance's block among the main ones."""
    pairs: NDArray[np.intp]
    """(pairs, 2) An earlier and a later appearance, in the order of the later."""
    sums: Floats
    maxima: Floats
    """The `pair_evidence` of each pair."""
    has_places: bool
    fewest_speakers: int

    @classmethod
    def of(cls, findings: Sequence[Findings], appearances: Sequence[Appearance], space: VoiceSpace) -> Self:
        later, apart = np.nonzero(np.arange(len(appearances))[:, None] > np.arange(REACH))
        pairs = np.column_stack([later - apart - 1, later])
        sums, maxima = (
            np.zeros((len(pairs), *SUMS_SHAPE), np.float32),
            np.zeros((len(pairs), MAXIMA), np.float32),
        )
        for n, (first, second) in enumerate(pairs.tolist()):
            sums[n], maxima[n] = pair_evidence(findings, appearances[first], appearances[second])
        has_places = any(appearance.place for appearance in appearances)
        fewest = max(1, median_low(found.at_once for found in findings))
        main_blocks = np.array([appearance.block // 2 for appearance in appearances])
        return cls(voice_totals(appearances, space), main_blocks, pairs, sums, maxima, has_places, fewest)

    def pairs_with(self, batch: slice) -> NDArray[np.intp]:
        """The numbers of the pairs that have one of these appearances in them."""
        near = np.arange(*np.searchsorted(self.pairs[:, 1], [batch.start, batch.stop + REACH]))
        return near[((self.pairs[near] >= batch.start) & (self.pairs[near] < batch.stop)).any(axis=1)]


def _squared_distances(vectors: Floats) -> Floats:
    lengths = np.square(vectors).sum(axis=1)
    return np.maximum(lengths + lengths[:, None] - 2 * vectors @ vectors.T, 0)


def cluster_features(totals: Floats, sums: Floats, maxima: Floats, *, has_places: bool) -> Floats:
    """(C, C, features) from the clusters' `voice_totals` (C, values) and `pair_evidence` (C, C, ...)."""
    weight = totals[:, 0]
    _, pitch, voice = np.split(totals / weight[:, None], [1, 1 + PITCH_BINS], axis=1)
    cosine = cosines(voice.T)
    # How alike each is to the cluster that most resembles it, other than its partner.
    others = np.where(np.eye(len(weight), dtype=bool), -1, cosine)
    second, first = np.sort(others, axis=1)[:, -2:].T[..., None]
    rival = np.maximum(np.where(others == first, second, first), -0.3)

    def both(values: Floats) -> list[Floats]:
        """A value of each cluster: that of the pair's lighter cluster, and that of its heavier one."""
        values = np.broadcast_to(values, cosine.shape)
        is_lighter = weight[:, None] <= weight
        return [np.where(is_lighter, values, values.T), np.where(is_lighter, values.T, values)]

    means = sums[..., 1:] / (sums[..., :1] + 1e-3)
    # Two people share a block half as often as they are in neighbouring ones. One person seldom shares any.
    together, adjacent = sums[..., 0, 0], sums[..., 1, 2].clip(min=0) / 2
    sharing = (together + 0.5) / (adjacent + 0.5)
    features = [
        np.log(sharing).clip(-2, 0.5),
        np.log1p(together).clip(max=3),
        np.sqrt(together / np.minimum(weight, weight[:, None])),
        *both(np.log(weight.clip(5, 30))[:, None]),
        np.full_like(cosine, has_places),
        cosine,
        np.log(_squared_distances(voice) + 1e-3),
        np.log(_squared_distances(pitch) + 0.03),
        *both(rival),
        *both(np.log(np.minimum(weight, 5))[:, None]),
        *both(np.sqrt(weight / weight.sum())[:, None]),
        *both(np.log(np.square(voice).sum(axis=1, keepdims=True) + 1e-3)),
        *np.moveaxis(sums[..., 0] / (sums[..., 0] + 1), -1, 0),
        means[..., 0, 0],
        means[..., 0, 1],
        means[..., 1, 0],
        *np.moveaxis(means[..., 2:, :].reshape(*cosine.shape, -1), -1, 0),
        *np.moveaxis(maxima, -1, 0),
    ]
    return np.stack(features, axis=-1).astype(np.float32)
