"""Which audio files belong to one device, and which of its microphones the user chose."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from steps_py.core.audio import MAX_CHANNELS, Recording
from steps_py.core.errors import UserError

SUFFIXES = (".wav", ".flac", ".sph")
_CHANNEL = re.compile(r"(.+?)[._-](?:ch|chan|channel|mic)[._-]?(\d+)", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)[._/ -]*(?:(?:ch|chan|channel|mic)[._ -]?)?(\d+)", re.IGNORECASE)


def visible_files(folder: Path, skip: Callable[[Path], bool] = lambda folder: False) -> list[Path]:
    """The files below `folder`, through links too, that are not hidden as macOS's `._*` companions are."""

    def below(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
        if folder.is_dir() and (real := folder.resolve()) not in above:  # a link to a parent would loop
            for path in sorted(path for path in folder.iterdir() if path.name[0] != "."):
                if not path.is_dir():
                    yield path
                elif os.access(path, os.R_OK | os.X_OK) and not skip(path):
                    yield from below(path, above | {real, *real.parents})

    return list(below(folder, frozenset()))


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


def split_number(label: str) -> tuple[str, int] | None:
    """`Array1-07` is number 7 of `Array1`, and `mic3` number 3 of nothing. ICSI counts on from `chanA`."""
    if match := _NUMBERED.fullmatch(label):
        return match[1], int(match[2])
    return ("", int(label[-1], 16)) if re.fullmatch(r"chan[A-F]", label) else None


def microphone_groups(labels: Mapping[Path, str], mono: Collection[Path]) -> dict[str, list[Path]]:
    """Group one recording's files by what their names hold besides the recording's name.

    Mono files that differ only in a final number are one group, in that order. Any other file is alone.
    """
    groups: dict[str, dict[int, Path]] = defaultdict(dict)
    for path, label in labels.items():
        numbered = split_number(label) if path in mono else None
        name, number = (f"{numbered[0]}/", numbered[1]) if numbered else (label, 0)
        if number in groups[name]:
            raise UserError(f"{path} and {groups[name][number]} are the same channel; move one away")
        groups[name][number] = path
    return {name: [files[n] for n in sorted(files)] for name, files in sorted(groups.items())}


def is_array(name: str, paths: Sequence[Path], mono: Collection[Path]) -> bool:
    """Whether one of `microphone_groups` has several channels, or at least is named like an array."""
    return len(paths) > 1 or paths[0] not in mono or bool(re.match(r"U\d", name))


def named_arrays[T](groups: Mapping[str, T]) -> dict[str, T]:
    """Under names such as `U02`: their own if all have such, and otherwise numbers in order."""
    if all(re.fullmatch(r"U\d+/?", name) for name in groups):
        return {name.rstrip("/"): group for name, group in groups.items()}
    return {f"U{number:02d}": group for number, group in enumerate(groups.values(), 1)}


def differ_only_in_numbers(paths: Iterable[Path]) -> bool:
    """Whether they are named like the channels of one array."""
    return len({re.sub(r"\d+", "0", str(path)) for path in paths}) == 1


def in_numeric_order(paths: Sequence[Path]) -> list[Path]:
    """A shell expands `CH*.wav` as CH1, CH10, CH2. Any other order is the user's own, and is kept."""

    def with_numbers(path: Path) -> list[str | int]:
        return [int(part) if n % 2 else part for n, part in enumerate(re.split(r"(\d+)", str(path)))]

    def without_punctuation(name: str) -> str:
        return re.sub(r"[\W_]", "", name)

    names = [str(path) for path in paths]
    expanded = names in (sorted(names), sorted(names, key=without_punctuation))  # the C locale, and others
    return sorted(paths, key=with_numbers) if expanded and differ_only_in_numbers(paths) else list(paths)


def label_after(recording: str, name: str) -> str | None:
    """What follows a recording's name in a file's: `CH1` for `talk` and `talk.CH1`. None if it is absent."""
    match = re.search(rf"(?:^|/){re.escape(recording)}(?:[._/ -]+(.*))?$", name)
    return (match[1] or "").rpartition(f"/{recording}")[2].lstrip("._ -") if match else None


@lru_cache(maxsize=1024)
def channel_labels(audio: Recording) -> list[str]:
    """`CH1` and so on for each channel: the number in its file's name where all have their own."""
    numbers = [split_channel(path)[1] for path, _ in audio.stored]
    if None in numbers or len(set(numbers)) < len(numbers):
        numbers = list(range(1, len(audio.stored) + 1))
    return [f"CH{numbers[audio.stored.index(place)]}" for place in audio.places]


def _numbers(value: Any) -> list[int]:
    """The order is kept, since `raw` takes the first."""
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
"""A choice of microphones, as in `--channels 1,3-6`. They are counted from 1."""
