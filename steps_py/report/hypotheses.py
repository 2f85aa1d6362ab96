"""exp/hypotheses: what each system heard, beside the reference, for other scorers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from steps_py.core.artefacts import FolderArtefact
from steps_py.core.files import frontend_label, model_label, write_text
from steps_py.core.keys import digest
from steps_py.core.segment import Segment
from steps_py.scoring.alternatives import default_reading
from steps_py.scoring.normalisers import scored_words
from steps_py.scoring.results import System
from steps_py.segments import writers


def _formats(name: str, segments: Iterable[Segment]) -> dict[str, str]:
    in_time = sorted(segments, key=lambda s: (s.session, s.time))
    by_channel = sorted(in_time, key=lambda s: (s.session, s.speaker))  # the order that sclite needs
    return {
        f"{name}.txt": writers.to_kaldi_text(in_time),
        f"{name}.json": writers.to_seglst(in_time),
        f"{name}.stm": writers.to_stm(by_channel, channel_per_speaker=True),
        f"{name}.ctm": writers.to_ctm(by_channel),
    }


def _reference(system: System) -> list[Segment]:
    said = (utterance.reference for utterance in system.utterances if utterance.reference.speaker)
    return [replace(s, words=" ".join(default_reading(s.words, system.norm).words)) for s in said]


def _hypothesis(system: System) -> list[Segment]:
    heard = system.transcript
    if system.metric == "WER":  # an utterance past the end of its recording is listed too, without words
        heard = [replace(utterance.reference, words=utterance.hypothesis) for utterance in system.utterances]
    return [replace(s, words=" ".join(scored_words(s.words, system.norm))) for s in heard]


def hypothesis_files(systems: Sequence[System]) -> dict[str, str]:
    """The text of each file, by its relative path. Words are normalised, so other scorers count as we do."""
    files: dict[str, str] = {}
    for set_name, system in {system.set: system for system in systems}.items():
        files |= _formats(f"{set_name}/ref", _reference(system))
    for training in (training for system in systems for training in system.trainings):
        model = model_label(training.model) + f".seed{training.repeat}" * bool(training.repeat)
        files |= _formats(
            f"{training.set}/{model}/{frontend_label(training.frontend)}", _hypothesis(training)
        )
    return files


def write_hypotheses(files: dict[str, str], folder: Path) -> None:
    """An earlier run's are replaced. If the user has added to them, they are set aside instead."""

    def write() -> None:
        for name, text in files.items():
            write_text(folder / name, text)

    FolderArtefact(folder, write, digest(files), keep=False).build()
