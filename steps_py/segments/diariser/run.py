"""The diariser's steps, in their order."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from steps_py.core.audio import Source, Span
from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.core.utterances import RATE
from steps_py.segments.alignment import align
from steps_py.segments.diariser.appearances import find_appearances
from steps_py.segments.diariser.blocks import Block, Findings, block_spans, examine
from steps_py.segments.diariser.evidence import Evidence
from steps_py.segments.diariser.grid import BLOCK_CELLS, CELL, CELL_SECONDS
from steps_py.segments.diariser.microphones import clarity, clearest_arrays
from steps_py.segments.diariser.models import Models
from steps_py.segments.diariser.segmentation import WINDOW_CELLS
from steps_py.segments.diariser.settings import DiarisationSettings
from steps_py.segments.diariser.speakers import Linker, name_appearances
from steps_py.segments.diariser.turns import find_turns, speaker_activity

log = logging.getLogger(__name__)

LEAST_CELLS = 8
"""A shorter recording is padded with silence."""


def plan_blocks(arrays: Mapping[str, Source], runner: Runner) -> list[Block]:
    """`arrays` share one clock. A bridging block is heard on the array of the main block before it."""
    names, first = list(arrays), next(iter(arrays.values()))
    cells = max(LEAST_CELLS, -(-first.length * RATE // (first.rate * CELL)))
    has_array = any(source.channels > 1 for source in arrays.values())
    spans = block_spans(cells, BLOCK_CELLS if has_array else WINDOW_CELLS)
    chosen = [0] * len(spans)
    if len(arrays) > 1:
        main_spans = [Span(span.start * CELL, span.stop * CELL) for span in spans[::2]]
        chosen = clearest_arrays(runner.local.map(partial(clarity, arrays), main_spans, "choosing arrays"))
    return [Block(span, names[chosen[n // 2]], n % 2 == 0) for n, span in enumerate(spans)]


def examine_blocks(arrays: Mapping[str, Source], models: Models, runner: Runner) -> list[Findings]:
    # A block takes a second or two, which is too little for a place in a cluster's queue.
    findings = runner.local.map(partial(examine, models, arrays), plan_blocks(arrays, runner), "diarising")
    for note in sorted({note for found in findings for note in found.notes}):
        log.warning("%s", note)
    return findings


def link(findings: Sequence[Findings], linker: Linker, speakers: int | None, seconds: float) -> list[Segment]:
    """The segments of a recording of this length, from what was found in its blocks."""
    if not (appearances := find_appearances(findings)):
        return []
    names = name_appearances(Evidence.of(findings, appearances, linker.space), linker.judge, speakers)
    activity = speaker_activity(findings, appearances, names)
    turns = sorted(
        (turn, speaker) for speaker, row in enumerate(activity) for turn in find_turns(row, seconds)
    )
    in_order = list(dict.fromkeys(speaker for _, speaker in turns))
    if speakers and 0 < len(in_order) < speakers:
        log.warning("only %d of the %d speakers could be told apart", len(in_order), speakers)
    return [Segment(f"speaker{in_order.index(speaker) + 1}", *turn) for turn, speaker in turns]


def _on_clearest_array(segment: Segment, findings: Sequence[Findings]) -> Segment:
    middle = (segment.start + segment.end) / 2 / CELL_SECONDS
    blocks = sorted((found.block for found in findings[::2]), key=lambda b: abs(sum(b.cells) / 2 - middle))
    recording = list(segment.array_times or ())
    return replace(
        segment, reference_array=next((b.array for b in blocks if b.array in recording), recording[0])
    )


def find_segments(
    arrays: Mapping[str, Source], settings: DiarisationSettings, runner: Runner
) -> list[Segment]:
    models = Models.find(settings)
    alignment, first = align(arrays, runner), next(iter(arrays.values()))
    findings = examine_blocks(alignment.on_first_clock(arrays), models, runner)
    segments = link(findings, Linker.load(models.linker), settings.speakers, first.length / first.rate)
    if len(arrays) == 1:
        return segments
    return [_on_clearest_array(segment, findings) for segment in alignment.with_array_times(segments)]
