"""Recorded speech from a folder in LibriSpeech's layout."""

import random
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from steps_py.core.audio import Recording, Samples, Span
from steps_py.core.devices import SUFFIXES, visible_files
from steps_py.core.errors import UserError
from steps_py.core.files import read_text
from steps_py.core.utterances import RATE, resample

SHORTEST_GAP = 0.5
"""A turn counts as filled when less than this many seconds of it are left."""


class Phrase(NamedTuple):
    path: Path
    words: str


def _phrases(transcript: Path) -> list[Phrase]:
    phrases = []
    for line in read_text(transcript).splitlines():
        if fields := line.split():
            paths = [transcript.with_name(Path(fields[0]).name + suffix) for suffix in SUFFIXES]
            path = next((path for path in paths if path.exists()), None)
            if path is None:
                raise UserError(f"{transcript}: there is no {paths[-1].name} or {paths[0].name} beside it")
            phrases.append(Phrase(path, " ".join(fields[1:])))
    return phrases


def choose_speakers(folder: Path, count: int, seed: int) -> list[list[Phrase]]:
    """The phrases of `count` speakers. A larger count adds speakers after the same first ones."""
    if not folder.is_dir():
        raise UserError(f"{folder}: no such folder")
    transcripts = defaultdict(list)
    for path in visible_files(folder):
        if path.name.endswith(".trans.txt"):
            transcripts[path.name.split("-")[0]].append(path)
    if len(transcripts) < count:
        raise UserError(
            f"{folder}: the parties need {count} speakers, but it has *.trans.txt files of "
            f"{len(transcripts)}; ask for fewer parties (train.parties=0 leaves out training)"
        )
    speakers = sorted(transcripts)
    random.Random(seed).shuffle(speakers)
    return [[phrase for path in transcripts[name] for phrase in _phrases(path)] for name in speakers[:count]]


def read_mono(path: Path) -> Samples:
    """A file's first channel, at the corpus's rate."""
    audio = Recording.open([path])
    return resample(audio.read(Span(0, audio.length))[0], audio.rate, RATE)


class RecordedVoice:
    """Fills turns with a speaker's phrases, and never repeats one."""

    def __init__(self, phrases: list[Phrase]) -> None:
        recordings = {phrase: Recording.open([phrase.path]) for phrase in phrases}
        self._unused = {phrase: audio.seconds for phrase, audio in recordings.items()}

    def say(self, seconds: float) -> tuple[str, Samples] | None:
        chosen: list[Phrase] = []
        while self._unused and (not chosen or seconds >= SHORTEST_GAP):
            phrase = min(self._unused, key=lambda phrase: abs(self._unused[phrase] - seconds))
            if chosen and self._unused[phrase] > 2 * seconds:
                break
            seconds -= self._unused.pop(phrase)
            chosen.append(phrase)
        if not chosen:
            return None
        words = " ".join(f"{phrase.words.capitalize()}." for phrase in chosen)
        return words, np.concatenate([read_mono(phrase.path) for phrase in chosen])
