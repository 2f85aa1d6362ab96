"""Puts a session together from its transcript's rows and its devices' files, for every format alike."""

from steps_py.core.audio import Recording
from steps_py.corpus.drafts import Draft, Listing
from steps_py.corpus.imports import Imports
from steps_py.corpus.model import SUPPLIED, Corpus, Session
from steps_py.segments.complete import complete
from steps_py.segments.transcripts import reference_array, to_segments


def assemble(draft: Draft, set_name: str, corpus: Corpus, imports: Imports) -> Session:
    """Add a session to `corpus`, and note there what is skipped or assumed.

    A device that lacks a file counts as missing.
    """
    name, test = draft.name, set_name != "train"
    segments = complete(name, to_segments(draft.rows, draft.arrays, test, corpus.skipped), corpus.skipped)
    session = Session(name, {}, {}, transcript=segments, segments=segments)
    for devices, found in ((draft.arrays, session.arrays), (draft.worn, session.worn)):
        for label, device in sorted(devices.items()):
            paths = [imports.file(source, name) for source in device.sources]
            if absent := [path for path in paths if not path.exists()]:
                session.missing[label] = absent
            else:
                whole = Recording.open(paths)
                found[label] = whole if device.channels is None else whole.only(device.channels)
    if untimed := sum(not segment.time_on(array) for array in session.arrays for segment in segments):
        corpus.notes.append(f"{name}: {untimed:,} times are missing or run backwards, over all its arrays")
    if test and len(draft.arrays) > 1 and not any(map(reference_array, draft.rows)):
        corpus.without_reference.setdefault(set_name, []).append(name)
    corpus.sets.setdefault(set_name, []).append(session)
    return session


def assemble_all(listing: Listing, imports: Imports) -> Corpus:
    corpus = Corpus(SUPPLIED, False, {}, +listing.skipped, list(listing.notes), listing.caveats)
    for set_name, drafts in listing.sets.items():
        for draft in drafts:
            session = assemble(draft, set_name, corpus, imports)
            for device, paths in session.missing.items():
                corpus.notes.append(f"{session.name} has no audio from {device}: {paths[0]}")
    return corpus
