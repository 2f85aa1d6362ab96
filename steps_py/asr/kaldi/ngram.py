"""A trigram with interpolated, modified Kneser-Ney smoothing (Chen and Goodman, 1998), as an ARPA file."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

Gram = tuple[str, ...]
ORDER = 3
START, END = "<s>", "</s>"


def _discounts(counts: Iterable[int]) -> list[float]:
    """What is taken from a count of 1, 2, and 3 or more. Text too regular to say gets half of each."""
    times = Counter(counts)
    if all(times[k] for k in (1, 2, 3, 4)):
        scale = times[1] / (times[1] + 2 * times[2])
        found = [k - (k + 1) * scale * times[k + 1] / times[k] for k in (1, 2, 3)]
        if min(found) > 0:
            return found
    return [0.5, 1.0, 1.5]


def _counts(sentences: Iterable[Sequence[str]]) -> list[Counter[Gram]]:
    """By order. Below the highest, an n-gram counts once for each word that it follows, if it follows any."""
    counts: list[Counter[Gram]] = [Counter() for _ in range(ORDER)]
    for sentence in sentences:
        words = (START, *sentence, END)
        for stop in range(2, len(words) + 1):
            gram = words[max(0, stop - ORDER) : stop]
            counts[len(gram) - 1][gram] += 1
    for n in range(ORDER - 1, 0, -1):
        counts[n - 1].update(gram[1:] for gram in counts[n])
    return counts


@dataclass(frozen=True)
class Trigram:
    probabilities: dict[Gram, float]
    backoffs: dict[Gram, float]

    @classmethod
    def train(cls, sentences: Iterable[Sequence[str]], vocabulary: Collection[str]) -> Trigram:
        """Words of the vocabulary that the text lacks share what is discounted from the unigrams."""
        model = cls({}, {})
        uniform = 1 / (len(vocabulary) + 1)
        for counts in _counts(sentences):
            discounts = _discounts(counts.values())
            totals: Counter[Gram] = Counter()
            freed: dict[Gram, float] = defaultdict(float)
            for gram, count in counts.items():
                totals[gram[:-1]] += count
                freed[gram[:-1]] += discounts[min(count, 3) - 1]
            model.backoffs.update({history: freed[history] / totals[history] for history in totals})
            for gram, count in counts.items():
                lower = model.probabilities[gram[1:]] if len(gram) > 1 else uniform
                kept = (count - discounts[min(count, 3) - 1]) / totals[gram[:-1]]
                model.probabilities[gram] = kept + model.backoffs[gram[:-1]] * lower
        unseen = model.backoffs.pop(()) * uniform
        for word in vocabulary:
            model.probabilities.setdefault((word,), unseen)
        model.probabilities[(START,)] = 1e-99
        return model

    def probability(self, gram: Gram) -> float:
        """The probability of the last word after those before it. It must be in the vocabulary."""
        if len(gram) == 1 or gram in self.probabilities:
            return self.probabilities[gram]
        return self.backoffs.get(gram[:-1], 1) * self.probability(gram[1:])

    def to_arpa(self) -> Iterator[str]:
        orders = [sorted(gram for gram in self.probabilities if len(gram) == n + 1) for n in range(ORDER)]
        yield "\\data\\"
        yield from (f"ngram {n}={len(grams)}" for n, grams in enumerate(orders, 1))
        for n, grams in enumerate(orders, 1):
            yield f"\n\\{n}-grams:"
            for gram in grams:
                backoff = f"\t{math.log10(self.backoffs[gram]):.6f}" if gram in self.backoffs else ""
                yield f"{math.log10(self.probabilities[gram]):.6f}\t{' '.join(gram)}{backoff}"
        yield "\n\\end\\"

    @classmethod
    def from_arpa(cls, lines: Iterable[str]) -> Trigram:
        """Read what `to_arpa` wrote."""
        model = cls({}, {})
        for line in lines:
            if "\t" in line:
                probability, words, *backoff = line.split("\t")
                gram = tuple(words.split())
                model.probabilities[gram] = 10 ** float(probability)
                if backoff:
                    model.backoffs[gram] = 10 ** float(backoff[0])
        return model
