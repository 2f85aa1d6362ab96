"""Parties of recorded speech on one four-microphone array, for tuning the diariser and for judging it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from steps_py.core.audio import Recording
from steps_py.core.config import parse
from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.corpus.read import read_corpus
from steps_py.simulate.build import declare_corpus
from steps_py.simulate.plans import plan_sessions
from steps_py.simulate.settings import SimulationSettings

SECONDS = 200


@dataclass(frozen=True)
class Split:
    """What the parties of one set are made from. The two sets share no speaker, transcript or response."""

    speakers: slice
    transcripts: tuple[str, ...]
    office_channels: tuple[int, ...]
    reverb_room: int
    first_seed: int


SPLITS = {
    "dev": Split(slice(0, None, 2), ("dev/S02", "train/S07", "train/S12"), (1, 2, 3, 4), 1, 100),
    "eval": Split(slice(1, None, 2), ("eval/S21", "dev/S09", "train/S22", "train/S03"), (5, 6, 7, 8), 2, 200),
}
ROOMS_AND_TALKERS = [
    *(("simulated", talkers) for talkers in (2, 3, 4, 5, 6, 2, 3, 4, 5, 6)),
    *(("office", talkers) for talkers in (2, 3, 4, 5, 6, 5, 6)),
    *(("reverb", talkers) for talkers in (2, 3, 4)),
]


@dataclass(frozen=True)
class Party:
    name: str
    room: str
    array: Recording
    transcript: list[Segment]
    readers: dict[str, str]
    """Each talker's number in LibriSpeech."""

    @property
    def talkers(self) -> int:
        return len({segment.speaker for segment in self.transcript})


Simulate = Callable[[], Party]


def speakers_of(data: Path, split: Split) -> list[Path]:
    return sorted(path for path in (data / "speech").iterdir() if path.is_dir())[split.speakers]


def _linked(speakers: list[Path], folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for speaker in speakers:
        if not (folder / speaker.name).exists():
            (folder / speaker.name).symlink_to(speaker.absolute())
    return folder


def _measured_rooms(data: Path, split: Split, room: str) -> list[dict[str, Any]]:
    if room == "office":
        return [{"responses": [f"{data}/office_rirs/*.flac"], "arrays": [split.office_channels]}]
    if room == "reverb":
        return [{"responses": [f"{data}/rirs*/*Room{split.reverb_room}*.wav"], "arrays": [[1, 3, 5, 7]]}]
    return []


def _party(data: Path, split: Split, speech: Path, root: Path, seed: int, room: str, talkers: int) -> Party:
    """It is simulated into `root`, unless it is there."""
    transcript = split.transcripts[seed % 100 % len(split.transcripts)]
    values = {
        "seed": seed,
        "train": {"parties": 0},
        "dev": {"parties": 1, "seconds": SECONDS},
        "eval": {"parties": 0},
        "speech": speech,
        "talkers": [talkers],
        "turns": [data / "transcriptions" / f"{transcript}.json"],
        "rooms": 1,
        "measured_rooms": _measured_rooms(data, split, room),
        "steady_noise": data / "noise" / "running_tap.flac",
        "clatter": data / "noise" / "doing_the_dishes.flac",
        "snr": [10, 15],
        "directivity": 0,
        "clock_offset": 0,
    }
    settings = parse(SimulationSettings, values)
    declare_corpus(settings, root, Runner()).build()
    (plan,), (session,) = plan_sessions(settings, root), read_corpus(root).sets["dev"]
    readers = [phrases[0].path.name.split("-")[0] for phrases in plan.phrases]
    return Party(
        root.name,
        room,
        session.arrays["U01"],
        session.transcript,
        dict(zip(plan.talkers, readers, strict=True)),
    )


def parties(data: Path, name: str, folder: Path, first_seed: int | None = None) -> Iterator[Simulate]:
    """The parties of the set `name`. Another `first_seed` gives more of the same kind."""
    split = SPLITS[name]
    speech = _linked(speakers_of(data, split), folder / f"{name}_speech")
    for seed, (room, talkers) in enumerate(ROOMS_AND_TALKERS, first_seed or split.first_seed):
        root = folder / f"{name}{seed}_{room}_{talkers}"
        yield partial(_party, data, split, speech, root, seed, room, talkers)


def long_party(
    data: Path, name: str, folder: Path, readers: Sequence[int], seeds: range
) -> Iterator[Simulate]:
    """The same talkers in the office, in a part for each seed. At each new part, all change places."""
    split = SPLITS[name]
    speakers = [speakers_of(data, split)[n] for n in readers]
    speech = _linked(speakers, folder / f"{name}{seeds.start}_speech")
    for seed in seeds:
        yield partial(
            _party, data, split, speech, folder / f"{name}{seed}_long", seed, "office", len(readers)
        )
