"""What can be chosen about diarisation."""

from pydantic import Field

from steps_py.core.config import Settings

MAX_SPEAKERS = 8


class DiarisationSettings(Settings):
    speakers: int | None = Field(None, ge=1, le=MAX_SPEAKERS)
    """How many people talk. Without it, they are counted."""
    segmentation_model: str = "onnx-community/pyannote-segmentation-3.0"
    """What detects speech: a name on the Hugging Face hub, or a folder with a copy of that model."""
    voice_model: str = "openai/whisper-tiny"
    """Whose first two layers describe voices: this name, or a folder with a copy of that model."""
