"""Step names, and where their classes live. A class is imported only when a chain uses it."""

from importlib import import_module

from steps_py.errors import unknown
from steps_py.frontend.step import Step

BUILT_IN = {
    "raw": "raw:Raw",
    "wpe": "wpe:Wpe",
    "beamformit": "beamformit:Beamformit",
    "mvdr": "mvdr:Mvdr",
    "nmf": "nmf:Nmf",
    "rnmf": "rnmf:Rnmf",
    "rnmf_nmf": "rnmf_nmf:RnmfNmf",
    "cnmf": "cnmf:Cnmf",
    "gss": "gss:Gss",
}


def step_class(name: str) -> type[Step]:
    if name not in BUILT_IN:
        raise unknown("step", name, BUILT_IN)
    module, _, attribute = BUILT_IN[name].partition(":")
    return getattr(import_module(f"steps_py.frontend.steps.{module}"), attribute)
