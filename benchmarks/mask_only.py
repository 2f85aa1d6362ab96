"""A plugin that shows what the output mask of `gss` gives by itself, with no beamformer."""

from steps_py.core.audio import Samples, Span
from steps_py.dsp import extract
from steps_py.dsp.backend import Array, to_numpy
from steps_py.frontend.steps.gss import Gss


class MaskOnly(Gss):
    """The WPE of gss and its mixture's mask, on the first microphone."""

    def utterance(
        self, Y: Array, masks: Array, target: int, span: Span, rate: int, device: str = "cpu"
    ) -> Samples:
        own = self._frames(span, rate)
        gain = extract.mask_gain(
            masks[:, target, own], masks[:, -1, own], self.talker_floor, self.noise_floor
        )
        return self.waveform(to_numpy(Y[:, :1, own] * gain[:, None]), span, rate)[0]
