"""What has to be made from a corpus before the recipe can read it. It is made once, and kept."""

import logging
import shlex
import subprocess
import wave
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from pydantic import TypeAdapter

from steps_py.core import tools
from steps_py.core.artefacts import Artefact
from steps_py.core.audio import write_audio
from steps_py.core.devices import SUFFIXES
from steps_py.core.errors import UserError
from steps_py.core.files import atomic, is_file, write_text
from steps_py.core.keys import content, digest
from steps_py.core.wav_scp import archive_entry
from steps_py.corpus.drafts import Listing

log = logging.getLogger(__name__)

LISTING_VERSION = 1


@dataclass(frozen=True)
class Imports:
    folder: Path
    run_pipes: bool = False

    def listing(self, inputs: list[Path], wanted: object, read: Callable[[], Listing]) -> Listing:
        """What `read` makes of the `inputs`. Stored, it spares every later stage the import of lhotse.

        A listing says where the audio is, so its key does hold paths. It takes only headers from audio files.
        """
        states = [p.stat().st_size if p.suffix.lower() in SUFFIXES else content(p) for p in inputs]
        key, form = digest(LISTING_VERSION, inputs, states, wanted, Path.cwd()), TypeAdapter(Listing)
        path = self.folder / f"{key}.json"
        Artefact(path, lambda: write_text(path, form.dump_json(read()).decode())).build()
        stored = form.validate_json(path.read_bytes())
        return stored if stored.has_all_files() else read()

    def file(self, source: str, name: str) -> Path:
        """An audio file for a path, a command that ends in `|`, or `audio.ark:123`. `name` labels it."""
        if source.endswith("|"):
            if not self.run_pipes:
                raise UserError(f"{name} is a command; add --run-pipes to run it: {source}")
            command = source.removesuffix("|").strip()
            # Files count by their content. A command that names none may depend on the current folder.
            words = shlex.split(command) if files_behind(source) else [command, str(Path.cwd())]
            inputs = [content(Path(word)) if is_file(word) else word for word in words]
            return self._made(f"{name}.wav", digest(inputs), partial(_run, command, name))
        if entry := archive_entry(source):
            return self._made(f"{name}.wav", digest(content(entry[0]), entry[1]), partial(_unpack, *entry))
        if _is_shortened(path := Path(source)):
            return self._made(f"{path.stem}.flac", digest(content(path)), partial(_decompress, path))
        return path

    def _made(self, name: str, key: str, write: Callable[[Path], None]) -> Path:
        path = self.folder / "audio" / key / name.replace("/", "_")

        def make() -> None:
            with atomic(path) as new:
                write(new)

        Artefact(path, make).build()
        return path


@cache
def scratch() -> TemporaryDirectory[str]:
    """For the imports of a caller without a work folder. It lasts as long as the process."""
    return TemporaryDirectory(prefix="chime5-")


def files_behind(source: str) -> list[Path]:
    """The file or archive of a source, or the files that its command names."""
    if entry := archive_entry(source):
        return [entry[0]]
    try:
        words = shlex.split(source.removesuffix("|")) if source.endswith("|") else [source]
    except ValueError:  # unbalanced quotes, which the shell will report
        return []
    return [Path(word) for word in words if is_file(word)]


def _run(command: str, name: str, output: Path) -> None:
    with output.open("wb") as file:
        shell = ["bash", "-o", "pipefail", "-c", command]
        if status := subprocess.run(shell, stdin=subprocess.DEVNULL, stdout=file).returncode:
            raise UserError(f"{name}: its command failed with status {status}: {command}")


def _unpack(archive: Path, offset: int, output: Path) -> None:
    from kaldiio.matio import read_kaldi

    with archive.open("rb") as file:
        file.seek(offset)
        # Archives can also hold features, and pickles, which kaldiio would execute.
        if not file.read(5).startswith((b"RIFF", b"fLaC", b"AUDIO")):
            raise UserError(f"{archive}:{offset}: no audio starts at that byte of the archive")
        file.seek(offset)
        try:
            rate, samples = read_kaldi(file)
        except (ValueError, RuntimeError, EOFError, wave.Error) as error:
            raise UserError(f"{archive}:{offset}: not readable as audio ({error})") from None
    whole = samples.dtype == np.int16
    channels = np.atleast_2d(samples.T / (2**15 if whole else 1)).astype(np.float32)
    write_audio(output, [channels], rate, len(channels), subtype="PCM_16" if whole else "FLOAT")


def _is_shortened(path: Path) -> bool:
    """Whether it is a SPHERE file compressed with Shorten, as ICSI's are. libsndfile cannot read those."""
    if path.suffix.lower() != ".sph" or not path.is_file():
        return False
    with path.open("rb") as file:
        return b"embedded-shorten" in file.read(1024)


def _decompress(path: Path, output: Path) -> None:
    tools.require("ffmpeg")
    log.info("Decompressing %s (once)", path)
    command = ["ffmpeg", "-nostdin", "-v", "error", "-xerror", "-i", f"file:{path}", f"file:{output}"]
    if (result := subprocess.run(command, capture_output=True, text=True, errors="replace")).returncode:
        cause = result.stderr.strip().rpartition("\n")[2]
        raise UserError(f"{path}: ffmpeg cannot decompress it: {cause}")
