"""The settings of `chime5 diarise` and `chime5 transcribe`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from steps_py.core.config import assignments, merge, parse
from steps_py.frontend.chain import Catalogue, Chain
from steps_py.recipe.settings import Recipe, load_frontends
from steps_py.segments.diariser.settings import DiarisationSettings


def diarisation_settings(values: Any, speakers: int | None) -> DiarisationSettings:
    """From the `diarisation` part of a config. A number of `speakers` outranks it."""
    if speakers is not None and isinstance(values, Mapping):
        values = {**values, "speakers": speakers}
    return parse(DiarisationSettings, values, "diarisation")


def frontend_chain(catalogue: Catalogue, frontend: str, devices: int) -> Chain:
    """`gss` listens to all the devices, unless the user or a preset says otherwise."""
    implied = {"gss": {"arrays": "all"}} if devices > 1 else {}
    chain = replace(catalogue, configured=merge(implied, catalogue.configured)).chain(frontend)
    catalogue.warn_of_unused([chain])
    return chain


def load_settings(
    config: Path | None, lines: Sequence[str], channels: str | None, speakers: int | None
) -> tuple[Recipe, Catalogue, DiarisationSettings]:
    """`lines` are those of `--set`."""
    own = [line for line in lines if "diarisation" in assignments([line])]
    flags = {} if channels is None else {"channels": channels}
    chosen, catalogue = load_frontends(config, [line for line in lines if line not in own], flags)
    configured = chosen.diarisation.model_dump(include=set(DiarisationSettings.model_fields))
    values = merge({"diarisation": configured}, assignments(own))["diarisation"]
    return chosen, catalogue, diarisation_settings(values, speakers)
