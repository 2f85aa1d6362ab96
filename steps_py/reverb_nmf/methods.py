"""The rows of the tables: each method's settings, and the paper's figures for it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from steps_py.frontend.steps.nmf_family.bases import Learning
from steps_py.frontend.steps.nmf_family.cnmf import Cnmf
from steps_py.frontend.steps.nmf_family.factorising import Factorising
from steps_py.frontend.steps.nmf_family.nmf import Nmf
from steps_py.frontend.steps.nmf_family.rnmf import Rnmf, RnmfNmf

Tuning = Literal["paper", "tuned", "default"]

LEARNING = {
    ("paper", "speech"): Learning(rank=100),
    ("paper", "noise"): Learning(rank=100),
    ("tuned", "speech"): Learning(rank=25),
    ("tuned", "noise"): Learning(rank=10),
}
_SHARED = {"window": "sqrt_hann", "window_ms": 64, "hop_ms": 16, "tail_ms": 640, "t60": 0.5, "ceiling": None}
SETTINGS: dict[Tuning, dict[str, Any]] = {
    # The paper gives no iteration counts: they were chosen on the tuning speakers.
    "paper": _SHARED
    | {"accelerate": False, "iterations": 50, "deconvolutions": 3, "equalise": True, "early_ms": 0}
    | {"noise_rank": 0, "speech_cost": 0, "smoothing_ms": 0, "exponent": 1, "floor": 0},
    "tuned": _SHARED
    | {"accelerate": True, "iterations": 20, "deconvolutions": 2, "equalise": False, "early_ms": 0}
    | {
        "noise_rank": 32,
        "silence_db": 2.5,
        "speech_cost": 0.04,
        "smoothing_ms": 16,
        "exponent": 0.8,
        "floor": 0.05,
    },
    "default": {},
}


@dataclass(frozen=True)
class Method:
    name: str
    kind: type[Factorising]
    tuning: Tuning
    """`default` has no training data. The others have the speaker's bases and, to denoise, the noise's."""
    oracle: bool = False
    """Takes H2 from the true response."""

    @property
    def denoises(self) -> bool:
        return issubclass(self.kind, Nmf)

    def step(self, speech_bases: Path | None, noise_bases: Path | None, response: Path) -> Factorising:
        files = {"speech_bases": speech_bases, "noise_bases": noise_bases}
        values = {**SETTINGS[self.tuning], **files, "response": response if self.oracle else None}
        return self.kind(**{name: value for name, value in values.items() if name in self.kind.model_fields})


CNMF = Method("C-NMF+NMF", Cnmf, "paper")
RNMF = Method("R-NMF", Rnmf, "paper", oracle=True)
METHODS = (
    CNMF,
    RNMF,
    Method("R-NMF", Rnmf, "paper"),
    Method("R-NMF+NMF", RnmfNmf, "paper", oracle=True),
    Method("R-NMF+NMF", RnmfNmf, "paper"),
    Method("C-NMF+NMF", Cnmf, "tuned"),
    Method("R-NMF+NMF", RnmfNmf, "tuned", oracle=True),
    Method("R-NMF+NMF", RnmfNmf, "tuned"),
    Method("rnmf_nmf, no training data", RnmfNmf, "default"),
)

PUBLISHED_SNR = 10
PUBLISHED = {  # Tables 1 and 2: CD for RIR1 to RIR4, then SRMR
    "steady": {
        "degraded": ((4.98, 5.43, 5.07, 5.46), (3.24, 2.08, 3.03, 1.92)),
        "C-NMF+NMF": ((5.28, 5.35, 5.38, 5.45), (4.69, 3.71, 4.70, 3.85)),
        "R-NMF": ((4.85, 5.16, 4.97, 5.26), (4.16, 3.43, 3.99, 3.73)),
        "R-NMF+NMF": ((4.40, 4.49, 4.49, 4.48), (5.37, 4.08, 5.20, 4.12)),
    },
    "unsteady": {
        "degraded": ((5.28, 5.63, 5.36, 5.68), (3.53, 2.22, 3.25, 2.05)),
        "C-NMF+NMF": ((5.60, 5.65, 5.75, 5.82), (4.81, 3.83, 4.83, 3.99)),
        "R-NMF": ((5.16, 5.43, 5.28, 5.55), (4.50, 3.53, 4.30, 3.84)),
        "R-NMF+NMF": ((4.77, 5.12, 4.80, 5.17), (5.50, 4.32, 5.15, 4.31)),
    },
}
