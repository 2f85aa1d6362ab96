"""Finding the faulty channels of a microphone array.

Microphones in one room hear the same events, so their levels rise and fall together. Two channels *agree* if
they do. The channels that are linked by agreement form groups; the largest group is the array, and whatever
lies outside it is faulty. A chain of links is enough, so microphones that stand far apart stay together.

All tests use frames of 32 ms, without overlap, from 100 Hz to 4 kHz. `benchmarks/faults.py` has the faults
and the tuning parties on which the thresholds were chosen.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.dsp.stft import Stft

SILENT = "is silent"
COPY = "is a copy or a mix of other channels"
OUT_OF_STEP = "is late or early against the others"
UNRELATED = "does not hear what the others hear"
BURSTS = "has bursts that the others lack"
DROPOUTS = "drops out"
GAIN = "is far louder or quieter than the others"

_BAND_EDGES_HZ = np.array([100, 500, 1500, 4000])
_LEAST_FRAMES = 40  # in fewer frames, silence is the only fault that can be detected
_COPY_RESIDUAL = 1e-4  # the share of a channel's power that a weighted sum of the others leaves unexplained
_LEAST_CORRELATION = 0.7  # of two channels' levels in dB
_STEADY_DB, _LEAST_COHERENCE = 3.0, 0.05  # below this swing in level, coherence is tested instead
_LATE_FRAMES = 2
_BURST_DB, _BURST_SHARE = 20.0, 0.15  # a burst's height over another channel, and bursts' share of the energy
_MOST_GAIN_DB = 15.0
_ABRUPT_DB = 5.0  # how much faster than another's a channel's level must fall to count as crackle
_SURE_GROUP = 3  # this many channels that agree count as good, even beside a larger group


def framing(rate: int) -> Stft:
    return Stft.from_ms(32, 32, rate)


@dataclass(frozen=True)
class Profile:
    """What the tests need to know of a stretch of audio."""

    energy: NDArray[np.float64]
    """(B, D, T) in a few wide bands, without the frames that are digital silence on every channel."""
    covariance: NDArray[np.complex128]
    """(F, D, D), summed over frames."""

    @classmethod
    def of(cls, pieces: Iterable[NDArray[Any]], rate: int) -> Profile:
        """From consecutive pieces (D, n) of the audio, so that a long stretch is never held at once."""
        stft = framing(rate)
        edges = np.unique(np.clip(_BAND_EDGES_HZ * stft.size // rate, 2, None).clip(max=stft.bands))
        energies, covariance = [], np.zeros((1, 1, 1), np.complex128)
        for x in pieces:
            padding = max(0, stft.size - x.shape[1])
            Y = stft.forward(np.pad(x, ((0, 0), (0, padding))) if padding else x)[edges[0] : edges[-1]]
            covariance = covariance + Y @ Y.conj().mT
            power = Y.real**2 + Y.imag**2
            energies.append([band.sum(axis=0) for band in np.split(power, edges[1:-1] - edges[0])])
        energy = np.concatenate(energies, axis=2, dtype=np.float64)
        return cls(energy[..., energy.any(axis=(0, 1))], covariance)

    def only(self, channels: list[int]) -> Profile:
        return Profile(self.energy[:, channels], self.covariance[:, channels][:, :, channels])

    @cached_property
    def levels(self) -> NDArray[np.float64]:
        """(B, D, T) in dB, floored 60 dB under each channel's mean."""
        return 10 * np.log10(self.energy + 1e-6 * self.energy.mean(axis=2, keepdims=True) + 1e-300)

    @cached_property
    def swing(self) -> NDArray[np.float64]:
        """(D,): the standard deviation of each channel's level, in dB."""
        return np.sqrt(self.levels.var(axis=2).mean(axis=0))

    @cached_property
    def abruptness(self) -> NDArray[np.float64]:
        """(D,): the steepest falls of the level, in dB a frame. Sound in a room dies away; crackle stops."""
        return np.quantile(-np.diff(self.levels), 0.99, axis=2).mean(axis=0)

    def correlation(self, lag: int = 0) -> NDArray[np.float64]:
        """(D, D): of the row's level with the column's, `lag` frames earlier."""
        centred = self.levels - self.levels.mean(axis=2, keepdims=True)
        products = (np.roll(centred, -lag, axis=2) @ centred.mT).mean(axis=0) / centred.shape[2]
        return products / (np.outer(self.swing, self.swing) + 1e-12)

    def coherence(self) -> NDArray[np.float64]:
        """(D, D): the magnitude-squared coherence, averaged over bands, less what chance gives."""
        power = np.diagonal(self.covariance, axis1=1, axis2=2).real + 1e-100
        squared = abs(self.covariance) ** 2 / power[:, :, None] / power[:, None]
        return squared.mean(axis=0) - 1 / self.energy.shape[2]

    def gains_and_bursts(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(D, D) each: the row's usual level over the column's, and its share of energy far above that."""
        B, D, _ = self.levels.shape
        gains, bursts = np.zeros((B, D, D)), np.zeros((D, D))
        for d in range(D):
            difference = self.levels[:, [d]] - self.levels
            gains[:, d] = np.median(difference[..., ::4], axis=2)
            above = difference > gains[:, d, :, None] + _BURST_DB
            total = self.energy[:, d].sum(1)[:, None] + 1e-300
            shares = (above @ self.energy[:, d, :, None])[..., 0] / total
            bursts[d] = shares.max(axis=0)
        return gains.mean(axis=0), bursts


def find_faults(profile: Profile) -> dict[int, str]:
    """The cause of each faulty channel, counted from 0. Unless all are silent, one at least is not faulty."""
    heard = profile.energy.any(axis=(0, 2))
    faults = dict.fromkeys(np.flatnonzero(~heard).tolist(), SILENT)
    rest = np.flatnonzero(heard).tolist()
    if profile.energy.shape[2] < _LEAST_FRAMES:
        return faults
    while len(rest) > 1 and (copy := _copy(profile.only(rest))) is not None:
        faults[rest.pop(copy)] = COPY
    if len(rest) > 1:
        faults |= {rest[d]: cause for d, cause in _outsiders(profile.only(rest)).items()}
    return dict(sorted(faults.items()))


def _copy(profile: Profile) -> int | None:
    """The channel that a weighted sum of the others explains best, if it explains nearly all of it."""
    power = np.diagonal(profile.covariance, axis1=1, axis2=2).real
    # Bands are weighted equally. The low ones are loudest, and there close microphones are nearly copies.
    shares = power / (power.sum(axis=0) + 1e-300)
    R = (profile.covariance.real / (np.median(shares, axis=1)[:, None, None] + 1e-30)).sum(axis=0)
    scale = np.sqrt(R.diagonal())
    residuals = 1 / np.linalg.inv(R / np.outer(scale, scale) + 1e-6 * np.eye(len(R))).diagonal()
    if residuals.min() > _COPY_RESIDUAL:
        return None
    return int(np.flatnonzero(residuals < 1.2 * residuals.min())[-1])  # of two equal channels, the later


def _outsiders(profile: Profile) -> dict[int, str]:
    """The channels outside the array's group, each with how it differs from the nearest one in it."""
    correlation, shifted = profile.correlation(), profile.correlation(_LATE_FRAMES)
    shifted = np.maximum(shifted, shifted.T)
    gains, bursts = profile.gains_and_bursts()
    steady = np.maximum.outer(profile.swing, profile.swing) < _STEADY_DB
    related = (correlation > _LEAST_CORRELATION) | (steady & (profile.coherence() > _LEAST_COHERENCE))
    differences = {
        OUT_OF_STEP: (shifted > correlation) & (shifted > _LEAST_CORRELATION),
        UNRELATED: ~related & (correlation < _LEAST_CORRELATION / 2),
        BURSTS: bursts > _BURST_SHARE,
        DROPOUTS: bursts.T > _BURST_SHARE,
        GAIN: abs(gains) > _MOST_GAIN_DB,
    }
    agree = related & ~np.any(list(differences.values()), axis=0)
    good = _array(profile, agree & agree.T)
    causes = {}
    for d in np.flatnonzero(~good).tolist():
        nearest = np.where(good, correlation[d], -2).argmax()
        causes[d] = next((cause for cause, pairs in differences.items() if pairs[d, nearest]), UNRELATED)
    return causes


def _array(profile: Profile, agree: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """(D,) True for the channels of the largest group, and of any other that is surely microphones."""
    linked = agree | np.eye(len(agree), dtype=bool)
    for _ in range(len(agree).bit_length()):  # each round doubles the length of the chains
        linked = linked @ linked
    sizes = linked.sum(axis=1)
    good = sizes >= min(sizes.max(), _SURE_GROUP)
    if sizes.max() >= _SURE_GROUP or good.sum() == sizes.max():
        return good
    # Groups of equal size, as with two channels, cannot outvote each other. Each is then judged by itself:
    # steady noise goes first, then crackle, then what is far too quiet. If none stands out, all are kept.

    def of_group(values: NDArray[np.float64]) -> NDArray[np.float64]:
        return linked @ values / sizes

    swing, abruptness = of_group(profile.swing), of_group(profile.abruptness)
    level = of_group(profile.levels.mean(axis=(0, 2)))
    good &= (swing > _STEADY_DB) | (2 * swing >= swing[good].max())
    good &= abruptness < abruptness[good].min() + _ABRUPT_DB
    return good & (level > level[good].max() - _MOST_GAIN_DB)
