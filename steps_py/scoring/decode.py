"""Decoding a test set with a pretrained recogniser: in parallel, stored, and resumable."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from steps_py.files import build, digest, fingerprint, write_text
from steps_py.jobs import Runner
from steps_py.scoring.pretrained import Recogniser, require_extra
from steps_py.utterances import Utterance, utterances_key

VERSION = 1
JOB_SECONDS = 60
"""Of audio. Jobs, and so batches, depend on the utterances alone: `nj` cannot change a word."""


@lru_cache(maxsize=1)
def _recogniser(model: str, device: str, language: str) -> Recogniser:
    require_extra(model)
    import torch

    torch.set_num_threads(1)  # jobs are the parallelism, and a process with OpenMP threads cannot fork
    return Recogniser(model, device, language)


def _decode_job(job: tuple[str, str, str, list[Utterance], Path]) -> None:
    model, device, language, utterances, path = job
    texts = _recogniser(model, device, language).transcribe([utterance.read() for utterance in utterances])
    write_text(path, json.dumps({u.id: text for u, text in zip(utterances, texts, strict=True)}))


def _groups(utterances: Sequence[Utterance]) -> list[list[Utterance]]:
    groups: list[list[Utterance]] = []
    seconds = float("inf")
    for utterance in sorted(utterances, key=lambda u: (u.start - u.end, u.id)):
        if seconds >= JOB_SECONDS:
            groups.append([])
            seconds = 0
        groups[-1].append(utterance)
        seconds += max(utterance.end - utterance.start, 1)
    return groups


def recogniser_key(model: str, language: str) -> str:
    """English is left unsaid, as it is in the keys of hypotheses that were stored without a language."""
    return model if language == "en" else f"{model} in {language}"


def decode(
    model: str,
    utterances: Sequence[Utterance],
    folder: Path,
    runner: Runner,
    device: str = "cpu",
    language: str = "en",
) -> dict[str, str]:
    """Each utterance's words, by id. A finished `folder` is read back without loading the model."""
    jobs = [
        (model, device, language, group, folder / f"hyp.{n}.json")
        for n, group in enumerate(_groups(utterances), 1)
    ]

    def make() -> None:
        missing = [job for job in jobs if not job[-1].exists()]
        if missing and runner.is_local:
            _recogniser(model, device, language)  # loaded once: workers and later front ends share it
        one_gpu = runner.is_local and device != "cpu"
        (Runner(1) if one_gpu else runner).map(_decode_job, missing, f"decode {folder.name}", folder / "log")

    weights = [fingerprint(path) for path in sorted(Path(model).glob("*")) if path.is_file()]
    build(
        folder,
        digest(VERSION, recogniser_key(model, language), weights, device, utterances_key(utterances)),
        make,
        resume=True,
    )
    texts = {id: text for *_, path in jobs for id, text in json.loads(path.read_text()).items()}
    return {utterance.id: texts[utterance.id] for utterance in utterances}
