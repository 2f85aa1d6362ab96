"""Joining the single words of a CTM file where a normaliser has to see them together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from steps_py.core.segment import Segment
from steps_py.scoring.normalisers import Norm, scored_words

_CONTEXT_WORDS = 4
_LONGEST_PAUSE = 0.5
"""In seconds. No phrase goes on after a longer one."""


def _belong_together(before: Sequence[Segment], after: Sequence[Segment], norm: Norm) -> bool:
    if after[0].start - before[-1].end > _LONGEST_PAUSE:
        return False
    left, right = (" ".join(word.words for word in words) for words in (before, after))
    return scored_words(f"{left} {right}", norm) != scored_words(left, norm) + scored_words(right, norm)


def into_phrases(words: Iterable[Segment], norm: Norm) -> list[Segment]:
    """All other words stay single, and so keep their own times.

    >>> words = [Segment("ann", n, n + 1, word) for n, word in enumerate(["add", "twenty", "five", "eggs"])]
    >>> [(phrase.words, phrase.time) for phrase in into_phrases(words, "english")]
    [('add', (0, 1)), ('twenty five', (1, 3)), ('eggs', (3, 4))]
    """
    streams = defaultdict(list)
    for word in sorted(words, key=lambda word: word.start):
        streams[word.session, word.speaker].append(word)
    phrases: list[Segment] = []
    for stream in streams.values():
        for n, word in enumerate(stream):
            before, after = stream[max(0, n - _CONTEXT_WORDS) : n], stream[n : n + _CONTEXT_WORDS]
            if before and _belong_together(before, after, norm):
                phrases[-1] = replace(phrases[-1], end=word.end, words=f"{phrases[-1].words} {word.words}")
            else:
                phrases.append(word)
    return phrases
