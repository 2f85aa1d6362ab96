"""Enhancing whole recordings that belong to no corpus."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from steps_py.audio import ArraySource, Recording, Samples, Source, Span
from steps_py.errors import UserError
from steps_py.files import write_text
from steps_py.frontend.blocks import Enhanced
from steps_py.frontend.chain import Chain
from steps_py.frontend.engine import Plan
from steps_py.frontend.export import export
from steps_py.frontend.step import AnalysingStep, Turn
from steps_py.jobs import Runner


@dataclass(frozen=True)
class Enhancer:
    chain: Chain
    runner: Runner = field(default_factory=Runner)
    device: str = "cpu"
    cache: Path | None = None
    """Without one, intermediate audio is kept only during the call."""
    subtype: str = "PCM_16"

    @contextmanager
    def _plan(self, near: Path | None) -> Iterator[Plan]:
        if self.cache:
            yield Plan(self.cache.absolute())
            return
        # Beside the output, since the system's temporary folder may be small, or held in memory.
        parent = near and next(folder for folder in near.absolute().parents if folder.is_dir())
        with TemporaryDirectory(prefix=".chime5-", dir=parent) as folder:
            yield Plan(Path(folder))

    @contextmanager
    def enhanced(self, name: str, source: Source, near: Path | None = None) -> Iterator[Source]:
        with self._plan(near) as plan:
            output = plan.stream(self.chain, name, source, [Span(0, source.length)], mono=False)
            plan.run(self.runner, self.device)
            yield output

    def separated(
        self, arrays: Mapping[str, Source], turns: Sequence[Turn], near: Path | None = None
    ) -> Iterator[tuple[str, Samples]]:
        """Each turn's id and signal, on the first array's clock."""
        with self._plan(near) as plan:
            groups = plan.separate(self.chain, arrays, next(iter(arrays)), turns, {turn.id for turn in turns})
            plan.run(self.runner, self.device)
            for turn in turns:
                yield turn.id, groups[turn.id].read(turn.id)

    def enhance_file(self, recording: Recording, output: Path, delays: Path | None = None) -> None:
        if delays and not any(isinstance(link.step, AnalysingStep) for link in self.chain.links):
            raise UserError(f"--delays: no step of {self.chain.name} estimates delays")
        mixes = any(link.step.beamformer for link in self.chain.links)
        if output.suffix.lower() == ".flac" and recording.channels > 8 and not mixes:
            raise UserError(f"{output}: FLAC holds 8 channels, not {recording.channels}; use .wav")
        with self.enhanced(str(recording.paths[0]), recording, output) as result:
            export(result, output, self.subtype)
            if delays:
                write_text(delays, "".join(line.rstrip("\n") + "\n" for line in _delay_lines(result)))

    def separate_files(self, arrays: Mapping[str, Source], turns: Sequence[Turn], folder: Path) -> None:
        """Write `<turn id>.wav` for each turn."""
        rate = next(iter(arrays.values())).rate
        for name, samples in self.separated(arrays, turns, folder):
            export(ArraySource(samples[None], rate), folder / f"{name}.wav", self.subtype)


def _delay_lines(source: Source) -> Iterator[str]:
    while isinstance(source, Enhanced):
        if isinstance(source.step, AnalysingStep):
            for index in range(source.analyses.count):
                yield from source.step.delay_lines(source.analysis(index))
            return
        source = source.source
