"""Training the pair network, and writing it as ONNX."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from egs.diariser.network import PairNetwork
from steps_py.segments.diariser.grid import BLOCK_CELLS

LEARNING_RATE, EXAMPLES_PER_STEP = 4e-3, 3
SHORT_CROPS, LONG_CROPS = (48, 64, 80, 96), (96, 128, BLOCK_CELLS)
"""In cells. Short crops teach faster. The last fifth of the steps take long ones, like those met in use."""


def _loss(network: PairNetwork, path: Path, cells: slice) -> torch.Tensor:
    with np.load(path) as example:
        pairs, singles = example["pairs"][:, cells, cells], example["singles"][:, cells]
        talking, shares = example["talking"][:, cells], example["shares"][:, cells]
    shares = shares * (talking > 0)
    leader, lead = shares.argmax(axis=0), shares.max(axis=0)
    has_leader = np.clip((lead - 0.01) / 0.05, 0, 1)
    # A cell counts for less if two talkers are almost equally strong in it.
    is_clear = has_leader * np.clip(3 * (lead / (shares.sum(axis=0) + 1e-6) - 0.4), 0.1, 1)
    at_least = [np.clip(talking.sum(axis=0) - n, 0, 1) for n in range(3)]

    def tensor(values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values.astype(np.float32))

    (talks, same), cell_odds = network(tensor(pairs), tensor(singles))
    terms = [
        (2.0, talks, talking[leader], is_clear[:, None]),
        (1.4, same, leader == leader[:, None], is_clear * is_clear[:, None]),
        (0.4, cell_odds, np.stack([has_leader, *at_least]), np.ones(1)),
    ]
    return sum(
        factor * binary_cross_entropy_with_logits(odds, tensor(truth), tensor(weights))
        for factor, odds, truth, weights in terms
    )


def train_pair_network(examples: Sequence[Path], steps: int, output: Path) -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    with np.load(examples[0]) as example:
        inputs = tuple(torch.from_numpy(example[name].astype(np.float32)) for name in ("pairs", "singles"))
    network = PairNetwork(*map(len, inputs))
    matrices = {parameter for parameter in network.layers.parameters() if parameter.ndim == 2}
    optimisers = [
        torch.optim.Muon(
            [p for p in network.parameters() if p in matrices],
            weight_decay=0.01,
            adjust_lr_fn="match_rms_adamw",
        ),
        torch.optim.AdamW([p for p in network.parameters() if p not in matrices], betas=(0.9, 0.98)),
    ]
    for step in range(steps):
        done = step / steps
        for _ in range(EXAMPLES_PER_STEP):
            size = rng.choice(SHORT_CROPS if done < 0.8 else LONG_CROPS)
            start = rng.integers(BLOCK_CELLS - size + 1)
            _loss(network, examples[rng.integers(len(examples))], slice(start, start + size)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 3)
        share = min((step + 1) / 50, np.interp(done, (0.67, 0.8, 1), (1, 0.8, 0.01)))
        for optimiser in optimisers:
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * float(share)
            optimiser.step()
            optimiser.zero_grad()
    torch.onnx.export(
        network.eval(),
        inputs,
        output,
        input_names=["pairs", "singles"],
        output_names=["pair_odds", "cell_odds"],
        dynamic_axes={"pairs": {1: "cells", 2: "cells"}, "singles": {1: "cells"}},
        dynamo=False,
    )
