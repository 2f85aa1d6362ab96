"""What the recipe must know of an open corpus."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass
from io import StringIO
from pathlib import Path

from steps_py.core.errors import UserError
from steps_py.corpus.imports import Imports
from steps_py.corpus.model import Corpus
from steps_py.corpus.open_corpora.download import RemoteFile


@dataclass(frozen=True)
class Download:
    """Files that make one folder, which appears only when it is whole. Archives are unpacked there."""

    folder: str
    files: Callable[[], list[RemoteFile]]
    """Lists the files, which may take a request to the server."""


@dataclass(frozen=True)
class OpenCorpus:
    title: str
    """Its name and authors, as shown above every table."""
    licence: str
    sets: Mapping[str, list[Download]]
    """What each set needs. Sets may share a download."""
    read: Callable[[Path, Imports], Corpus]
    """From the folder that holds the downloads, or the user's own copy."""


def archive(folder: str, url: str) -> Download:
    return Download(folder, lambda: [RemoteFile(url, url.rpartition("/")[2])])


@contextmanager
def quiet_lhotse() -> Iterator[None]:
    """Silence the progress bars and warnings of lhotse's recipes, and turn their failures into one line."""
    logging.disable(logging.WARNING)
    try:
        with redirect_stderr(StringIO()):
            yield
    except (KeyError, ValueError, AssertionError, SyntaxError, RuntimeError) as error:
        raise UserError(f"lhotse cannot read this copy of the corpus: {error!r}") from None
    finally:
        logging.disable(logging.NOTSET)
