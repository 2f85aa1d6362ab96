"""One test set through one front end."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from steps_py.corpus.select import Segment, reference_segments, worn_segments
from steps_py.files import digest, stamp
from steps_py.kaldi.datadir import write_data_dir
from steps_py.recipe.enhanced import EnhancedSet
from steps_py.recipe.experiment import WORN, Experiment
from steps_py.utterances import Utterance


@dataclass(frozen=True)
class TestSet:
    experiment: Experiment
    set: str
    frontend: str
    counts: Counter[str] = field(default_factory=Counter)
    """What `segments` trimmed."""

    @property
    def name(self) -> str:
        return f"{self.set}_{self.frontend}"

    @property
    def folder(self) -> Path:
        return self.experiment.space.data / self.name

    @cached_property
    def segments(self) -> list[Segment]:
        """Every entry, the empty ones past the end of the audio too."""
        parties = self.experiment.corpus.sets[self.set]
        if self.frontend == WORN:
            return [s for party in parties for s in worn_segments(party, self.counts, test=True)]
        return [s for party in parties for s in reference_segments(party, self.counts)]

    @cached_property
    def audio(self) -> EnhancedSet | None:
        if self.frontend == WORN:
            return None
        chain, parties = self.experiment.catalogue.chain(self.frontend), self.experiment.corpus.sets[self.set]
        folder = self.experiment.space.exp / "audio" / self.name
        return EnhancedSet(folder, chain, parties, [s for s in self.segments if s.span.size])

    @property
    def key(self) -> str:
        chain = None if self.frontend == WORN else self.experiment.catalogue.chain(self.frontend).key
        return digest(
            self.experiment.key(self.set), chain, stamp(self.experiment.space.exp / "audio" / self.name)
        )

    def utterance(self, segment: Segment) -> Utterance | None:
        if not segment.span.size:
            return None
        return self.audio.utterance(segment) if self.audio else segment.worn()

    @property
    def utterances(self) -> list[Utterance]:
        return [utterance for segment in self.segments if (utterance := self.utterance(segment))]

    def make(self) -> None:
        if self.experiment.space.finished(self.folder, self.key):
            return
        if self.audio:
            self.audio.make(self.experiment)
        if self.experiment.shard is None:
            write_data_dir(self.folder, self.utterances)
            self.experiment.space.finish(self.folder, self.key)

    def require(self) -> None:
        self.experiment.space.require(self.folder, self.key, 1 if self.frontend == WORN else 2)
