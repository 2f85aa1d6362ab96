"""What the recipe understood of a corpus, for the user to check before any work is done."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from steps_py.core.audio import Recording
from steps_py.corpus.model import Corpus, Session
from steps_py.scoring.alternatives import best_reading
from steps_py.scoring.normalisers import Norm

WIDTH = 110
MOST_SESSIONS, MOST_NOTES = 4, 20
"""The brief summary shows this many sessions of each set, and this many notes."""


def _files(audio: Recording, folder: Path) -> list[str]:
    names = [os.path.relpath(path, folder) for path in audio.paths]
    if audio.places != audio.stored:
        used = ", ".join(str(audio.stored.index(place) + 1) for place in audio.places)
        return [*names, f"(channel {used} of {len(audio.stored)})"]
    return names if len(audio.paths) == audio.channels else [*names, f"({audio.channels} channels)"]


def _listed(head: str, items: Sequence[str]) -> str:
    """Wrapped between items, never within one."""
    lines = [f"    {head}"]
    for item in items:
        if len(lines[-1]) + len(item) >= WIDTH:
            lines.append(" " * 7)
        lines[-1] += f" {item}"
    return "\n".join(lines)


def _references(session: Session, is_named: bool) -> str:
    counts = Counter(segment.reference_array for segment in session.transcript if segment.reference_array)
    shares = [f"{ref} ({n / counts.total():.0%})" for ref, n in counts.most_common()]
    listed = ", ".join(shares if len(counts) > 1 else counts)
    return f"; reference array {listed}{'' if is_named else ', as none is named'}" if listed else ""


def _session(session: Session, words: int, is_named: bool, folder: Path) -> str:
    size = f"{len(session.transcript):,} utterances, {words:,} words"
    lines = [f"  {session.name}: {size}{_references(session, is_named)}"]
    lines += [_listed(f"{name}:", _files(audio, folder)) for name, audio in session.arrays.items()]
    worn = [f"{talker}: {' '.join(_files(audio, folder))};" for talker, audio in session.worn.items()]
    return "\n".join([*lines, _listed("worn by" if worn else "no worn microphones", worn).rstrip(";")])


def _words(session: Session, norm: Norm) -> int:
    readings = (best_reading(segment.words, (), norm) for segment in session.transcript)
    return sum(len(reading.words) + reading.omitted for reading in readings)


def _first(lines: Sequence[str], most: int | None, what: str) -> Iterator[str]:
    yield from lines[:most]
    if most is not None and len(lines) > most:
        yield f"  ... and {len(lines) - most:,} more {what}"


def summary(corpus: Corpus, norm: Norm, *, brief: bool) -> Iterator[str]:
    """The words of test sets are counted by `norm`, and those of the training set by Kaldi's normaliser."""
    for name, sessions in corpus.sets.items():
        own_norm: Norm = "kaldi" if name == "train" else norm
        words = [_words(session, own_norm) for session in sessions]
        utterances = sum(len(session.transcript) for session in sessions)
        folders = [path.parent for s in sessions for _, audio in s.devices for path in audio.paths]
        folder = Path(os.path.commonpath(folders or [Path()]))
        size = f"{utterances:,} utterances, {sum(words):,} scored words ({own_norm})"
        yield f"{name}: {size}, in {len(sessions):,} session{'s' * (len(sessions) != 1)}"
        yield f"  audio in {folder}"
        unnamed = set(corpus.without_reference.get(name, ()))
        counted = zip(sessions, words, strict=True)
        described = [_session(session, n, session.name not in unnamed, folder) for session, n in counted]
        most = (1 if name == "train" else MOST_SESSIONS) if brief else None
        yield from _first(described, most, "sessions")
    yield from (f"skipped: {count:,} {reason}" for reason, count in sorted(corpus.skipped.items()))
    yield from _first([f"note: {note}" for note in corpus.notes], MOST_NOTES if brief else None, "notes")
