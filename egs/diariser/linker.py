"""Training the linker, easy first: in each state of the clustering, its best-scored merge should be right.

Scoring each pair for itself does not do: the search takes the best of hundreds, and so finds every slip.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import torch

from egs.diariser.cases import Case
from steps_py.segments.diariser.clusters import OUTSIDE, Clusters
from steps_py.segments.diariser.evidence import Evidence, VoiceSpace
from steps_py.segments.diariser.grid import Floats
from steps_py.segments.diariser.speakers import Linker, name_appearances

HIDDEN, MEMBERS, STEPS, BATCH = 24, 5, 1200, 48
HELP = (100, 100, 2, 0)
"""For each round. The first make only right merges, and the last meets what its own slips lead to."""
MOST_COST = 8
"""A wrong choice counts by the weight of the speech that it misnames, up to this."""
MOST_PAIRS = 150
"""A state keeps the pairs that the last round's linker likes best, and as many others."""


class State(NamedTuple):
    features: Floats
    """(pairs, features)"""
    is_right: np.ndarray
    """(pairs + 1,) The last choice is to stop."""
    log_costs: Floats
    """(pairs + 1,) How much each wrong choice would spoil; 0 for the right ones."""


@dataclass
class Recorder:
    """A judge that notes the states that it meets, and what would be right in each."""

    speakers: np.ndarray
    linker: Linker | None
    help: float
    """So much is added to the odds of a right merge, and taken from those of a wrong one."""
    rng: np.random.Generator
    states: list[State] = field(default_factory=list)

    def __call__(self, clusters: Clusters) -> Floats:
        contents, inside = np.zeros((len(clusters), self.speakers.max() + 1)), clusters.labels != OUTSIDE
        np.add.at(
            contents, (clusters.labels[inside], self.speakers[inside]), clusters.evidence.voices[inside, 0]
        )
        features, leaders = clusters.features(), contents.argmax(axis=1)
        odds = self.linker.odds(features) if self.linker else np.zeros(features.shape[:2])
        is_same = leaders[:, None] == leaders
        if self.rng.uniform() < (8 / len(clusters)) ** 1.5:  # the late states decide the count
            a, b = np.triu_indices(len(clusters), 1)
            order = np.argsort(-odds[a, b])
            chosen = np.append(order[:MOST_PAIRS], self.rng.permutation(order[MOST_PAIRS:])[:MOST_PAIRS])
            a, b = a[chosen], b[chosen]
            smaller = np.minimum(contents[a].sum(axis=1), contents[b].sum(axis=1))
            is_right = np.append(is_same[a, b], not is_same[a, b].any())
            costs = np.log(np.append(smaller, smaller @ is_same[a, b]).clip(0.1, MOST_COST))
            self.states.append(
                State(features[a, b], is_right, np.where(is_right, 0, costs).astype(np.float32))
            )
        return odds + np.where(is_same, self.help, -self.help) + self.rng.normal(0, 0.5, odds.shape)


def _fit(states: list[State], space: VoiceSpace, rng: np.random.Generator) -> Linker:
    sample = np.concatenate([state.features[:10] for state in states])
    mean, scale = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    hidden, output = torch.nn.Linear(len(mean), HIDDEN), torch.nn.Linear(HIDDEN, 1)
    optimiser = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=STEPS)
    for _ in range(STEPS):
        batch = [states[n] for n in rng.choice(len(states), BATCH)]
        features = torch.from_numpy((np.concatenate([state.features for state in batch]) - mean) / scale)
        odds = output(hidden(features).relu())[:, 0].split([len(state.features) for state in batch])

        def padded(rows: list[torch.Tensor], value: float) -> torch.Tensor:
            return torch.nn.utils.rnn.pad_sequence(rows, batch_first=True, padding_value=value)

        choices = padded([torch.cat([row, torch.zeros(1)]) for row in odds], -1e4)
        choices = choices + padded([torch.from_numpy(state.log_costs) for state in batch], 0)
        is_right = padded([torch.from_numpy(state.is_right) for state in batch], False)
        loss = choices.logsumexp(dim=1) - choices.masked_fill(~is_right, -1e4).logsumexp(dim=1)
        optimiser.zero_grad()
        loss.mean().backward()
        optimiser.step()
        schedule.step()
    weights, bias, output_weights, output_bias = (
        p.detach().numpy() for p in optimiser.param_groups[0]["params"]
    )
    weights = weights.T / scale[:, None]
    return Linker(space, weights, bias - mean @ weights, output_weights[0], output_bias[0])


def _averaged(linkers: list[Linker]) -> Linker:
    """One wider network, whose odds are the mean of theirs."""
    return Linker(
        linkers[0].space,
        np.hstack([linker.hidden_weights for linker in linkers]),
        np.hstack([linker.hidden_bias for linker in linkers]),
        np.hstack([linker.output_weights for linker in linkers]) / len(linkers),
        np.mean([linker.output_bias for linker in linkers]),
    )


def train_linker(cases: Sequence[Case], space: VoiceSpace, seed: int = 0) -> Linker:
    """Each round adds the states that the last round's linker meets (Ross, Gordon and Bagnell 2011)."""
    torch.manual_seed(seed)
    rng, linker, states = np.random.default_rng(seed), None, []
    evidence = [Evidence.of(case.findings, case.appearances, space) for case in cases]
    for help_given in HELP:
        for case, known in zip(cases, evidence, strict=True):
            recorder = Recorder(case.speakers, linker, help_given, rng)
            name_appearances(known, recorder, None)
            states += recorder.states
        linker = _fit(states, space, rng)
    return _averaged([linker, *(_fit(states, space, rng) for _ in range(MEMBERS - 1))])
