"""Short scenes to train on, far more varied than a party: any array, room, noise and manner of talking."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
from scipy import fft

from benchmarks.diarisation.parties import SPLITS, speakers_of
from steps_py.core.audio import Samples
from steps_py.core.utterances import RATE, resample
from steps_py.simulate import conversation, noise
from steps_py.simulate.acoustics import Acoustics, Listener, Sound
from steps_py.simulate.conversation import Opening, Speech
from steps_py.simulate.librispeech import read_mono
from steps_py.simulate.measured import MeasuredAcoustics, MeasuredRoom, read_responses
from steps_py.simulate.room import KINECT, Points, Room, Walk, walks
from steps_py.simulate.session import moving_sounds

SPLIT = SPLITS["dev"]
"""Training sees only the speakers, transcripts and responses of the benchmark's dev set."""


@dataclass(frozen=True)
class Scene:
    mixture: Samples
    """(channels, N)"""
    images: Samples
    """(talkers + 1, N) What the first microphone hears of each talker, and last of the noise."""
    speeches: list[Speech]


@cache
def _phrases(data: Path) -> list[list[Samples]]:
    speakers = speakers_of(data, SPLIT)
    return [[read_mono(path) for path in sorted(speaker.rglob("*.flac"))] for speaker in speakers]


@cache
def _turns(data: Path) -> list[list[Opening]]:
    return [conversation.read_turns(data / "transcriptions" / f"{name}.json") for name in SPLIT.transcripts]


@cache
def _measured(data: Path) -> list[Samples]:
    office = read_responses(sorted(data.glob("office_rirs/*.flac")))[:, np.array(SPLIT.office_channels) - 1]
    return [office, office, read_responses(sorted(data.glob(f"rirs*/*Room{SPLIT.reverb_room}*.wav")))]


@cache
def _noises(data: Path) -> list[Samples]:
    return [read_mono(path) for path in sorted(data.glob("noise/*.flac"))]


