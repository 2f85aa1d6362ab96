"""Who talks when within one block, before anything is known of who they are in other blocks."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import expit

from steps_py.core.audio import Samples
from steps_py.segments.diariser.cues import find_cues
from steps_py.segments.diariser.grid import Floats
from steps_py.segments.diariser.models import Models, load_onnx
from steps_py.segments.diariser.segmentation import segment, talker_probabilities

SAME_LEADER = 0.6
"""Cells are grouped while the mean probability that they have the same leader is above this."""
LEAST_CELLS_LED = 3
MOST_LIKENESS = 0.4
CLEARLY_NO_SPEECH = 0.85
SUSTAINED_CELLS = 40
NEAR_CELLS = 40
"""A cell's opinion of another counts less by a factor of e for each so many cells between them."""


@dataclass(frozen=True)
class LocalTalker:
    """A cell's "leader" is the talker who is strongest in it. Each field has a value for each cell."""

    talks: Floats
    """The probability that this talker is in a turn."""
    leads: Floats
    """Between 0 and 1 for the cells that this talker was found to lead, and 0 for the others."""
    resembles: Floats
    """The probability that the cell's leader is this talker, if it has one."""


def group_cells(pair_odds: Floats, cell_odds: Floats) -> list[LocalTalker]:
    """From the outputs of the pair network, which egs/diariser/network.py describes."""
    has_leader, leader_talks = expit(cell_odds[0]), expit(pair_odds[0])
    same_leader = expit((pair_odds[1] + pair_odds[1].T) / 2)
    cells = np.arange(len(has_leader))
    led = cells[has_leader > 0.5]
    if len(led) < LEAST_CELLS_LED:
        return []
    distances = 1 - same_leader[np.ix_(led, led)][np.triu_indices(len(led), 1)]
    labels = fcluster(linkage(distances, "average"), 1 - SAME_LEADER, "distance")
    talkers = []
    for label in np.flatnonzero(np.bincount(labels) >= LEAST_CELLS_LED):
        own = led[labels == label]
        leads = np.zeros(len(cells), np.float32)
        leads[own] = (same_leader[np.ix_(own, own)].mean(axis=1) * has_leader[own]) ** 2
        weights = leads[own, None] * np.exp(-abs(own[:, None] - cells) / NEAR_CELLS, dtype=np.float32)
        talks = np.average(leader_talks[own], axis=0, weights=weights)
        talkers.append(LocalTalker(talks, leads, np.average(same_leader[own], axis=0, weights=weights)))
    return talkers


def _distinct(talkers: list[LocalTalker], fewest: int) -> list[LocalTalker]:
    """Drop those who much resemble a stronger one: most are that talker again, or a blend of two."""
    kept: list[LocalTalker] = []
    for talker in sorted(talkers, key=lambda talker: -talker.leads.sum()):
        likenesses = (np.average(other.resembles, weights=talker.leads) for other in kept)
        if len(kept) < fewest or max(likenesses, default=0) <= MOST_LIKENESS:
            kept.append(talker)
    return kept


def _on_one_channel(models: Models, samples: Samples) -> list[LocalTalker]:
    probabilities = talker_probabilities(models.segmentation, samples)
    shares = probabilities / (probabilities.sum(axis=0) + 1e-6)
    return [
        LocalTalker(talks, share**4 * (talks > 0.5), share)
        for talks, share in zip(probabilities, shares, strict=True)
        if (talks > 0.5).sum() >= LEAST_CELLS_LED
    ]


def find_local_talkers(models: Models, groups: list[Samples]) -> tuple[list[LocalTalker], int]:
    """The talkers in groups of channels (D, cells * CELL) of one array, and how many surely talk at once."""
    if not groups[0].any():
        return [], 0
    if len(groups[0]) == 1:
        return _on_one_channel(models, groups[0][0]), 0
    segmentation = segment(models.segmentation, groups[0][0])
    # pyannote's model is unsure of distant babble, so it only rules out blocks that clearly have no speech.
    if segmentation.counts[0].min() > CLEARLY_NO_SPEECH:
        return [], 0
    cues = find_cues(groups, segmentation)
    pair_odds, cell_odds = load_onnx(models.pair_network).run(None, cues._asdict())
    sure_cells = (expit(cell_odds[1:]) > 0.9).sum(axis=1)
    at_once = int((sure_cells >= SUSTAINED_CELLS).sum())
    return _distinct(group_cells(pair_odds, cell_odds), at_once), at_once
