"""The `mvdr` step."""

import numpy as np
from pydantic import Field

from steps_py.core.audio import Samples, Source, Span, pick
from steps_py.dsp import vad
from steps_py.dsp.mvdr import mvdr, steering_vectors
from steps_py.frontend.bands import BandRanges
from steps_py.frontend.spectral import Spectral
from steps_py.frontend.step import Analysis, Context
from steps_py.frontend.steps.beamformers.delays import Steered


class Mvdr(Steered, Spectral):
    """MVDR beamformer, steered by BeamformIt's delays, with the noise learnt from silence."""

    window_ms: float = Field(128, ge=2, le=1000)
    """Length of an STFT frame."""
    hop_ms: float = Field(32, ge=1, le=500)
    """Time between STFT frames."""
    block_s: float = Field(30, ge=1, le=300)
    """Seconds for which one noise covariance is estimated."""
    silence_db: float = Field(4, ge=0, le=40)
    """Frames within this of the block's noise floor count as silence."""
    speech_share: float = Field(0.5, ge=0, le=1)
    """The part of the noise covariance that comes from all frames, each scaled to the same power."""
    loading: float = Field(0.003, ge=1e-9, le=1000)
    """Added to the covariance's diagonal, relative to its mean. Large values give delay-and-sum."""
    refinements: int = Field(3, ge=0, le=20)
    """Rounds of re-estimating the steering from the beamformer's own output. 0 steers by the delays alone."""
    memory_s: float = Field(0.5, ge=0.01, le=60)
    """The time constant, each way, of the audio behind a refined steering vector."""

    def block_seconds(self) -> float:
        return self.block_s

    def reach(self, span: Span, source: Source) -> Span:
        return super().reach(self.framed(span, source.rate), source)

    def process(self, source: Source, span: Span, analysis: Analysis, context: Context) -> Samples:
        stft, framed = self.stft(source.rate), self.framed(span, source.rate)
        hop, window, _ = self.sizes(source.rate)
        # The delay steps at the block's edges overlap its neighbours, so faults there are not counted.
        first, last = span.start // hop, span.stop // hop
        inner = np.arange(first + 1, last - 1) if span.size > 4 * hop else np.array([first])
        usable = self.most_usable(analysis["usable"][self.rows(analysis, inner)])
        ranges = BandRanges(stft, pick(source, usable), framed)
        silence = vad.find_silence(np.sum([vad.frame_energy(Y) for _, Y in ranges], axis=0), self.silence_db)
        if silence.fallback:
            context.notes.add(silence.fallback)

        # Each frame goes to the step whose analysis window is centred nearest to it.
        centres = framed.start + stft.hop * np.arange(ranges.frames) + stft.size // 2
        steps, counts = np.unique((centres - (window - hop) // 2) // hop, return_counts=True)
        delays = analysis["delays"][self.rows(analysis, steps)][:, usable]

        X = np.empty((stft.bands, 1, ranges.frames), np.complex64)
        for bands, Y in ranges:
            X[bands] = mvdr(
                Y,
                steering_vectors(delays, np.arange(stft.bands)[bands] / stft.size),
                counts,
                silence.frames,
                loading=self.loading,
                speech_share=self.speech_share,
                refinements=self.refinements,
                memory=self.memory_s * source.rate / max(hop, stft.hop),
            )
        return self.waveform(X, span, source.rate)
