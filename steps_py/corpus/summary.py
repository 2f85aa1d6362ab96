"""What the recipe understood of a corpus, for the user to check before any work is done."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from steps_py.audio import PartialRecording, Recording
from steps_py.corpus.model import Corpus, Party
from steps_py.scoring.alternatives import best_reading
from steps_py.scoring.normalisers import Norm

WIDTH = 110
MOST_PARTIES, MOST_NOTES = 4, 20
"""In the brief summary: of each set, and in all."""


def _files(audio: Recording, folder: Path) -> list[str]:
    names = [os.path.relpath(path, folder) for path in audio.paths]
    if isinstance(audio, PartialRecording):
        return [
            *names,
            f"(channel {', '.join(str(row + 1) for row in audio.rows)} of {audio.files.channels})",
        ]
    return names if len(audio.paths) == audio.channels else [*names, f"({audio.channels} channels)"]


def _listed(head: str, items: Sequence[str]) -> str:
    """Wrapped between items, never within one."""
    lines = [f"    {head}"]
    for item in items:
        if len(lines[-1]) + len(item) >= WIDTH:
            lines.append(" " * 7)
        lines[-1] += f" {item}"
    return "\n".join(lines)


def _references(party: Party, is_named: bool) -> str:
    counts = Counter(entry.ref for entry in party.entries if entry.ref)
    shares = [
        ref if len(counts) == 1 else f"{ref} ({n / counts.total():.0%})" for ref, n in counts.most_common()
    ]
    return (
        f"; reference array {', '.join(shares)}{'' if is_named else ', as none is named'}" if shares else ""
    )


def _party(party: Party, words: int, is_named: bool, folder: Path) -> str:
    size = f"{len(party.entries):,} utterances, {words:,} words"
    lines = [f"  {party.name}: {size}{_references(party, is_named)}"]
    lines += [_listed(f"{name}:", _files(audio, folder)) for name, audio in party.arrays.items()]
    worn = [f"{talker}: {' '.join(_files(audio, folder))};" for talker, audio in party.worn.items()]
    return "\n".join([*lines, _listed("worn by" if worn else "no worn microphones", worn).rstrip(";")])


def _words(party: Party, norm: Norm) -> int:
    readings = (best_reading(entry.words, (), norm) for entry in party.entries)
    return sum(len(reading.words) + reading.omitted for reading in readings)


def _first(lines: Sequence[str], most: int | None, what: str) -> Iterator[str]:
    yield from lines[:most]
    if most is not None and len(lines) > most:
        yield f"  ... and {len(lines) - most:,} more {what}"


def summary(corpus: Corpus, norm: Norm, *, brief: bool) -> Iterator[str]:
    """The words of test sets are counted by `norm`, and those of the training set by Kaldi's normaliser."""
    for name, parties in corpus.sets.items():
        own_norm: Norm = "kaldi" if name == "train" else norm
        words = [_words(party, own_norm) for party in parties]
        utterances = sum(len(party.entries) for party in parties)
        devices = [audio for party in parties for audio in (*party.arrays.values(), *party.worn.values())]
        folder = Path(
            os.path.commonpath([path.parent for audio in devices for path in audio.paths] or [Path()])
        )
        size = f"{utterances:,} utterances, {sum(words):,} scored words ({own_norm})"
        yield f"{name}: {size}, in {len(parties):,} session{'s' * (len(parties) != 1)}"
        yield f"  audio in {folder}"
        unnamed = set(corpus.without_reference.get(name, ()))
        described = [_party(p, n, p.name not in unnamed, folder) for p, n in zip(parties, words, strict=True)]
        most = (1 if name == "train" else MOST_PARTIES) if brief else None
        yield from _first(described, most, "sessions")
    yield from (f"skipped: {count:,} {reason}" for reason, count in sorted(corpus.skipped.items()))
    yield from _first([f"note: {note}" for note in corpus.notes], MOST_NOTES if brief else None, "notes")
