"""pyannote's segmentation model (Plaquet and Bredin 2023), which listens to 10 s of one channel."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from steps_py.core.audio import Samples
from steps_py.segments.diariser.grid import CELL, Floats
from steps_py.segments.diariser.models import load_onnx

WINDOW_CELLS = 80
_FIRST_FRAME, _FRAME_STEP = 495, 270
"""The centre of the model's first frame, and the step to the next, in samples."""
_TALKERS_OF_CLASS = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)
"""The model's classes are nobody, each of three talkers, and each pair of them."""


class Segmentation(NamedTuple):
    counts: Floats
    """(3, cells) The probability that nobody, one talker, or two talk."""
    same_talker: Floats
    """(cells, cells) How many talkers two cells are expected to share; 0 if no window held both."""
    compared: Floats
    """(cells, cells) 1 where a window held both."""


def class_probabilities(model: Path, samples: Samples) -> Floats:
    """(cells, 7) for samples (cells * CELL,)."""
    scaled = samples / (abs(samples).max() + 1e-20)
    (logits,) = load_onnx(model).run(None, {"input_values": scaled[None, None]})
    frames = np.exp(logits[0] - logits[0].max(axis=1, keepdims=True))
    frames /= frames.sum(axis=1, keepdims=True)
    cell_of_frame = (_FIRST_FRAME + _FRAME_STEP * np.arange(len(frames))) // CELL
    belongs = (cell_of_frame == np.arange(len(samples) // CELL)[:, None]).astype(np.float32)
    return belongs @ frames / belongs.sum(axis=1, keepdims=True)


def talker_probabilities(model: Path, samples: Samples) -> Floats:
    """(3, cells) for one window."""
    return (class_probabilities(model, samples) @ _TALKERS_OF_CLASS).T


def segment(model: Path, samples: Samples) -> Segmentation:
    """Listen to a whole number of cells, in windows that overlap by half."""
    cells = len(samples) // CELL
    size = min(cells, WINDOW_CELLS)
    counts, weights = np.zeros((3, cells), np.float32), np.zeros(cells, np.float32)
    shared, windows = np.zeros((2, cells, cells), np.float32)
    talkers_in_class = np.eye(3, dtype=np.float32)[_TALKERS_OF_CLASS.sum(axis=1).astype(int)]
    taper = np.hamming(size).astype(np.float32)
    for start in sorted({*range(0, cells - size, max(1, size // 2)), cells - size}):
        window = slice(start, start + size)
        classes = class_probabilities(model, samples[start * CELL : (start + size) * CELL])
        counts[:, window] += (classes @ talkers_in_class).T * taper
        weights[window] += taper
        talkers = classes @ _TALKERS_OF_CLASS
        shared[window, window] += talkers @ talkers.T
        windows[window, window] += 1
    return Segmentation(counts / weights, np.divide(shared, np.maximum(windows, 1)), np.minimum(windows, 1))
