"""Diarisation error rate, as pyannote.metrics (Bredin 2017) defines it. Overlapped speech is scored.

A session is cut at every start and end, into pieces in which nothing changes. That library's own time grows
with the square of the number of turns.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.core.segment import Segment
from steps_py.scoring.regions import WHOLE, Interval, Regions, is_scored, merged
from steps_py.scoring.sessions import SessionPair, paired_sessions
from steps_py.scoring.significance import interval

DER_COLLAR = 0.25
"""The seconds that are not scored on each side of every start and end in the reference."""
_INSTANT = 1e-6
"""Seconds. Anything shorter is a difference of rounding."""


@dataclass(frozen=True)
class SpeakerTime:
    """Errors against `speech`, all in seconds. Two talkers at once count twice. Times add; rates do not."""

    speech: float = 0.0
    missed: float = 0.0
    false_alarm: float = 0.0
    confusion: float = 0.0

    def __add__(self, other: SpeakerTime) -> SpeakerTime:
        return SpeakerTime(*map(add, vars(self).values(), vars(other).values(), strict=True))

    @property
    def errors(self) -> float:
        return self.missed + self.false_alarm + self.confusion

    @property
    def der(self) -> float | None:
        """In percent; None where there is no speech to divide by."""
        return 100 * self.errors / self.speech if self.speech else None

    def as_dict(self) -> dict[str, float | None]:
        return {"der": self.der, **{f"{name}_seconds": round(time, 6) for name, time in vars(self).items()}}


@dataclass(frozen=True)
class DiarisedSession:
    """One session's found turns, scored against its true ones."""

    name: str
    reference: list[Segment]
    hypothesis: list[Segment]
    regions: Sequence[Interval]
    partners: dict[str, str]
    """For each speaker of the hypothesis who has one, the speaker of the reference."""
    stretches: list[SpeakerTime]
    """The errors in each stretch of time. Speakers are paired once, for the whole session."""

    @property
    def total(self) -> SpeakerTime:
        return sum(self.stretches, SpeakerTime())

    @property
    def speaker_counts(self) -> tuple[int, int]:
        """The true and the found number of speakers who talk in the scored regions."""
        regions = {self.name: self.regions}
        sides = self.reference, self.hypothesis
        true, found = ({turn.speaker for turn in turns if is_scored(turn, regions)} for turns in sides)
        return len(true), len(found)


@dataclass(frozen=True)
class DiarisedSet:
    name: str
    segments: str
    """Where the turns came from: `auto` or `rttm`."""
    sessions: Sequence[DiarisedSession]

    @property
    def stretches(self) -> list[SpeakerTime]:
        return [stretch for session in self.sessions for stretch in session.stretches]

    @property
    def total(self) -> SpeakerTime:
        return sum(self.stretches, SpeakerTime())

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """Of the DER, from a bootstrap over stretches. None if no speech is scored."""
        errors = [stretch.errors for stretch in self.stretches]
        speech = [stretch.speech for stretch in self.stretches]
        return interval(errors, speech) if any(speech) else None

    def as_dict(self) -> dict[str, Any]:
        by_party = {}
        for session in self.sessions:
            true, found = session.speaker_counts
            by_party[session.name] = session.total.as_dict() | {"speakers": true, "speakers_found": found}
        return {**self.total.as_dict(), "interval": self.interval, "collar": DER_COLLAR, "by_party": by_party}


def merged_turns(segments: Iterable[Segment]) -> list[Segment]:
    """One session's turns, without words. A speaker's overlapping turns become one: nobody talks twice."""
    speakers = defaultdict(list)
    for segment in segments:
        speakers[segment.speaker].append(segment)
    turns = [
        replace(own[0], start=start, end=end, words="")
        for own in speakers.values()
        for start, end in merged(segment.time for segment in own)
    ]
    return sorted(turns, key=lambda turn: (turn.time, turn.speaker))


def _covered(edges: NDArray[np.float64], intervals: Sequence[Interval]) -> NDArray[np.int64]:
    """For each piece between `edges`, how many of the intervals hold it."""
    starts, ends = np.sort(np.reshape(intervals, (-1, 2)), axis=0).T
    return np.searchsorted(starts, edges[:-1], "right") - np.searchsorted(ends, edges[:-1], "right")


def _activity(edges: NDArray[np.float64], turns: Sequence[Segment]) -> tuple[list[str], Any]:
    """The speakers, and a sparse matrix (speakers, pieces) that is 1 where one talks."""
    from scipy.sparse import csr_array

    rows = {speaker: n for n, speaker in enumerate(sorted({turn.speaker for turn in turns}))}
    cells = [(rows[turn.speaker], n) for turn in turns for n in range(*edges.searchsorted(turn.time))]
    places = tuple(np.array(cells, int).reshape(-1, 2).T)
    return [*rows], csr_array((np.ones(len(cells)), places), shape=(len(rows), len(edges) - 1))


def score_session(
    session: SessionPair, regions: Regions, collar: float = DER_COLLAR, stretch_s: float | None = None
) -> DiarisedSession:
    """Without `stretch_s`, the session is one stretch."""
    from scipy.optimize import linear_sum_assignment

    true, found = merged_turns(session.reference), merged_turns(session.hypothesis)
    end = max((turn.end for turn in true + found), default=0)
    own_regions, length = regions.get(session.name, WHOLE), stretch_s or end or 1
    boundaries = [time for turn in true if turn.end - turn.start > _INSTANT for time in turn.time]
    collars = [(time - collar, time + collar) for time in boundaries]
    stretch_starts = np.arange(0, end, length)
    spans = [(0, end), *collars, *own_regions, *(turn.time for turn in true + found)]
    edges = np.unique(np.append(spans, stretch_starts).clip(0, end))
    seconds = np.diff(edges) * (_covered(edges, own_regions) > 0) * (_covered(edges, collars) == 0)

    (speakers, said), (found_speakers, heard) = _activity(edges, true), _activity(edges, found)
    together = (heard.multiply(seconds) @ said.T).toarray()
    rows, columns = linear_sum_assignment(together, maximize=True)
    pairs = zip(rows, columns, strict=True)
    partners = {
        found_speakers[row]: speakers[column] for row, column in pairs if together[row, column] > _INSTANT
    }

    talking, claimed = said.sum(axis=0), heard.sum(axis=0)
    matched, right = np.minimum(talking, claimed), heard[rows].multiply(said[columns]).sum(axis=0)
    stretch_of = stretch_starts.searchsorted(edges[:-1], "right") - 1
    counts = 1, talking, talking - matched, claimed - matched, matched - right
    totals = np.transpose([np.bincount(stretch_of, count * seconds) for count in counts]).tolist()
    stretches = [SpeakerTime(*times) for scored, *times in totals if scored > _INSTANT]
    return DiarisedSession(session.name, true, found, own_regions, partners, stretches)


def der(
    reference: Sequence[Segment],
    hypothesis: Sequence[Segment],
    collar: float = DER_COLLAR,
    regions: Regions | None = None,
) -> SpeakerTime:
    """The speaker time that is missed, falsely found or given to the wrong speaker, when the speakers of
    each session are paired one to one in the best way. `collar` holds on each side of a boundary.

    >>> true = [Segment("ann", 0, 10), Segment("bob", 10, 20)]
    >>> der(true, [Segment("1", 0, 12), Segment("2", 12, 19)], collar=0)
    SpeakerTime(speech=20.0, missed=1.0, false_alarm=0.0, confusion=2.0)
    """
    sessions = paired_sessions(reference, hypothesis)
    return sum((score_session(session, regions or {}, collar).total for session in sessions), SpeakerTime())
