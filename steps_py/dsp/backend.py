"""One kernel for NumPy arrays and torch tensors, through the array API."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_torch_array
from numpy.typing import NDArray

from steps_py.core.errors import UserError

Array = Any
"""A NumPy array, or a torch tensor on any device."""


def namespace(x: Array) -> Any:
    """The array API module for `x`. NumPy is its own, which spares a wrapper on every call."""
    return np if isinstance(x, np.ndarray) else array_namespace(x)


def check_device(device: str) -> None:
    """Call it in the process that computes, since CUDA cannot be used again after a fork."""
    if device == "cpu":
        return
    if not find_spec("torch"):
        raise UserError(f"device '{device}' needs the 'gpu' extra: pip install torch")
    import torch

    if device != "torch" and (torch.device(device).index or 0) >= torch.cuda.device_count():
        raise UserError(f"device '{device}': this PyTorch sees {torch.cuda.device_count()} CUDA GPUs")


def to_device(x: NDArray[Any], device: str) -> Array:
    """`cpu` keeps NumPy; `cuda` or `cuda:N` gives a tensor there, and `torch` one on the CPU."""
    if device == "cpu":
        return x
    import torch

    return torch.from_numpy(np.ascontiguousarray(x)).to("cpu" if device == "torch" else device)


def to_numpy(x: Array) -> NDArray[Any]:
    return x.detach().resolve_conj().cpu().numpy() if is_torch_array(x) else x


def beside(other: Array, x: NDArray[Any]) -> Array:
    """`x` as the same kind of array as `other`, on the same device."""
    return namespace(other).asarray(x, device=other.device)


def like(other: Array, x: NDArray[Any]) -> Array:
    """`beside`, and in the precision of `other` too."""
    return namespace(other).astype(beside(other, x), other.dtype)


def on_gpu(x: Array) -> bool:
    """A GPU wants all bands in one call, where a CPU wants as few as fit in its cache."""
    return bool(getattr(x, "is_cuda", False))


def windows(x: Array, size: int, step: int, axis: int) -> Array:
    """A view of contiguous `x` with a window every `step` along `axis`, on a new last axis."""
    if not isinstance(x, np.ndarray):
        return x.unfold(axis, size, step)
    shape, strides = [*x.shape, size], [*x.strides, x.strides[axis]]
    shape[axis], strides[axis] = (shape[axis] - size) // step + 1, strides[axis] * step
    return np.ndarray(shape, x.dtype, x, strides=strides)


def contiguous(x: Array) -> Array:
    return np.ascontiguousarray(x) if isinstance(x, np.ndarray) else x.contiguous()
