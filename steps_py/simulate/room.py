"""A room: its size, where its arrays stand, and how the talkers move about in it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]
"""Positions in metres, (..., 3)."""

ARRAYS = {"kitchen": ("U01", "U02"), "dining": ("U03", "U04"), "living": ("U06", "U05")}
"""The rooms in the order of the visits. A room's first array is its reference."""
KINECT = np.array([-0.113, 0.036, 0.076, 0.113])
"""The microphones' places along the array."""
_SIZES = {
    "kitchen": ((3.8, 3.2, 2.4), (5.0, 4.2, 2.9)),
    "dining": ((4.0, 3.5, 2.4), (5.5, 4.5, 2.9)),
    "living": ((5.0, 4.0, 2.4), (6.5, 5.0, 2.9)),
}
_WALL_GAP, _ELBOW_ROOM, _WALKING_SPEED, _SWAY_SECONDS = 0.8, 0.9, 0.7, 3.0


@dataclass(frozen=True)
class Room:
    name: str
    size: Points
    t60: float
    arrays: dict[str, Points]
    door: Points

    @classmethod
    def draw(cls, rng: np.random.Generator, name: str, t60: float, arrays: int) -> Room:
        """Each array and the door have a wall of their own."""
        size = rng.uniform(*_SIZES[name])
        places = []
        for wall in rng.permutation(4)[:3]:
            along, across = wall % 2, 1 - wall % 2
            centre = np.array([0, 0, rng.uniform(0.8, 1.5)])
            centre[along] = size[along] * rng.uniform(0.3, 0.7)
            centre[across] = 0.2 if wall < 2 else size[across] - 0.2
            places.append(centre + np.outer(KINECT, np.eye(3)[along]))
        return cls(name, size, t60, dict(zip(ARRAYS[name][:arrays], places, strict=False)), places[2][0])

    @property
    def middle(self) -> Points:
        return self.size / 2

    def spot(self, rng: np.random.Generator, taken: list[Points]) -> Points:
        """A place for a mouth, clear of the walls and, if there is space, of those `taken`."""
        low, high = (_WALL_GAP, _WALL_GAP, 1.1), (*(self.size[:2] - _WALL_GAP), 1.7)
        spots = rng.uniform(low, high, (50, 3))
        clearance = np.full(len(spots), _ELBOW_ROOM)
        for other in taken:
            distance = np.linalg.norm((spots - other)[:, :2], axis=1)
            clearance = clearance.clip(max=distance)
        return spots[clearance.argmax()]


def _between(time: float, times: NDArray[np.float64], points: Points) -> Points:
    return np.array([np.interp(time, times, axis) for axis in points.T])


@dataclass(frozen=True)
class Walk:
    """A talker's way through a room: straight lines between spots, and a head that is never still."""

    times: NDArray[np.float64]
    spots: Points
    sway: Points

    def at(self, time: float) -> Points:
        sway = _between(time, np.arange(len(self.sway), dtype=float) * _SWAY_SECONDS, self.sway)
        return _between(time, self.times, self.spots) + sway


def walks(
    rng: np.random.Generator, room: Room, talkers: int, seconds: float, stay: float, sway: float
) -> list[Walk]:
    """Each talker sets off for a free spot after `stay` seconds on average."""
    routes: list[list[tuple[float, Points]]] = []
    for _ in range(talkers):
        routes.append([(0.0, room.spot(rng, [route[0][1] for route in routes]))])
    now = 0.0
    while (now := now + rng.exponential(stay / talkers)) < seconds:
        route = routes[rng.integers(talkers)]
        arrived, here = route[-1]
        if arrived < now:
            there = room.spot(rng, [other[-1][1] for other in routes])
            route += [(now, here), (now + float(np.linalg.norm(there - here)) / _WALKING_SPEED, there)]
    knots = int(seconds / _SWAY_SECONDS) + 2
    made = []
    for route in routes:
        times, spots = map(np.array, zip(*route, strict=True))
        head = rng.standard_normal((knots, 3)).clip(-3, 3) * sway * np.array([1, 1, 0.5])
        made.append(Walk(times, spots, head))
    return made
