"""Bringing devices that were started at different times onto the first one's clock, from their audio alone.

alignment = align(arrays, runner)
alignment.on_first_clock(arrays)  # to listen to all devices at once
alignment.with_array_times(segments)  # with `alignment.at_first_rate(arrays)`, for a separator
"""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from steps_py.core.audio import Samples, Source, Span, to_samples
from steps_py.core.jobs import Runner
from steps_py.core.keys import digest
from steps_py.core.segment import Segment
from steps_py.segments.clock_map import ClockMap, estimate_clock_map
from steps_py.segments.resampled import at_rate

log = logging.getLogger(__name__)

_SPLICE_SECONDS = 10  # the greatest drift moves the offset by 3 ms in this time
_NOTABLE_SECONDS = 10  # less unused audio than this gets no warning


@dataclass(frozen=True)
class AlignedSource:
    """A `Source` that shows a device on the first one's clock, with silence where the clock map has gaps.

    Drift is followed by skipping or repeating a few samples of all channels every ten seconds. That keeps
    the delays between this device's channels, but not its phase against another device.
    """

    source: Source
    """At the first device's rate."""
    clock_map: ClockMap
    length: int
    """That of the first device."""

    @property
    def rate(self) -> int:
        return self.source.rate

    @property
    def channels(self) -> int:
        return self.source.channels

    @property
    def key(self) -> str:
        return digest(self.source.key, self.clock_map, self.length)

    def read(self, span: Span) -> Samples:
        out = np.zeros((self.channels, span.size), np.float32)
        inside, step = Span(0, self.length).clip(span), _SPLICE_SECONDS * self.rate
        for stretch in self.clock_map.stretches:
            known = Span.of_seconds(stretch.start, stretch.end, self.rate).clip(inside)
            for start in range(known.start // step * step, known.stop, step) if known.size else ():
                part = Span(start, start + step).clip(known)
                shift = to_samples(stretch.offset((start + step / 2) / self.rate), self.rate)
                out[:, part.within(span)] = self.source.read(part.widen(-shift, shift))
        return out

    def channel_name(self, channel: int) -> str:
        return self.source.channel_name(channel)


@dataclass(frozen=True)
class Alignment:
    """How the clocks of some arrays relate to that of the `first`."""

    first: str
    clock_maps: dict[str, ClockMap]
    """For each other array that could be aligned."""

    def with_array_times(self, segments: Iterable[Segment]) -> list[Segment]:
        """Segments on the first array's clock, with their times on each array that has their start and end.

        Such a time may lie up to 0.25 s outside the array's recording, and so be negative.
        """
        return [replace(segment, array_times=self._array_times(segment)) for segment in segments]

    def _array_times(self, segment: Segment) -> dict[str, tuple[float, float]]:
        times = {self.first: segment.time}
        for name, clock_map in self.clock_maps.items():
            start, end = map(clock_map.time, segment.time)
            if start is not None and end is not None and start < end:
                times[name] = (round(start, 4), round(end, 4))
        return times

    def at_first_rate(self, arrays: Mapping[str, Source]) -> dict[str, Source]:
        """The first array and the aligned ones, each on its own clock but all at one sample rate."""
        rate = arrays[self.first].rate
        return {name: at_rate(arrays[name], rate) for name in (self.first, *self.clock_maps)}

    def on_first_clock(self, arrays: Mapping[str, Source]) -> dict[str, Source]:
        """The first array and the aligned ones, all with the first one's clock, rate and length."""
        sources = self.at_first_rate(arrays)
        for name, clock_map in self.clock_maps.items():
            sources[name] = AlignedSource(sources[name], clock_map, arrays[self.first].length)
        return sources


def align(arrays: Mapping[str, Source], runner: Runner, *, reports: bool = True) -> Alignment:
    """Align the other arrays with the first. One that cannot be aligned is left out, with a warning.

    Turn `reports` off only if the user has seen them for these arrays.
    """
    first, *others = arrays
    estimate = partial(estimate_clock_map, arrays[first])
    found = runner.map(estimate, [arrays[name] for name in others], "aligning devices" if others else "")
    clock_maps = dict(zip(others, found, strict=True))
    for name in others if reports else ():
        _report(name, first, clock_maps[name], arrays)
    return Alignment(
        first, {name: clock_map for name, clock_map in clock_maps.items() if clock_map.stretches}
    )


def _report(name: str, first: str, clock_map: ClockMap, arrays: Mapping[str, Source]) -> None:
    """Say what was found, and warn of what either device recorded that cannot be used."""
    if not (stretches := clock_map.stretches):
        log.warning("%s is left out: it has too little sound in common with %s to be aligned", name, first)
        return
    first_seconds, other_seconds = (arrays[n].length / arrays[n].rate for n in (first, name))
    lead, final_offset = stretches[0].offsets[0], stretches[-1].offsets[-1]
    log.info("%s started %.2f s %s %s", name, abs(lead), "before" if lead > 0 else "after", first)

    shared = min(first_seconds, other_seconds - final_offset) - max(0.0, -lead)
    aligned = sum(min(stretch.end, first_seconds) - max(stretch.start, 0.0) for stretch in stretches)
    if shared - aligned > _NOTABLE_SECONDS:
        log.warning(
            "%s is left out for %.0f s in which it cannot be aligned with %s", name, shared - aligned, first
        )
    beyond = max(0.0, lead) + max(0.0, other_seconds - final_offset - first_seconds)
    if beyond > _NOTABLE_SECONDS:
        log.warning("%.0f s of %s are not used, since %s was not recording then", beyond, name, first)
