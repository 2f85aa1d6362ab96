"""Which audio files belong to one device."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from steps_py.audio import Recording
from steps_py.errors import UserError

SUFFIXES = (".wav", ".flac")
_CHANNEL = re.compile(r"(.+?)[._-](?:ch|chan|channel|mic)[._-]?(\d+)", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)[._/ -]*(?:(?:ch|chan|channel|mic)[._ -]?)?(\d+)", re.IGNORECASE)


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


def as_arrays(labels: Mapping[Path, str]) -> dict[str, list[Path]]:
    """Sort one recording's files into arrays, by what their names hold besides the recording's name.

    Mono files that differ only in a final number are one array's channels, and so are files that would
    otherwise all be arrays of one microphone. Any other file is an array in itself.
    """
    groups: dict[str, dict[int, Path]] = defaultdict(dict)
    mono = {path for path in labels if not path.is_file() or Recording.open([path]).channels == 1}
    for path, label in labels.items():
        match = _NUMBERED.fullmatch(label) if path in mono else None
        name, number = (f"{match[1]}/", int(match[2])) if match else (label, 0)
        if number in groups[name]:
            raise UserError(f"{path} and {groups[name][number]} are the same channel; move one away")
        groups[name][number] = path
    arrays = {name.rstrip("/") or name: [f[n] for n in sorted(f)] for name, f in sorted(groups.items())}
    if len(arrays) == len(labels) == len(mono) and "" not in arrays:
        return {"U01": list(labels)}
    if all(re.fullmatch(r"U\d+", name) for name in arrays):
        return arrays
    return {f"U{number:02d}": paths for number, paths in enumerate(arrays.values(), 1)}


def label_after(recording: str, name: str) -> str | None:
    """What follows a recording's name in a file's: `CH1` for `talk` and `talk.CH1`. None if it is absent."""
    match = re.search(rf"(?:^|/){re.escape(recording)}(?:[._/ -]+(.*))?$", name)
    return (match[1] or "").rpartition(f"/{recording}")[2].lstrip("._ -") if match else None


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
