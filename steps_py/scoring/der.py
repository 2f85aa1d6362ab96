"""Diarisation error rate, by pyannote.metrics (Bredin 2017). Overlapped speech is scored."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from operator import add
from typing import Any

from steps_py.core.segment import Segment
from steps_py.scoring.regions import WHOLE, Interval, Regions, is_scored, merged
from steps_py.scoring.sessions import SessionPair, paired_sessions
from steps_py.scoring.significance import interval

DER_COLLAR = 0.25
"""The seconds that are not scored on each side of every start and end in the reference."""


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


def _annotation(turns: Sequence[Segment]) -> Any:
    from pyannote import core

    annotation = core.Annotation()
    for n, turn in enumerate(turns):
        annotation[core.Segment(*turn.time), n] = turn.speaker
    return annotation


def score_session(
    session: SessionPair, regions: Regions, collar: float = DER_COLLAR, stretch_s: float | None = None
) -> DiarisedSession:
    """Without `stretch_s`, the session is one stretch."""
    from pyannote import core
    from pyannote.metrics.diarization import DiarizationErrorRate
    from pyannote.metrics.identification import IdentificationErrorRate

    true, found = merged_turns(session.reference), merged_turns(session.hypothesis)
    end = max((turn.end for turn in true + found), default=0)
    own_regions = regions.get(session.name, WHOLE)
    uem = core.Timeline(
        [core.Segment(max(start, 0), min(stop, end)) for start, stop in own_regions]
    ).support()

    # These are the steps of DiarizationErrorRate, taken apart so that one pairing serves every stretch.
    metric: Any = DiarizationErrorRate()
    width = 2 * collar  # pyannote's collar is both sides together
    said, heard, uem = metric.uemify(_annotation(true), _annotation(found), uem, width, returns_uem=True)
    partners = metric.optimal_mapping(said, heard)
    # A name with a line break is in no reference, so a speaker without a partner is never right by name.
    heard = heard.rename_labels({name: partners.get(name, f"\n{name}") for name in heard.labels()})

    stretches, length = [], stretch_s or end or 1
    for n in range(math.ceil(end / length)):
        if scored := uem.crop(core.Segment(n * length, (n + 1) * length)):
            times = IdentificationErrorRate().compute_components(said, heard, uem=scored)
            kinds = "total", "missed detection", "false alarm", "confusion"
            stretches.append(SpeakerTime(*(float(times[kind]) for kind in kinds)))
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
