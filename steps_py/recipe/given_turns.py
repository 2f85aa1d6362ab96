"""A session's segments from someone else's RTTM file."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from steps_py.core.segment import Segment
from steps_py.corpus.model import Session
from steps_py.scoring.der import merged_turns
from steps_py.segments.clocks import TranscriptClocks
from steps_py.segments.rttm import refuse_late


def place_turns(session: Session, turns: Sequence[Segment], array: str | None, origin: str) -> list[Segment]:
    """Give the turns their times on every array, and an array to be recognised on.

    Turns on the clock of `array` are recognised there. Those on the transcriber's clock name no array, so
    each takes the reference array of the transcript's nearest segment.
    """
    ends = [audio.seconds for audio in session.arrays.values()] + [said.end for said in session.transcript]
    refuse_late(turns, max(ends), origin)
    clocks = TranscriptClocks(session.transcript)
    said_times = np.array([said.time for said in session.transcript])

    def reference_array(turn: Segment) -> str | None:
        if not session.transcript:
            return min(session.arrays)
        return session.transcript[abs(said_times - turn.time).sum(axis=1).argmin()].reference_array

    placed = []
    for turn in merged_turns(turns):
        start, end = clocks.from_array(array, turn.time) if array else turn.time
        heard_on = array or reference_array(turn)
        times = {
            name: clocks.to_array(name, (start, end)) for name in sorted({*session.arrays, str(heard_on)})
        }
        if array:
            times[array] = turn.time
        placed.append(replace(turn, start=start, end=end, array_times=times, reference_array=heard_on))
    return placed
