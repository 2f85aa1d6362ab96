"""Training mixes: which utterances a model trains on, and through which front end."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from steps_py.corpus.model import Party
from steps_py.corpus.select import Segment, array_segments, worn_segments
from steps_py.errors import UserError, unknown
from steps_py.files import digest
from steps_py.kaldi.datadir import write_data_dir
from steps_py.recipe.enhanced import EnhancedSet
from steps_py.recipe.experiment import Experiment
from steps_py.recipe.settings import Moment, Part
from steps_py.utterances import Utterance

log = logging.getLogger(__name__)


def _seconds(moment: Moment, duration: float) -> float:
    if isinstance(moment, str):
        return duration * float(moment.rstrip("%")) / 100
    return duration + moment if moment < 0 else moment


def _candidates(part: Part, parties: Sequence[Party]) -> Iterator[Segment]:
    present = {array for party in parties for array in party.arrays}
    if part.arrays and not present.intersection(part.arrays):
        raise unknown("array in a training mix:", part.arrays[0], present)
    for party in parties:
        if part.device == "worn":
            segments = worn_segments(party, test=False)
        else:
            segments = [
                s for array in part.arrays or sorted(party.arrays) for s in array_segments(party, array)
            ]
        for segment in segments:
            duration, start = (
                segment.audio.length / segment.audio.rate,
                segment.span.start / segment.audio.rate,
            )
            if _seconds(part.start, duration) <= start < _seconds(part.end, duration):
                yield segment


def draw(part: Part, parties: Sequence[Party], every_channel: bool, seed: int) -> list[tuple[Segment, int]]:
    """The part's segments, each with a channel."""
    segments = list(_candidates(part, parties))
    widths = [min(s.audio.channels, 2) if part.device == "worn" else s.audio.channels for s in segments]
    starts = np.cumsum([0, *(widths if every_channel else [1] * len(segments))])
    wanted = (
        round(part.ratio * sum(len(p.entries) for p in parties)) if part.ratio else part.count or starts[-1]
    )
    picks = np.sort(np.random.default_rng(seed).permutation(starts[-1])[:wanted])
    owners = np.searchsorted(starts, picks, side="right") - 1
    return [(segments[owner], int(pick - starts[owner])) for owner, pick in zip(owners, picks, strict=True)]


@dataclass(frozen=True)
class Mix:
    experiment: Experiment
    name: str

    @property
    def parts(self) -> list[Part]:
        return self.experiment.recipe.mixes[self.name]

    @property
    def key(self) -> str:
        chains = [self.experiment.catalogue.chain(part.frontend).key for part in self.parts]
        return digest(self.experiment.key("train"), self.parts, chains, self.experiment.recipe.kaldi.seed)

    @cached_property
    def drawn(self) -> list[tuple[Part, list[tuple[Segment, int]], EnhancedSet | None]]:
        run, drawn = self.experiment, []
        for n, part in enumerate(self.parts, 1):
            chain = run.catalogue.chain(part.frontend)
            picks = draw(part, run.training, not chain.links, run.recipe.kaldi.seed)
            folder = run.space.exp / "audio" / f"train_{self.name}.{n}"
            audio = EnhancedSet(folder, chain, run.training, [s for s, _ in picks]) if chain.links else None
            drawn.append((part, picks, audio))
        if not any(picks for _, picks, _ in drawn):
            raise UserError(f"mix {self.name} selects no utterance of this corpus")
        return drawn

    def make(self) -> list[Utterance]:
        """Enhance what the mix needs, and write its data dir."""
        found: dict[str, Utterance] = {}
        for n, (part, picks, audio) in enumerate(self.drawn, 1):
            if len(picks) < (part.count or 1):
                log.warning(
                    "mix %s, part %d: the corpus has only %d such utterances", self.name, n, len(picks)
                )
            if audio:
                audio.make(self.experiment)
            for segment, channel in picks:
                plain = segment.worn if part.device == "worn" else segment.channel
                utterance = self._renamed(audio.utterance(segment), n) if audio else plain(channel)
                found[utterance.id] = utterance
        utterances = list(found.values())
        if self.experiment.shard is None:
            write_data_dir(self.experiment.space.data / f"train_mix_{self.name}", utterances)
        return utterances

    def _renamed(self, utterance: Utterance, part: int) -> Utterance:
        """Two enhanced parts may hold the same stretch of the same array."""
        if sum(audio is not None for _, _, audio in self.drawn) == 1:
            return utterance
        name, recording = (
            text.replace(".ENH", f".ENH{part}") for text in (utterance.id, utterance.recording)
        )
        return replace(utterance, id=name, recording=recording)
