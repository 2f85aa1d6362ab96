"""The `wpe` step."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from steps_py.core.audio import Samples, Source, Span, pick, to_samples
from steps_py.dsp.backend import to_device, to_numpy
from steps_py.dsp.stft import Window
from steps_py.dsp.wpe import live_frames, usable_taps, wpe
from steps_py.frontend.bands import BandRanges
from steps_py.frontend.faulty_channels import ChecksChannels
from steps_py.frontend.spectral import Spectral
from steps_py.frontend.step import Analysis, BlockStep, Context


class Wpe(Spectral, ChecksChannels, BlockStep):
    """Dereverberate by weighted prediction error, keeping every channel."""

    window_ms: float = Field(32, ge=2, le=1000)
    """Length of an STFT frame."""
    hop_ms: float = Field(8, ge=1, le=500)
    """Time between STFT frames."""
    window: Window = "blackman"
    """Shape of an STFT frame."""
    taps: int = Field(10, ge=1, le=64)
    """Past frames that predict the reverberation."""
    delay: int = Field(3, ge=1, le=32)
    """Frames back to the nearest of them. Reflections that come sooner are kept."""
    iterations: int = Field(3, ge=1, le=20)
    """Rounds of estimating the speech's power and then the filter (not for `online`)."""
    block_s: float = Field(30, ge=1, le=120)
    """Seconds for which one filter is estimated."""
    engine: Literal["native", "nara_wpe", "online"] = "native"
    """Our kernel, nara_wpe's (the same result, slower), or online WPE for moving talkers."""
    forgetting: float = Field(0.9995, ge=0.998, le=1)
    """For `online`: the share of its statistics that is kept from one frame to the next."""
    warm_up_s: float = Field(10, ge=0, le=60)
    """For `online`: seconds before each block on which the filter settles."""

    def block_seconds(self) -> float:
        return self.block_s

    def _with_past(self, span: Span, rate: int) -> Span:
        past = (self.taps + self.delay - 1) * self.stft(rate).hop
        if self.engine == "online":
            past += to_samples(self.warm_up_s, rate)
        return span.widen(min(past, max(span.start, 0)), 0)

    def reach(self, span: Span, source: Source) -> Span:
        return self.framed(self._with_past(span, source.rate), source.rate)

    def process(self, source: Source, span: Span, analysis: Analysis, context: Context) -> Samples:
        usable = self.usable_channels(source, span, context)
        if len(usable) == source.channels:
            return self._all_channels(source, span, context)
        out = source.read(span)  # a faulty channel passes unchanged, and the next step finds it again
        out[list(usable)] = self._all_channels(pick(source, usable), span, context)
        return out

    def _all_channels(self, source: Source, span: Span, context: Context) -> Samples:
        stft, reach = self.stft(source.rate), self.reach(span, source)
        ranges = BandRanges(stft, source, reach)
        if len(ranges) == 1:
            return stft.inverse(self._dereverberate(ranges.whole, context))[:, span.within(reach)]
        out = np.zeros((source.channels, span.size), np.float32)
        channel = np.zeros((stft.bands, 1, ranges.frames), np.complex64)
        for bands, Y in ranges:
            X = self._dereverberate(Y, context)
            for d in range(source.channels):
                channel[bands, 0] = X[:, d]
                out[d] += stft.inverse(channel)[0, span.within(reach)]
            channel[bands] = 0
        return out

    def _dereverberate(self, Y: NDArray[Any], context: Context) -> NDArray[Any]:
        frames = live_frames(Y)
        if frames and usable_taps(frames, Y.shape[1], self.taps) < self.taps:
            context.notes.add(f"too little audio in a block for {self.taps} taps: WPE used fewer there")
        if self.engine == "native":
            return to_numpy(wpe(to_device(Y, context.device), self.taps, self.delay, self.iterations))
        if self.engine == "online":
            from steps_py.dsp.wpe_online import online

            return online(Y, self.taps, self.delay, self.forgetting)
        from steps_py.dsp import wpe_nara

        return wpe_nara.offline(Y, self.taps, self.delay, self.iterations)
