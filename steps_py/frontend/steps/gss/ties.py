"""Talkers whose turns are all but the same. The guide cannot tell them apart, so their places have to."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from steps_py.dsp.beamform import TINY, power
from steps_py.dsp.cacgmm import spatial_signatures

MOST_DIFFERENCE = 0.1
"""Two talkers are tied if they differ in less than this share of the frames in which either talks."""
_POOLED_FRAMES = 3
_LEAST_FRAMES = 16
_LEAST_WEIGHT = 0.02


def tied_talkers(activity: NDArray[np.bool_]) -> list[list[int]]:
    """The groups of two or more rows of `activity` (K, T) that are tied."""
    group_of = np.arange(len(activity))
    for a, b in combinations(range(len(activity)), 2):
        either, differing = (activity[a] | activity[b]).sum(), (activity[a] ^ activity[b]).sum()
        if either >= _LEAST_FRAMES and differing < MOST_DIFFERENCE * either:
            group_of[group_of == group_of[b]] = group_of[a]
    groups = (np.flatnonzero(group_of == group).tolist() for group in np.unique(group_of))
    return [group for group in groups if len(group) > 1]


def _signatures(Y: NDArray[np.complex64]) -> NDArray[np.float32]:
    """(T, values) Where the loud bins of each frame come from."""
    from scipy.ndimage import uniform_filter1d

    level = power(Y).sum(axis=1, keepdims=True)
    weights = level / (level + level.mean(axis=-1, keepdims=True) + TINY)
    flat = (spatial_signatures(Y) * weights).reshape(-1, Y.shape[-1]).T.astype(np.float32)
    pooled = uniform_filter1d(flat, _POOLED_FRAMES, axis=0)
    return pooled / (np.linalg.norm(pooled, axis=1, keepdims=True) + TINY)


def _clusters(signatures: NDArray[np.float32], count: int) -> NDArray[np.bool_]:
    """(count, T) Spectral clustering of frames, started by pivoted QR (Damle, Minden and Ying 2019)."""
    from scipy.linalg import eigh, polar, qr

    # The signatures of `count` places differ from their mean in one dimension fewer than that.
    frames, centred = len(signatures), signatures - signatures.mean(axis=0)
    differences = eigh(centred @ centred.T, subset_by_index=(frames - count + 1, frames - 1))[1]
    vectors = np.column_stack([differences, np.full(frames, frames**-0.5)])
    pivots = qr(vectors.T, mode="r", pivoting=True)[1][:count]
    return (vectors @ polar(vectors[pivots].T)[0]).argmax(axis=1) == np.arange(count)[:, None]


def _bearings(Y: NDArray[np.complex64], clusters: NDArray[np.bool_]) -> NDArray[np.float64]:
    """For each cluster, a number that its place keeps from block to block: from the channels' delays."""
    cross = Y[:, 1:] * Y[:, :1].conj()
    # Every cluster hears all of the talkers, so its own is the one whom it hears more than the others do.
    means = cross / (abs(cross) + TINY) @ (clusters / (clusters.sum(axis=1, keepdims=True) + 1)).T
    correlation = np.fft.irfft(means - means.mean(axis=-1, keepdims=True), 8 * len(Y), axis=0)
    return np.sqrt(np.arange(1, Y.shape[1])) @ np.fft.fftshift(correlation, axes=0).argmax(axis=0)


def leaders_by_place(
    Y: NDArray[np.complex64], activity: NDArray[np.bool_], ties: list[list[int]]
) -> NDArray[np.float32]:
    """(K, T) For each frame of a tie, 1 for the talker who seems strongest in it, and 0 for the others.

    A place goes to the talker in whose pauses it is quiet. Where pauses do not tell, places are dealt out in
    the order of their bearings, so that a talker who stays put has the same name in every block.
    """
    from scipy.optimize import linear_sum_assignment

    leaders = np.zeros(activity.shape, np.float32)
    signatures = _signatures(Y[len(Y) // 40 : len(Y) // 2 + 1, :4])
    for talkers in ties:
        frames = np.flatnonzero(activity[talkers].any(axis=0))
        if len(frames) < len(talkers):  # too short to hold a frame of each
            continue
        clusters = _clusters(signatures[frames], len(talkers))
        clusters = clusters[np.argsort(_bearings(Y[:, :4, frames], clusters))]
        presence = signatures[frames] @ (clusters @ signatures[frames] / (clusters.sum(1)[:, None] + 1)).T
        presence = (presence - presence.mean(axis=0)) / (presence.std(axis=0) + TINY)
        # Pauses overrule the order of the bearings once they amount to a few frames.
        costs = ~activity[talkers][:, frames] @ presence - 2 * np.eye(len(talkers))
        leaders[np.array(talkers)[:, None], frames] = clusters[linear_sum_assignment(costs)[1]]
    return leaders


def first_guess(
    activity: NDArray[np.bool_], ties: list[list[int]], leaders: NDArray[np.float32]
) -> NDArray[np.float32]:
    """Weights (K, T) for the mixture to start from: a tied talker has those frames that they lead."""
    start = activity.astype(np.float32)
    for talkers in ties:
        start[talkers] *= _LEAST_WEIGHT + leaders[talkers]
    return start
