"""A block step's output as a `Source`: which blocks there are, how one is made, and how they join."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path

import numpy as np

from steps_py.core.audio import Samples, Source, Span, to_samples
from steps_py.core.keys import digest
from steps_py.frontend.offsets import RemovesOffset
from steps_py.frontend.outputs import Job, StepOutput, checked
from steps_py.frontend.step import AnalysingStep, Analysis, BlockStep, Context

FADE_SECONDS = 0.016
"""Neighbouring blocks each pass their common edge by this much."""


@dataclass(frozen=True)
class Tiling:
    """Tiles of `size` over `length`. A remainder of under half a tile joins the last one."""

    length: int
    size: int

    @property
    def count(self) -> int:
        return max(1, (self.length + self.size // 2) // self.size)

    def index(self, position: int) -> int:
        return min(position // self.size, self.count - 1)

    def tile(self, index: int) -> Span:
        return Span(index * self.size, self.length if index == self.count - 1 else (index + 1) * self.size)


@lru_cache(maxsize=1)
def _load_analysis(path: Path) -> Analysis:
    """An analysis grows with the recording, so it is not loaded again for each block."""
    with np.load(path) as stored:
        return dict(stored)


@dataclass(frozen=True)
class Enhanced(StepOutput):
    """The output of a block step."""

    @property
    def step(self) -> BlockStep:
        assert isinstance(self.link.step, BlockStep)
        return self.link.step

    @property
    def channels(self) -> int:
        return self.step.output_channels(self.source.channels)

    @property
    def length(self) -> int:
        return self.source.length

    @cached_property
    def key(self) -> str:
        return digest(self.source.key, self.link.key, FADE_SECONDS)

    @cached_property
    def _fade(self) -> int:
        return to_samples(FADE_SECONDS, self.rate)

    @cached_property
    def _blocks(self) -> Tiling:
        return Tiling(self.length, max(4 * self._fade, to_samples(self.step.block_seconds(), self.rate), 1))

    @cached_property
    def analyses(self) -> Tiling:
        """The blocks that each analysis covers."""
        seconds = self.step.analysis_seconds() if isinstance(self.step, AnalysingStep) else 0
        blocks = max(1, round(seconds / self.step.block_seconds())) if seconds else self._blocks.count
        return Tiling(self._blocks.count, blocks)

    def blocks_for(self, span: Span) -> range:
        inside = span.clip(Span(0, self.length))
        if inside.size == 0:
            return range(0)
        start, stop = inside.widen(self._fade, self._fade).clip(Span(0, self.length))
        return range(self._blocks.index(start), self._blocks.index(stop - 1) + 1)

    def block_span(self, block: int) -> Span:
        return self._blocks.tile(block).widen(self._fade, self._fade).clip(Span(0, self.length))

    def analysis_span(self, index: int) -> Span:
        blocks = self.analyses.tile(index)
        return Span(self.block_span(blocks.start).start, self.block_span(blocks.stop - 1).stop)

    @cached_property
    def folder(self) -> Path:
        return self.cache / "+".join(link.name for link in self.links) / self.key

    def jobs(self, span: Span) -> Iterator[Job]:
        def reads(made: Span) -> list[tuple[Source, Span]]:
            return [(self.source, self.step.reach(made, self.source))]

        for block in self.blocks_for(span):
            made, index = self.block_span(block), self.analyses.index(block)
            process = partial(self.make_block, block)
            yield Job(self.folder / f"{block}.npy", process, reads(made), self.channels * made.size)
            if isinstance(self.step, AnalysingStep):
                analyse = partial(self.make_analysis, index)
                yield Job(self.folder / f"analysis-{index}.npz", analyse, reads(self.analysis_span(index)))

    def analysis(self, index: int) -> Analysis:
        analyses = isinstance(self.step, AnalysingStep)
        return _load_analysis(self.folder / f"analysis-{index}.npz") if analyses else {}

    def make_analysis(self, index: int, context: Context) -> Analysis:
        assert isinstance(self.step, AnalysingStep)
        span = self.analysis_span(index)
        return self.step.analyse(self._input(span), span, context)

    def _input(self, span: Span) -> Source:
        return self.step.centred(self.source, span) if isinstance(self.step, RemovesOffset) else self.source

    def make_block(self, block: int, context: Context) -> Samples:
        """The block with its edges faded, so that neighbours simply add."""
        span = self.block_span(block)
        analysis = self.analysis(self.analyses.index(block))
        samples = self.step.process(self._input(span), span, analysis, context)
        samples = checked(self.link.name, samples, (self.channels, span.size))
        ramp = (np.arange(2 * self._fade, dtype=np.float32) + 0.5) / max(1, 2 * self._fade)
        if block > 0:
            samples[:, : len(ramp)] *= ramp
        if block < self._blocks.count - 1:
            samples[:, span.size - len(ramp) :] *= 1 - ramp
        return samples

    def read(self, span: Span) -> Samples:
        out = np.zeros((self.channels, span.size), np.float32)
        for block in self.blocks_for(span):
            held = self.block_span(block)
            common = held.clip(span)
            samples = np.load(self.folder / f"{block}.npy", mmap_mode="r")
            out[:, common.within(span)] += samples[:, common.within(held)]
        return out

    def channel_name(self, channel: int) -> str:
        keeps_channels = self.channels == self.source.channels
        return self.source.channel_name(channel) if keeps_channels else super().channel_name(channel)
