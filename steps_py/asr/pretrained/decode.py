"""Decoding a test set with a pretrained recogniser: in parallel, stored, and resumable."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

from steps_py.asr.pretrained.model import PretrainedModel, require_extra
from steps_py.asr.recogniser import HYPOTHESES, Recogniser
from steps_py.core.artefacts import Artefact, FolderArtefact
from steps_py.core.files import read_text, write_text
from steps_py.core.jobs import Runner
from steps_py.core.keys import content, digest
from steps_py.core.utterances import Utterance, audio_key

log = logging.getLogger(__name__)

VERSION = 1
JOB_SECONDS = 60
"""The audio in one job. Jobs and batches depend only on the utterances, so `nj` cannot change a word."""


@lru_cache(maxsize=1)
def _load(name: str, device: str, language: str) -> PretrainedModel:
    require_extra(name)
    import torch

    torch.set_num_threads(1)  # jobs are the parallelism, and a process with OpenMP threads cannot fork
    return PretrainedModel(name, device, language)


def _groups(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    """The utterances of each job, longest first, so that a batch holds little padding."""
    groups: list[list[Utterance]] = []
    seconds = float("inf")
    for utterance in sorted(utterances, key=lambda u: (u.start - u.end, u.id)):
        if seconds >= JOB_SECONDS:
            groups.append([])
            seconds = 0
        groups[-1].append(utterance)
        seconds += max(utterance.end - utterance.start, 1)
    return groups


@dataclass(frozen=True)
class PretrainedRecogniser(Recogniser):
    name: str
    """On the hub, or a local folder."""
    device: str = "cpu"
    language: str = "en"
    weights: tuple[None] = (None,)

    def declare_decoding(
        self, utterances: Sequence[Utterance], folder: Path, runner: Runner
    ) -> FolderArtefact:
        files = {path.name: content(path) for path in Path(self.name).glob("*") if path.is_file()}
        key = digest(VERSION, files or self.name, self.language, self.device, audio_key(utterances))
        make = partial(self._decode, utterances, folder / "best", runner)
        return FolderArtefact(folder / "best", make, key, needs=[HYPOTHESES], share=True)

    def _decode(self, utterances: Sequence[Utterance], folder: Path, runner: Runner) -> None:
        log.info("Decoding %s with %s", folder.parent.name, self.name)
        runner = runner.on(self.device)
        groups = {folder / f"hyp.{n}.json": group for n, group in enumerate(_groups(utterances), 1)}
        if runner.is_local and not runner.on_gpus:
            _load(self.name, self.device, self.language)  # once: workers and later front ends then share it
        jobs = [Artefact(path, partial(self._decode_group, group, path)) for path, group in groups.items()]
        runner.build(jobs, f"decode {folder.parent.name}", folder / "log")
        found = {name: [text] for path in groups for name, text in json.loads(read_text(path)).items()}
        write_text(folder / HYPOTHESES, json.dumps(found))

    def _decode_group(self, utterances: Sequence[Utterance], path: Path) -> None:
        texts = _load(self.name, self.device, self.language).transcribe([u.read() for u in utterances])
        write_text(path, json.dumps({u.id: text for u, text in zip(utterances, texts, strict=True)}))
