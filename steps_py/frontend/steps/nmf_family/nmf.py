"""The `nmf` step."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from steps_py.core.audio import Source
from steps_py.dsp import nmf, vad
from steps_py.dsp.backend import Array, like, namespace, to_numpy
from steps_py.frontend.step import Context
from steps_py.frontend.steps.nmf_family.bases import matching_bases
from steps_py.frontend.steps.nmf_family.factorising import Factorising


class Nmf(Factorising):
    """Denoise each channel by NMF, with noise bases from the silence or from a file."""

    noise_bases: Path | None = None
    """A file from `chime5 learn-bases`."""
    noise_rank: int = Field(32, ge=0, le=1000)
    """Number of noise bases to learn from each block's silence, besides any from the file."""
    silence_db: float = Field(4, ge=0, le=40)
    """A frame is silence if its energy is within this of the block's floor."""
    speech_cost: float = Field(0.1, ge=0, le=10)
    """A penalty on the sum of the modelled speech. Higher values give more to the noise bases."""

    @model_validator(mode="after")
    def _has_noise_bases(self) -> Self:
        if not (self.noise_rank or self.noise_bases):
            raise ValueError("noise_rank may be 0 only with noise_bases")
        return self

    def check(self, source: Source) -> None:
        super().check(source)
        if self.noise_bases:
            matching_bases(self.noise_bases, self, source.rate)

    def penalty(self) -> nmf.Penalty:
        return nmf.Penalty(speech=self.speech_cost)

    def noise(self, V: Array, rate: int, context: Context) -> Array:
        parts = [like(V, matching_bases(self.noise_bases, self, rate))] if self.noise_bases else []
        if self.noise_rank:
            parts.append(self._from_silence(V, context))
        return namespace(V).concat(parts, axis=1)

    def _from_silence(self, V: Array, context: Context) -> Array:
        xp = namespace(V)
        energy = vad.frame_energy(to_numpy(V - nmf.FLOOR_V))  # digital silence is zero again
        silence, fallback = vad.find_silence(energy, self.silence_db)
        if fallback:
            context.notes.add(fallback)
        if silence.any():
            V = xp.take(V, xp.asarray(silence.nonzero()[0], device=V.device), axis=1)
        return nmf.learn_bases(V, self.noise_rank, self.iterations, self.seed, accelerate=self.accelerate)
