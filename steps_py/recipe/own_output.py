"""Where `chime5 enhance` may write: never over anything that it did not write itself."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import soundfile

from steps_py.asr.kaldi.datadir import TABLES, write_tables
from steps_py.core.devices import SUFFIXES, differ_only_in_numbers
from steps_py.core.errors import UserError
from steps_py.core.files import write_text
from steps_py.core.utterances import Utterance
from steps_py.core.wav_scp import read_table
from steps_py.segments.complete import as_name


def file_name(name: str, origin: Path) -> str:
    """A name from the user's file `origin`, in the form that it takes in the name of an output file."""
    if "/" in name or name.startswith("."):
        raise UserError(f"{origin}: '{name}' cannot be part of a file name")
    return as_name(name)


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    taken = {(status.st_dev, status.st_ino) for status in map(Path.stat, inputs)}
    for path in outputs:
        if path.exists() and (path.stat().st_dev, path.stat().st_ino) in taken:
            raise UserError(f"{path}: the output would replace an input")


def check_files(output: Path, delays: Path | None, inputs: Sequence[Path]) -> None:
    """Refuse to overwrite a channel. If its name is forgotten, `-o CH*.wav` takes CH1.wav as the output."""
    refuse_overwriting(filter(None, [output, delays]), inputs)
    if output.exists() and differ_only_in_numbers([output, *inputs]):
        raise UserError(f"{output}: exists, and is named like another channel of the input; rename it")
    if delays and delays.suffix.lower() in SUFFIXES:
        raise UserError(f"{delays}: --delays writes text, and this is the name of an audio file")
    if delays and delays.is_file():
        with delays.open("rb") as file:
            if not re.match(rb"\d+ ->|$", file.read(32)):
                raise UserError(f"{delays}: exists, and does not hold delays; choose another name")


@dataclass(frozen=True)
class OutputDir:
    """A data dir with its audio under `wav/`. Calls add up, but a recording that comes again is replaced."""

    folder: Path

    @property
    def _ledger(self) -> Path:
        """Each id whose file this command wrote or began, and the recording that it came from."""
        return self.folder / ".enhanced"

    def path(self, name: str) -> Path:
        return self.folder / "wav" / f"{name}.wav"

    def _table(self, name: str) -> dict[str, str]:
        return read_table(self.folder / name) if (self.folder / name).exists() else {}

    @cached_property
    def _earlier(self) -> dict[str, str]:
        """Where the ledger is empty, all of wav.scp is ours, and each id is a recording of its own."""
        if not self._ledger.exists():
            return {}
        return read_table(self._ledger) or {name: name for name in self._table("wav.scp")}

    def claim(self, recordings: Mapping[str, str], inputs: Iterable[Path]) -> None:
        """Before any work. `recordings` has the recording of each id that is about to be written."""
        tables = [self.folder / name for name in TABLES]
        refuse_overwriting([*tables, *map(self.path, recordings)], inputs)
        theirs = [self.path(name) for name in recordings if name not in self._earlier]
        if not self._ledger.exists():
            theirs += [*tables, *self.folder.glob("wav/[!.]*")]
        if path := next((path for path in theirs if path.exists()), None):
            raise UserError(f"{path}: this command did not write it; choose another output folder")
        lines = (f"{name} {recording}\n" for name, recording in (self._earlier | dict(recordings)).items())
        write_text(self._ledger, "".join(lines))

    def finish(self, recordings: Mapping[str, str], turns: Sequence[Utterance]) -> None:
        """List the new files and the earlier ones. Without `turns`, each recording is its own speaker."""
        redone, speakers = set(recordings.values()), self._table("utt2spk")
        stay = {name for name, recording in self._earlier.items() if recording not in redone}
        listed = self._table("wav.scp").items()
        entries = {name: value for name, value in listed if name in stay and self.path(name).exists()}
        kept = [self._whole(name, speakers.get(name, name)) for name in entries]
        # A whole recording is listed by its path, however many channels it has.
        plain = {name for name, value in entries.items() if not value.endswith("|")}
        new = turns or [self._whole(name, name) for name in recordings]
        write_tables(self.folder, [*kept, *new], as_they_are=plain if turns else plain | set(recordings))

    def _whole(self, name: str, speaker: str) -> Utterance:
        path = str(self.path(name))
        return Utterance(name, speaker, "", name, path, 0, 0.0, soundfile.info(path).duration)
