"""Choosing, among the readings that a reference allows, the one that suits a hypothesis best."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from steps_py.scoring.markup import stretches, without_tags
from steps_py.scoring.normalisers import Norm, scored_words

Words = tuple[str, ...]


class Reading(NamedTuple):
    words: Words
    """To be aligned with the hypothesis."""
    omitted: int = 0
    """Optional words that the hypothesis leaves out. They count as words, and as correct."""


class _Path(NamedTuple):
    """A reading of the reference so far, against the start of the hypothesis. Paths sort best first."""

    errors: int
    penalty: int
    """Decides among equal errors as sclite's weights do: 1 for a substitution, and 2 for an omission."""
    reading: Reading


@lru_cache(maxsize=2**16)
def _choices(reference: str, norm: Norm) -> list[list[Reading]]:
    """For each stretch of the reference, the ways to read it."""
    choices = []
    for stretch in stretches(without_tags(reference)):
        readings = [Reading(scored_words(text, norm)) for text in stretch.readings]
        if stretch.optional and len(readings) == 1:
            choices += [[Reading((word,)), Reading((), 1)] for word in readings[0].words]
        elif stretch.optional:
            choices.append([*readings, Reading((), min(len(reading.words) for reading in readings))])
        else:
            choices.append(readings)
    return choices


def has_choices(reference: str, norm: Norm) -> bool:
    return any(len(readings) > 1 for readings in _choices(reference, norm))


def default_reading(reference: str, norm: Norm) -> Reading:
    """The first of each alternation, and every optional word."""
    return Reading(tuple(word for readings in _choices(reference, norm) for word in readings[0].words))


def best_reading(reference: str, hypothesis: Sequence[str], norm: Norm) -> Reading:
    """The reading with the fewest errors, by the usual table of edit distances, grown along each choice.

    >>> best_reading("(uh) { it's / it is } hot", ["it", "is", "hot"], "kaldi")
    Reading(words=('it', 'is', 'hot'), omitted=1)
    """
    if not has_choices(reference, norm):
        return default_reading(reference, norm)
    row = [_Path(inserted, 0, Reading(())) for inserted in range(len(hypothesis) + 1)]
    for readings in _choices(reference, norm):
        row = [min(paths) for paths in zip(*(_extend(row, r, hypothesis) for r in readings), strict=True)]
    return row[-1].reading


def _extend(row: list[_Path], reading: Reading, hypothesis: Sequence[str]) -> list[_Path]:
    for said in reading.words:
        above, row = row, [row[0]._replace(errors=row[0].errors + 1)]
        for n, got in enumerate(hypothesis):
            wrong, diagonal = said != got, above[n]
            matched = _Path(diagonal.errors + wrong, diagonal.penalty + wrong, diagonal.reading)
            deleted, inserted = (path._replace(errors=path.errors + 1) for path in (above[n + 1], row[-1]))
            row.append(min(matched, deleted, inserted))
    return [
        _Path(errors, penalty + 2 * reading.omitted, Reading(words + reading.words, left + reading.omitted))
        for errors, penalty, (words, left) in row
    ]
