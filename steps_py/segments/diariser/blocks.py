"""All that the diariser finds in one block. Blocks overlap by half, and each is a job of its own."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from steps_py.core.audio import Source, Span
from steps_py.frontend.step import Context
from steps_py.segments.diariser.grid import CELL, Floats
from steps_py.segments.diariser.local_talkers import LocalTalker, find_local_talkers
from steps_py.segments.diariser.microphones import read_groups
from steps_py.segments.diariser.models import Models
from steps_py.segments.diariser.separation import separate
from steps_py.segments.diariser.voices import voice_sums


@dataclass(frozen=True)
class Block:
    cells: Span
    array: str
    is_main: bool
    """Every other block is a main one. These cover the recording once, and their talkers are separated and
    described. The blocks between them only bridge their edges, and give a second opinion on the times."""


@dataclass(frozen=True)
class Findings:
    block: Block
    channels: tuple[int, ...]
    notes: set[str]
    talkers: list[LocalTalker]
    at_once: int = 0
    """So many people surely talk at once, although some of them may be too weak to lead any cells."""
    voices: Floats | None = None
    """(talkers, values) from `voice_sums`, in a main block with talkers."""
    places: Floats | None = None
    """From `place_covariances`, in a main block with talkers and several channels."""


def block_spans(cells: int, size: int) -> list[Span]:
    """An odd number of evenly spread blocks, so that the first and the last are main ones."""
    if cells <= size * 5 // 4:
        return [Span(0, cells)]
    main_blocks = max(2, round(cells / size))
    edges = np.linspace(0, cells, 2 * main_blocks + 1).round().astype(int).tolist()
    return [Span(start, stop) for start, stop in zip(edges, edges[2:], strict=False)]


def examine(models: Models, arrays: Mapping[str, Source], block: Block) -> Findings:
    context = Context()
    span = Span(block.cells.start * CELL, block.cells.stop * CELL)
    channels, groups = read_groups(arrays[block.array], span, context)
    talkers, at_once = find_local_talkers(models, groups)
    if not (block.is_main and talkers):
        return Findings(block, channels, context.notes, talkers, at_once)
    speech, purities, places = separate(groups[0], talkers)
    voices = np.stack([voice_sums(models.voice_filters, *own) for own in zip(speech, purities, strict=True)])
    return Findings(block, channels, context.notes, talkers, at_once, voices, places)
