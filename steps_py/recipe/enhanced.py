"""Cuts of a corpus through one chain."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from operator import call
from pathlib import Path

import soundfile

from steps_py.asr.kaldi.datadir import is_kaldi_wav
from steps_py.core.artefacts import Facts, FolderArtefact
from steps_py.core.audio import Recording, Span
from steps_py.core.keys import digest
from steps_py.corpus.cuts import Cut
from steps_py.frontend.cache import discard
from steps_py.frontend.chain import Chain
from steps_py.frontend.engine import Engine, Plan, Request, Result
from steps_py.frontend.export import whole_seconds
from steps_py.frontend.stretches import stretches_around
from steps_py.recipe.audio_set import AudioSet, export_signals
from steps_py.segments.guide import to_guide

ArrayName = tuple[str, str]
"""A session and one of its arrays."""


def _kaldi_can_read(audio: Recording) -> bool:
    """Whether the file of its first channel holds that alone, for the whole length, in Kaldi's format."""
    info = soundfile.info(audio.paths[0])
    return is_kaldi_wav(info) and info.channels == 1 and info.frames == audio.length


@dataclass(frozen=True)
class EnhancedSet(AudioSet):
    chain: Chain

    @property
    def is_by_utterance(self) -> bool:
        return self.chain.separates

    @cached_property
    def _by_array(self) -> dict[ArrayName, list[Cut]]:
        groups = defaultdict(list)
        for cut in self.cuts:
            groups[cut.segment.session, cut.device].append(cut)
        return dict(sorted(groups.items()))

    @cached_property
    def requests(self) -> dict[ArrayName, Request]:
        """For the arrays that have to be written. An unenhanced channel is used where it is, if it can be."""
        sessions, requests = {session.name: session for session in self.run.sessions(self.set_name)}, {}
        guide_of = cache(lambda name: to_guide(sessions[name].segments, sessions[name].arrays))
        for (name, array), cuts in self._by_array.items():
            own = {array: cuts[0].audio}
            if self.chain.separates:
                wanted = [cut.segment.id for cut in cuts]
                requests[name, array] = Request(own | sessions[name].arrays, guide_of(name), wanted)
            elif self.chain.links or not _kaldi_can_read(own[array]):
                spans = whole_seconds((cut.span for cut in cuts), own[array])
                stretches = self._stretches(spans, own[array])
                requests[name, array] = Request(own, spans=spans, mono=True, stretches=stretches)
        return requests

    def _stretches(self, spans: list[Span], audio: Recording) -> list[Span] | None:
        """None where the chain takes the recording as one."""
        if not self.chain.late_analysis or self.run.recipe.whole_recordings:
            return None
        stretches = stretches_around(spans, audio)
        return None if stretches == [Span(0, audio.length)] else stretches

    def _file(self, cut: Cut) -> str | None:
        return super()._file(cut) if (cut.segment.session, cut.device) in self.requests else None

    def _declare(self) -> FolderArtefact:
        heard = [(cut.enhanced_id, cut.span) for cut in self.cuts]
        arrays = [{name: audio.key for name, audio in r.arrays.items()} for r in self.requests.values()]
        guides = {session: request.turns for (session, _), request in self.requests.items()}
        stretches = [request.stretches for request in self.requests.values() if request.stretches]
        key = digest(self.chain.key, heard, arrays, guides, *stretches)
        return FolderArtefact(self.target.path, self._make, key, needs=self.files)

    def _enhance(self, requests: Iterable[Request]) -> Result:
        if self.chain.links:
            print(f"enhancing {self.name}", flush=True)
        run, logs = self.run, self.logs
        with Engine(run.runner, run.recipe.device, run.space.cache, logs).run(self.chain, requests) as result:
            return result  # it stays readable, since the cache is not a temporary one

    def _make(self) -> Facts:
        result, exports = self._enhance(self.requests.values()), []
        for (array, request), outputs in zip(self.requests.items(), result.outputs, strict=True):
            signals = {}
            for cut in self._by_array[array]:
                output = outputs[cut.segment.id if self.chain.separates else cut.device]
                signals[self.target.path / str(self._file(cut))] = output
            exports.append(partial(export_signals, signals, request.spans))
        self.run.runner.local.map(call, exports, "writing audio", self.logs)
        return {"cpu_seconds": result.cpu_seconds}

    def cached_files(self) -> set[Path]:
        """All that its audio is made from."""
        plan = Plan(self.run.space.cache)
        for request in self.requests.values():
            plan.add(self.chain, request)
        return {job.path for job in plan.jobs}

    def enhance_shard(self, shard: slice) -> None:
        """Only fill the cache, from which a later plain run writes the files."""
        # Shares are taken from all arrays, so that chains with a common prefix meet in one shard.
        arrays = sorted((s.name, array) for s in self.run.corpus.sets[self.set_name] for array in s.arrays)
        self._enhance(self.requests[array] for array in arrays[shard] if array in self.requests)


def make_and_free_cache(sets: Sequence[EnhancedSet], stage: str) -> None:
    """Make the sets in turn. A file that they read from the cache is removed once no later one needs it."""
    for needed in (needed for audio in sets for needed in audio.inputs):
        needed.provide(stage)
    sets = [audio for audio in sets if not audio.target.is_reusable]
    files = [audio.cached_files() for audio in sets]
    for n, audio in enumerate(sets):
        audio.target.provide(stage)
        discard(files[n].difference(*files[n + 1 :]))
