"""gss with one of its estimates replaced by the truth."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from steps_py.core.audio import ArraySource, Samples, Source, Span
from steps_py.core.utterances import RATE
from steps_py.dsp import extract
from steps_py.dsp.backend import Array
from steps_py.dsp.beamform import TINY, apply_filters, covariance, power
from steps_py.frontend.step import Context, Group
from steps_py.frontend.steps.gss import Gss, microphones


class Oracle(Gss):
    scene: Any = None
    """The `Scene` that it is to separate."""
    early: Any = None
    """Set for each block: the spectra (F, D, T) of each talker's early sound, in the classes' order."""
    true_covariances: bool = False
    true_output_mask: bool = False

    def separate(self, arrays: Mapping[str, Source], group: Group, context: Context) -> dict[str, Samples]:
        if not (self.true_covariances or self.true_output_mask):
            return super().separate(arrays, group, context)
        window = group.reach[group.array]
        speakers = sorted({speaker for speaker, _ in microphones.guide(group, window)})
        images = (ArraySource(self.scene.early[int(name)][:, slice(*window)], RATE) for name in speakers)
        early = [self.spectra(image, Span(0, window.size)) for image in images]
        return Gss.separate(self.model_copy(update={"early": early}), arrays, group, context)

    def beam(self, Y: Array, masks: Array, target: int, frames: slice, weights: Array) -> extract.Beam:
        if not self.true_covariances:
            return super().beam(Y, masks, target, frames, weights)
        Y, talker = Y[..., frames], self.early[target][..., frames]
        own, rest = (covariance(part, weights[None, None])[:, 0] for part in (talker, Y - talker))
        return extract.beam(Y, own, rest, self.loading)

    def gain(
        self, Y: Array, masks: Array, target: int, frames: slice, beam: extract.Beam, rate: int
    ) -> Array:
        if not self.true_output_mask:
            return super().gain(Y, masks, target, frames, beam, rate)
        talker = apply_filters(beam.filter, self.early[target][..., frames])
        return np.sqrt(power(talker) / (power(talker) + power(beam.output - talker) + TINY))[:, 0]
