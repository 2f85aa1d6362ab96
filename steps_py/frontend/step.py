"""The contract between a step and the engine that runs it.

A step is a frozen group of settings: its fields are its parameters, with their defaults and help.
It never opens a file of audio or touches the cache. It reads the spans that it declares from a
`Source`, and its result depends on nothing else, so blocks can be made in any order by any worker.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from numpy.typing import NDArray

from steps_py.core.audio import Samples, Source, Span
from steps_py.core.config import Settings

Analysis = dict[str, NDArray[Any]]


@dataclass
class Context:
    """What the engine gives a step besides audio. None of it may change the samples beyond rounding."""

    device: str = "cpu"
    """For `dsp.backend.to_device`."""
    threads: int = 1
    """Cores that would otherwise be idle during this call."""
    notes: set[str] = field(default_factory=set)
    """Add a sentence here on taking a fallback: the engine logs each once."""
    model: Any = None
    """What the step's `load` returned in this worker."""


class Step(Settings):
    """The first line of a subclass's docstring describes it in `chime5 steps`."""

    version: ClassVar[int] = 1
    """Part of the cache key: raise it when the same settings begin to give other samples."""
    beamformer: ClassVar[bool] = False
    """Takes two or more channels and gives one."""
    per_channel: ClassVar[bool] = False
    """Each output channel depends on its own input channel alone, so unused channels are skipped."""
    uses_device: ClassVar[bool] = True
    """False if it ignores `context.device`, so that it keeps every core when other steps use a GPU."""

    def load(self, device: str) -> Any:
        """Load a model. A worker calls this once, and passes the result to each job as `context.model`."""

    def side_inputs(self) -> Sequence[Path]:
        """Files that the step reads, whose content joins the cache key."""
        return ()

    def check(self, source: Source) -> None:
        """Raise `UserError` if the step cannot work on audio of this rate or shape. Read no samples."""


class BlockStep(Step):
    """Maps each block of the recording's clock to the same block, enhanced.

    A last block of under half the length is joined to the one before it. Neighbours overlap by a few
    milliseconds, over which the engine cross-fades them.
    """

    def block_seconds(self) -> float:
        return 30.0

    def output_channels(self, channels: int) -> int:
        """How many channels `process` gives for an input of this many."""
        return 1 if self.beamformer else channels

    def reach(self, span: Span, source: Source) -> Span:
        """All that `process` may read to make `span`."""
        return span

    @abstractmethod
    def process(self, source: Source, span: Span, analysis: Analysis, context: Context) -> Samples:
        """(output channels, span.size). `analysis` is empty unless this is an `AnalysingStep`."""


class AnalysingStep(BlockStep):
    """Makes a pass over a long stretch of its input first, and hands the small result to each block."""

    def analysis_seconds(self) -> float:
        """The stretch that one analysis covers, rounded to whole blocks; 0 for the whole recording."""
        return 0.0

    @abstractmethod
    def analyse(self, source: Source, span: Span, context: Context) -> Analysis:
        """Read no more than `reach(span)`, a piece at a time. `span` covers those of all its blocks."""

    def delay_lines(self, analysis: Analysis) -> list[str]:
        """This stretch's part of a BeamformIt `.del` file, for a step that estimates delays."""
        return []


@dataclass(frozen=True)
class Turn:
    """A segment as a separator sees it: who speaks, and during which samples of each array."""

    id: str
    speaker: str
    spans: Mapping[str, Span]
    """On the clock of each array that has times for it. A span may pass the end of the recording."""


@dataclass(frozen=True)
class Group:
    """Utterances that are separated together. It is their cache key, so it holds all that they depend on."""

    array: str
    """The array on whose clock the outputs lie."""
    targets: tuple[str, ...]
    """The ids of the turns to give signals for."""
    turns: tuple[Turn, ...]
    """The targets, and every other turn that guides them."""
    reach: Mapping[str, Span]
    """All that `separate` may read, from each array that it uses."""


class Separator(Step):
    """Needs who speaks when, may read several arrays, and gives a signal for each utterance.

    Steps that follow it in a chain get each of those signals as a mono recording of its own.
    """

    beamformer: ClassVar[bool] = True

    @abstractmethod
    def plan(self, arrays: Mapping[str, Source], array: str, turns: Sequence[Turn]) -> list[Group]:
        """Put each turn that has samples on `array` into the targets of one group. Read no samples."""

    @abstractmethod
    def separate(self, arrays: Mapping[str, Source], group: Group, context: Context) -> dict[str, Samples]:
        """For each target, the samples (N,) of its span on `group.array`, cut at the recording's end."""
