"""A few minutes of flite's speech, and tiny models that real Kaldi trains on it."""

import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import soundfile

from steps_py.config import parse
from steps_py.jobs import Runner
from steps_py.kaldi.decode import decode
from steps_py.kaldi.gmm import train_gmm
from steps_py.kaldi.lang import prepare_lang
from steps_py.kaldi.settings import KaldiSettings
from steps_py.kaldi.tdnn import train_tdnn
from steps_py.scoring.wer import score
from steps_py.tools import require
from steps_py.utterances import RATE, Utterance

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

    def train_gmm(self, folder, nj=1, settings=None, **more):
        lang, work = self.root / "lang", folder.parent / "features"
        train_gmm(self.train, lang, settings or self.settings, folder, work, Runner(nj), **more)
        return folder

    def train_tdnn(self, gmm, folder, nj=1):
        lang, work = self.root / "lang", self.root / "features"
        train_tdnn(self.train, gmm, lang, self.settings, folder, work, Runner(nj))
        return folder

    def decode(self, model, folder, utterances=None, settings=None):
        utterances = self.dev if utterances is None else utterances
        return decode(model, utterances, settings or self.settings, folder, self.root / "features", Runner(1))

    def wer(self, grid):
        return score({u.id: u.text for u in self.dev}, grid[10, 0.0], "dev").wer


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    root = tmp_path_factory.mktemp("kaldi") / 'it\'s a "café" | $HOME, #1'
    root.mkdir()
    world = World(root, speak(root, "train", 40), speak(root, "dev", 8), parse(KaldiSettings, TINY))
    prepare_lang([u.text for u in world.train], world.settings, root / "lang")
    return world


@pytest.fixture(scope="session")
def gmm(world):
    return world.train_gmm(world.root / "gmm", nj=2)


@pytest.fixture(scope="session")
def tdnn(world, gmm):
    return world.train_tdnn(gmm, world.root / "tdnn", nj=2)
