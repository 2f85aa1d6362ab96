"""Word errors, counted by the same edit distance as Kaldi's."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import kaldialign

from steps_py.errors import UserError
from steps_py.files import read_text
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

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(
            self.words + other.words,
            self.substitutions + other.substitutions,
            self.deletions + other.deletions,
            self.insertions + other.insertions,
        )

    @property
    def errors(self) -> int:
        return self.substitutions + self.deletions + self.insertions

    @property
    def wer(self) -> float | None:
        """In percent; None where there is no reference word to divide by."""
        return 100 * self.errors / self.words if self.words else None

    def as_dict(self) -> dict[str, float | None]:
        return {"wer": self.wer, "errors": self.errors, **vars(self)}


def count(reference: str, hypothesis: str, norm: Norm = "kaldi") -> Counts:
    """The fewest edits that turn the reference into the hypothesis, both as written.

    >>> count("Pass the salt, please.", "pass a salt")
    Counts(words=4, substitutions=1, deletions=1, insertions=0)
    """
    got = scored_words(hypothesis, norm)
    said, omitted = best_reading(reference, got, norm)
    edits = kaldialign.edit_distance(said, got)
    return Counts(len(said) + omitted, *(int(edits[key]) for key in ("sub", "del", "ins")))


def align(reference: str, hypothesis: str, norm: Norm = "kaldi") -> list[tuple[str, str]]:
    """Pairs of a reference word and a hypothesis word; the side that has none is an empty string."""
    got = scored_words(hypothesis, norm)
    return kaldialign.align(best_reading(reference, got, norm).words, got, "")


def check_ids(references: Mapping[str, object], hypotheses: Mapping[str, object], origin: object) -> int:
    """Refuse a hypothesis that has no reference, and return how many references have no hypothesis."""
    if strangers := hypotheses.keys() - references.keys():
        others = f" (and {len(strangers) - 1} more)" if len(strangers) > 1 else ""
        raise UserError(f"{origin}: utterance '{min(strangers)}'{others} is not in the reference")
    return len(references) - len(hypotheses)


def warn_missing(missing: int, total: int, origin: object) -> None:
    if missing:
        log.warning("%s: no hypothesis for %d of %d utterances: scored as deletions", origin, missing, total)


def score(
    references: Mapping[str, str],
    hypotheses: Mapping[str, str],
    origin: object = "hypotheses",
    norm: Norm = "kaldi",
) -> Counts:
    """The total over utterances, both given by id. `origin` names the hypotheses in messages."""
    warn_missing(check_ids(references, hypotheses, origin), len(references), origin)
    return sum((count(text, hypotheses.get(id, ""), norm) for id, text in references.items()), Counts())


def read_transcripts(path: Path) -> dict[str, str]:
    """A Kaldi `text` file: on each line an utterance id, then its words."""
    texts: dict[str, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if fields := line.split():
            if fields[0] in texts:
                raise UserError(f"{path}, line {number}: utterance '{fields[0]}' appears twice")
            texts[fields[0]] = " ".join(fields[1:])
    return texts
