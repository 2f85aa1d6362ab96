"""The front ends use NumPy's FFT, since importing SciPy's takes longer than enhancing a short file."""

from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray


def fast_size(least: int) -> int:
    """The first length from `least` on whose only prime factors are 2, 3 and 5."""
    return next(size for size in count(least) if 30 ** size.bit_length() % size == 0)


def scaled_rfft(x: NDArray[Any]) -> NDArray[Any]:
    """The transform of the last axis, divided by its length.

    Unscaled, NumPy transforms single precision in double, which takes seven times as long.
    """
    return np.fft.rfft(x, norm="forward")
