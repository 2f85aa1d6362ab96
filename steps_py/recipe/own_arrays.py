"""Which of the audio files on a command line are the channels of which device."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from steps_py.core.audio import Recording
from steps_py.core.devices import in_numeric_order, split_channel
from steps_py.core.errors import UserError

log = logging.getLogger(__name__)

_LENGTH_TOLERANCE_SECONDS = 0.1
"""The files of one device's channels differ in length by no more than this."""


def open_array(paths: Sequence[Path], channels: Sequence[int] | None) -> Recording:
    """One device. `channels` are the microphones to use, counted from 1."""
    whole = Recording.open(paths)
    return whole if channels is None else whole.only([n - 1 for n in channels])


def open_arrays(
    inputs: Sequence[Path], count: int | None, channels: Sequence[int] | None
) -> dict[str, Recording]:
    """The `count` devices that these files hold, each named after its first file.

    Without a `count`, the files must leave no doubt about it.
    """
    groups = _inferred_groups(inputs) if count is None else _counted_groups(inputs, count)
    arrays = [open_array(in_numeric_order(paths), channels) for paths in groups]
    # The names join the cache key, so they leave out the folder that all the arrays share.
    shared = os.path.commonpath([audio.paths[0].parent for audio in arrays])
    named = {os.path.relpath(audio.paths[0], shared): audio for audio in arrays}
    if count is None and len(inputs) > 1:
        devices = (f"{name} ({audio.channels} ch)" for name, audio in named.items())
        log.info(
            "Taking the files as %s: %s", "devices" if len(named) > 1 else "one device", ", ".join(devices)
        )
    return named


def _groups_by_name(inputs: Sequence[Path]) -> list[list[Path]]:
    """`U01.CH1.wav` goes with `U01.CH2.wav` of the same folder, and `ch1.wav` with `ch2.wav`."""
    groups: dict[Path, list[Path]] = defaultdict(list)
    for path in inputs:
        # `split_channel` wants a device's name before the channel, and a file may have none.
        device, channel = split_channel(path.with_name(f"device.{path.name}"))
        groups[path if channel is None else path.with_name(device)].append(path)
    return list(groups.values())


def _counted_groups(inputs: Sequence[Path], count: int) -> list[list[Path]]:
    """By their names if those give `count` devices, and else in equal shares."""
    if count > 1 and len(by_name := _groups_by_name(inputs)) == count:
        return by_name
    size, rest = divmod(len(inputs), count)
    if rest:
        raise UserError(
            f"{len(inputs)} files do not divide into {count} arrays; "
            "if the arrays differ in size, name their files like U01.CH1.wav"
        )
    return [list(inputs[n : n + size]) for n in range(0, len(inputs), size)]


def _inferred_groups(inputs: Sequence[Path]) -> list[list[Path]]:
    """By their names, provided that their lengths and rates say the same."""
    if len(inputs) == 1:
        return [list(inputs)]
    groups, files = _groups_by_name(inputs), {path: Recording.open([path]) for path in inputs}

    def are_alike(one: Path, other: Path) -> bool:
        difference = abs(files[one].seconds - files[other].seconds)
        return files[one].rate == files[other].rate and difference <= _LENGTH_TOLERANCE_SECONDS

    advice = "give --arrays 1 if all files are channels of one device, or else the number of devices"
    for first, *others in groups:
        if unlike := [path for path in others if not are_alike(first, path)]:
            raise UserError(
                f"{first} and {unlike[0]} are named like channels, but differ in length or rate: {advice}"
            )
    lone_channels = [paths[0] for paths in groups if len(paths) == 1 and files[paths[0]].channels == 1]
    for one, other in combinations(lone_channels, 2):
        if are_alike(one, other):
            raise UserError(f"{one} and {other} may be from one device or from two: {advice}")
    return groups
