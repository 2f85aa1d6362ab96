"""A few utterances through every front end: a spectrogram, the audio, and the words that came out."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soundfile
from PIL import Image

from steps_py.core.audio import Samples
from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.core.utterances import RATE, Utterance, audio_key
from steps_py.dsp.stft import Stft
from steps_py.report.axes import Tick
from steps_py.scoring.comparison import Comparison
from steps_py.scoring.wer import Counts, Scored, align

LONGEST = 10 * RATE
RANGE_DB = 60
PIXELS = (800, 200)
_COLOURS = np.array([(8, 6, 28), (70, 18, 106), (176, 52, 112), (248, 136, 74), (252, 248, 190)])


@dataclass(frozen=True)
class Clip:
    """The spectrogram and the audio are `data:` URLs, so that the page needs no other file."""

    spectrogram: str
    audio: str
    seconds: float

    @property
    def ticks(self) -> list[Tick]:
        """Along the time axis, in percent of its length."""
        step = next(step for step in (0.1, 0.2, 0.5, 1, 2) if self.seconds <= 6 * step)
        return [
            (round(100 * t / self.seconds, 2), f"{t:g} s") for t in np.arange(0, 0.96 * self.seconds, step)
        ]


@dataclass(frozen=True)
class Take:
    frontend: str
    counts: Counts
    words: list[tuple[str, str]]
    clip: Clip


@dataclass(frozen=True)
class Example:
    reference: Segment
    takes: list[Take]


def _address(kind: str, file: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def _spectrogram(samples: Samples) -> str:
    power = np.abs(Stft(400, 100).forward(np.pad(samples, 200)[None])[::-1, 0]) ** 2
    level = 10 * np.log10(power / max(power.max(), 1e-6) + 1e-12)
    stops = np.linspace(-RANGE_DB - 10, -10, len(_COLOURS))
    pixels = np.stack([np.interp(level, stops, colour) for colour in _COLOURS.T], axis=-1)
    file = io.BytesIO()
    Image.fromarray(pixels.astype(np.uint8)).resize(PIXELS).save(file, "JPEG", quality=60)
    return _address("image/jpeg", file)


def _audio(samples: Samples) -> str:
    file = io.BytesIO()
    soundfile.write(file, samples, RATE, format="MP3", bitrate_mode="CONSTANT", compression_level=0.84)
    return _address("audio/mpeg", file)


def _media(utterance: Utterance) -> Clip:
    samples = utterance.read()[:LONGEST]
    samples = samples * np.float32(0.7 / np.abs(samples).max(initial=1e-6))
    return Clip(_spectrogram(samples), _audio(samples), len(samples) / RATE)


def examples(rows: Sequence[Comparison], count: int, runner: Runner) -> list[Example]:
    """Spread from least to most overlapped. How well an utterance was recognised plays no part."""
    systems = [row.system for row in rows]
    heard = [{u.reference.id: u for u in s.utterances if u.reference.id in s.audio} for s in systems]
    common = [u for id, u in heard[0].items() if u.counts.words and all(id in others for others in heard)]
    handy = [u for u in common if 5 <= u.counts.words <= 14]
    pool = [u.reference for u in (handy if len(handy) >= count else common)]
    pool.sort(key=lambda segment: (segment.overlap, segment.id))
    count = min(count, len(pool))
    chosen = [pool[(2 * n + 1) * len(pool) // (2 * count)] for n in range(count)]
    clips = {audio_key([u]): u for u in (system.audio[said.id] for said in chosen for system in systems)}
    media = dict(zip(clips, runner.map(_media, list(clips.values())), strict=True))

    def take(row: Comparison, scored: Scored) -> Take:
        said, system = scored.reference, row.system
        words, clip = align(said.words, scored.hypothesis, system.norm), system.audio[said.id]
        return Take(row.label, scored.counts, words, media[audio_key([clip])])

    pairs = list(zip(rows, heard, strict=True))
    return [Example(said, [take(row, scored[said.id]) for row, scored in pairs]) for said in chosen]
