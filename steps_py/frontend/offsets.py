"""Removing a DC offset, which would otherwise pass for the loudest sound in every frame."""

from dataclasses import dataclass

import numpy as np

from steps_py.audio import Picked, Samples, Source, Span

_EXCERPTS = 4  # of half a second each, on which the offset is measured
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
    deviations = np.sqrt(np.square((x - offsets) * recorded).sum(axis=1, keepdims=True) / count)
    # The mean of a few milliseconds is part of the sound itself.
    offsets *= (abs(offsets) > _LEAST_OFFSET * deviations) & (count > source.rate // 10)
    return _Centred(source, tuple(range(source.channels)), offsets) if offsets.any() else source
