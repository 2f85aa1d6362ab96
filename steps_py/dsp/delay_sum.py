"""BeamformIt's channel weights and its weighted sum of aligned channels.

The output is y(n) = sum_d weight_d x_d(n + delay_d) (Anguera, Wooters and Hernando 2007).
Step t covers two hops from sample t * hop. Delays and weights are (T steps, D channels).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

_ADAPTATION = 0.05  # the share of a step in the running weights
_BATCH = 2**17  # samples aligned at a time, to stay in the cache


def _aligned(
    x: NDArray[np.float32], starts: NDArray[np.int64], hop: int
) -> Iterator[tuple[slice, NDArray[np.float32]]]:
    """Yield a few steps at a time: their slice, and their samples (t, D, 2 * hop) from `starts` (T, D) on."""
    windows = np.lib.stride_tricks.sliding_window_view(x, 2 * hop, axis=1)
    batch, channels = max(1, _BATCH // (2 * hop * len(x))), np.arange(len(x))
    for t in range(0, len(starts), batch):
        yield slice(t, t + batch), windows[channels, starts[t : t + batch]]


def _starts(delays: NDArray[Any], hop: int, lead: int) -> NDArray[np.int64]:
    return delays + (lead + hop * np.arange(len(delays)))[:, None]


def correlation_shares(
    x: NDArray[np.float32], delays: NDArray[Any], hop: int, lead: int
) -> NDArray[np.float32]:
    """Each aligned channel's share (T, D) of all the correlation between channels.

    Step 0 starts at sample `lead` of x (D, N). As in the program, products are divided by both energies
    and not by their root, which favours quiet channels.
    """
    T, D = delays.shape
    products = np.empty((T, D, D))
    for steps, blocks in _aligned(x, _starts(delays, hop, lead), hop):
        products[steps] = np.vecdot(blocks[:, :, None], blocks[:, None]) if D <= 8 else blocks @ blocks.mT
    energy = np.diagonal(products, axis1=1, axis2=2)
    energy = np.where(energy > 0, energy, 1)
    sums = (np.maximum(products, 0) * (1 - np.eye(D)) / energy[:, None]).sum(axis=2) / energy
    total = sums.sum(axis=1, keepdims=True)
    return np.divide(sums, total, out=np.full_like(sums, 1 / D), where=total > 0).astype(np.float32)


def running_weights(share: NDArray[np.float32], noisy: NDArray[np.bool_]) -> NDArray[np.float32]:
    """Weights that start equal and follow `share`, standing still over `noisy` steps."""
    rate = np.where(noisy, np.float32(0), np.float32(_ADAPTATION))
    weights, current = rate * share, np.full(share.shape[1], 1 / share.shape[1], np.float32)
    for row, kept in zip(weights, 1 - rate, strict=True):
        row += kept * current
        current = row
    return weights


def bad_frames(share: NDArray[np.float32], reference: int, ratio: float) -> NDArray[np.bool_]:
    """Where a channel correlates `ratio` times less than the other channels do on average."""
    others = share.sum(axis=1, keepdims=True) - share[:, [reference]]
    return share * (ratio * (share.shape[1] - 1)) < others


def delay_and_sum(
    x: NDArray[np.float32], delays: NDArray[Any], weights: NDArray[np.float32], hop: int, lead: int
) -> NDArray[np.float32]:
    """The (T - 1) * hop samples from step 1 on, over which each step fades into the next.

    Step 0 starts at sample `lead` of x (D, N).
    """
    sums = np.empty((len(delays), 1, 2 * hop), np.float32)
    for steps, blocks in _aligned(x, _starts(delays, hop, lead), hop):
        np.matmul(weights[steps, None], blocks, out=sums[steps])
    old = sums[:-1, 0, hop:]
    out = sums[1:, 0, :hop] - old
    out *= np.arange(hop, dtype=np.float32) / hop
    out += old
    return out.ravel()
