"""Clustering the appearances into speakers. The pair of clusters that is surest to be one is merged first.

So a talker's appearances at one place come together early, and whether they are the talker who was at another
place before is judged late, from all the speech at both.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from steps_py.segments.diariser.clusters import Clusters
from steps_py.segments.diariser.company import seem_split
from steps_py.segments.diariser.evidence import Evidence, VoiceSpace
from steps_py.segments.diariser.grid import Floats
from steps_py.segments.diariser.settings import MAX_SPEAKERS

LEAST_ODDS = -0.25
"""Merging stops when no pair has these log odds."""
LEAST_SHARE, LEAST_SHARE_IF_LONG = 0.01, 0.02
"""A cluster with less of all the weight is taken for a stray part of some speaker. Over several batches,
strays find each other and add up."""
SPLIT_ODDS = 8.0
"""Added to the log odds of two clusters that `seem_split`."""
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

    def judge(self, clusters: Clusters) -> Floats:
        return self.odds(clusters.features())


Judge = Callable[[Clusters], Floats]
"""It gives the log odds (C, C) that each two clusters are one speaker."""


def _merge_down(clusters: Clusters, judge: Judge, fewest: int, most: int, least_share: float = 0) -> None:
    """Merge while two clusters are likely one, or there are too many, or one is too small to be a speaker."""
    while len(clusters) > fewest:
        odds = judge(clusters)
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


def name_appearances(evidence: Evidence, judge: Judge, speakers: int | None) -> list[int]:
    """A number for each appearance's speaker. They are counted, unless `speakers` says how many there are."""
    clusters = Clusters(evidence)
    batches = [slice(first, first + BATCH) for first in range(0, len(evidence.voices), BATCH)]
    for batch in batches:
        clusters.set_apart(batch)
        _merge_down(clusters, judge, MOST_CLUSTERS, MOST_CLUSTERS)
    bounds = speakers or evidence.fewest_speakers, speakers or MAX_SPEAKERS
    if len(batches) == 1:
        _merge_down(clusters, judge, *bounds, LEAST_SHARE)
        return clusters.labels.tolist()

    def judge_with_company(whole: Clusters) -> Floats:
        return judge(whole) + np.float32(SPLIT_ODDS) * seem_split(whole)

    _merge_down(clusters, judge_with_company, *bounds, LEAST_SHARE_IF_LONG)
    # Early batches were judged when little was known of the voices, so each is judged again against the rest.
    for batch in batches:
        clusters.set_apart(batch)
        _merge_down(clusters, judge, *bounds, LEAST_SHARE)
    _merge_down(clusters, judge_with_company, *bounds, LEAST_SHARE_IF_LONG)
    return clusters.labels.tolist()
