"""Opening an ONNX model."""

from pathlib import Path
from typing import Any

from steps_py.core.errors import UserError


def open_onnx(path: Path) -> Any:
    """A session on one thread: parallelism comes from jobs."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # its errors share no narrower class
        raise UserError(f"{path}: not readable as an ONNX model ({error})") from None
