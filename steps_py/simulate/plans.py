"""Which sessions a simulated corpus has, and who speaks in each."""

from dataclasses import dataclass
from itertools import accumulate, cycle, islice, pairwise
from pathlib import Path

from steps_py.simulate.librispeech import Phrase, choose_speakers
from steps_py.simulate.settings import SET_ORDER, SimulationSettings


@dataclass(frozen=True)
class SessionPlan:
    settings: SimulationSettings
    root: Path
    set: str
    index: int
    """Within its set."""
    number: int
    """Within the corpus, from 0."""
    talker_numbers: range
    """Within the corpus, from 0."""
    phrases: list[list[Phrase]]
    """What each talker can say; empty when flite speaks."""

    @property
    def name(self) -> str:
        return f"S{self.number + 1:02d}"

    @property
    def talkers(self) -> list[str]:
        return [f"P{n + 1:02d}" for n in self.talker_numbers]

    @property
    def transcript(self) -> Path:
        return self.root / "transcriptions" / self.set / f"{self.name}.json"


def plan_sessions(settings: SimulationSettings, folder: Path) -> list[SessionPlan]:
    sessions = [(name, index) for name in SET_ORDER for index in range(getattr(settings, name).parties)]
    edges = list(accumulate(islice(cycle(settings.talkers), len(sessions)), initial=0))
    speakers = choose_speakers(settings.speech, edges[-1], settings.seed) if settings.speech else []
    return [
        SessionPlan(settings, folder, name, index, n, range(first, stop), speakers[first:stop])
        for n, ((name, index), (first, stop)) in enumerate(zip(sessions, pairwise(edges), strict=True))
    ]
