"""Who speaks when, from the audio alone."""

from collections.abc import Mapping

from steps_py.core.audio import Source
from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.segments.diariser.settings import DiarisationSettings

VERSION = 2
"""Raise it when the same audio and settings begin to give other segments."""


def diarise(arrays: Mapping[str, Source], settings: DiarisationSettings, runner: Runner) -> list[Segment]:
    """Segments in order of their start, on the clock of the first array. They have no id or session.

    Speakers are named `speaker1`, `speaker2`, ... in the order in which they first talk. With several arrays,
    a segment also has its times on each array that was recording, and as its `reference_array` the one that
    hears it best.
    """
    from steps_py.segments.diariser.run import find_segments  # here, since SciPy is slow to import

    return find_segments(arrays, settings, runner)
