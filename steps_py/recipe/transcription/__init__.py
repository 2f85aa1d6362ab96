"""From a bare recording to who said what: `chime5 diarise`, `chime5 transcribe` and their Python twins."""

DEFAULT_FRONTEND = "gss"
DEFAULT_ASR = "hf:nvidia/parakeet-tdt-0.6b-v3"
