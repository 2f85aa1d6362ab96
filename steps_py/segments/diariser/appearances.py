"""An appearance is one local talker of a main block: the unit that is given a speaker's name."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from steps_py.core.audio import Span
from steps_py.segments.diariser.blocks import Findings
from steps_py.segments.diariser.grid import CELL_SECONDS, Floats
from steps_py.segments.diariser.local_talkers import LocalTalker
from steps_py.segments.diariser.places import find_whitener, signatures

HALF_WEIGHT_SECONDS = 2.5
Microphones = tuple[str, tuple[int, ...]]
"""An array's name, and some of its channels."""


@dataclass(frozen=True)
class Appearance:
    block: int
    """Its block's index among all blocks."""
    talker: LocalTalker
    voice: Floats
    """From `voice_sums`."""
    microphones: Microphones
    place: list[Floats]
    """From `signatures`; empty on one channel. Places compare only on the same microphones."""
    start: float
    end: float
    """When the talker first and last leads, in seconds."""

    @property
    def weight(self) -> float:
        """It grows with the seconds of speech, but only to 1: one place colours all of that speech alike."""
        return float(self.voice[0] + 0.01) / float(self.voice[0] + HALF_WEIGHT_SECONDS)


def find_appearances(findings: Sequence[Findings]) -> list[Appearance]:
    """In the order of their blocks, and within a block from the longest to the shortest."""
    overall: dict[Microphones, Floats] = defaultdict(int)  # type: ignore[arg-type]
    for found in findings:
        if found.places is not None:
            overall[found.block.array, found.channels] += found.places[:, -1]
    whiteners = {microphones: find_whitener(total) for microphones, total in overall.items()}
    appearances = []
    for index, found in enumerate(findings):
        if found.voices is None:
            continue
        microphones = found.block.array, found.channels
        parts = [] if found.places is None else signatures(found.places, whiteners[microphones])
        for n in np.argsort(-found.voices[:, 0], kind="stable"):
            talker, place = found.talkers[n], [part[n] for part in parts]
            start, end = (found.block.cells.start + np.flatnonzero(talker.leads)[[0, -1]]) * CELL_SECONDS
            appearances.append(Appearance(index, talker, found.voices[n], microphones, place, start, end))
    return appearances


def agreement(cells: Span, talker: LocalTalker, other_cells: Span, other: LocalTalker) -> tuple[float, float]:
    """The probability that two local talkers are one person, from the cells that their blocks share.

    Also the number of cells that this rests on.
    """
    shared = cells.clip(other_cells)
    own, theirs = shared.within(cells), shared.within(other_cells)
    weight = talker.leads[own].sum() + other.leads[theirs].sum()
    agreeing = talker.leads[own] @ other.resembles[theirs] + other.leads[theirs] @ talker.resembles[own]
    return float(agreeing / (weight + 1e-6)), float(weight)


def continuity(findings: Sequence[Findings], earlier: Appearance, later: Appearance) -> tuple[float, float]:
    """`agreement` for appearances in neighbouring main blocks, as the block between them sees it."""
    bridge = findings[earlier.block + 1]
    if not bridge.talkers:
        return 0.0, 0.0
    resembles = np.array([talker.resembles for talker in bridge.talkers])
    shares, weights = [], []
    for appearance in (earlier, later):
        cells = findings[appearance.block].block.cells
        shared = cells.clip(bridge.block.cells)
        leads = appearance.talker.leads[shared.within(cells)]
        shares.append(resembles[:, shared.within(bridge.block.cells)] @ leads / (leads.sum() + 1e-6))
        weights.append(leads.sum())
    return float(np.sqrt(shares[0] * shares[1]).max()), float(min(weights))
