"""The one way into a corpus, whatever its format."""

from collections.abc import Collection
from pathlib import Path

from steps_py.corpus.chime import read_chime
from steps_py.corpus.devices import visible_files
from steps_py.corpus.folder import TRANSCRIPTS, read_folder
from steps_py.corpus.from_lhotse import is_manifest, read_lhotse
from steps_py.corpus.model import SETS, SUPPLIED, Corpus
from steps_py.errors import UserError, unknown


def _read(path: Path, sets: list[str]) -> Corpus:
    if any((path / "transcriptions" / name).is_dir() for name in SETS):
        return read_chime(path, sets)
    root, files = (path, visible_files(path)) if path.is_dir() else (path.parent, [path])
    if manifests := [file for file in files if is_manifest(file)]:
        return read_lhotse(manifests, sets)
    if transcripts := [file for file in files if file.suffix.lower() in TRANSCRIPTS]:
        return read_folder(root, transcripts) if "dev" in sets else Corpus(SUPPLIED, False, {})
    raise UserError(
        f"{path}: not a corpus: expected CHiME's audio/ and transcriptions/, lhotse's recordings and "
        "supervisions, or recordings with an .stm or SegLST .json transcript"
    )


def read_corpus(path: Path, sets: Collection[str] | None = None) -> Corpus:
    """Those of `sets` (by default all) that the corpus has. Of the audio, only headers are read."""
    for name in set(sets or ()) - set(SETS):
        raise unknown("set", name, SETS)
    if not path.exists():
        raise UserError(f"{path}: no such folder")
    wanted = [name for name in SETS if sets is None or name in sets]
    corpus = _read(path, wanted)
    if absent := [name for name in wanted if name not in corpus.sets]:
        if len(absent) == len(SETS):
            cause = corpus.notes[0] if corpus.notes else "it holds no transcripts"
            raise UserError(f"{path}: no set has both audio and transcripts: {cause}")
        corpus.notes.append(f"the corpus has no {' or '.join(absent)} set")
    return corpus
