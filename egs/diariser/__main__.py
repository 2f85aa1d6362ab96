"""Train the diariser's weights into FOLDER: pairs.onnx, which needs `pip install onnx`, or linker.npz."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from egs.diariser.cases import training_cases, whole_cases
from egs.diariser.examples import write_example
from egs.diariser.linker import train_linker
from egs.diariser.pairs import train_pair_network
from egs.diariser.recordings import examined, recordings
from egs.diariser.voices import fit_voice_space
from steps_py.core.jobs import Runner
from steps_py.segments.diariser.models import Models
from steps_py.segments.diariser.settings import DiarisationSettings

SCENES, STEPS = 2000, 10400


def make_pair_network(data: Path, folder: Path, models: Models, runner: Runner) -> None:
    (folder / "examples").mkdir(parents=True, exist_ok=True)
    write = partial(write_example, data, models.segmentation, folder / "examples")
    train_pair_network(runner.map(write, range(SCENES), "scenes"), STEPS, folder / "pairs.onnx")


def make_linker(data: Path, folder: Path, models: Models, runner: Runner) -> None:
    """It learns from what the folder's pair network finds, or else the shipped one."""
    if (folder / "pairs.onnx").exists():
        models = replace(models, pair_network=folder / "pairs.onnx")
    (folder / "examined").mkdir(parents=True, exist_ok=True)
    simulators = dict(recordings(data, folder / "parties"))
    found = runner.map(partial(examined, models, folder / "examined"), list(simulators.items()), "recordings")
    by_name = dict(zip(simulators, found, strict=True))
    space = fit_voice_space(whole_cases(by_name))
    train_linker(list(training_cases(by_name, np.random.default_rng(0))), space).save(folder / "linker.npz")


def main() -> None:
    parts = {"pairs": make_pair_network, "linker": make_linker}
    parser = argparse.ArgumentParser(prog="python -m egs.diariser", description=__doc__)
    parser.add_argument("part", choices=list(parts))
    parser.add_argument("data", type=Path, help="the folder of reference data")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--nj", type=int, default=1)
    given = parser.parse_args()
    torch.set_num_threads(1)
    parts[given.part](given.data, given.folder, Models.find(DiarisationSettings()), Runner(given.nj))


if __name__ == "__main__":
    main()
