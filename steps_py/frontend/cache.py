"""The cache on disk: `CHAIN/KEY` holds a chain's last step on one input, in a file for each job."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from steps_py.core.artefacts import receipt_of

_JOB_FILE = re.compile(r"\.?(\d+|analysis-\d+|[0-9a-f]{20}|partial-\w+)\.(npy|npz|json)(\.done)?")


def _files(cache: Path) -> Iterator[Path]:
    """Those that jobs wrote, going by their names. Anything else in the cache is the user's."""
    for path in cache.glob("*/*/*"):
        if re.fullmatch(r"[0-9a-f]{20}", path.parent.name) and _JOB_FILE.fullmatch(path.name):
            yield path


def usage(cache: Path) -> Counter[str]:
    """Bytes held, by chain."""
    sizes: Counter[str] = Counter()
    for path in _files(cache):
        sizes[path.parents[1].name] += path.stat().st_size
    return sizes


def prune(cache: Path, keep: Collection[str] = ()) -> int:
    """Remove all but the chains in `keep` and their prefixes. Return the bytes freed."""
    files = [p for p in _files(cache) if not any(f"{k}+".startswith(f"{p.parents[1].name}+") for k in keep)]
    freed = sum(path.stat().st_size for path in files)
    discard(files)
    return freed


def discard(files: Collection[Path]) -> None:
    """Remove these files of the cache, their receipts, and the folders that are then empty."""
    for path in files:
        receipt_of(path).unlink(missing_ok=True)
        path.unlink(missing_ok=True)
    folders = {folder for path in files for folder in path.parents[:2]}
    for folder in sorted(folders, reverse=True):  # each before its parent
        if folder.exists() and not any(folder.iterdir()):
            folder.rmdir()
