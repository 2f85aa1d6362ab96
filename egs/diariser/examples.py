"""A scene's cues, and the truth that the pair network should find in them."""

from pathlib import Path

import numpy as np

from egs.diariser.scenes import Scene, draw_scene
from steps_py.dsp.beamform import power
from steps_py.segments.diariser.cues import LONG, centred_spectra, find_cues
from steps_py.segments.diariser.grid import BLOCK_CELLS, CELL
from steps_py.segments.diariser.segmentation import segment


def truth(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
    """For each talker and cell: the share of the cell inside a turn, and the talker's share of its sound."""
    talkers, length = len(scene.images) - 1, scene.images.shape[1]
    talking = np.zeros((talkers, length), np.float32)
    for speech in scene.speeches:
        talking[speech.talker, max(0, speech.start) : max(0, speech.start + len(speech.samples))] = 1
    powers = power(centred_spectra(LONG, scene.images)[12:460])
    powers[:, -1] *= 4
    shares = (powers / (powers.sum(axis=1, keepdims=True) + 1e-20)).mean(axis=0)[:-1]
    cells = (talkers, length // CELL, -1)
    return talking.reshape(cells).mean(axis=-1), shares.reshape(cells).mean(axis=-1)


def write_example(data: Path, model: Path, folder: Path, seed: int) -> Path:
    path = folder / f"{seed}.npz"
    scene = draw_scene(seed, data, BLOCK_CELLS * CELL)
    pairs, singles = find_cues([scene.mixture], segment(model, scene.mixture[0]))
    talking, shares = truth(scene)
    np.savez(path, pairs=pairs.astype(np.float16), singles=singles, talking=talking, shares=shares)
    return path
