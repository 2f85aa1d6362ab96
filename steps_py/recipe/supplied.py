"""`files:DIR`: audio that was enhanced elsewhere, matched to the corpus by the names of its files."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import call
from pathlib import Path

from steps_py.core.artefacts import FolderArtefact
from steps_py.core.audio import Recording, Span, pick
from steps_py.core.devices import SUFFIXES
from steps_py.core.errors import UserError
from steps_py.core.files import is_file
from steps_py.core.keys import digest
from steps_py.core.utterances import Utterance
from steps_py.core.wav_scp import read_wav_scp
from steps_py.corpus.cuts import Cut
from steps_py.frontend.export import whole_seconds
from steps_py.recipe.audio_set import AudioSet, export_signals
from steps_py.segments.formats import session_name

log = logging.getLogger(__name__)

LENGTH_TOLERANCE = {"utterance": 0.5, "recording": 2.0}
"""Seconds by which a file may differ from what it stands for, since front ends pad and trim by windows."""


def _audio_by_name(folder: Path) -> dict[str, list[Path]]:
    """At any depth, hidden ones aside. A wav.scp gives further names, for files that may lie anywhere."""
    found = defaultdict(list)
    for parent, folders, names in os.walk(folder, followlinks=True):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if not name.startswith(".")):
            if path.suffix.lower() in SUFFIXES:
                found[session_name(path.stem)].append(path)
    for entry in read_wav_scp(folder / "wav.scp") if (folder / "wav.scp").is_file() else ():
        if is_file(first := entry.sources([folder])[0]):
            found.setdefault(session_name(entry.id), [Path(first)])
    return dict(found)


@dataclass(frozen=True)
class SuppliedSet(AudioSet):
    folder: Path

    @cached_property
    def _offered(self) -> dict[str, list[Path]]:
        return _audio_by_name(self.folder)

    @cached_property
    def _one_array(self) -> set[str]:
        """The sessions in which one array is wanted, so that a file need not name it."""
        arrays = defaultdict(set)
        for cut in self.cuts:
            arrays[cut.segment.session].add(cut.device)
        return {session for session, devices in arrays.items() if len(devices) == 1}

    def _recording_names(self, cut: Cut) -> list[str]:
        session, array = cut.segment.session, f"{cut.segment.session}_{cut.device}"
        return [array, f"{array}.ENH", *[session] * (session in self._one_array)]

    def _utterance_names(self, cut: Cut) -> list[str]:
        """As in the recipe's data dirs, as `chime5 enhance` gives them, and as in exp/hypotheses."""
        names = [f"{cut.segment.speaker}-{name}-{cut.label}" for name in self._recording_names(cut)]
        is_unique = self.set_name != "train" or cut.segment.session in self._one_array
        return [cut.enhanced_id, *names, *[cut.segment.id] * is_unique]

    def _matches(self, names_of: Callable[[Cut], list[str]], cut: Cut) -> list[Path]:
        paths = (path for name in names_of(cut) for path in self._offered.get(session_name(name), ()))
        return list({path.resolve(): path for path in paths}.values())

    @cached_property
    def is_by_utterance(self) -> bool:
        by_utterance, by_recording = (
            next((path for cut in self.cuts for path in self._matches(names_of, cut)), None)
            for names_of in (self._utterance_names, self._recording_names)
        )
        if by_utterance and by_recording:
            raise UserError(f"files:{self.folder}: holds both {by_recording} and {by_utterance}; keep one")
        if self.cuts and not (by_utterance or by_recording):
            cut = self.cuts[0]
            raise UserError(
                f"files:{self.folder}: no audio of the {self.set_name} set is there; expected a file for "
                f"each recording, such as {self._recording_names(cut)[0]}.wav, or for each utterance, "
                f"such as {cut.enhanced_id}.wav"
            )
        return bool(by_utterance)

    @cached_property
    def _sources(self) -> dict[str, tuple[Recording, list[Cut]]]:
        """For each of our files, the supplied one and the cuts in it."""
        names_of = self._utterance_names if self.is_by_utterance else self._recording_names
        groups = defaultdict(list)
        for cut in self.cuts:
            groups[str(self._file(cut))].append(cut)
        matches = {file: self._matches(names_of, cuts[0]) for file, cuts in groups.items()}
        if lacking := [f"{names_of(groups[file][0])[0]}.wav" for file in groups if not matches[file]]:
            kind = "utterances" if self.is_by_utterance else "recordings"
            listed = ", ".join(lacking[:3]) + (", ..." if len(lacking) > 3 else "")
            share = f"{len(lacking):,} of the {len(groups):,} {kind}"
            raise UserError(f"files:{self.folder}: lacks {share} of the {self.set_name} set: {listed}")
        for first, second, *_ in (paths for paths in matches.values() if len(paths) > 1):
            raise UserError(f"files:{self.folder}: {first} and {second} stand for the same audio; keep one")
        sources = {file: (Recording.open(matches[file]), cuts) for file, cuts in groups.items()}
        for audio, cuts in sources.values():
            self._check_length(audio, cuts[0])
        return sources

    def _check_length(self, audio: Recording, cut: Cut) -> None:
        """A file of another length was cut otherwise or has another clock, and would be scored wrongly."""
        kind, seconds = (
            ("utterance", cut.seconds) if self.is_by_utterance else ("recording", cut.audio.seconds)
        )
        if abs(audio.seconds - seconds) > LENGTH_TOLERANCE[kind]:
            raise UserError(f"{audio.paths[0]}: lasts {audio.seconds:.2f} s, but its {kind} {seconds:.2f} s")

    @cached_property
    def files(self) -> set[str]:
        return set(self._sources)

    def utterances(self) -> list[Utterance]:
        """An utterance's file is taken whole."""
        found = super().utterances()
        if not self.is_by_utterance:
            return found
        lengths = (self._sources[str(self._file(cut))][0].seconds for cut in self.cuts)
        return [replace(utterance, end=seconds) for utterance, seconds in zip(found, lengths, strict=True)]

    def _declare(self) -> FolderArtefact:
        heard = [(cut.enhanced_id, cut.span, cut.audio.length) for cut in self.cuts]
        key = digest(heard, {file: audio.key for file, (audio, _) in self._sources.items()})
        return FolderArtefact(self.target.path, self._make, key, needs=self.files)

    def _make(self) -> None:
        if any(audio.channels > 1 for audio, _ in self._sources.values()):
            log.warning("files:%s: of a file with several channels, the first is used", self.folder)
        exports = []
        for file, (audio, cuts) in self._sources.items():
            spans = None
            if not self.is_by_utterance:
                array = cuts[0].audio
                audio = replace(audio, length=round(array.seconds * audio.rate))  # it reads as 0 past its end
                times = ((cut.span.start / array.rate, cut.span.stop / array.rate) for cut in cuts)
                spans = whole_seconds([Span.of_seconds(*time, audio.rate) for time in times], audio)
            exports.append(partial(export_signals, {self.target.path / file: pick(audio, [0])}, spans))
        self.run.runner.local.map(call, exports, "writing audio", self.logs)
