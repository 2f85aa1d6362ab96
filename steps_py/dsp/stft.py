"""The short-time Fourier transform, with frames anchored to the recording's clock."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from steps_py.dsp.backend import Array, beside, to_numpy
from steps_py.dsp.fft import fast_size, scaled_rfft

Window = Literal["hann", "sqrt_hann", "hamming", "blackman"]
_WINDOWS: dict[str, Any] = {
    "hann": np.hanning,
    "sqrt_hann": lambda n: np.sqrt(np.hanning(n)),
    "hamming": np.hamming,
    "blackman": np.blackman,
}
_CHUNK = 2**17  # samples transformed at a time: the change to (F, D, T) order then stays in the cache


@dataclass(frozen=True)
class Stft:
    """Frame t of a signal covers its samples t * hop to t * hop + size - 1. Precision follows the input."""

    size: int
    hop: int
    window: Window = "hann"

    @classmethod
    def from_ms(cls, size_ms: float, hop_ms: float, rate: int, window: Window = "hann") -> Stft:
        """The size is rounded up to one that the FFT is fast at."""
        size = fast_size(max(2, round(size_ms * rate / 1000)))
        return cls(size, max(1, round(size * hop_ms / size_ms)), window)

    @property
    def bands(self) -> int:
        return self.size // 2 + 1

    @cached_property
    def analysis_window(self) -> NDArray[np.float64]:
        return _WINDOWS[self.window](self.size + 1)[:-1]

    @cached_property
    def _synthesis_window(self) -> NDArray[np.float64]:
        phase = np.arange(self.size) % self.hop
        return self.analysis_window / np.bincount(phase, self.analysis_window**2)[phase]

    def cover(self, start: int, stop: int) -> tuple[int, int]:
        """The samples of all frames that touch start..stop, where frames begin at multiples of the hop."""
        first, last = (start - self.size) // self.hop + 1, (stop - 1) // self.hop
        return first * self.hop, last * self.hop + self.size

    def forward(self, x: Array) -> Array:
        """(D, N) to (F, D, T), with no padding. A tensor is transformed on the CPU, and gives a tensor."""
        return beside(x, self._forward(to_numpy(x)))

    def inverse(self, Y: Array) -> Array:
        """(F, D, T) to (D, N). Exact wherever no frame is missing, as `cover` arranges."""
        return beside(Y, self._inverse(to_numpy(Y)))

    def _forward(self, x: NDArray[Any]) -> NDArray[Any]:
        frames = np.lib.stride_tricks.sliding_window_view(x, self.size, axis=-1)[:, :: self.hop]
        window = (self.size * self.analysis_window).astype(x.dtype)
        Y = np.empty((self.bands, *frames.shape[:2]), np.result_type(x, np.complex64))
        chunk = max(1, _CHUNK // self.size)
        for d, t in np.ndindex(len(x), -(-frames.shape[1] // chunk)):
            part = slice(t * chunk, (t + 1) * chunk)
            Y[:, d, part] = scaled_rfft(frames[d, part] * window).T
        return Y

    def _inverse(self, Y: NDArray[Any]) -> NDArray[Any]:
        _, D, T = Y.shape
        shifts = -(-self.size // self.hop)
        x = np.zeros((D, T + shifts, self.hop), Y.real.dtype)
        window = self._synthesis_window.astype(x.dtype)
        chunk = max(1, _CHUNK // self.size)
        for d, t in np.ndindex(D, -(-T // chunk)):
            frames = np.fft.irfft(Y[:, d, t * chunk : (t + 1) * chunk].T, self.size)
            frames *= window
            for shift in range(shifts):
                part = frames[:, shift * self.hop : (shift + 1) * self.hop]
                x[d, t * chunk + shift : t * chunk + shift + len(part), : part.shape[1]] += part
        return x.reshape(D, -1)[:, : (T - 1) * self.hop + self.size]
