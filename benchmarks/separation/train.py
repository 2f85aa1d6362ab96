"""Train the post-filter of gss, from nothing but the simulator.

    python -m benchmarks.separation.train FOLDER

FOLDER keeps the examples. The weights go to FOLDER/postfilter.npz: copy them to steps_py/dsp, and raise
`Gss.version`.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import click
import numpy as np
import torch
from numpy.typing import NDArray

from benchmarks.separation.examples import PAIRS, party_examples
from steps_py.core.artefacts import Artefact
from steps_py.core.jobs import Runner, all_cores
from steps_py.core.tools import require
from steps_py.dsp import postfilter

WIDTH = 32
BATCH, FRAMES = 4, 48
LEARNING_RATE = 0.004
LOUDNESS, QUIETEST = 0.15, 1e-4
"""The loss compares (energy + `QUIETEST`) ** `LOUDNESS`, where the talker's mean energy is 1."""
WAVEFORM_SHARE = 0.3
"""By loudness alone, the network would fill a band with whoever has the right level in it."""
HELD_OUT = 6
"""The first parties only check the training."""

Weights = Mapping[str, torch.Tensor]


def first_weights(features: int) -> Weights:
    """Each block starts as nearly nothing, and the network as nearly the mixture's own mask."""

    def matrix(rows: int, columns: int, gain: float) -> torch.Tensor:
        return torch.randn(rows, columns) * gain / rows**0.5

    weights = {"input": matrix(features, WIDTH, 1), "input_bias": torch.zeros(WIDTH)}
    for n in range(len(postfilter.DILATIONS)):
        weights[f"frames{n}"], weights[f"bias{n}"] = matrix(3 * WIDTH, WIDTH, 1), torch.zeros(WIDTH)
        weights[f"all_bands{n}"] = matrix(WIDTH, WIDTH, 0.3)
        weights[f"bands{n}"] = matrix(3 * WIDTH, WIDTH, 0.3)
    weights |= {"output": matrix(WIDTH, 4, 0.1), "output_bias": torch.tensor([0.5, -0.5, -0.5, -1.5])}
    return {name: values.requires_grad_() for name, values in weights.items()}


def loss(examples: NDArray[np.float16], weights: Weights) -> torch.Tensor:
    """The squared distance of the bands' loudnesses, which for `WAVEFORM_SHARE` also counts their angle."""
    batch = torch.from_numpy(examples).float()
    roots = batch[..., -len(PAIRS) :].movedim(-1, 0).contiguous()
    product = dict(zip(PAIRS, roots * roots.abs(), strict=True))
    gains = postfilter.network(batch[..., : -len(PAIRS)], weights).movedim(-1, 0).contiguous().unbind()
    talker = len(gains)
    terms = [(1 + (a != b)) * product[a, b] * gains[a] * gains[b] for a, b in PAIRS if b < talker]
    energy, wanted = sum(terms) + QUIETEST, product[talker, talker] + QUIETEST
    shared = sum(gain * product[a, talker] for a, gain in enumerate(gains)) + QUIETEST
    likeness = 1 - WAVEFORM_SHARE * (1 - shared / (energy * wanted).sqrt())
    ours, theirs = energy**LOUDNESS, wanted**LOUDNESS
    return (ours**2 + theirs**2 - 2 * ours * theirs * likeness).mean()


def trained(examples: NDArray[np.float16], held_out: NDArray[np.float16], steps: int) -> Weights:
    torch.manual_seed(0)
    rng, weights = np.random.default_rng(0), first_weights(examples.shape[-1] - len(PAIRS))
    inner = {name for name in weights if name.startswith(("frames", "bands", "all_bands"))}
    optimisers = [
        torch.optim.Muon(
            [weights[name] for name in sorted(inner)], weight_decay=0.02, adjust_lr_fn="match_rms_adamw"
        ),
        torch.optim.Adam([values for name, values in weights.items() if name not in inner]),
    ]
    for step in range(steps):
        starts = rng.integers(len(examples) - FRAMES, size=BATCH)
        loss(examples[starts[:, None] + np.arange(FRAMES)], weights).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 0.1)
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * min((step + 1) / 50, 1 - step / steps)
            optimiser.step()
            optimiser.zero_grad()
        if (step + 1) % (steps // 10) == 0:
            with torch.no_grad():
                losses = [loss(part, weights) for part in np.array_split(held_out, 1 + len(held_out) // 200)]
            print(f"step {step + 1}: loss {np.mean(losses):.5f} on the held-out parties", flush=True)
    return weights


def _write_party(number: int, path: Path) -> None:
    np.save(path, party_examples(number))


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--parties", default=100, help="Each lasts half a minute.")
@click.option("--steps", type=click.IntRange(min=10), default=6000)
@click.option("--nj", default=all_cores(), help="Jobs that make the examples.")
def main(folder: Path, parties: int, steps: int, nj: int) -> None:
    require("flite")
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{n}.npy" for n in range(parties)]
    Runner(nj).build([Artefact(p, partial(_write_party, n, p)) for n, p in enumerate(paths)], "parties")
    torch.set_num_threads(1)
    held_out, examples = (np.concatenate([np.load(p) for p in part]) for part in np.split(paths, [HELD_OUT]))
    weights = trained(examples, held_out, steps)
    np.savez(folder / "postfilter.npz", **{name: w.detach().half().numpy() for name, w in weights.items()})


if __name__ == "__main__":
    main()
