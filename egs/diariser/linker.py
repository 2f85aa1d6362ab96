"""Training the linker, easy first: in each state of the clustering, its best-scored merge should be right.

Scoring each pair for itself does not do: the search takes the best of hundreds, and so finds every slip.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from steps_py.core.segment import Segment
from steps_py.segments.diariser.appearances import Appearance, find_appearances
from steps_py.segments.diariser.blocks import Findings
from steps_py.segments.diariser.evidence import VoiceSpace
from steps_py.segments.diariser.grid import CELL_SECONDS, Floats
from steps_py.segments.diariser.speakers import Clusters, Linker

HIDDEN, MEMBERS, ROUNDS, STEPS, BATCH = 24, 5, 3, 600, 48


@dataclass(frozen=True)
class Case:
    """What was found in a recording, and who each appearance truly is."""

    findings: Sequence[Findings]
    appearances: list[Appearance]
    speakers: np.ndarray

    @classmethod
    def of(cls, findings: Sequence[Findings], truth: Sequence[Segment]) -> Case:
        names = sorted({segment.speaker for segment in truth})
        times = (np.arange(findings[-1].block.cells.stop) + 0.5) * CELL_SECONDS
        talking = np.zeros((max(1, len(names)), len(times)))
        for segment in truth:
            talking[names.index(segment.speaker), (times > segment.start) & (times < segment.end)] = 1
        appearances, speakers = find_appearances(findings), []
        for appearance in appearances:
            true = talking[:, slice(*findings[appearance.block].block.cells)]
            leads, talks = appearance.talker.leads, appearance.talker.talks**2
            where_leading = true / np.sqrt(np.maximum(true.sum(axis=0), 1)) @ leads / leads.sum()
            shared = true @ talks
            speakers.append((where_leading + shared / (true.sum(axis=1) + talks.sum() - shared)).argmax())
        return cls(findings, appearances, np.array(speakers))


class State(NamedTuple):
    features: Floats
    """(pairs, features)"""
    is_right: np.ndarray
    """(pairs + 1,) The last choice is to stop."""
    log_costs: Floats
    """(pairs + 1,) How much each wrong choice would spoil; 0 for the right ones."""


def _states(
    case: Case, space: VoiceSpace, linker: Linker | None, rng: np.random.Generator
) -> Iterator[State]:
    """Those that are met when the right merges are made, in about the order that `linker` likes."""
    clusters = Clusters(case.findings, case.appearances, space)
    clusters.add(len(case.appearances))
    weights = [appearance.weight for appearance in case.appearances]
    while len(clusters) > 1:
        contents = np.zeros((len(clusters), case.speakers.max() + 1))
        np.add.at(contents, (clusters.labels, case.speakers), weights)
        a, b = np.triu_indices(len(clusters), 1)
        is_same, features = (
            contents[a].argmax(axis=1) == contents[b].argmax(axis=1),
            clusters.features()[a, b],
        )
        smaller = np.minimum(contents[a].sum(axis=1), contents[b].sum(axis=1))
        is_right = np.append(is_same, not is_same.any())
        costs = np.append(smaller, smaller @ is_same).clip(0.1, 3)
        yield State(features, is_right, np.where(is_right, 0, np.log(costs)).astype(np.float32))
        if is_right[-1]:
            return
        liking = rng.normal(size=len(a)) + (linker.odds(features) if linker else 0)
        best = np.where(is_same, liking, -np.inf).argmax()
        clusters.merge(a[best], b[best])


def _fit(states: list[State], space: VoiceSpace, rng: np.random.Generator) -> Linker:
    sample = np.concatenate([state.features[:10] for state in states])
    mean, scale = sample.mean(axis=0), sample.std(axis=0) + 1e-3
    hidden, output = torch.nn.Linear(len(mean), HIDDEN), torch.nn.Linear(HIDDEN, 1)
    optimiser = torch.optim.AdamW([*hidden.parameters(), *output.parameters()], weight_decay=0.2)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.02, total_steps=STEPS)
    chances = np.array([len(state.features) ** -0.5 for state in states])  # late states decide the count
    for _ in range(STEPS):
        batch = [states[n] for n in rng.choice(len(states), BATCH, p=chances / chances.sum())]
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
    for _ in range(ROUNDS):
        states += [s for case in cases if case.appearances for s in _states(case, space, linker, rng)]
        linker = _fit(states, space, rng)
    return _averaged([linker, *(_fit(states, space, rng) for _ in range(MEMBERS - 1))])
