"""Markup in transcripts: tags, and the alternations and optional words of NIST's scoring toolkit (SCTK)."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

# NOTSOFAR's <ST/> and <PName> ... </PName>, and STM's labels such as <o,f0,male>. Kaldi's <unk> is a word.
_ANGLE_TAG = re.compile(r"<(?!unk>)(?:[^\s<>][^<>]*)?>", re.IGNORECASE)
_SQUARE_TAG = re.compile(r"\[[^\[\]]*\]")
_ALTERNATION = re.compile(r"\{([^{}]*/[^{}]*)\}")
_CHOICE = re.compile(
    r"(\{(?:[^{}]|\{[^{}]*\})*/(?:[^{}]|\{[^{}]*\})*\}|(?<!\S)\(+[^()]*\)+|(?i:%hesitation))"
)
_HESITATIONS = ("uh", "um", "ah", "eh", "er", "hmm")


class Stretch(NamedTuple):
    """Part of a reference."""

    readings: tuple[str, ...]
    """A hypothesis may match any one of them. `{ um / uh / @ }` has three, of which one is empty."""
    optional: bool = False
    """True for `(uh)`: its words count as correct if a hypothesis leaves them out."""


def without_angle_tags(text: str) -> str:
    """What a pair of tags encloses was said, and stays."""
    return _ANGLE_TAG.sub(" ", text)


def without_tags(text: str) -> str:
    """Remove the tags in angle brackets, and those in square ones, such as [noise] and [door slam]."""
    return _SQUARE_TAG.sub(" ", without_angle_tags(text))


def stretches(reference: str) -> Iterator[Stretch]:
    """A reference whose tags have been removed, cut at its alternations and optional words."""
    for number, part in enumerate(_CHOICE.split(reference)):
        if number % 2 == 0:
            yield Stretch((part,))
        elif part[0] == "{":
            yield Stretch(_readings(part))
        else:
            inner = part.strip("() ")
            yield Stretch(_HESITATIONS if inner.lower() == "%hesitation" else (inner,), part[0] == "(")


def _readings(text: str) -> tuple[str, ...]:
    """Every way to read text that holds alternations, innermost first."""
    parts = _ALTERNATION.split(text)
    if len(parts) == 1:
        return (" ".join(word.strip("()") for word in text.split() if word != "@"),)
    options = [part.split("/") if number % 2 else [part] for number, part in enumerate(parts)]
    chosen = (" ".join(words) for words in product(*options))
    return tuple(dict.fromkeys(reading for text in chosen for reading in _readings(text)))


def first_reading(reference: str) -> str:
    """The words to train on: the first of each alternation, and every optional one. Square tags stay."""
    return " ".join(stretch.readings[0] for stretch in stretches(without_angle_tags(reference)))
