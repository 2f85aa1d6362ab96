"""Where speech can be cut with the least harm."""

import numpy as np

from steps_py.core.audio import Samples


def quietest_moment(x: Samples, rate: int) -> int:
    """The sample in the middle of the quietest fifth of a second of x (D, N)."""
    frame = rate // 5
    frames = x[:, : x.shape[1] // frame * frame].reshape(len(x), -1, frame)
    energy = np.square(frames).sum(axis=(0, 2))
    return int(energy.argmin()) * frame + frame // 2
