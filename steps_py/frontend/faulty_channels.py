"""Leaving faulty channels out: the one place where every array step asks which microphones to use."""

from typing import Literal

from steps_py.core.audio import Source, Span
from steps_py.core.config import Settings
from steps_py.dsp.faults import Profile, find_faults, framing
from steps_py.frontend.step import Context

_PIECE = 2**21  # samples read at a time, over all channels


def profile(source: Source, span: Span) -> Profile:
    """Measure the levels and covariances of the part of `span` that lies in the recording."""
    span, frame = span.clip(Span(0, source.length)), framing(source.rate).size
    size = frame * max(1, _PIECE // (frame * source.channels))
    starts = range(span.start, max(span.stop, span.start + 1), size)
    return Profile.of((source.read(Span(start, start + size).clip(span)) for start in starts), source.rate)


class ChecksChannels(Settings):
    """For a step that mixes channels, and that one faulty microphone would therefore spoil."""

    faulty_channels: Literal["drop", "keep"] = "drop"
    """Whether a channel is left out of the blocks in which it crackles, is dead, or is no microphone."""

    def usable_channels(self, source: Source, span: Span, context: Context) -> tuple[int, ...]:
        """The channels to work with during `span`: one at least. The others are named in the notes."""
        everything = tuple(range(source.channels))
        if self.faulty_channels == "keep" or source.channels == 1:
            return everything
        faults = find_faults(profile(source, span))
        if len(faults) == source.channels:  # digital silence
            return everything
        for channel, why in faults.items():
            context.notes.add(f"{source.channel_name(channel)} is left out where it {why}")
        return tuple(d for d in everything if d not in faults)
