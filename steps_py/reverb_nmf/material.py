"""The experiment's speech, rooms and noise: a user's files, or built-in stand-ins."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.signal import fftconvolve

from steps_py.core.audio import Recording, Samples, write_audio
from steps_py.core.devices import audio_files
from steps_py.core.errors import UserError
from steps_py.core.utterances import RATE
from steps_py.dsp.rnmf import direct_path
from steps_py.simulate import noise
from steps_py.simulate.flite import VOICES, FliteVoice
from steps_py.simulate.librispeech import read_mono
from steps_py.simulate.room import Room

TEST_SECONDS = 3.0
"""A speaker's test utterance is the one nearest to this length, which is typical of TIMIT."""
NOISES = ("steady", "unsteady")
_BUILT_IN_UTTERANCES, _BUILT_IN_TUNING_SPEAKERS = 10, 4
_ROOMS = ((0.6, 0.5), (0.6, 2.0), (0.7, 0.5), (0.7, 2.0))  # T60 in seconds, and metres from the source
_REVERB_NAMES = [rf"Room{room}_{distance}" for room in (2, 3) for distance in ("near", "far")]


@dataclass(frozen=True)
class Speaker:
    name: str
    number: int
    files: tuple[Path, ...] = ()
    """None for a synthetic speaker."""

    def utterances(self) -> tuple[Samples, list[Samples]]:
        """The one to test on, and all the others."""
        if self.files:
            spoken = [_read_sound(path) for path in self.files]
        else:
            turn, voice = divmod(self.number, len(VOICES))
            talker = FliteVoice.nth(list(VOICES)[voice], turn, "train", np.random.default_rng(self.number))
            spoken = [talker.say(TEST_SECONDS)[1] for _ in range(_BUILT_IN_UTTERANCES)]
        test = int(np.argmin([abs(len(samples) / RATE - TEST_SECONDS) for samples in spoken]))
        return spoken.pop(test), spoken


def find_speakers(folder: Path | None, count: int, tuning: bool) -> list[Speaker]:
    """The first `count` in order of name or, for tuning, those after them."""
    if folder is None:
        speakers = [Speaker(f"voice{n + 1}", n) for n in range(count + _BUILT_IN_TUNING_SPEAKERS)]
    elif not folder.is_dir():
        raise UserError(f"{folder}: no such folder")
    else:
        found = {path.name: audio_files(path) for path in sorted(folder.iterdir()) if path.is_dir()}
        usable = [(name, files) for name, files in found.items() if len(files) > 1 and name[0] != "."]
        speakers = [Speaker(name, n, tuple(files)) for n, (name, files) in enumerate(usable)]
        if len(speakers) < count + tuning:
            raise UserError(
                f"{folder}: {count + tuning} speakers are needed, each a folder of two or more audio files, "
                f"but it has {len(speakers)}; see --speakers"
            )
    chosen = speakers[count:] if tuning else speakers[:count]
    for path in (path for speaker in chosen for path in speaker.files):
        Recording.open([path])
    return chosen


def find_responses(paths: tuple[Path, ...]) -> list[Path]:
    """The files named, and those in folders. Of the REVERB challenge's folder, only the paper's four."""
    responses: list[Path] = []
    for path in paths:
        files = audio_files(path) if path.is_dir() else [path]
        if not files:
            raise UserError(f"{path}: holds no audio files")
        papers = [[file for file in files if re.search(name, file.name)] for name in _REVERB_NAMES]
        responses += [matches[0] for matches in papers] if all(papers) else files
    return responses


def _read_sound(path: Path) -> Samples:
    samples = read_mono(path)
    if not samples.any():
        raise UserError(f"{path}: holds only silence")
    return samples


def load_responses(paths: list[Path]) -> list[Samples]:
    """First channels, or with no paths two simulated rooms, near and far."""
    if paths:
        return [_read_sound(path) for path in paths]
    from steps_py.simulate.acoustics import Acoustics

    microphone, responses = np.array([[2.1, 2.4, 1.2]]), []
    for n, (t60, metres) in enumerate(_ROOMS):
        room = Room("room", np.array([6.5, 5.5, 3.0]), t60, {}, microphone[0])
        source = microphone[0] + metres * np.array([0.8, 0.6, 0])
        responses.append(Acoustics(np.random.default_rng(n), room, microphone).response(source)[0])
    return responses


@dataclass(frozen=True)
class Noise:
    training: Samples
    """The first half, which bases are learnt from."""
    test: Samples
    """The last quarter or, for tuning, the one before it."""

    @classmethod
    def load(cls, kind: str, path: Path | None, tuning: bool) -> Noise:
        rng, length = np.random.default_rng(0), 60 * RATE
        if path:
            samples = _read_sound(path)
        elif kind == "steady":
            samples = noise.steady(rng, length)
        else:
            samples = noise.clatter(rng, length) + np.float32(0.3) * noise.steady(rng, length)
        quarters = np.array_split(samples, 4)
        if len(samples) < 4 * RATE or not all(quarter.any() for quarter in quarters):
            raise UserError(f"{path}: noise must last 4 s or more, and be heard in each quarter of the file")
        return cls(np.concatenate(quarters[:2]), quarters[2 if tuning else 3])

    def added_to(self, speech: Samples, snr_db: float, rng: np.random.Generator) -> Samples:
        start = rng.integers(max(1, len(self.test) - len(speech)))
        stretch = np.resize(self.test[start:], len(speech))
        return speech + stretch * np.float32(10 ** (-snr_db / 20) * speech.std() / (stretch.std() or 1))


def reverberate(speech: Samples, response: Samples) -> Samples:
    """As long as `speech`, and aligned with it on the direct path."""
    return fftconvolve(speech, response)[direct_path(response) :][: len(speech)]


def save_response(path: Path, response: Samples) -> None:
    write_audio(path, [response[None]], RATE, subtype="FLOAT")
