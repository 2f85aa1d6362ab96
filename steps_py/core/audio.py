"""Audio files, read a stretch at a time and written atomically."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
import soundfile
from numpy.typing import NDArray

from steps_py.core.errors import UserError
from steps_py.core.files import atomic
from steps_py.core.headers import audio_extent
from steps_py.core.keys import content, digest

log = logging.getLogger(__name__)

Samples = NDArray[np.float32]
MAX_CHANNELS = 32
MAX_HOURS = 24
WAV_BYTES = 2**32 - 2**16
FULL_SCALE = 32767 / 32768
_SAMPLE_BYTES = {"PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}


def to_samples(seconds: float, rate: int) -> int:
    """The one place where seconds become samples: rounded, never truncated."""
    return round(seconds * rate)


class Span(NamedTuple):
    """Samples `start` to `stop - 1` on a recording's clock."""

    start: int
    stop: int

    @classmethod
    def of_seconds(cls, start: float, end: float, rate: int) -> Span:
        return cls(to_samples(start, rate), to_samples(end, rate))

    @property
    def size(self) -> int:
        return self.stop - self.start

    def widen(self, before: int, after: int) -> Span:
        return Span(self.start - before, self.stop + after)

    def clip(self, other: Span) -> Span:
        """The part inside `other`, of size 0 if there is none."""
        start = min(max(self.start, other.start), other.stop)
        return Span(start, max(start, min(self.stop, other.stop)))

    def within(self, outer: Span) -> slice:
        """Where this span lies in an array that holds `outer`."""
        return slice(self.start - outer.start, self.stop - outer.start)


def merged(spans: Iterable[Span], gap: int = 0) -> list[Span]:
    """In order, with those joined that overlap or lie no more than `gap` samples apart."""
    runs: list[Span] = []
    for start, stop in sorted(spans):
        if runs and start - runs[-1].stop <= gap:
            start, stop = runs[-1].start, max(stop, runs.pop().stop)
        runs.append(Span(start, stop))
    return runs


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

    def channel_name(self, channel: int) -> str:
        """What the user calls a channel that is counted from 0 here."""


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

    def channel_name(self, channel: int) -> str:
        return f"channel {channel + 1}"


@dataclass(frozen=True)
class Picked:
    """Some channels of another source, counted from 0."""

    source: Source
    picked: tuple[int, ...]

    @property
    def rate(self) -> int:
        return self.source.rate

    @property
    def channels(self) -> int:
        return len(self.picked)

    @property
    def length(self) -> int:
        return self.source.length

    @property
    def key(self) -> str:
        return digest(self.source.key, self.picked)

    def read(self, span: Span) -> Samples:
        return self.source.read(span)[list(self.picked)]

    def channel_name(self, channel: int) -> str:
        return self.source.channel_name(self.picked[channel])


def pick(source: Source, channels: Sequence[int]) -> Source:
    return source if list(channels) == list(range(source.channels)) else Picked(source, tuple(channels))


@contextmanager
def _open(path: Path) -> Iterator[soundfile.SoundFile]:
    if not path.is_file():
        raise UserError(f"{path}: no such file")
    try:
        with soundfile.SoundFile(path) as file:
            yield file
    except soundfile.LibsndfileError as error:
        raise UserError(f"{path}: not readable as audio ({error.error_string.rstrip('.')})") from None


