"""What the recipe asks of a recogniser, whether Kaldi trained it or it came pretrained."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from steps_py.core.artefacts import FolderArtefact
from steps_py.core.files import read_text
from steps_py.core.jobs import Runner
from steps_py.core.utterances import Hypotheses, Utterance, Weights

HYPOTHESES = "hypotheses.json"
"""By utterance id, a list with its words under each of the recogniser's `weights`."""


class Recogniser(Protocol):
    @property
    def key(self) -> str:
        """Stands for the model."""

    @property
    def weights(self) -> Sequence[Weights | None]:
        """The choices that can be tuned on dev. With nothing to tune, there is the one choice None."""

    def declare_decoding(
        self, utterances: Sequence[Utterance], folder: Path, runner: Runner
    ) -> FolderArtefact:
        """`folder/best`, which holds `HYPOTHESES`. The key follows the audio, not where it is."""

    def transcribe(self, utterances: Sequence[Utterance], folder: Path, runner: Runner) -> Hypotheses:
        """Decode, or load what was decoded. An utterance that is silent or too short gets no words."""
        decoding = self.declare_decoding(utterances, folder, runner)
        decoding.build()
        found = json.loads(read_text(decoding.path / HYPOTHESES))
        rows = [found.get(utterance.id, [""] * len(self.weights)) for utterance in utterances]
        words = {choice: [row[n] for row in rows] for n, choice in enumerate(self.weights)}
        return Hypotheses(utterances, words)
