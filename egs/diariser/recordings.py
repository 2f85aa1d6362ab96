"""The recordings on which the linker is trained, as the diariser's blocks find them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.diarisation.parties import Party
from egs.diariser.linker import Case
from egs.diariser.scenes import Scene, draw_scene
from steps_py.core.audio import ArraySource, Samples, Source
from steps_py.core.jobs import Runner
from steps_py.core.segment import Segment
from steps_py.core.utterances import RATE
from steps_py.segments.diariser.blocks import examine
from steps_py.segments.diariser.grid import BLOCK_CELLS, CELL
from steps_py.segments.diariser.models import Models
from steps_py.segments.diariser.run import plan_blocks

SCENE_BLOCKS = 8


def _cases(models: Models, source: Source, truth: list[Segment]) -> list[Case]:
    """The whole recording, and its first one and two main blocks: short recordings must work too."""
    arrays = {"array": source}
    findings = [examine(models, arrays, block) for block in plan_blocks(arrays, Runner())]
    return [Case.of(findings[:blocks], truth) for blocks in (None, 1, 3)] if truth else []


def party_cases(models: Models, party: Party) -> list[Case]:
    """A whole party counts twice. Its voices are not warped, so they are as alike as real ones."""
    cases = _cases(models, party.array, party.transcript)
    return [cases[0], *cases]


def _close_talk(scene: Scene, rng: np.random.Generator) -> Samples:
    """(1, N) The dry voices mixed, over a little of the room."""
    mixed = scene.mixture[:1] * np.float32(50 * 10 ** (-rng.uniform(8, 25) / 20))
    for speech in scene.speeches:
        stretch = mixed[0, max(0, speech.start) : max(0, speech.start + len(speech.samples))]
        stretch += speech.samples[max(0, -speech.start) :][: len(stretch)]
    return mixed


def scene_cases(models: Models, data: Path, seed: int) -> list[Case]:
    """Of seven scenes, two are heard close up on one channel, one from afar on one, and four on an array."""
    scene = draw_scene(seed, data, SCENE_BLOCKS * BLOCK_CELLS * CELL)
    if seed % 7 < 2:
        scene = replace(scene, mixture=_close_talk(scene, np.random.default_rng(seed)))
    truth = [
        Segment(str(s.talker), s.start / RATE, (s.start + len(s.samples)) / RATE) for s in scene.speeches
    ]
    return _cases(models, ArraySource(scene.mixture[:1] if seed % 7 == 2 else scene.mixture, RATE), truth)
