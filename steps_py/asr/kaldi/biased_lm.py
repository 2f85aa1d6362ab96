"""Language models that expect a few transcripts, but let the decoder hear something else (for clean-up)."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

ORDER = 4
DISCOUNT = 0.3
"""Taken from each count, and left for the shorter history."""
COMMON_WORDS = 100
START, END = -1, -2
History = tuple[int, ...]


def common_words(transcripts: Iterable[Sequence[int]]) -> dict[int, float]:
    """The most frequent words, each with its share of their uses."""
    counts = dict(Counter(word for words in transcripts for word in words).most_common(COMMON_WORDS))
    return {word: count / sum(counts.values()) for word, count in counts.items()}


def biased_grammar(
    transcripts: Iterable[Sequence[int]], common: Mapping[int, float], backoff_symbol: int
) -> Iterator[str]:
    """G as text: a back-off n-gram of the transcripts, whose unigrams are half theirs and half `common`."""
    following: dict[History, Counter[int]] = defaultdict(Counter)
    for transcript in transcripts:
        words = (START, *transcript, END)
        for n in range(1, len(words)):
            for first in range(max(0, n + 1 - ORDER), n + 1):
                following[words[first:n]][words[n]] += 1
    states = {history: n for n, history in enumerate(following)}  # the first is (START,)

    for history, counts in following.items():
        state, total = states[history], counts.total()
        if history:
            chances = {word: (count - DISCOUNT) / total for word, count in counts.items()}
            cost = -math.log(DISCOUNT * len(counts) / total)
            yield f"{state} {states[history[1:]]} {backoff_symbol} 0 {cost:.4f}"
        else:
            chances = {word: (counts[word] / total + common.get(word, 0)) / 2 for word in {*counts, *common}}
        for word, chance in sorted(chances.items()):
            if word == END:
                yield f"{state} {-math.log(chance):.4f}"
            else:
                after = (*history, word)[1 - ORDER :]
                yield f"{state} {states.get(after, states[()])} {word} {word} {-math.log(chance):.4f}"
