"""Reading a Kaldi or ESPnet `wav.scp`. Nothing here runs a command or opens audio."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from steps_py.core.errors import UserError
from steps_py.core.files import is_file, read_text

_IN_ARCHIVE = re.compile(r"(.+):(\d+)")


class WavEntry(NamedTuple):
    id: str
    value: str
    """One path or several, or a command without its final `|`."""
    is_pipe: bool

    def sources(self, folders: Sequence[Path] = ()) -> list[str]:
        """The command with its `|`, or each file: ESPnet lists one for each channel.

        A relative path is taken from the current folder, or else from the first of `folders` that has it.
        """
        if self.is_pipe:
            return [f"{self.value} |"]
        if whole := _locate(self.value, folders):
            return [whole]
        parts = self.value.split()
        if all(Path(part).suffix for part in parts):
            return [_locate(part, folders) or part for part in parts]
        return [self.value]  # a path with spaces, which will be reported as missing


def archive_entry(source: str) -> tuple[Path, int] | None:
    """For `audio.ark:123`: the archive, if it exists, and the byte of it at which the recording starts."""
    match = _IN_ARCHIVE.fullmatch(source)
    return (Path(match[1]), int(match[2])) if match and is_file(match[1]) and not is_file(source) else None


def _locate(source: str, folders: Sequence[Path]) -> str | None:
    candidates = (str(folder / source) for folder in (Path(), *folders))
    return next((path for path in candidates if is_file(path) or archive_entry(path)), None)


def read_table(path: Path) -> dict[str, str]:
    """A file such as `text` or `utt2spk`: what follows the id of each line, in order."""
    table: dict[str, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if line.strip():
            name, *rest = line.split(maxsplit=1)
            if name in table:
                raise UserError(f"{path}, line {number}: '{name}' is listed twice")
            table[name] = "".join(rest).strip()
    return table


def read_wav_scp(path: Path) -> list[WavEntry]:
    entries = []
    for name, value in read_table(path).items():
        if not value.removesuffix("|"):
            raise UserError(f"{path}: '{name}': expected an id and then a file or a command")
        entries.append(WavEntry(name, value.removesuffix("|").strip(), value.endswith("|")))
    if not entries:
        raise UserError(f"{path}: lists no recordings")
    return entries
