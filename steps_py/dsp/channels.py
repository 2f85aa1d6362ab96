"""Channels that add nothing, and would make a spatial covariance singular."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


def originals(Y: NDArray[Any]) -> NDArray[np.intp]:
    """For each channel of Y (F, D, T), the first that equals it, judged from a few bands."""
    seen: dict[bytes, int] = {}
    sample = Y[:: max(1, len(Y) // 8)]
    return np.array([seen.setdefault(sample[:, d].tobytes(), d) for d in range(Y.shape[1])])


def distinct(Y: NDArray[Any]) -> NDArray[np.bool_]:
    """(D,) True for the channels that are neither digitally silent nor a copy of an earlier one."""
    return (originals(Y) == np.arange(Y.shape[1])) & Y.any(axis=(0, 2))
