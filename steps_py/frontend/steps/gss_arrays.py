"""The microphones that `gss` works on: several arrays brought onto one clock, less the useless channels."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from steps_py.audio import Samples, Source, Span, to_samples
from steps_py.dsp.beamform import TINY, power
from steps_py.dsp.clocks import estimate_clock
from steps_py.dsp.stft import Stft
from steps_py.frontend.step import Group
from steps_py.frontend.steps.gss_plan import MARGIN_SECONDS
from steps_py.utterances import resample

Microphones = Literal["all", "outer", "best"]
_LEAST_EVIDENCE = 8.0


def gather(
    arrays: Mapping[str, Source],
    group: Group,
    window: Span,
    microphones: Microphones,
    count: int,
    notes: set[str],
) -> Samples:
    """The chosen channels (D, window.size) on the reference array's clock. None if that array is silent."""
    source = arrays[group.array]
    own = independent(source.read(window))
    if not len(own):
        return own
    gathered = [own]
    for name in sorted(group.reach.keys() - {group.array}):
        other = _aligned(own[0], arrays[name], group.reach[name], group.reach[group.array], window)
        if other is None:
            notes.add(f"{name} is left out where it has too little sound in common with {group.array}")
        else:
            gathered.append(other)
    return np.concatenate(select(gathered, microphones, count, source.rate))


def _aligned(
    reference: Samples, source: Source, reach: Span, own_reach: Span, window: Span
) -> Samples | None:
    """What `source` heard during `window`, where `reach` less its margins matches `own_reach`."""
    margin = to_samples(MARGIN_SECONDS, source.rate)
    start = round(np.interp(window.start, own_reach, reach.widen(-margin, -margin)))
    x = independent(source.read(Span(start, start + window.size).widen(margin, margin).clip(reach)))
    if not len(x) or x.shape[1] < margin + window.size:
        return None
    clock = estimate_clock(reference, x[0, margin : margin + window.size], source.rate)
    if clock.evidence < _LEAST_EVIDENCE:
        return None
    first = margin + round(clock.offset)
    aligned = np.zeros((len(x), window.size), np.float32)
    for row, channel in zip(aligned, x, strict=True):
        samples = resample(channel[first:], source.rate * (1 + clock.drift), source.rate)[: window.size]
        row[: len(samples)] = samples
    return aligned


def independent(x: Samples) -> Samples:
    """Without the channels that are silent, or a copy or mix of earlier ones."""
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
