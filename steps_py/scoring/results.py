"""From hypotheses to scored systems, with the LM weight and penalty chosen on dev."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.core.utterances import Hypotheses, Utterance, Weights
from steps_py.scoring.attribution import Attributed, attribute_errors
from steps_py.scoring.clips import heard_clips
from steps_py.scoring.der import DiarisedSet
from steps_py.scoring.meeting import TCP_COLLAR, tcp_wer
from steps_py.scoring.normalisers import Norm
from steps_py.scoring.significance import Difference, interval, paired_test
from steps_py.scoring.wer import Counts, Scored, count, score, total

log = logging.getLogger(__name__)

WORN = "worn"
"""Stands in the place of a front end for the talkers' own close-talk microphones."""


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
    metric: Literal["WER", "tcpWER", "cpWER"] = "WER"
    """WER pairs segments by their ids. The others are for a hypothesis with segments of its own."""
    stretch_s: float | None = None
    """Intervals and tests resample stretches of this many seconds; without it, utterances."""
    diarisation: DiarisedSet | None = None
    """The errors of its segments, unless they are the reference's."""
    repeat: int = 0
    """Which of its model's trainings this is."""
    model_key: str = ""
    """Stands for the trained model, whatever it is called."""
    decode_key: str = ""
    """Stands for the model and for all that it heard."""
    # `score_systems` fills in the rest.
    repeats: Sequence[System] = ()
    """The same under the model's further trainings. Totals, intervals and tests are over them all."""
    seed_spread: float = 0
    """In points: how much a difference can owe to chance in training, where `repeats` do not show that."""
    weights: Weights | None = None
    utterances: Sequence[Scored] = ()
    """In the order of their ids."""
    transcript: Sequence[Segment] = ()
    """The hypothesis, under `weights`."""
    audio: Mapping[str, Utterance] = field(default_factory=dict)
    """What the recogniser heard, by segment id. A segment past the end of its recording has none."""
    cp: System | None = None
    """Beside tcpWER: the same hypothesis, scored by cpWER."""

    @property
    def trainings(self) -> list[System]:
        return [self, *self.repeats]

    @cached_property
    def total(self) -> Counts:
        """Summed over the trainings, so that its WER is their mean."""
        return total([u for training in self.trainings for u in training.utterances])

    @property
    def wer_by_seed(self) -> list[float | None]:
        return [total(training.utterances).wer for training in self.trainings]

    @cached_property
    def interval(self) -> tuple[float, float]:
        return interval(self.unit_errors, self.unit_words)

    @property
    def cost(self) -> float | None:
        """The front end's CPU seconds for each second of audio."""
        return None if self.cpu_seconds is None else self.cpu_seconds / self.audio_seconds

    def is_twin_of(self, other: System) -> bool:
        """Whether it is the other one, perhaps under another name: one model, and the very same audio."""
        is_same_audio = self.frontend == other.frontend or "" != self.decode_key == other.decode_key
        return (self.set, self.model) == (other.set, other.model) and is_same_audio

    def against(self, baseline: System | None) -> Difference | None:
        """The paired test, where the baseline is another system on the very same utterances."""
        if baseline is None or self.is_twin_of(baseline):
            return None
        if [u.reference.id for u in self.utterances] != [u.reference.id for u in baseline.utterances]:
            return None
        test = paired_test(
            self.unit_errors, baseline.unit_errors, self.unit_words, same_model=baseline.model == self.model
        )
        return test if self.repeats or baseline.repeats else replace(test, least=self.seed_spread)

    def only(self, wanted: Callable[[Segment], bool]) -> System:
        repeats = [repeat.only(wanted) for repeat in self.repeats]
        return replace(self, utterances=[u for u in self.utterances if wanted(u.reference)], repeats=repeats)

    @cached_property
    def units(self) -> list[Counts]:
        """What is resampled. An utterance belongs to the stretch in which it starts."""
        if self.stretch_s is None:
            return [u.counts for u in self.utterances]
        stretches: dict[tuple[str, float], Counts] = defaultdict(Counts)
        for reference, _, counts in self.utterances:
            stretches[reference.session, reference.start // self.stretch_s] += counts
        return [stretches[key] for key in sorted(stretches)]

    @cached_property
    def unit_errors(self) -> list[list[int]]:
        return [[unit.errors for unit in training.units] for training in self.trainings]

    @cached_property
    def unit_words(self) -> list[int]:
        return [unit.words for unit in self.units]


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


def _best_weights_by_tcp_wer(decoded: Decoded, grid: list[Weights]) -> Weights:
    system, reference, hypotheses = decoded
    distinct: dict[tuple[str, ...], Weights] = {}
    for weights in grid:
        distinct.setdefault(tuple(hypotheses.words[weights]), weights)

    def errors(weights: Weights) -> int:
        return tcp_wer(reference, hypotheses.transcript(weights), system.norm).errors

    return min(distinct.values(), key=errors)


def _by_utterance(decoded: Decoded, weights: Weights | None, name: str) -> System:
    system, reference, hypotheses = decoded
    transcript = hypotheses.transcript(weights)
    scored = score(sorted(reference, key=lambda segment: segment.id), transcript, name, system.norm)
    audio = {segment.id: u for segment, u in zip(transcript, hypotheses.utterances, strict=True)}
    return replace(system, weights=weights, utterances=scored, transcript=transcript, audio=audio)


def _by_session(decoded: Decoded, weights: Weights | None) -> System:
    system, reference, hypotheses = decoded
    transcript = hypotheses.transcript(weights)

    def attributed(collar: float | None) -> list[Attributed]:
        shares = attribute_errors(reference, transcript, system.norm, collar)
        return sorted(shares, key=lambda share: share.scored.reference.id)

    tcp, cp = attributed(TCP_COLLAR), attributed(None)
    audio = dict(heard_clips(tcp, transcript, hypotheses.utterances))
    scored = [share.scored for share in tcp]
    system = replace(system, weights=weights, utterances=scored, transcript=transcript, audio=audio)
    return replace(system, cp=replace(system, metric="cpWER", utterances=[share.scored for share in cp]))


def _score_each(decodes: Iterable[Decoded]) -> Iterator[System]:
    tuned: dict[tuple[str, str, int], Weights] = {}
    for decoded in decodes:
        system, _, hypotheses = decoded
        name = f"{system.set}, {system.frontend}, {system.model}"
        grid = sorted(filter(None, hypotheses.words))
        if grid and system.set == "dev":
            choose = _best_weights if system.metric == "WER" else _best_weights_by_tcp_wer
            tuned[system.frontend, system.model, system.repeat] = choose(decoded, grid)
        weights = tuned.get((system.frontend, system.model, system.repeat))
        if grid and not weights:
            weights = grid[len(grid) // 2]
            log.warning("%s: no dev set to tune on, so LM weight %g and penalty %g are used", name, *weights)
        if system.metric == "WER":
            scored = _by_utterance(decoded, weights, name)
        else:
            scored = _by_session(decoded, weights)
        if not scored.total.words:
            raise UserError(f"the {system.set} set has no words to score")
        yield scored


def _joined(trainings: Sequence[System], seed_spread: float) -> System:
    first, *repeats = trainings
    by_cp_wer = [training.cp for training in trainings if training.cp]
    cp = _joined(by_cp_wer, seed_spread) if by_cp_wer else None
    return replace(first, repeats=repeats, seed_spread=seed_spread, cp=cp)


def score_systems(decodes: Iterable[Decoded], seed_spread: float = 0) -> list[System]:
    """One for each row. Dev must come first: other sets take its weights, and never choose their own."""
    rows: dict[tuple[str, str, str], list[System]] = defaultdict(list)
    for system in _score_each(decodes):
        rows[system.set, system.frontend, system.model].append(system)
    return [_joined(trainings, seed_spread) for trainings in rows.values()]
