"""Which audio files belong to one device."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from steps_py.audio import Recording
from steps_py.errors import UserError

SUFFIXES = (".wav", ".flac")
_CHANNEL = re.compile(r"(.+?)[._-](?:ch|chan|channel|mic)[._-]?(\d+)", re.IGNORECASE)


def visible_files(folder: Path) -> list[Path]:
    """Everything below `folder` that is not hidden, as macOS's `._*` companions are."""
    found = sorted(folder.rglob("*"))
    return [path for path in found if not any(part[0] == "." for part in path.relative_to(folder).parts)]


def audio_files(folder: Path) -> list[Path]:
    return [path for path in visible_files(folder) if path.suffix.lower() in SUFFIXES]


def split_channel(path: Path) -> tuple[str, int | None]:
    """`S02_U01.CH3.wav` is channel 3 of `S02_U01`."""
    match = _CHANNEL.fullmatch(path.stem)
    return (match[1], int(match[2])) if match else (path.stem, None)


def by_device(paths: Iterable[Path]) -> dict[str, list[Path]]:
    """Each device's one file, or its files in order of channel."""
    devices: dict[str, dict[int | None, Path]] = defaultdict(dict)
    for path in paths:
        name, channel = split_channel(path)
        files = devices[name]
        if files and (channel in files or channel is None or None in files):
            other = files.get(channel) or next(iter(files.values()))
            raise UserError(f"{path} and {other} are both audio of '{name}'; move one away")
        files[channel] = path
    return {name: [files[n] for n in sorted(files, key=lambda n: n or 0)] for name, files in devices.items()}


class ChannelFile(NamedTuple):
    name: str
    """`CH1` and so on: the number in the file's name where it has one."""
    path: Path
    channel: int
    """Within that file."""


@lru_cache(maxsize=1024)
def channel_files(audio: Recording) -> list[ChannelFile]:
    """Where each channel of a recording is stored."""
    if len(audio.paths) == audio.channels:
        places = [(path, 0) for path in audio.paths]
    else:
        places = [(path, n) for path in audio.paths for n in range(Recording.open([path]).channels)]
    numbers = [split_channel(path)[1] for path, _ in places]
    if None in numbers or len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(places) + 1))
    return [ChannelFile(f"CH{number}", *place) for number, place in zip(numbers, places, strict=True)]
