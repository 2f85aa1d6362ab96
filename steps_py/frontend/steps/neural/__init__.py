"""A user's neural network, from waveform to waveform."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import Field

from steps_py.core.audio import Samples, Source, Span, to_samples
from steps_py.core.errors import UserError
from steps_py.core.utterances import resample
from steps_py.frontend.step import Analysis, BlockStep, Context
from steps_py.frontend.steps.neural.networks import ONNX, Network, load_network, weight_files

_SHORTEST_SECONDS = 0.5
"""Shorter input is padded, since convolutions fail on a few samples."""
_LENGTH_TOLERANCE_SECONDS = 0.1
"""An output may differ by this much from its input, since strides round the length."""


def _fitted(x: Samples, length: int) -> Samples:
    """(..., N), cut or padded at its end."""
    return np.pad(x[..., :length], [(0, 0)] * (x.ndim - 1) + [(0, max(0, length - x.shape[-1]))])


class Neural(BlockStep):
    """Your own ONNX, TorchScript or torch.export model, from waveform to waveform."""

    model: Path | None = None
    """The file: .onnx, .pt2 from torch.export, or TorchScript under any other name."""
    rate: int = Field(16000, ge=1000, le=192000)
    """The model's sample rate. Other audio is resampled for it, and back."""
    channels: Literal["each", "all"] = "each"
    """The model enhances each channel alone, or takes all of them as (1, D, N) and gives one."""
    dimensions: int = Field(2, ge=1, le=3)
    """For `each`, if the file does not say: whether the model takes (N,), (1, N) or (1, 1, N)."""
    block_s: float = Field(10, ge=0.5, le=600)
    """The audio that one call of the model enhances."""
    context_s: float = Field(1, ge=0, le=30)
    """Audio that it is also given on both sides of that."""

    @property
    def beamformer(self) -> bool:  # type: ignore[override]
        return self.channels == "all"

    @property
    def per_channel(self) -> bool:  # type: ignore[override]
        return self.channels == "each"

    @property
    def uses_device(self) -> bool:  # type: ignore[override]
        return bool(self.model and self.model.suffix.lower() != ONNX)

    def side_inputs(self) -> Sequence[Path]:
        return weight_files(self.model) if self.model else ()

    def check(self, source: Source) -> None:
        if self.model is None:
            raise UserError("neural needs a model: --set neural.model=FILE")

    def load(self, device: str) -> Network:
        assert self.model
        return load_network(self.model, device.replace("torch", "cpu"))

    def block_seconds(self) -> float:
        return self.block_s

    def reach(self, span: Span, source: Source) -> Span:
        margin = to_samples(self.context_s, source.rate)
        return span.widen(margin, margin).clip(Span(0, source.length))

    def process(self, source: Source, span: Span, analysis: Analysis, context: Context) -> Samples:
        heard = self.reach(span, source)
        x = np.stack([resample(channel, source.rate, self.rate) for channel in source.read(heard)])
        outputs = (self._enhance(context.model, part) for part in (x[:, None] if self.per_channel else [x]))
        y = np.stack([_fitted(resample(output, self.rate, source.rate), heard.size) for output in outputs])
        return y[:, span.within(heard)]

    def _enhance(self, network: Network, x: Samples) -> Samples:
        """(D, N) to (N,). A model of fixed length gets half-overlapping windows, which are cross-faded."""
        length = x.shape[1]
        if not x.any():  # a model that normalises its input would divide by 0
            return np.zeros(length, np.float32)
        if not (size := network.shape and network.shape[-1]):
            return self._call(network, _fitted(x, max(length, int(_SHORTEST_SECONDS * self.rate))))[:length]
        fade = np.bartlett(size + 2)[1:-1].astype(np.float32)
        total, weight = np.zeros((2, length + size), np.float32)
        for start in [*range(0, length - size, max(1, size // 2)), max(0, length - size)]:
            if (window := _fitted(x[:, start : start + size], size)).any():
                total[start : start + size] += fade * self._call(network, window)
            weight[start : start + size] += fade
        return total[:length] / weight[:length]

    def _call(self, network: Network, x: Samples) -> Samples:
        dimensions = len(network.shape) if network.shape else self.dimensions if self.per_channel else 3
        given = x[0] if dimensions == 1 and len(x) == 1 else x.reshape((1,) * (dimensions - 2) + x.shape)
        try:
            y = np.asarray(network.run(given), np.float32)
        except Exception as error:  # whatever the user's model raises
            reason = str(error).strip().rpartition("\n")[2]
            raise UserError(f"{self.model}: failed on an input of shape {given.shape}: {reason}") from None
        is_as_long = abs(y.size - x.shape[1]) <= _LENGTH_TOLERANCE_SECONDS * self.rate
        if not (y.squeeze().ndim == 1 and is_as_long):
            raise UserError(f"{self.model}: gave {y.shape} for {given.shape}; expected one waveform as long")
        return _fitted(y.squeeze(), x.shape[1])
