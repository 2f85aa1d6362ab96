"""The microphones that `gss` works on: several arrays brought onto one clock, less the useless channels."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from steps_py.core.audio import Samples, Span, to_samples
from steps_py.core.utterances import resample
from steps_py.dsp.beamform import TINY, power
from steps_py.dsp.cacgmm import guide_accuracy
from steps_py.dsp.clocks import estimate_clock
from steps_py.dsp.stft import Stft
from steps_py.frontend.step import Group
from steps_py.frontend.steps.gss.grouping import MARGIN_SECONDS

Microphones = Literal["all", "outer", "best"]
Guide = Sequence[tuple[str, Span]]
_LEAST_EVIDENCE = 8.0
_LEAST_ACCURACY = 0.7  # another array must reach this share of the reference array's guide accuracy


def guide(group: Group, window: Span) -> Guide:
    """Who speaks when, in samples from the start of `window`."""
    spans = [(turn.speaker, turn.spans[group.array].clip(window)) for turn in group.turns]
    return [(speaker, span.widen(window.start, -window.start)) for speaker, span in spans if span.size]


def gather(
    read: Callable[[str, Span], Samples], rate: int, group: Group, window: Span, notes: set[str]
) -> list[Samples]:
    """Each useful array's channels (D, window.size) on the reference's clock; none if that is silent.

    `read` gives the usable channels of an array, by its name, during a span of its own clock.
    """
    own = read(group.array, window)
    if not len(own) or len(group.reach) == 1:
        return [own] if len(own) else []
    turns, margin = guide(group, window), to_samples(MARGIN_SECONDS, rate)
    gathered, least_accuracy = [own], _LEAST_ACCURACY * _guide_accuracy(own, turns, rate)
    for name in sorted(group.reach.keys() - {group.array}):
        reach = group.reach[name]
        start = round(np.interp(window.start, group.reach[group.array], reach.widen(-margin, -margin)))
        x = read(name, Span(start, start + window.size).widen(margin, margin).clip(reach))
        x = np.pad(x, ((0, 0), (0, window.size + 2 * margin - x.shape[1])))
        if not len(x):
            notes.add(f"{name} is left out where it is silent")
        elif len(x) > 1 and _guide_accuracy(x[:, margin:-margin], turns, rate) < least_accuracy:
            notes.add(f"{name} is left out where it tells the talkers apart much worse than {group.array}")
        elif (clock := estimate_clock(own[0], x[0, margin:-margin], rate)).evidence < _LEAST_EVIDENCE:
            notes.add(f"{name} is left out where it has too little sound in common with {group.array}")
        else:
            gathered.append(_retimed(x[:, margin + round(clock.offset) :], clock.drift, rate, window.size))
    return gathered


def _guide_accuracy(x: Samples, turns: Guide, rate: int) -> float:
    """How well an array tells the talkers apart. One in another room hears them all from the door."""
    stft = Stft.from_ms(64, 32, rate)
    Y = stft.forward(np.pad(x, ((0, 0), (0, stft.size))))[24:256:4]  # 375 to 4,000 Hz
    speakers = sorted({speaker for speaker, _ in turns})
    activity = np.zeros((len(speakers), Y.shape[-1]), bool)
    for speaker, span in turns:
        activity[speakers.index(speaker), span.start // stft.hop : span.stop // stft.hop] = True
    return guide_accuracy(Y, activity) if len(Y) else 0.0


def _retimed(x: Samples, drift: float, rate: int, length: int) -> Samples:
    retimed = np.zeros((len(x), length), np.float32)
    for row, channel in zip(retimed, x, strict=True):
        samples = resample(channel, rate * (1 + drift), rate)[:length]
        row[: len(samples)] = samples
    return retimed


def mixture_groups(channels: Sequence[int]) -> list[int]:
    """Arrays with too few channels to tell directions apart are joined with their neighbours."""
    groups: list[int] = []
    for count in channels:
        if groups and (groups[-1] < 3 or count == 1):
            groups[-1] += count
        else:
            groups.append(count)
    return groups


def independent(x: Samples) -> Samples:
    """Drop the channels of x (D, N) that are silent, or a copy or mix of earlier ones."""
    residual = (wide := x.astype(np.float64)) @ wide.T
    energy, kept = residual.diagonal().copy(), []
    for d in range(len(x)):
        if residual[d, d] > 1e-9 * energy[d]:
            kept.append(d)
            residual -= np.outer(residual[d], residual[d] / residual[d, d])
    return x[kept]


def select(arrays: list[Samples], microphones: Microphones, count: int, rate: int) -> list[Samples]:
    """All channels, each array's first and last, or the `count` of highest envelope variance."""
    if microphones == "outer":
        return [x[:: max(1, len(x) - 1)] for x in arrays]
    if microphones == "all" or sum(map(len, arrays)) <= count:
        return arrays
    variances = np.concatenate([envelope_variance(x, rate) for x in arrays])
    scores = (variances / (variances.max(axis=0) + TINY)).sum(axis=1)
    chosen = np.isin(np.arange(len(scores)), np.argsort(-scores, kind="stable")[:count])
    parts = np.split(chosen, np.cumsum([len(x) for x in arrays])[:-1])
    return [x[part] for x, part in zip(arrays, parts, strict=True) if part.any()]


def envelope_variance(x: Samples, rate: int) -> NDArray[np.float64]:
    """(D, bands). Reverberation and noise fill the gaps of speech, and lower it (Wolf and Nadeu 2014)."""
    stft = Stft.from_ms(32, 16, rate)
    edges = np.unique(np.geomspace(200, min(7000, rate / 2), 17) * stft.size // rate).astype(int)
    spectra = stft.forward(np.pad(x, ((0, 0), (0, stft.size))))
    energy = np.add.reduceat(power(spectra[: edges[-1]]), edges[:-1]).astype(np.float64)
    heard = energy[:, :, (energy > 0).all(axis=(0, 1))]
    if not heard.size:
        return np.zeros((len(x), len(edges) - 1))
    logs = np.log(heard)
    return np.exp((logs - logs.mean(axis=-1, keepdims=True)) / 3).var(axis=-1).T
