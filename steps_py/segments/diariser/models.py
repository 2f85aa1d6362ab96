"""The files of the models that the diariser runs."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from steps_py.core.errors import UserError
from steps_py.core.onnx import open_onnx
from steps_py.segments.diariser.settings import DiarisationSettings

WEIGHTS = Path(__file__).with_name("weights")
"""What egs/diariser trains."""


@dataclass(frozen=True)
class Models:
    segmentation: Path
    voice_filters: Path
    pair_network: Path = WEIGHTS / "pairs.onnx"
    linker: Path = WEIGHTS / "linker.npz"

    @classmethod
    def find(cls, settings: DiarisationSettings) -> Models:
        segmentation = _fetch(settings.segmentation_model, "onnx/model.onnx")
        return cls(segmentation, _fetch(settings.voice_model, "model.safetensors"))


def _fetch(model: str, file: str) -> Path:
    """A model's file, from the folder `model` if there is one, or else from the hub."""
    if Path(model).is_dir():
        if not (path := Path(model, file)).is_file():
            raise UserError(f"{model}: has no {file}")
        return path.absolute()
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(model, file))
    except (OSError, ValueError) as error:
        raise UserError(f"{model}: cannot download {file} ({str(error).splitlines()[0]})") from None


load_onnx = cache(open_onnx)
