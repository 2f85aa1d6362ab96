"""Puts a party together from its transcript's rows and its devices' files, for every format alike."""

from pathlib import Path

from steps_py.audio import Recording
from steps_py.corpus.entries import complete
from steps_py.corpus.model import Corpus, Party
from steps_py.corpus.transcripts import Row, to_entries

Devices = dict[str, list[Path]]
"""The files of each array or talker, in order of channel."""


def assemble(name: str, rows: list[Row], arrays: Devices, worn: Devices, test: bool, corpus: Corpus) -> Party:
    """A device that lacks a file counts as missing. What is skipped or assumed is noted in `corpus`."""
    entries = complete(name, to_entries(rows, arrays, test, corpus.skipped), corpus.skipped)
    party = Party(name, {}, {}, entries)
    for devices, found in ((arrays, party.arrays), (worn, party.worn)):
        for device, paths in sorted(devices.items()):
            if absent := [path for path in paths if not path.exists()]:
                party.missing[device] = absent
            else:
                found[device] = Recording.open(paths)
    if test and len(arrays) > 1 and not any(row.get("ref") for row in rows):
        first = min(arrays)
        corpus.notes.append(f"{name} names no reference array: {first} ({arrays[first][0].name}) is used")
    return party
