"""The cache on disk: a folder for each step on each input, a file for each job, and what each job cost."""

import json
import shutil
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from steps_py.files import write_text


def entry(cache: Path, chain: Iterable[str], key: str) -> Path:
    """The folder for the last step of `chain`, which is named so that people can see what takes the space."""
    return cache / "+".join(chain) / key


@dataclass(frozen=True)
class Receipt:
    """Written beside a job's output, and before it."""

    cpu_seconds: float
    notes: list[str]

    def save(self, output: Path) -> None:
        write_text(output.with_suffix(".json"), json.dumps(vars(self)))

    @classmethod
    def load(cls, output: Path) -> "Receipt":
        return cls(**json.loads(output.with_suffix(".json").read_text()))


def usage(cache: Path) -> Counter[str]:
    """Bytes held, by chain."""
    sizes: Counter[str] = Counter()
    for path in cache.glob("*/*/*"):
        sizes[path.parents[1].name] += path.stat().st_size
    return sizes


def prune(cache: Path, keep: Collection[str] = ()) -> int:
    """Remove all but the chains in `keep` and their prefixes. Return the bytes freed."""
    freed = 0
    for chain, size in usage(cache).items():
        if not any(f"{kept}+".startswith(f"{chain}+") for kept in keep):
            shutil.rmtree(cache / chain)
            freed += size
    return freed
