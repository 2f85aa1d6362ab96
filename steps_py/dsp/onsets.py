"""Onset features, by which an excerpt of one device's audio is found in another's.

They say how each band's log power changes, so they do not depend on a device's gain or frequency response.
They hold no phase, so drift and reverberation disturb them far less than they do the waveform.
"""

import numpy as np
from numpy.typing import NDArray

from steps_py.core.audio import Samples
from steps_py.dsp.beamform import TINY, power
from steps_py.dsp.fft import fast_size
from steps_py.dsp.stft import Stft

RATE = 8000
"""Of the audio that `onsets` takes."""
HOP = 80
FRAME_RATE = RATE // HOP
BANDS = 64
_STFT = Stft(512, HOP)
_CHANGE_FRAMES = 6
CONTEXT = (_STFT.size + (_CHANGE_FRAMES - 1) * HOP) // 2
"""The samples that `onsets` needs before its first frame and after its last."""
_EDGES = ((np.geomspace(700, 4300, BANDS + 1) - 550) * _STFT.size / RATE).astype(int)  # 150 to 3,750 Hz
_COMMON_SHARE = 0.5  # of the change common to all bands, this much is removed: any two onsets share it

Onsets = NDArray[np.float32]


def onsets(x: Samples) -> Onsets:
    """(BANDS, T) from samples (D, T * HOP + 2 * CONTEXT). A frame has norm 1, or 0 in digital silence."""
    band_power = np.add.reduceat(power(_STFT.forward(x)[: _EDGES[-1]]), _EDGES[:-1])
    level = np.log(band_power + TINY).mean(axis=1)
    change = level[:, _CHANGE_FRAMES:] - level[:, :-_CHANGE_FRAMES]
    change -= _COMMON_SHARE * change.mean(axis=0)
    return change / (np.linalg.norm(change, axis=0) + TINY)


class Correlator:
    """Slides excerpts (K, BANDS, n) along stretches of up to `longest` frames."""

    def __init__(self, excerpts: Onsets, longest: int) -> None:
        self._frames = excerpts.shape[-1]
        self._size = fast_size(longest)
        self._spectra = np.fft.rfft(excerpts, self._size, norm="ortho").conj()

    def scores(self, stretch: Onsets) -> NDArray[np.float32]:
        """(K, m - n + 1) for a stretch (BANDS, m): the correlation of each excerpt at each start.

        It is divided by the root of n, so that chance gives the same scores at any length: about 0 +- 0.4.
        """
        cross = np.einsum("kbf,bf->kf", self._spectra, np.fft.rfft(stretch, self._size, norm="ortho"))
        starts = stretch.shape[-1] - self._frames + 1
        return np.fft.irfft(cross, self._size)[:, :starts] * (self._size / self._frames**0.5)
