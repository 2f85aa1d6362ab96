"""The `rnmf` and `rnmf_nmf` steps."""

from dataclasses import replace

from pydantic import Field

from steps_py.dsp import nmf, rnmf
from steps_py.dsp.backend import Array, like, namespace
from steps_py.dsp.convolve import RowFilter
from steps_py.frontend.steps.nmf_family.factorising import Dereverberating
from steps_py.frontend.steps.nmf_family.nmf import Nmf


class Rnmf(Dereverberating):
    """Dereverberate each channel by R-NMF: factorise, then deconvolve the activations."""

    deconvolutions: int = Field(2, ge=0, le=1000)
    """Updates of the second stage. More remove more reverberation, and distort more."""
    coupling: float = Field(0, ge=0, le=1000)
    """The weight beta that ties the stages together in `deconvolutions` more updates; 0 for none."""
    early_ms: float = Field(0, ge=0, le=500)
    """Keep this much of the envelope in the output; 0 keeps none."""
    equalise: bool = False
    """With `speech_bases`, also remove the room's frequency envelope."""

    def room(self, V: Array, rate: int) -> Array | None:
        # Bases that are learnt from the reverberant speech take up the frequency envelope themselves.
        return namespace(V).ones_like(V[:, :1]) if self.speech_bases else None

    def separate(self, V: Array, model: nmf.Model, rate: int) -> tuple[nmf.Model, nmf.Model]:
        H2, model = like(V, self.envelope(rate)), model.rescaled()
        Xs = rnmf.deconvolve(model.X[: model.speech], H2, self.deconvolutions)
        if self.coupling:
            # With bases of mean 1, where ours sum to 1, the weight would be beta F / R.
            penalty = replace(self.penalty(), pull=self.coupling / (V.shape[0] * model.speech))
            model, Xs = rnmf.couple(V, model, Xs, H2, penalty, self.deconvolutions)
        if early := self.frames(self.early_ms):
            Xs = RowFilter(H2[None, :early]).convolve(Xs)
        return model, replace(model.speech_alone(), X=Xs, H=None if self.equalise else model.H)


class RnmfNmf(Rnmf, Nmf):
    """Dereverberate and denoise each channel by R-NMF with noise bases."""
