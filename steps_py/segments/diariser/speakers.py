"""Clustering the appearances into speakers. The pair of clusters that is surest to be one is merged first.

So a talker's appearances at one place come together early, and whether they are the talker who was at another
place before is judged late, from all the speech at both.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np

from steps_py.segments.diariser.appearances import Appearance
from steps_py.segments.diariser.blocks import Findings
from steps_py.segments.diariser.evidence import VoiceSpace, cluster_features, pair_evidence, voice_totals
from steps_py.segments.diariser.grid import Floats
from steps_py.segments.diariser.settings import MAX_SPEAKERS

LEAST_ODDS = -1.0
"""Merging stops when no pair has these log odds."""
LEAST_SHARE = 0.02
"""A cluster with less of all the weight is taken for a stray part of some speaker."""
BATCH = 64
"""So many appearances, or about six minutes of a party, join the clusters at a time. Time is then linear."""
MOST_CLUSTERS = 2 * MAX_SPEAKERS
"""So many are carried from batch to batch, which leaves the doubtful merges to the end."""


@dataclass(frozen=True)
class Linker:
    """A small network, from `cluster_features` to the log odds that two clusters are one speaker."""

    space: VoiceSpace
    hidden_weights: Floats
    hidden_bias: Floats
    output_weights: Floats
    output_bias: Floats

    @classmethod
    def load(cls, path: Path) -> Linker:
        with np.load(path) as file:
            arrays = {name: file[name].astype(np.float32) for name in file}
        return cls(VoiceSpace(arrays.pop("scales"), arrays.pop("nuisance")), **arrays)

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = vars(self) | {
            "scales": self.space.scales,
            "nuisance": self.space.nuisance.astype(np.float16),
        }
        del arrays["space"]
        np.savez(path, **arrays)

    def odds(self, features: Floats) -> Floats:
        hidden = np.maximum(features @ self.hidden_weights + self.hidden_bias, 0)
        return hidden @ self.output_weights + self.output_bias


class Clusters:
    """Appearances in clusters, with the evidence on each pair of clusters."""

    def __init__(self, findings: Sequence[Findings], appearances: Sequence[Appearance], space: VoiceSpace):
        self.findings, self.appearances = findings, appearances
        self._voices = voice_totals(appearances, space)
        self._has_places = any(appearance.place for appearance in appearances)
        self.labels = np.zeros(0, int)
        """The cluster of each appearance that has been added."""
        self.totals = self._voices[:0]
        sums, maxima = pair_evidence(findings, appearances[0], appearances[0])
        self._sums, self._maxima = (np.zeros((0, 0, *x.shape), np.float32) for x in (sums, maxima))

    def __len__(self) -> int:
        return len(self.totals)

    def add(self, count: int) -> None:
        """Make a cluster of each of the next `count` appearances, as far as there are any."""
        new = range(len(self.labels), min(len(self.labels) + count, len(self.appearances)))
        self.labels = np.concatenate([self.labels, len(self) + np.arange(len(new))])
        self.totals = np.concatenate([self.totals, self._voices[new]])
        self._sums = np.pad(self._sums, [(0, len(new))] * 2 + [(0, 0)] * 2)
        self._maxima = np.pad(self._maxima, [(0, len(new))] * 2 + [(0, 0)])
        for later in new:
            for earlier in range(max(0, later - BATCH), later):
                sums, maxima = pair_evidence(
                    self.findings, self.appearances[earlier], self.appearances[later]
                )
                a, b = self.labels[earlier], self.labels[later]
                self._sums[a, b] = self._sums[b, a] = self._sums[a, b] + sums
                self._maxima[a, b] = self._maxima[b, a] = np.maximum(self._maxima[a, b], maxima)

    def features(self) -> Floats:
        return cluster_features(self.totals, self._sums, self._maxima, has_places=self._has_places)

    def merge(self, kept: int, gone: int) -> None:
        for table, combine in ((self._sums, np.add), (self._maxima, np.maximum)):
            table[kept] = table[:, kept] = combine(table[kept], table[gone])
        self.totals[kept] += self.totals[gone]
        left = np.arange(len(self)) != gone
        self.totals, self._sums, self._maxima = (
            self.totals[left],
            self._sums[left][:, left],
            self._maxima[left][:, left],
        )
        self.labels = (np.cumsum(left) - 1)[np.where(self.labels == gone, kept, self.labels)]


def _merge_down(clusters: Clusters, linker: Linker, fewest: int, most: int, least_share: float = 0) -> None:
    """Merge while two clusters are likely one, or there are too many, or one is too small to be a speaker."""
    while len(clusters) > fewest:
        odds = linker.odds(clusters.features())
        np.fill_diagonal(odds, -np.inf)
        if odds.max() < LEAST_ODDS:
            weights = clusters.totals[:, 0]
            is_small = weights < least_share * weights.sum()
            if is_small.any():
                odds[~is_small] = -np.inf
            elif len(clusters) <= most:
                return
        gone, kept = divmod(int(odds.argmax()), len(odds))
        clusters.merge(kept, gone)


def name_appearances(
    linker: Linker, findings: Sequence[Findings], appearances: Sequence[Appearance], speakers: int | None
) -> list[int]:
    """A number for each appearance's speaker. They are counted, unless `speakers` says how many there are."""
    clusters = Clusters(findings, appearances, linker.space)
    while len(clusters.labels) < len(appearances):
        clusters.add(BATCH)
        _merge_down(clusters, linker, MOST_CLUSTERS, MOST_CLUSTERS)
    fewest = max(1, median_low(found.at_once for found in findings))
    _merge_down(clusters, linker, speakers or fewest, speakers or MAX_SPEAKERS, LEAST_SHARE)
    return clusters.labels.tolist()
