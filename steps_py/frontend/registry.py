"""Where each step's class lives. A class is imported only when something uses it."""

import importlib.util
import inspect
import sys
from pathlib import Path

from steps_py.core.errors import UserError
from steps_py.core.files import read_text
from steps_py.core.keys import digest
from steps_py.frontend.step import BlockStep, Separator, Step

BUILT_IN = {
    "raw": "raw:Raw",
    "wpe": "wpe:Wpe",
    "beamformit": "beamformers.beamformit:Beamformit",
    "mvdr": "beamformers.mvdr:Mvdr",
    "nmf": "nmf_family.nmf:Nmf",
    "rnmf": "nmf_family.rnmf:Rnmf",
    "rnmf_nmf": "nmf_family.rnmf:RnmfNmf",
    "cnmf": "nmf_family.cnmf:Cnmf",
    "gss": "gss:Gss",
    "neural": "neural:Neural",
}


def step_class(origin: str) -> type[Step]:
    """The class at a value of `BUILT_IN`, or at a user's `FILE.py:CLASS`."""
    place, _, name = origin.rpartition(":")
    if origin in BUILT_IN.values():
        return getattr(importlib.import_module(f"steps_py.frontend.steps.{place}"), name)
    if not place.endswith(".py"):
        raise UserError(f"plugin '{origin}': expected FILE.py:CLASS")
    found = getattr(_load_file(Path(place)), name, None)
    if not (isinstance(found, type) and issubclass(found, BlockStep | Separator)):
        raise UserError(f"{place}: no subclass of BlockStep or Separator is called '{name}'")
    if inspect.isabstract(found):
        raise UserError(f"{place}: {name} must define {', '.join(sorted(found.__abstractmethods__))}")
    return found


def _load_file(path: Path) -> object:
    # The module's name joins the cache key, so an edit to the file redoes its step.
    name = f"chime5_plugin_{digest(read_text(path))}"
    if name not in sys.modules:
        for moved in ("audio", "config", "errors"):  # where plugins of format 1 import them from
            sys.modules[f"steps_py.{moved}"] = importlib.import_module(f"steps_py.core.{moved}")
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None and spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            spec.loader.exec_module(module)
        except Exception as error:
            del sys.modules[name]
            raise UserError(f"{path}: failed to load: {error!r}") from error
    return sys.modules[name]
