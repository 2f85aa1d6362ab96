"""The cache on disk: a folder for each step on each input, a file for each job, and what each job cost."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from steps_py.files import write_text


def entry(cache: Path, chain: Iterable[str], key: str) -> Path:
    """The folder for the last step of `chain`, which is named so that people can see what takes the space."""
    return cache / "+".join(chain) / key


@dataclass(frozen=True)
class Receipt:
    """Written beside a job's output, and after it."""

    cpu_seconds: float
    notes: list[str]
    size: int
    """Of the output. A power cut can leave a file empty or short, even one that was renamed."""

    def save(self, output: Path) -> None:
        write_text(output.with_suffix(".json"), json.dumps(vars(self)))

    @classmethod
    def load(cls, output: Path) -> "Receipt | None":
        """None unless the output is there and whole."""
        try:
            receipt = cls(**json.loads(output.with_suffix(".json").read_bytes()))
            return receipt if output.stat().st_size == receipt.size else None
        except (FileNotFoundError, ValueError, TypeError):
            return None


def _files(cache: Path) -> Iterator[Path]:
    """Those that jobs wrote, going by their names. Anything else in the folder is the user's."""
    for path in cache.glob("*/*/*"):
        if re.fullmatch(r"[0-9a-f]{20}", path.parent.name) and path.suffix in (".npy", ".npz", ".json"):
            yield path


def usage(cache: Path) -> Counter[str]:
    """Bytes held, by chain."""
    sizes: Counter[str] = Counter()
    for path in _files(cache):
        sizes[path.parents[1].name] += path.stat().st_size
    return sizes


def prune(cache: Path, keep: Collection[str] = ()) -> int:
    """Remove all but the chains in `keep` and their prefixes. Return the bytes freed."""
    freed, folders = 0, set()
    for path in list(_files(cache)):
        if not any(f"{kept}+".startswith(f"{path.parents[1].name}+") for kept in keep):
            freed += path.stat().st_size
            folders |= {path.parent, path.parents[1]}
            path.unlink()
    for folder in sorted(folders, reverse=True):  # each before its parent
        if not any(folder.iterdir()):
            folder.rmdir()
    return freed
