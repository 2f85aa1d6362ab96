"""Text input, and output that never leaves half a file."""

import fcntl
import filecmp
import logging
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from steps_py.core.errors import UserError
from steps_py.core.keys import digest, hash_file

log = logging.getLogger(__name__)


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
    """Like `Path.is_file`, but without raising an error on text that is too long to be a path."""
    return os.path.isfile(text)  # noqa: PTH113


def model_label(name: str) -> str:
    """A model's name as that of a folder."""
    return re.sub(r"[^\w.-]", "_", name)


def frontend_label(name: str) -> str:
    """A front end's name as part of a file's. One that has to be changed gets a hash, to stay distinct."""
    label = re.sub(r"[^\w.+@=-]+", "_", name, flags=re.ASCII)
    return name if label == name and len(name) <= 120 else f"{label[-100:].lstrip('._-')}-{digest(name)[:6]}"


def gigabytes(size: float) -> str:
    return f"{size / 1e9:.2f} GB"


def write_results(folder: Path, files: Mapping[str, bytes], copies: Path | None = None) -> None:
    """Write these files. If that would lose any, the earlier ones are first copied to `results/TIME`.

    A file is not lost if the folder `copies` has the same.
    """

    def would_be_lost(path: Path) -> bool:
        is_copied = (
            copies and (copy := copies / path.name).exists() and filecmp.cmp(path, copy, shallow=False)
        )
        return not is_copied and path.read_bytes() != files[path.name]

    earlier = [path for name in files if (path := folder / name).exists()]
    if any(map(would_be_lost, earlier)):
        written = datetime.fromtimestamp(earlier[0].stat().st_mtime)
        kept = folder / "results" / f"{written:%Y-%m-%d_%H%M%S}_{digest(*map(hash_file, earlier))[:8]}"
        kept.mkdir(parents=True, exist_ok=True)
        for path in earlier:
            shutil.copy2(path, kept)
        log.info("The earlier results are kept in %s", kept)
    for name, data in files.items():
        with atomic(folder / name) as partial:
            partial.write_bytes(data)


def lock(descriptor: int, folder: Path, *, shared: bool = False) -> None:
    """Lock an open file that stands for `folder`. The lock lasts until every process has closed it."""
    try:
        fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except BlockingIOError:
        raise UserError(f"{folder}: another run is using this work folder") from None
