"""Times as transcripts write them."""

import math
import re

_CLOCK = re.compile(r"\s*(\d+):(\d\d?):(\d\d?)(\.\d*)?\s*")


def parse_time(value: object) -> float:
    """Seconds from `H:MM:SS.ff` with any number of decimals, or from plain seconds. Else `ValueError`."""
    if isinstance(value, str) and (match := _CLOCK.fullmatch(value)):
        hours, minutes, seconds, decimals = match.groups("")
        # One conversion from decimal digits, so that every spelling of a time gives the same float.
        return float(f"{int(hours) * 3600 + int(minutes) * 60 + int(seconds)}{decimals}")
    try:
        time = float(str(value))
    except ValueError:
        time = math.nan
    if not 0 <= time < math.inf:
        raise ValueError(f"{value!r} is not a time; write seconds (63.5) or H:MM:SS (0:01:03.50)")
    return time


def is_time(value: object) -> bool:
    try:
        parse_time(value)
    except ValueError:
        return False
    return True


def centiseconds(seconds: float) -> int:
    return round(seconds * 100)


def format_time(seconds: float) -> str:
    """CHiME-5's `H:MM:SS.ff`."""
    minutes, rest = divmod(centiseconds(seconds), 6000)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest // 100:02d}.{rest % 100:02d}"


def time_label(time: tuple[float, float]) -> str:
    """The end of an utterance id: `0004060-0004382`."""
    return f"{centiseconds(time[0]):07d}-{centiseconds(time[1]):07d}"
