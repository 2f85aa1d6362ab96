"""The user's choice of microphones, as in `--channels 1,3-6`."""

import re
from typing import Annotated, Any

from pydantic import BeforeValidator

from steps_py.audio import MAX_CHANNELS


def _numbers(value: Any) -> list[int]:
    """In the order given: `raw` takes the first."""
    text = ",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
    numbers: list[int] = []
    for part in text.split(","):
        match = re.fullmatch(r"\s*(\d+)\s*(?:-\s*(\d+)\s*)?", part)
        first, last = (int(match[1]), int(match[2] or match[1])) if match else (0, 0)
        if not 1 <= first <= last <= MAX_CHANNELS:
            raise ValueError(f"expected microphones from 1 to {MAX_CHANNELS}, as in 1,3-6; not '{text}'")
        numbers += range(first, last + 1)
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"'{text}' names a microphone twice")
    return numbers


Channels = Annotated[tuple[int, ...], BeforeValidator(_numbers)]
"""Counted from 1."""
