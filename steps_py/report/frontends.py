"""What each front end of a run was: its steps and their settings."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from steps_py.frontend.variants import as_typed
from steps_py.report.tables import Cell, Table


class SweepPoint(NamedTuple):
    frontend: str
    """The one that was swept."""
    values: Mapping[str, Any]
    """By `step.setting`."""


@dataclass(frozen=True)
class StepSettings:
    name: str
    summary: str
    values: Mapping[str, Any]
    changed: Sequence[str]
    """The settings that differ from the step's defaults."""


@dataclass(frozen=True)
class Frontend:
    name: str
    description: str
    steps: Sequence[StepSettings] = ()
    point: SweepPoint | None = None

    def as_dict(self) -> dict[str, Any]:
        steps = [{"step": step.name, "settings": step.values} for step in self.steps]
        return {"description": self.description, "steps": steps, "sweep": self.point and self.point.values}


def _listed(values: Iterable[tuple[str, Any]]) -> Cell:
    return Cell(" ".join(f"{name}={as_typed(value)}" for name, value in values), "quiet")


def frontend_tables(frontends: Sequence[Frontend]) -> list[Table]:
    """Between them, the two tables have every setting of every step that ran."""
    lines = []
    defaults: dict[str, dict[str, Any]] = {}
    for frontend in frontends:
        chain = "+".join(step.name for step in frontend.steps)
        own = ((f"{step.name}.{name}", step.values[name]) for step in frontend.steps for name in step.changed)
        lines.append([Cell(frontend.name), Cell(frontend.description), Cell(chain), _listed(own)])
        for step in frontend.steps:
            usual = {name: value for name, value in step.values.items() if name not in step.changed}
            defaults.setdefault(step.name, {}).update(usual)
    header = ["front end", "what it is", "chain", "settings other than the defaults"]
    described = Table(
        "Front ends", "A chain that ends with several channels gives its first.", header, lines, 4
    )
    lines = [[Cell(step), _listed(values.items())] for step, values in defaults.items() if values]
    usual_ones = Table(
        "Defaults", "The command chime5 steps says what each means.", ["step", "settings"], lines
    )
    return [table for table in (described, usual_ones) if table.rows]
