"""Train the diariser's weights into FOLDER/pairs.onnx and FOLDER/linker.npz. It needs `pip install onnx`."""

import argparse
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import torch

from benchmarks.diarisation.parties import parties
from egs.diariser.examples import write_example
from egs.diariser.linker import train_linker
from egs.diariser.pairs import train_pair_network
from egs.diariser.recordings import party_cases, scene_cases
from egs.diariser.voices import fit_voice_space, scene_voices
from steps_py.core.jobs import Runner
from steps_py.segments.diariser.models import Models
from steps_py.segments.diariser.settings import DiarisationSettings


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m egs.diariser", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--scale", type=float, default=1, help="a factor on the data and the steps")
    parser.add_argument("--nj", type=int, default=1)
    given = parser.parse_args()
    data, folder, runner = given.data, given.folder, Runner(given.nj)
    torch.set_num_threads(1)

    def seeds(first: int, count: int) -> range:
        return range(first, first + max(1, round(count * given.scale)))

    models = replace(Models.find(DiarisationSettings()), pair_network=folder / "pairs.onnx")
    (folder / "examples").mkdir(parents=True, exist_ok=True)
    write = partial(write_example, data, models.segmentation, folder / "examples")
    train_pair_network(runner.map(write, seeds(0, 2000), "scenes"), len(seeds(0, 10400)), models.pair_network)

    voices = runner.map(partial(scene_voices, data, models.voice_filters), seeds(10000, 150), "voices")
    space = fit_voice_space([*chain(*voices)])

    every_party = chain.from_iterable(
        parties(data, "dev", folder / "parties", seed) for seed in (100, 300, 400)
    )
    cases = runner.map(partial(party_cases, models), [*islice(every_party, len(seeds(0, 50)))], "parties")
    cases += runner.map(partial(scene_cases, models, data), seeds(20000, 126), "long scenes")
    train_linker([*chain(*cases)], space).save(folder / "linker.npz")


if __name__ == "__main__":
    main()
