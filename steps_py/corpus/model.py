"""A corpus as the recipe sees it, whichever format it was read from."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from steps_py.audio import Recording

SETS = ("train", "dev", "eval")
SUPPLIED = "Recordings supplied with --corpus."


@dataclass(frozen=True)
class Entry:
    """One transcribed utterance."""

    speaker: str
    text: str
    """Normalised for Kaldi, with its tags."""
    time: tuple[float, float]
    """Start and end in seconds on the transcriber's clock, which the worn microphones use."""
    array_times: dict[str, tuple[float, float]]
    """The same on the clock of each array that has times for it, whether or not its audio is on disk."""
    ref: str | None = None
    """The reference array. Every entry of a test set has one, and times for it."""
    location: str | None = None
    """The room, in lower case."""
    id: str = ""
    """The same on every device, and unique in the corpus: `P05_S02-0004060-0004382`."""
    overlap: float = 0.0
    """The share of its time during which another talker speaks."""
    words: str = field(default="", compare=False)
    """As transcribed, for scoring. An edit that leaves `text` as it is redoes no enhancement or training."""


@dataclass(frozen=True)
class Party:
    name: str
    arrays: dict[str, Recording]
    """Those on disk, by name (`U01`)."""
    worn: dict[str, Recording]
    """Those on disk, by talker (`P05`)."""
    entries: list[Entry]
    missing: dict[str, list[Path]] = field(default_factory=dict)
    """The files that were looked for in vain, by array or talker."""


@dataclass(frozen=True)
class Corpus:
    description: str
    """One sentence, shown with every table, that says what kind of audio this is."""
    simulated: bool
    sets: dict[str, list[Party]]
    """Those of `train`, `dev` and `eval` that it has."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many entries were left out, by reason."""
    notes: list[str] = field(default_factory=list)
    """What is missing and was done without."""
    caveats: dict[str, str] = field(default_factory=dict)
    """By set, a sentence that its tables must carry."""
    without_reference: dict[str, list[str]] = field(default_factory=dict)
    """By test set, the parties that have several arrays and name none as their reference."""
