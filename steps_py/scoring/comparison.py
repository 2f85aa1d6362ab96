"""Each system beside its baselines and split by condition: the source of the tables and of results.json."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from steps_py.core.segment import Segment
from steps_py.scoring.results import WORN, System
from steps_py.scoring.significance import Difference, corrected
from steps_py.scoring.wer import Counts

FORMAT = 1
"""The format version of the rows of results.json."""
OVERLAPS = {"none": 0, "up to 1/3": 1 / 3, "1/3 to 2/3": 2 / 3, "over 2/3": float("inf")}
"""Bands of the share of an utterance that is overlapped, by their upper ends."""

SPLITS: dict[str, Callable[[Segment], str | None]] = {
    "party": lambda r: r.session,
    "room": lambda r: r.room,
    "party_room": lambda r: r.room and f"{r.session} {r.room}",
    "overlap": lambda r: next(name for name, most in OVERLAPS.items() if r.overlap <= most),
}


def in_order(split: str, groups: Iterable[str]) -> list[str]:
    return sorted(set(groups), key=list(OVERLAPS).index if split == "overlap" else str)


@dataclass(frozen=True)
class Comparison:
    system: System
    baseline: str
    """The front end, under the same model, of `against_frontend`."""
    against_frontend: Difference | None
    baseline_model: str | None
    """For a retrained model: the model, on the same front end, of `against_model`."""
    against_model: Difference | None
    splits: dict[str, dict[str, Counts]]
    names: Sequence[str]
    """The front ends that gave this very audio, its own among them. They have one row in a table."""
    cp: Comparison | None = None
    """Beside tcpWER: the same, by cpWER."""

    @property
    def is_shown(self) -> bool:
        """Of the twins in `names`, the first stands for all."""
        return self.system.frontend == self.names[0]

    @property
    def label(self) -> str:
        return " = ".join(self.names)

    @property
    def twins(self) -> list[str]:
        return [name for name in self.names if name != self.system.frontend]

    def as_dict(self, corpus: str) -> dict[str, Any]:
        system = self.system
        lm_weight, penalty = system.weights or (None, None)
        return {
            "set": system.set,
            "frontend": system.frontend,
            "model": system.model,
            "same_audio_as": self.twins,
            **system.total.as_dict(),
            "utterances": len(system.utterances),
            "wer_by_seed": system.wer_by_seed,
            "interval": list(system.interval),
            "lm_weight": lm_weight,
            "penalty": penalty,
            "against_frontend": _test(self.baseline, self.against_frontend),
            "against_model": _test(self.baseline_model, self.against_model),
            "cpu_seconds": system.cpu_seconds,
            "audio_seconds": system.audio_seconds,
            **{
                f"by_{split}": {group: counts.as_dict() for group, counts in groups.items()}
                for split, groups in self.splits.items()
            },
            "norm": system.norm,
            "corpus": corpus,
            "format": FORMAT,
            **self._meeting_scores(),
        }

    def _meeting_scores(self) -> dict[str, Any]:
        """The further keys of a row whose `wer` is a tcpWER."""
        if self.cp is None:
            return {}
        system, cp, diarisation = self.system, self.cp, self.system.diarisation
        return {
            "segments": diarisation.segments if diarisation else "reference",
            "stretches": len(system.units),
            "tcpwer": system.total.wer,
            "cpwer": cp.system.total.wer,
            "der": diarisation.total.der if diarisation else None,
            "cpwer_details": {
                **cp.system.total.as_dict(),
                "interval": list(cp.system.interval),
                "against_frontend": _test(cp.baseline, cp.against_frontend),
                "against_model": _test(cp.baseline_model, cp.against_model),
            },
            "der_details": diarisation.as_dict() if diarisation else None,
        }


def _test(baseline: str | None, difference: Difference | None) -> dict[str, Any] | None:
    return {"baseline": baseline, **difference.as_dict()} if difference else None


def _split(system: System, split: str) -> dict[str, Counts]:
    groups: dict[str, Counts] = defaultdict(Counts)
    for reference, _, counts in (u for training in system.trainings for u in training.utterances):
        if group := SPLITS[split](reference):
            groups[group] += counts
    return {group: groups[group] for group in in_order(split, groups)}


def find(systems: Iterable[System], set: str, model: str | None, frontend: str) -> System | None:
    return next((s for s in systems if (s.set, s.model, s.frontend) == (set, model, frontend)), None)


def _corrected(rows: Sequence[Comparison]) -> list[Comparison]:
    """Each set has a table, whose tests are corrected together. Twins count once, and share the result."""
    found = {}
    for name in {row.system.set for row in rows}:
        shown = [row for row in rows if row.system.set == name and row.is_shown]
        tests = corrected([test for row in shown for test in (row.against_frontend, row.against_model)])
        for row, by_frontend, by_model in zip(shown, tests[::2], tests[1::2], strict=True):
            found[name, row.system.model, row.names[0]] = by_frontend, by_model
    pairs = ((row, found[row.system.set, row.system.model, row.names[0]]) for row in rows)
    return [replace(row, against_frontend=tests[0], against_model=tests[1]) for row, tests in pairs]


def compare(systems: Sequence[System], baseline: str, retrained_from: Mapping[str, str]) -> list[Comparison]:
    rows = []
    cp_systems = [system.cp for system in systems if system.cp]
    cp_rows = iter(compare(cp_systems, baseline, retrained_from) if cp_systems else ())
    for system in systems:
        peers = [s for s in systems if (s.set, s.model) == (system.set, system.model)]
        peers.sort(key=lambda s: (s.frontend != baseline, s.frontend == WORN))
        names = [peer.frontend for peer in peers if peer.is_twin_of(system)]
        parent = retrained_from.get(system.model)
        before = next(filter(None, (find(systems, system.set, parent, name) for name in names)), None)
        splits = {split: _split(system, split) for split in SPLITS}
        by_frontend, by_model = system.against(peers[0]), system.against(before)
        cp = next(cp_rows) if system.cp else None
        rows.append(Comparison(system, peers[0].frontend, by_frontend, parent, by_model, splits, names, cp))
    return _corrected(rows)
