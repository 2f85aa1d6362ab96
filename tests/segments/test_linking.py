"""The linker on made-up appearances: its sums of evidence, and its names over a long recording."""

from dataclasses import replace

import numpy as np
import pytest

from steps_py.segments.diariser.clusters import Clusters
from steps_py.segments.diariser.evidence import MAXIMA, REACH, SUMS_SHAPE, Evidence
from steps_py.segments.diariser.speakers import BATCH, name_appearances
from steps_py.segments.diariser.voices import PITCH_BINS


def evidence_of(count, rng):
    pairs = np.array([(a, b) for b in range(count) for a in range(max(0, b - REACH), b)])
    shapes = (count, 1 + PITCH_BINS + 8), (len(pairs), *SUMS_SHAPE), (len(pairs), MAXIMA)
    voices, sums, maxima = (rng.uniform(0.1, 1, shape).astype(np.float32) for shape in shapes)
    return Evidence(
        voices, np.arange(count) // 3, pairs, sums, np.ones_like(maxima), has_places=True, fewest_speakers=1
    )


def merge_by(clusters, speakers):
    """Merge the clusters of each speaker, and return the features in the order of the speakers."""
    for speaker in np.unique(speakers):
        while len(own := np.unique(clusters.labels[speakers == speaker])) > 1:
            clusters.merge(*own[:2])
    order = [clusters.labels[speakers == speaker][0] for speaker in np.unique(speakers)]
    return clusters.features()[np.ix_(order, order)][np.triu_indices(len(order), 1)]


def test_appearances_that_are_set_apart_take_their_evidence_with_them():
    rng = np.random.default_rng(0)
    evidence, right = evidence_of(150, rng), rng.integers(3, size=150)
    fresh, reviewed = Clusters(evidence), Clusters(evidence)
    fresh.set_apart(slice(0, 150))
    for first in (0, 50, 100):
        reviewed.set_apart(slice(first, first + 50))
    wrong = right.copy()
    wrong[50:100] = rng.integers(4, size=50)
    merge_by(reviewed, wrong)
    reviewed.set_apart(slice(50, 100))
    assert merge_by(reviewed, right) == pytest.approx(merge_by(fresh, right), abs=1e-3)


def test_an_early_slip_is_put_right_once_the_whole_recording_is_known():
    rng = np.random.default_rng(0)
    right = rng.integers(3, size=3 * BATCH)

    def judge(clusters):
        believed = right.copy()
        if clusters.labels[-1] < 0:  # the last batch has not been heard yet
            believed[:10] = 0
        leaders = np.array(
            [np.bincount(believed[clusters.labels == n]).argmax() for n in range(len(clusters))]
        )
        return np.where(leaders[:, None] == leaders, 5.0, -5.0)

    names = name_appearances(evidence_of(len(right), rng), judge, None)
    assert len(set(names)) == len(set(zip(names, right, strict=True))) == 3


@pytest.mark.parametrize(("converse", "expected"), [(True, 3), (False, 4)])
def test_like_voices_that_keep_apart_are_one_person_unless_all_take_long_turns(converse, expected):
    """Clusters 0 and 1 sound alike, and take ten blocks each in turn. The judge doubts that they are one."""
    blocks = np.arange(240)
    if converse:
        heard, blocks = np.ravel([[n // 10 % 2, 2, 3] for n in blocks]), blocks.repeat(3)
    else:
        heard = blocks // 10 % 4
    evidence = evidence_of(len(heard), np.random.default_rng(0))
    voices = np.full_like(evidence.voices, 0.4)
    voices[:, -8:] = np.eye(8)[np.maximum(heard, 1)]

    def judge(clusters):
        leaders = np.array([np.bincount(heard[clusters.labels == n]).argmax() for n in range(len(clusters))])
        return np.where(leaders[:, None] == leaders, 5.0, -3.0)

    names = name_appearances(replace(evidence, voices=voices, main_blocks=blocks), judge, None)
    assert len(set(names)) == expected
