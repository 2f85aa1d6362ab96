"""Recordings with each appearance's true speaker: whole, cut short, and joined into long ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Self

import numpy as np

from egs.diariser.recordings import CASTS, PARTS, Examined
from steps_py.core.audio import Span
from steps_py.segments.diariser.appearances import Appearance, find_appearances
from steps_py.segments.diariser.blocks import Block, Findings
from steps_py.segments.diariser.grid import CELL_SECONDS
from steps_py.segments.diariser.settings import MAX_SPEAKERS


@dataclass(frozen=True)
class Case:
    """What was found in a recording, and who each appearance truly is."""

    findings: Sequence[Findings]
    appearances: list[Appearance]
    speakers: np.ndarray

    @classmethod
    def of(cls, recording: Examined, blocks: int | None = None) -> Self:
        findings, names = recording.findings[:blocks], sorted({turn.speaker for turn in recording.truth})
        times = (np.arange(findings[-1].block.cells.stop) + 0.5) * CELL_SECONDS
        talking = np.zeros((len(names), len(times)))
        for turn in recording.truth:
            talking[names.index(turn.speaker), (times > turn.start) & (times < turn.end)] = 1
        appearances, speakers = find_appearances(findings), []
        for appearance in appearances:
            true = talking[:, slice(*findings[appearance.block].block.cells)]
            leads, talks = appearance.talker.leads, appearance.talker.talks**2
            where_leading = true / np.sqrt(np.maximum(true.sum(axis=0), 1)) @ leads / leads.sum()
            shared = true @ talks
            speakers.append((where_leading + shared / (true.sum(axis=1) + talks.sum() - shared)).argmax())
        return cls(findings, appearances, np.array(speakers))

    def with_only(self, count: int, rng: np.random.Generator) -> Self:
        """As if only so many of the speakers had been there."""
        kept = np.flatnonzero(np.isin(self.speakers, rng.permutation(np.unique(self.speakers))[:count]))
        findings = [replace(found, at_once=0) for found in self.findings]
        return type(self)(findings, [self.appearances[n] for n in kept], self.speakers[kept])


def joined(parts: Sequence[Examined]) -> Examined:
    """One after the other. No talker is found in the block that bridges two of them."""
    findings, truth, offset = [], [], 0
    for part in parts:
        if offset:
            findings.append(Findings(Block(Span(offset - 1, offset + 1), "array", False), (), set(), []))
        for found in part.findings:
            cells = Span(found.block.cells.start + offset, found.block.cells.stop + offset)
            findings.append(replace(found, block=replace(found.block, cells=cells)))
        seconds = offset * CELL_SECONDS
        truth += [replace(turn, start=turn.start + seconds, end=turn.end + seconds) for turn in part.truth]
        offset = findings[-1].block.cells.stop
    return Examined(findings, truth)


def long_parts(examined: Mapping[str, Examined]) -> dict[int, list[Examined]]:
    """The parts of each long party, by the number of its cast."""
    return {n: [examined[f"long{n}_{part}"] for part in range(PARTS)] for n in range(len(CASTS))}


def whole_cases(examined: Mapping[str, Examined]) -> list[Case]:
    """Each recording once."""
    singles = [recording for name, recording in examined.items() if not name.startswith("long")]
    recordings = [*singles, *map(joined, long_parts(examined).values())]
    return [case for case in (Case.of(r) for r in recordings if r.truth) if case.appearances]


def _gatherings(examined: Mapping[str, Examined], rng: np.random.Generator) -> Iterator[Case]:
    for name, recording in examined.items():
        if recording.truth:  # short recordings must work too: the first one and two main blocks
            lengths = (None,) if name.startswith("long") else (None, 1, 3)
            yield from (case for blocks in lengths if (case := Case.of(recording, blocks)).appearances)
    casts = long_parts(examined)
    for parts in casts.values():
        for count in (2, 4, PARTS, PARTS):
            yield Case.of(joined([parts[n] for n in rng.permutation(PARTS)[:count]]))
    # Some people leave and others come, so that never being heard together does not make two people one.
    for first, second in permutations(casts, 2):
        if len({*CASTS[first], *CASTS[second]}) <= MAX_SPEAKERS and rng.uniform() < 0.6:
            chosen = [
                (cast, n) for cast in (first, second) for n in rng.permutation(PARTS)[: rng.integers(1, 5)]
            ]
            yield Case.of(joined([casts[cast][n] for cast, n in chosen]))


def training_cases(examined: Mapping[str, Examined], rng: np.random.Generator) -> Iterator[Case]:
    """Few of the recordings have one or two talkers, who must not be taken for more."""
    for case in _gatherings(examined, rng):
        yield case
        yield case.with_only(rng.choice([1, 1, 2]), rng)
