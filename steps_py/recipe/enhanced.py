"""Segments of a corpus through one front end, as files that Kaldi can read."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import call
from pathlib import Path

import soundfile

from steps_py.audio import ArraySource, Span, to_samples
from steps_py.corpus.model import Party
from steps_py.corpus.select import Segment
from steps_py.files import build, digest, stamp, write_text
from steps_py.frontend.chain import Chain
from steps_py.frontend.engine import Plan
from steps_py.frontend.export import export, export_sparse, whole_seconds
from steps_py.frontend.separated import Separated
from steps_py.frontend.step import Turn
from steps_py.kaldi.datadir import is_kaldi_wav
from steps_py.recipe.experiment import Experiment
from steps_py.utterances import RATE, Utterance, resample

Unit = tuple[str, str]
"""A party and one of its arrays."""


def _turns(party: Party) -> list[Turn]:
    return [
        Turn(
            entry.id,
            entry.speaker,
            {
                name: Span(*(to_samples(seconds, audio.rate) for seconds in entry.array_times[name]))
                for name, audio in party.arrays.items()
                if name in entry.array_times
            },
        )
        for entry in party.entries
    ]


def _export_turns(group: Separated, paths: dict[str, Path]) -> None:
    for turn, path in paths.items():
        export(ArraySource(resample(group.read(turn), group.rate, RATE)[None], RATE), path)


def _is_plain(path: Path, length: int) -> bool:
    info = soundfile.info(path)
    return is_kaldi_wav(info) and info.channels == 1 and info.frames == length


@dataclass(frozen=True)
class EnhancedSet:
    folder: Path
    chain: Chain
    parties: Sequence[Party]
    segments: Sequence[Segment]
    """On arrays, and none of them empty."""

    @cached_property
    def units(self) -> dict[Unit, list[Segment]]:
        units = defaultdict(list)
        for segment in self.segments:
            units[segment.party, segment.device].append(segment)
        return dict(sorted(units.items()))

    @cached_property
    def _guides(self) -> dict[str, list[Turn]]:
        return {party.name: _turns(party) for party in self.parties}

    @cached_property
    def key(self) -> str:
        heard = [(segment.enhanced_id, segment.audio.key, segment.span) for segment in self.segments]
        guides = [(p.arrays, self._guides[p.name]) for p in self.parties] if self.chain.separates else None
        return digest(self.chain.key, heard, guides)

    @cached_property
    def _files(self) -> dict[Unit, Path]:
        """An unenhanced channel is used where it lies, if Kaldi can read it."""
        files = {}
        for unit, (first, *_) in self.units.items():
            own = first.audio.paths[0]
            usable = not self.chain.links and _is_plain(own, first.audio.length)
            files[unit] = own if usable else self.folder / f"{'_'.join(unit)}.wav"
        return files

    def utterance(self, segment: Segment) -> Utterance:
        if self.chain.separates:
            return segment.separated(self.folder / segment.party / f"{segment.enhanced_id}.wav")
        return segment.enhanced(self._files[segment.party, segment.device])

    @property
    def exported_bytes(self) -> int:
        if self.chain.separates:
            return sum(2 * RATE * s.span.size // s.audio.rate for s in self.segments)
        made = (segments for unit, segments in self.units.items() if self._files[unit].parent == self.folder)
        return sum(2 * RATE * span.size // s[0].audio.rate for s in made for span in _spans(s))

    def ask(self, plan: Plan, units: Iterable[Unit]) -> list[Callable[[], None]]:
        """Add these units to `plan`. Return the jobs that write their files once it has run."""
        exports: list[Callable[[], None]] = []
        parties = {party.name: party for party in self.parties}
        for unit in units:
            party, array, segments = parties[unit[0]], unit[1], self.units[unit]
            if self.chain.separates:
                paths = {segment.entry.id: Path(self.utterance(segment).path) for segment in segments}
                members: dict[Path, dict[str, Path]] = defaultdict(dict)
                groups = plan.separate(self.chain, party.arrays, array, self._guides[party.name], paths)
                for turn, path in paths.items():
                    members[groups[turn].path][turn] = path
                exports += [partial(_export_turns, groups[next(iter(m))], m) for m in members.values()]
            elif self._files[unit].parent == self.folder:
                audio, spans = party.arrays[array], _spans(segments)
                output = plan.stream(self.chain, str(audio.paths[0]), audio, spans, mono=True)
                exports.append(partial(export_sparse, output, spans, self._files[unit], RATE))
        return exports

    def make(self, experiment: Experiment) -> None:
        """Enhance and export. A shard only fills the cache, from which a later plain run exports."""
        plan, logs = Plan(experiment.space.cache), experiment.space.exp / "log" / self.folder.name

        def enhance(units: Iterable[Unit]) -> tuple[list[Callable[[], None]], float]:
            if self.chain.links:
                print(f"enhancing {self.folder.name}", flush=True)
            return self.ask(plan, units), plan.run(experiment.runner, experiment.recipe.device, logs)

        def enhance_and_export() -> None:
            exports, cpu_seconds = enhance(self.units)
            experiment.runner.local.map(call, exports, "writing audio", logs / "export")
            write_text(self.folder / "cost.json", json.dumps({"cpu_seconds": cpu_seconds}))

        if experiment.shard is None:
            build(self.folder, self.key, enhance_and_export)
        elif stamp(self.folder) != self.key:
            # Shares are taken from all arrays, so that chains with a common prefix meet in one shard.
            everything = sorted((party.name, array) for party in self.parties for array in party.arrays)
            enhance(unit for unit in everything[experiment.shard] if unit in self.units)

    @property
    def cpu_seconds(self) -> float:
        return json.loads((self.folder / "cost.json").read_text())["cpu_seconds"]


def _spans(segments: Sequence[Segment]) -> list[Span]:
    return whole_seconds((segment.span for segment in segments), segments[0].audio)
