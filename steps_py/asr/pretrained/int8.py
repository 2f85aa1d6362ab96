"""Parakeet's encoder with 8-bit matrix products, in which it spends nearly all its time on a CPU.

Each frame is scaled by its own peak and each row of weights by its own, so a frame's rounding depends on no
other frame, and on no other utterance of the batch. The products are oneDNN's, which PyTorch includes.
"""

from typing import Any

import torch

_INPUT_PEAK, _INPUT_ZERO = 127, 128
_WEIGHT_PEAK = 63
"""Seven bits. Without VNNI, a processor adds pairs of products in 16 bits, which eight would overflow."""
_FLOAT_OUTPUT: tuple[object, ...] = 1.0, 0, torch.float32, "none", [], ""
"""The output's scale, zero and type, and that no activation follows."""


def is_supported() -> bool:
    return torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")


def _peaks(rows: torch.Tensor) -> torch.Tensor:
    return torch.maximum(rows.amax(-1, keepdim=True), -rows.amin(-1, keepdim=True)).clamp_(min=1e-12)


class Linear(torch.nn.Module):  # type: ignore[misc]
    """In place of a linear `layer`."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        weight = layer.weight.detach().flatten(1)
        steps = _peaks(weight) / _WEIGHT_PEAK
        self.packed = torch.ops.onednn.qlinear_prepack((weight / steps).round_().to(torch.int8), None)
        self.steps, self.zeros = steps[:, 0], torch.zeros(len(weight), dtype=torch.long)
        self.bias = torch.zeros(len(weight)) if layer.bias is None else layer.bias.detach().clone()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        frames = x.reshape(-1, x.shape[-1])
        steps = _peaks(frames) / _INPUT_PEAK
        rounded = (frames * steps.reciprocal()).add_(_INPUT_ZERO + 0.5).to(torch.uint8).contiguous()
        y = torch.ops.onednn.qlinear_pointwise(
            rounded, 1.0, _INPUT_ZERO, self.packed, self.steps, self.zeros, None, *_FLOAT_OUTPUT
        )
        return torch.addcmul(self.bias, y, steps, out=y).view(*x.shape[:-1], -1)


class _Pointwise(Linear):
    """A convolution of width one, on (batch, channels, frames)."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x.mT).mT


class _Positions(Linear):
    """The projection of the relative positions, which are the same for each utterance of a batch."""

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return super().forward(x[:1]).expand(len(x), -1, -1)


def quantise(encoder: Any) -> None:
    """Replace the large layers of each conformer block. The subsampling before them stays as it is."""
    for parent in list(encoder.layers.modules()):
        for name, layer in list(parent.named_children()):
            if isinstance(layer, torch.nn.Linear):
                setattr(parent, name, (_Positions if name == "relative_k_proj" else Linear)(layer))
            elif isinstance(layer, torch.nn.Conv1d) and layer.kernel_size == (1,):
                setattr(parent, name, _Pointwise(layer))
