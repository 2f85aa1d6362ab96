"""Moving times between an array's clock and the transcriber's, where a transcript gives both."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from steps_py.core.segment import Segment
from steps_py.scoring.regions import Interval


class _Shift(NamedTuple):
    """At these times on one clock, another is ahead by these offsets."""

    times: NDArray[np.float64]
    offsets: NDArray[np.float64]

    @classmethod
    def between(cls, moments: Iterable[tuple[float, float]]) -> _Shift:
        times, other_times = np.array(sorted(moments), float).T.copy()
        return cls(times, other_times - times)

    def apply(self, time: Interval) -> Interval:
        start, end = np.round(time + np.interp(time, self.times, self.offsets), 6).tolist()
        if end <= start:  # where a device lost audio, a transcript's times can run backwards
            end = start + time[1] - time[0]
        return start, end


class TranscriptClocks:
    """Offsets are interpolated between the transcript's starts and ends. An array that it has no times for
    is taken to run on the transcriber's clock.

    >>> clocks = TranscriptClocks([Segment("ann", 10, 20, array_times={"U01": (11, 23)})])
    >>> clocks.to_array("U01", (0, 15)), clocks.from_array("U01", (1, 17))
    ((1.0, 17.0), (0.0, 15.0))
    """

    def __init__(self, transcript: Iterable[Segment]) -> None:
        moments: dict[str, list[tuple[float, float]]] = defaultdict(list)
        for segment in transcript:
            for array, time in (segment.array_times or {}).items():
                moments[array] += zip(segment.time, time, strict=True)
        self._to = {array: _Shift.between(pairs) for array, pairs in moments.items()}
        self._from = {array: _Shift.between((b, a) for a, b in pairs) for array, pairs in moments.items()}

    def to_array(self, array: str, time: Interval) -> Interval:
        return self._to[array].apply(time) if array in self._to else time

    def from_array(self, array: str, time: Interval) -> Interval:
        return self._from[array].apply(time) if array in self._from else time

    def on_transcript(self, segment: Segment) -> Segment:
        """Move a segment that was found on the arrays to the transcriber's clock."""
        times = segment.array_times or {}
        for array in sorted(times, key=lambda array: array != segment.reference_array):
            if array in self._from:
                start, end = self.from_array(array, times[array])
                return replace(segment, start=start, end=end)
        return segment
