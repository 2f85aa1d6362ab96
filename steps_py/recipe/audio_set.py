"""Cuts of a corpus after one front end, as files that Kaldi can read."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from steps_py.core.artefacts import FolderArtefact
from steps_py.core.audio import Source, Span
from steps_py.core.utterances import RATE, Utterance
from steps_py.corpus.cuts import Cut
from steps_py.frontend.export import export_sparse
from steps_py.recipe.experiment import Experiment
from steps_py.recipe.target import Target


def export_signals(signals: dict[Path, Source], spans: Sequence[Span] | None) -> None:
    for path, signal in signals.items():
        export_sparse(signal, spans or [Span(0, signal.length)], path, RATE)


@dataclass(frozen=True)
class AudioSet(ABC):
    """`exp/audio/NAME`: a file for each utterance, or one for each array."""

    run: Experiment
    stage: str
    name: str
    set_name: str
    picks: Callable[[], list[tuple[Cut, int]]]
    """Gives the cuts, which are on arrays. A front end takes all their channels, whichever is picked."""
    inputs: Sequence[Target]
    """What `picks` needs."""

    @property
    @abstractmethod
    def is_by_utterance(self) -> bool: ...

    @abstractmethod
    def _declare(self) -> FolderArtefact: ...

    @cached_property
    def target(self) -> Target:
        return Target(self.stage, self.run.space.exp / "audio" / self.name, self._declare, self.inputs)

    @property
    def logs(self) -> Path:
        return self.run.space.exp / "log" / self.name

    @cached_property
    def cuts(self) -> list[Cut]:
        return [cut for cut, _ in self.picks() if cut.span.size]

    def _file(self, cut: Cut) -> str | None:
        """Relative to the folder. None where the corpus's own file serves."""
        session = cut.segment.session
        return f"{session}/{cut.enhanced_id}.wav" if self.is_by_utterance else f"{session}_{cut.device}.wav"

    @cached_property
    def files(self) -> set[str]:
        return set(filter(None, map(self._file, self.cuts)))

    def utterances(self) -> list[Utterance]:
        """One for each of `cuts`."""
        folder, to_utterance = self.target.folder, Cut.separated if self.is_by_utterance else Cut.enhanced
        paths = (folder / name if (name := self._file(cut)) else cut.audio.paths[0] for cut in self.cuts)
        return list(map(to_utterance, self.cuts, paths, strict=True))
