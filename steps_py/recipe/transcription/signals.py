"""Running a front end of any kind so that each turn gets a signal, and joining the signals into tracks."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from steps_py.core.audio import Samples, Source, Span
from steps_py.core.keys import digest
from steps_py.core.segment import Segment
from steps_py.frontend.chain import Chain
from steps_py.frontend.engine import Engine, Plan, Request
from steps_py.segments.guide import to_guide

_MOST_LOST_SECONDS = 0.25  # a device that lost more of a turn is not its reference


@dataclass(frozen=True)
class Clip:
    """The first channel of `source` during `span`, which lies at `start` on another clock."""

    source: Source
    span: Span
    start: int = 0

    @property
    def place(self) -> Span:
        return Span(self.start, self.start + self.span.size)


@dataclass(frozen=True)
class Track:
    """A `Source` of one channel that holds some clips, and silence between them."""

    clips: Sequence[Clip]
    rate: int
    length: int
    channels: int = 1

    @classmethod
    def of(cls, source: Source, span: Span) -> Track:
        return cls([Clip(source, span)], source.rate, span.size)

    @property
    def key(self) -> str:
        return digest([(clip.source.key, clip.span, clip.start) for clip in self.clips], self.length)

    def read(self, span: Span) -> Samples:
        out = np.zeros((1, span.size), np.float32)
        for clip in self.clips:
            if (part := clip.place.clip(span)).size:
                shift = clip.span.start - clip.start
                out[0, part.within(span)] = clip.source.read(part.widen(-shift, shift))[0]
        return out

    def channel_name(self, channel: int) -> str:
        return "the track"


def speaker_tracks(
    turns: Sequence[Segment], signals: Mapping[str, Source], first: Source
) -> dict[str, Track]:
    """Each speaker's signals at their places on the `first` array's clock."""
    clips = defaultdict(list)
    for turn in turns:
        place = Span.of_seconds(*turn.time, first.rate)
        clips[turn.speaker].append(Clip(signals[turn.id], Span(0, place.size), place.start))
    return {speaker: Track(own, first.rate, first.length) for speaker, own in clips.items()}


def check_frontend(chain: Chain, arrays: Mapping[str, Source]) -> None:
    """Refuse a chain that cannot work on these arrays. One that separates can do with one channel."""
    name, widest = max(arrays.items(), key=lambda item: item[1].channels)
    checked = _for_one_channel(chain) if chain.separates and widest.channels == 1 else chain
    Plan(Path()).add(checked, Request({name: widest}, spans=()))


@contextmanager
def turn_signals(
    chain: Chain, arrays: Mapping[str, Source], turns: Sequence[Segment], engine: Engine
) -> Iterator[dict[str, Source]]:
    """The enhanced signal of each turn, by its id. They can be read until the `with` block ends.

    The arrays share one sample rate, and each turn has its `array_times`.
    """
    by_array = defaultdict(list)
    for turn in turns:
        by_array[_reference_array(turn, arrays)].append(turn)
    can_separate = chain.separates and sum(source.channels for source in arrays.values()) > 1
    signals: dict[str, Source] = {}
    with ExitStack() as stack:
        for name, own in by_array.items():
            if can_separate:
                signals |= stack.enter_context(_separated(chain, arrays, name, turns, own, engine))
            else:
                signals |= stack.enter_context(_cut_out(chain, name, arrays[name], own, engine))
        yield signals


def _reference_array(turn: Segment, arrays: Mapping[str, Source]) -> str:
    """Of the arrays that recorded all of the turn: one of several channels, and the diariser's choice."""

    def has_all(name: str) -> bool:
        if (time := turn.time_on(name)) is None:
            return False
        start, end = time
        is_inside = 0 <= start < end <= arrays[name].length / arrays[name].rate
        lost = abs((end - start) - (turn.end - turn.start))
        return is_inside and lost < min(_MOST_LOST_SECONDS, end - start)

    first, *others = arrays
    usable = [first, *filter(has_all, others)]
    return max(usable, key=lambda name: (arrays[name].channels > 1, name == turn.reference_array))


@contextmanager
def _separated(
    chain: Chain,
    arrays: Mapping[str, Source],
    name: str,
    guide: Sequence[Segment],
    wanted: Sequence[Segment],
    engine: Engine,
) -> Iterator[dict[str, Source]]:
    ordered = {name: arrays[name], **arrays}
    request = Request(ordered, to_guide(guide, arrays), [turn.id for turn in wanted])
    with engine.run(chain, [request]) as result:
        yield result.outputs[0]


@contextmanager
def _cut_out(
    chain: Chain, name: str, source: Source, turns: Sequence[Segment], engine: Engine
) -> Iterator[dict[str, Source]]:
    """Without a separator, a turn's signal is its stretch of the enhanced array."""
    spans = {turn.id: turn.spans[name] for turn in to_guide(turns, {name: source})}
    request = Request({name: source}, spans=list(spans.values()), mono=True)
    with engine.run(_for_one_channel(chain) if source.channels == 1 else chain, [request]) as result:
        yield {turn: Track.of(result.outputs[0][name], span) for turn, span in spans.items()}


def _for_one_channel(chain: Chain) -> Chain:
    """The chain without its beamformer or separator."""
    return replace(chain, links=tuple(link for link in chain.links if not link.step.beamformer))
