"""Puts a party together from its transcript's rows and its devices' files, for every format alike."""

from steps_py.audio import Recording
from steps_py.corpus.drafts import Draft, Listing
from steps_py.corpus.entries import complete
from steps_py.corpus.imports import Imports
from steps_py.corpus.model import SUPPLIED, Corpus, Party
from steps_py.corpus.transcripts import reference_array, to_entries


def assemble(draft: Draft, set_name: str, corpus: Corpus, imports: Imports) -> Party:
    """Add a party to `corpus`, and note there what is skipped or assumed.

    A device that lacks a file counts as missing.
    """
    name, test = draft.name, set_name != "train"
    entries = complete(name, to_entries(draft.rows, draft.arrays, test, corpus.skipped), corpus.skipped)
    party = Party(name, {}, {}, entries)
    for devices, found in ((draft.arrays, party.arrays), (draft.worn, party.worn)):
        for label, device in sorted(devices.items()):
            paths = [imports.file(source, name) for source in device.sources]
            if absent := [path for path in paths if not path.exists()]:
                party.missing[label] = absent
            else:
                whole = Recording.open(paths)
                found[label] = whole if device.channels is None else whole.only(device.channels)
    if test and len(draft.arrays) > 1 and not any(map(reference_array, draft.rows)):
        corpus.without_reference.setdefault(set_name, []).append(name)
    corpus.sets.setdefault(set_name, []).append(party)
    return party


def assemble_all(listing: Listing, imports: Imports) -> Corpus:
    corpus = Corpus(SUPPLIED, False, {}, notes=list(listing.notes), caveats=listing.caveats)
    corpus.skipped.update(listing.skipped)
    for set_name, drafts in listing.sets.items():
        for draft in drafts:
            party = assemble(draft, set_name, corpus, imports)
            corpus.notes.extend(
                f"{party.name} has no audio from {d}: {p[0]}" for d, p in party.missing.items()
            )
    return corpus
