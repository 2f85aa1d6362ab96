"""From candidate delays to one steady delay for each channel and step, by BeamformIt's two Viterbi passes.

The passes are not textbook ones. Where they differ they follow the program, since that decides its delays.
All arrays are (T steps, D channels, N candidates).
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from steps_py.dsp.tdoa import Candidates

_IMPOSSIBLE = -1000.0
_GROUP = 5  # more channels than this are decoded in groups
_BATCH = 2**18  # transition scores held at a time

Scores = Callable[[slice], tuple[NDArray[Any], NDArray[Any]]]
"""For some steps: emissions (t, B, S) and the transitions (t, B, S from, S to) into them."""


def noise_threshold(heights: NDArray[np.float32], reference: int, percent: float) -> float:
    """The height under which `percent` of the steps lie, on average over the other channels."""
    mean = np.delete(heights[..., 0], reference, axis=1).mean(axis=1)
    return float(np.sort(mean)[min(int(len(mean) * percent / 100), len(mean) - 1)])


def hold_through_noise(found: Candidates, threshold: float, margin: int) -> NDArray[np.bool_]:
    """Give steps with no peak above `threshold` the lags before them, in place. Return those steps (T, D)."""
    lags, heights = found
    noisy = heights[..., 0] < threshold
    lags[0, noisy[0]], heights[0, noisy[0]] = margin, 0
    lags[0, noisy[0], 0], heights[0, noisy[0], 0] = 0, 1
    for d in range(lags.shape[1]):
        lags[:, d] = lags[np.maximum.accumulate(np.arange(len(lags)) * ~noisy[:, d]), d]
    return noisy


def _viterbi(scores: Scores, T: int, B: int, S: int, first: NDArray[Any] | int = 0) -> NDArray[np.uint8]:
    """B paths (T, B) through S states, each state following itself or the best state of the step before.

    A path that changes state at step 1 has the state `first` at step 0.
    """
    origin = np.empty((T, B, S), np.uint8)
    batch, row, total = max(1, _BATCH // (B * S * S)), np.arange(B), np.zeros((B, S))
    for start in range(0, T, batch):
        emissions, transitions = scores(slice(start, min(start + batch, T)))
        moves = transitions + emissions[:, :, None]
        if start == 0:
            moves[0] = emissions[0, :, None]
        stays = np.diagonal(moves, axis1=2, axis2=3).copy()
        jumps, best = np.empty_like(stays), np.empty((len(moves), B), np.intp)
        for move, stay, jump, leader in zip(moves, stays, jumps, best, strict=True):
            total.argmax(1, leader)
            jump[:] = (move + total[..., None])[row, leader]
            stay += total
            total = np.maximum(stay, jump)
        origin[start : start + batch] = np.where(jumps > stays, best[..., None], np.arange(S))
    path = np.empty((T, B), np.uint8)
    for b, state in enumerate(total.argmax(1).tolist()):
        origins, states = origin[:, b].tobytes(), bytearray(T)
        for t in range(T - 1, -1, -1):
            states[t], state = state, origins[t * S + state]
        path[:, b] = np.frombuffer(states, np.uint8)
    if T > 1:
        moved = path[0] != path[1]
        path[0, moved] = np.broadcast_to(first, B)[moved]
    return path


def _log_heights(heights: NDArray[np.float32]) -> NDArray[np.float64]:
    """A height that is not positive gives 0."""
    positive = heights.astype(np.float64)
    positive[heights <= 0] = 1
    return np.log10(positive)


def _moves(lags: NDArray[np.int16], steps: slice) -> NDArray[np.float64]:
    """How far each candidate of these steps is from each of the step before: (t, D, N from, N to)."""
    before = lags[np.maximum(np.arange(steps.start, steps.stop) - 1, 0)]
    return np.abs(lags[steps, :, None].astype(np.float64) - before[..., None])


def _continuity(moves: NDArray[np.float64], largest: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.log10((largest + 1 - moves) / (largest + 2))


def _best_alone(found: Candidates, weight: float, taken: NDArray[np.uint8] | None) -> NDArray[np.uint8]:
    """Each channel's best path (T, D) through its candidates, avoiding those of the path `taken`."""
    T, D, N = found.lags.shape

    def scores(steps: slice) -> tuple[NDArray[Any], NDArray[Any]]:
        heights = found.heights[steps].astype(np.float64)
        if taken is not None:
            heights *= taken[steps, :, None] != np.arange(N)
        total = heights.sum(axis=2, keepdims=True)
        possible = (heights > 0) & (total > 0)
        shares = np.divide(heights, total, out=np.ones_like(heights), where=possible)
        moves = _moves(found.lags, steps)
        continuity = _continuity(moves, moves.max(axis=(2, 3), keepdims=True))
        return np.where(possible, np.log10(shares), _IMPOSSIBLE), weight * continuity

    return _viterbi(scores, T, D, N, 0 if taken is None else taken[0])


def _groups(D: int) -> list[range]:
    size = D if D <= _GROUP else D // (D // _GROUP + 1)
    starts = range(0, D - size + 1, size)
    return [range(start, D if start == starts[-1] else start + size) for start in starts]


def _best_together(
    found: Candidates, pair: NDArray[np.uint8], largest: NDArray[Any], weight: float, group: range
) -> NDArray[np.uint8]:
    """For the channels of `group`, which of the two candidates `pair` (T, D, 2) to take: (T, len(group))."""
    T, D, _ = found.lags.shape
    picks = (np.arange(2 ** len(group))[:, None] >> np.arange(len(group))[::-1] & 1).astype(np.uint8)
    lags = np.take_along_axis(found.lags[:, group], pair[:, group], axis=2)
    heights = np.take_along_axis(found.heights[:, group], pair[:, group], axis=2)

    def scores(steps: slice) -> tuple[NDArray[Any], NDArray[Any]]:
        logs = _log_heights(heights[steps])
        moves = _moves(lags, steps)
        if D - 1 in group:
            moves[:, -1] = 0  # the program's sum stops short of the last channel
        continuity = weight * _continuity(moves, largest[steps, None, None, None])
        transitions = np.zeros((1, 1, len(logs)))
        for d in reversed(range(len(group))):  # each channel doubles the states
            terms = np.ascontiguousarray(continuity[:, d].transpose(1, 2, 0))
            doubled = terms[:, None, :, None] + transitions[:, None]
            transitions = doubled.reshape(2 * len(transitions), -1, len(logs))
        emissions = logs[:, np.arange(len(group)), picks].sum(axis=2)
        return emissions[:, None], transitions.transpose(2, 0, 1)[:, None]

    return picks[_viterbi(scores, T, 1, len(picks))[:, 0]]


def track(found: Candidates, weight_alone: float, weight_together: float) -> NDArray[np.uint8]:
    """The candidate (T, D) to use: each channel's two best paths, then the best mixture of those."""
    T, D, _ = found.lags.shape
    best = _best_alone(found, weight_alone, None)
    pair = np.stack([best, _best_alone(found, weight_alone, best)], axis=2)
    low: NDArray[np.int32] = found.lags[:, :-1].min(axis=2).astype(np.int32)
    high: NDArray[np.int32] = found.lags[:, :-1].max(axis=2).astype(np.int32)
    before = (np.arange(T) - 1).clip(min=0)
    rise, fall = high - low[before], high[before] - low
    largest = np.maximum(rise, fall).max(axis=1)
    picks = np.hstack([_best_together(found, pair, largest, weight_together, g) for g in _groups(D)])
    return np.take_along_axis(pair, picks[..., None], axis=2)[..., 0]
