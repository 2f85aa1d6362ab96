"""The one way into a corpus, whatever its format."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from pathlib import Path

from steps_py.core.artefacts import STARTED
from steps_py.core.devices import SUFFIXES, visible_files
from steps_py.core.errors import UserError
from steps_py.corpus.assemble import assemble_all
from steps_py.corpus.chime import read_chime, set_folders
from steps_py.corpus.close_talk import leave_out_close_talk
from steps_py.corpus.folder import TRANSCRIPTS, read_folder
from steps_py.corpus.from_kaldi import data_dirs, list_data_dirs
from steps_py.corpus.from_lhotse import list_manifests
from steps_py.corpus.imports import Imports, scratch
from steps_py.corpus.lhotse_files import is_manifest, with_partners
from steps_py.corpus.model import SETS, Corpus
from steps_py.segments.uem import uem_files

DOWNLOADS_MARKER = ".downloads"
"""This file marks the folder that the recipe fetches corpora into."""


def _is_the_recipes(folder: Path) -> bool:
    """The work folder may lie inside the corpus, and what the recipe wrote there is no part of it."""
    marks = [STARTED, DOWNLOADS_MARKER, *[".lock"] * (folder.name == "exp")]
    return any((folder / mark).exists() for mark in marks)


def _files(path: Path) -> list[Path]:
    """A folder that is itself a corpus in CHiME's layout, or a data dir, may hold anything else besides."""
    if not path.is_dir():
        return [path]
    if (path / "wav.scp").exists() and (path / "text").exists():
        return [path / "wav.scp", *uem_files(filter(Path.is_file, path.iterdir()))]
    if (path / "audio").is_dir() and (path / "transcriptions").is_dir():
        files = visible_files(path / "transcriptions")
        if any(folder.parents[1] == path for folder in set_folders(files, "transcriptions")):
            return files + visible_files(path / "audio")
    return visible_files(path, _is_the_recipes)


def _with_uem(corpus: Corpus, files: list[Path]) -> Corpus:
    """Outside CHiME's layout, any UEM file of the corpus may list any session."""
    found = uem_files(files)
    for session in chain.from_iterable(corpus.sets.values()):
        session.uem_files.update(dict.fromkeys(found, session.name))
    return corpus


def _read(path: Path, imports: Imports) -> Corpus:
    root, files = path if path.is_dir() else path.parent, _files(path)
    chime = list(set_folders(files, "transcriptions")) if path.is_dir() else []
    manifests, kaldi = [file for file in files if is_manifest(file)], data_dirs(files)
    transcripts = [file for file in files if file.suffix.lower() in TRANSCRIPTS and not is_manifest(file)]
    # A .json file may be anything, and data dirs often hold an STM file for sclite.
    certain = [file for file in transcripts if file.suffix.lower() != ".json" and file.parent not in kaldi]
    if len(rivals := [found[0] for found in (chime, manifests, kaldi, certain) if found]) > 1:
        raise UserError(
            f"{path}: holds transcripts in two forms, {rivals[0]} and {rivals[1]}; "
            "give --corpus the folder or the file of the one that you mean"
        )
    if chime:
        return read_chime(root, files, imports)
    if manifests:
        read = partial(list_manifests, root, manifests)
        listing = imports.listing(with_partners(manifests), manifests, read)
        return _with_uem(assemble_all(listing, imports), files)
    if kaldi:
        return _with_uem(assemble_all(list_data_dirs(kaldi, imports), imports), files)
    if transcripts:
        beside = files if path.is_dir() else visible_files(root, _is_the_recipes)
        audio = [file for file in beside if file.suffix.lower() in SUFFIXES]
        return _with_uem(read_folder(root, transcripts, audio, imports), beside)
    raise UserError(
        f"{path}: not a corpus: expected CHiME's audio/ and transcriptions/, lhotse's manifests, a data dir "
        "with wav.scp and text, or recordings with an .stm or SegLST .json transcript"
    )


def read_corpus(path: Path, imports: Imports | None = None) -> Corpus:
    if not path.exists():
        raise UserError(f"{path}: no such folder")
    corpus = _read(path, imports or Imports(Path(scratch().name)))
    leave_out_close_talk(corpus)
    if absent := [name for name in SETS if name not in corpus.sets]:
        if len(absent) == len(SETS):
            skipped = [f"{count:,} utterances are {why}" for why, count in corpus.skipped.items()]
            cause = next(iter(corpus.notes + skipped), "it holds no transcripts")
            raise UserError(f"{path}: no set has both audio and transcripts: {cause}")
        corpus.notes.append(f"the corpus has no {' or '.join(absent)} set")
    return corpus


def keep_channels(corpus: Corpus, channels: Sequence[int]) -> None:
    """Reduce every array to these of its microphones, counted from 1."""
    for sessions in corpus.sets.values():
        for session in sessions:
            for name, audio in session.arrays.items():
                session.arrays[name] = audio.only([n - 1 for n in channels])