def _check_header(path: Path, file: soundfile.SoundFile) -> None:
    """Refuse a file that would be read only in part. A header may overstate by under 10 ms."""
    if (extent := audio_extent(path)) is None:
        return
    frame = file.channels * _SAMPLE_BYTES.get(file.subtype, 1)
    stated, held = (size // frame for size in extent)
    rate = file.samplerate
    lengths = f"holds {held / rate:.6g} s of audio, but its header says {stated / rate:.6g} s"
    if held > stated:
        raise UserError(f"{path}: {lengths}; `sox --ignore-length IN OUT` writes a copy with all of it")
    if stated - held >= file.samplerate / 100:
        raise UserError(f"{path}: truncated: it {lengths}; `sox IN OUT` writes a copy of what is there")
    if stated > held:
        log.warning("%s: %s; all of it is used", path, lengths)


Place = tuple[Path, int]
"""Where a channel is stored: its file, and its index in that file."""


@dataclass(frozen=True)
class Recording:
    """One device's audio: a multi-channel file, or a file for each channel."""

    paths: tuple[Path, ...]
    rate: int
    length: int
    stored: tuple[Place, ...]
    """Every channel that the files hold."""
    places: tuple[Place, ...]
    """The channels that are in use, in their order."""

    @classmethod
    def open(cls, paths: Sequence[Path]) -> Recording:
        """Check the headers. The recording is as long as its longest file."""
        rates, lengths, stored = [], [], []
        for path in paths:
            with _open(path) as file:
                _check_header(path, file)
                if file.frames == 0:
                    raise UserError(f"{path}: holds no samples")
                rates.append(file.samplerate)
                lengths.append(file.frames)
                stored += [(path.absolute(), index) for index in range(file.channels)]
            if rates[-1] != rates[0]:
                raise UserError(f"{path}: sampled at {rates[-1]} Hz, but {paths[0]} at {rates[0]} Hz")
        check_limits(str(paths[0]), len(stored), max(lengths), rates[0])
        if min(lengths) != max(lengths):
            short, gap = paths[lengths.index(min(lengths))], (max(lengths) - min(lengths)) / rates[0]
            log.warning("%s is %.4g s shorter than the longest channel: padded with silence", short, gap)
        return cls(tuple(map(Path.absolute, paths)), rates[0], max(lengths), tuple(stored), tuple(stored))

    @property
    def channels(self) -> int:
        return len(self.places)

    @property
    def seconds(self) -> float:
        return self.length / self.rate

    @cached_property
    def key(self) -> str:
        contents = {path: content(path) for path in self.paths}
        return digest([(contents[path], index) for path, index in self.places])

    def read(self, span: Span) -> Samples:
        out = np.zeros((self.channels, span.size), np.float32)
        for path in self.paths:
            with _open(path) as file:
                inside = Span(0, file.frames).clip(span)
                if inside.size == 0:
                    continue
                file.seek(inside.start)
                pcm16 = file.subtype == "PCM_16"  # NumPy converts these faster than libsndfile does
                samples = file.read(inside.size, "int16" if pcm16 else "float32", always_2d=True)
            if len(samples) < inside.size:
                raise UserError(f"{path}: truncated: it holds less audio than its header says")
            if not pcm16 and not np.isfinite(samples).all():
                raise UserError(f"{path}: holds NaN or infinite samples")
            for row, (holder, index) in zip(out[:, inside.within(span)], self.places, strict=True):
                if holder == path:
                    np.multiply(samples[:, index], np.float32(2**-15 if pcm16 else 1), out=row)
        return out

    def channel_name(self, channel: int) -> str:
        path, index = self.places[channel]
        return f"channel {index + 1} of {path}" if (path, 1) in self.stored else str(path)

    def only(self, channels: Sequence[int]) -> Recording:
        """These channels, counted from 0, in this order. Files that hold none of them are no longer read."""
        if beyond := [channel for channel in channels if channel >= self.channels]:
            raise UserError(f"{self.paths[0]}: there is no channel {beyond[0] + 1}, only {self.channels}")
        wanted = tuple(self.places[channel] for channel in channels)
        if wanted == self.places:
            return self
        return replace(Recording.open(list(dict.fromkeys(path for path, _ in wanted))), places=wanted)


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
    size = length * channels * _SAMPLE_BYTES[subtype]
    form = "RF64" if path.suffix.lower() == ".wav" and size > WAV_BYTES else None
    with atomic(path) as new:
        try:
            with soundfile.SoundFile(new, "w", rate, channels, subtype, format=form) as file:
                for piece in pieces:
                    file.write((to_pcm16(piece) if subtype == "PCM_16" else piece).T)
        except soundfile.LibsndfileError as error:
            raise OSError(f"cannot write audio there ({error.error_string.rstrip('.')})") from None
