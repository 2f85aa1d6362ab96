"""Which utterances `gss` separates together, and from which stretch of each array."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from steps_py.core.audio import Source, Span, to_samples
from steps_py.core.errors import UserError
from steps_py.dsp.clocks import MAX_DRIFT
from steps_py.frontend.step import Group, Turn

LONGEST_SECONDS = 40.0
"""A longer utterance is a group of its own, and is separated in pieces. This bounds the memory."""
FULL_LENGTH_RATE = 24 * 16000
"""Above this many samples a second over all channels, blocks are shortened in proportion, to bound memory."""
MARGIN_SECONDS = 0.25
"""Read around another array's stretch, so that it can be shifted into line."""
_FRAGMENT_SECONDS = 0.2
"""A shorter turn is less than a word. Nearly all of its beamformer would come from the audio around it."""
_JUMP_SECONDS = 0.025  # times in centiseconds differ by up to 0.02 s through rounding alone
_LEAST_SECONDS = 10.0  # the mixture gains more from this much audio than from another array


@dataclass(frozen=True)
class Timeline:
    """Another array's clock, as the turns' times show it from the reference array."""

    times: NDArray[np.int64]
    offsets: NDArray[np.int64]
    stretches: list[Span]
    """Where on the reference's clock the array is recording, and neither device drops frames."""

    @classmethod
    def read(cls, turns: Sequence[Turn], array: str, other: str, source: Source) -> Timeline:
        pairs = [(t.spans[array], t.spans[other]) for t in turns if other in t.spans]
        points = sorted((own, theirs - own) for pair in pairs for own, theirs in zip(*pair, strict=True))
        times, offsets = np.array(points, np.int64).reshape(-1, 2).T
        if not points:
            return cls(times, offsets, [])
        allowed = _JUMP_SECONDS * source.rate + MAX_DRIFT * np.diff(times)
        jumps = np.flatnonzero(abs(np.diff(offsets)) > allowed)
        slack = to_samples(MARGIN_SECONDS, source.rate)
        stretches = []
        for first, last in zip([0, *jumps + 1], [*jumps, len(times) - 1], strict=True):
            recorded = Span(-int(offsets[first]), source.length - int(offsets[last])).widen(slack, slack)
            start = int(times[first]) if first > 0 else recorded.start
            stop = int(times[last]) if last < len(times) - 1 else recorded.stop
            stretches.append(Span(start, stop).clip(recorded))
        return cls(times, offsets, stretches)

    def stretch(self, span: Span) -> Span | None:
        return next((s for s in self.stretches if s.start <= span.start and span.stop <= s.stop), None)

    def locate(self, span: Span) -> Span:
        """`span`, which lies in one stretch, on the other array's clock."""
        start, stop = np.rint(np.interp(span, self.times, self.offsets)).astype(int).tolist()
        return Span(span.start + start, span.stop + stop)


def plan(
    arrays: Mapping[str, Source], array: str, turns: Sequence[Turn], block_s: float, context_s: float
) -> list[Group]:
    """Group the turns whose middles share a block of the clock (0: each alone) and the same stretches."""
    rate, whole = arrays[array].rate, Span(0, arrays[array].length)
    block, context, longest = _lengths(arrays.values(), rate, block_s, context_s, LONGEST_SECONDS)
    turns = sorted((t for t in turns if array in t.spans), key=lambda t: (t.spans[array], t.id))
    spans = [t.spans[array].clip(whole) for t in turns]
    starts, stops = np.array(spans, np.int64).reshape(-1, 2).T
    timelines = {n: Timeline.read(turns, array, n, arrays[n]) for n in sorted(arrays) if n != array}
    for name in timelines:
        if arrays[name].rate != rate:
            raise UserError(f"{name} is sampled at {arrays[name].rate} Hz, but {array} at {rate} Hz")

    cells: dict[tuple[int, tuple[Span | None, ...]], list[int]] = defaultdict(list)
    for index, span in enumerate(spans):
        if span.size:
            alone = not block or span.size > longest
            cell = -1 - index if alone else (span.start + span.stop) // (2 * block)
            cells[cell, tuple(line.stretch(span) for line in timelines.values())].append(index)

    groups, margin = [], to_samples(MARGIN_SECONDS, rate)
    for (_, stretches), members in cells.items():
        hull = Span(int(starts[members].min()), int(stops[members].max()))
        around = max(context, (2 * block // 3 - hull.size) // 2)  # a short group gets more context
        wanted = hull.widen(around, around)
        usable = {name: stretch for name, stretch in zip(timelines, stretches, strict=True) if stretch}
        window, others = _window(wanted.clip(whole), whole, usable, to_samples(_LEAST_SECONDS, rate))
        reach = {array: window} | {n: timelines[n].locate(window).widen(margin, margin) for n in others}
        guide = [turns[i] for i in np.flatnonzero((starts < window.stop) & (stops > window.start))]
        guide = [Turn(t.id, t.speaker, {array: t.spans[array]}) for t in guide]
        groups.append(Group(array, tuple(turns[i].id for i in members), tuple(guide), reach))
    return groups


def windows(
    arrays: Mapping[str, Source], group: Group, spans: dict[str, Span], context_s: float, overlap: int
) -> Iterator[tuple[Span, dict[str, Span]]]:
    """Each stretch to fit, and what to take from it: the group's `spans`, or a long one's next piece."""
    used, reach = (arrays[name] for name in group.reach), group.reach[group.array]
    context, longest = _lengths(used, arrays[group.array].rate, context_s, LONGEST_SECONDS)
    name, span = next(iter(spans.items()))
    if span.size <= longest:
        yield reach, spans
        return
    count = -(-span.size // longest)
    for start, stop in pairwise(span.start + span.size * n // count for n in range(count + 1)):
        piece = Span(start, stop + overlap).clip(span)
        yield piece.widen(context, context).clip(reach), {name: piece}


def beams(
    turns: Iterable[Turn], parts: Mapping[str, Span], rate: int, beam_context_s: float
) -> Iterator[tuple[str, Span, list[str]]]:
    """Each beamformer's speaker, its span, and the `parts` that it serves.

    That is one part, or all of a speaker's fragments that start in one stretch of twice the context.
    """
    stretch, shared = to_samples(2 * beam_context_s, rate), defaultdict(list)
    for turn in (turn for turn in turns if turn.id in parts):
        span = parts[turn.id]
        is_fragment = stretch and span.size < _FRAGMENT_SECONDS * rate
        shared[turn.speaker, span.start // stretch if is_fragment else turn.id].append(turn.id)
    for (speaker, _), names in shared.items():
        yield speaker, Span(min(parts[n].start for n in names), max(parts[n].stop for n in names)), names


def _lengths(sources: Iterable[Source], rate: int, *seconds: float) -> list[int]:
    shrink = min(1.0, FULL_LENGTH_RATE / (rate * sum(source.channels for source in sources)))
    return [to_samples(shrink * length, rate) for length in seconds]


def _window(wanted: Span, whole: Span, stretches: dict[str, Span], least: int) -> tuple[Span, list[str]]:
    """`wanted`, slid into the arrays' common stretch. Arrays that leave too little of it are left out."""
    names = sorted(stretches, key=lambda name: -stretches[name].size)
    common, kept = whole, []
    for name in names:
        if (narrower := common.clip(stretches[name])).size >= min(least, wanted.size):
            common = narrower
            kept.append(name)
    lost_before, lost_after = max(0, common.start - wanted.start), max(0, wanted.stop - common.stop)
    return wanted.widen(lost_after, lost_before).clip(common), sorted(kept)
