"""The one way into a corpus, whatever its format."""

from collections.abc import Collection
from pathlib import Path

from steps_py.corpus.chime import read_chime
from steps_py.corpus.model import SETS, Corpus


def read_corpus(path: Path, sets: Collection[str] | None = None) -> Corpus:
    return read_chime(path, [name for name in SETS if sets is None or name in sets])
