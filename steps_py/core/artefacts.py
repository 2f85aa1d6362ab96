"""Artefacts: the one mechanism that says whether work is done, and does it if it is not.

An artefact is a file or a folder, with the function that makes it and a key for all that it is made from.
It is done when its receipt, which is written last, holds that key. The receipt's first line is the key, and
the rest is JSON: facts about the work, such as its cost.

A folder is never made over one of another key. That one is moved to `NAME.KEY` beside it, and moved back if
its key is wanted again.
"""

import json
import logging
import os
import shutil
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from steps_py.core.errors import UserError
from steps_py.core.files import write_text
from steps_py.core.keys import hash_file

log = logging.getLogger(__name__)

Facts = dict[str, Any]
RECEIPT = ".done"
STARTED = ".started"
"""Holds a folder's key from the moment that work on it begins. A folder without it is the user's."""


def read_receipt(path: Path) -> tuple[str | None, Facts]:
    """A receipt's key and facts. The key is None if the receipt is missing or damaged."""
    try:
        key, _, facts = path.read_text().partition("\n")
        return key, json.loads(facts or "{}")
    except FileNotFoundError, NotADirectoryError, ValueError:
        return None, {}


def write_receipt(path: Path, key: str, facts: Facts) -> Facts:
    write_text(path, f"{key}\n{json.dumps(facts)}")
    return facts


def receipt_of(file: Path) -> Path:
    return file.with_name(f".{file.name}{RECEIPT}")


def started_key(folder: Path) -> str | None:
    return read_receipt(folder / STARTED)[0]


def finished_key(folder: Path) -> str | None:
    return read_receipt(folder / RECEIPT)[0]


@dataclass(frozen=True)
class Artefact:
    """A file. It needs no key of its own where its name, or the key of its folder, says what it holds."""

    path: Path
    make: Callable[[], Facts | None]
    """Writes `path`. The facts that it returns go into the receipt."""
    key: str = ""

    @property
    def receipt(self) -> Path:
        return receipt_of(self.path)

    def facts(self) -> Facts | None:
        """The receipt's facts if it is done, or None. A power cut can leave a file short, so size counts."""
        key, facts = read_receipt(self.receipt)
        is_whole = key == self.key and self.path.exists() and self.path.stat().st_size == facts.get("size")
        return facts if is_whole else None

    def build(self) -> Facts:
        """Make it, unless it is done."""
        if (facts := self.facts()) is None:
            facts = write_receipt(self.receipt, self.key, self._make())
        return facts

    def _make(self) -> Facts:
        return (self.make() or {}) | {"size": self.path.stat().st_size}


@dataclass(frozen=True)
class FolderArtefact(Artefact):
    """A folder. After an interruption, `make` is called on what it left there, and may go on from that."""

    parts: Sequence[FolderArtefact] = ()
    """Folders that are built first, and that come back together with this one."""
    needs: Collection[str] = ()
    """Files in it, relative to it. If one is missing or empty, the folder is made again."""
    keep: bool = True
    """False for what is quick to make: a version of another key is then kept only if the user changed it."""
    share: bool = False
    """Whether a finished `../OTHER/NAME` of the same key is copied, in place of making it twice."""

    @property
    def receipt(self) -> Path:
        return self.path / RECEIPT

    def facts(self) -> Facts | None:
        return read_receipt(self.receipt)[1] if self._is_finished_in(self.path) else None

    def found(self) -> Path | None:
        """Where a finished version with this key lies, whether in place or not. Nothing is moved."""
        return next(filter(self._is_finished_in, self._places()), None)

    def restore(self) -> bool:
        """Put a finished version with this key in place, and return whether there is one."""
        found = self.found()
        if found and found != self.path:
            for part in self.parts:
                part.restore()
            self._take_place()
            if self.facts() is None:  # it was made under another name
                # An interrupted copy may have left these links, and `copytree` overwrites only files.
                for link in filter(Path.is_symlink, found.rglob("*")):
                    (self.path / link.relative_to(found)).unlink(missing_ok=True)
                # No receipt is copied. After an interruption, a job's could mark missing files as done.
                skipped = shutil.ignore_patterns(f"*{RECEIPT}")
                shutil.copytree(found, self.path, symlinks=True, ignore=skipped, dirs_exist_ok=True)
                write_receipt(self.receipt, self.key, read_receipt(found / RECEIPT)[1])
        return found is not None

    def build(self) -> Facts:
        self.restore()
        return super().build()

    def _make(self) -> Facts:
        for part in self.parts:
            part.build()
        self._take_place()
        return (self.make() or {}) | {"files": {name: hash_file(path) for name, path in files_in(self.path)}}

    def _is_finished_in(self, folder: Path) -> bool:
        needed = (folder / name for name in self.needs)
        return finished_key(folder) == self.key and all(p.exists() and p.stat().st_size for p in needed)

    def _places(self) -> Iterator[Path]:
        names = self.path.name, set_aside_as(self.path, self.key).name
        yield from (self.path.parent / name for name in names)
        if self.share:
            yield from (other / name for other in sorted(self.path.parents[1].glob("*/")) for name in names)

    def _take_place(self) -> None:
        """Clear `path` of other work, and bring back any that was begun with this key."""
        if (other := started_key(self.path)) == self.key:
            return
        if other is None:
            if any(not path.name.startswith(".partial-") for path in self.path.glob("*")):
                raise UserError(f"{self.path} holds files that this recipe did not make; move them away")
        elif (theirs := users_files(self.path)) or self.keep:
            aside = self.path.rename(set_aside_as(self.path, other))
            if theirs:
                log.warning("%s is replaced, and kept as %s with your %s", self.path, aside.name, theirs[0])
        else:
            remove(self.path)
        if started_key(earlier := set_aside_as(self.path, self.key)) == self.key:
            earlier.rename(self.path)
        write_text(self.path / STARTED, self.key)


def set_aside_as(folder: Path, key: str) -> Path:
    return folder.with_name(f"{folder.name}.{key[:8]}")


def is_set_aside(folder: Path) -> bool:
    return (key := started_key(folder)) is not None and folder.name.endswith(f".{key[:8]}")


def files_in(folder: Path) -> Iterator[tuple[str, Path]]:
    """Each regular file below a folder, with its relative name. Receipts and links are left out."""
    for parent, _, names in os.walk(folder):
        for path in (Path(parent, name) for name in names if not name.endswith((RECEIPT, STARTED))):
            if not path.is_symlink():
                yield str(path.relative_to(folder)), path


def users_files(folder: Path) -> list[str]:
    """The files that were added to a finished folder or edited there, such as feats.scp in a data dir."""
    key, facts = read_receipt(folder / RECEIPT)
    made = facts.get("files", {})
    files = files_in(folder) if key else ()
    return sorted(name for name, path in files if name not in made or made[name] != hash_file(path))


def remove(folder: Path) -> None:
    """Delete a folder. It is moved away first, so that a kill cannot leave half of it under its name."""
    with TemporaryDirectory(prefix=".partial-", dir=folder.parent) as trash:
        folder.rename(Path(trash, folder.name))
