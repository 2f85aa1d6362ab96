"""A small learnt network that corrects a talker's mask after the beamformer.

The mixture judges each bin by its direction alone. A second opinion is how far the beam's output stands above
its `leak`. The two divide each bin into four parts: where both say that it is the talker's, where only one
or the other does, and where neither does. The network sees these opinions and the beam's level, in mel bands
and over about a second, and gives each part a gain for each band and frame.

It is given no microphone's signal, so it serves any array. benchmarks/separation/train.py makes its weights,
from synthetic speech and noise alone.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steps_py.dsp.backend import Array, beside, namespace
from steps_py.dsp.beamform import TINY, power
from steps_py.dsp.extract import Beam

WEIGHTS = Path(__file__).with_suffix(".npz")
BANDS, TOP_HERTZ = 64, 8000
DILATIONS = ((1, 1), (2, 2), (4, 4), (8, 8), (2, 1), (1, 1))
"""For each residual block, how far apart the three frames and the three bands are that it combines."""
_FLOOR = 1e-6
"""Of a band's energy, relative to the mean of all."""

Weights = Mapping[str, Array]


@cache
def learnt_weights() -> dict[str, NDArray[np.float32]]:
    with np.load(WEIGHTS) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


class MelBands(NamedTuple):
    gather: NDArray[np.float32]
    """(B, F): triangles that sum bins into bands."""
    spread: NDArray[np.float32]
    """(F, B): the same triangles, but bins above the last band take its value."""


@cache
def mel_bands(stft_size: int, rate: int) -> MelBands:
    """The bands lie where they do at any rate. Under 16 kHz there are fewer of them."""
    hertz = np.fft.rfftfreq(stft_size, 1 / rate)
    place = np.log1p(hertz / 700) / np.log1p(TOP_HERTZ / 700) * (BANDS + 1) - 1
    count = min(BANDS, round(place[-1]))
    spread = (1 - abs(place.clip(0, count - 1)[:, None] - np.arange(count))).clip(min=0).astype(np.float32)
    return MelBands(spread.T * (hertz <= TOP_HERTZ), spread)


def examine(Y: Array, beam: Beam, own: Array, noise: Array, bands: MelBands) -> tuple[Array, list[Array]]:
    """The network's input (T, B, features), and the four parts (F, T), which sum to one.

    They come from the spectra (F, D, T), and the masks (F, T) of the talker and of the noise.
    """
    xp, gather = namespace(Y), beside(Y, bands.gather)
    heard, output, leak = xp.mean(power(Y), axis=1), power(beam.output[:, 0]), beam.leak(Y)
    prominence = output / (output + leak + TINY)  # 0 where the output is far under its leak, and 1 far above
    own_output = own * output
    energy, heard_energy = gather @ output, gather @ heard
    floor = _FLOOR * xp.mean(energy) + TINY
    level = xp.log((energy + floor) * (_FLOOR / floor))
    width = xp.sum(gather, axis=1, keepdims=True) + TINY

    def against_output(other: Array) -> Array:
        return xp.log((other + floor) / (energy + floor))

    def output_share(part: Array) -> Array:
        return (gather @ part) / (energy + floor)

    logarithms = [
        level + 4,
        level - xp.mean(level, axis=1, keepdims=True),
        against_output(gather @ (own * own_output)) + 3,
        against_output(heard_energy) - 1,
        against_output(gather @ leak),
    ]
    shares = [
        output_share(own_output),
        output_share(noise * output),
        output_share(output * prominence),
        (gather @ (own * heard)) / (heard_energy + floor),
        (gather @ own) / width,
        (gather @ noise) / width,
        xp.zeros_like(level) + beside(Y, np.arange(len(gather), dtype=np.float32)[:, None] / BANDS),
    ]
    features = xp.stack([x.mT / 3 for x in logarithms] + [3 * x.mT - 1.5 for x in shares], axis=-1)
    both = own * prominence
    return features, [both, own - both, prominence - both, 1 - own - prominence + both]


def network(x: Array, weights: Weights) -> Array:
    """From the features (..., T, B, features) to the gains (..., T, B, parts), each between 0 and 1."""
    xp = namespace(x)
    hidden = _linear(x, weights["input"]) + weights["input_bias"]
    for n, (frames, bands) in enumerate(DILATIONS):
        all_bands = xp.mean(hidden, axis=-2, keepdims=True) @ weights[f"all_bands{n}"] + weights[f"bias{n}"]
        inner = _linear(_with_neighbours(hidden, -3, frames), weights[f"frames{n}"]) + all_bands
        inner = xp.clip(inner, min=0.0)
        hidden = hidden + _linear(_with_neighbours(inner, -2, bands), weights[f"bands{n}"])
    return 0.5 + 0.5 * xp.tanh(_linear(hidden, weights["output"]) + weights["output_bias"])


def _linear(x: Array, matrix: Array) -> Array:
    xp = namespace(x)
    return xp.reshape(xp.reshape(x, (-1, x.shape[-1])) @ matrix, (*x.shape[:-1], -1))


def _with_neighbours(x: Array, axis: int, distance: int) -> Array:
    """Each cell's values beside those `distance` before and after it along `axis`; 0 past the ends."""
    xp, length, later_axes = namespace(x), x.shape[axis], (slice(None),) * (-1 - axis)
    shape = [*x.shape[:axis], distance, *x.shape[axis + 1 :]]
    zeros = xp.zeros(shape, dtype=x.dtype, device=x.device)
    padded = xp.concat([zeros, x, zeros], axis=axis)
    before, after = (padded[..., start : start + length, *later_axes] for start in (0, 2 * distance))
    return xp.concat([before, x, after], axis=-1)


def corrected_masks(Y: Array, beam: Beam, own: Array, noise: Array, bands: MelBands) -> tuple[Array, Array]:
    """The talker's and the noise's masks (F, T). The noise keeps its share of what is not the talker's."""
    weights = {name: beside(Y, values) for name, values in learnt_weights().items()}
    (features, parts), spread = examine(Y, beam, own, noise, bands), beside(Y, bands.spread)
    gains = namespace(Y).unstack(network(features, weights), axis=-1)
    corrected = sum(part * (spread @ gain.mT) for part, gain in zip(parts, gains, strict=True))
    # Where the mixture gave all to the talker, what is taken away counts as noise.
    return corrected, (1 - corrected) * ((noise + 1e-3) / (abs(1 - own) + 1e-3))
