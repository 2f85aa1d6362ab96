"""From a party's entries to utterances on one of its devices, under the ids of Kaldi's recipe."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from steps_py.audio import Recording, Span, to_samples
from steps_py.corpus.devices import channel_files
from steps_py.corpus.entries import numbered
from steps_py.corpus.model import Entry, Party
from steps_py.corpus.times import time_label
from steps_py.errors import UserError
from steps_py.utterances import Utterance

TRIMMED = "trimmed at the end of the audio"
DROPPED = "past the end of the audio, dropped"
DELETED = "past the end of the audio, scored as deletions"
UNTIMED = "without usable times for the array, dropped"


@dataclass(frozen=True)
class Segment:
    """An entry as one device recorded it."""

    party: str
    entry: Entry
    device: str
    """An array, or the talker for a worn microphone."""
    audio: Recording
    span: Span
    """Cut at the end of the audio: of size 0 for a test utterance that lies wholly past it."""
    label: str
    """The end of its ids: the times as transcribed, and a number if another entry has the same."""

    def _id(self, signal: str, *, worn: bool = False) -> str:
        device = "" if worn else f"_{self.device}"
        room = (self.entry.location or "nolocation").upper()
        return f"{self.entry.speaker}_{self.party}{device}_{room}.{signal}-{self.label}"

    def _utterance(self, name: str, speaker: str, recording: str, path: Path, channel: int) -> Utterance:
        start, end = (sample / self.audio.rate for sample in self.span)
        return Utterance(name, speaker, self.entry.text, recording, str(path), channel, start, end)

    @property
    def enhanced_id(self) -> str:
        return self._id("ENH")

    def worn(self, channel: int = 0) -> Utterance:
        """The left (0) or right (1) channel of the talker's own microphone."""
        file, side, talker = channel_files(self.audio)[channel], "LR"[channel], self.entry.speaker
        recording = f"{talker}_{self.party}.{side}"
        return self._utterance(self._id(side, worn=True), talker, recording, file.path, file.channel)

    def channel(self, channel: int) -> Utterance:
        """One of an array's channels, counted from 0."""
        file = channel_files(self.audio)[channel]
        recording = f"{self.party}_{self.device}.{file.name}"
        return self._utterance(self._id(file.name), self.entry.speaker, recording, file.path, file.channel)

    def enhanced(self, path: Path) -> Utterance:
        """Its stretch of a mono file that runs on the array's clock."""
        speaker, recording = f"{self.entry.speaker}_{self.device}", f"{self.party}_{self.device}.ENH"
        return self._utterance(self.enhanced_id, speaker, recording, path, 0)

    def separated(self, path: Path) -> Utterance:
        """A mono file that holds `span` alone."""
        name, speaker = self.enhanced_id, f"{self.entry.speaker}_{self.device}"
        seconds = self.span.size / self.audio.rate
        return Utterance(name, speaker, self.entry.text, name, str(path), 0, 0.0, seconds)


def _on_device(party: Party, device: str, *, worn: bool = False) -> list[tuple[Segment, bool]]:
    """Each entry that has times on the device, and whether it had to be cut."""
    audio = (party.worn if worn else party.arrays)[device]
    entries = [e for e in party.entries if (e.speaker == device if worn else device in e.array_times)]
    times = [entry.time if worn else entry.array_times[device] for entry in entries]
    labels = numbered(f"{e.speaker} {time_label(time)}" for e, time in zip(entries, times, strict=True))
    found = []
    for entry, (start, end), label in zip(entries, times, labels, strict=True):
        whole = Span(to_samples(start, audio.rate), to_samples(end, audio.rate))
        span = whole.clip(Span(0, audio.length))
        found.append((Segment(party.name, entry, device, audio, span, label.split()[-1]), span != whole))
    return found


def _keep(found: Iterable[tuple[Segment, bool]], counts: Counter[str] | None, test: bool) -> list[Segment]:
    counts = Counter() if counts is None else counts
    kept = []
    for segment, cut in found:
        if cut:
            counts[TRIMMED if segment.span.size else DELETED if test else DROPPED] += 1
        if test or segment.span.size:
            kept.append(segment)
    return sorted(kept, key=lambda segment: (segment.entry.time, segment.entry.id))


def _refuse_missing(party: Party, absent: Iterable[str]) -> None:
    files = [str(path) for device in sorted(absent) for path in party.missing.get(device) or [Path(device)]]
    if files:
        raise UserError(f"{party.name} is in a test set, but its audio is missing: {', '.join(files)}")


def reference_segments(party: Party, counts: Counter[str] | None = None) -> list[Segment]:
    """Every entry of a test party, on its reference array."""
    refs = {entry.ref for entry in party.entries}
    needed = {ref for ref in refs if ref} | (set(party.missing) if None in refs else set())
    _refuse_missing(party, needed - set(party.arrays))
    if None in refs:
        raise UserError(f"{party.name} has entries without a reference array, so it cannot be a test party")
    found = (pair for array in needed for pair in _on_device(party, array) if pair[0].entry.ref == array)
    return _keep(found, counts, test=True)


def array_segments(party: Party, array: str, counts: Counter[str] | None = None) -> list[Segment]:
    """For training: the entries that one array recorded. None if the party lacks the array."""
    if array not in party.arrays:
        return []
    found = _on_device(party, array)
    if counts is not None and len(found) < len(party.entries):
        counts[UNTIMED] += len(party.entries) - len(found)
    return _keep(found, counts, test=False)


def worn_segments(party: Party, counts: Counter[str] | None = None, *, test: bool) -> list[Segment]:
    """Each entry on its talker's own microphone. Training does without those that are missing."""
    if test:
        _refuse_missing(party, {entry.speaker for entry in party.entries} - set(party.worn))
    return _keep((pair for name in party.worn for pair in _on_device(party, name, worn=True)), counts, test)


def entries_by_utterance(parties: Iterable[Party]) -> dict[str, tuple[str, Entry]]:
    """The party and the entry behind every id that a segment of these parties can give."""
    index = {}
    for party in parties:
        for talker, audio in party.worn.items():
            for segment, _ in _on_device(party, talker, worn=True):
                for side in "LR"[: audio.channels]:
                    index[segment._id(side, worn=True)] = party.name, segment.entry
        for array, audio in party.arrays.items():
            signals = ["ENH", *(file.name for file in channel_files(audio))]
            for segment, _ in _on_device(party, array):
                for signal in signals:
                    index[segment._id(signal)] = party.name, segment.entry
    return index
