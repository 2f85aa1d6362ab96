"""From what a model writes to spoken words, and when each was said."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

_NOT_SPOKEN = re.compile(r"\[.*?\]|\(.*?\)|<.*?>|\*.*?\*|♪")


class Word(NamedTuple):
    text: str
    start: float
    end: float
    """In seconds."""

    def later(self, seconds: float) -> Word:
        return Word(self.text, self.start + seconds, self.end + seconds)


class Tokens(NamedTuple):
    """A model's output for one piece of audio."""

    ids: list[int]
    frames: Sequence[int] | None = None
    """The encoder's frame at which each was emitted. A sequence-to-sequence model does not tell."""
    frame_seconds: float = 0.0


def _blank_out_sounds(text: str) -> str:
    return _NOT_SPOKEN.sub(lambda match: " " * len(match[0]), text)


def spoken_text(text: str) -> str:
    """A model's output without what it says about the sound: (laughs), [MUSIC], *sighs* or <unk>."""
    return " ".join(_blank_out_sounds(text).split())


def timed_words(tokens: Tokens, decode: Callable[[list[int]], str], seconds: float) -> list[Word]:
    """The words of `spoken_text`, each from the start of its first character to the end of its last.

    A character has the frame of the token that adds it to the text. Without frames, the characters share
    the piece's `seconds` equally.
    """
    ids, text = tokens.ids, decode(tokens.ids)
    if not text:
        return []
    if tokens.frames is None:
        duration = seconds / len(text)
        starts = duration * np.arange(len(text))
    else:
        duration = tokens.frame_seconds
        # Decoding each prefix works with any tokenizer, however it joins or merges tokens.
        written = np.maximum.accumulate([len(decode(ids[: n + 1])) for n in range(len(ids))])
        adding_token = np.searchsorted(written, np.arange(len(text)), side="right")
        starts = duration * np.array(tokens.frames)[adding_token]
    found = re.finditer(r"\S+", _blank_out_sounds(text))
    return [Word(w[0], float(starts[w.start()]), float(starts[w.end() - 1]) + duration) for w in found]
