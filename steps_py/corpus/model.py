"""A corpus as the recipe sees it, whichever format it was read from."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from steps_py.core.audio import Recording
from steps_py.core.segment import Segment

SETS = ("train", "dev", "eval")
SUPPLIED = "Recordings supplied with --corpus."


@dataclass(frozen=True)
class Session:
    """One dinner party or meeting."""

    name: str
    arrays: dict[str, Recording]
    """Those on disk, by name (`U01`)."""
    worn: dict[str, Recording]
    """Those on disk, by talker (`P05`)."""
    transcript: list[Segment]
    """The reference, against which hypotheses are scored."""
    segments: list[Segment]
    """Who speaks when: what guides a separator, and what is cut out and recognised. Words are not needed."""
    missing: dict[str, list[Path]] = field(default_factory=dict)
    """The files that were looked for in vain, by array or talker."""
    uem_files: dict[Path, str] = field(default_factory=dict)
    """The corpus's UEM files that may list it, each with the name that it would have there."""
    ignored: list[tuple[float, float]] = field(default_factory=list)
    """The stretches that its transcript marks as not to be scored."""

    @property
    def devices(self) -> list[tuple[str, Recording]]:
        return [*self.arrays.items(), *self.worn.items()]


@dataclass(frozen=True)
class Corpus:
    description: str
    """One sentence, shown with every table, that says what kind of audio this is."""
    simulated: bool
    sets: dict[str, list[Session]]
    """Those of `train`, `dev` and `eval` that it has."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many segments were left out, by reason."""
    notes: list[str] = field(default_factory=list)
    """What is missing and was done without."""
    caveats: dict[str, str] = field(default_factory=dict)
    """By set, a sentence that its tables must carry."""
    without_reference: dict[str, list[str]] = field(default_factory=dict)
    """By test set, the sessions that have several arrays and name none as their reference."""
