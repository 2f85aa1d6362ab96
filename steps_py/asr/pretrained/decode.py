"""Decoding with a pretrained recogniser, in parallel. A test set's decode is stored, and can be resumed."""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from steps_py.asr.pretrained.model import PretrainedModel, kind_of, require_extra
from steps_py.asr.pretrained.words import Word
from steps_py.asr.recogniser import HYPOTHESES, Recogniser
from steps_py.core.artefacts import Artefact, FolderArtefact
from steps_py.core.audio import Source, Span
from steps_py.core.files import read_text, write_text
from steps_py.core.jobs import Runner
from steps_py.core.keys import content, digest
from steps_py.core.utterances import RATE, Utterance, audio_key, resample

log = logging.getLogger(__name__)

VERSION = 1
JOB_SECONDS = 60
"""The audio in one job. Jobs and batches depend only on the utterances, so `nj` cannot change a word."""


@lru_cache(maxsize=1)
def _load(name: str, device: str, language: str, quantise: bool) -> PretrainedModel:
    require_extra(name)
    import torch

    torch.set_num_threads(1)  # jobs are the parallelism, and a process with OpenMP threads cannot fork
    return PretrainedModel(name, device, language, quantise)


def _groups(durations: Mapping[str, float]) -> list[list[str]]:
    """The ids of each job's utterances, longest first, so that a batch holds little padding."""
    groups: list[list[str]] = []
    seconds = float("inf")
    for name in sorted(durations, key=lambda name: (-durations[name], name)):
        if seconds >= JOB_SECONDS:
            groups.append([])
            seconds = 0
        groups[-1].append(name)
        seconds += max(durations[name], 1)
    return groups


@dataclass(frozen=True)
class PretrainedRecogniser(Recogniser):
    name: str
    """On the hub, or a local folder."""
    device: str = "cpu"
    language: str = "en"
    quantise: bool = True
    weights: tuple[None] = (None,)

    def _model(self) -> PretrainedModel:
        return _load(self.name, self.device, self.language, self.quantise)

    @property
    def _identity(self) -> dict[str, str] | str:
        """The content of a local model's files, or else the name."""
        return {path.name: content(path) for path in Path(self.name).glob("*") if path.is_file()} or self.name

    @property
    def key(self) -> str:
        return digest(self._identity)

    def load(self, runner: Runner) -> Runner:
        """Refuse a model that cannot be used, and return the runner for its jobs."""
        runner = runner.on(self.device)
        if runner.is_local and not runner.on_gpus:
            self._model()  # once: workers and later front ends then share it
        else:
            kind_of(self.name, self.language)
        return runner

    def timed_words(self, signals: Mapping[str, Source], runner: Runner) -> dict[str, list[Word]]:
        """The words in each signal's first channel, with times from its start. Nothing is stored."""
        ids = _groups({name: signal.length / signal.rate for name, signal in signals.items()})
        groups = [{name: signals[name] for name in group} for group in ids]
        found = self.load(runner).map(self._time_group, groups, "recognising")
        return {name: words for group in found for name, words in group.items()}

    def _time_group(self, signals: Mapping[str, Source]) -> dict[str, list[Word]]:
        audio = [resample(x.read(Span(0, x.length))[0], x.rate, RATE) for x in signals.values()]
        words = self._model().timed_words(audio)
        return dict(zip(signals, words, strict=True))

    def declare_decoding(
        self, utterances: Sequence[Utterance], folder: Path, runner: Runner
    ) -> FolderArtefact:
        hardware = "cpu, quantised" if self.quantise and self.device == "cpu" else self.device
        key = digest(VERSION, self._identity, self.language, hardware, audio_key(utterances))
        make = partial(self._decode, utterances, folder / "best", runner)
        return FolderArtefact(folder / "best", make, key, needs=[HYPOTHESES], share=True)

    def _decode(self, utterances: Sequence[Utterance], folder: Path, runner: Runner) -> None:
        log.info("Decoding %s with %s", folder.parent.name, self.name)
        runner, by_id = self.load(runner), {u.id: u for u in utterances}
        ids = _groups({u.id: u.end - u.start for u in utterances})
        groups = {folder / f"hyp.{n}.json": [by_id[name] for name in group] for n, group in enumerate(ids, 1)}
        jobs = [Artefact(path, partial(self._decode_group, group, path)) for path, group in groups.items()]
        runner.build(jobs, f"decode {folder.parent.name}", folder / "log")
        found = {name: [text] for path in groups for name, text in json.loads(read_text(path)).items()}
        write_text(folder / HYPOTHESES, json.dumps(found))

    def _decode_group(self, utterances: Sequence[Utterance], path: Path) -> None:
        texts = self._model().transcribe([u.read() for u in utterances])
        write_text(path, json.dumps({u.id: text for u, text in zip(utterances, texts, strict=True)}))
