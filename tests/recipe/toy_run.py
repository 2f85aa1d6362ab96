"""Whole runs in this process, on a corpus and with a recogniser whose errors can be worked out by hand.

Each utterance is a tone of amplitude 0.5. The recogniser hears one of its five words for each 0.1 of that.
"""

import json
from pathlib import Path

import numpy as np
import soundfile

from tests.recipe.stages import chime5

RATE = 16000
WORDS = ["Could", "you", "pass", "the", "salt?"]
TURNS = [(("ann", "bob")[n % 2], 2 * n + 0.5, 2 * n + 1.5) for n in range(12)]
SECONDS = 25
PLUGIN = """
from steps_py.frontend.step import BlockStep

class Gain(BlockStep):
    "Multiplies."
    by: float = 1

    def process(self, source, span, analysis, context):
        with open("calls.txt", "a") as calls:
            print(type(self).__name__, self.by, file=calls)
        return self.by * source.read(span)

class Trim(Gain):
    "Multiplies again."
"""
CONFIG = """
corpus: corpus
asr: hf:meter
plugins: {gain: "gain.py:Gain", trim: "gain.py:Trim"}
scoring: {baseline: raw, examples: 1}
"""


class Meter:
    def transcribe(self, utterances):
        return [" ".join(WORDS[: round(10 * float(np.quantile(abs(x), 0.99)))]) for x in utterances]


def tone(seconds, amplitude=0.5, rate=RATE):
    return amplitude * np.sin(2 * np.pi * 310 * np.arange(round(seconds * rate)) / rate)


def write_corpus(folder, session="talk"):
    folder.mkdir(parents=True)
    soundfile.write(folder / f"{session}.wav", np.stack([tone(SECONDS)] * 2, axis=1), RATE)
    lines = (f"{session} 1 {who} {start} {end} {' '.join(WORDS)}\n" for who, start, end in TURNS)
    (folder / f"{session}.stm").write_text("".join(lines))


def run(*options, stages=("corpus", "prepare", "enhance", "decode", "score")):
    """In the current folder. Returns what the last stage printed."""
    Path("exp").mkdir(exist_ok=True)
    typed = [f"--typed={option}" for option in options]
    return [chime5("stage", name, "--config=toy.yaml", "--nj=1", *options, *typed) for name in stages][-1]


def wers():
    return {row["frontend"]: row["wer"] for row in json.loads(Path("exp/results.json").read_text())}
