"""Steps loaded as plugins by the engine's tests."""

import errno
from pathlib import Path
from typing import ClassVar

import numpy as np

from steps_py.audio import Span
from steps_py.frontend.step import AnalysingStep, BlockStep


class _Short(BlockStep):
    block_s: float = 1

    def block_seconds(self):
        return self.block_s


class Echo(_Short):
    """Adds the input, `lag` samples late."""

    per_channel: ClassVar[bool] = True
    lag: int = 300

    def reach(self, span, source):
        return span.widen(self.lag, 0)

    def process(self, source, span, analysis, context):
        return source.read(span) + source.read(Span(span.start - self.lag, span.stop - self.lag))


class Level(_Short, AnalysingStep):
    """Scales each 4 s to a peak."""

    peak: float = 1

    def analysis_seconds(self):
        return 4

    def analyse(self, source, span, context):
        return {"peak": np.abs(source.read(span)).max()}

    def process(self, source, span, analysis, context):
        return source.read(span) * self.peak / analysis["peak"]


class Blockwise(_Short):
    """Another level in each block."""

    def process(self, source, span, analysis, context):
        context.notes.add("ignored its input")
        return source.read(span) / 1000 + round(span.start / source.rate)


class Faulty(_Short):
    """Fails on its third block while `trigger` exists; gives NaN if asked to."""

    trigger: Path | None = None
    nan: bool = False

    def process(self, source, span, analysis, context):
        if self.trigger and self.trigger.exists() and round(span.start / source.rate) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        return source.read(span) * (np.nan if self.nan else 1)
