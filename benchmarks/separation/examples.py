"""The post-filter's training examples: what gss makes of varied synthetic parties, and the true talker."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from benchmarks.separation.scenes import ARRAY, Scene, thinned, widened
from steps_py.core.audio import ArraySource, Samples, Span
from steps_py.core.utterances import RATE
from steps_py.dsp import postfilter
from steps_py.dsp.beamform import apply_filters
from steps_py.frontend.step import Context
from steps_py.frontend.steps.gss import Gss
from steps_py.simulate.flite import VOICES, FliteVoice
from steps_py.simulate.plans import SessionPlan
from steps_py.simulate.room import Points, Room
from steps_py.simulate.session import visit_room
from steps_py.simulate.settings import SimulationSettings

FIRST_SEED = 1000
"""Corpora with a lower seed share no room, talker or noise with the training."""
SECONDS = 30
PAIRS = list(combinations_with_replacement(range(5), 2))
"""An example's last columns are the products of these pairs of five signals, summed over a band.

The signals are the four parts of the beam's output, and the true talker in that output.
"""


def _coloured(x: Samples, rng: np.random.Generator, decibels: float) -> Samples:
    """`x` through a random, smooth equaliser."""
    size = fft.next_fast_len(x.shape[-1], real=True)
    octaves = np.log2(100 + fft.rfftfreq(size, 1 / RATE))
    curve = np.interp(octaves, np.linspace(octaves[0], octaves[-1], 8), rng.normal(0, decibels, 8))
    return fft.irfft(fft.rfft(x, size) * (10 ** (curve / 20)).astype(np.float32), size)[..., : x.shape[-1]]


@dataclass(frozen=True)
class _VariedVoice:
    """A synthetic voice is more even in colour and loudness than a person's."""

    voice: FliteVoice

    @classmethod
    def draw(cls, rng: np.random.Generator) -> _VariedVoice:
        formants, pitch, pace = np.array([1.2, 1.4, 1.2]) ** rng.uniform(-1, 1, 3)
        return cls(FliteVoice(str(rng.choice(list(VOICES))), round(formants, 3), pitch, pace, "train", rng))

    def say(self, seconds: float) -> tuple[str, Samples]:
        (words, samples), rng = self.voice.say(seconds), self.voice.rng
        knots = rng.normal(0, 3, 2 + 5 * len(samples) // RATE)
        swell = np.interp(np.linspace(0, len(knots) - 1, len(samples)), np.arange(len(knots)), knots)
        return words, _coloured(samples, rng, 4) * (10 ** (swell / 20)).astype(np.float32)


def _microphones(kinect: Points, rng: np.random.Generator) -> Points:
    """Half are the Kinect's. The others are 2 to 8, scattered over 6 to 40 cm."""
    if rng.uniform() < 0.5:
        return kinect
    count, radius = rng.choice([2, 3, 3, 4, 4, 6, 8]), rng.uniform(0.03, 0.19)
    angles = 2 * np.pi * (np.arange(count) + rng.uniform(0, 0.6, count)) / count
    return kinect.mean(axis=0) + radius * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)


def _scene(seed: int, rng: np.random.Generator) -> Scene:
    talkers = int(rng.choice([1, 2, 3, 4, 4, 4, 4, 4]))
    settings = SimulationSettings(
        seed=seed,
        overlap=rng.uniform(0.2, 0.6),
        move_seconds=rng.choice([30, 60, 120, 1000]),
        sway=rng.choice([0, 0.02, 0.04, 0.04, 0.06]),
        directivity=rng.choice([0, 0, 3, 6]),
        snr=(5, 25),
    )
    room = Room.draw(rng, str(rng.choice(["kitchen", "dining", "living"])), rng.uniform(0.2, 0.8), 1)
    room = replace(room, arrays={name: _microphones(points, rng) for name, points in room.arrays.items()})
    plan = SessionPlan(settings, Path(), "train", 0, 0, range(talkers), [])
    voices = [_VariedVoice.draw(rng) for _ in range(talkers)]
    scene = Scene.of(visit_room(plan, voices, room, Span(0, SECONDS * RATE)), rng)
    return replace(scene, mixture=scene.mixture - scene.noise + _coloured(scene.noise, rng, 6))


def _examples(scene: Scene, rng: np.random.Generator) -> Iterator[NDArray[np.float16]]:
    step, whole = Gss(), Span(0, scene.mixture.shape[1])
    turns = scene.turns
    for roughened in (widened, thinned):
        turns = list(roughened(turns, rng)) if rng.uniform() < 0.3 else turns
    guide = [(turn.speaker, turn.spans[ARRAY].clip(whole)) for turn in turns]
    Y = step.dereverberated(scene.mixture, RATE)
    speakers, activity = step.activity(guide, Y.shape[-1], RATE)
    masks = step.masks(Y, activity, [len(scene.mixture)], Context())
    bands = postfilter.mel_bands(step.stft(RATE).size, RATE)
    early = {name: step.spectra(ArraySource(scene.early[int(name)], RATE), whole) for name in speakers}
    for name, span in guide:
        frames, weights = step.beam_frames(span, RATE, Y.shape[-1])
        target = speakers.index(name)
        beam, own = step.beam(Y, masks, target, frames, weights), masks[:, target, frames]
        features, parts = postfilter.examine(Y[..., frames], beam, own, masks[:, -1, frames], bands)
        signals = [part * beam.output[:, 0] for part in parts]
        signals.append(apply_filters(beam.filter, early[name][..., frames])[:, 0])
        products = np.stack([bands.gather @ (signals[a] * signals[b].conj()).real for a, b in PAIRS], axis=-1)
        # A recogniser normalises each band, so a weak band counts nearly as much as a strong one.
        mean = products[..., -1].mean(axis=1)[:, None, None]
        products /= (mean + 1e-3 * mean.mean()) ** 0.7 * mean.mean() ** 0.3 + 1e-20
        roots = np.sign(products) * np.sqrt(abs(products)).clip(max=1e4)
        yield np.concatenate([features, roots.swapaxes(0, 1)], axis=-1).astype(np.float16)


def party_examples(number: int) -> NDArray[np.float16]:
    """(frames, bands, features + `PAIRS`) for all the turns of one party, one after the other.

    The products are stored as signed square roots, which half precision can hold.
    """
    rng = np.random.default_rng(FIRST_SEED + number)
    return np.concatenate(list(_examples(_scene(FIRST_SEED + number, rng), rng)))
