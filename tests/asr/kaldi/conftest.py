"""A few minutes of flite's speech, and tiny models that real Kaldi trains on it."""

import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import soundfile

from steps_py.asr.kaldi.decode import KaldiRecogniser
from steps_py.asr.kaldi.gmm import declare_gmm
from steps_py.asr.kaldi.lang import declare_lang
from steps_py.asr.kaldi.model import FINAL, open_model
from steps_py.asr.kaldi.phases import Training
from steps_py.asr.kaldi.settings import KaldiSettings
from steps_py.asr.kaldi.tdnn import declare_tdnn
from steps_py.core.config import parse
from steps_py.core.jobs import Runner
from steps_py.core.tools import require
from steps_py.core.utterances import RATE, Utterance
from steps_py.scoring.wer import Counts, count

WORDS = ("pass", "salt", "water", "chicken", "bread", "please", "oven", "fork", "more", "zorblax")
TINY = {
    "lang": {"vocabulary": "training", "word_positions": False},
    "gmm": {"leaves": [100, 100, 100], "gaussians": [200, 200, 200, 200], "iterations": [8, 3, 3, 3]},
    "tdnn": {
        "layers": [[0], [-1, 0, 1], [-3, 0, 3]],
        "dim": 64,
        "bottleneck": 32,
        "leaves": 80,
        "phone_lm_states": 0,
        "lattice_beam": 4,
        "speeds": [0.9, 1.1],
        "epochs": 2,
        "learning_rate": [0.004, 0.001],
        "jobs": [1, 2],
        "frames_per_job": 20000,
        "minibatch": 8,
        "ivector": {"dim": 4, "gaussians": 8, "iterations": 2, "share": 0.5},
    },
}


def speak(folder, name, count):
    """A recording for each of two voices, of `count` random strings of words."""
    require("flite")
    chooser, noise, utterances = random.Random(name), np.random.default_rng(0), []
    for voice in ("kal16", "awb"):
        path, pieces, start = folder / f"{name} {voice}.wav", [], 0
        for n in range(count):
            text = " ".join(chooser.choices(WORDS, k=5))
            subprocess.run(["flite", "-voice", voice, "-t", text, "-o", path], check=True)
            pieces.append(soundfile.read(path)[0])
            times = start / RATE, (start := start + len(pieces[-1])) / RATE
            utterances.append(Utterance(f"{voice}_{name}_{n:02d}", voice, text, voice, str(path), 0, *times))
        soundfile.write(path, np.concatenate(pieces) + noise.normal(0, 0.002, start), RATE)
    return utterances


@dataclass
class World:
    root: Path
    train: list[Utterance]
    dev: list[Utterance]
    settings: KaldiSettings

    def train_gmm(self, folder, nj=1, settings=None, start=None):
        lang, work = self.root / "lang", folder.parent / "features"
        aligner = start and open_model(start / FINAL)
        training = Training(self.train, lang, settings or self.settings, work, Runner(nj), aligner)
        declare_gmm(training, folder).build()
        return folder

    def aligned_by(self, gmm, nj=1):
        lang, work = self.root / "lang", self.root / "features"
        return Training(self.train, lang, self.settings, work, Runner(nj), open_model(gmm / FINAL))

    def train_tdnn(self, gmm, folder, nj=1, kind="tdnn"):
        declare_tdnn(self.aligned_by(gmm, nj), folder, kind).build()
        return folder

    def decode(self, model, folder, utterances=None, settings=None):
        """The words by weights and utterance id."""
        opened = open_model(model / FINAL if isinstance(model, Path) else model)
        recogniser = KaldiRecogniser(opened, (settings or self.settings).decode, self.root / "features")
        found = recogniser.transcribe(self.dev if utterances is None else utterances, folder, Runner(1))
        return {weights: {s.id: s.words for s in found.transcript(weights)} for weights in found.words}

    def wer(self, grid):
        return sum((count(u.text, grid[10, 0.0][u.id]) for u in self.dev), Counts()).wer


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    root = tmp_path_factory.mktemp("kaldi") / 'it\'s a "café" | $HOME, #1'
    root.mkdir()
    world = World(root, speak(root, "train", 40), speak(root, "dev", 8), parse(KaldiSettings, TINY))
    declare_lang([u.text for u in world.train], world.settings, root / "lang").build()
    return world


@pytest.fixture(scope="session")
def gmm(world):
    return world.train_gmm(world.root / "gmm", nj=2)


@pytest.fixture(scope="session")
def tdnn(world, gmm):
    return world.train_tdnn(gmm, world.root / "tdnn", nj=2)
