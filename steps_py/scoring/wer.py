"""Word errors, counted by the same edit distance as Kaldi's."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import add
from typing import NamedTuple

import kaldialign

from steps_py.core.errors import UserError
from steps_py.core.segment import Segment
from steps_py.scoring.alternatives import best_reading
from steps_py.scoring.normalisers import Norm, scored_words

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Counts:
    """Errors against `words` reference words. Counts add; rates must never be averaged."""

    words: int = 0
    substitutions: int = 0
    deletions: int = 0
    insertions: int = 0

    def __add__(self, other: Counts) -> Counts:
        return Counts(*map(add, vars(self).values(), vars(other).values(), strict=True))

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float | None:
        """In percent; None where there is no reference word to divide by."""
        return 100 * self.errors / self.words if self.words else None

    def as_dict(self) -> dict[str, float | None]:
        return {"wer": self.wer, "errors": self.errors, **vars(self)}


class Scored(NamedTuple):
    reference: Segment
    hypothesis: str
    counts: Counts


def edits(said: Sequence[str], got: Sequence[str]) -> Counts:
    """The fewest edits between two lists of words that are already normalised."""
    found = kaldialign.edit_distance(said, got)
    return Counts(len(said), *(int(found[key]) for key in ("sub", "del", "ins")))


def count(reference: str, hypothesis: str, norm: Norm = "kaldi") -> Counts:
    """The fewest edits that turn the reference into the hypothesis, both as written.

    >>> count("Pass the salt, please.", "pass a salt")
    Counts(words=4, substitutions=1, deletions=1, insertions=0)
    """
    got = scored_words(hypothesis, norm)
    said, omitted = best_reading(reference, got, norm)
    return edits(said, got) + Counts(words=omitted)


def align(reference: str, hypothesis: str, norm: Norm = "kaldi") -> list[tuple[str, str]]:
    """Pairs of a reference word and a hypothesis word; the side that has none is an empty string."""
    got = scored_words(hypothesis, norm)
    return kaldialign.align(best_reading(reference, got, norm).words, got, "")


def score(
    reference: Sequence[Segment],
    hypothesis: Sequence[Segment],
    origin: object = "hypotheses",
    norm: Norm = "kaldi",
) -> list[Scored]:
    """Each segment of the reference against the hypothesis of the same id. One that has none is deleted.

    `origin` names the hypothesis in messages.

    >>> said = [Segment("ann", 0, 2, "Pass the salt.", id="a"), Segment("bob", 1, 3, "Here.", id="b")]
    >>> heard = [Segment("ann", 0, 2, "pass a salt", id="a"), Segment("bob", 1, 3, "here", id="b")]
    >>> total(score(said, heard)).wer
    25.0
    """
    words = {segment.id: segment.words for segment in hypothesis}
    if strangers := words.keys() - {segment.id for segment in reference}:
        others = f" (and {len(strangers) - 1} more)" if len(strangers) > 1 else ""
        raise UserError(f"{origin}: utterance '{min(strangers)}'{others} is not in the reference")
    if missing := len(reference) - len(words):
        share = f"{missing} of {len(reference)}"
        log.warning("%s: no hypothesis for %s utterances: scored as deletions", origin, share)
    pairs = ((segment, words.get(segment.id, "")) for segment in reference)
    return [Scored(segment, text, count(segment.words, text, norm)) for segment, text in pairs]


def total(scored: Iterable[Scored]) -> Counts:
    return sum((utterance.counts for utterance in scored), Counts())
