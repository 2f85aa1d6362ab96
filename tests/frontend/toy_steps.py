"""Steps loaded as plugins by the engine's tests."""

import errno
import os
from pathlib import Path
from typing import ClassVar

import numpy as np

from steps_py.core.audio import Span
from steps_py.frontend.step import AnalysingStep, BlockStep
from steps_py.frontend.steps.gss import Gss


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


class Network(_Short):
    """Gives three channels from any number, with a model that notes each time that it is loaded."""

    log: str

    def load(self, device):
        with Path(self.log).open("a") as file:
            print(os.getpid(), file=file)
        return np.array([[1], [2], [3]])

    def output_channels(self, channels):
        return 3

    def process(self, source, span, analysis, context):
        return context.model * source.read(span).mean(axis=0)


class FirstTalker(Gss):
    """Its masks give every bin to the first speaker."""

    def masks(self, Y, activity, channels, context):
        masks = np.zeros((len(Y), *activity.shape), np.float32)
        masks[:, 0] = 1
        return masks
