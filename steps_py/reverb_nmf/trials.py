"""Degrade each speaker's test utterance in every way, enhance it by every method, and measure."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from steps_py.core.artefacts import Artefact
from steps_py.core.audio import ArraySource, Samples, Span
from steps_py.core.files import read_text, write_text
from steps_py.core.keys import digest
from steps_py.core.utterances import RATE
from steps_py.frontend.chain import Chain, Link
from steps_py.frontend.engine import Engine, Request
from steps_py.frontend.steps.nmf_family.bases import Learning
from steps_py.frontend.steps.nmf_family.factorising import Factorising
from steps_py.reverb_nmf.material import NOISES, Noise, Speaker, reverberate
from steps_py.reverb_nmf.methods import LEARNING, METHODS, SETTINGS, Method
from steps_py.scoring.cd import cepstral_distance
from steps_py.scoring.srmr import srmr

Scores = NDArray[np.float64]
"""(speaker, row, SNR, noise, measure, response). The rows are the degraded speech and then `METHODS`."""
MEASURES = ("CD", "SRMR")


def enhance(step: Factorising, samples: Samples) -> Samples:
    name = type(step).__name__.lower()
    chain, source = Chain(name, (Link.of(name, step),)), ArraySource(samples[None], RATE)
    with Engine(warns=False).run(chain, [Request({name: source})]) as result:
        return result.outputs[0][name].read(Span(0, len(samples)))[0]


@dataclass(frozen=True)
class Trials:
    folder: Path
    """For the responses, the bases, and each speaker's scores."""
    responses: list[Samples]
    noises: dict[str, Noise]
    snrs: tuple[float, ...]

    def response_path(self, index: int) -> Path:
        return self.folder / f"rir{index + 1}.wav"

    def step(self, method: Method, speaker: Speaker, noise: str, response: int) -> Factorising:
        speech_bases = self._bases(method, "speech", speaker.name)
        return method.step(speech_bases, self._bases(method, "noise", noise), self.response_path(response))

    def learn(self, kind: str, name: str, signals: list[Samples]) -> None:
        """Learn the bases of one speaker or noise, unless that is done."""

        def save(learning: Learning, path: Path) -> None:
            learning.learn([ArraySource(x[None], RATE) for x in signals]).save(path)

        for method in METHODS:
            if path := self._bases(method, kind, name):
                Artefact(path, partial(save, LEARNING[method.tuning, kind], path)).build()

    def declare_scores(self, speaker: Speaker) -> Artefact:
        methods = [(m.kind.__name__, m.kind.version, m.oracle, m.kind(), SETTINGS[m.tuning]) for m in METHODS]
        key = digest(methods, list(LEARNING.values()), speaker.number, self.snrs)
        path = self.folder / "speech" / speaker.name / f"{key}.json"
        return Artefact(path, partial(self._measure, speaker, path))

    def scores(self, speakers: list[Speaker]) -> Scores:
        return np.array([json.loads(read_text(self.declare_scores(speaker).path)) for speaker in speakers])

    def _measure(self, speaker: Speaker, path: Path) -> None:
        clean, others = speaker.utterances()
        self.learn("speech", speaker.name, others)
        scores = np.empty((1 + len(METHODS), len(self.snrs), len(NOISES), len(MEASURES), len(self.responses)))
        for s, n, r in np.ndindex(len(self.snrs), len(NOISES), len(self.responses)):
            rng = np.random.default_rng([speaker.number, n, r])
            heard = self.noises[NOISES[n]].added_to(reverberate(clean, self.responses[r]), self.snrs[s], rng)
            rows = [heard, *(enhance(self.step(method, speaker, NOISES[n], r), heard) for method in METHODS)]
            scores[:, s, n, :, r] = [(cepstral_distance(clean, x, RATE), srmr(x, RATE)) for x in rows]
        write_text(path, json.dumps(scores.tolist()))

    def _bases(self, method: Method, kind: str, name: str) -> Path | None:
        learning = LEARNING.get((method.tuning, kind))
        if learning is None or (kind == "noise" and not method.denoises):
            return None
        return self.folder / kind / name / f"{learning.rank}-{digest(learning)}.npz"
