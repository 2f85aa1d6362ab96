"""What the outputs of all kinds of step share: each is a `Source` that knows the jobs that it needs."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steps_py.core.audio import Samples, Source, Span
from steps_py.core.errors import UserError
from steps_py.frontend.chain import Link
from steps_py.frontend.step import Analysis, Context


@dataclass(frozen=True)
class Job:
    """One call of a step, whose result goes into one file of the cache."""

    path: Path
    compute: Callable[[Context], Samples | Analysis]
    reads: Sequence[tuple[Source, Span]]
    samples: int = 0
    """How many it gives, over all channels. An analysis gives none."""


@dataclass(frozen=True)
class StepOutput(ABC):
    """The output of a step on `source`. A span can be read once its jobs have run."""

    links: Sequence[Link]
    """The chain so far. The last is the step whose output this is."""
    source: Source
    cache: Path

    @property
    def link(self) -> Link:
        return self.links[-1]

    @property
    def rate(self) -> int:
        return self.source.rate

    @abstractmethod
    def jobs(self, span: Span) -> Iterator[Job]: ...

    def channel_name(self, channel: int) -> str:
        return f"the output of {self.link.name}"


def checked(name: str, samples: Samples, shape: tuple[int, ...]) -> Samples:
    """No faulty output enters the cache."""
    if samples.shape != shape:
        raise UserError(f"step {name} gave samples of shape {samples.shape}, not {shape}")
    if not np.isfinite(samples).all():
        raise UserError(f"step {name} gave NaN or infinite samples")
    return np.require(samples, np.float32, ["C", "W"])
