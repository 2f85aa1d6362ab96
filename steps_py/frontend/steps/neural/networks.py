"""A user's network, whichever format it was saved in, as a function from array to array."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from steps_py.core.audio import Samples
from steps_py.core.errors import UserError
from steps_py.core.onnx import open_onnx

ONNX, EXPORTED = ".onnx", ".pt2"


@dataclass(frozen=True)
class Network:
    run: Callable[[Samples], Any]
    """Gives the first output."""
    shape: list[int | None] | None = None
    """Of its input, with None for a size that may vary. A TorchScript file does not say."""


def weight_files(path: Path) -> list[Path]:
    """A model's file, and those beside it in which exporters of ONNX put the weights."""
    beside = (
        path.with_name(name) for name in (f"{path.name}.data", f"{path.name}_data", f"{path.stem}.data")
    )
    return [path, *(file for file in beside if path.suffix.lower() == ONNX and file.is_file())]


def _fixed_sizes(shape: Any) -> list[int | None]:
    return [size if isinstance(size, int) else None for size in shape]


def _load_onnx(path: Path) -> Network:
    session = open_onnx(path)
    first, *others = session.get_inputs()
    if others:
        raise UserError(
            f"{path}: has the input '{others[0].name}' besides the waveform; a plugin can feed it"
        )
    return Network(lambda x: session.run(None, {first.name: x})[0], _fixed_sizes(first.shape) or None)


def _load_torch(path: Path, device: str) -> Network:
    import torch
    from torch.export.passes import move_to_device_pass
    from torch.jit._serialization import load as load_script  # PyTorch 2.16 has dropped its public name

    shape = None
    try:
        with warnings.catch_warnings(action="ignore"):  # that TorchScript is deprecated
            if path.suffix.lower() == EXPORTED:
                program = move_to_device_pass(torch.export.load(path), device)
                inputs = (n for n in program.graph.nodes if n.name in program.graph_signature.user_inputs)
                module, shape = program.module(), _fixed_sizes(next(inputs).meta["val"].shape)
            else:
                module = load_script(path, device).eval()
    except Exception as error:  # PyTorch's errors share no narrower class
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"{path}: not readable as TorchScript or as an exported program ({reason})") from None

    def run(x: Samples) -> Samples:
        with torch.inference_mode():
            y = module(torch.from_numpy(np.ascontiguousarray(x)).to(device))
        return (y[0] if isinstance(y, tuple | list) else y).float().cpu().numpy()

    return Network(run, shape)


def load_network(path: Path, device: str) -> Network:
    return _load_onnx(path) if path.suffix.lower() == ONNX else _load_torch(path, device)
