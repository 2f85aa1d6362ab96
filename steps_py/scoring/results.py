"""From hypotheses to scored systems, with the LM weight and penalty chosen on dev."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from steps_py.errors import UserError
from steps_py.scoring.normalisers import Norm
from steps_py.scoring.significance import Difference, interval, paired_test
from steps_py.scoring.wer import Counts, check_ids, count, warn_missing
from steps_py.utterances import Utterance

log = logging.getLogger(__name__)

Point = tuple[float, float]
"""An LM weight and a word insertion penalty."""
Grid = Mapping[Point, Mapping[str, str]] | Mapping[None, Mapping[str, str]]


@dataclass(frozen=True)
class Reference:
    id: str
    """The same for every front end of a set, so that their errors can be paired."""
    text: str
    """As transcribed."""
    party: str
    room: str | None
    overlap: float
    """The share of its time in which someone else speaks."""
    utterance: Utterance | None
    """What the recogniser heard. None where the recording ends too soon: its words are deleted."""


@dataclass(frozen=True)
class Decoded:
    set: str
    frontend: str
    model: str
    references: Sequence[Reference]
    hypotheses: Grid
    """By `Utterance.id`, at each point. A recogniser with nothing to tune has the one key None."""
    cpu_seconds: float | None = None
    """What the front end took to enhance `audio_seconds`."""
    audio_seconds: float = 0
    norm: Norm = "kaldi"


class Scored(NamedTuple):
    reference: Reference
    hypothesis: str
    counts: Counts


@dataclass(frozen=True)
class System:
    """One front end under one model, scored on one set."""

    set: str
    frontend: str
    model: str
    utterances: list[Scored]
    """In the order of their ids."""
    point: Point | None
    cpu_seconds: float | None
    audio_seconds: float
    norm: Norm

    @cached_property
    def total(self) -> Counts:
        return sum((u.counts for u in self.utterances), Counts())

    @cached_property
    def interval(self) -> tuple[float, float]:
        return interval(self._errors, self._words)

    @property
    def cost(self) -> float | None:
        """The front end's CPU seconds for each second of audio."""
        return (
            None
            if self.cpu_seconds is None or not self.audio_seconds
            else self.cpu_seconds / self.audio_seconds
        )

    def against(self, baseline: "System | None") -> Difference | None:
        """The paired test, where the baseline is another system on the very same utterances."""
        if baseline is None or (baseline.model, baseline.frontend) == (self.model, self.frontend):
            return None
        if [u.reference.id for u in self.utterances] != [u.reference.id for u in baseline.utterances]:
            return None
        return paired_test(self._errors, baseline._errors, self._words)

    def only(self, wanted: Callable[[Reference], bool]) -> "System":
        return replace(self, utterances=[u for u in self.utterances if wanted(u.reference)])

    @cached_property
    def _errors(self) -> list[int]:
        return [u.counts.errors for u in self.utterances]

    @cached_property
    def _words(self) -> list[int]:
        return [u.counts.words for u in self.utterances]


def _best_point(heard: Mapping[str, Reference], grid: Mapping[Point, Mapping[str, str]], norm: Norm) -> Point:
    """The fewest errors; of equals, the lowest weights. Points often agree: each text is aligned once."""
    points = sorted(grid)
    columns = [[grid[point].get(id, "") for id in heard] for point in points]
    errors = np.zeros(len(points), int)
    for reference, texts in zip(heard.values(), zip(*columns, strict=True), strict=True):
        if len(distinct := set(texts)) > 1:
            known = {text: count(reference.text, text, norm).errors for text in distinct}
            errors += [known[text] for text in texts]
    return points[errors.argmin()]


def _score(decoded: Decoded, tuned: dict[tuple[str, str], Point]) -> System:
    name = f"{decoded.set}, {decoded.frontend}, {decoded.model}"
    heard = {r.utterance.id: r for r in decoded.references if r.utterance}
    grid = {point: texts for point, texts in decoded.hypotheses.items() if point}
    point = None
    if grid and decoded.set == "dev":
        point = tuned[decoded.frontend, decoded.model] = _best_point(heard, grid, decoded.norm)
    elif grid and (point := tuned.get((decoded.frontend, decoded.model))) is None:
        point = sorted(grid)[len(grid) // 2]
        log.warning(
            "%s: no dev set to tune on, so LM weight %g and penalty %g, the middle of the grid", name, *point
        )
    texts = dict(decoded.hypotheses.items())[point]
    warn_missing(check_ids(heard, texts, name), len(heard), name)
    utterances = []
    for reference in sorted(decoded.references, key=lambda r: r.id):
        text = texts.get(reference.utterance.id, "") if reference.utterance else ""
        utterances.append(Scored(reference, text, count(reference.text, text, decoded.norm)))
    system = System(
        decoded.set,
        decoded.frontend,
        decoded.model,
        utterances,
        point,
        decoded.cpu_seconds,
        decoded.audio_seconds,
        decoded.norm,
    )
    if not system.total.words:
        raise UserError(f"the {decoded.set} set has no words to score")
    return system


def score_systems(decodes: Iterable[Decoded]) -> list[System]:
    """Score each in turn. Dev must come first: other sets take its weights, and never choose their own."""
    tuned: dict[tuple[str, str], Point] = {}
    return [_score(decoded, tuned) for decoded in decodes]
