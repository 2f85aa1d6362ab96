"""exp/runs: each run's results under its number, with how they were made."""

import gzip
import json
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from steps_py.core.errors import UserError
from steps_py.core.keys import digest
from steps_py.report.tables import Cell, Table
from steps_py.scoring.results import WORN, System
from steps_py.segments.transcripts import read_json

FORMAT = 1
FOLDER = "runs"
"""Within exp/."""
_RECORD, _ERRORS = "run.json", "errors.json.gz"


@dataclass(frozen=True)
class RowErrors:
    """What a paired test needs of one row."""

    set: str
    model: str
    frontend: str
    metric: str
    norm: str
    model_key: str
    units_key: str
    """Stands for the reference and for how it is cut into units. Rows can be paired if theirs are equal."""
    seed_spread: float
    words: list[int]
    errors: list[list[int]]
    """For each training, and in it for each unit."""

    @classmethod
    def of(cls, system: System) -> RowErrors:
        units = digest(system.stretch_s, [(u.reference.id, u.reference.words) for u in system.utterances])
        names = system.set, system.model, system.frontend, system.metric, system.norm, system.model_key
        return cls(*names, units, system.seed_spread, system.unit_words, system.unit_errors)

    @property
    def wer(self) -> float:
        return 100 * sum(map(sum, self.errors)) / (len(self.errors) * sum(self.words))


@dataclass(frozen=True)
class Run:
    folder: Path

    @cached_property
    def record(self) -> dict[str, Any]:
        """Its date, command, settings, front ends, corpus and versions."""
        return read_json(self.folder / _RECORD)

    @cached_property
    def rows(self) -> list[RowErrors]:
        path = self.folder / _ERRORS
        try:
            return [RowErrors(**row) for row in json.loads(gzip.decompress(path.read_bytes()))]
        except (EOFError, ValueError, gzip.BadGzipFile) as error:
            raise UserError(f"{path}: damaged ({error})") from None


def all_runs(runs: Path) -> list[Run]:
    """The oldest first."""
    folders = (path.parent for path in runs.glob(f"*/{_RECORD}") if path.parent.name.isdecimal())
    return [Run(folder) for folder in sorted(folders, key=lambda folder: int(folder.name))]


def find_run(name: str, runs: Path) -> Run:
    """By its number, or by its folder, which may be in another work folder."""
    folder = runs / name if name.isdecimal() else Path(name)
    if not (folder / _RECORD).is_file():
        raise UserError(f"{folder}: no such run; `chime5 runs` lists them")
    return Run(folder)


def next_number(runs: Path) -> int:
    return 1 + max((int(path.name) for path in runs.glob("*") if path.name.isdecimal()), default=0)


def keep_run(
    folder: Path,
    record: Mapping[str, Any],
    systems: Sequence[System],
    results: Mapping[str, bytes],
    hypotheses: Mapping[str, str],
) -> None:
    """The folder appears whole or not at all."""
    errors = json.dumps([vars(RowErrors.of(system)) for system in systems])
    files = {
        **results,
        _RECORD: f"{json.dumps({'format': FORMAT, **record}, indent=1)}\n".encode(),
        _ERRORS: gzip.compress(errors.encode()),
    }
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".partial-", dir=folder.parent) as scratch:
        (new := Path(scratch, folder.name)).mkdir()
        for name, data in files.items():
            (new / name).write_bytes(data)
        with zipfile.ZipFile(new / "hypotheses.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in hypotheses.items():
                archive.writestr(name, text)
        new.rename(folder)


def _lowest(run: Run) -> str:
    """On its first test set."""
    best = min(run.rows, key=lambda row: (row.set != run.rows[0].set, row.frontend == WORN, row.wer))
    return f"{best.wer:.2f}% on {best.set}: {best.frontend}"


def history_table(runs: Sequence[Run]) -> Table:
    lines = [
        [
            run.folder.name,
            run.record["date"][:16].replace("T", " "),
            str(len(run.rows)),
            _lowest(run),
            run.record["command"],
        ]
        for run in runs
    ]
    header = ["run", "date", "rows", "lowest error rate", "command"]
    caption = f"Each is kept in {runs[0].folder.parent}, under its number."
    return Table("Runs", caption, header, [list(map(Cell, line)) for line in lines], len(header))
