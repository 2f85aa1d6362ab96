"""Audio files, read a stretch at a time and written atomically."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import soundfile
from numpy.typing import NDArray

from steps_py.errors import UserError
from steps_py.files import atomic, digest, fingerprint

log = logging.getLogger(__name__)

Samples = NDArray[np.float32]
MAX_CHANNELS = 32
MAX_HOURS = 24
WAV_BYTES = 2**32 - 2**16
FULL_SCALE = 32767 / 32768


def to_samples(seconds: float, rate: int) -> int:
    """The one place where seconds become samples: rounded, never truncated."""
    return round(seconds * rate)


class Span(NamedTuple):
    """Samples `start` to `stop - 1` on a recording's clock."""

    start: int
    stop: int

    @property
    def size(self) -> int:
        return self.stop - self.start

    def widen(self, before: int, after: int) -> "Span":
        return Span(self.start - before, self.stop + after)

    def clip(self, other: "Span") -> "Span":
        """The part inside `other`, of size 0 if there is none."""
        start = min(max(self.start, other.start), other.stop)
        return Span(start, max(start, min(self.stop, other.stop)))

    def within(self, outer: "Span") -> slice:
        """Where this span lies in an array that holds `outer`."""
        return slice(self.start - outer.start, self.stop - outer.start)


class Source(Protocol):
    """Audio with random access: files, an array, or a step's cached output."""

    @property
    def rate(self) -> int: ...
    @property
    def channels(self) -> int: ...
    @property
    def length(self) -> int: ...
    @property
    def key(self) -> str:
        """Changes whenever the samples do."""

    def read(self, span: Span) -> Samples:
        """A new (channels, span.size) array, with zeros outside the recording."""


@dataclass(frozen=True)
class ArraySource:
    """Samples (D, N) in memory."""

    samples: Samples
    rate: int
    key: str = "array"

    @property
    def channels(self) -> int:
        return self.samples.shape[0]

    @property
    def length(self) -> int:
        return self.samples.shape[1]

    def read(self, span: Span) -> Samples:
        out = np.zeros((self.channels, span.size), np.float32)
        inside = Span(0, self.length).clip(span)
        out[:, inside.within(span)] = self.samples[:, inside.start : inside.stop]
        return out


@contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise UserError(f"{path}: not readable as audio ({error.error_string.rstrip('.')})") from None


def _is_cut_short(file: soundfile.SoundFile) -> bool:
    """libsndfile shortens a truncated WAV silently, and notes `data : N (should be M)` in its log."""
    for line in file.extra_info.splitlines():
        if line.startswith("data") and "(should be" in line:
            return int(line.split()[2]) < 0x7FFF0000  # larger sizes are those of a header written to a pipe
    return False


@dataclass(frozen=True)
class Recording:
    """One device's audio: a multi-channel file, or a file for each channel."""

    paths: tuple[Path, ...]
    rate: int
    channels: int
    length: int
    key: str

    @classmethod
    def open(cls, paths: Sequence[Path]) -> "Recording":
        """Check the headers. The recording is as long as its longest file."""
        rates, lengths, channels = [], [], 0
        for path in paths:
            with _open(path) as file:
                if _is_cut_short(file):
                    raise UserError(f"{path}: truncated: it holds less audio than its header says")
                if file.frames == 0:
                    raise UserError(f"{path}: holds no samples")
                rates.append(file.samplerate)
                lengths.append(file.frames)
                channels += file.channels
            if rates[-1] != rates[0]:
                raise UserError(f"{path}: sampled at {rates[-1]} Hz, but {paths[0]} at {rates[0]} Hz")
        check_limits(str(paths[0]), channels, max(lengths), rates[0])
        if min(lengths) != max(lengths):
            short, gap = paths[lengths.index(min(lengths))], (max(lengths) - min(lengths)) / rates[0]
            log.warning("%s is %.4g s shorter than the longest channel: padded with silence", short, gap)
        key = digest([fingerprint(path) for path in paths])
        return cls(tuple(path.absolute() for path in paths), rates[0], channels, max(lengths), key)

    def read(self, span: Span) -> Samples:
        out = np.zeros((self.channels, span.size), np.float32)
        row = 0
        for path in self.paths:
            with _open(path) as file:
                inside = Span(0, file.frames).clip(span)
                rows = out[row : row + file.channels, inside.within(span)]
                row += file.channels
                if inside.size == 0:
                    continue
                file.seek(inside.start)
                pcm16 = file.subtype == "PCM_16"  # NumPy converts these faster than libsndfile does
                samples = file.read(inside.size, "int16" if pcm16 else "float32", always_2d=True)
            if len(samples) < inside.size:
                raise UserError(f"{path}: truncated: it holds less audio than its header says")
            if not pcm16 and not np.isfinite(samples).all():
                raise UserError(f"{path}: holds NaN or infinite samples")
            np.multiply(samples.T, np.float32(2**-15 if pcm16 else 1), out=rows)
        return out


def check_limits(name: str, channels: int, length: int, rate: int) -> None:
    if channels > MAX_CHANNELS:
        raise UserError(f"{name}: {channels} channels; the limit is {MAX_CHANNELS}")
    if length > MAX_HOURS * 3600 * rate:
        raise UserError(f"{name}: {length / rate / 3600:.1f} hours long; the limit is {MAX_HOURS}")


def to_pcm16(samples: Samples) -> NDArray[np.int16]:
    return np.rint(np.clip(samples * np.float32(32768), -32768, 32767)).astype(np.int16)


def write_audio(
    path: Path,
    pieces: Iterable[Samples],
    rate: int,
    channels: int = 1,
    *,
    subtype: str = "PCM_16",
    length: int = 0,
) -> None:
    """Write consecutive (channels, n) pieces, in the format that the suffix names.

    A WAV file becomes RF64 if `length` samples of each channel would overflow its 32-bit sizes.
    """
    size = length * channels * {"PCM_16": 2, "PCM_24": 3}.get(subtype, 4)
    form = "RF64" if path.suffix.lower() == ".wav" and size > WAV_BYTES else None
    try:
        with atomic(path) as new, soundfile.SoundFile(new, "w", rate, channels, subtype, format=form) as file:
            for piece in pieces:
                file.write((to_pcm16(piece) if subtype == "PCM_16" else piece).T)
    except soundfile.LibsndfileError as error:
        raise UserError(
            f"{path.parent}: cannot write audio there ({error.error_string.rstrip('.')})"
        ) from None
