"""Targets: the recipe's artefacts, each with the stage that makes it and the targets that it is made from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from steps_py.core.artefacts import FolderArtefact, finished_key
from steps_py.core.config import packaged
from steps_py.core.errors import UserError
from steps_py.core.files import read_text

_TABLE = read_text(packaged("local/stages.txt")).splitlines()
STAGES = {name: int(number) for number, name, *_ in map(str.split, _TABLE)}
"""The number of each stage, by name. run.sh reads the same table."""


@dataclass(frozen=True, eq=False)
class Target:
    stage: str
    path: Path
    declare: Callable[[], FolderArtefact]
    """The artefact's key holds the content of its inputs, so this is called only once they are there."""
    inputs: Sequence[Target] = ()

    @cached_property
    def artefact(self) -> FolderArtefact:
        return self.declare()

    @property
    def folder(self) -> Path:
        """Where its files are. Before `provide`, that may be a folder that was set aside."""
        return self.artefact.found() or self.path

    @cached_property
    def is_reusable(self) -> bool:
        """Whether `provide` would have nothing to make. It moves nothing."""
        return self.path.exists() and all(t.is_reusable for t in self.inputs) and bool(self.artefact.found())

    def provide(self, stage: str | None = None) -> None:
        """Put it in place. It is made if it belongs to the running `stage`, and refused if that is past."""
        for target in self.inputs:
            target.provide(stage)
        if self.stage == stage:
            self.artefact.build()
        elif not self.artefact.restore():
            is_stale = finished_key(self.path) is not None
            state = "was made with other options or inputs" if is_stale else "has not been made"
            raise UserError(f"{self.path} {state}: run from --stage {STAGES[self.stage]} ({self.stage})")


def require_earlier_stages(targets: Sequence[Target], stage: str) -> None:
    """They are checked in order, so that a refusal names the first stage that has to run."""
    earlier = {needed for target in targets for needed in target.inputs if needed.stage != stage}
    for target in sorted(earlier, key=lambda target: (STAGES[target.stage], target.path)):
        target.provide(stage)


def provide_all(targets: Sequence[Target], stage: str) -> None:
    require_earlier_stages(targets, stage)
    for target in targets:
        target.provide(stage)
