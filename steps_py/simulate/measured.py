"""A real room, known by impulse responses that were measured from a few positions in it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from steps_py.core.audio import Recording, Samples, Span
from steps_py.core.errors import UserError
from steps_py.core.utterances import RATE, resample
from steps_py.simulate.acoustics import HANDOVER, Listener
from steps_py.simulate.room import ARRAYS, Points, Walk
from steps_py.simulate.settings import MeasuredRoomSettings

LONGEST_SECONDS = 10
MEAN_ENERGY = 2.0
"""About that of a simulated room's responses, so that the settings for noise mean the same in both."""
LEAD = 64
"""The most samples that are kept before the direct sound."""


def read_responses(paths: list[Path]) -> Samples:
    """(positions, channels, length), less the measurement's delay. The positions keep their levels."""
    responses: list[Samples] = []
    for path in paths:
        audio = Recording.open([path])
        if audio.seconds > LONGEST_SECONDS:
            raise UserError(f"{path}: lasts over {LONGEST_SECONDS} s, so it is no impulse response")
        response = np.stack([resample(x, audio.rate, RATE) for x in audio.read(Span(0, audio.length))])
        if not response.any():
            raise UserError(f"{path}: holds only silence, so it is no impulse response")
        if responses and len(response) != len(responses[0]):
            raise UserError(f"{path}: has {len(response)} channels, but {paths[0]} has {len(responses[0])}")
        peaks = abs(response).max(axis=0)
        direct = int(np.argmax(peaks > peaks.max() / 4))
        responses.append(response[:, max(0, direct - LEAD) :])
    length = max(response.shape[1] for response in responses)
    padded = np.stack([np.pad(response, ((0, 0), (0, length - response.shape[1]))) for response in responses])
    return padded * np.sqrt(MEAN_ENERGY / np.square(padded).sum(axis=-1).mean()).astype(np.float32)


def _point(position: int) -> Points:
    """Where the measured positions lie is unknown, so a point holds only the number of its position."""
    return np.array([position, 0.0, 0.0])


@dataclass(frozen=True)
class MeasuredAcoustics(Listener):
    responses: Samples
    """(positions, microphones, length)"""

    def response(self, source: Points, directivity: float = 0) -> Samples:
        """The loudspeaker's own directivity is in the measurement, and no other is added."""
        return self.responses[round(source[0])]

    def tail(self, source: Points) -> Samples:
        response = self.response(source)
        times = np.arange(response.shape[1]) / RATE
        return response * np.interp(times, HANDOVER, (0, 1)).astype(np.float32)


@dataclass(frozen=True)
class Seats(Walk):
    """A talker who is at `spots[n]` from `times[n]` on: nothing was measured between the positions."""

    def at(self, time: float) -> Points:
        return self.spots[np.searchsorted(self.times, time, "right") - 1]


@dataclass(frozen=True)
class MeasuredRoom:
    """It stands in for a simulated `Room`."""

    name: str
    arrays: dict[str, Samples]
    """The responses (positions, microphones, length) of each array."""
    positions: int

    @classmethod
    def read(cls, name: str, settings: MeasuredRoomSettings) -> MeasuredRoom:
        paths = settings.files()
        responses = read_responses(paths)
        channels = responses.shape[1]
        arrays = settings.arrays or (tuple(range(1, channels + 1)),)
        if (highest := max(map(max, arrays))) > channels:
            raise UserError(f"{paths[0]}: there is no channel {highest}, only {channels}")
        chosen = [responses[:, [channel - 1 for channel in array]] for array in arrays]
        return cls(name, dict(zip(ARRAYS[name], chosen, strict=False)), len(paths))

    @property
    def door(self) -> Points:
        return _point(self.positions - 1)

    @property
    def middle(self) -> Points:
        return _point(self.positions // 2)

    def spot(self, rng: np.random.Generator, taken: list[Points]) -> Points:
        """A position that is not `taken`, if there is one."""
        free = np.setdiff1d(np.arange(self.positions), [point[0] for point in taken])
        return _point(rng.choice(free) if len(free) else int(rng.integers(self.positions)))

    def walks(self, rng: np.random.Generator, talkers: int, seconds: float, stay: float) -> list[Walk]:
        """Now and then a talker takes another position, and swaps with whoever is there."""
        if talkers > self.positions:
            raise UserError(f"a measured room has {self.positions} positions, too few for {talkers} talkers")
        times, seatings = [0.0], [rng.permutation(self.positions)]
        while self.positions > 1 and (now := times[-1] + rng.exponential(stay / talkers)) < seconds:
            seating: NDArray[np.int64] = seatings[-1].copy()
            mover = rng.integers(talkers)
            other = (mover + rng.integers(1, self.positions)) % self.positions
            if other < talkers and rng.uniform() < 0.5:  # a swap moves two talkers, so half are passed over
                other = mover
            seating[[mover, other]] = seating[[other, mover]]
            times.append(now)
            seatings.append(seating)
        routes = (
            np.stack([_point(int(seating[talker])) for seating in seatings]) for talker in range(talkers)
        )
        return [Seats(np.array(times), route, np.zeros((1, 3))) for route in routes]
