"""The recordings on which the linker is trained, as the diariser's blocks find them."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.diarisation.parties import Simulate, long_party, parties
from egs.diariser.scenes import Scene, draw_scene
from steps_py.core.audio import ArraySource, Samples, Source
from steps_py.core.files import atomic
from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.core.utterances import RATE
from steps_py.segments.diariser.blocks import Findings, examine
from steps_py.segments.diariser.grid import BLOCK_CELLS, CELL
from steps_py.segments.diariser.models import Models
from steps_py.segments.diariser.run import plan_blocks

SCENE_BLOCKS, SCENES = 8, 91
CASTS = [(0, 1, 2, 3), (4, 5, 6, 7), (0, 3, 8, 9), (1, 2, 5, 6, 8, 9), (2, 4, 7, 8, 9), (1, 3, 6)]
"""The readers of each long party."""
PARTS = 7
Heard = tuple[Source, list[Segment]]


class Examined(NamedTuple):
    findings: list[Findings]
    truth: list[Segment]


def _close_talk(scene: Scene, rng: np.random.Generator) -> Samples:
    """(1, N) The dry voices mixed, over a little of the room."""
    mixed = scene.mixture[:1] * np.float32(50 * 10 ** (-rng.uniform(8, 25) / 20))
    for speech in scene.speeches:
        stretch = mixed[0, max(0, speech.start) : max(0, speech.start + len(speech.samples))]
        stretch += speech.samples[max(0, -speech.start) :][: len(stretch)]
    return mixed


def _scene(data: Path, seed: int) -> Heard:
    """Of seven scenes, two are heard close up on one channel, one from afar on one, and four on an array."""
    scene = draw_scene(seed, data, SCENE_BLOCKS * BLOCK_CELLS * CELL)
    if seed % 7 < 2:
        scene = replace(scene, mixture=_close_talk(scene, np.random.default_rng(seed)))
    truth = [
        Segment(str(s.talker), s.start / RATE, (s.start + len(s.samples)) / RATE) for s in scene.speeches
    ]
    return ArraySource(scene.mixture[:1] if seed % 7 == 2 else scene.mixture, RATE), truth


def _party(simulate: Simulate) -> Heard:
    party = simulate()
    return party.array, [replace(turn, speaker=party.readers[turn.speaker]) for turn in party.transcript]


def recordings(data: Path, folder: Path) -> Iterator[tuple[str, Callable[[], Heard]]]:
    """The name of each, and what simulates it."""
    for n, cast in enumerate(CASTS):
        seeds = range(2000 + 100 * n, 2000 + 100 * n + PARTS)
        for part, simulate in enumerate(long_party(data, "dev", folder, cast, seeds)):
            yield f"long{n}_{part}", partial(_party, simulate)
    for first in (100, 300):
        for seed, simulate in enumerate(parties(data, "dev", folder, first), first):
            yield f"party{seed}", partial(_party, simulate)
    for seed in range(20000, 20000 + SCENES):
        yield f"scene{seed}", partial(_scene, data, seed)


def examined(models: Models, folder: Path, recording: tuple[str, Callable[[], Heard]]) -> Examined:
    """It is kept in `folder`, since this takes most of the time."""
    name, simulate = recording
    path = folder / f"{name}.pickle"
    if not path.exists():
        source, truth = simulate()
        arrays = {"array": source}
        findings = [examine(models, arrays, block) for block in plan_blocks(arrays, Runner())]
        with atomic(path) as new:
            new.write_bytes(pickle.dumps(Examined(findings, truth)))
    return pickle.loads(path.read_bytes())
