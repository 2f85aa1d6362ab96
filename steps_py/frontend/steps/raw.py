from typing import ClassVar

from steps_py.core.audio import Samples, Source, Span
from steps_py.frontend.step import Analysis, BlockStep, Context


class Raw(BlockStep):
    """No enhancement: the recogniser hears the first channel."""

    per_channel: ClassVar[bool] = True

    def process(self, source: Source, span: Span, analysis: Analysis, context: Context) -> Samples:
        return source.read(span)
