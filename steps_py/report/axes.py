"""What the charts share: their size in pixels, and the axis of error rates."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from steps_py.scoring.results import System

Tick = tuple[float, str]
"""A position and its label."""


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float


PLOT = Box(48, 12, 530, 352)
"""Small enough for a narrow window and a portrait page, so that a chart's text is never scaled down."""


@dataclass(frozen=True)
class RateAxis:
    step: float
    lowest: int
    highest: int
    """Its ends, in steps."""

    @classmethod
    def around(cls, systems: Iterable[System]) -> RateAxis:
        bounds = [bound for system in systems for bound in system.interval]
        low, high = min(bounds), max(bounds)
        steps = (step for step in (0.5, 1, 2, 5, 10, 20, 50) if high - low <= 7 * step)
        step = next(steps, 100 * math.ceil(high / 700))
        return cls(step, math.floor(low / step), math.floor(high / step) + 1)

    def y(self, wer: float) -> float:
        share = (wer / self.step - self.lowest) / (self.highest - self.lowest)
        return round(PLOT.bottom - share * (PLOT.bottom - PLOT.top), 1)

    @property
    def ticks(self) -> list[Tick]:
        return [(self.y(n * self.step), f"{n * self.step:g}") for n in range(self.lowest, self.highest + 1)]


@dataclass(frozen=True)
class Point:
    system: System
    x: float
    y: float
    interval: tuple[float, float]
    """The heights of its ends."""

    @classmethod
    def at(cls, system: System, x: float, axis: RateAxis) -> Point:
        low, high = map(axis.y, system.interval)
        return cls(system, round(x, 1), axis.y(system.total.wer or 0), (low, high))
