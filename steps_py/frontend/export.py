"""From cached floats to audio files, scaled down where they would clip."""

import logging
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from steps_py.core.audio import FULL_SCALE, Samples, Source, Span, merged, to_pcm16, to_samples, write_audio
from steps_py.core.files import atomic

log = logging.getLogger(__name__)

_PIECE = 2**20  # samples in memory at a time, over all channels


def _pieces(source: Source, span: Span) -> Iterator[Samples]:
    size = _PIECE // source.channels
    for start in range(span.start, span.stop, size):
        yield source.read(Span(start, min(start + size, span.stop)))


class _Level:
    """Applies a gain, and notes by how much the result would clip."""

    def __init__(self, gain: float = 1.0) -> None:
        self.gain, self.excess = gain, 0.0

    def __call__(self, piece: Samples) -> Samples:
        if self.gain != 1:
            piece = piece * np.float32(self.gain)
        self.excess = max(self.excess, float(piece.max(initial=0)) / FULL_SCALE, -float(piece.min(initial=0)))
        return piece


def _write_unclipped(path: Path, write: Callable[[Path, _Level], None]) -> float:
    """Return the gain. Clipping is rare, so writing again is cheaper than always seeking the peak first."""
    with atomic(path) as partial:
        write(partial, level := _Level())
        if level.excess > 1:
            write(partial, level := _Level(0.99 / level.excess))
    return level.gain


def export(source: Source, path: Path, subtype: str = "PCM_16") -> None:
    """All of `source`, at its own rate."""

    def write(target: Path, level: _Level) -> None:
        pieces = _pieces(source, Span(0, source.length))
        levelled = pieces if subtype == "FLOAT" else map(level, pieces)
        write_audio(target, levelled, source.rate, source.channels, subtype=subtype, length=source.length)

    if (gain := _write_unclipped(path, write)) < 1:
        log.warning("%s: scaled by %.1f dB so that it does not clip", path, 20 * np.log10(gain))


def whole_seconds(spans: Iterable[Span], source: Source) -> list[Span]:
    """`spans` merged and widened to whole seconds, where the samples of any two rates coincide."""
    widened = []
    margin = source.rate // 20  # the resampler's edge effects stay outside the utterance
    for span in (span for span in spans if span.size):
        start = (span.start - margin) // source.rate * source.rate
        stop = -(-(span.stop + margin) // source.rate) * source.rate
        widened.append(Span(start, stop))
    return [span.clip(Span(0, source.length)) for span in merged(widened)]


def _resampled(pieces: Iterator[Samples], old: int, new: int) -> Iterator[Samples]:
    if old == new:
        yield from (piece[0] for piece in pieces)
        return
    import soxr

    stream = soxr.ResampleStream(old, new, 1)
    yield from (stream.resample_chunk(piece[0]) for piece in pieces)
    yield stream.resample_chunk(np.zeros(0, np.float32), last=True)


def export_sparse(source: Source, spans: Sequence[Span], path: Path, rate: int) -> None:
    """A 16-bit mono WAV as long as `source`. Outside `spans` (see `whole_seconds`) it takes no disk."""
    size = 2 * to_samples(source.length / source.rate, rate)
    pcm16_mono = struct.pack("<IHHIIHH", 16, 1, 1, rate, 2 * rate, 2, 16)
    header = struct.pack("<4sI8s20s4sI", b"RIFF", 36 + size, b"WAVEfmt ", pcm16_mono, b"data", size)

    def write(target: Path, level: _Level) -> None:
        with target.open("wb") as file:
            file.write(header)
            for span in spans:
                file.seek(len(header) + 2 * to_samples(span.start / source.rate, rate))
                for piece in _resampled(_pieces(source, span), source.rate, rate):
                    file.write(to_pcm16(level(piece)).astype("<i2").tobytes())
            file.truncate(len(header) + size)

    _write_unclipped(path, write)
