"""Synthetic talkers: flite's four voices, warped in pitch, rate and formants."""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from steps_py.core.audio import Samples, to_samples
from steps_py.core.errors import UserError
from steps_py.core.utterances import RATE, resample
from steps_py.simulate.grammar import utterance
from steps_py.simulate.librispeech import read_mono

VOICES = {"slt": 1.0, "rms": 0.88, "awb": 1.0, "kal16": 0.95}
"""Each voice, with the factor on its durations that brings it to about the pace of the others."""
WORDS_PER_SECOND = 3.4
MARGIN = 0.1
"""Seconds of pause kept at each end, as a transcriber leaves them."""
_STEPS = np.array([0.8191725134, 0.6710436067, 0.5497004779])
"""Multiples of these, modulo 1, spread evenly over a cube however few are taken (the R3 sequence)."""


@dataclass(frozen=True)
class FliteVoice:
    voice: str
    formants: float
    """The factor on all frequencies, made by resampling."""
    pitch: float
    """A further factor on the pitch. The voice rms ignores it."""
    pace: float
    set: str
    rng: np.random.Generator

    @classmethod
    def nth(cls, voice: str, n: int, name: str, rng: np.random.Generator) -> FliteVoice:
        """The `n`th talker made from a voice. No two are alike, and any run of them covers the range."""
        formants, pitch, pace = 2 * ((0.5 + n * _STEPS) % 1) - 1
        return cls(voice, round(1.09**formants, 3), 1.2**pitch, 1.12**pace, name, rng)

    def say(self, seconds: float) -> tuple[str, Samples]:
        words = utterance(self.rng, self.set, (seconds - 2 * MARGIN) * WORDS_PER_SECOND * self.pace)
        pitch, pace = np.array([self.pitch, self.pace]) * self.rng.uniform(0.94, 1.06, 2)
        stretch = VOICES[self.voice] * self.formants / pace  # resampling takes the formants' factor out again
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "speech.wav"
            command = ["flite", "-voice", self.voice, "-psdur", "-t", words, "-o", str(path)]
            command[3:3] = ["--setf", f"f0_shift={pitch:.3f}", "--setf", f"duration_stretch={stretch:.3f}"]
            result = subprocess.run(command, capture_output=True, text=True, check=False)
            if result.returncode or not path.exists():
                raise UserError(f"flite failed: {' '.join(result.stderr.split()) or 'no audio'}")
            samples = read_mono(path)
        ends = [float(phone.rpartition(":")[2]) for phone in result.stdout.split()]  # pau:0.22 p:0.29 ...
        spoken = samples[to_samples(max(ends[0] - MARGIN, 0), RATE) : to_samples(ends[-2] + MARGIN, RATE)]
        return words, resample(spoken, RATE * self.formants, RATE)
