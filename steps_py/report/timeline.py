"""Where true and found turns go on a session's timeline. The template draws them as SVG."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from steps_py.core.segment import Segment
from steps_py.scoring.der import DiarisedSession
from steps_py.scoring.regions import Interval, without

LEAST_WIDTH, LEAST_SCALE = 930, 4
"""In pixels, and pixels a second. A long session is scrolled, so that short turns stay visible."""
LANE, GAP, AXIS = 14, 10, 22
"""The heights of a lane, of the space between talkers, and of the axis."""
_TICK_SECONDS = (1, 2, 5, 10, 15, 30)
_LEAST_TICK_PIXELS = 70

Bar = tuple[float, float]
"""A left edge and a width."""


@dataclass(frozen=True)
class Lane:
    speaker: str
    is_true: bool
    talker: int | None
    """Which true speaker it is, or is paired with. It decides the colour."""
    top: int
    bars: list[Bar]


@dataclass(frozen=True)
class TurnChart:
    session: DiarisedSession
    width: int
    height: int
    lanes: list[Lane]
    ticks: list[tuple[float, str]]
    unscored: list[Bar]


def _clock(seconds: int) -> str:
    hours, minutes = divmod(seconds // 60, 60)
    return f"{hours}:{minutes:02d}:{seconds % 60:02d}" if hours else f"{minutes}:{seconds % 60:02d}"


def timeline(session: DiarisedSession) -> TurnChart:
    """Each true speaker above the found one who is paired with them. Those without a partner come last."""
    seconds = max([1, *(turn.end for turn in session.reference + session.hypothesis)])
    scale = max(LEAST_WIDTH / seconds, LEAST_SCALE)
    lanes: list[Lane] = []
    top = AXIS

    def bars(intervals: Iterable[Interval]) -> list[Bar]:
        return [(round(start * scale, 1), round((end - start) * scale, 1)) for start, end in intervals]

    def add(speaker: str, turns: list[Segment], talker: int | None) -> None:
        nonlocal top
        own = bars(turn.time for turn in turns if turn.speaker == speaker)
        name = speaker.removeprefix(f"{session.name}-")
        lanes.append(Lane(name, turns is session.reference, talker, top, own))
        top += LANE

    found_for = {true: found for found, true in session.partners.items()}
    for talker, speaker in enumerate(sorted({turn.speaker for turn in session.reference})):
        add(speaker, session.reference, talker)
        if speaker in found_for:
            add(found_for[speaker], session.hypothesis, talker)
        top += GAP
    for speaker in sorted({turn.speaker for turn in session.hypothesis} - session.partners.keys()):
        add(speaker, session.hypothesis, None)
        top += GAP

    step = next((step for step in _TICK_SECONDS if step * scale >= _LEAST_TICK_PIXELS), _TICK_SECONDS[-1])
    last = math.ceil(seconds - _LEAST_TICK_PIXELS / 2 / scale)  # a later label would be cut off
    ticks = [(round(time * scale, 1), _clock(time)) for time in range(0, last, step)]
    unscored = without({session.name: [(0, seconds)]}, {session.name: session.regions})[session.name]
    return TurnChart(session, round(seconds * scale), top, lanes, ticks, bars(unscored))