def _coloured(samples: Samples, gains_db: np.ndarray) -> Samples:
    size = fft.next_fast_len(samples.shape[-1], real=True)
    place = np.linspace(0, 1, size // 2 + 1) ** 0.5
    gains = 10 ** (np.interp(place, np.linspace(0, 1, len(gains_db)), gains_db) / 20)
    return fft.irfft(fft.rfft(samples, size) * gains.astype(np.float32), size)[..., : samples.shape[-1]]


class WarpedVoice:
    """A speaker played faster or slower, and coloured: there are too few to train on as they are."""

    def __init__(self, rng: np.random.Generator, phrases: list[Samples]) -> None:
        self.rng, self.phrases = rng, phrases
        self.speed, self.colour = 1.16 ** rng.uniform(-1, 1), rng.normal(0, 2, 8)

    def say(self, seconds: float) -> tuple[str, Samples]:
        wanted, pieces = int(max(seconds, 0.35) * RATE * self.speed), []
        while not pieces or wanted > RATE // 2:
            misfits = [abs(len(phrase) - wanted) for phrase in self.phrases]
            phrase = self.phrases[self.rng.choice(np.argsort(misfits)[:12])]
            pieces.append(phrase[:wanted] if not pieces and self.rng.uniform() < 0.4 else phrase)
            wanted -= len(pieces[-1])
        samples = resample(np.concatenate(pieces), RATE * self.speed, RATE)
        return "", _coloured(samples, self.colour)


def _microphones(rng: np.random.Generator, centre: Points, along: Points) -> Points:
    kind = rng.choice(["kinect", "line", "circle", "scatter"], p=[0.4, 0.2, 0.25, 0.15])
    count, size = rng.choice([2, 3, 4], p=[0.25, 0.25, 0.5]), np.exp(rng.uniform(np.log(0.03), np.log(0.17)))
    if kind == "kinect":
        return centre + np.outer(KINECT, along)
    if kind == "line":
        return centre + np.outer(np.linspace(-size, size, count), along)
    if kind == "circle":
        angles = 2 * np.pi * (np.arange(count) / count + rng.uniform())
        return centre + size * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    return centre + rng.uniform(-0.17, 0.17, (count, 3))


def _setting(
    rng: np.random.Generator, data: Path, talkers: int, seconds: float
) -> tuple[Room | MeasuredRoom, Listener, list[Walk]]:
    stay = rng.choice([25, 60, 60, 200, 1000])
    responses = _measured(data)[rng.integers(3)]
    if rng.uniform() < 0.25 and talkers <= len(responses):
        responses = responses[:, rng.permutation(responses.shape[1])[: rng.choice([2, 3, 4, 4, 4])]]
        measured = MeasuredRoom("kitchen", {}, len(responses))
        return measured, MeasuredAcoustics(responses), measured.walks(rng, talkers, seconds, stay)
    room = Room.draw(rng, rng.choice(["kitchen", "dining", "living"]), rng.uniform(0.18, 0.75), 1)
    (kinect,) = room.arrays.values()
    centre, along = kinect.mean(axis=0), np.sign(kinect[-1] - kinect[0])
    if rng.uniform() < 0.25:  # on a table
        centre = np.array([*(room.size[:2] * rng.uniform(0.35, 0.65, 2)), 0.8])
    room = replace(room, arrays={})
    sway = rng.choice([0, 0.01, 0.02, 0.04, 0.04, 0.04, 0.07])
    listener = Acoustics(rng, room, _microphones(rng, centre, along))
    return room, listener, walks(rng, room, talkers, seconds, stay, sway)


def _openings(rng: np.random.Generator, data: Path, talkers: int, seconds: float) -> list[Opening]:
    manner = rng.uniform()
    if manner < 0.08 and talkers <= 4:  # everybody all the time
        gaps = rng.uniform(0.1, 0.6)
        return sorted(
            Opening(t, 4 - gaps, n) for n in range(talkers) for t in np.arange(rng.uniform(), seconds, 4)
        )
    if manner < 0.35:
        turns = conversation.synthetic_turns(rng, seconds, rng.uniform(0, 0.55))
    else:
        model = _turns(data)[rng.choice(3, p=[0.5, 0.3, 0.2])]
        first = rng.uniform(model[0].start, model[-1].start - seconds)
        turns = [t._replace(start=t.start - first) for t in model if 0 <= t.start - first < seconds]
    return conversation.dealt_out(rng, turns, talkers)


def _tune(rng: np.random.Generator, length: int) -> Samples:
    """Notes with harmonics, so that pitch alone is not taken for speech."""
    out, note = np.zeros(length + RATE, np.float32), int(rng.uniform(0.15, 0.7) * RATE)
    times = np.arange(note, dtype=np.float32) / RATE
    for start in np.repeat(np.arange(0, length, note), rng.integers(1, 4)):
        hertz = 110 * 2 ** (rng.integers(30) / 12)
        tone = sum(np.sin(2 * np.pi * hertz * n * times) / n for n in range(1, 9))
        out[start : start + note] += tone * np.exp(-times * rng.uniform(0, 8))
    return out[:length] / out.std()


def _noise(rng: np.random.Generator, data: Path, length: int) -> Samples:
    kind = rng.integers(7)
    if kind >= 3:
        recording = _noises(data)[kind % 3]
        recording = np.resize(np.roll(recording, rng.integers(len(recording))), length)
        return recording / recording.std()
    return (noise.steady, noise.clatter, _tune)[kind](rng, length)


def draw_scene(seed: int, data: Path, length: int) -> Scene:
    rng, lead = np.random.default_rng(seed), 2 * RATE  # scenes begin and end in mid-turn, as blocks do
    whole, talkers = length + 2 * lead, int(rng.choice([1, 2, 2, 3, 3, 4, 4, 4, 5, 5, 6, 6, 8]))
    room, listener, ways = _setting(rng, data, talkers, whole / RATE)
    voices = [WarpedVoice(rng, _phrases(data)[n]) for n in rng.permutation(len(_phrases(data)))[:talkers]]
    openings = _openings(rng, data, talkers, whole / RATE - 1) if rng.uniform() > 0.03 else []
    levels = (rng.uniform(-1, 1, talkers) * rng.choice([2, 2, 5, 8])).tolist()
    speeches = conversation.converse(rng, openings, voices, levels, whole)

    background = noise.background(rng, room, listener, whole) * np.float32(10 ** (rng.uniform(-15, 12) / 20))
    gain = 10 ** (-rng.uniform(6, 30 if rng.uniform() < 0.5 else 16) / 20) / np.sqrt(2)
    sources = [Sound(0, room.spot(rng, []), np.float32(gain) * _noise(rng, data, whole)) for _ in range(2)]
    listener.add(background, sources)
    heard = np.zeros((talkers + 1, *background.shape), np.float32)
    heard[-1], directivity = background, rng.choice([0, 0, 3, 6, 9])
    for speech in speeches:
        sounds = moving_sounds(speech, ways[speech.talker])
        listener.add(heard[speech.talker], (sound._replace(directivity=directivity) for sound in sounds))
    heard = heard[..., lead:-lead]
    mixture = heard.sum(axis=0) * 10 ** (rng.normal(0, 1, (len(background), 1)) / 20)
    if rng.uniform() < 0.04:  # recorded at 8 kHz
        mixture = np.stack([resample(resample(x, RATE, RATE / 2), RATE / 2, RATE) for x in mixture])
    speeches = [speech._replace(start=speech.start - lead) for speech in speeches]
    return Scene((0.02 * mixture).astype(np.float32), heard[:, 0], speeches)
