"""The front ends of a run: chains, the variants that a sweep makes of them, and audio from elsewhere."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from steps_py.core.errors import UserError
from steps_py.frontend.chain import Catalogue, Link
from steps_py.frontend.listing import summary
from steps_py.frontend.variants import SETTING, as_typed, split_variant, variant_name
from steps_py.report.frontends import Frontend, StepSettings, SweepPoint
from steps_py.scoring.results import WORN

MOST_VARIANTS = 500
_FILES = "files:"


def supplied_folder(frontend: str) -> Path | None:
    """The DIR of `files:DIR`."""
    if frontend == _FILES:
        raise UserError("files: needs a folder, as in files:enhanced")
    return Path(frontend.removeprefix(_FILES)).expanduser() if frontend.startswith(_FILES) else None


def is_chain(frontend: str) -> bool:
    return frontend != WORN and not supplied_folder(frontend)


def with_variants(
    frontends: Sequence[str], sweep: Mapping[str, Sequence[Any]], catalogue: Catalogue
) -> dict[str, SweepPoint | None]:
    """The front ends by name. One with a swept step gives way to a variant for each point of its grid."""
    for setting, values in sweep.items():
        if not (re.fullmatch(SETTING, setting) and setting.partition(".")[0] in catalogue.origins):
            raise UserError(f"--sweep {setting}: expected a step's setting, such as wpe.taps")
        if len({as_typed(value) for value in values}) < len(values):
            raise UserError(f"--sweep {setting}: a value is given twice")
    found: dict[str, SweepPoint | None] = {}
    unused = set(sweep)
    for frontend in frontends:
        steps = catalogue.steps_of(frontend) if is_chain(frontend) else []
        axes = {setting: values for setting, values in sweep.items() if setting.partition(".")[0] in steps}
        unused -= axes.keys()
        for point in product(*axes.values()):
            changes = dict(zip(axes, point, strict=True))
            found[variant_name(frontend, changes)] = SweepPoint(frontend, changes) if axes else None
            if len(found) > MOST_VARIANTS:
                raise UserError(f"--sweep gives more than {MOST_VARIANTS} rows; split it into several runs")
    if unused:
        setting = min(unused)
        raise UserError(f"--sweep {setting}: none of the front ends uses {setting.partition('.')[0]}")
    return found


def _settings(link: Link) -> StepSettings:
    fields = type(link.step).model_fields
    changed = [
        name
        for name, field in fields.items()
        if field.is_required() or getattr(link.step, name) != field.get_default(call_default_factory=True)
    ]
    return StepSettings(link.name, summary(type(link.step)), link.step.model_dump(mode="json"), changed)


def describe(frontend: str, point: SweepPoint | None, catalogue: Catalogue) -> Frontend:
    if frontend == WORN:
        return Frontend(frontend, "Each talker's own close-talk microphone: a reference, not a front end.")
    if folder := supplied_folder(frontend):
        return Frontend(frontend, f"Audio that was enhanced elsewhere, read from {folder.absolute()}.")
    steps = [_settings(link) for link in catalogue.chain(frontend).links]
    preset = catalogue.presets.get(split_variant(frontend)[0])
    sentences = [preset.help] if preset and preset.help else [step.summary for step in steps]
    return Frontend(frontend, " ".join(sentences) or "The first microphone, as recorded.", steps, point)
