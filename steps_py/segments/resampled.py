"""A device's audio at another sample rate."""

from dataclasses import dataclass
from math import gcd

import numpy as np

from steps_py.core.audio import Samples, Source, Span, to_samples
from steps_py.core.keys import digest
from steps_py.core.utterances import resample

_MARGIN_SECONDS = 0.05  # the resampler's edge effects stay within this


@dataclass(frozen=True)
class Resampled:
    """A `Source` that resamples what is read of another."""

    source: Source
    rate: int

    @property
    def channels(self) -> int:
        return self.source.channels

    @property
    def length(self) -> int:
        return to_samples(self.source.length / self.source.rate, self.rate)

    @property
    def key(self) -> str:
        return digest(self.source.key, "resampled", self.rate)

    def read(self, span: Span) -> Samples:
        # The samples of the two rates coincide at each tick, so whole ticks are resampled.
        ticks_per_second = gcd(self.rate, self.source.rate)
        tick, source_tick = self.rate // ticks_per_second, self.source.rate // ticks_per_second
        margin = to_samples(_MARGIN_SECONDS, self.rate)
        first, last = (span.start - margin) // tick, (span.stop + margin) // tick + 1
        original = self.source.read(Span(first * source_tick, last * source_tick))

        out = np.zeros((self.channels, span.size), np.float32)
        inside = Span(0, self.length).clip(span)
        wanted = inside.within(Span(first * tick, last * tick))
        for row, channel in zip(out, original, strict=True):
            row[inside.within(span)] = resample(channel, self.source.rate, self.rate)[wanted]
        return out

    def channel_name(self, channel: int) -> str:
        return self.source.channel_name(channel)


def at_rate(source: Source, rate: int) -> Source:
    return source if source.rate == rate else Resampled(source, rate)
