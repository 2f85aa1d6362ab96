from pathlib import Path

import numpy as np
import pytest
import soundfile

from steps_py.core.errors import UserError
from steps_py.recipe.own_arrays import open_arrays


@pytest.fixture
def channel_counts(tmp_path):
    """Opens files written as NAME, or NAME:SECONDS:CHANNELS, and gives the size of each device."""

    def channel_counts(files, count=None):
        paths = []
        for file in files.split():
            name, seconds, channels = file.split(":") if ":" in file else (file, 1, 1)
            paths.append(path := Path(tmp_path, f"{name}.wav"))
            path.parent.mkdir(exist_ok=True)
            soundfile.write(path, np.zeros((int(8000 * float(seconds)), int(channels))), 8000)
        return [array.channels for array in open_arrays(paths, count, None).values()]

    return channel_counts


@pytest.mark.parametrize(
    ("files", "count", "expected"),
    [
        ("talk:1:4", None, [4]),
        ("talk.CH1 talk.CH2 talk.CH3:1.01:1", None, [3]),
        ("ch1 ch2", None, [2]),
        ("a/ch1 a/ch2 b/ch1 b/ch2 b/ch3", None, [2, 3]),
        ("S_U01.CH1 S_U01.CH2 S_U02.CH1 S_U02.CH2 phone", None, [2, 2, 1]),
        ("kitchen:1:4 hall:1:2", None, [4, 2]),
        ("phone1:1:1 phone2:3:1", None, [1, 1]),
        ("left right", 1, [2]),
        ("left right", 2, [1, 1]),
        ("a.CH1 a.CH2 b.CH1 b.CH2 b.CH3 b.CH4", 2, [2, 4]),
        ("a.CH1 a.CH2 a.CH3 a.CH4", 2, [2, 2]),
    ],
)
def test_files_are_grouped_into_devices(channel_counts, files, count, expected):
    assert channel_counts(files, count) == expected


@pytest.mark.parametrize(
    "files", ["phone1 phone2", "ann bob:1.05:1 cy:4:1", "mic1:1:1 mic2:3:1", "a/ch1 b/ch1"]
)
def test_files_that_leave_a_doubt_are_refused(channel_counts, files):
    with pytest.raises(UserError, match="give --arrays 1 if"):
        channel_counts(files)
