"""From the named talkers of overlapping blocks to each speaker's turns."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.ndimage import find_objects, label

from steps_py.segments.diariser.appearances import Appearance, agreement
from steps_py.segments.diariser.blocks import Findings
from steps_py.segments.diariser.grid import CELL_SECONDS, Floats
from steps_py.segments.diariser.local_talkers import LocalTalker

IN_TURN, SURE = 0.48, 0.65
"""A turn is a run of cells above the first of these probabilities, with one above the second."""
LEAST_AGREEMENT = 0.3
SHORTEST_PAUSE, SHORTEST_TURN = 0.3, 0.2


def _named_talkers(
    findings: Sequence[Findings], appearances: Sequence[Appearance], speakers: Sequence[int]
) -> list[list[tuple[int, LocalTalker]]]:
    """For each block. A bridging block's talker is whom they agree with best in the main blocks beside it."""
    named: list[list[tuple[int, LocalTalker]]] = [[] for _ in findings]
    for appearance, speaker in zip(appearances, speakers, strict=True):
        named[appearance.block].append((speaker, appearance.talker))
    for index in range(1, len(findings), 2):
        for talker in findings[index].talkers:
            votes = np.zeros(max(speakers, default=0) + 1)
            for side in (index - 1, index + 1):
                for speaker, other in named[side]:
                    same, weight = agreement(
                        findings[index].block.cells, talker, findings[side].block.cells, other
                    )
                    votes[speaker] += weight * max(0, same - LEAST_AGREEMENT)
            if votes.any():
                named[index].append((int(votes.argmax()), talker))
    return named


def speaker_activity(
    findings: Sequence[Findings], appearances: Sequence[Appearance], speakers: Sequence[int]
) -> Floats:
    """(speakers, cells) The probability of being in a turn. A block is trusted most in its middle."""
    activity = np.zeros((max(speakers, default=-1) + 1, findings[-1].block.cells.stop), np.float32)
    weights = np.zeros_like(activity)
    for found, named in zip(findings, _named_talkers(findings, appearances, speakers), strict=True):
        cells = found.block.cells
        own = np.zeros((len(activity), cells.size), np.float32)
        for speaker, talker in named:
            own[speaker] = np.maximum(own[speaker], talker.talks)
        # A block that heard more talkers at once than it could name cannot say that the others are silent.
        is_named = own.any(axis=1, keepdims=True)
        trust = np.hamming(cells.size) * np.where(is_named | (is_named.sum() >= found.at_once), 1, 0.01)
        activity[:, slice(*cells)] += own * trust
        weights[:, slice(*cells)] += trust
    return activity / weights


def find_turns(activity: Floats, seconds: float) -> Iterator[tuple[float, float]]:
    """One speaker's turns, to 10 ms, in a recording of this length."""
    times = np.arange(int(seconds * 100)) / 100
    fine = np.interp(times + 0.005, (np.arange(len(activity)) + 0.5) * CELL_SECONDS, activity)
    turns: list[tuple[float, float]] = []
    for (run,) in find_objects(label(fine > IN_TURN)[0]) if len(fine) else ():
        if fine[run].max() > SURE:
            continues = turns and run.start / 100 - turns[-1][1] < SHORTEST_PAUSE
            turns.append((turns.pop()[0] if continues else run.start / 100, run.stop / 100))
    return (turn for turn in turns if turn[1] - turn[0] >= SHORTEST_TURN)
