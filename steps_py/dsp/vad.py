"""Energy voice activity detection: which frames hold only background."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

NO_SILENCE = "found too little silence in a block: its quietest frames stand in for the noise"
NO_SPEECH = "found nothing but silence or steady noise in a block: all of it is taken as noise"
_MUTED = 1e-10  # frames this far under the loudest are digital silence, which says nothing about the noise


class Silence(NamedTuple):
    frames: NDArray[np.bool_]
    """(T,) True where there is only background. None are where the audio is digitally silent."""
    fallback: str
    """Empty, or the sentence to log: `NO_SILENCE` or `NO_SPEECH`."""


def frame_energy(Y: NDArray[Any]) -> NDArray[np.float64]:
    """(F, ..., T) spectra or magnitudes to (T,), summed over bands and channels."""
    rows = Y.reshape(-1, Y.shape[-1])
    parts = (rows.real, rows.imag) if np.iscomplexobj(rows) else (rows,)
    return np.sum([np.einsum("ft,ft->t", part, part) for part in parts], axis=0, dtype=np.float64)


def find_silence(
    energy: NDArray[Any], margin_db: float = 4.0, least: float = 0.05, guard: int = 2
) -> Silence:
    """The frames whose energy, averaged over `guard` frames each way, is within `margin_db` of the floor.

    The floor is the level that 2% of the frames lie under. If less than the share `least` of the frames
    is found, the quietest frames make up that share. Digital silence and the frames that border on it are
    left out throughout, so the result is empty only where there is no sound at all.
    """
    sounding = energy > _MUTED * energy.max(initial=0)
    if not sounding.any():
        return Silence(sounding, NO_SPEECH)

    def around(values: NDArray[Any]) -> NDArray[Any]:
        return np.convolve(values, np.ones(2 * guard + 1))[guard : guard + len(values)]

    usable = around(sounding) == 2 * guard + 1
    if not usable.any():
        usable = sounding
    level = around(energy) / around(sounding).clip(min=1)
    floor, quota = np.quantile(level[usable], [0.02, least], method="higher")
    threshold = floor * 10 ** (margin_db / 10)
    frames = usable & (level <= max(threshold, quota))
    if threshold < quota:
        return Silence(frames, NO_SILENCE)
    return Silence(frames, NO_SPEECH if frames.sum() >= 0.98 * usable.sum() else "")
