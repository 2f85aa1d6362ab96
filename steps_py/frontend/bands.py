"""A block's spectra in bounded memory, for steps that treat each band by itself."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.core.audio import Source, Span
from steps_py.dsp.stft import Stft

MOST_VALUES = 12 * 2**20
"""Complex values of one range: 96 MiB."""


@dataclass(frozen=True)
class BandRanges:
    """Iterates over ranges of bands and their spectra (bands, D, T) for the samples `framed`.

    Usually one range holds all. With many channels or a high rate, the transform is redone for each range.
    """

    stft: Stft
    source: Source
    framed: Span

    @property
    def frames(self) -> int:
        return (self.framed.size - self.stft.size) // self.stft.hop + 1

    def __len__(self) -> int:
        return min(self.stft.bands, -(-self.stft.bands * self.source.channels * self.frames // MOST_VALUES))

    @cached_property
    def whole(self) -> NDArray[Any]:
        return self.stft.forward(self.source.read(self.framed))

    def __iter__(self) -> Iterator[tuple[slice, NDArray[Any]]]:
        if len(self) == 1:
            yield slice(0, self.stft.bands), self.whole
            return
        for low, high in pairwise(self.stft.bands * n // len(self) for n in range(len(self) + 1)):
            yield slice(low, high), self._range(low, high)

    def _range(self, low: int, high: int) -> NDArray[Any]:
        stft, channels = self.stft, self.source.channels
        Y = np.empty((high - low, channels, self.frames), np.complex64)
        count = max(1, MOST_VALUES // (4 * stft.bands * channels))
        for t in range(0, self.frames, count):
            start = self.framed.start + t * stft.hop
            piece = Span(start, start + (count - 1) * stft.hop + stft.size).clip(self.framed)
            Y[..., t : t + count] = stft.forward(self.source.read(piece))[low:high]
        return Y
