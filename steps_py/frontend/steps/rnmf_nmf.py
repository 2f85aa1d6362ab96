"""The `rnmf_nmf` step."""

from steps_py.frontend.steps.nmf import Nmf
from steps_py.frontend.steps.rnmf import Rnmf


class RnmfNmf(Rnmf, Nmf):
    """Dereverberate and denoise each channel by R-NMF with noise bases."""
