"""A separator's output for one group of utterances."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from steps_py.audio import Samples, Source, Span
from steps_py.files import digest
from steps_py.frontend import cache
from steps_py.frontend.blocks import checked
from steps_py.frontend.chain import Chain
from steps_py.frontend.step import Analysis, Context, Group, Separator


@dataclass(frozen=True)
class Separated:
    chain: Chain
    arrays: Mapping[str, Source]
    """After the chain's other steps."""
    group: Group
    root: Path

    @property
    def rate(self) -> int:
        return self.arrays[self.group.array].rate

    @cached_property
    def path(self) -> Path:
        used = {name: self.arrays[name].key for name in self.group.reach}
        key = digest(self.chain.links[-1].key, used)
        folder = cache.entry(self.root, [link.name for link in self.chain.links], key)
        return folder / f"{digest(self.group)}.npz"

    def make(self, context: Context) -> Analysis:
        link, array = self.chain.links[-1], self.group.array
        assert isinstance(link.step, Separator)
        signals = link.step.separate(self.arrays, self.group, context)
        turns, whole = {turn.id: turn for turn in self.group.turns}, Span(0, self.arrays[array].length)
        return {
            str(n): checked(link.name, signals[target], (turns[target].spans[array].clip(whole).size,))
            for n, target in enumerate(self.group.targets)
        }

    def read(self, target: str) -> Samples:
        """One utterance, (N,)."""
        with np.load(self.path) as stored:
            return stored[str(self.group.targets.index(target))]
