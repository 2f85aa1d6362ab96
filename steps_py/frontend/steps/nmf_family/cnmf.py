"""The `cnmf` step."""

from dataclasses import replace

from steps_py.dsp import nmf
from steps_py.dsp.backend import Array, like, namespace
from steps_py.frontend.steps.nmf_family.factorising import Dereverberating


class Cnmf(Dereverberating):
    """Dereverberate each channel by convolutive NMF, with a free response in each band (C-NMF+NMF)."""

    def room(self, V: Array, rate: int) -> Array:
        return namespace(V).ones_like(V[:, :1]) * like(V, self.envelope(rate))

    def separate(self, V: Array, model: nmf.Model, rate: int) -> tuple[nmf.Model, nmf.Model]:
        model = model.rescaled()
        return model, replace(model, H=None)
