"""Where the segments of a test set come from when they are not the reference's: `--segments`."""

import logging
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

from steps_py.core.audio import Recording
from steps_py.core.errors import UserError, unknown
from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.corpus.cuts import require_an_array
from steps_py.corpus.model import Session
from steps_py.recipe.diarisation import declare_diarisation, read_diarisation
from steps_py.recipe.given_turns import place_turns
from steps_py.recipe.recordings import Named, find_recording
from steps_py.recipe.settings import SessionDiarisation
from steps_py.recipe.target import Target
from steps_py.scoring.meeting import refuse_crowd
from steps_py.segments.clocks import TranscriptClocks
from steps_py.segments.complete import as_name, complete
from steps_py.segments.rttm import read_rttm

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class SegmentSource(ABC):
    """Who speaks when in one test set, according to something other than its transcript."""

    set_name: str
    transcribed: Sequence[Session]
    """The sessions as the corpus has them."""

    kind: ClassVar[str]
    """Ends the names of data dirs, audio and decodes, so that they stand beside the reference's."""

    @property
    @abstractmethod
    def description(self) -> str:
        """What a reader of the tables must know."""

    @abstractmethod
    def check(self) -> None:
        """Refuse or warn, before any work."""

    @abstractmethod
    def _turns(self, session: Session) -> list[Segment]:
        """Each has its times on the arrays, and a reference array."""

    @property
    def targets(self) -> list[Target]:
        """What `sessions` needs."""
        return []

    @cached_property
    def sessions(self) -> list[Session]:
        """What front ends and recognisers get: the segments found, and no transcript."""
        return [_with_turns(session, self._turns(session)) for session in self.transcribed]

    @property
    def estimate(self) -> list[Session]:
        """`sessions`, or something of their size to plan the disk with while they are not known."""
        return self.sessions

    @property
    def for_scoring(self) -> list[Segment]:
        """The segments of `sessions`, with their starts and ends on the transcriber's clock."""
        return [segment for session in self.sessions for segment in session.segments]


def _with_turns(session: Session, turns: Sequence[Segment]) -> Session:
    """Kaldi adapts to each speaker's name, and speaker1 of one session is not speaker1 of the next."""
    named = (replace(turn, speaker=f"{session.name}-{as_name(turn.speaker)}") for turn in turns)
    return replace(session, transcript=[], worn={}, segments=complete(session.name, named, Counter()))


@dataclass(frozen=True, eq=False)
class Diarised(SegmentSource):
    settings: SessionDiarisation
    folder: Path
    runner: Runner

    kind = "auto"

    @property
    def description(self) -> str:
        arrays = ", ".join(self.settings.arrays) if self.settings.arrays else "all arrays"
        told = f", told that there are {self.settings.speakers} talkers" if self.settings.speakers else ""
        return (
            f"Segments, speakers and the array to recognise were found by the diariser, from {arrays}{told}."
        )

    def _arrays(self, session: Session) -> dict[str, Recording]:
        require_an_array(session)
        wanted = self.settings.arrays or list(session.arrays)
        if arrays := {name: session.arrays[name] for name in wanted if name in session.arrays}:
            return arrays
        raise unknown(f"array of {session.name} in diarisation.arrays:", wanted[0], session.arrays)

    def check(self) -> None:
        used = {array for session in self.transcribed for array in self._arrays(session)}
        for name in set(self.settings.arrays or ()) - used:
            log.warning("diarisation.arrays: no session of %s has %s", self.set_name, name)

    @cached_property
    def _targets(self) -> dict[str, Target]:
        def target(session: Session) -> Target:
            folder = self.folder / f"{self.set_name}_{session.name}"
            arguments = session.name, self._arrays(session), self.settings, folder, self.runner
            return Target("prepare", folder, partial(declare_diarisation, *arguments))

        return {session.name: target(session) for session in self.transcribed}

    @property
    def targets(self) -> list[Target]:
        return list(self._targets.values())

    def _turns(self, session: Session) -> list[Segment]:
        target = self._targets[session.name]
        if not target.is_reusable:
            target.provide()
        return read_diarisation(target.folder)

    @property
    def estimate(self) -> list[Session]:
        def transcribed_turns(session: Session) -> list[Segment]:
            first = next(iter(self._arrays(session)))
            return [replace(said, array_times=None, reference_array=first) for said in session.transcript]

        return [_with_turns(session, transcribed_turns(session)) for session in self.transcribed]

    @property
    def for_scoring(self) -> list[Segment]:
        clocks = {session.name: TranscriptClocks(session.transcript) for session in self.transcribed}
        return [clocks[segment.session].on_transcript(segment) for segment in super().for_scoring]


@dataclass(frozen=True, eq=False)
class FromRttm(SegmentSource):
    path: Path

    kind = "rttm"

    @cached_property
    def _recordings(self) -> dict[str, list[Segment]]:
        return read_rttm(self.path)

    @cached_property
    def _named(self) -> dict[str, Named]:
        """By session, for those that the file has."""
        found = {s.name: find_recording(s, self._recordings, self.path) for s in self.transcribed}
        if named := {session: recording for session, recording in found.items() if recording}:
            return named
        raise UserError(
            f"{self.path}: has no session of the {self.set_name} set: it names '{min(self._recordings)}', "
            f"and the set has '{min(found)}'. The setting `sets` chooses the test sets"
        )

    @property
    def description(self) -> str:
        sentence = f"Segments and speakers are those of {self.path.name}"
        several = (session.name for session in self.transcribed if len(session.arrays) > 1)
        if any(name in self._named and not self._named[name].array for name in several):
            return f"{sentence}, recognised on the corpus's reference arrays."
        return f"{sentence}."

    def check(self) -> None:
        for session in self.sessions:
            refuse_crowd(session.segments)

    def _turns(self, session: Session) -> list[Segment]:
        require_an_array(session)
        if not (named := self._named.get(session.name)):
            return []
        origin = f"{self.path}, {named.recording}"
        return place_turns(session, self._recordings[named.recording], named.array, origin)
