"""Where the marks and labels of the chart of WER against CPU cost go. The template draws them as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from steps_py.scoring.results import System


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def shared_area(self, other: Box) -> float:
        width = min(self.right, other.right) - max(self.left, other.left)
        return max(0, width) * max(0, min(self.bottom, other.bottom) - max(self.top, other.top))


PLOT = Box(56, 12, 1030, 372)
FREE = PLOT.left + 36
"""Front ends that cost nothing stand here, to the left of the logarithmic axis."""
LETTER, LINE = 6.7, 14
"""A label's width for each character, and its height."""


@dataclass(frozen=True)
class Mark:
    system: System
    x: float
    y: float
    interval: tuple[float, float]
    label: Box
    unbeaten: bool
    """True if every front end with a lower WER costs more."""


@dataclass(frozen=True)
class Chart:
    title: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    marks: list[Mark]


def _place(text: str, x: float, y: float, taken: Sequence[Box]) -> Box:
    """Beside its point, on the nearest line where it hides least."""
    width = LETTER * len(text)
    options = [
        Box(left, y + (step - 0.5) * LINE, left + width, y + (step + 0.5) * LINE)
        for step in sorted((n / 2 for n in range(-12, 13)), key=abs)
        for left in (x + 10, x - 10 - width)
    ]
    hidden = [sum(map(box.shared_area, taken)) + width * LINE - box.shared_area(PLOT) for box in options]
    return min(zip(hidden, options, strict=True), key=lambda pair: round(pair[0]))[1]


def cost_chart(systems: Sequence[System]) -> Chart | None:
    """For one set and model; None unless there are costs to compare."""
    points = sorted((s.cost, s.total.wer or 0, n) for n, s in enumerate(systems) if s.cost is not None)
    decades = [math.log10(cost) for cost, _, _ in points if cost]
    if len(points) < 2 or not decades:
        return None
    first, last = math.floor(min(decades)), math.floor(max(decades)) + 1
    low, high = (edge(bound for *_, n in points for bound in systems[n].interval) for edge in (min, max))
    steps = (step for step in (0.5, 1, 2, 5, 10, 20, 50) if high - low <= 7 * step)
    step = next(steps, 100 * math.ceil(high / 700))
    lowest, highest = math.floor(low / step), math.floor(high / step) + 1

    def x(cost: float) -> float:
        start = FREE + 90
        return start + (math.log10(cost) - first) / (last - first) * (PLOT.right - start) if cost else FREE

    def y(wer: float) -> float:
        return PLOT.bottom - (wer / step - lowest) / (highest - lowest) * (PLOT.bottom - PLOT.top)

    taken = [Box(x(cost) - 7, y(wer) - 7, x(cost) + 7, y(wer) + 7) for cost, wer, _ in points]
    marks, best = [], math.inf
    for cost, wer, n in points:
        system = systems[n]
        taken.append(_place(system.frontend, x(cost), y(wer), taken))
        interval = y(system.interval[0]), y(system.interval[1])
        marks.append(Mark(system, x(cost), y(wer), interval, taken[-1], unbeaten=wer <= best))
        best = min(best, wer)
    multiples = (1, 2, 5) if last - first <= 3 else (1,)
    costs = [0, *(k * 10**n for n in range(first, last) for k in multiples), 10**last]
    x_ticks = [(x(cost), f"{cost:g}") for cost in costs]
    y_ticks = [(y(n * step), f"{n * step:g}") for n in range(lowest, highest + 1)]
    return Chart(f"{systems[0].set}, {systems[0].model}", x_ticks, y_ticks, marks)
