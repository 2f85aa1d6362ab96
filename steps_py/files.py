"""Text input, atomic output, and the keys that decide whether finished work is still good."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import cache
from pathlib import Path
from typing import Any

from steps_py.errors import UserError

STAMP = ".done"


def read_text(path: Path) -> str:
    """A user's text file, with or without a byte-order mark, in any line ending."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path}: not UTF-8 text (byte {error.start}); save it as UTF-8") from None
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name with the same suffix, which becomes `path` only if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".partial-{os.urandom(6).hex()}{path.suffix}")
    try:
        yield partial
        partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):  # a full disk names no file
            raise OSError(error.errno, error.strerror or str(error), str(path)) from None
        raise
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8")


def is_file(text: str | Path) -> bool:
    """Also for text that is too long to be a path, at which `Path.is_file` raises an error."""
    return os.path.isfile(text)  # noqa: PTH113


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.2f} GB"


def fingerprint(path: Path) -> tuple[str, int, int]:
    """Stands for the content of a file too large to hash on every run."""
    status = path.stat()
    return str(path.resolve()), status.st_size, status.st_mtime_ns


@cache
def _uncompared(kind: type) -> set[str]:
    """A dataclass's fields that take no part in its equality take none in its key."""
    return {field.name for field in fields(kind) if not field.compare} if is_dataclass(kind) else set()


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, Path):
        return str(value)
    kind: type = type(value)
    return {name: item for name, item in vars(value).items() if name not in _uncompared(kind)}


def digest(*parts: Any) -> str:
    """A short key for JSON values, paths, dataclasses and settings."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def stamp(folder: Path) -> str | None:
    """The key with which `build` finished this folder, if it did."""
    path = folder / STAMP
    return path.read_text() if path.exists() else None


def build(folder: Path, key: str, make: Callable[[], object], *, resume: bool = False) -> bool:
    """Have `make` fill `folder`, unless that was finished under the same key. Return whether it ran.

    What was made under another key is removed first. So is what an interrupted `make` left, unless it
    can `resume` from there. A folder that no `build` started is the user's, and is never touched.
    """
    if stamp(folder) == key:
        return False
    started = folder / ".started"
    if not started.exists():
        if folder.exists() and any(not p.name.startswith(".partial-") for p in folder.iterdir()):
            raise UserError(f"{folder} holds files that this recipe did not make; move them away")
    elif not (resume and started.read_text() == key):
        (folder / STAMP).unlink(missing_ok=True)
        write_text(started, "")
        for old in set(folder.iterdir()) - {started}:
            if old.is_dir() and not old.is_symlink():
                shutil.rmtree(old)
            else:
                old.unlink()
    write_text(started, key)
    make()
    write_text(folder / STAMP, key)
    return True
