"""From hypotheses to scored systems, with the LM weight and penalty chosen on dev."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.core.utterances import Hypotheses, Utterance, Weights
from steps_py.scoring.normalisers import Norm
from steps_py.scoring.significance import Difference, interval, paired_test
from steps_py.scoring.wer import Counts, Scored, count, score, total

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class System:
    """One front end under one model, on one set."""

    set: str
    frontend: str
    model: str
    cpu_seconds: float | None = None
    """What the front end took to enhance `audio_seconds`."""
    audio_seconds: float = 0
    norm: Norm = "kaldi"
    # `score_systems` fills in the rest.
    weights: Weights | None = None
    utterances: Sequence[Scored] = ()
    """In the order of their ids."""
    audio: Mapping[str, Utterance] = field(default_factory=dict)
    """What the recogniser heard, by segment id. A segment past the end of its recording has none."""

    @cached_property
    def total(self) -> Counts:
        return total(self.utterances)

    @cached_property
    def interval(self) -> tuple[float, float]:
        return interval(self._errors, self._words)

    @property
    def cost(self) -> float | None:
        """The front end's CPU seconds for each second of audio."""
        return None if self.cpu_seconds is None else self.cpu_seconds / self.audio_seconds

    def against(self, baseline: "System | None") -> Difference | None:
        """The paired test, where the baseline is another system on the very same utterances."""
        if baseline is None or (baseline.model, baseline.frontend) == (self.model, self.frontend):
            return None
        if [u.reference.id for u in self.utterances] != [u.reference.id for u in baseline.utterances]:
            return None
        return paired_test(self._errors, baseline._errors, self._words)

    def only(self, wanted: Callable[[Segment], bool]) -> "System":
        return replace(self, utterances=[u for u in self.utterances if wanted(u.reference)])

    @cached_property
    def _errors(self) -> list[int]:
        return [u.counts.errors for u in self.utterances]

    @cached_property
    def _words(self) -> list[int]:
        return [u.counts.words for u in self.utterances]


class Decoded(NamedTuple):
    system: System
    reference: Sequence[Segment]
    hypotheses: Hypotheses


def _best_weights(decoded: Decoded, grid: list[Weights]) -> Weights:
    """The fewest errors; of equals, the lowest weights. Most give the same words, which are aligned once."""
    said, errors = {segment.id: segment.words for segment in decoded.reference}, np.zeros(len(grid), int)
    choices = zip(*(decoded.hypotheses.words[weights] for weights in grid), strict=True)
    for segment, texts in zip(decoded.hypotheses.transcript(grid[0]), choices, strict=True):
        if len(distinct := set(texts)) > 1:
            known = {text: count(said[segment.id], text, decoded.system.norm).errors for text in distinct}
            errors += [known[text] for text in texts]
    return grid[errors.argmin()]


def score_systems(decodes: Iterable[Decoded]) -> Iterator[System]:
    """Score each in turn. Dev must come first: other sets take its weights, and never choose their own."""
    tuned: dict[tuple[str, str], Weights] = {}
    for decoded in decodes:
        system, reference, hypotheses = decoded
        name = f"{system.set}, {system.frontend}, {system.model}"
        grid = sorted(filter(None, hypotheses.words))
        if grid and system.set == "dev":
            tuned[system.frontend, system.model] = _best_weights(decoded, grid)
        weights = tuned.get((system.frontend, system.model))
        if grid and not weights:
            weights = grid[len(grid) // 2]
            log.warning("%s: no dev set to tune on, so LM weight %g and penalty %g are used", name, *weights)
        transcript = hypotheses.transcript(weights)
        scored = score(sorted(reference, key=lambda segment: segment.id), transcript, name, system.norm)
        if not total(scored).words:
            raise UserError(f"the {system.set} set has no words to score")
        audio = {segment.id: u for segment, u in zip(transcript, hypotheses.utterances, strict=True)}
        yield replace(system, weights=weights, utterances=scored, audio=audio)
