"""What the NMF steps share: their settings, and the way from samples through a model to a gain."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from steps_py.core.audio import Recording, Samples, Source, Span, to_samples
from steps_py.core.errors import UserError
from steps_py.dsp import nmf, rnmf
from steps_py.dsp.backend import Array, like, namespace, to_device, to_numpy
from steps_py.dsp.convolve import moving_average
from steps_py.frontend.offsets import RemovesOffset
from steps_py.frontend.step import Analysis, BlockStep, Context
from steps_py.frontend.steps.nmf_family.bases import NmfSpectra, matching_bases

BLOCK_BYTES = 850 * 2**20
"""The most that one block may take: the samples of all its channels, and the spectra of one."""


class Factorising(NmfSpectra, RemovesOffset, BlockStep):
    """Fits a model to the magnitudes of each channel, and scales them by a real gain. No phase changes."""

    per_channel: ClassVar[bool] = True

    block_s: float = Field(30, ge=1, le=120)
    """Seconds to which one model is fitted."""
    speech_bases: Path | None = None
    """A file from `chime5 learn-bases`. Without one, speech bases are learnt from each block."""
    speech_rank: int = Field(40, ge=1, le=1000)
    """Number of speech bases to learn, where no file gives them."""
    iterations: int = Field(30, ge=1, le=5000)
    """Passes of the multiplicative updates over a block."""
    output: Literal["gain", "resynthesis"] = "gain"
    """The modelled clean speech over the whole model is the gain, or it replaces the magnitudes."""
    smoothing_ms: float = Field(32, ge=0, le=500)
    """The gain is averaged over this time, each way."""
    exponent: float = Field(0.5, gt=0, le=4)
    """The gain is then raised to this power."""
    floor: float = Field(0.5, ge=0, le=1)
    """The least gain."""
    ceiling: float | None = Field(None, ge=1)
    """The greatest gain; null for no limit."""

    def block_seconds(self) -> float:
        return self.block_s

    def side_inputs(self) -> Sequence[Path]:
        return [value for _, value in self if isinstance(value, Path)]

    def check(self, source: Source) -> None:
        if self.speech_bases:
            matching_bases(self.speech_bases, self, source.rate)
        bytes_per_sample = 4 * source.channels + 17 * self.window_ms / self.hop_ms
        longest = BLOCK_BYTES / bytes_per_sample / source.rate
        if min(1.5 * self.block_s, source.length / source.rate) > longest:  # a last block may be longer
            raise UserError(
                f"blocks of {source.channels} channels at {source.rate} Hz would need too much memory; "
                f"lower the NMF step's block_s to {int(longest / 1.5)}"
            )

    def frames(self, milliseconds: float) -> int:
        return round(milliseconds / self.hop_ms)

    def margin_ms(self) -> float:
        """How far from a frame lie the others that its gain depends on, once the bases are known."""
        return self.smoothing_ms

    def reach(self, span: Span, source: Source) -> Span:
        margin = to_samples(self.margin_ms() / 1000, source.rate)
        return self.framed(span.widen(margin, margin).clip(Span(0, source.length)), source.rate)

    def process(self, source: Source, span: Span, analysis: Analysis, context: Context) -> Samples:
        stft, reach = self.stft(source.rate), self.reach(span, source)
        before, after = source.read(Span(reach.start, span.start)), source.read(Span(span.stop, reach.stop))
        out = np.empty((source.channels, span.size), np.float32)
        for start in range(span.start, span.stop, 10 * source.rate):  # reading makes copies: keep them small
            piece = Span(start, start + 10 * source.rate).clip(span)
            out[:, piece.within(span)] = source.read(piece)
        for d, samples in enumerate(out):
            Y = stft.forward(np.concatenate([before[d], samples, after[d]])[None])
            Y[:, 0] *= self.gain(abs(Y[:, 0]), source.rate, context)
            samples[:] = stft.inverse(Y)[0, span.within(reach)]
        return out

    def gain(self, magnitudes: NDArray[Any], rate: int, context: Context) -> NDArray[Any]:
        """(F, T), for magnitudes that it may overwrite."""
        V = to_device(nmf.normalise(magnitudes)[0], context.device)
        model, clean = self.separate(V, self.fit(V, rate, context), rate)
        G = clean.total()
        G /= model.total() if self.output == "gain" else V
        G = moving_average(G, self.frames(self.smoothing_ms))
        G **= self.exponent
        return to_numpy(namespace(G).clip(G, self.floor, self.ceiling, out=G))

    def fit(self, V: Array, rate: int, context: Context) -> nmf.Model:
        """The model of the normalised magnitudes V (F, T)."""
        if self.speech_bases:
            speech = like(V, matching_bases(self.speech_bases, self, rate))
        else:
            speech = nmf.sample_bases(V, self.speech_rank, self.seed)
        W = namespace(V).concat([speech, self.noise(V, rate, context)], axis=1)
        room = self.room(V, rate)
        return nmf.fit(
            V,
            nmf.start(V, W, speech.shape[1], room),
            self.iterations,
            learn_speech=not self.speech_bases,
            learn_room=room is not None,
            penalty=self.penalty(),
            accelerate=self.accelerate,
        )

    def noise(self, V: Array, rate: int, context: Context) -> Array:
        """The noise bases (F, R), of which there may be none."""
        return V[:, :0]

    def room(self, V: Array, rate: int) -> Array | None:
        """Where the model's `H` starts, if it has one."""
        return None

    def penalty(self) -> nmf.Penalty:
        return nmf.Penalty()

    def separate(self, V: Array, model: nmf.Model, rate: int) -> tuple[nmf.Model, nmf.Model]:
        """The final model of the observation, and that of the speech to keep."""
        return model, model.speech_alone()


class Dereverberating(Factorising):
    """Has an envelope in time for the room."""

    t60: float = Field(0.5, ge=0.05, le=5)
    """The reverberation time assumed, in seconds. It is a prior: nothing estimates it."""
    response: Path | None = None
    """The room's impulse response as audio, whose envelope then replaces that of `t60` (an oracle)."""
    tail_ms: float = Field(640, ge=1, le=3000)
    """Length of the envelope."""

    def margin_ms(self) -> float:
        return super().margin_ms() + self.tail_ms

    def check(self, source: Source) -> None:
        super().check(source)
        self.envelope(source.rate)

    def envelope(self, rate: int) -> NDArray[np.float64]:
        """H2 (L,), which sums to 1 so that removing it keeps the level."""
        stft, taps = self.stft(rate), max(1, self.frames(self.tail_ms))
        if self.response is None:
            H2 = rnmf.exponential_envelope(self.t60, stft.hop / rate, taps)
        else:
            H2 = rnmf.measured_envelope(read_response(self.response, rate), stft, taps)
        return H2 / H2.sum()


def read_response(path: Path, rate: int) -> Samples:
    """The first channel of an impulse response."""
    recording = Recording.open([path])
    if recording.rate != rate:
        raise UserError(f"sampled at {rate} Hz, but the response {path} at {recording.rate} Hz")
    response = recording.read(Span(0, min(recording.length, 10 * rate)))[0]
    if not response.any():
        raise UserError(f"{path}: the response is silent")
    return response
