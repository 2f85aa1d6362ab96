"""The diariser's time grid: cells of 128 ms, which it looks at a block at a time."""

import numpy as np
from numpy.typing import NDArray

from steps_py.core.utterances import RATE

Floats = NDArray[np.float32]

CELL = 2048
"""Samples at 16 kHz."""
CELL_SECONDS = CELL / RATE
BLOCK_CELLS = 160
