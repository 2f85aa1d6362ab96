"""The folder that `chime5 transcribe` writes, in which only its own unedited files are ever replaced."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from steps_py.core.errors import UserError
from steps_py.core.files import lock, read_text
from steps_py.core.keys import content, digest
from steps_py.recipe.own_output import refuse_overwriting

RTTM = "speakers.rttm"
TRANSCRIPTS = "transcript.json", "transcript.stm", "transcript.srt", "transcript.txt"


@dataclass(frozen=True)
class TranscriptFolder:
    path: Path

    @property
    def _ledger(self) -> Path:
        """An `_entry` for each file that the command has written here."""
        return self.path / ".transcribed"

    def _tracks(self) -> list[Path]:
        return sorted(self.path.glob("tracks/[!.]*.wav"))

    def holds_rttm(self, rttm: Path) -> bool:
        return (self.path / RTTM).exists() and rttm.samefile(self.path / RTTM)

    def check(self, inputs: Collection[Path], *, writes_rttm: bool) -> None:
        """Refuse if a run would replace an input, a file of the user's, or one that the user has edited."""
        for folder in (self.path, self.path / "tracks"):
            if folder.exists() and not folder.is_dir():
                raise UserError(f"{folder}: must be a folder")
        names = [*TRANSCRIPTS, RTTM] if writes_rttm else TRANSCRIPTS
        replaced = [path for name in names if (path := self.path / name).exists()] + self._tracks()
        refuse_overwriting(replaced, inputs)
        ours = read_text(self._ledger).split() if self._ledger.exists() else []
        for path in replaced:
            if not (path.is_file() and _entry(path) in ours):
                use = "give it with --rttm, " if path.name == RTTM else ""
                raise UserError(
                    f"{path}: this command did not write it, or it was edited since; "
                    f"{use}move it away or choose another output folder"
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.path.mkdir(parents=True, exist_ok=True)
        with self._ledger.open("a") as file:
            lock(file.fileno(), self.path)
            yield

    def add(self, made: Path, name: str) -> None:
        """Move a finished file in. The ledger learns of it first, so a kill cannot disown it."""
        with self._ledger.open("a") as file:
            file.write(f"{_entry(made)}\n")
        (self.path / name).parent.mkdir(exist_ok=True)
        made.replace(self.path / name)

    def remove_tracks(self) -> None:
        for path in self._tracks():
            path.unlink()
        (self.path / "tracks").mkdir(exist_ok=True)


def _entry(path: Path) -> str:
    """A file's name and content. A track that the user renamed is the user's."""
    return digest(path.name, content(path))
