"""Plans the parties of a corpus and has the missing ones made."""

import json
from dataclasses import dataclass
from pathlib import Path

from steps_py import files
from steps_py.corpus.chime import MARKER, MARKER_FORMAT
from steps_py.corpus.simulate.librispeech import Phrase, choose_speakers
from steps_py.corpus.simulate.settings import SimulationSettings
from steps_py.errors import UserError
from steps_py.jobs import Runner

VERSION = 1
"""Raise it when the same settings begin to give other audio."""
TALKERS = 4
ORDER = ("dev", "eval", "train")
"""Test sets come first, so that they stay the same whatever the training set."""


@dataclass(frozen=True)
class PartyPlan:
    settings: SimulationSettings
    root: Path
    set: str
    index: int
    """Within its set."""
    number: int
    """Within the corpus, from 0."""
    phrases: list[list[Phrase]]
    """What each talker can say; empty when flite speaks."""

    @property
    def name(self) -> str:
        return f"S{self.number + 1:02d}"

    @property
    def talkers(self) -> list[str]:
        return [f"P{self.number * TALKERS + n + 1:02d}" for n in range(TALKERS)]

    @property
    def transcript(self) -> Path:
        """Written last, so a party that has it is finished."""
        return self.root / "transcriptions" / self.set / f"{self.name}.json"


def _plans(settings: SimulationSettings, folder: Path) -> list[PartyPlan]:
    parties = [(name, index) for name in ORDER for index in range(getattr(settings, name).parties)]
    count = TALKERS * len(parties)
    speakers = choose_speakers(settings.speech, count, settings.seed) if settings.speech else []
    return [
        PartyPlan(settings, folder, name, index, n, speakers[n * TALKERS : (n + 1) * TALKERS])
        for n, (name, index) in enumerate(parties)
    ]


def simulate(settings: SimulationSettings, folder: Path, runner: Runner) -> bool:
    """Fill `folder` with the corpus, unless it holds it already. Return whether anything was made."""
    plans = _plans(settings, folder)
    inputs = [path for path in (*settings.turns, settings.steady_noise, settings.clatter) if path]
    inputs += [phrase.path for plan in plans for phrases in plan.phrases for phrase in phrases]
    for path in inputs:
        if not path.is_file():
            raise UserError(f"{path}: no such file")
    texts = [plan.phrases for plan in plans]
    key = files.digest(VERSION, settings, texts, [files.fingerprint(path) for path in inputs])

    def make() -> None:
        from steps_py.corpus.simulate.party import write_party

        if not settings.speech:
            from steps_py.tools import require

            require("flite")  # installed here, once, before the workers ask for it
        marker = {"format": MARKER_FORMAT, "description": settings.describe()}
        marker["settings"] = settings.model_dump(mode="json")
        files.write_text(folder / MARKER, json.dumps(marker, indent=2) + "\n")
        missing = [plan for plan in plans if not plan.transcript.exists()]
        runner.map(write_party, missing, "simulating parties", folder / "log")

    return files.build(folder, key, make, resume=True)
