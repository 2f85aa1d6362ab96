"""A separator's output for one utterance, as a `Source` whose clock starts with that utterance."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Self

import numpy as np

from steps_py.core.audio import ArraySource, Samples, Source, Span
from steps_py.core.keys import digest
from steps_py.frontend.chain import Link
from steps_py.frontend.outputs import Job, StepOutput, checked
from steps_py.frontend.step import Analysis, Context, Group, Separator


@dataclass(frozen=True)
class Separated(StepOutput):
    """`source` is the array on whose clock the group's turns lie."""

    arrays: Mapping[str, Source]
    group: Group
    path: Path
    """Holds the signals of the whole group."""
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
        shared = partial(cls, links, arrays[group.array], cache, arrays, group, path)
        return {name: shared(n) for n, name in enumerate(group.targets)}

    @cached_property
    def _lengths(self) -> list[int]:
        spans = {turn.id: turn.spans for turn in self.group.turns}
        whole = Span(0, self.source.length)
        return [spans[name][self.group.array].clip(whole).size for name in self.group.targets]

    @property
    def length(self) -> int:
        return self._lengths[self.target]

    @property
    def key(self) -> str:
        return digest(self.path.parts[-2:], self.target)

    def jobs(self, span: Span) -> Iterator[Job]:
        reads = [(self.arrays[name], reach) for name, reach in self.group.reach.items()]
        yield Job(self.path, self._separate, reads, sum(self._lengths))

    def _separate(self, context: Context) -> Analysis:
        assert isinstance(self.link.step, Separator)
        signals = self.link.step.separate(self.arrays, self.group, context)
        targets = enumerate(zip(self.group.targets, self._lengths, strict=True))
        return {str(n): checked(self.link.name, signals[name], (length,)) for n, (name, length) in targets}

    def read(self, span: Span) -> Samples:
        with np.load(self.path) as stored:
            return ArraySource(stored[str(self.target)][None], self.rate).read(span)
