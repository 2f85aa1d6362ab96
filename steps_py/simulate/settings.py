"""What can be chosen about a simulated corpus."""

from glob import glob
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from steps_py.core.config import Settings
from steps_py.core.errors import UserError

SET_ORDER = ("dev", "eval", "train")
"""Test sets are simulated first, so that they stay the same whatever the training set."""
T60 = Annotated[float, Field(ge=0.15, le=1.5)]
Channels = Annotated[tuple[Annotated[int, Field(ge=1)], ...], Field(min_length=1)]
Decibels = Annotated[float, Field(ge=-10, le=60)]


class SetSettings(Settings):
    parties: int = Field(ge=0, le=24)
    """How many parties, each with talkers and rooms of its own; 0 leaves the set out."""
    seconds: float = Field(ge=15, le=1800)
    """The length of each party."""


class MeasuredRoomSettings(Settings):
    responses: tuple[str, ...] = Field(min_length=1)
    """Files, or patterns such as `office/*.flac`. Each file is one position, heard by all microphones."""
    arrays: tuple[Channels, ...] = Field((), max_length=2)
    """The channels of each array, counted from 1. By default all channels are one array."""

    def files(self) -> list[Path]:
        found: list[str] = []
        for pattern in self.responses:
            matches = [pattern] if Path(pattern).is_file() else sorted(glob(pattern))  # noqa: PTH207
            if not matches:
                raise UserError(f"{pattern}: no such file")
            found += matches
        return [Path(name) for name in dict.fromkeys(found)]


class SimulationSettings(Settings):
    seed: int = Field(0, ge=0)
    """Another seed gives other talkers, sentences, rooms and noise."""
    train: SetSettings = SetSettings(parties=8, seconds=210)
    """The training set."""
    dev: SetSettings = SetSettings(parties=2, seconds=240)
    """The test set on which weights are chosen."""
    eval: SetSettings = SetSettings(parties=2, seconds=240)
    """The held-out test set."""

    speech: Path | None = None
    """A folder in LibriSpeech's layout, with a speaker for each talker. Without it, flite speaks."""
    talkers: tuple[Annotated[int, Field(ge=1, le=8)], ...] = Field((4,), min_length=1)
    """How many talk at each party, in the order dev, eval, train. The list is repeated as needed."""
    turns: tuple[Path, ...] = ()
    """Transcripts whose turn-taking the parties copy, one each in the order dev, eval, train."""
    overlap: float = Field(0.3, ge=0, le=0.6)
    """Without `turns`: the share of the time during which two or more talk."""
    move_seconds: float = Field(60, ge=2)
    """The mean time for which a talker stays at one spot."""
    sway: float = Field(0.04, ge=0, le=0.15)
    """How far a head strays from its spot: the standard deviation in metres."""
    directivity: float = Field(6, ge=0, le=12)
    """By how many dB talkers are louder towards their room's arrays than on average."""

    rooms: int = Field(3, ge=1, le=3)
    """How many rooms a party visits, of kitchen, dining room and living room."""
    measured_rooms: tuple[MeasuredRoomSettings, ...] = ()
    """Real rooms, taken in turn, in place of simulated ones."""
    open_plan: bool = True
    """Arrays in other rooms hear the talkers as if in their own, turned away; otherwise through a door."""
    arrays_per_room: int = Field(1, ge=1, le=2)
    """Kitchen, dining and living room have U01, U03 and U06; with 2, also U02, U04 and U05."""
    t60: tuple[T60, T60] = (0.3, 0.6)
    """The range of the rooms' reverberation times, in seconds."""
    snr: tuple[Decibels, Decibels] = (20, 28)
    """The range, over rooms, of one talker's power over that of the two noise sources, in dB."""
    steady_noise: Path | None = None
    """A recording for the steady source. Without it, synthetic hum and hiss."""
    clatter: Path | None = None
    """A recording for the clattering source. Without it, synthetic knocks on dishes."""
    crosstalk: Decibels = 22
    """How many dB weaker than its wearer a worn microphone hears the room."""

    clock_offset: float = Field(0.2, ge=0, le=10)
    """Each array starts recording up to this many seconds early."""
    clock_drift: float = Field(0, ge=0, le=1000)
    """Each array's clock is off by up to this many parts per million, either way."""
    drops_per_minute: float = Field(0, ge=0, le=30)
    """How often an array loses 16 to 128 ms of audio."""

    @model_validator(mode="before")
    @classmethod
    def _complete_sets(cls, values: Any) -> Any:
        """`dev: {seconds: 60}` keeps the default number of parties."""
        if not isinstance(values, dict):
            return values
        given = [name for name in SET_ORDER if isinstance(values.get(name), dict)]
        return values | {name: dict(cls.model_fields[name].default) | values[name] for name in given}

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name, (low, high) in (("t60", self.t60), ("snr", self.snr)):
            if low > high:
                raise ValueError(f"{name} is a range: write the lower value first")
        if not any(getattr(self, name).parties for name in SET_ORDER):
            raise ValueError("every set has 0 parties")
        return self

    def describe(self) -> str:
        speech = "recorded read speech" if self.speech else "synthetic speech (flite's four voices, warped)"
        noise = "recorded" if self.steady_noise or self.clatter else "synthetic"
        turns = "a transcript's" if self.turns else "synthetic"
        parts = f"{speech}{' in measured rooms' if self.measured_rooms else ''}, {noise} noise"
        return f"Simulated dinner parties, not CHiME audio: {parts} and {turns} turn-taking."
