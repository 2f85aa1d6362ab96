"""Keys: short hashes that stand for all that a piece of work is made from."""

import hashlib
import json
import logging
import os
import re
import time
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

_SETTLED_SECONDS = 2
"""A file that changed more recently could change again within one tick of its file system's clock."""
_LARGE_BYTES = 2**28
_say_once = cache(logging.getLogger(__name__).info)
_remembered: dict[str, str] = {}
_memory_file: Path | None = None


def _plain(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return str(value) if isinstance(value, Path) else {f.name: getattr(value, f.name) for f in fields(value)}


def digest(*parts: Any) -> str:
    """The key of JSON values, dataclasses and settings. A path counts by name: pass `content(path)`."""
    text = json.dumps(parts, sort_keys=True, default=_plain)
    return hashlib.sha256(text.encode()).hexdigest()[:20]


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def content(path: Path) -> str:
    """The hash of a file's bytes. The file is read again only when its path, size or times have changed."""
    status = path.stat()
    state = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {path.absolute()}"
    if (name := xxhash.xxh3_128_hexdigest(os.fsencode(state))) in _remembered:
        return _remembered[name]
    if _memory_file and status.st_size > _LARGE_BYTES:
        _say_once("Hashing the files of %s (once)", path.parent)
    is_settled, found = time.time() - status.st_ctime > _SETTLED_SECONDS, hash_file(path)
    if is_settled:
        _remembered[name] = found
        if _memory_file and _memory_file.parent.is_dir():
            with _memory_file.open("a") as file:
                file.write(f"{name} {found}\n")
    return found


def remember_contents_in(path: Path) -> None:
    """Share the hashes of `content` with earlier and later processes, through this file."""
    global _memory_file
    _memory_file = path
    if path.exists():  # a line that a full disk or a second writer spoilt does not match
        _remembered.update(re.findall(r"^(\w{32}) (\w{32})$", path.read_text("latin-1"), re.MULTILINE))
