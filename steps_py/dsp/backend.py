"""One kernel for NumPy arrays and torch tensors, through the array API."""

from typing import Any

import numpy as np
from array_api_compat import array_namespace, is_torch_array
from numpy.typing import NDArray

Array = Any
"""A NumPy array, or a torch tensor on any device."""


def namespace(x: Array) -> Any:
    """The array API module for `x`. NumPy is its own, which spares a wrapper on every call."""
    return np if isinstance(x, np.ndarray) else array_namespace(x)


def to_device(x: NDArray[Any], device: str) -> Array:
    """`cpu` keeps NumPy; `cuda` or `cuda:N` gives a tensor there, and `torch` one on the CPU."""
    if device == "cpu":
        return x
    import torch

    return torch.from_numpy(np.ascontiguousarray(x)).to("cpu" if device == "torch" else device)


def to_numpy(x: Array) -> NDArray[Any]:
    return x.resolve_conj().cpu().numpy() if is_torch_array(x) else x


def on_gpu(x: Array) -> bool:
    """A GPU wants all bands in one call, where a CPU wants as few as fit in its cache."""
    return bool(getattr(x, "is_cuda", False))
