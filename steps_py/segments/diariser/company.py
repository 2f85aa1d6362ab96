"""Who is heard with whom. Over a long recording this tells what a voice, coloured by its place, cannot.

People at one party keep turning up in the same blocks. Two clusters that sound alike, are both heard through
the same hours, and yet keep out of each other's blocks, are one person at two kinds of place.
"""

import numpy as np
from numpy.typing import NDArray

from steps_py.segments.diariser.clusters import Clusters
from steps_py.segments.diariser.cues import cosines
from steps_py.segments.diariser.voices import PITCH_BINS

STRETCH_BLOCKS = 40
"""Main blocks, or 14 minutes. Within a stretch, a cluster is taken to be as likely in one as in another."""
LEAST_EXPECTED = 2.0
"""The weight of about 15 shared blocks. With less, their absence may be chance."""
APART, TOGETHER = 0.6, 0.75
"""Below the first share of the expected weight two clusters seldom meet, and above the second they do."""
LEAST_LIKENESS = 0.35
"""The cosine between two voices that sound alike."""


def seem_split(clusters: Clusters) -> NDArray[np.bool_]:
    """(C, C) Whether each two clusters seem to be one person who was split in this way.

    Both must share blocks with somebody else: where all take long turns, seldom meeting says nothing.
    """
    blocks = clusters.evidence.main_blocks
    heard = np.zeros((len(clusters), (blocks.max() // STRETCH_BLOCKS + 1) * STRETCH_BLOCKS))
    np.add.at(heard, (clusters.labels, blocks), clusters.evidence.voices[:, 0])
    stretches = heard.reshape(len(heard), -1, STRETCH_BLOCKS).sum(axis=2)
    shared, expected = heard @ heard.T, stretches @ stretches.T / STRETCH_BLOCKS
    is_telling = (expected > LEAST_EXPECTED) & ~np.eye(len(heard), dtype=bool)
    has_company = (is_telling & (shared > TOGETHER * expected)).any(axis=1)
    sound_alike = cosines(clusters.totals[:, 1 + PITCH_BINS :].T) > LEAST_LIKENESS
    return is_telling & (shared < APART * expected) & sound_alike & has_company & has_company[:, None]
