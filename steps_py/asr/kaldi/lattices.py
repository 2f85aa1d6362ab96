"""Best paths through word lattices, for every LM weight and insertion penalty at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from graphlib import TopologicalSorter
from itertools import groupby

import numpy as np

from steps_py.core.utterances import Weights

END = -1


def read_lattices(lines: Iterable[str]) -> Iterator[tuple[str, list[list[str]]]]:
    """The key and the rows of each compact lattice in a text archive."""
    for filled, rows in groupby(map(str.split, lines), key=bool):
        if filled:
            (key,), *rest = rows
            yield key, rest


def best_paths(rows: list[list[str]], grid: Sequence[Weights]) -> list[list[int]]:
    """The words of the cheapest path at each point: graph cost + acoustic cost / weight + penalty a word.

    This is `lattice-scale | lattice-add-penalty | lattice-best-path`, with the lattice read only once.
    """
    if not rows:
        return [[] for _ in grid]
    sources, words, costs = [], [], []
    arriving = defaultdict(list)
    for arc, row in enumerate(rows):
        # A final state has one field and an arc three; a weight of zero is left out.
        source, target, word, *weight = row if len(row) > 2 else (row[0], str(END), "0", *row[1:])
        graph, acoustic, _ = weight[0].split(",") if weight else ("0", "0", "")
        sources.append(int(source))
        words.append(int(word))
        costs.append((float(graph), float(acoustic), word != "0"))
        arriving[int(target)].append(arc)
    prices = np.array(costs) @ np.array([(1, 1 / weight, penalty) for weight, penalty in grid]).T
    start, origins = sources[0], np.array(sources)
    best = np.full((max(sources) + 2, len(grid)), np.inf)
    best[start] = 0
    via = np.zeros(best.shape, int)
    before = {state: [sources[arc] for arc in arcs] for state, arcs in arriving.items()}
    for state in TopologicalSorter(before).static_order():
        if state in arriving:
            arcs = np.array(arriving[state])
            totals = best[origins[arcs]] + prices[arcs]
            best[state], via[state] = totals.min(0), arcs[totals.argmin(0)]
    paths = []
    for point in range(len(grid)):
        path, state = [], END
        while state != start:
            arc = via[state, point]
            path.append(words[arc])
            state = sources[arc]
        paths.append([word for word in reversed(path) if word])
    return paths
