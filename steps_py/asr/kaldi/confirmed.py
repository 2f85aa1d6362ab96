"""Cutting an utterance down to the stretches in which a decoder heard what its transcript says."""

from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from steps_py.asr.kaldi.lexicon import UNKNOWN

EDGE_SECONDS = 0.2
"""The most silence that is kept where an utterance is cut."""


class HeardWord(NamedTuple):
    word: str
    start: float
    end: float


class Piece(NamedTuple):
    start: float
    end: float
    """In seconds from the start of the utterance."""
    text: str


def _is_tag(word: str) -> bool:
    return word.startswith("[") or word == UNKNOWN


def confirmed_pieces(
    said: Sequence[str], heard: Sequence[HeardWord], seconds: float, shortest: float
) -> Iterator[Piece]:
    """All of the utterance if the words agree, or else each run of agreeing words that lasts `shortest`.

    Transcribers are lax about tags such as [noise], so those are not compared, and the heard ones are kept.
    """
    written = [word for word in said if not _is_tag(word)]
    places = [n for n, found in enumerate(heard) if not _is_tag(found.word)]
    spoken = [heard[n].word for n in places]
    if written == spoken:
        yield Piece(0, seconds, " ".join([found.word for found in heard] or said))
        return
    for _, at, size in SequenceMatcher(None, written, spoken, autojunk=False).get_matching_blocks()[:-1]:
        first, last = places[at], places[at + size - 1]
        start = max(heard[first].start - EDGE_SECONDS, heard[first - 1].end if first else 0)
        end = min(heard[last].end + EDGE_SECONDS, heard[last + 1].start if last + 1 < len(heard) else seconds)
        if end - start >= shortest:
            yield Piece(start, end, " ".join(found.word for found in heard[first : last + 1]))
