"""From written text to the words that are scored. References and hypotheses get the same normaliser."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Literal

from steps_py.scoring.markup import first_reading, without_tags

Norm = Literal["kaldi", "english", "basic"]

# Typographic quotes, dashes and dots, which CHiME's transcripts lack, are treated as the plain ones are.
_APOSTROPHES = str.maketrans("\u2018\u2019", "''")
_KALDI_PUNCTUATION = str.maketrans("\u2013\u2014\u2026", "   ", '".?,:;!\u201c\u201d') | _APOSTROPHES
_INAUDIBLE = re.compile(r"\[inaudible[- 0-9]*\]")
_HUMS = dict.fromkeys(("mhm", "mm", "mmm"), "hmm")

# Recognisers write hesitations in many ways or not at all, so none is scored, however long it is drawn out.
_HESITATION = re.compile(r"(?<![\w'])(?:m*h+m+|mm+|m+h|u+h*m+|h?u+h+(?:huh)?|hu+|a+h+|ha+|eh)(?![\w'])")
_DRAWN_OUT_OH = re.compile(r"\b(?:o+h+|ho+)\b")
_DIGIT = "one|two|three|four|five|six|seven|eight|nine|teen|ty"
_EXCLAIMED_OH = re.compile(rf"\b((?:\w*(?:{_DIGIT})) oh (?:{_DIGIT}))\b|\boh\b")
_OH = "ohh"  # stands in for the exclamation, which Whisper's normaliser would turn into the digit 0
_SPELLINGS = {"okay": "ok", "o.k": "ok", "goin": "going", "setup": "set up", "everyday": "every day"}
_SPELLINGS |= {
    "wi-fi": "wifi",
    "wi fi": "wifi",
    "shan't": "shall not",
    "cannot": "can not",
    "alright": "all right",
}
_SPELLING = re.compile(rf"\b(?:{'|'.join(map(re.escape, _SPELLINGS))})\b")

# Scripts that put no space between words: Thai and Lao, Japanese kana, and Chinese characters.
_UNSPACED = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]")


def kaldi_text(text: str) -> str:
    """As Kaldi's CHiME-5 recipe prepares a transcript: in lower case, and without punctuation.

    Tags, apostrophes and the hyphens of words stay.
    """
    text = " ".join(unicodedata.normalize("NFC", text).translate(_KALDI_PUNCTUATION).lower().split())
    text = _INAUDIBLE.sub("[inaudible]", text)
    # Kaldi filters whole lines, in which a space parts the id from the first word.
    return f" {text}".replace(" - ", " ").replace("mm-", "mm").strip()


@cache
def training_text(words: str) -> str:
    """Lower case without punctuation or markup. Tags such as [noise] stay."""
    return kaldi_text(first_reading(words))


def _kaldi(text: str) -> list[str]:
    return [_HUMS.get(word, word) for word in without_tags(kaldi_text(text)).split()]


@cache
def _whisper(english: bool) -> Callable[[str], str]:
    from whisper_normalizer.basic import BasicTextNormalizer
    from whisper_normalizer.english import EnglishTextNormalizer

    return EnglishTextNormalizer() if english else BasicTextNormalizer(preserve_marks=True)


def _english(text: str) -> list[str]:
    text = without_tags(unicodedata.normalize("NFC", text)).translate(_APOSTROPHES).lower()
    text = _DRAWN_OUT_OH.sub("oh", _HESITATION.sub(" ", text))
    text = _SPELLING.sub(lambda match: _SPELLINGS[match[0]], text)
    text = _EXCLAIMED_OH.sub(lambda match: match[1] or _OH, text)  # "two oh five" is a number
    return ["oh" if word == _OH else word for word in _whisper(True)(text).split() if word != "."]


def _basic(text: str) -> list[str]:
    return _UNSPACED.sub(r" \g<0> ", _whisper(False)(without_tags(text))).split()


_NORMALISERS = {"kaldi": _kaldi, "english": _english, "basic": _basic}


@lru_cache(maxsize=2**16)
def scored_words(text: str, norm: Norm = "kaldi") -> tuple[str, ...]:
    """The words that count.

    >>> scored_words("Okay, that's 25 dollars. [noise] Mm.", "kaldi")
    ('okay', "that's", '25', 'dollars', 'hmm')
    >>> scored_words("Okay, that's 25 dollars. [noise] Mm.", "english")
    ('ok', 'that', 'is', '$25')
    >>> scored_words("¿Qué año es?", "basic")
    ('qué', 'año', 'es')
    """
    return tuple(_NORMALISERS[norm](text))
