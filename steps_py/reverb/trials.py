"""Degrade each speaker's test utterance in every way, enhance it by every method, and measure."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from steps_py.audio import ArraySource, Samples, Span
from steps_py.files import digest, read_text, write_text
from steps_py.frontend.parts.factorising import Factorising
from steps_py.frontend.step import Context
from steps_py.reverb.material import NOISES, Noise, Speaker, reverberate
from steps_py.reverb.methods import LEARNING, METHODS, Method
from steps_py.scoring.cd import cepstral_distance
from steps_py.scoring.srmr import srmr
from steps_py.utterances import RATE

Scores = NDArray[np.float64]
"""(speaker, row, SNR, noise, measure, response). The rows are the degraded speech and then `METHODS`."""
MEASURES = ("CD", "SRMR")


def enhance(step: Factorising, samples: Samples) -> Samples:
    return step.process(ArraySource(samples[None], RATE), Span(0, len(samples)), {}, Context())[0]


@dataclass(frozen=True)
class Trials:
    folder: Path
    """For the responses, the bases, and each speaker's scores by each method."""
    responses: list[Samples]
    noises: dict[str, Noise]
    snrs: tuple[float, ...]

    def response_path(self, index: int) -> Path:
        return self.folder / f"rir{index + 1}.wav"

    def step(self, method: Method, speaker: Speaker, noise: str, response: int) -> Factorising:
        speech_bases = self._bases(method, "speech", speaker.name)
        return method.step(speech_bases, self._bases(method, "noise", noise), self.response_path(response))

    def learn(self, kind: str, name: str, signals: list[Samples]) -> None:
        """Learn the bases of one speaker or noise that are not there yet."""
        for method in METHODS:
            path = self._bases(method, kind, name)
            if path and not path.exists():
                LEARNING[method.tuning, kind].learn([ArraySource(x[None], RATE) for x in signals]).save(path)

    def is_measured(self, speaker: Speaker) -> bool:
        return all(self._scores_path(speaker, method).exists() for method in (None, *METHODS))

    def measure(self, speaker: Speaker) -> None:
        clean, others = speaker.utterances()
        self.learn("speech", speaker.name, others)
        for method in (None, *METHODS):
            path = self._scores_path(speaker, method)
            if path.exists():
                continue
            scores = np.empty((len(self.snrs), len(NOISES), len(MEASURES), len(self.responses)))
            for s, n, r in np.ndindex(len(self.snrs), len(NOISES), len(self.responses)):
                rng = np.random.default_rng([speaker.number, n, r])
                heard = self.noises[NOISES[n]].added_to(
                    reverberate(clean, self.responses[r]), self.snrs[s], rng
                )
                if method:
                    heard = enhance(self.step(method, speaker, NOISES[n], r), heard)
                scores[s, n, :, r] = cepstral_distance(clean, heard, RATE), srmr(heard, RATE)
            write_text(path, json.dumps(scores.tolist()))

    def scores(self, speakers: list[Speaker]) -> Scores:
        paths = [[self._scores_path(speaker, method) for method in (None, *METHODS)] for speaker in speakers]
        return np.array([[json.loads(read_text(path)) for path in row] for row in paths])

    def _bases(self, method: Method, kind: str, name: str) -> Path | None:
        learning = LEARNING.get((method.tuning, kind))
        if learning is None or (kind == "noise" and not method.denoises):
            return None
        return self.folder / kind / name / f"{learning.rank}-{digest(learning)}.npz"

    def _scores_path(self, speaker: Speaker, method: Method | None) -> Path:
        key = method and digest(
            method.kind.__name__, method.kind.version, self.step(method, speaker, NOISES[0], 0)
        )
        return self.folder / "speech" / speaker.name / f"{digest(key, self.snrs)}.json"
