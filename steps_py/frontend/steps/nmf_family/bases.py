"""Learnt NMF bases, and the file that holds them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from steps_py.core.audio import Source, Span, to_samples
from steps_py.core.errors import UserError
from steps_py.core.files import atomic
from steps_py.dsp import nmf
from steps_py.dsp.stft import Window
from steps_py.frontend.spectral import Spectral

FORMAT = 1
_PIECE_SECONDS = 2


class NmfSpectra(Spectral):
    """What bases share with the steps that use them."""

    window: Window = "sqrt_hann"
    """Shape of an STFT frame."""
    accelerate: bool = True
    """Extrapolate the updates, which then need a fraction of the iterations. False gives the plain ones."""
    seed: int = Field(0, ge=0)
    """For the starting point of the bases."""


@dataclass(frozen=True)
class Bases:
    W: NDArray[np.float32]
    """(F, R) magnitude spectra that each sum to 1."""
    rate: int
    size: int
    """The length of the STFT frame, in samples."""

    def save(self, path: Path) -> None:
        with atomic(path) as partial, partial.open("wb") as file:
            np.savez(file, format=FORMAT, bases=self.W, rate=self.rate, size=self.size)

    @classmethod
    def load(cls, path: Path) -> Bases:
        try:
            with path.open("rb") as file:
                stored = np.lib.npyio.NpzFile(file)
                if stored["format"] != FORMAT:
                    raise UserError(f"{path}: bases of format {stored['format']}, and only {FORMAT} is known")
                bases = cls(stored["bases"].astype(np.float32), int(stored["rate"]), int(stored["size"]))
        except OSError, BadZipFile, KeyError, TypeError, ValueError:
            raise UserError(f"{path}: not a file of bases; make one with `chime5 learn-bases`") from None
        W = bases.W
        if W.shape[:-1] != (bases.size // 2 + 1,) or not (np.isfinite(W).all() and W.size and W.min() >= 0):
            raise UserError(f"{path}: damaged: expected {bases.size // 2 + 1} rows of non-negative numbers")
        return cls(nmf.unit_sum(np.maximum(W, nmf.FLOOR_W)), bases.rate, bases.size)


def matching_bases(path: Path, spectra: Spectral, rate: int) -> NDArray[np.float32]:
    bases = Bases.load(path)
    if bases.rate != rate:
        raise UserError(f"sampled at {rate} Hz, but {path} was learnt at {bases.rate} Hz")
    if bases.size != spectra.stft(rate).size:
        learnt = 1000 * bases.size / rate
        raise UserError(f"window_ms is {spectra.window_ms:g}, but {path} was learnt with {learnt:.4g}")
    return bases.W


class Learning(NmfSpectra):
    """How bases are learnt from clean speech or from noise."""

    rank: int = Field(25, ge=1, le=1000)
    """Number of bases."""
    iterations: int = Field(20, ge=1, le=5000)
    """Passes over the audio. Few give smooth bases, which enhance better than converged ones."""
    accelerate: bool = False
    """Extrapolate the updates, which then converge in a fraction of the iterations."""
    most_s: float = Field(300, ge=_PIECE_SECONDS, le=600)
    """Of more audio than this many seconds, evenly spaced pieces are used."""

    def learn(self, sources: Sequence[Source], name: str = "audio") -> Bases:
        """From the first channel of each source. All have the same rate."""
        rate = sources[0].rate
        size = to_samples(_PIECE_SECONDS, rate)
        starts = [(source, start) for source in sources for start in range(0, source.length, size)]
        pieces = [(source, Span(start, min(start + size, source.length))) for source, start in starts]
        share = min(1, self.most_s * rate / sum(source.length for source in sources))
        chosen = np.linspace(0, len(pieces), max(1, round(share * len(pieces))), endpoint=False)
        V, scale = nmf.normalise(np.hstack([self._magnitudes(*pieces[int(n)]) for n in chosen]))
        if scale == 0:
            raise UserError(f"{name}: nothing but digital silence, from which no bases can be learnt")
        W = nmf.learn_bases(V, self.rank, self.iterations, self.seed, accelerate=self.accelerate)
        return Bases(W, rate, self.stft(rate).size)

    def _magnitudes(self, source: Source, span: Span) -> NDArray[Any]:
        first_channel = source.read(self.framed(span, source.rate))[:1]
        return abs(self.stft(source.rate).forward(first_channel)[:, 0])
