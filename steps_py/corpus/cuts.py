"""From a session's segments to cuts of its recordings, and on to utterances with Kaldi's CHiME-5 ids."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from steps_py.core.audio import Recording, Span
from steps_py.core.devices import channel_labels
from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.core.utterances import Utterance
from steps_py.corpus.model import Session
from steps_py.scoring.normalisers import training_text
from steps_py.segments.complete import numbered
from steps_py.segments.times import time_label


@dataclass(frozen=True)
class Cut:
    """A segment as one device recorded it, with all of that device's channels."""

    segment: Segment
    device: str
    """An array, or the talker for a worn microphone."""
    audio: Recording
    span: Span
    """Ends with the audio at the latest. Its size is 0 for a segment that lies wholly past that end."""
    label: str
    """The end of its ids: the times as transcribed, and a number if another segment has the same."""
    is_trimmed: bool
    is_worn: bool

    @property
    def seconds(self) -> float:
        return self.span.size / self.audio.rate

    @property
    def channels(self) -> int:
        """Of a worn microphone, only the left and the right one count."""
        return min(self.audio.channels, 2) if self.is_worn else self.audio.channels

    def _id(self, signal: str) -> str:
        device, room = "" if self.is_worn else f"_{self.device}", (self.segment.room or "nolocation").upper()
        return f"{self.segment.speaker}_{self.segment.session}{device}_{room}.{signal}-{self.label}"

    def _utterance(self, name: str, speaker: str, recording: str, path: Path, channel: int) -> Utterance:
        start, end = (sample / self.audio.rate for sample in self.span)
        text = training_text(self.segment.words)
        return Utterance(name, speaker, text, recording, str(path), channel, start, end, self.segment)

    @property
    def enhanced_id(self) -> str:
        return self._id("ENH")

    def recorded(self, channel: int = 0) -> Utterance:
        """One of its channels, counted from 0, where the corpus has it."""
        name = "LR"[channel] if self.is_worn else channel_labels(self.audio)[channel]
        names = (self.device, self.segment.session) if self.is_worn else (self.segment.session, self.device)
        recording = f"{'_'.join(names)}.{name}"
        return self._utterance(self._id(name), self.segment.speaker, recording, *self.audio.places[channel])

    def enhanced(self, path: Path) -> Utterance:
        """Its stretch of a mono file that runs on the array's clock."""
        speaker = f"{self.segment.speaker}_{self.device}"
        recording = f"{self.segment.session}_{self.device}.ENH"
        return self._utterance(self.enhanced_id, speaker, recording, path, 0)

    def separated(self, path: Path) -> Utterance:
        """A mono file that holds `span` alone."""
        return replace(self.enhanced(path), recording=self.enhanced_id, start=0.0, end=self.seconds)


def _on_device(session: Session, device: str, *, worn: bool = False) -> list[Cut]:
    """A cut for each segment that has times on the device."""
    audio = (session.worn if worn else session.arrays)[device]
    if worn:
        timed = [(segment, segment.time) for segment in session.segments if segment.speaker == device]
    else:
        timed = [(segment, time) for segment in session.segments if (time := segment.time_on(device))]
    labels = numbered(f"{segment.speaker} {time_label(time)}" for segment, time in timed)
    cuts = []
    for (segment, time), label in zip(timed, labels, strict=True):
        whole = Span.of_seconds(*time, audio.rate)
        span = whole.clip(Span(0, audio.length))
        cuts.append(Cut(segment, device, audio, span, label.split()[-1], span != whole, worn))
    return cuts


def _in_order(cuts: Iterable[Cut]) -> list[Cut]:
    return sorted(cuts, key=lambda cut: (cut.segment.time, cut.segment.id))


def _refuse_missing(session: Session, absent: Iterable[str]) -> None:
    files = [str(path) for device in sorted(absent) for path in session.missing.get(device) or [Path(device)]]
    if files:
        raise UserError(f"{session.name} is in a test set, but its audio is missing: {', '.join(files)}")


def require_an_array(session: Session) -> None:
    if not session.arrays:
        _refuse_missing(session, session.missing or ["no array"])


def reference_cuts(session: Session) -> list[Cut]:
    """Every segment of a test session, on its reference array."""
    named = {segment.reference_array for segment in session.segments}
    needed = {array for array in named if array} | (set(session.missing) if None in named else set())
    _refuse_missing(session, needed - set(session.arrays))
    if None in named:
        raise UserError(f"{session.name} has segments without a reference array, so it cannot be tested on")
    cuts = (cut for array in needed for cut in _on_device(session, array))
    return _in_order(cut for cut in cuts if cut.device == cut.segment.reference_array)


def array_cuts(session: Session, array: str) -> list[Cut]:
    """The segments that one array has times for. The list is empty if the session lacks the array."""
    return _in_order(_on_device(session, array)) if array in session.arrays else []


def worn_cuts(session: Session, *, test: bool = False) -> list[Cut]:
    """Each segment on its talker's own microphone. Training does without those that are missing."""
    if test:
        _refuse_missing(session, {segment.speaker for segment in session.segments} - set(session.worn))
    return _in_order(cut for talker in session.worn for cut in _on_device(session, talker, worn=True))
