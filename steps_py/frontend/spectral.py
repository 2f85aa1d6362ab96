"""What the steps that work on spectra share."""

from typing import Any, Self

from numpy.typing import NDArray
from pydantic import Field, model_validator

from steps_py.core.audio import Samples, Source, Span
from steps_py.core.config import Settings
from steps_py.dsp.stft import Stft, Window


class Spectral(Settings):
    """The STFT's settings. A step overrides the fields whose defaults differ."""

    window_ms: float = Field(64, ge=2, le=1000)
    """Length of an STFT frame."""
    hop_ms: float = Field(16, ge=1, le=500)
    """Time between STFT frames."""
    window: Window = "hann"
    """Shape of an STFT frame."""

    @model_validator(mode="after")
    def _frames_overlap(self) -> Self:
        if 2 * self.hop_ms > self.window_ms:
            raise ValueError(f"hop_ms ({self.hop_ms:g}) is over half of window_ms ({self.window_ms:g})")
        return self

    def stft(self, rate: int) -> Stft:
        return Stft.from_ms(self.window_ms, self.hop_ms, rate, self.window)

    def framed(self, span: Span, rate: int) -> Span:
        """The samples that `spectra` reads for `span`."""
        return Span(*self.stft(rate).cover(*span))

    def spectra(self, source: Source, span: Span) -> NDArray[Any]:
        """All frames (F, D, T) that touch `span`."""
        return self.stft(source.rate).forward(source.read(self.framed(span, source.rate)))

    def waveform(self, Y: NDArray[Any], span: Span, rate: int) -> Samples:
        """The samples of `span`, from frames like those that `spectra` gives for it."""
        return self.stft(rate).inverse(Y)[:, span.within(self.framed(span, rate))]
