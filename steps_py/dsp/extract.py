"""One talker's spectrum, from an array's spectra and the masks of all classes."""

from steps_py.dsp import beamform
from steps_py.dsp.backend import Array, namespace


def beamformed(Y: Array, mask: Array, weights: Array, compression: float, loading: float) -> Array:
    """Souden's MVDR (F, 1, T) for the target's `mask` (F, 1, T), at the best microphone and normalised.

    The covariances weigh frames by `weights` (T,), and bins by their power ** -`compression`, so that a few
    loud bins do not decide them.
    """
    xp = namespace(Y)
    if compression:
        level = xp.sum(beamform.power(Y), axis=1, keepdims=True)
        level = level + 1e-10 * xp.max(level, axis=-1, keepdims=True) + beamform.TINY
        weights = weights * level**-compression
    R = beamform.covariance(Y, xp.concat([mask, abs(1 - mask)], axis=1) * weights)
    target, rest = R[:, 0], beamform.diagonal_loading(R[:, 1], loading)
    best = beamform.best_reference_microphone(beamform.mvdr_souden(target, rest), target, rest)
    return beamform.apply_filters(beamform.blind_analytic_normalisation(best, rest), Y)


def mask_gain(masks: Array, target: int, talker_floor: float, noise_floor: float) -> Array:
    """The gain (F, 1, T) that keeps the target's share of each bin, and so much of the others' shares."""
    own, noise = masks[:, target : target + 1], masks[:, -1:]
    return talker_floor + (1 - talker_floor) * own + (noise_floor - talker_floor) * noise
