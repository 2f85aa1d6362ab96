"""Which array, and which of its microphones, the diariser listens to in each block."""

from collections.abc import Mapping, Sequence

import numpy as np

from steps_py.core.audio import Samples, Source, Span, pick
from steps_py.core.utterances import RATE
from steps_py.frontend.faulty_channels import ChecksChannels
from steps_py.frontend.offsets import without_offset
from steps_py.frontend.step import Context
from steps_py.frontend.steps.gss.microphones import envelope_variance
from steps_py.segments.resampled import at_rate

GROUP_SIZE = 4
"""The pair network was trained on two to four microphones. A larger array gives two such groups."""
SWITCH_COST = 0.25
"""Places cannot be compared between arrays, so a change of array must gain this much in log clarity."""
ONE_CHANNEL_COST = 0.5


def read_groups(source: Source, span: Span, context: Context) -> tuple[tuple[int, ...], list[Samples]]:
    """The first group's channels, and the samples (D, span.size) of each group. `span` is at 16 kHz."""
    own_span = Span.of_seconds(span.start / RATE, span.stop / RATE, source.rate)
    usable = ChecksChannels().usable_channels(source, own_span, context)
    groups = 2 if len(usable) >= 2 * GROUP_SIZE else 1
    spread = np.linspace(0, len(usable) - 1, min(len(usable), groups * GROUP_SIZE))
    channels = [usable[n] for n in np.rint(spread).astype(int)]
    samples = at_rate(without_offset(pick(source, channels), own_span), RATE).read(span)
    samples /= abs(samples).max() + 1e-20
    return tuple(channels[::groups]), [samples[n::groups] for n in range(groups)]


def clarity(arrays: Mapping[str, Source], span: Span) -> list[float]:
    """How well each array hears `span`, as a log. Distance fills the gaps in speech with reverberation."""
    scores: list[float] = []
    for source in arrays.values():
        outer = at_rate(pick(source, sorted({0, source.channels - 1})), RATE).read(span)
        variance = max(envelope_variance(x[None], RATE).mean() for x in outer)
        recorded = outer.any(axis=0).mean()
        scores.append(np.log(variance * recorded**2 + 1e-6) - ONE_CHANNEL_COST * (source.channels == 1))
    return scores


def clearest_arrays(clarities: Sequence[Sequence[float]]) -> list[int]:
    """An array for each block, with the greatest total clarity less `SWITCH_COST` for each change."""
    totals, came_from = np.array(clarities[0]), []
    for scores in clarities[1:]:
        stays = totals >= totals.max() - SWITCH_COST
        came_from.append(np.where(stays, np.arange(len(totals)), totals.argmax()))
        totals = np.maximum(totals, totals.max() - SWITCH_COST) + scores
    chosen = [int(totals.argmax())]
    for earlier in reversed(came_from):
        chosen.append(int(earlier[chosen[-1]]))
    return chosen[::-1]
