"""One talker's spectrum, from an array's spectra and the masks of all classes."""

from typing import NamedTuple

from steps_py.dsp import beamform
from steps_py.dsp.backend import Array, namespace


class Beam(NamedTuple):
    filter: Array
    """(F, 1, D)"""
    rest: Array
    """The covariance (F, D, D) of all that it is to suppress."""
    output: Array
    """(F, 1, T)"""

    def leak(self, Y: Array) -> Array:
        """The power (F, T) that the rest is likely to have in the output, from the spectra that gave it.

        Whitened by `rest`, the rest is as strong in all D directions. One of them is the output, and the
        others hold none of the talker, so their mean power tells how strong the rest is in this bin.
        """
        xp, D = namespace(Y), Y.shape[1]
        root = xp.linalg.cholesky(self.rest)
        # Scaled by the output's share of `rest`, so that the whitened spectra are at the output's level.
        passed = xp.sum(beamform.power(xp.conj(self.filter) @ root), axis=-1, keepdims=True)
        white = xp.astype(xp.sqrt(passed) * xp.linalg.inv(root), Y.dtype) @ Y
        return abs(xp.sum(beamform.power(white), axis=1) - beamform.power(self.output[:, 0])) / (D - 1)


def covariances(Y: Array, mask: Array, weights: Array, compression: float) -> tuple[Array, Array]:
    """Those (F, D, D) of the target, which has the `mask` (F, 1, T), and of the rest.

    They weigh frames by `weights` (T,), and bins by their power ** -`compression`, so that a few loud bins
    do not decide them.
    """
    xp = namespace(Y)
    if compression:
        level = xp.sum(beamform.power(Y), axis=1, keepdims=True)
        level = level + 1e-10 * xp.max(level, axis=-1, keepdims=True) + beamform.TINY
        weights = weights * level**-compression
    R = beamform.covariance(Y, xp.concat([mask, abs(1 - mask)], axis=1) * weights)
    return R[:, 0], R[:, 1]


def beam(Y: Array, target: Array, rest: Array, loading: float) -> Beam:
    """Souden's MVDR for two covariances, at the best microphone and normalised."""
    rest = beamform.diagonal_loading(rest, loading)
    best = beamform.best_reference_microphone(beamform.mvdr_souden(target, rest), target, rest)
    best = beamform.blind_analytic_normalisation(best, rest)
    return Beam(best, rest, beamform.apply_filters(best, Y))


def mask_gain(own: Array, noise: Array, talker_floor: float, noise_floor: float) -> Array:
    """The gain that keeps the talker's `own` share of each bin, and so much of the other shares."""
    return talker_floor + (1 - talker_floor) * own + (noise_floor - talker_floor) * noise
