"""A separator's output for one utterance, as a `Source` whose clock starts with that utterance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Self

import numpy as np

from steps_py.core.audio import ArraySource, Samples, Source, Span
from steps_py.core.keys import digest
from steps_py.frontend.chain import Link
from steps_py.frontend.outputs import Job, StepOutput, checked
from steps_py.frontend.step import Analysis, Context, Group, Separator


@lru_cache(maxsize=2)
def _stored_signals(path: Path) -> dict[str, Samples]:
    """A group's signals are read one after the other, and opening its file takes longer the more it holds."""
    with np.load(path) as stored:
        return dict(stored)


@dataclass(frozen=True)
class Separated(StepOutput):
    """`source` is the array on whose clock the group's turns lie."""

    arrays: Mapping[str, Source]
    group: Group
    path: Path
    """Holds the signals of the whole group."""
    lengths: Sequence[int]
    """The number of samples in each of those signals."""
    target: int
    """Which of the group's targets this is."""
    channels: int = 1

    @classmethod
    def of_group(
        cls, links: Sequence[Link], arrays: Mapping[str, Source], group: Group, cache: Path
    ) -> dict[str, Self]:
        """By turn id."""
        key = digest(links[-1].key, {name: arrays[name].key for name in group.reach})
        path = cache / "+".join(link.name for link in links) / key / f"{digest(group)}.npz"
        source, spans = arrays[group.array], {turn.id: turn.spans for turn in group.turns}
        lengths = [spans[name][group.array].clip(Span(0, source.length)).size for name in group.targets]
        shared = partial(cls, links, source, cache, arrays, group, path, lengths)
        return {name: shared(n) for n, name in enumerate(group.targets)}

    @property
    def length(self) -> int:
        return self.lengths[self.target]

    @property
    def key(self) -> str:
        return digest(self.path.parts[-2:], self.target)

    def jobs(self, span: Span) -> Iterator[Job]:
        reads = [(self.arrays[name], reach) for name, reach in self.group.reach.items()]
        yield Job(self.path, self._separate, reads, sum(self.lengths))

    def _separate(self, context: Context) -> Analysis:
        assert isinstance(self.link.step, Separator)
        signals = self.link.step.separate(self.arrays, self.group, context)
        targets = enumerate(zip(self.group.targets, self.lengths, strict=True))
        return {str(n): checked(self.link.name, signals[name], (length,)) for n, (name, length) in targets}

    def read(self, span: Span) -> Samples:
        return ArraySource(_stored_signals(self.path)[str(self.target)][None], self.rate).read(span)
