"""Removing a DC offset, which would otherwise pass for the loudest sound in every frame."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from steps_py.core.audio import Picked, Samples, Source, Span
from steps_py.core.config import Settings

_EXCERPTS = 4  # the offset is measured on this many excerpts of half a second
_PIECES, _STEADINESS = 16, 3  # an offset counts if it is 3 times the scatter of 16 pieces' means
_LEAST_OFFSET = 0.1  # relative to the channel's standard deviation; a smaller one does no harm


@dataclass(frozen=True)
class _Centred(Picked):
    offsets: Samples
    """(D, 1)"""

    def read(self, span: Span) -> Samples:
        x = self.source.read(span)
        return x - self.offsets * _recorded(x)


def _recorded(x: Samples) -> Samples:
    """0 in digital silence, which has no offset, and 1 elsewhere. A lone zero is an ordinary sample."""
    zero = np.pad(x == 0, ((0, 0), (1, 1)), constant_values=True)
    return (~(zero[:, 1:-1] & (zero[:, :-2] | zero[:, 2:]))).astype(np.float32)


def without_offset(source: Source, span: Span) -> Source:
    """`source` less the offset that it has during `span`. Nothing outside `span` is read."""
    span = span.clip(Span(0, source.length))
    size = min(source.rate // 2, -(-span.size // _EXCERPTS))
    starts = np.linspace(span.start, span.stop - size, _EXCERPTS).astype(int).tolist()
    x = np.hstack([source.read(Span(start, start + size)) for start in starts])
    recorded = _recorded(x)
    count = np.maximum(recorded.sum(axis=1, keepdims=True), 1)
    offsets = x.sum(axis=1, keepdims=True) / count
    rest = (x - offsets) * recorded
    deviations = np.sqrt(np.square(rest).sum(axis=1, keepdims=True) / count)
    # An offset is the same in every piece. A mean that wanders is rumble, and part of the sound.
    means = [piece.sum(axis=1) / max(1, piece.shape[1]) for piece in np.array_split(rest, _PIECES, axis=1)]
    is_steady = abs(offsets) > _STEADINESS * np.std(means, axis=0)[:, None]
    offsets *= is_steady & (abs(offsets) > _LEAST_OFFSET * deviations) & (count > source.rate // 10)
    return _Centred(source, tuple(range(source.channels)), offsets) if offsets.any() else source


class RemovesOffset(Settings):
    """For a step that judges frames by their energy, or correlates channels."""

    dc_offset: Literal["remove", "keep"] = "remove"
    """Whether a steady offset is taken out of each channel first."""

    def centred(self, source: Source, span: Span) -> Source:
        return without_offset(source, span) if self.dc_offset == "remove" else source
